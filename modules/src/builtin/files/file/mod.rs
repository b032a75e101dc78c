mod link;
mod times;

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use fleetplay_wire::Json;
use serde_json::json;

use super::atomic;
use super::attributes::{self, Attributes, describe, text};
use super::diff::Changes;
use super::paths::{self, followed};
use super::turn::Turn;
use crate::forecast::{self, Metadata, Seen};
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};
use times::Times;

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.file"],
    summary: "Makes or removes files, folders and links, and sets their attributes.",
    params: &[
        &[
            Param::new("path", ParamType::Path).required().aliases(&["dest", "name"]),
            Param::new("state", ParamType::Str).choices(&["absent", "directory", "file", "hard", "link", "touch"]),
            Param::new("src", ParamType::Path),
            Param::new("recurse", ParamType::Bool).default("no"),
            Param::new("force", ParamType::Bool).default("no"),
            Param::new("follow", ParamType::Bool).default("yes"),
            Param::new("modification_time", ParamType::Str),
            Param::new("modification_time_format", ParamType::Str).default("%Y%m%d%H%M.%S"),
            Param::new("access_time", ParamType::Str),
            Param::new("access_time_format", ParamType::Str).default("%Y%m%d%H%M.%S"),
            // Action plugins that are written in Python send these two.
            Param::new("_original_basename", ParamType::Str),
            Param::new("_diff_peek", ParamType::Bool),
        ],
        attributes::PARAMS,
    ],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.can_be_batched().foresees(),
};

struct FileTask<'a> {
    context: &'a Context,
    args: &'a Args,
    path: PathBuf,
    attributes: Attributes,
    times: Times,
    changes: Changes,
}

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let mut path = args.path("path").to_owned();
    let name_inside =
        args.str("_original_basename").map(String::from).or(args.str("src").map(|src| paths::name_of(src.as_ref())));
    if let Some(name) = name_inside
        && !matches!(args.str("state"), Some("link" | "absent"))
        && path.seen_is_dir()
    {
        path.push(name);
    }
    if args.has("_diff_peek") {
        return Ok(peek(&path));
    }
    let _turn = Turn::at_name(context, &path)?;
    let state = match (args.str("state"), state_of(&path)) {
        (Some(stated), _) => stated,
        (None, "absent") if args.flag("recurse") => "directory",
        (None, "absent") => "file",
        (None, found) => found,
    };
    if args.flag("recurse") && state != "directory" {
        return Err(refusal(&path, "recurse option requires state to be 'directory'"));
    }
    if !args.text("src").is_empty() && !matches!(state, "link" | "hard") {
        return Err(refusal(&path, "src option requires state to be 'link' or 'hard'"));
    }
    let attributes = if state == "absent" { Attributes::default() } else { Attributes::from_args(args)? };
    attributes.check_accounts(context, &path)?;
    let path = followed(&path, args.flag("follow") && matches!(state, "file" | "directory"));
    let (times, changes) = (Times::from_args(args, state == "touch")?, Changes::of(&path));
    let mut task = FileTask { context, args, path, attributes, times, changes };
    match state {
        "absent" => return task.remove(),
        "directory" => task.directory()?,
        "touch" => task.touch()?,
        "link" => task.symbolic_link()?,
        "hard" => task.hard_link()?,
        _ => task.file()?,
    }
    let (outcome, path) = (Outcome::new(task.changes.count() > 0), text(&task.path));
    let outcome = match state {
        "touch" => outcome.with("dest", path),
        "link" => {
            let target = if args.has("src") || args.flag("follow") { task.link_target() } else { None };
            outcome.with("dest", path).with("src", target.as_deref().map(text))
        }
        "hard" => outcome.with("dest", path).with("src", args.str("src")),
        _ => outcome.with("path", path),
    };
    Ok(describe(outcome.with_some("diff", task.context.diff.then(|| task.changes.into_diff())), &task.path))
}

fn state_of(path: &Path) -> &'static str {
    path.seen_symlink_metadata().as_ref().map_or("absent", Metadata::state)
}

fn refusal(path: &Path, message: impl Into<String>) -> Failure {
    describe(Outcome::unchanged().with("path", text(path)).with("state", "absent"), path).fail(message)
}

fn peek(path: &Path) -> Outcome {
    let mut start = Vec::new();
    let read = path.seen_is_file() && File::open(path).and_then(|file| file.take(8192).read_to_end(&mut start)).is_ok();
    let outcome = Outcome::unchanged().with("path", text(path)).with("appears_binary", read && start.contains(&0));
    describe(outcome.with("state", "absent"), path)
}

