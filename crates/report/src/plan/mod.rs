//! What `plan` has found: results sorted by what they mean for a real run, and grouped across hosts and batches.

mod json;
mod markdown;
mod text;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use fleetplay_context::{Changes, Doubt, Event, Finished, Outlook, Status, TaskInfo, WorkKey};
use fleetplay_value::{Origin, Text};
use indexmap::IndexMap;
use parking_lot::Mutex;
use serde::Serialize;

use crate::consumer::Consumer;
use crate::digest::{self, Group, Groups, Lines};
use crate::page::Color;
use crate::shown_as::ShownAs;
use crate::text::counted;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Section {
    Change,
    Handler,
    Unknown,
    Ran,
    Failed,
}

/// With the title, the mark and the colour of each.
pub const SECTIONS: [(Section, &str, char, Color); 5] = [
    (Section::Change, "Would change", '~', Color::Yellow),
    (Section::Handler, "Handlers that would fire", '>', Color::Yellow),
    (Section::Unknown, "Not simulated", '?', Color::Purple),
    (Section::Ran, "Really ran (check_mode: false)", '*', Color::Cyan),
    (Section::Failed, "Would fail", '!', Color::Red),
];

/// Of a task on a host. The last that holds for any of its items is the task's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Skipped,
    Unchanged,
    Ran,
    /// Not simulated, but it cannot change anything.
    Harmless,
    Unknown,
    Change,
    Failed,
}

/// Each task counts once for each of its hosts.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Tally {
    pub change: usize,
    pub no_change: usize,
    pub unknown: usize,
    /// Of `unknown`.
    pub may_change: usize,
    pub skipped: usize,
    pub ran: usize,
    pub failed: usize,
}

struct Play {
    name: String,
    batches: Vec<Vec<Text>>,
    /// More than there are `batches` if the plan stopped early.
    batch_count: usize,
    entries: IndexMap<(Section, Origin, String), (Arc<TaskInfo>, Groups)>,
}

#[derive(Default)]
pub struct Plan {
    pub tally: Tally,
    plays: Vec<Play>,
    next_play: String,
    hosts: HashSet<Text>,
    changed_hosts: HashSet<Text>,
    /// What the items of unfinished loops have come to, and the first to fail for each cause.
    loops: HashMap<WorkKey, (Verdict, IndexMap<String, Lines>)>,
    /// An error or an interrupt ended it.
    is_cut_off: bool,
    /// Of the latest task that a host has finished.
    pub latest: Option<Verdict>,
}

impl Plan {
    pub fn take(&mut self, event: &Event, diff_context: usize) {
        match event {
            Event::PlayStarted { name, .. } => self.next_play.clone_from(name),
            Event::NoHostsMatched => self.add_play(0),
            Event::BatchStarted(batch) => {
                if batch.number == 1 {
                    self.add_play(batch.batches);
                }
                self.hosts.extend(batch.hosts.iter().cloned());
                if let Some(play) = self.plays.last_mut() {
                    play.batches.push(batch.hosts.clone());
                }
            }
            Event::Finished(done) => self.result(done, diff_context),
            Event::Error(_) | Event::Stopping => self.is_cut_off = true,
            _ => {}
        }
    }

    fn add_play(&mut self, batch_count: usize) {
        self.plays.push(Play {
            name: self.next_play.clone(),
            batches: Vec::new(),
            batch_count,
            entries: IndexMap::new(),
        });
    }

    fn result(&mut self, done: &Finished, diff_context: usize) {
        let (mut verdict, mut failures) =
            self.loops.remove(&done.who.work()).unwrap_or((Verdict::Skipped, IndexMap::new()));
        let has_failed = matches!(done.status, Status::Failed | Status::Unreachable);
        let is_own = !done.looped || done.who.item.is_some();
        if has_failed && (is_own || done.error.is_some()) {
            failures.entry(digest::cause(done)).or_insert_with(|| digest::with_item(done, digest::verdict(done)));
            verdict = verdict.max(Verdict::Unchanged);
        } else if is_own {
            verdict = verdict.max(self.foresee(done, diff_context));
        }
        if done.who.item.is_some() {
            self.loops.insert(done.who.work(), (verdict, failures));
            return;
        }
        if has_failed && !done.ignored && !done.rescued {
            for lines in failures.into_values() {
                self.add(Section::Failed, done, lines);
            }
            verdict = Verdict::Failed;
        } else if has_failed && !done.who.task.check_mode {
            self.add(Section::Ran, done, Vec::new());
            verdict = Verdict::Ran;
        }
        self.count(verdict, done);
    }

