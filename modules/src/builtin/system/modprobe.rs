//! Modules of the kernel, now and after a reboot.

use std::path::Path;

use fleetplay_pycompat::shlex::split_words;

use super::edit::Edit;
use super::read;
use super::tool::{self, Tool};
use crate::builtin::files::atomic;
use crate::builtin::files::turn::Turn;
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["community.general.modprobe", "modprobe"],
    summary: "Loads and unloads a module of the kernel.",
    params: &[&[
        Param::new("name", ParamType::Str).required(),
        Param::new("state", ParamType::Str).default("present").choices(&["absent", "present"]),
        Param::new("params", ParamType::Str).default(""),
        Param::new("persistent", ParamType::Str).default("disabled").choices(&["disabled", "present", "absent"]),
    ]],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.is_open_ended(),
};

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let (name, wanted) = (tool::operand(args.text("name"))?, args.text("state") == "present");
    if name.contains(|c: char| c == '/' || c.is_whitespace()) {
        return Err(Failure::new(format!("not the name of a kernel module: '{name}'")));
    }
    let params = split_words(args.text("params"))?;
    let outcome = ["name", "state", "params"]
        .iter()
        .fold(Outcome::unchanged(), |outcome, field| outcome.with(field, args.text(field)));
    let mut changed = is_loaded(name) != wanted;
    if changed {
        let tool = Tool::new(context, "modprobe")?.flag("--dry-run", context.check_mode).flag("-r", !wanted).arg(name);
        let output = if wanted { tool.args(&params) } else { tool }.ask()?;
        if output.rc != 0 {
            return Err(tool::with_output(outcome, &output).with("rc", output.rc).fail(&output.stderr));
        }
        // An alias, or a module that is built in under another name, loads without showing up.
        changed = context.check_mode || is_loaded(name) == wanted;
    }
    // Each job opens the files in an order of its own, so two must not be at it together.
    let _turn = Turn::at(context, Path::new("/etc/modprobe.d"))?;
    let mut files = match args.text("persistent") {
        "disabled" => Vec::new(),
        persistent => {
            let keeps = persistent == "present";
            let options: Vec<_> =
                if keeps { params.iter().map(|param| format!("options {name} {param}")).collect() } else { Vec::new() };
            let mut files =
                settle(context, "/etc/modules-load.d", name, &[name], &Vec::from_iter(keeps.then(|| name.into())))?;
            files.extend(settle(context, "/etc/modprobe.d", name, &["options", name], &options)?);
            files
        }
    };
    files.retain(Edit::is_changed);
    if !context.check_mode {
        for file in &files {
            file.save(context, &atomic::Options::default())?;
        }
    }
    let outcome = outcome.with("changed", changed || !files.is_empty());
    Ok(if context.diff { outcome.with("diff", files.iter().map(Edit::diff).collect::<Vec<_>>()) } else { outcome })
}

/// Or built in. To the kernel, a dash and an underscore are the same.
fn is_loaded(name: &str) -> bool {
    let is_it = |known: &str| known.replace('-', "_") == name.replace('-', "_");
    let release = read::value("/proc/sys/kernel/osrelease").unwrap_or_default();
    let loaded = read::text("/proc/modules").unwrap_or_default();
    let built_in = read::text(format!("/lib/modules/{release}/modules.builtin")).unwrap_or_default();
    loaded.lines().filter_map(|line| line.split(' ').next()).any(is_it)
        || built_in.lines().filter_map(|path| path.rsplit('/').next()?.strip_suffix(".ko")).any(is_it)
}

/// Makes `wanted` the only lines in `folder` that start with the words `start`. Others are commented out.
fn settle(context: &Context, folder: &str, name: &str, start: &[&str], wanted: &[String]) -> Result<Vec<Edit>> {
    let own = format!("{name}.conf");
    let others = read::names(folder).into_iter().filter(|file| file.ends_with(".conf") && *file != own);
    let mut files = others
        .chain([own.clone()])
        .map(|file| Edit::open(context, format!("{folder}/{file}")))
        .collect::<Result<Vec<_>>>()?;
    let mut missing = wanted.to_vec();
    for line in files.iter_mut().flat_map(|file| &mut file.lines) {
        let words: Vec<_> = line.split_whitespace().take_while(|word| !word.starts_with(['#', ';'])).collect();
        if wanted.contains(&words.join(" ")) {
            missing.retain(|line| *line != words.join(" "));
        } else if words.starts_with(start) {
            line.insert(0, '#');
        }
    }
    if let Some(own) = files.last_mut() {
        own.lines.extend(missing);
    }
    Ok(files)
}
