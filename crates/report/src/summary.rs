//! What follows the recap: failures by cause, the slowest tasks, and the way on. Standard output stays Ansible's.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fleetplay_context::{CutShort, Event, Finished, Status, TaskInfo, Unfinished, WorkKey, duration, some_of};
use fleetplay_value::{Origin, Text};
use fleetplay_wire::Fate;
use indexmap::IndexMap;

use crate::digest;
use crate::page::{Channel, Color, Page};
use crate::shown_as::ShownAs;
use crate::text::{abridge, counted, place};

/// A quicker task is not worth a look.
const SLOW: Duration = Duration::from_secs(2);
const SLOWEST_SHOWN: usize = 5;
const CAUSES_SHOWN: usize = 10;
/// A failure that so many results and lines of the recap follow is still on the screen.
const JUST_ABOVE: usize = 12;

struct Failure {
    task: Arc<TaskInfo>,
    cause: String,
    hosts: Vec<Text>,
}

struct Started {
    at: Instant,
    done: usize,
    /// When half of the hosts were done.
    half: Duration,
}

struct Slow {
    took: Duration,
    half: Duration,
    last: Text,
}

#[derive(Default)]
pub struct Summary {
    failures: IndexMap<(Origin, u64), Failure>,
    /// The results and lines of the recap since the latest failure. `None` once another task has started.
    since_failure: Option<usize>,
    /// Why the first failed item of each unfinished loop failed.
    loops: HashMap<WorkKey, String>,
    started: HashMap<u64, Started, foldhash::fast::RandomState>,
    /// The longest that each task took in any batch.
    slow: IndexMap<(Origin, String), Slow>,
    /// What a task that was cut short has left behind.
    still_running: Vec<String>,
    resume: Option<String>,
    unfinished: Unfinished,
    pending_handlers: Vec<(String, Vec<Text>)>,
}

impl Summary {
    pub fn take(&mut self, now: Instant, event: &Event) {
        self.since_failure = self.since_failure.and_then(|lines| match event {
            Event::TaskStarted(_) | Event::PlayStarted { .. } => None,
            Event::Finished(_) | Event::Output { .. } => Some(lines + 1),
            Event::Recap { hosts, .. } => Some(lines + hosts.len()),
            _ => Some(lines),
        });
        match event {
            Event::PlayStarted { .. } => self.started.clear(),
            Event::TaskStarted(task) if ShownAs::of(task) != ShownAs::Meta => {
                self.started.insert(task.id, Started { at: now, done: 0, half: Duration::ZERO });
            }
            Event::Finished(done) => {
                if matches!(done.status, Status::Failed | Status::Unreachable) {
                    self.failed(done);
                }
                if done.who.item.is_none() {
                    self.time(now, done);
                }
            }
            Event::CutShort(cut) => self.still_running.extend(left_behind(cut)),
            Event::Resumable { command, pending_handlers, unfinished } => {
                self.unfinished = unfinished.clone();
                (self.resume, self.pending_handlers) = (Some(command.clone()), pending_handlers.clone());
            }
            _ => {}
        }
    }

    fn failed(&mut self, done: &Finished) {
        let cause = self.loops.remove(&done.who.work()).unwrap_or_else(|| digest::cause(done));
        if done.who.item.is_some() {
            self.loops.insert(done.who.work(), cause);
        } else if !done.ignored && !done.rescued {
            let (task, host) = (&done.who.task, &done.who.host);
            let key = (task.origin.clone(), digest::likeness(&cause, host));
            let failure = self.failures.entry(key).or_insert(Failure { task: task.clone(), cause, hosts: Vec::new() });
            failure.hosts.push(host.clone());
            self.since_failure = Some(0);
        }
    }

