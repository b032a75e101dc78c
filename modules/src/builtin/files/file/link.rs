//! `state: link` and `state: hard`.

use std::io;
use std::path::{Path, PathBuf};

use super::{FileTask, refusal, state_of};
use crate::builtin::files::atomic::folder_of;
use crate::builtin::files::attributes::text;
use crate::builtin::files::paths::{self, followed};
use crate::builtin::files::scratch;
use crate::forecast::{self, Seen};
use crate::module::{Failure, Result};

impl FileTask<'_> {
    /// Without `src`, a link keeps its target.
    pub(super) fn link_target(&self) -> Option<PathBuf> {
        self.args.str("src").map(PathBuf::from).or_else(|| self.path.seen_read_link().ok())
    }

    pub(super) fn symbolic_link(&mut self) -> Result<()> {
        let (path, force) = (self.path.clone(), self.args.flag("force"));
        let refuse = |message: String| Err(refusal(&path, message));
        let Some(target) = self.link_target() else {
            return refuse("src is required for creating new symlinks".into());
        };
        let reached = folder_of(&path).join(&target);
        if self.args.has("src") && !force && !reached.seen_exists() {
            let advice = "use 'force=yes' if you really want to create the link";
            let message = format!("src file does not exist, {advice}: {}", reached.display());
            return Err(refusal(&path, message).with("src", text(&target)).if_missing(true));
        }
        match state_of(&path) {
            "link" => match path.seen_read_link().unwrap_or_default() {
                old if old.as_os_str() == target.as_os_str() => {}
                old => self.changes.note("src", text(&old), text(&target)),
            },
            found if found != "absent" && !force => {
                return refuse(format!("refusing to convert from {found} to symlink for {}", path.display()));
            }
            "directory" if paths::entries(&path).is_ok_and(|entries| !entries.is_empty()) => {
                return refuse(format!("the directory {} is not empty, refusing to convert it", path.display()));
            }
            found => self.changes.note("state", found, "link"),
        }
        self.make(|name| std::os::unix::fs::symlink(&target, name))?;
        if self.changes.count() > 0 {
            forecast::files::link(&path, &target);
        }
        match (self.args.flag("follow"), reached.seen_exists()) {
            (false, _) => self.attributes.apply_noting(self.context, &path, &mut self.changes).map(drop),
            (true, true) => self.settle(&paths::resolve(&reached)),
            (true, false) => {
                self.context.warn("the link's target does not exist, so it gets no attributes: set follow to false");
                Ok(())
            }
        }
    }

    pub(super) fn hard_link(&mut self) -> Result<()> {
        let (path, found) = (self.path.clone(), state_of(&self.path));
        let refuse =
            |message: &str| Err(refusal(&path, message).with("dest", text(&path)).with("src", self.args.str("src")));
        let source = match self.args.str("src") {
            Some(source) => followed(source.as_ref(), self.args.flag("follow")),
            None if found == "hard" => path.clone(),
            None => return refuse("src is required for creating new hardlinks"),
        };
        let identity = |path: &Path| path.seen_symlink_metadata().map(|found| (found.dev(), found.ino())).ok();
        match found {
            _ if !source.seen_exists() => {
                return refuse("src does not exist").map_err(|failure: Failure| failure.if_missing(true));
            }
            _ if identity(&source) == identity(&path) => {}
            "hard" if !self.args.flag("force") => {
                return refuse("Cannot link, different hard link exists at destination");
            }
            "file" | "directory" if found == "directory" || !self.args.flag("force") => {
                return refuse(&format!("Cannot link, {} exists at destination", path.display()));
            }
            _ => self.changes.note("state", found, "hard"),
        }
        self.make(|name| std::fs::hard_link(&source, name))?;
        if self.changes.count() > 0 {
            forecast::files::hard_link(&path, &source);
            return if forecast::is_on() { Ok(()) } else { self.settle(&path) };
        }
        self.settle(&path)
    }

    /// Puts the new link in place in one step, if a change was noted.
    fn make(&self, link: impl Fn(&Path) -> io::Result<()>) -> Result<()> {
        if self.changes.count() == 0 || self.context.check_mode {
            return Ok(());
        }
        let replace = || {
            let ((), name) = scratch::hidden(folder_of(&self.path), &link)?;
            if state_of(&self.path) == "directory" {
                std::fs::remove_dir(&self.path)?;
            }
            name.persist(&self.path).map_err(|refusal| refusal.error)
        };
        let made = if state_of(&self.path) == "absent" { link(&self.path) } else { replace() };
        made.map_err(|error| Failure::new(format!("Error while linking: {error}")).with("path", text(&self.path)))
    }
}
