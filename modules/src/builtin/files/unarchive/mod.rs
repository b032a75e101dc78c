mod receipt;
mod tar;
mod zip;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use serde_json::json;
use tempfile::TempPath;

use self::receipt::Receipt;
use super::attributes::{self, Attributes, describe, text};
use super::scratch;
use super::turn::Turn;
use crate::builtin::network::http;
use crate::module::{
    Args, Command, Context, Failure, Module, ModuleSpec, Outcome, Output, Param, ParamType, Result, Traits,
};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.unarchive"],
    summary: "Unpacks a tar or zip archive from the controller, the host or a URL.",
    params: &[
        &[
            Param::new("src", ParamType::Path).required(),
            Param::new("dest", ParamType::Path).required(),
            Param::new("remote_src", ParamType::Bool).default("no"),
            Param::new("copy", ParamType::Bool),
            Param::new("creates", ParamType::Path),
            Param::new("list_files", ParamType::Bool).default("no"),
            Param::new("keep_newer", ParamType::Bool).default("no"),
            Param::new("include", ParamType::Strings),
            Param::new("exclude", ParamType::Strings),
            Param::new("extra_opts", ParamType::Strings),
            Param::new("validate_certs", ParamType::Bool).default("yes"),
            Param::new("io_buffer_size", ParamType::Int).default("65536"),
            Param::new("decrypt", ParamType::Bool).default("yes"),
            // Why the controller has no archive to offer.
            Param::new("_missing", ParamType::Str),
            Param::new("_secret", ParamType::Bool),
        ],
        attributes::PARAMS,
    ],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.is_open_ended(),
};

struct Extraction<'a> {
    context: &'a Context,
    args: &'a Args,
    attributes: Attributes,
    archive: &'a Path,
    dest: &'a Path,
}

/// What a look at the archive and the destination found.
#[derive(Default)]
struct Survey {
    handler: String,
    names: Vec<PathBuf>,
    /// One line for each; none if there is nothing to unpack.
    differences: Vec<String>,
    extract: Vec<String>,
    /// The command that finds the differences, if one does.
    compare: Option<Vec<String>>,
}

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    if !args.strings("include").is_empty() && !args.strings("exclude").is_empty() {
        args.at_most_one_of(&["include", "exclude"])?;
    }
    if let Some(creates) = args.str("creates").filter(|creates| Path::new(creates).exists()) {
        return Ok(Outcome::unchanged().with("skipped", true).with("msg", format!("skipped, since {creates} exists")));
    }
    let dest = std::path::absolute(args.path("dest")).ok().filter(|dest| dest.is_dir());
    let dest = dest.ok_or_else(|| Failure::new(format!("dest '{}' must be an existing dir", args.text("dest"))))?;
    if args.path("dest").is_relative() {
        context.warn(format!(
            "the relative dest '{}' is taken as the absolute path '{}'",
            args.text("dest"),
            dest.display()
        ));
    }
    let attributes = Attributes::from_args(args)?;
    attributes.check_accounts(context, &dest)?;

    let receipt = Receipt::of(context, args, &dest)?;
    let known = receipt.as_ref().and_then(Receipt::survey);
    let brought = if known.is_none() { bring(context, args)? } else { None };
    let task =
        Extraction { context, args, attributes, archive: brought.as_deref().unwrap_or(args.path("src")), dest: &dest };
    let _turn = Turn::at(context, &dest)?;
    let survey = known.map_or_else(|| task.survey(), Ok)?;
    let mut outcome = Outcome::unchanged()
        .with("handler", survey.handler.as_str())
        .with("dest", text(&dest))
        .with("src", shown_source(args));
    let differs = !survey.differences.is_empty();
    if differs && context.diff {
        outcome.set("diff", json!({"prepared": survey.differences.join("\n") + "\n"}));
    }
    if differs && !context.check_mode {
        let Output { rc, stdout, stderr, .. } = task.run(&survey.extract)?;
        outcome.set("extract_results", json!({"cmd": survey.extract, "rc": rc, "out": stdout, "err": stderr}));
        if rc != 0 {
            return Err(outcome.fail(format!(
                "failed to unpack {} to {}: {}",
                shown_source(args),
                dest.display(),
                stderr.trim()
            )));
        }
    }
    outcome.set("changed", task.apply_attributes(&survey.names)? || differs);
    if let Some(receipt) = receipt.filter(|_| brought.is_some() && !context.check_mode) {
        receipt.keep(&survey, || match &survey.compare {
            Some(command) => Ok(!task.tar_differences(command)?.is_empty()),
            None => Ok(!task.survey()?.differences.is_empty()),
        })?;
    }
    let files = args.flag("list_files").then(|| survey.names.iter().map(|name| text(name)).collect::<Vec<_>>());
    Ok(describe(outcome.with_some("files", files), &dest))
}