    fn time(&mut self, now: Instant, done: &Finished) {
        let task = &done.who.task;
        let Some(started) = self.started.get_mut(&task.id) else { return };
        let took = now.saturating_duration_since(started.at);
        started.done += 1;
        if started.done == task.host_count.div_ceil(2) {
            started.half = took;
        }
        if started.done < task.host_count {
            return;
        }
        let half = started.half;
        self.started.remove(&task.id);
        if took >= SLOW {
            let key = (task.origin.clone(), task.name.clone());
            if self.slow.get(&key).is_none_or(|slow| slow.took < took) {
                self.slow.insert(key, Slow { took, half, last: done.who.host.clone() });
            }
        }
    }

    pub fn print(mut self, page: &mut Page) {
        let is_lone = self.failures.values().map(|failure| failure.hosts.len()).sum::<usize>() == 1;
        if is_lone && !page.drops_out && self.since_failure.is_some_and(|lines| lines <= JUST_ABOVE) {
            self.failures.clear();
        }
        let mut line = |color, text: String| page.line(Channel::Err, color, &text);
        if !self.slow.is_empty() {
            line(Color::Bold, "Slowest tasks:".into());
        }
        self.slow.sort_by(|_, a, _, b| b.took.cmp(&a.took));
        for ((_, name), Slow { took, half, last }) in self.slow.iter().take(SLOWEST_SHOWN) {
            let within = duration(*half.max(&Duration::from_millis(100)));
            let straggler = format!(" (waited for {last}; half of the hosts were done in {within})");
            line(
                Color::Plain,
                format!("{:>8}  {name}{}", duration(*took), if *half * 2 < *took { &straggler } else { "" }),
            );
        }

        if !self.failures.is_empty() {
            line(Color::Bold, "Failures by cause:".into());
        }
        self.failures.sort_by(|_, a, _, b| b.hosts.len().cmp(&a.hosts.len()));
        for Failure { task, cause, hosts } in self.failures.values_mut().take(CAUSES_SHOWN) {
            digest::sort(hosts);
            let (count, at) = (counted(hosts.len(), "host"), place(&task.origin));
            line(Color::Red, format!("  {count} in \"{}\" ({at}): {}", task.name, some_of(hosts)));
            for text in cause.lines() {
                line(Color::Plain, format!("    {text}"));
            }
        }
        if self.failures.len() > CAUSES_SHOWN {
            let more = self.failures.len() - CAUSES_SHOWN;
            line(Color::Gray, format!("  and {more} more; `fleetplay show --failed` has them all"));
        }

        for (heading, hosts) in self.unfinished.headed() {
            line(Color::Yellow, format!("{heading}: {}", some_of(hosts)));
        }

        if !self.still_running.is_empty() {
            line(Color::Bold, "Left running on hosts:".into());
        }
        for what in self.still_running.iter().take(CAUSES_SHOWN) {
            line(Color::Yellow, format!("  {what}"));
        }
        if self.still_running.len() > CAUSES_SHOWN {
            line(Color::Gray, format!("  and {} more", self.still_running.len() - CAUSES_SHOWN));
        }

        if !self.pending_handlers.is_empty() {
            line(Color::Bold, "Handlers that were notified and have not run:".into());
        }
        for (handler, hosts) in &self.pending_handlers {
            line(Color::Yellow, format!("  {handler}: {}", some_of(hosts)));
        }
        if let Some(command) = &self.resume {
            line(Color::Bold, format!("To go on from here: {command}"));
        }
    }
}

fn left_behind(cut: &CutShort) -> Option<String> {
    let (why, processes) = match &cut.fate {
        Fate::Killed => return None,
        Fate::Survived(survivors) => ("could not be killed", survivors),
        Fate::LeftRunning => ("is in a transaction", &cut.evidence.stuck_on),
    };
    let process =
        processes.first().map(|process| format!(": {} (pid {})", abridge(&process.command, 100), process.pid));
    let host = cut.who.delegate.as_ref().unwrap_or(&cut.who.host);
    Some(format!("{host}: \"{}\" {why}{}", cut.who.task.name, process.unwrap_or_default()))
}
