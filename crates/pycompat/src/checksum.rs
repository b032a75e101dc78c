//! Checksums of streams by `hashlib`'s names, in constant memory.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use sha2::Digest;

pub const ALGORITHMS: &[&str] = &["md5", "sha1", "sha224", "sha256", "sha384", "sha512"];

/// In lower-case hex.
pub fn of(algorithm: &str, content: &mut dyn Read) -> io::Result<String> {
    match algorithm {
        "md5" => digest::<md5::Md5>(content),
        "sha1" => digest::<sha1::Sha1>(content),
        "sha224" => digest::<sha2::Sha224>(content),
        "sha256" => digest::<sha2::Sha256>(content),
        "sha384" => digest::<sha2::Sha384>(content),
        "sha512" => digest::<sha2::Sha512>(content),
        _ => Err(io::Error::other(format!("the algorithm '{algorithm}' is not one of {}", ALGORITHMS.join(", ")))),
    }
}

/// Only of a regular file: reading anything else may never end.
pub fn of_file(algorithm: &str, path: &Path) -> io::Result<String> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("not a file"));
    }
    of(algorithm, &mut File::open(path)?)
}

fn digest<D: Digest>(content: &mut dyn Read) -> io::Result<String> {
    let (mut hasher, mut buffer) = (D::new(), vec![0; 1 << 16]);
    loop {
        match content.read(&mut buffer)? {
            0 => return Ok(hex::encode(hasher.finalize())),
            length => hasher.update(&buffer[..length]),
        }
    }
}
