//! Reading the files that users write, however their editor saved them.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::error::{Error, Result};
use crate::origin::Origin;
use crate::vault;

/// Far above any real playbook or inventory, and low enough that a wrong path such as /dev/zero is refused at once.
const MAX_SIZE: u64 = 256 << 20;

/// The bytes of a file as they lie on disk.
pub fn read_stored(path: &Path) -> Result<Vec<u8>> {
    let failed = |error: io::Error| unreadable(path, &error);
    let too_large = || Error::new(format!("'{}' is larger than the limit of {} MiB", path.display(), MAX_SIZE >> 20));
    let file = File::open(path).map_err(failed)?;
    let size = file.metadata().map_err(failed)?.len();
    if size > MAX_SIZE {
        return Err(too_large());
    }
    let mut data = Vec::with_capacity(size as usize + 1);
    file.take(MAX_SIZE + 1).read_to_end(&mut data).map_err(failed)?;
    if data.len() as u64 > MAX_SIZE { Err(too_large()) } else { Ok(data) }
}

pub fn unreadable(path: &Path, error: &io::Error) -> Error {
    let reason = match error.kind() {
        io::ErrorKind::NotFound => "the file could not be found".to_owned(),
        io::ErrorKind::IsADirectory => "it is a folder, not a file".to_owned(),
        _ => error.to_string(),
    };
    Error::new(format!("cannot read '{}': {reason}", path.display()))
}

/// Reads UTF-8, or UTF-16 as Windows saves it, and drops a byte order mark.
pub fn decode(data: &[u8], path: &Path) -> Result<String> {
    let (encoding, mark) = match data {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => return Err(wrong_encoding("is saved as UTF-32", path, &[])),
        // Without a mark, UTF-16 shows in the zeros beside a file's first letters.
        [1..0x80, 0, 1..0x80, 0, ..] => (UTF_16LE, 0),
        [0, 1..0x80, 0, 1..0x80, ..] => (UTF_16BE, 0),
        _ => Encoding::for_bom(data).unwrap_or((UTF_8, 0)),
    };
    let body = &data[mark..];
    match encoding.decode_without_bom_handling_and_without_replacement(body) {
        Some(text) => Ok(text.into_owned()),
        None if encoding == UTF_8 => {
            let (good, bad) = body.split_at(Encoding::utf8_valid_up_to(body));
            Err(wrong_encoding(&format!("is not valid UTF-8: it has the byte {:#04x}", bad[0]), path, good))
        }
        None => Err(wrong_encoding("is damaged UTF-16", path, &[])),
    }
}

/// As `decode`, but lines that are comments may be in any encoding, as in Ansible's INI files.
pub fn decode_commented(data: &[u8], path: &Path) -> Result<String> {
    decode(data, path).or_else(|_| {
        let lines = data.split(|byte| *byte == b'\n');
        let is_comment = |line: &[u8]| matches!(line.trim_ascii_start(), [b'#' | b';', ..]);
        decode(&lines.map(|line| if is_comment(line) { &[] } else { line }).collect::<Vec<_>>().join(&b'\n'), path)
    })
}

/// Whether a file starts as a vault does.
pub fn is_vault(path: &Path) -> bool {
    let mut start = Vec::new();
    File::open(path).and_then(|file| file.take(64).read_to_end(&mut start)).is_ok() && vault::is_encrypted(&start)
}

fn wrong_encoding(problem: &str, path: &Path, before: &[u8]) -> Error {
    Error::parse(format!("'{}' {problem}", path.display()))
        .at(&origin_after(&String::from_utf8_lossy(before), path))
        .with_hint("save the file with the encoding UTF-8")
}

/// The place of the character that follows `before`, the start of a file.
pub fn origin_after(before: &str, path: &Path) -> Origin {
    let last_line = before.rsplit('\n').next().unwrap_or_default();
    let line = before.matches('\n').count() as u32 + 1;
    Origin { file: path.into(), line, column: last_line.chars().count() as u32 + 1 }
}

/// The lines of a text, whether they end in LF, CRLF or CR, each with its place.
pub fn placed_lines<'a>(text: &'a str, path: &Path) -> impl Iterator<Item = (&'a str, Origin)> + use<'a> {
    let file: std::sync::Arc<Path> = path.into();
    let lines = text.lines().flat_map(|line| line.split('\r'));
    lines.zip(1..).map(move |(text, line)| (text, Origin { file: file.clone(), line, column: 1 }))
}