impl FileTask<'_> {
    fn settle(&mut self, path: &Path) -> Result<()> {
        self.attributes.apply_noting(self.context, path, &mut self.changes)?;
        self.times.apply(self.context, path, &mut self.changes)
    }

    fn file(&mut self) -> Result<()> {
        match state_of(&self.path) {
            "file" | "hard" => self.settle(&self.path.clone()),
            other => Err(refusal(&self.path, format!("file ({}) is {other}, cannot continue", self.path.display()))
                .if_missing(other == "absent")),
        }
    }

    fn touch(&mut self) -> Result<()> {
        let is_new = state_of(&self.path) == "absent";
        if is_new {
            self.changes.note("state", "absent", "touch");
            if self.context.check_mode {
                let options = atomic::Options { attributes: self.attributes.clone(), ..Default::default() };
                atomic::foresee(&self.path, forecast::files::body(b""), &options);
                return Ok(());
            }
            let made = File::options().append(true).create(true).open(&self.path);
            made.map_err(|error| refusal(&self.path, format!("Error, could not touch target: {error}")))?;
        }
        let settled = self.settle(&followed(&self.path, self.args.flag("follow")));
        if settled.is_err() && is_new {
            let _ = std::fs::remove_file(&self.path);
        }
        settled
    }

    fn directory(&mut self) -> Result<()> {
        let path = self.path.clone();
        match state_of(&path) {
            "absent" if path == Path::new("") => Err(refusal(&path, "cannot make a folder whose path is empty")),
            "absent" => {
                self.changes.note("state", "absent", "directory");
                paths::make_folders(self.context, &path, &self.attributes, &mut self.changes)?;
                self.times.apply(self.context, &path, &mut self.changes)
            }
            "directory" if self.args.flag("recurse") => {
                self.settle(&path)?;
                let own = self.changes.clone();
                self.settle_below(&path, &mut Vec::new())?;
                // The diff tells of the folder itself where it can, and else of the last change inside it.
                if own.count() > 0 {
                    self.changes = own;
                }
                Ok(())
            }
            "directory" => self.settle(&path),
            other => Err(refusal(&path, format!("{} already exists as a {other}", path.display()))),
        }
    }

    /// `above` holds the folders on the way here, since a link may lead back to one.
    fn settle_below(&mut self, folder: &Path, above: &mut Vec<(u64, u64)>) -> Result<()> {
        let unreadable = || Failure::during(format!("could not list {}", folder.display()));
        let identity = folder.seen_metadata().map(|found| (found.dev(), found.ino())).map_err(unreadable())?;
        if above.contains(&identity) {
            return Ok(());
        }
        above.push(identity);
        for mut path in paths::entries(folder).map_err(unreadable())? {
            if path.seen_is_symlink() {
                self.attributes.apply_noting(self.context, &path, &mut self.changes)?;
                if !self.args.flag("follow") {
                    continue;
                }
                path = paths::resolve(&path);
            }
            // A link may dangle, and a busy folder loses files as it is walked.
            let Ok(found) = path.seen_metadata() else { continue };
            self.settle(&path)?;
            if found.is_dir() {
                self.settle_below(&path, above)?;
            }
        }
        above.pop();
        Ok(())
    }

    fn remove(mut self) -> Result<Outcome> {
        let outcome = Outcome::unchanged().with("path", text(&self.path)).with("state", "absent");
        let found = match self.path.seen_symlink_metadata() {
            Ok(found) => found,
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                forecast::files::remove_if_in_doubt(&self.path);
                return Ok(outcome);
            }
            Err(error) => return Err(refusal(&self.path, format!("cannot tell whether it exists: {error}"))),
        };
        // The folder would be emptied before its removal failed.
        let written = text(&self.path);
        let name = written.trim_end_matches('/');
        if found.is_dir()
            && (Path::new(name).seen_is_symlink() || matches!(name.rsplit('/').next(), Some("" | "." | "..")))
        {
            let why = "it ends in a dot, or in a slash after a link, or is the root";
            return Err(refusal(&self.path, format!("will not remove {written}: {why}")));
        }
        self.changes.note("state", found.state(), "absent");
        let diff = self.context.diff.then(|| forecast::quietly(|| removal_diff(self.changes, &self.path, &found)));
        forecast::files::remove(&self.path);
        let remove = if found.is_dir() { std::fs::remove_dir_all } else { std::fs::remove_file };
        if !self.context.check_mode
            && let Err(error) = remove(&self.path)
            && error.kind() != ErrorKind::NotFound
        {
            return Err(refusal(&self.path, format!("could not remove {}: {error}", self.path.display())));
        }
        Ok(describe(outcome.with("changed", true).with_some("diff", diff), &self.path))
    }
}

fn removal_diff(changes: Changes, path: &Path, found: &Metadata) -> Json {
    let mut diff = changes.into_diff();
    if found.is_dir() {
        let (mut folders, mut files, mut pending) = (Vec::new(), Vec::new(), vec![path.to_owned()]);
        while let Some(folder) = pending.pop() {
            for entry in paths::entries(&folder).unwrap_or_default() {
                if entry.seen_is_dir() { &mut folders } else { &mut files }.push(text(&entry));
                pending.extend((entry.seen_is_dir() && !entry.seen_is_symlink()).then_some(entry));
            }
        }
        diff["before"]["path_content"] = json!({"directories": folders, "files": files});
    }
    diff
}
