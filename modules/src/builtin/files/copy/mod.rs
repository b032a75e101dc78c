//! `copy`, which also does the host's half of `template` and of `assemble` with fragments from the controller.

mod install;
mod tree;
mod walk;

use std::path::{Path, PathBuf};

use fleetplay_wire::{Json, LARGE_FILE};
use serde::{Deserialize, Serialize};

use super::atomic::{Model, Options, folder_of};
use super::attributes::{self, Attributes, Mode, describe, parse_mode, text};
use super::diff::Changes;
use super::paths;
use super::turn::Turn;
use crate::forecast::{self, Seen};
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Syntax, Traits};
pub use install::{Content, Source};
pub use walk::{Item, Walked, walk};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.copy"],
    summary: "Copies a file, a folder or given text to the host, or from one place on it to another.",
    params: &[
        &[
            Param::new("src", ParamType::Path),
            Param::new("content", ParamType::Str),
            Param::new("dest", ParamType::Path).required(),
            Param::new("remote_src", ParamType::Bool).default("no"),
            Param::new("force", ParamType::Bool).default("yes"),
            Param::new("backup", ParamType::Bool).default("no"),
            Param::new("validate", ParamType::Str),
            Param::new("directory_mode", ParamType::Raw).syntax(Syntax::FileMode),
            Param::new("follow", ParamType::Bool).default("no"),
            Param::new("local_follow", ParamType::Bool),
            Param::new("checksum", ParamType::Str),
            Param::new("decrypt", ParamType::Bool).default("yes"),
            // Action plugins that are written in Python upload a file, then name it in `src` and here.
            Param::new("_original_basename", ParamType::Str),
            Param::new("_offer", ParamType::Raw),
            // No task can read the result, so a large file is spared the passes that give `checksum` and `md5sum`.
            Param::new("_unregistered", ParamType::Bool),
        ],
        attributes::PARAMS,
    ],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.can_be_batched().foresees(),
};

/// What the action found on the controller: the argument `_offer`.
#[derive(Debug, Serialize, Deserialize)]
pub enum Offer {
    /// Without a name, it cannot go into a folder.
    File {
        name: Option<String>,
        source: Source,
    },
    Tree(Vec<Walked>),
}

struct Copying<'a> {
    args: &'a Args,
    /// Its mode is `None` if the source's is to be preserved.
    options: Options,
    preserve: bool,
    for_folders: Attributes,
}

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let preserve = args.str("mode") == Some("preserve");
    let attributes = if preserve { Attributes::without_mode(args)? } else { Attributes::from_args(args)? };
    let for_folders = attributes.with_mode(parse_mode(args, "directory_mode")?);
    let options = Options { model: Model::OldFile, ..Options::with(attributes, args) };
    let task = Copying { args, options, preserve, for_folders };
    if args.flag("force") && !args.flag("remote_src") {
        forecast::replaces_whole();
    }
    let offer = args.raw("_offer").map(|offer| Offer::deserialize(offer).map_err(Failure::during("_offer")));
    match offer.transpose()? {
        Some(Offer::File { name, source }) => task.file(context, name.as_deref(), &source),
        Some(Offer::Tree(entries)) => task.offered_tree(context, &entries),
        None => task.on_host(context),
    }
}

