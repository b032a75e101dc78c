use std::path::Path;

use fleetplay_pycompat::shlex::{join_words, split_words};

use super::raw;
use crate::builtin::files::scratch::Private;
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.script"],
    summary: "Sends a script from the controller and runs it.",
    params: &[&[
        Param::new("_raw_params", ParamType::Str),
        Param::new("cmd", ParamType::Str),
        Param::new("chdir", ParamType::Str),
        Param::new("creates", ParamType::Str),
        Param::new("removes", ParamType::Str),
        Param::new("executable", ParamType::Str),
        Param::new("decrypt", ParamType::Bool).default("true"),
        // Why the controller could not attach the script. That matters only if it is to run.
        Param::new("_missing", ParamType::Str),
    ]],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.runs_command().is_open_ended().is_bare(),
};

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    args.at_most_one_of(&["_raw_params", "cmd"])?;
    args.at_least_one_of(&["_raw_params", "cmd"])?;
    // Unlike `command`, this expands neither `~` nor variables.
    let exists = |path: &&str| Path::new(path).exists();
    let skipped = |why: String| Ok(Outcome::unchanged().with("skipped", true).with("msg", why));
    if let Some(path) = args.given("creates").filter(exists) {
        return skipped(format!("{path} exists, matching creates option"));
    }
    if let Some(path) = args.given("removes").filter(|path| !exists(path)) {
        return skipped(format!("{path} does not exist, matching removes option"));
    }
    if let Some(folder) = args.given("chdir").filter(|folder| !folder.starts_with('/')) {
        return Err(Failure::new(format!("chdir {folder} must be an absolute path")));
    }
    let line = args.str("_raw_params").unwrap_or(args.text("cmd")).trim();
    let words = split_words(line)?;
    let source = words.first().ok_or_else(|| Failure::new("no script given"))?;
    if let Some(why) = args.str("_missing") {
        return Err(Failure::new(why));
    }
    if context.check_mode {
        let is_guarded = args.given("creates").or(args.given("removes")).is_some();
        return if is_guarded {
            Ok(Outcome::new(true))
        } else {
            skipped("Check mode is not supported for this task.".into())
        };
    }
    let name = Path::new(source).file_name().unwrap_or("script".as_ref());
    let placed = Private::new("script", name, args.given("executable").is_none(), |file| context.receive(0, file))?;
    // The arguments are the author's shell code: they may redirect, or use variables.
    let arguments = after_first_word(line, source);
    let enter = args.given("chdir").map(|folder| format!("cd {} && ", join_words([folder]))).unwrap_or_default();
    let script = join_words([placed.path.to_string_lossy()]);
    raw::in_shell(context, "/bin/sh", &format!("{enter}{} {script}{arguments}", args.text("executable")))
}

fn after_first_word<'a>(line: &'a str, first: &str) -> &'a str {
    let is_first = |end: &usize| split_words(&line[..*end]).is_ok_and(|words| words == [first]);
    line.match_indices([' ', '\t', '\r', '\n']).map(|(end, _)| end).find(is_first).map_or("", |end| &line[end..])
}
