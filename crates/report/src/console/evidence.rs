//! The wording of what a host knows about a job that is slow or was ended.

use std::fmt::Write;
use std::time::Duration;

use fleetplay_context::{CutShort, duration, some_of};
use fleetplay_value::Text;
use fleetplay_wire::{Evidence, Fate, Limit, Process};
use indexmap::IndexMap;

use super::host_label;
use super::retries::Retries;
use crate::text::abridge;

const PROCESSES_NAMED: usize = 5;
const DIAGNOSIS_LINES: usize = 200;
/// A job is called stuck when it has been idle for half its time, within these bounds.
const SHORTEST_SILENCE: Duration = Duration::from_millis(400);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// Indented lines, each with a newline in front.
pub fn details(evidence: &Evidence) -> String {
    let mut text = processes(if is_stuck(evidence) { "stuck on" } else { "working in" }, &evidence.stuck_on);
    if is_stuck(evidence) {
        let _ = write!(text, "\n  no output, CPU or I/O for {}", duration(evidence.idle));
    }
    if let Some(line) = evidence.last_output.as_deref().filter(|line| !line.trim().is_empty()) {
        let _ = write!(text, "\n  last output: {}", abridge(line, 400));
    }
    text
}

pub fn is_stuck(evidence: &Evidence) -> bool {
    evidence.idle >= (evidence.elapsed / 2).clamp(SHORTEST_SILENCE, LONGEST_PAUSE)
}

fn processes(label: &str, processes: &[Process]) -> String {
    let mut groups: IndexMap<_, Vec<&Process>> = IndexMap::new();
    for process in processes {
        groups.entry((&process.command, &process.state, &process.waiting_on)).or_default().push(process);
    }
    let mut text = String::new();
    for group in groups.values().take(PROCESSES_NAMED) {
        let Process { command, under, state, waiting_on, .. } = group[0];
        let pids: Vec<Text> = group.iter().map(|process| process.pid.to_string().into()).collect();
        let _ = write!(text, "\n  {label}: {} (pid {})", abridge(command, 300), some_of(&pids));
        if !under.is_empty() {
            let _ = write!(text, " under {}", under.join(" under "));
        }
        let _ = write!(text, ", {state}");
        if let Some(what) = waiting_on {
            let _ = write!(text, "\n    waiting on {}", abridge(what, 400));
        }
    }
    if groups.len() > PROCESSES_NAMED {
        let others: usize = groups.values().skip(PROCESSES_NAMED).map(Vec::len).sum();
        let _ = write!(text, "\n  and {others} more processes");
    }
    text
}

pub fn cut_short(cut: &CutShort) -> String {
    let hint = match (cut.limit, &cut.fate) {
        (_, Fate::LeftRunning) => "let it finish before you change this host again",
        (Limit::Timeout, _) if is_stuck(&cut.evidence) => {
            "it was idle, so more time may not help: find what holds it up before you raise `timeout:`"
        }
        (Limit::Timeout, _) if !cut.evidence.stuck_on.is_empty() => {
            "it was still active: raise `timeout:` if it needs longer"
        }
        (Limit::Timeout, _) => "raise `timeout:` on this task if it needs longer",
        (Limit::Stall, _) => {
            "find what holds it up; if it is rightly so quiet, set `timeout:` or raise `fleetplay_stall`"
        }
        (Limit::Budget, _) => "raise `fleetplay_budget` if this task needs longer",
        (Limit::Orphaned, _) => "raise `fleetplay_reconnect` to ride out longer outages",
        (Limit::Cancelled, _) => return opening(cut),
    };
    format!("{}\nhint: {hint}", opening(cut))
}

/// For a task whose budget ran out while its `until` did not hold.
pub fn gave_up(cut: &CutShort, retries: &Retries) -> String {
    let Retries { attempt, condition, readings, .. } = retries;
    format!(
        "{}\n  after {attempt} attempts, `{condition}` does not hold{readings}\n\
         hint: find why it does not; raise `fleetplay_budget` only if it just needs longer",
        opening(cut)
    )
}

pub fn headline(cut: &CutShort) -> String {
    let allowed = duration(cut.allowed.unwrap_or(cut.evidence.elapsed));
    let what = match cut.limit {
        Limit::Timeout => format!("passed its {allowed} timeout"),
        Limit::Stall => format!("stalled for {allowed}"),
        Limit::Budget => format!("used up its {allowed} budget"),
        Limit::Cancelled if cut.evidence.elapsed.is_zero() => "was interrupted before it began".into(),
        Limit::Cancelled => format!("was interrupted after {}", duration(cut.evidence.elapsed)),
        Limit::Orphaned => format!("was without its controller for {allowed}"),
    };
    format!("cut short: [{}] \"{}\" {what}", host_label(&cut.who), cut.who.task.name)
}

fn opening(cut: &CutShort) -> String {
    let (mut text, origin) = (headline(cut), &cut.who.task.origin);
    if origin.line > 0 {
        let here = std::env::current_dir().unwrap_or_default();
        let _ = write!(text, " ({}:{})", origin.file.strip_prefix(here).unwrap_or(&origin.file).display(), origin.line);
    }
    text += &details(&cut.evidence);
    match &cut.fate {
        Fate::Killed if cut.evidence.stuck_on.is_empty() => {}
        Fate::Killed => text += "\n  all of its processes were killed",
        Fate::Survived(survivors) => text += &processes("could not be killed", survivors),
        Fate::LeftRunning => text += "\n  left running, since ending a transaction can break the host",
    }
    text
}

pub fn diagnosis(host: &str, command: &str, rc: Option<i64>, output: &str) -> String {
    let end = rc.map_or("did not finish".into(), |rc| format!("rc={rc}"));
    let mut text = format!("diagnosis: [{host}] $ {} ({end})", abridge(command, 400));
    let earlier = output.lines().count().saturating_sub(DIAGNOSIS_LINES);
    if earlier > 0 {
        let _ = write!(text, "\n  {host}: {earlier} earlier lines not shown");
    }
    for line in output.lines().skip(earlier) {
        let _ = write!(text, "\n  {host} | {}", &line[..line.floor_char_boundary(2000)]);
    }
    text
}
