//! The `archive` argument.

use super::GitTask;
use crate::builtin::files::atomic::Options;
use crate::builtin::files::attributes::text;
use crate::builtin::files::copy::Source;
use crate::builtin::files::scratch;
use crate::module::{Failure, Result};

pub fn format_of(path: &str) -> Result<&str> {
    match path.rsplit_once('.') {
        Some((_, "gz")) => Ok("tar.gz"),
        Some((_, format @ ("zip" | "tar" | "tgz"))) => Ok(format),
        _ => Err(Failure::new(format!("the archive {path} must end in .zip, .tar, .tar.gz or .tgz"))),
    }
}

impl GitTask<'_> {
    /// Says whether the archive was missing or different.
    pub(super) fn archive(&self) -> Result<bool> {
        let path = self.args.path("archive");
        let format = format_of(self.args.text("archive"))?;
        let fresh = scratch::file()?;
        let version =
            if self.args.flag("bare") || !self.args.flag("update") { self.args.text("version") } else { "HEAD" };
        let prefix = self.args.text("archive_prefix");
        self.git.ask(&["archive", "--format", format, "--prefix", prefix, "--output", &text(fresh.path()), version])?;
        let source = Source::of_file(fresh.path(), 0);
        if source.is_at(self.context, path)? {
            return Ok(false);
        }
        source.install(self.context, path, &Options::default()).map(|_| true)
    }
}
