//! Content from the controller or from another file, and putting it in place.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use fleetplay_wire::{Attachment, Body, FileText, Json};
use serde::{Deserialize, Serialize};

use crate::builtin::files::atomic::{self, Options, Staged, not_written};
use crate::builtin::files::attributes::text;
use crate::builtin::files::diff;
use crate::forecast::{self, Seen};
use crate::module::{Context, Failure, Result};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Content {
    Attachment(usize),
    File(PathBuf),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Source {
    pub content: Content,
    /// What results and diffs call it.
    pub label: String,
    pub mode: u32,
    /// It came out of a vault, so no diff may show it, or what it replaces.
    pub secret: bool,
}

pub struct Installed {
    pub backup: Option<String>,
    pub diff: Option<Json>,
}

impl Source {
    pub fn of_file(path: &Path, mode: u32) -> Self {
        Self { content: Content::File(path.into()), label: text(path), mode: mode & 0o7777, secret: false }
    }

    fn unreadable(&self) -> impl FnOnce(io::Error) -> Failure {
        Failure::during(format!("could not read {}", self.label))
    }

    pub(crate) fn size(&self, context: &Context) -> Result<u64> {
        match &self.content {
            Content::Attachment(index) => Ok(attachment(context, *index)?.size),
            Content::File(path) => Ok(path.seen_metadata().map_err(self.unreadable())?.size()),
        }
    }

    /// SHA-1
    pub(crate) fn checksum(&self, context: &Context) -> Result<String> {
        match &self.content {
            Content::Attachment(index) => Ok(context.checksum(*index, || ())?.0),
            Content::File(path) => path.seen_checksum("sha1").map_err(self.unreadable()),
        }
    }

    /// Whether `dest` is a regular file with this content.
    pub(crate) fn is_at(&self, context: &Context, dest: &Path) -> Result<bool> {
        Ok(self.checksum_if_at(context, dest)?.is_some())
    }

    pub(crate) fn checksum_if_at(&self, context: &Context, dest: &Path) -> Result<Option<String>> {
        self.tell_if_secret();
        let size = self.size(context)?;
        // Files under /proc and /sys do not tell their true size.
        let may_match = |found: u64| found == size || matches!(size, 0 | 4096) || matches!(found, 0 | 4096);
        if !dest.seen_symlink_metadata().is_ok_and(|found| found.is_file() && may_match(found.size())) {
            return Ok(None);
        }
        let of_dest = || dest.seen_checksum("sha1").ok();
        let (own, found) = match &self.content {
            Content::Attachment(index) => context.checksum(*index, of_dest)?,
            Content::File(_) => (self.checksum(context)?, of_dest()),
        };
        Ok(found.filter(|found| *found == own))
    }

    fn tell_if_secret(&self) {
        if self.secret {
            forecast::keep_secret();
        }
    }

    /// Whether `install` will ask the controller for the content.
    pub(crate) fn is_needed(&self, context: &Context) -> bool {
        !context.check_mode || self.is_shown(context) || self.is_foreseen(context)
    }

    /// Whether a plan keeps the content for later tasks.
    fn is_foreseen(&self, context: &Context) -> bool {
        forecast::is_on() && self.size(context).is_ok_and(|size| size <= forecast::files::LARGEST_TEXT)
    }

    fn is_shown(&self, context: &Context) -> bool {
        context.diff && !self.secret && self.size(context).is_ok_and(|size| size <= diff::MAX_SIZE)
    }

    /// Replaces `dest`. Check mode only makes the diff.
    pub(crate) fn install(&self, context: &Context, dest: &Path, options: &Options) -> Result<Installed> {
        self.tell_if_secret();
        options.attributes.check_accounts(context, dest)?;
        let mut shown = Vec::new();
        if context.check_mode {
            if self.is_needed(context) {
                match &self.content {
                    Content::Attachment(index) => context.receive(*index, &mut shown)?,
                    Content::File(path) => shown = path.seen_read().unwrap_or_default(),
                }
            }
            let body = match self.is_foreseen(context) {
                true => forecast::files::body(&shown),
                false if !forecast::is_on() => Body::UnknownFile,
                false => {
                    Body::File { size: self.size(context)?, sha1: self.checksum(context)?, text: FileText::NotKept }
                }
            };
            let diff = self.diff(context, dest, shown);
            atomic::foresee(dest, body, options);
            return Ok(Installed { backup: None, diff });
        }
        let mut staged = Staged::new(dest, options)?;
        match &self.content {
            Content::Attachment(index) => context.receive(*index, &mut staged)?,
            Content::File(path) => {
                let file = File::open(path).map_err(self.unreadable())?;
                atomic::copy(context, &file, &mut staged.file).map_err(not_written(dest))?;
            }
        }
        if self.is_shown(context) {
            staged.reread().and_then(|mut file| file.read_to_end(&mut shown)).map_err(not_written(dest))?;
        }
        let diff = self.diff(context, dest, shown);
        Ok(Installed { backup: staged.commit(context)?, diff })
    }

    fn diff(&self, context: &Context, dest: &Path, shown: Vec<u8>) -> Option<Json> {
        context.diff.then(|| match (self.secret, self.is_shown(context)) {
            (true, _) => serde_json::json!({"prepared": format!("{} differs; the source is a vault, so it is not shown", text(dest))}),
            (false, true) => diff::of_replacement(dest, &self.label, &shown),
            (false, false) => serde_json::json!({"src_larger": diff::MAX_SIZE}),
        })
    }
}

fn attachment(context: &Context, index: usize) -> Result<&Attachment> {
    context.attachment(index).ok_or_else(|| Failure::new("the controller offered no such file"))
}
