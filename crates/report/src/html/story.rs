//! A run's events, gathered into what the page shows.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use fleetplay_context::{Event, Finished, Status, TaskInfo, Who, WorkKey, duration, neutralise};
use fleetplay_value::{Origin, Text, Value};
use fleetplay_wire::Stream;
use indexmap::{IndexMap, IndexSet};
use serde_json::{Value as Json, json};

use crate::console::evidence;
use crate::digest::{self, Group, Groups, Lines};
use crate::json::json_line;
use crate::page::Color;
use crate::plan::{Plan, SECTIONS, Section, Verdict};
use crate::shown_as::ShownAs;
use crate::steering;
use crate::stream::RecordedEvent;
use crate::text::{abridge, place, size};

/// Of one host's output for one task, and of all output. `show` has the rest.
const OUTPUT_LINES: usize = 200;
const OUTPUT_BYTES: usize = 32 << 20;
const DIFF_CONTEXT: usize = 3;

/// How a bar ended, by its place in timeline.js's `ENDINGS`.
#[derive(Clone, Copy)]
enum Ending {
    Ok,
    Changed,
    Skipped,
    Failed,
    Excused,
    Unfinished,
    Unknown,
}

struct TaskStory {
    info: Arc<TaskInfo>,
    play: usize,
    changes: Groups,
    output: Groups,
}

/// One host at one task, until its result.
struct Open {
    who: Who,
    began: Duration,
    output: VecDeque<(Color, String)>,
    lines_left_out: usize,
    /// The latest word on why it is slow.
    notice: Option<String>,
    evidence: Lines,
    cause: Option<String>,
}

struct Failure {
    cause: String,
    hosts: Vec<(usize, Lines)>,
}

#[derive(Default)]
pub struct Story {
    plays: Vec<String>,
    next_play: String,
    hosts: IndexSet<Text>,
    tasks: IndexMap<(usize, Origin, String), TaskStory>,
    /// Five numbers for each: host, task, start and length in milliseconds, and ending.
    bars: Vec<u64>,
    open: IndexMap<WorkKey, Open>,
    /// By task, what became of the failure, and cause.
    failures: IndexMap<(usize, &'static str, u64), Failure>,
    notes: IndexSet<(Color, String)>,
    output_bytes: usize,
    end: Duration,
    /// If the run is one. The page then tells what the plan's text does.
    plan: Option<Plan>,
}

impl Story {
    pub fn new(is_plan: bool) -> Self {
        Self { plan: is_plan.then(Plan::default), ..Self::default() }
    }

    pub fn take(&mut self, RecordedEvent { at, event, elapsed }: RecordedEvent) {
        self.end = self.end.max(at);
        if let Some(plan) = &mut self.plan {
            plan.take(&event, DIFF_CONTEXT);
        }
        match event {
            Event::PlayStarted { name, .. } => self.next_play = name,
            Event::BatchStarted(batch) => {
                self.plays.extend((batch.number == 1).then(|| self.next_play.clone()));
                self.hosts.extend(batch.hosts);
            }
            Event::TaskStarted(task) => _ = self.task(&task),
            Event::AttemptStarted { who, .. } => _ = self.open(at, who),
            Event::Output { who, stream, data } => {
                let color = if stream == Stream::Stdout { Color::Plain } else { Color::Purple };
                self.open(at, who).print(color, &String::from_utf8_lossy(&data));
            }
            Event::OutputDropped { who, bytes, .. } => {
                self.open(at, who).print(Color::Gray, &format!("{} of output was not recorded", size(bytes)))
            }
            Event::Said { who, text } => self.open(at, who).print(Color::Plain, &text),
            Event::Notice { who, evidence } => {
                self.open(at, who).notice = Some(format!("last seen:{}", evidence::details(&evidence)))
            }
            Event::Waiting { who, what, .. } => self.open(at, who).notice = Some(format!("waiting for {what}")),
            Event::Retry(retry) => {
                let seen = retry
                    .seen
                    .iter()
                    .map(|(name, value)| format!("\n  {name} is {}", abridge(&json_line(value), 1000)));
                let notice = format!("attempt {} of {}:{}", retry.attempt, retry.attempts, seen.collect::<String>());
                self.open(at, retry.who).notice = Some(notice);
            }
            Event::CutShort(cut) => {
                let open = self.open(at, cut.who.clone());
                open.evidence.extend(apart(Color::Yellow, &evidence::cut_short(&cut)));
                open.notice = None;
            }
            Event::Diagnosis { who, command, rc, output } => {
                let text = evidence::diagnosis(&who.host, &command, rc, &output);
                self.open(at, who).evidence.extend(apart(Color::Cyan, &text));
            }
            Event::Finished(done) => self.finished(at, elapsed.unwrap_or_default(), &done),
            Event::Held(failure) => {
                let note =
                    format!("held: \"{}\" on {}: {}", failure.who.task.name, failure.who.host, digest::cause(&failure));
                self.notes.insert((Color::Yellow, format!("At {}, {note}", duration(at))));
            }
            Event::Steered(order) => {
                self.notes
                    .extend(steering::taken(&order).map(|note| (Color::Cyan, format!("At {}, {note}", duration(at)))));
            }
            Event::Warning(warning) => _ = self.notes.insert((Color::Purple, format!("Warning: {warning}"))),
            Event::Error(error) => {
                let at = error.origin().map(|origin| format!(" ({origin})")).unwrap_or_default();
                self.notes.insert((Color::Red, format!("Error: {error}{at}")));
            }
            Event::Resumable { command, pending_handlers, unfinished } => {
                for (heading, hosts) in unfinished.headed() {
                    self.notes.insert((
                        Color::Yellow,
                        format!("{heading}: {}", hosts.iter().map(Text::as_str).collect::<Vec<_>>().join(", ")),
                    ));
                }
                for (handler, hosts) in pending_handlers {
                    let hosts = fleetplay_context::some_of(&hosts);
                    self.notes.insert((Color::Yellow, format!("The handler \"{handler}\" has yet to run on {hosts}")));
                }
                self.notes.insert((Color::Plain, format!("To go on from here: {command}")));
            }
            _ => {}
        }
    }