fn shown_source(args: &Args) -> String {
    fleetplay_http::masked(args.text("src"))
}

/// The archive from the controller or a URL, unless it lies on the host.
fn bring(context: &Context, args: &Args) -> Result<Option<TempPath>> {
    if let Some(why) = args.str("_missing") {
        return Err(Failure::new(why));
    }
    if context.attachment(0).is_some() {
        return scratch::received(context).map(Some);
    }
    if args.path("src").exists() || !args.text("src").contains("://") {
        return Ok(None);
    }
    let mut file = scratch::file()?;
    http::download(context, http::request(args.text("src"), args), &mut file)?;
    Ok(Some(file.into_temp_path()))
}

impl Extraction<'_> {
    fn survey(&self) -> Result<Survey> {
        let refuse = |why: &str| Failure::new(format!("Source '{}' {why}", shown_source(self.args)));
        if !self.archive.is_file() {
            return Err(refuse("does not exist").if_missing(true));
        }
        let mut start = Vec::new();
        File::open(self.archive)
            .and_then(|file| file.take(8).read_to_end(&mut start))
            .map_err(|_| refuse("not readable"))?;
        match &start[..] {
            [] => Err(refuse("is empty")),
            [b'P', b'K', 3 | 5, ..] => self.survey_zip(),
            // A zip archive is read from its end, so anything may come before it, such as a script that starts it.
            start => self.survey_tar(start).or_else(|why| if self.is_zip() { self.survey_zip() } else { Err(why) }),
        }
    }

    fn unreadable(&self, why: impl std::fmt::Display) -> Failure {
        let source = shown_source(self.args);
        Failure::new(format!("Failed to find handler for \"{source}\". Unable to list files in the archive: {why}"))
    }

    fn program(&self, names: &[&str]) -> Result<String> {
        let found = names.iter().find_map(|name| self.context.which(name)).map(|path| text(&path));
        found.ok_or_else(|| {
            Failure::not_installed(format!("Unable to find required '{}' binary in the path.", names.join("' or '")))
        })
    }

    fn run(&self, words: &[String]) -> Result<Output> {
        // Messages are read, so they must be in English; names must come through in any script.
        let env = vec![("LC_ALL".into(), "C.UTF-8".into()), ("LANGUAGE".into(), "C".into())];
        self.context.run(&Command { env, ..Command::new(words) })
    }

    /// To each member and, as in Ansible, to the top folder of each. The folders between may belong to others, and so
    /// does what a name or a link leads to outside `dest`.
    fn apply_attributes(&self, names: &[PathBuf]) -> Result<bool> {
        if self.attributes.is_empty() {
            return Ok(false);
        }
        let inside = names.iter().filter(|name| !name.components().any(|part| part == Component::ParentDir));
        let members: BTreeSet<&Path> =
            inside.flat_map(|name| name.iter().take(1).map(Path::new).chain([&**name])).collect();
        let root = super::paths::resolve(self.dest);
        let mut changed = false;
        for member in members.into_iter().rev() {
            let path: PathBuf = root.join(member).components().collect();
            let is_inside = path == root || super::paths::resolve(super::atomic::folder_of(&path)).starts_with(&root);
            if is_inside && path.symlink_metadata().is_ok() {
                changed |= self.attributes.apply(self.context, &path)?;
            }
        }
        Ok(changed)
    }
}