impl Copying<'_> {
    fn on_host(&self, context: &Context) -> Result<Outcome> {
        let src = self.args.path("src");
        let refusal = |why: &str| Failure::new(format!("Source {} {why}", src.display()));
        let Ok(found) = src.seen_metadata() else { return Err(refusal("not found").if_missing(true)) };
        if found.is_real() && rustix::fs::access(src, rustix::fs::Access::READ_OK).is_err() {
            return Err(refusal("not readable"));
        }
        if found.is_dir() {
            return self.tree_on_host(context, src, &found);
        }
        if !found.is_file() {
            return Err(refusal("is not a file or a directory"));
        }
        let name = self.args.str("_original_basename").map_or_else(|| paths::name_of(src), String::from);
        self.file(context, Some(&name), &Source::of_file(src, found.mode()))
    }

    fn file(&self, context: &Context, name: Option<&str>, source: &Source) -> Result<Outcome> {
        let dest = self.destination(name)?;
        let _turn = Turn::at_name(context, &dest)?;
        let outcome = Outcome::unchanged().with("dest", text(&dest));
        let on_host = matches!(source.content, Content::File(_));
        if !self.args.flag("force") && (dest.seen_exists() || !on_host && dest.seen_is_symlink()) {
            let outcome = outcome.with("src", source.label.as_str());
            return Ok(if on_host { describe(outcome.with("msg", "file already exists"), &dest) } else { outcome });
        }
        // Without diff mode, a copy from the controller has an empty list.
        let no_diff = (!on_host && !context.diff).then(|| Json::Array(Vec::new()));
        let outcome = outcome.with_some("diff", no_diff.clone());
        self.verify(context, source)?;
        let is_large = source.size(context)? >= LARGE_FILE;
        let is_summed = !(is_large && self.args.flag("_unregistered"));
        let new_content = if let Content::File(path) = &source.content { path } else { &dest };
        let with_source = |outcome: Outcome| {
            let md5 = is_summed.then(|| forecast::quietly(|| new_content.seen_checksum("md5")).ok()).flatten();
            outcome.with("src", source.label.as_str()).with("md5sum", md5)
        };
        let mut options = self.options_for(source);
        if let Some(checksum) = source.checksum_if_at(context, &dest)? {
            let outcome = outcome.with("checksum", checksum);
            let mut changes = Changes::of(&dest);
            let outcome = outcome.with("changed", options.attributes.apply_noting(context, &dest, &mut changes)?);
            let outcome = if on_host { with_source(outcome) } else { outcome.with("path", text(&dest)) };
            return Ok(describe(outcome.with_some("diff", context.diff.then(|| changes.into_diff())), &dest));
        }
        let explain = |failure: Failure| {
            let checksum = if is_large { None } else { source.checksum(context).ok() };
            no_diff.iter().fold(failure.with("checksum", checksum), |failure, diff| failure.with("diff", diff.clone()))
        };
        let folder = folder_of(&dest);
        if self.args.text("dest").ends_with('/') {
            paths::make_folders(context, folder, &self.for_folders, &mut Changes::default())?;
        } else if (!context.check_mode || forecast::is_exact()) && !folder.seen_is_dir() {
            let why = if folder.try_exists().is_err() { "is not accessible" } else { "does not exist" };
            return Err(explain(Failure::not_found(format!("Destination directory {} {why}", folder.display()))));
        }
        if let (true, Content::File(path)) = (self.args.flag("remote_src"), &source.content) {
            options.model = Model::Source(path.clone());
        }
        let installed = source.install(context, &dest, &options).map_err(explain)?;
        let diff = installed.diff.map(|diff| Json::from(vec![diff])).or(no_diff);
        if context.check_mode && !on_host && !forecast::is_on() {
            return Ok(Outcome::new(true).with_some("diff", diff));
        }
        let outcome = outcome.with("changed", true).with_some("diff", diff);
        let sha1 = if is_large {
            is_summed.then(|| new_content.seen_checksum("sha1").ok()).flatten()
        } else {
            Some(source.checksum(context)?)
        };
        let outcome = with_source(outcome).with("checksum", sha1);
        Ok(describe(outcome.with_some("backup_file", installed.backup), &dest))
    }

    /// Holds the source to the `checksum` argument.
    fn verify(&self, context: &Context, source: &Source) -> Result<()> {
        let Some(expected) = self.args.str("checksum").filter(|expected| !expected.is_empty()) else { return Ok(()) };
        let checksum = source.checksum(context)?;
        if checksum == expected {
            return Ok(());
        }
        let failure = Failure::new("Copied file does not match the expected checksum. Transfer failed.");
        Err(failure.with("checksum", checksum).with("expected_checksum", expected))
    }

    fn destination(&self, name: Option<&str>) -> Result<PathBuf> {
        let mut dest = self.args.path("dest").to_owned();
        if self.args.text("dest").ends_with('/') || dest.seen_is_dir() {
            dest.push(name.ok_or_else(|| Failure::new("can not use content with a dir as dest"))?);
        }
        Ok(self.followed(&dest))
    }

    /// A link that dangles is replaced, so that nothing is made where it points.
    fn followed(&self, dest: &Path) -> PathBuf {
        paths::followed(dest, self.args.flag("follow") && dest.seen_exists())
    }

    fn options_for(&self, source: &Source) -> Options {
        let mut options = self.options.clone();
        if self.preserve {
            options.attributes.mode = Some(Mode::Exact(source.mode));
        }
        options
    }
}

/// The name that a folder's copy has under `dest`: none if only what is in it is to be copied.
pub fn top_name(src: &str) -> String {
    if src.ends_with('/') || src.ends_with("/.") { String::new() } else { paths::name_of(Path::new(src)) }
}
