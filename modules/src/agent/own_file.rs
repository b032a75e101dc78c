//! A running program keeps its file's mount busy, and a task may want to unmount `/var/tmp`.

use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::Path;

use crate::process::memory_file;

/// Starts the agent again from memory, if that frees a mount. Where the host forbids it, the agent goes on as it is.
pub fn leave_its_mount() {
    let device = |path: &Path| path.metadata().ok().map(|found| found.dev());
    // A program in memory has `/` for its folder.
    let Some(own) = std::env::current_exe().ok().and_then(|file| device(file.parent()?)) else { return };
    if ["/", "."].into_iter().all(|held_anyway| device(held_anyway.as_ref()) != Some(own)) {
        let _ = start_from_memory();
    }
}

fn start_from_memory() -> io::Result<()> {
    let copy = memory_file::of(File::open("/proc/self/exe")?)?;
    let arguments = std::env::args_os().skip(1);
    Err(std::process::Command::new(memory_file::path(&copy)).arg0("fleetplay-agent").args(arguments).exec())
}
