//! One-line entries in apt's lists of sources.

use super::apt::cache;
use super::edit::Edit;
use crate::builtin::files::atomic;
use crate::builtin::files::attributes::{self, Attributes, Mode};
use crate::builtin::files::turn::Turn;
use crate::forecast::{self, Seen};
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.apt_repository"],
    summary: "Adds and removes a source of Debian packages.",
    params: &[
        &[
            Param::new("repo", ParamType::Str).required(),
            Param::new("state", ParamType::Str).default("present").choices(&["absent", "present"]),
            Param::new("filename", ParamType::Str),
            Param::new("mode", ParamType::Raw),
            Param::new("update_cache", ParamType::Bool).default("yes").aliases(&["update-cache"]),
            Param::new("codename", ParamType::Str),
            Param::new("validate_certs", ParamType::Bool).default("yes"),
            Param::new("install_python_apt", ParamType::Bool).default("yes"),
        ],
        cache::RETRY_PARAMS,
    ],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.is_open_ended().foresees(),
};

const FOLDER: &str = "/etc/apt/sources.list.d";

/// A line's source, with single spaces, and whether it is in force or commented out.
fn source_of(line: &str) -> Option<(String, bool)> {
    let line = line.trim();
    let words: Vec<_> = line.strip_prefix('#').unwrap_or(line).split('#').next()?.split_whitespace().collect();
    (words.len() > 2 && matches!(words[0], "deb" | "deb-src" | "rpm" | "rpm-src"))
        .then(|| (words.join(" "), !line.starts_with('#')))
}

/// Made from the address, without its scheme and its password.
fn file_name_for(source: &str) -> String {
    let after_options = source.split_once(']').or(source.split_once(' ')).unwrap_or_default().1;
    let address = after_options.split_whitespace().next().unwrap_or_default();
    let address = address.split_once("://").map_or(address, |(_, rest)| rest);
    let address = address.split_once('@').map_or(address, |(_, rest)| rest);
    address.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let repo = args.text("repo");
    let invalid = || Failure::new(format!("Invalid repository string: {repo}"));
    let (source, _) =
        source_of(repo).filter(|(_, in_force)| *in_force && !repo.trim().contains('\n')).ok_or_else(invalid)?;
    // Before the folder is listed, since another job may be adding a file to it.
    let _turn = Turn::at(context, FOLDER.as_ref())?;
    // No package is taken to bring this very source.
    forecast::replaces_whole();
    let lists = forecast::quietly(|| std::path::Path::new(FOLDER).seen_entries()).unwrap_or_default();
    let lists = lists.into_iter().filter(|path| path.extension().is_some_and(|ending| ending == "list"));
    let mut files = ["/etc/apt/sources.list".into()]
        .into_iter()
        .chain(lists)
        .map(|path| Edit::open(context, path))
        .collect::<Result<Vec<_>>>()?;
    if args.text("state") == "present" {
        add(context, &mut files, &source, args)?;
    } else {
        for file in &mut files {
            file.lines.retain(|line| source_of(line).is_none_or(|(found, in_force)| !in_force || found != source));
        }
    }
    files.retain(Edit::is_changed);
    if !files.is_empty() && !context.check_mode {
        save(context, args, &files)?;
    } else if !files.is_empty() {
        files.iter().for_each(Edit::foresee);
        forecast::note(fleetplay_wire::Step::PackageLists);
    }
    let names = |which: fn(&&Edit) -> bool| {
        files.iter().filter(which).map(|file| attributes::text(&file.path)).collect::<Vec<_>>()
    };
    let diffs: Vec<_> = if context.diff { files.iter().map(Edit::diff).collect() } else { Vec::new() };
    Ok(Outcome::new(!files.is_empty())
        .with("repo", repo)
        .with("state", args.text("state"))
        .with("sources_added", names(|file| !file.existed()))
        .with("sources_removed", names(|file| file.is_blank()))
        .with("diff", diffs))
}

fn add(context: &Context, files: &mut Vec<Edit>, source: &str, args: &Args) -> Result<()> {
    let mut known: Vec<_> = files.iter_mut().flat_map(|file| &mut file.lines).collect();
    known.retain(|line| source_of(line).is_some_and(|(found, _)| found == source));
    if known.iter().any(|line| !line.trim().starts_with('#')) {
        return Ok(());
    }
    if let Some(commented_out) = known.first_mut() {
        **commented_out = commented_out.trim_start_matches(['#', ' ', '\t']).into();
        return Ok(());
    }
    let name = args.str("filename").map_or_else(|| file_name_for(source), String::from);
    let mut file = Edit::open(context, std::path::Path::new(FOLDER).join(format!("{name}.list")))?;
    file.lines.push(source.into());
    files.push(file);
    Ok(())
}

fn save(context: &mut Context, args: &Args, files: &[Edit]) -> Result<()> {
    std::fs::create_dir_all(FOLDER).map_err(Failure::during(format!("could not create {FOLDER}")))?;
    for file in files {
        if file.is_blank() {
            file.remove()?;
            continue;
        }
        let mode = attributes::parse_mode(args, "mode")?.unwrap_or(Mode::Exact(0o644));
        let attributes = Attributes::default().with_mode((!file.existed()).then_some(mode));
        file.save(context, &atomic::Options { attributes, ..Default::default() })?;
    }
    // A source that does not work would break every later use of apt.
    if args.flag("update_cache")
        && let Err(failure) = cache::update(context, args)
    {
        for file in files {
            file.undo(context)?;
        }
        return Err(failure);
    }
    Ok(())
}
