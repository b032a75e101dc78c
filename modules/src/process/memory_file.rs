//! Files that have no name on any disk.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsRawFd;

#[cfg(target_os = "linux")]
use nix::sys::memfd::{MFdFlags, memfd_create};

pub fn of(mut content: impl Read) -> io::Result<File> {
    let mut file: File = on_linux!(memfd_create("fleetplay", MFdFlags::MFD_CLOEXEC)?.into());
    io::copy(&mut content, &mut file)?;
    // Some kernels run no file that is open for writing.
    File::open(path(&file))
}

/// A path that this process and its children can open, and other users cannot.
pub fn path(file: &impl AsRawFd) -> String {
    format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd())
}
