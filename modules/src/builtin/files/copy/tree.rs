//! Copies a folder. Whatever its size that is one job, which asks the controller once for all the files that differ.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use fleetplay_wire::Json;

use super::{Content, Copying, Item, Source, Walked, top_name, walk};
use crate::builtin::files::atomic::{Model, folder_of, not_written};
use crate::builtin::files::attributes::{Attributes, Mode, describe, text};
use crate::builtin::files::diff::Changes;
use crate::builtin::files::paths::{followed, make_folders};
use crate::builtin::files::scratch;
use crate::forecast::{self, Metadata, Seen};
use crate::module::{Context, Failure, Outcome, Result};

const REPORT_EVERY: Duration = Duration::from_secs(2);

/// A tree from the controller gets the task's modes; one on the host keeps its own.
#[derive(Clone, Copy, PartialEq)]
enum Modes {
    Stated,
    Kept,
}

#[derive(Default)]
struct Report {
    changed: bool,
    diffs: Vec<Json>,
}

impl Copying<'_> {
    pub(super) fn offered_tree(&self, context: &Context, entries: &[Walked]) -> Result<Outcome> {
        let (dest, src) = (self.args.path("dest"), self.args.text("src"));
        let made = make_folders(context, &dest.join(top_name(src)), &self.for_folders, &mut Changes::default())?;
        let report = self.copy_entries(context, dest, entries, Modes::Stated, made)?;
        Ok(report.into_outcome(made).with("dest", text(&dest.join(""))).with("src", src))
    }

    pub(super) fn tree_on_host(&self, context: &Context, src: &Path, found: &Metadata) -> Result<Outcome> {
        let (dest, name) = (self.args.path("dest"), top_name(self.args.text("src")));
        let top = dest.join(&name);
        // As in Ansible, `force`, `mode` and the result are about `dest` itself, unless that is said to be a folder.
        let is_folder = dest.seen_is_dir() || self.args.text("dest").ends_with('/');
        let named = if is_folder { &top } else { dest };
        let outcome = |outcome: Outcome| describe(outcome.with("dest", text(named)).with("src", text(src)), named);
        if !self.args.flag("force") && named.seen_exists() {
            return Ok(outcome(Outcome::unchanged().with("msg", "file already exists")));
        }
        if !is_folder && !context.check_mode && !folder_of(dest).seen_is_dir() {
            return Err(Failure::not_found(format!(
                "Destination directory {} does not exist",
                folder_of(dest).display()
            )));
        }
        let entries =
            walk(src, Path::new(""), self.args.flag("local_follow")).map_err(Failure::during("could not read"))?;
        let made = make_folders(context, &top, &self.for_folders, &mut Changes::default())?;
        let is_whole = made && !(is_folder && name.is_empty());
        let report = self.copy_entries(context, &top, &entries, Modes::Kept, is_whole)?;
        let (stated, kept) = (&self.options.attributes, Some(Mode::Exact(found.mode() & 0o7777)));
        if is_whole && self.for_folders.mode.is_none() {
            stated.with_mode(kept.clone()).apply(context, &top)?;
        }
        let attributes = if self.preserve { &stated.with_mode(kept) } else { stated };
        let changed = attributes.apply(context, &followed(named, true))? || made;
        Ok(outcome(report.into_outcome(changed).with("md5sum", Json::Null).with("checksum", Json::Null)))
    }

    fn copy_entries(
        &self,
        context: &Context,
        root: &Path,
        entries: &[Walked],
        modes: Modes,
        is_new: bool,
    ) -> Result<Report> {
        let mut report = Report::default();
        let mut stale: Vec<(PathBuf, &Source)> = Vec::new();
        let mut folders = Vec::new();
        let mut new_folders: HashSet<PathBuf> = is_new.then(|| root.into()).into_iter().collect();
        let owner_only = self.options.attributes.with_mode(None);
        for Walked { name, item } in entries {
            let path = root.join(name);
            match item {
                Item::Folder { mode } => {
                    let made = make_folders(context, &path, &Attributes::default(), &mut Changes::default())?;
                    let kept = || owner_only.with_mode(made.then_some(Mode::Exact(*mode)));
                    new_folders.extend(made.then(|| path.clone()));
                    folders.push((path, if modes == Modes::Kept { kept() } else { self.for_folders.clone() }));
                    report.changed |= made;
                }
                Item::Link(_) if modes == Modes::Kept && path.seen_exists() && !path.seen_is_symlink() => {
                    context.warn(format!("{} is left as it is, since the source has a link there", path.display()));
                }
                Item::Link(target) => {
                    report.changed |= link(context, &path, target)? | owner_only.apply(context, &path)?
                }
                Item::File(_) if !self.args.flag("force") && path.seen_symlink_metadata().is_ok() => {}
                Item::File(source) => {
                    // As in Ansible, a tree on the host is written through the links that it meets.
                    let path = if modes == Modes::Kept && path.seen_is_file() {
                        followed(&path, true)
                    } else {
                        self.followed(&path)
                    };
                    if !source.is_at(context, &path)? {
                        stale.push((path, source));
                    } else if modes == Modes::Kept {
                        report.changed |= owner_only.apply(context, &path)?;
                    } else {
                        report.changed |= self.options_for(source).attributes.apply(context, &path)?;
                    }
                }
            }
        }
        let wanted = stale.iter().filter_map(|(_, source)| match source.content {
            Content::Attachment(index) if source.is_needed(context) => Some(index),
            _ => None,
        });
        context.prefetch(&wanted.collect::<Vec<_>>());
        let mut reported = Instant::now();
        for (done, (path, source)) in stale.iter().enumerate() {
            context.go_on()?;
            if reported.elapsed() >= REPORT_EVERY {
                context.say(format!("copied {done} of {} files", stale.len()));
                reported = Instant::now();
            }
            let mut options = self.options_for(source);
            if let (Modes::Kept, Content::File(original)) = (modes, &source.content) {
                options.attributes.mode = Some(Mode::Exact(source.mode));
                // As in Ansible, only the files of a folder that is copied whole keep their times.
                if new_folders.contains(folder_of(path)) {
                    options.model = Model::Source(original.clone());
                }
            }
            report.diffs.extend(source.install(context, path, &options)?.diff);
            report.changed = true;
        }
        // Last, and from the inside out, since a folder's mode may forbid writing into it.
        for (path, attributes) in folders.iter().rev() {
            report.changed |= attributes.apply(context, &followed(path, true))?;
        }
        Ok(report)
    }
}

impl Report {
    fn into_outcome(self, also_changed: bool) -> Outcome {
        Outcome::new(self.changed || also_changed).with_some("diff", Some(self.diffs).filter(|diffs| !diffs.is_empty()))
    }
}

/// Says whether the link was not there yet.
fn link(context: &Context, path: &Path, target: &Path) -> Result<bool> {
    let wrong = !path.seen_read_link().is_ok_and(|old| old.as_os_str() == target.as_os_str());
    if wrong && context.check_mode {
        forecast::files::link(path, target);
    } else if wrong {
        let made = scratch::hidden(folder_of(path), |name| std::os::unix::fs::symlink(target, name));
        made.and_then(|((), name)| name.persist(path).map_err(|refusal| refusal.error)).map_err(not_written(path))?;
    }
    Ok(wrong)
}
