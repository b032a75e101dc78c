//! The modules that only run a program, with the result fields that they have under the agent.

use std::time::Instant;

use fleetplay_modules::builtin;
use fleetplay_modules::module::{Args, Failure, Outcome, Result};
use fleetplay_pycompat::shlex::{join_words, split_words};
use fleetplay_pycompat::to_text;
use fleetplay_wire::{Job, Json};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::script::{Script, expanding, feeding};
use super::{Plan, Ran};
use crate::link::{Payload, Request};
use crate::shell::{quote, quote_all};

fn checked(job: &Job) -> Result<Args> {
    Args::check(&builtin::find(&job.module).ok_or_else(|| Failure::new("no such module"))?.spec, &job.args)
}

/// As it was written: `Args` would expand a path with the controller's home and variables.
fn given(job: &Job, name: &str) -> Option<String> {
    job.args.get(name).filter(|value| !value.is_null()).map(to_text).filter(|text| !text.is_empty())
}

fn plan(script: Script, conclude: impl FnOnce(Ran) -> Result<Outcome> + Send + 'static) -> Result<Plan> {
    Ok(Plan { script, conclude: Box::new(conclude) })
}

fn skipped() -> Outcome {
    Outcome::unchanged().with("skipped", true)
}

fn judged(outcome: Outcome, rc: i32, stdout: &str, stderr: &str) -> Result<Outcome> {
    let outcome = outcome.with("changed", true).with("rc", rc).with("stdout", stdout).with("stderr", stderr);
    if rc == 0 { Ok(outcome) } else { Err(outcome.fail("non-zero return code")) }
}

/// Lines that end the job with a finding, if `chdir`, `creates` or `removes` stands in its way.
fn guards(job: &Job, is_pattern: bool) -> String {
    let guard = |(name, test): (&str, &str)| {
        let word = expanding(&given(job, name)?, is_pattern && name != "chdir");
        Some(format!("{test} {word} || {{ fp_say {name}; exit; }}\n"))
    };
    [("chdir", "cd"), ("creates", "! fp_exists"), ("removes", "fp_exists")].into_iter().filter_map(guard).collect()
}

/// The path that made the job unnecessary, and how.
fn obviated(job: &Job, ran: &Ran) -> Option<(&'static str, String, &'static str)> {
    let (name, how) = [("creates", "exists"), ("removes", "does not exist")].into_iter().find(|it| ran.found(it.0))?;
    Some((name, given(job, name)?, how))
}

fn is_guarded(job: &Job) -> bool {
    given(job, "creates").or(given(job, "removes")).is_some()
}

pub fn ping(job: &Job) -> Result<Plan> {
    let args = checked(job)?;
    plan(Script::live(":".into()), move |_| match args.text("data") {
        "crash" => Err(Failure::new("boom")),
        data => Ok(Outcome::unchanged().with("ping", data)),
    })
}