    fn task(&mut self, info: &Arc<TaskInfo>) -> usize {
        let play = self.plays.len().saturating_sub(1);
        let entry = self.tasks.entry((play, info.origin.clone(), info.name.clone()));
        let index = entry.index();
        entry.or_insert_with(|| TaskStory {
            info: info.clone(),
            play,
            changes: Groups::default(),
            output: Groups::default(),
        });
        index
    }

    fn open(&mut self, at: Duration, who: Who) -> &mut Open {
        let (output, evidence) = Default::default();
        let work = who.work();
        self.open.entry(work).or_insert(Open {
            who,
            began: at,
            output,
            lines_left_out: 0,
            notice: None,
            evidence,
            cause: None,
        })
    }

    fn finished(&mut self, at: Duration, elapsed: Duration, done: &Finished) {
        let (task, began) = (self.task(&done.who.task), at.saturating_sub(elapsed));
        let is_own = !done.looped || done.who.item.is_some();
        if done.status == Status::Changed && is_own && self.plan.is_none() {
            self.tasks[task].changes.add(&done.who.host, digest::change(done, DIFF_CONTEXT));
        }
        let open = self.open(began, done.who.clone());
        let has_failed = matches!(done.status, Status::Failed | Status::Unreachable);
        if has_failed && (is_own || open.cause.is_none()) {
            open.cause.get_or_insert_with(|| digest::cause(done));
            open.evidence.extend(digest::failure(done));
        } else if done.verbose && done.status != Status::Skipped && ShownAs::of(&done.who.task) == ShownAs::Debug {
            open.print(Color::Plain, &message(done));
        }
        if done.who.item.is_some() {
            return;
        }
        let Some(open) = self.open.swap_remove(&done.who.work()) else { return };
        let verdict = self.plan.as_ref().and_then(|plan| plan.latest);
        let (ending, fate) = match done.status {
            _ if matches!(verdict, Some(Verdict::Unknown | Verdict::Harmless)) => (Ending::Unknown, None),
            Status::Ok if verdict == Some(Verdict::Change) => (Ending::Changed, None),
            Status::Ok => (Ending::Ok, None),
            Status::Changed => (Ending::Changed, None),
            Status::Skipped => (Ending::Skipped, None),
            _ if done.ignored => (Ending::Excused, Some("ignored")),
            _ if done.rescued => (Ending::Excused, Some("rescued")),
            Status::Failed => (Ending::Failed, Some("failed")),
            Status::Unreachable => (Ending::Failed, Some("unreachable")),
        };
        self.close(Open { began, ..open }, at, ending, fate);
    }

