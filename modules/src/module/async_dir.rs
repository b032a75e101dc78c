//! Where jobs with `async` keep their files.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use super::expand_path;

/// Every task with `async` has it in its environment.
pub const VARIABLE: &str = "ANSIBLE_ASYNC_DIR";

pub fn path() -> PathBuf {
    expand_path(&std::env::var(VARIABLE).unwrap_or_else(|_| "~/.ansible_async".into())).into()
}

pub fn make() -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path())
}