pub fn raw(job: &Job) -> Result<Plan> {
    let args = checked(job)?;
    if job.check_mode {
        return plan(Script::live(":".into()), |_| Ok(skipped()));
    }
    let shell = given(job, "executable").map_or(r#""${SHELL:-/bin/sh}""#.into(), |shell| quote(&shell));
    let script = Script::live(format!("exec {shell} -c {}", quote(args.text("_raw_params"))));
    plan(script, |ran| judged(Outcome::unchanged(), ran.rc, &ran.stdout, &ran.stderr))
}

pub fn command(job: &Job, is_shell: bool) -> Result<Plan> {
    let args = checked(job)?;
    let (shown, words) = command_line(&args, is_shell || args.flag("_uses_shell"))?;
    let program = words.first().ok_or_else(|| Failure::new("no command given").with("rc", 257))?;
    let mut lines = guards(job, true);
    if !job.check_mode {
        let ending = if args.flag("stdin_add_newline") { "\n" } else { "" };
        let input = given(job, "stdin").map(|text| feeding(format!("{text}{ending}").as_bytes())).unwrap_or_default();
        lines += &format!("command -v {program} >/dev/null || {{ fp_say missing; exit; }}\n");
        lines += &format!("{input}exec {}", words.join(" "));
    }
    let (job, start, clock) = (job.clone(), Timestamp::now(), Instant::now());
    plan(Script::live(lines + "\n:"), move |ran| {
        let mut outcome = Outcome::unchanged().with("stdout", "").with("stderr", "").with("cmd", shown);
        for field in ["rc", "start", "end", "delta"] {
            outcome.set(field, Json::Null);
        }
        if ran.found("chdir") {
            return Err(outcome.fail("Unable to change directory before execution.").with("exception", ran.stderr));
        }
        if ran.found("missing") {
            return Err(outcome.with("rc", 2).fail("Error executing command."));
        }
        outcome.set("rc", 0);
        if let Some((_, path, how)) = obviated(&job, &ran) {
            let msg = format!("{} not run command since '{path}' {how}", if job.check_mode { "Would" } else { "Did" });
            return Ok(outcome.with("stdout", format!("skipped, since {path} {how}")).with("msg", msg));
        }
        if job.check_mode {
            let outcome = outcome.with("msg", "Command would have run if not in check mode");
            return Ok(outcome.with(if is_guarded(&job) { "changed" } else { "skipped" }, true));
        }
        let shown = |time| TimeZone::system().to_datetime(time).strftime("%Y-%m-%d %H:%M:%S%.6f").to_string();
        let (seconds, micros) = (clock.elapsed().as_secs(), clock.elapsed().subsec_micros());
        let delta = format!("{}:{:02}:{:02}.{micros:06}", seconds / 3600, seconds / 60 % 60, seconds % 60);
        let outcome = outcome.with("start", shown(start)).with("end", shown(Timestamp::now())).with("delta", delta);
        let ends: &[char] = if args.flag("strip_empty_ends") { &['\r', '\n'] } else { &[] };
        judged(outcome.with("msg", ""), ran.rc, ran.stdout.trim_end_matches(ends), ran.stderr.trim_end_matches(ends))
    })
}

/// What the result shows as `cmd`, and the words for `sh`.
fn command_line(args: &Args, in_shell: bool) -> Result<(Json, Vec<String>)> {
    const SOURCES: &[&str] = &["_raw_params", "cmd", "argv"];
    args.at_most_one_of(SOURCES)?;
    args.at_least_one_of(SOURCES)?;
    let line = args.str("_raw_params").or(args.str("cmd"));
    let listed: Vec<_> = args.strings("argv").into_iter().map(String::from).collect();
    if in_shell {
        let shell = args.str("executable").filter(|shell| !shell.is_empty()).unwrap_or("/bin/sh");
        let words = vec![quote(shell), "-c".into(), quote(&line.map_or_else(|| join_words(&listed), String::from))];
        return Ok((line.map_or_else(|| listed.into(), Json::from), words));
    }
    let words = line.map_or(Ok(listed), split_words)?;
    let for_sh = |word: &String| if args.flag("expand_argument_vars") { expanding(word, false) } else { quote(word) };
    let quoted = words.iter().map(for_sh).collect();
    Ok((words.into(), quoted))
}

pub fn script(request: &Request) -> Result<Plan> {
    let (job, args) = (request.job.clone(), checked(&request.job)?);
    let line = args.str("_raw_params").unwrap_or(args.text("cmd")).trim();
    let source = split_words(line)?.into_iter().next().ok_or_else(|| Failure::new("no script given"))?;
    let mut script = Script::live(guards(&job, false));
    if let Some(payload) = request.payloads.first()
        && !job.check_mode
    {
        let content = match payload {
            Payload::Bytes(bytes) => bytes.to_vec(),
            Payload::File(path) | Payload::Pinned(path, _) => std::fs::read(path).map_err(Failure::during(&source))?,
        };
        let interpreter = given(&job, "executable").unwrap_or_else(|| quote_all(&interpreter_of(&content)));
        let path = script.place(source.rsplit('/').next().unwrap_or("script"), content)?;
        let is_source = |end: &usize| split_words(&line[..*end]).is_ok_and(|words| words == [source.as_str()]);
        let rest = line.match_indices([' ', '\t', '\r', '\n']).map(|(end, _)| end).find(is_source);
        // The arguments are the author's shell code.
        let code = quote(&format!("{interpreter} \"$0\"{}", rest.map_or("", |end| &line[end..])));
        script.job += &format!("exec /bin/sh -c {code} {path}");
    }
    script.job += "\n:";
    plan(script, move |ran| match (obviated(&job, &ran), args.str("_missing")) {
        (Some((name, path, how)), _) => Ok(skipped().with("msg", format!("{path} {how}, matching {name} option"))),
        (_, Some(why)) => Err(Failure::new(why)),
        _ if ran.found("chdir") => Err(Failure::new(ran.stderr)),
        _ if job.check_mode && is_guarded(&job) => Ok(Outcome::new(true)),
        _ if job.check_mode => Ok(skipped().with("msg", "Check mode is not supported for this task.")),
        _ => judged(Outcome::unchanged(), ran.rc, &ran.stdout, &ran.stderr),
    })
}

/// What the kernel would start for this file. Named outright, it needs no folder that allows programs.
fn interpreter_of(content: &[u8]) -> Vec<String> {
    let first = content.split(|byte| *byte == b'\n').next().unwrap_or_default();
    match String::from_utf8_lossy(first).strip_prefix("#!") {
        Some(line) => line.trim().splitn(2, [' ', '\t']).map(|word| word.trim().into()).collect(),
        None if first.contains(&0) => Vec::new(),
        None => vec!["/bin/sh".into()],
    }
}
