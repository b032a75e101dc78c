use std::path::{Path, PathBuf};
use std::time::Instant;

use fleetplay_pycompat::fnmatch;
use fleetplay_pycompat::shlex::{join_words, split_words};
use fleetplay_wire::Json;
use jiff::Timestamp;

use crate::forecast::{self, Seen};
use crate::module::{
    Args, Command, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits, expand_path,
};

pub(super) const SHARED: &[Param] = &[
    Param::new("_raw_params", ParamType::Str),
    Param::new("cmd", ParamType::Str),
    Param::new("argv", ParamType::Strings),
    Param::new("chdir", ParamType::Path),
    Param::new("creates", ParamType::Path),
    Param::new("removes", ParamType::Path),
    Param::new("executable", ParamType::Str),
    Param::new("stdin", ParamType::Str),
    Param::new("stdin_add_newline", ParamType::Bool).default("true"),
    Param::new("strip_empty_ends", ParamType::Bool).default("true"),
];

pub static MODULE: Module = Module::new(SPEC, |context, args| run(context, args, args.flag("_uses_shell")));

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.command"],
    summary: "Runs a program, without a shell.",
    params: &[
        SHARED,
        &[
            Param::new("expand_argument_vars", ParamType::Bool).default("true"),
            Param::new("_uses_shell", ParamType::Bool),
        ],
    ],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.runs_command().is_open_ended().foresees(),
};

pub(super) fn run(context: &Context, args: &Args, in_shell: bool) -> Result<Outcome> {
    let (shown, argv) = command_line(context, args, in_shell)?;
    let mut outcome =
        Outcome::unchanged().with("stdout", "").with("stderr", "").with("rc", Json::Null).with("cmd", shown);
    for field in ["start", "end", "delta"] {
        outcome.set(field, Json::Null);
    }
    if let Some(folder) = args.given("chdir")
        && let Err(error) = std::env::set_current_dir(folder)
    {
        let failure = outcome
            .fail("Unable to change directory before execution.")
            .if_missing(error.kind() == std::io::ErrorKind::NotFound);
        if Path::new(folder).seen_is_dir() {
            forecast::doubt_after(
                |step| matches!(step, fleetplay_wire::Step::File(..)),
                "may make the folder that it runs in",
            );
        }
        return Err(failure.with("exception", format!("{folder}: {error}")));
    }
    outcome.set("rc", 0);
    if let Some(reason) = reason_not_to_run(args) {
        let verb = if context.check_mode { "Would" } else { "Did" };
        let msg = format!("{verb} not run command since '{}' {}", reason.0, reason.1);
        return Ok(outcome.with("stdout", format!("skipped, since {} {}", reason.0, reason.1)).with("msg", msg));
    }
    if context.check_mode {
        let outcome = outcome.with("msg", "Command would have run if not in check mode");
        let is_guarded = args.has("creates") || args.has("removes");
        return Ok(outcome.with(if is_guarded { "changed" } else { "skipped" }, true));
    }
    execute(context, args, argv, outcome.with("changed", true))
}

/// What the result shows as `cmd`, and what is run.
fn command_line(context: &Context, args: &Args, in_shell: bool) -> Result<(Json, Vec<String>)> {
    const SOURCES: &[&str] = &["_raw_params", "cmd", "argv"];
    args.at_most_one_of(SOURCES)?;
    args.at_least_one_of(SOURCES)?;
    let line = args.str("_raw_params").or(args.str("cmd"));
    let listed = || args.strings("argv").into_iter().map(String::from).collect::<Vec<_>>();
    if in_shell {
        let script = line.map_or_else(|| join_words(listed()), String::from);
        let argv = vec![args.given("executable").unwrap_or("/bin/sh").into(), "-c".into(), script];
        return Ok((line.map_or_else(|| listed().into(), Json::from), argv));
    }
    if let Some(executable) = args.given("executable") {
        context
            .warn(format!("`executable` is no longer supported by command, so {executable} is not used. Try shell."));
    }
    let words = line.map_or_else(|| Ok(listed()), split_words)?;
    if words.is_empty() {
        return Err(Failure::new("no command given").with("rc", 257).with("cmd", Json::Null));
    }
    let expand = |word: &String| if args.flag("expand_argument_vars") { expand_path(word) } else { word.clone() };
    let argv = words.iter().map(expand).collect();
    Ok((words.into(), argv))
}

fn reason_not_to_run(args: &Args) -> Option<(&str, &'static str)> {
    let created = args.given("creates").filter(|pattern| matches_a_file(pattern)).map(|pattern| (pattern, "exists"));
    created.or_else(|| Some((args.given("removes").filter(|pattern| !matches_a_file(pattern))?, "does not exist")))
}

fn matches_a_file(pattern: &str) -> bool {
    exists_below(Path::new(if pattern.starts_with('/') { "/" } else { "." }), pattern)
}

/// As Python's `glob` sees it: a wildcard takes neither a slash nor a leading dot.
fn exists_below(folder: &Path, pattern: &str) -> bool {
    let pattern = pattern.trim_start_matches('/');
    if !fnmatch::has_wildcard(pattern) {
        return folder.join(pattern).seen_symlink_metadata().is_ok();
    }
    let (first, rest) = pattern.split_once('/').map_or((pattern, None), |(first, rest)| (first, Some(rest)));
    let goes_on = |path: PathBuf| rest.is_none_or(|rest| exists_below(&path, rest));
    if !fnmatch::has_wildcard(first) {
        return goes_on(folder.join(first));
    }
    let fits = |name: &str| (first.starts_with('.') || !name.starts_with('.')) && fnmatch::matches(first, name);
    let mut entries = folder.seen_entries().into_iter().flatten();
    entries.any(|path| fits(&path.file_name().unwrap_or_default().to_string_lossy()) && goes_on(path))
}

fn execute(context: &Context, args: &Args, argv: Vec<String>, outcome: Outcome) -> Result<Outcome> {
    let ending = if args.flag("stdin_add_newline") { "\n" } else { "" };
    let stdin = args.given("stdin").map(|text| format!("{text}{ending}").into_bytes());
    let command = Command { argv, stdin, live: true, ..Command::default() };
    let (start, clock) = (Timestamp::now(), Instant::now());
    let output = context.run(&command).map_err(|failure| not_started(failure, &command))?;
    let delta = clock.elapsed();
    let zone = crate::local_time::zone();
    let local = |time: Timestamp| zone.to_datetime(time).strftime("%Y-%m-%d %H:%M:%S%.6f").to_string();
    let seconds = delta.as_secs();
    let trimmed = |mut text: String| {
        if args.flag("strip_empty_ends") {
            text.truncate(text.trim_end_matches(['\r', '\n']).len());
        }
        text
    };
    let outcome = outcome
        .with("stdout", trimmed(output.stdout))
        .with("stderr", trimmed(output.stderr))
        .with("rc", output.rc)
        .with("start", local(start))
        .with("end", local(Timestamp::now()))
        .with(
            "delta",
            format!("{}:{:02}:{:02}.{:06}", seconds / 3600, seconds / 60 % 60, seconds % 60, delta.subsec_micros()),
        );
    if output.rc == 0 { Ok(outcome.with("msg", "")) } else { Err(outcome.fail("non-zero return code")) }
}

fn not_started(failure: Failure, command: &Command) -> Failure {
    let mut cause = failure.into_fields();
    Failure::new("Error executing command.")
        .with("exception", cause.remove("msg"))
        .with("rc", cause.remove("rc"))
        .with("cmd", join_words(&command.argv))
        .with("stdout", "")
        .with("stderr", "")
}