    fn close(&mut self, open: Open, at: Duration, ending: Ending, fate: Option<&'static str>) {
        let Open { who, began, mut output, lines_left_out, notice, mut evidence, cause } = open;
        let (task, host) = (self.task(&who.task), self.hosts.insert_full(who.host.clone()).0);
        let (start, length) = (began.as_millis() as u64, at.saturating_sub(began).as_millis() as u64);
        self.bars.extend([host as u64, task as u64, start, length, ending as u64]);
        if lines_left_out > 0 {
            output.push_front((Color::Gray, format!("{lines_left_out} earlier lines are in `fleetplay show`")));
        }
        if let Some(fate) = fate {
            evidence.extend(notice.iter().flat_map(|notice| apart(Color::Yellow, notice)));
            if cause.is_none() {
                evidence.extend(output.iter().cloned());
            }
            let cause = cause.unwrap_or_else(|| "no result is recorded".into());
            let key = (task, fate, digest::likeness(&cause, &who.host));
            self.failures.entry(key).or_insert(Failure { cause, hosts: Vec::new() }).hosts.push((host, evidence));
        }
        self.output_bytes += output.iter().map(|(_, line)| line.len()).sum::<usize>();
        if self.output_bytes > OUTPUT_BYTES {
            self.notes
                .insert((Color::Purple, "Later output is left out of this page; `fleetplay show` has it.".into()));
        } else if !output.is_empty() {
            self.tasks[task].output.add(&who.host, output.into());
        }
    }

    pub fn into_json(mut self) -> Json {
        for open in std::mem::take(&mut self.open).into_values() {
            self.close(open, self.end, Ending::Unfinished, Some("unfinished"));
        }
        let card = |task: usize, group: &Group| {
            let hosts: Json = group.hosts.iter().filter_map(|host| self.hosts.get_index_of(host)).collect();
            json!({ "task": task, "hosts": hosts, "lines": lines(&group.lines) })
        };
        let groups = |of: fn(&TaskStory) -> &Groups| -> Json {
            let each = self
                .tasks
                .values()
                .enumerate()
                .flat_map(|(index, task)| of(task).settle().into_iter().map(move |group| (index, group)));
            each.map(|(task, group)| card(task, &group)).collect()
        };
        let plan = self.plan.as_ref().map(|plan| {
            let shown = SECTIONS.iter().filter(|(section, ..)| *section != Section::Failed);
            let sections = shown.map(|(section, title, ..)| {
                let cards = plan.section(*section).flat_map(|(info, groups)| {
                    let task = self.tasks.keys().position(|(_, origin, name)| (origin, name) == (&info.origin, &info.name));
                    groups.into_iter().filter_map(move |group| Some(card(task?, &group)))
                });
                json!({ "title": title, "groups": cards.collect::<Json>() })
            });
            json!({ "summary": plan.summary(), "incomplete": plan.why_incomplete(), "sections": sections.collect::<Json>() })
        });
        let tasks = self.tasks.values().map(|TaskStory { info, play, .. }| {
            json!({ "name": info.name, "play": play, "place": place(&info.origin), "handler": info.is_handler })
        });
        let failures = self.failures.iter().map(|((task, fate, _), Failure { cause, hosts })| {
            let hosts: Json =
                hosts.iter().map(|(host, evidence)| json!({ "host": host, "lines": lines(evidence) })).collect();
            json!({ "task": task, "fate": fate, "cause": neutralise(cause), "hosts": hosts })
        });
        json!({
            "end": self.end.as_millis() as u64,
            "plan": plan,
            "plays": self.plays,
            "hosts": self.hosts.iter().map(Text::as_str).collect::<Json>(),
            "tasks": tasks.collect::<Json>(),
            "bars": self.bars,
            "failures": failures.collect::<Json>(),
            "changes": groups(|task| &task.changes),
            "output": groups(|task| &task.output),
            "notes": lines(&self.notes.iter().cloned().collect()),
        })
    }
}

impl Open {
    fn print(&mut self, color: Color, text: &str) {
        self.output.extend(apart(color, text));
        let too_many = self.output.len().saturating_sub(OUTPUT_LINES);
        self.lines_left_out += self.output.drain(..too_many).count();
    }
}

fn message(done: &Finished) -> String {
    let said = done.result.iter().filter(|(field, _)| !matches!(field.as_str(), Some("changed" | "failed")));
    let each = said.map(|(field, value)| format!("{field}: {}\n", json_line(value)));
    done.result.get("msg").map_or_else(|| each.collect(), Value::to_string)
}

fn apart(color: Color, text: &str) -> Lines {
    text.lines().map(|line| (color, line.to_owned())).collect()
}

/// Each as a class of page.css, and its text.
fn lines(lines: &Lines) -> Json {
    let class = |color| match color {
        Color::Red | Color::BrightRed => "bad",
        Color::Green => "good",
        Color::Yellow => "warn",
        Color::Blue | Color::Cyan => "info",
        Color::Purple | Color::BrightPurple => "aside",
        Color::Gray => "dim",
        Color::Plain | Color::Bold => "",
    };
    lines.iter().map(|(color, line)| json!([class(*color), neutralise(line)])).collect()
}
