//! The `archive` argument.

use super::GitTask;
use crate::builtin::files::atomic::{Options, scratch_file};
use crate::builtin::files::attributes::text;
use crate::builtin::files::copy::Source;
use crate::module::{Failure, Result};

impl GitTask<'_> {
    /// Says whether the archive was missing or different.
    pub(super) fn archive(&self) -> Result<bool> {
        let path = self.args.path("archive");
        let format = match path.extension().and_then(|extension| extension.to_str()) {
            Some("gz") => "tar.gz",
            Some(format @ ("zip" | "tar" | "tgz")) => format,
            _ => {
                return Err(Failure::new(format!(
                    "the archive {} must end in .zip, .tar, .tar.gz or .tgz",
                    path.display()
                )));
            }
        };
        let fresh = scratch_file()?;
        let version = if self.args.flag("bare") { self.args.text("version") } else { "HEAD" };
        let prefix = self.args.text("archive_prefix");
        self.git.ask(&["archive", "--format", format, "--prefix", prefix, "--output", &text(fresh.path()), version])?;
        let source = Source::of_file(fresh.path(), 0);
        if source.is_at(self.context, path)? {
            return Ok(false);
        }
        source.install(self.context, path, &Options::default()).map(|_| true)
    }
}