    fn foresee(&mut self, done: &Finished, diff_context: usize) -> Verdict {
        let task = &done.who.task;
        let (verdict, lines) = match (&done.outlook, done.status) {
            (Some(outlook), _) => {
                let has_fired = task.is_handler && outlook.kind == Doubt::WouldRun;
                let verdict = match outlook.changes {
                    Changes::No => Verdict::Harmless,
                    Changes::Maybe if !has_fired => Verdict::Unknown,
                    Changes::Maybe | Changes::Yes => Verdict::Change,
                };
                (verdict, digest::with_item(done, doubt(outlook)))
            }
            (None, Status::Skipped) => return Verdict::Skipped,
            _ if ShownAs::of(task) == ShownAs::Include => (Verdict::Unchanged, Vec::new()),
            (None, Status::Changed) if task.check_mode => (Verdict::Change, digest::change(done, diff_context)),
            (None, Status::Changed) => (Verdict::Ran, digest::change(done, diff_context)),
            _ if task.check_mode => (Verdict::Unchanged, Vec::new()),
            _ => (Verdict::Ran, Vec::new()),
        };
        let section = match verdict {
            Verdict::Ran => Section::Ran,
            _ if task.is_handler => Section::Handler,
            Verdict::Change => Section::Change,
            Verdict::Unknown | Verdict::Harmless => Section::Unknown,
            _ => return verdict,
        };
        self.add(section, done, lines);
        verdict
    }

    fn add(&mut self, section: Section, done: &Finished, mut lines: Lines) {
        let (Some(play), task) = (self.plays.last_mut(), &done.who.task) else { return };
        if let Some(delegate) = done.who.delegate.as_ref().filter(|delegate| **delegate != done.who.host) {
            lines.insert(0, (Color::Plain, format!("delegated to {delegate}")));
        }
        let key = (section, task.origin.clone(), task.name.clone());
        play.entries.entry(key).or_insert_with(|| (task.clone(), Groups::default())).1.add(&done.who.host, lines);
    }

    fn count(&mut self, verdict: Verdict, done: &Finished) {
        self.latest = Some(verdict);
        let tally = &mut self.tally;
        *match verdict {
            Verdict::Unchanged if ShownAs::of(&done.who.task) == ShownAs::Include => return,
            Verdict::Skipped => &mut tally.skipped,
            Verdict::Unchanged => &mut tally.no_change,
            Verdict::Ran => &mut tally.ran,
            Verdict::Harmless | Verdict::Unknown => &mut tally.unknown,
            Verdict::Change => &mut tally.change,
            Verdict::Failed => &mut tally.failed,
        } += 1;
        tally.may_change += usize::from(verdict == Verdict::Unknown);
        if verdict == Verdict::Change {
            self.changed_hosts.insert(done.who.host.clone());
        }
    }

    /// Whether every host went through every task.
    fn is_complete(&self) -> bool {
        self.why_incomplete().is_none()
    }

    pub fn why_incomplete(&self) -> Option<&'static str> {
        match () {
            () if self.is_cut_off => Some("it was cut off"),
            () if self.tally.failed > 0 => Some("it stops for each host where that host fails"),
            () if self.latest.is_none() => Some("it has looked at no host"),
            () => None,
        }
    }

    pub fn summary(&self) -> String {
        let Tally { change, no_change, unknown, may_change, skipped, ran, failed } = self.tally;
        let on = format!(" on {} of {}", self.changed_hosts.len(), counted(self.hosts.len(), "host"));
        let mut counts = format!(
            "{change} to change{}, {no_change} unchanged, {unknown} unknown",
            if change > 0 { &on } else { "" }
        );
        if unknown > 0 && may_change == 0 {
            counts += " but read-only";
        }
        for (count, what) in [(skipped, "skipped"), (ran, "really ran"), (failed, "failed")] {
            if count > 0 {
                counts += &format!(", {count} {what}");
            }
        }
        format!("Plan: {counts}.")
    }

    /// Its tasks, through all plays.
    pub fn section(&self, section: Section) -> impl Iterator<Item = (&Arc<TaskInfo>, Vec<Group>)> {
        let entries = self.plays.iter().flat_map(|play| &play.entries).filter(move |((own, ..), _)| *own == section);
        entries.map(|(_, (task, groups))| (task, groups.settle()))
    }
}

fn doubt(outlook: &Outlook) -> Lines {
    let opening = if outlook.kind == Doubt::WouldRun { "would run: " } else { "depends on " };
    let prefixes = [opening].into_iter().chain(std::iter::repeat("  "));
    let mut lines: Lines =
        prefixes.zip(outlook.text.lines()).map(|(prefix, line)| (Color::Plain, format!("{prefix}{line}"))).collect();
    if !outlook.may_notify.is_empty() {
        lines.push((Color::Plain, format!("may notify: {}", outlook.may_notify.join(", "))));
    }
    if outlook.changes == Changes::No {
        lines.push((Color::Gray, "changes nothing".into()));
    }
    lines
}

/// Counts what a plan comes to, for its exit code. Clones share the count.
#[derive(Clone, Default)]
pub struct Tallier(Arc<Mutex<Plan>>);

impl Tallier {
    pub fn tally(&self) -> Tally {
        self.0.lock().tally
    }

    pub fn is_complete(&self) -> bool {
        self.0.lock().is_complete()
    }
}

impl Consumer for Tallier {
    fn take(&mut self, _: Instant, event: Event) {
        self.0.lock().take(&event, 0);
    }
}
