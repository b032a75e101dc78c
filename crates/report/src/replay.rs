//! `show`: a recorded run goes through the console that a live one does.

use std::sync::Arc;
use std::time::{Duration, Instant};

use fleetplay_context::{Event, RunContext, Status, Who, WorkKey, some_of};
use fleetplay_pycompat::fnmatch;
use fleetplay_value::{Error, Result, Text};
use fleetplay_wire::Stream;
use indexmap::IndexMap;

use crate::console::{Console, Options};
use crate::page::{Channel, Color};
use crate::stream::{Reader, RecordedEvent};
use crate::style::Style;
use crate::text::size;

const POLL: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Selection {
    /// Empty for all.
    pub hosts: Vec<String>,
    pub only_failed: bool,
    pub follows: bool,
}

struct Replay<'a> {
    selection: &'a Selection,
    console: Console,
    began: Instant,
    /// The work that has no result yet. Its events wait here while only failures are wanted.
    unfinished: IndexMap<WorkKey, (Who, Vec<(Instant, Event)>)>,
    hosts_seen: Vec<bool>,
    has_ended: bool,
}

/// `is_running` says whether the record may still grow.
pub fn show(
    context: &RunContext,
    mut reader: Reader,
    selection: &Selection,
    is_running: impl Fn() -> bool,
) -> Result<()> {
    let style = Style::of_command(&reader.run.command);

    let (verbosity, check_mode) = (reader.run.verbosity, reader.run.check_mode);
    let mut options = Options { verbosity, check_mode, ..Options::of(context, style) };
    options.display.is_replay = true;
    let console = Console::new(options);
    let (began, hosts_seen) = (Instant::now(), vec![false; selection.hosts.len()]);
    let mut replay = Replay { selection, console, began, unfinished: IndexMap::new(), hosts_seen, has_ended: false };
    let is_running = loop {
        // Asked first, so that nothing written before the run ended is missed.
        let is_running = is_running();
        while let Some(entry) = reader.read()? {
            replay.take(entry);
        }
        replay.console.release_gathered();
        replay.console.page.write_out();
        if replay.has_ended || !is_running || !selection.follows {
            break is_running;
        }
        std::thread::sleep(POLL);
    };
    if reader.damaged > 0 {
        context.warn(Error::new(format!("{} lines of this record are damaged, and were left out", reader.damaged)));
    }
    if !replay.has_ended {
        replay.tell_unfinished(is_running);
    }
    match selection.hosts.iter().zip(replay.hosts_seen).find(|(_, is_seen)| !is_seen) {
        Some((host, _)) => Err(Error::new(format!("no host '{host}' has taken part in the run {}", reader.run.id))),
        None => Ok(()),
    }
}

impl Replay<'_> {
    fn wants(&self, host: &str) -> bool {
        let matches = |wanted: &String| is_match(wanted, host);
        self.selection.hosts.is_empty() || self.selection.hosts.iter().any(matches)
    }

    fn take(&mut self, RecordedEvent { at, mut event, .. }: RecordedEvent) {
        let (now, only_failed) = (self.began + at, self.selection.only_failed);
        let is_selective = only_failed || !self.selection.hosts.is_empty();
        if let Some(who) = event.who_mut() {
            if self.wants(&who.host) {
                // The console must not count, or wait for, the hosts that it never hears of.
                if is_selective {
                    Arc::make_mut(&mut who.task).host_count = 1;
                }
                self.of_host(now, who.clone(), event);
            }
            return;
        }
        match &mut event {
            Event::BatchStarted(batch) => {
                for (wanted, is_seen) in self.selection.hosts.iter().zip(&mut self.hosts_seen) {
                    *is_seen |= batch.hosts.iter().any(|host| is_match(wanted, host));
                }
                batch.hosts.retain(|host| self.wants(host));
            }
            // A task's banner comes with its first line, if it has one.
            Event::TaskStarted(_) | Event::Detail { .. } if is_selective => return,
            Event::HandlerNotified { host, .. } if only_failed || !self.wants(host) => return,
            Event::Included { hosts, .. } => {
                hosts.retain(|host| self.wants(host));
                if only_failed || hosts.is_empty() {
                    return;
                }
            }
            Event::Recap { hosts, .. } => hosts
                .retain(|(host, counts)| self.wants(host) && (!only_failed || counts.failed + counts.unreachable > 0)),
            Event::RunEnded { .. } => self.has_ended = true,
            _ => {}
        }
        self.print(now, event);
    }

    fn of_host(&mut self, now: Instant, who: Who, event: Event) {
        let ending = match &event {
            Event::Finished(done) if done.who.item.is_none() => {
                Some(matches!(done.status, Status::Failed | Status::Unreachable) && !done.ignored && !done.rescued)
            }
            _ => None,
        };
        let (work, only_failed) = (who.work(), self.selection.only_failed);
        let held = &mut self.unfinished.entry(work.clone()).or_insert((who, Vec::new())).1;
        match &event {
            _ if !only_failed => self.print(now, event),
            Event::Finished(item)
                if ending.is_none() && !matches!(item.status, Status::Failed | Status::Unreachable) => {}
            _ => held.push((now, event)),
        }
        if let Some(has_failed) = ending {
            let held = self.unfinished.swap_remove(&work).into_iter().flat_map(|(_, held)| held);
            if has_failed {
                for (at, event) in held {
                    self.print(at, event);
                }
            }
        }
    }

    /// Output goes around the console's own way with it, which would fold it.
    fn print(&mut self, now: Instant, event: Event) {
        let event = match event {
            Event::Output { who, stream, data } => {
                let bar = if stream == Stream::Stdout { '|' } else { '!' };
                let text = String::from_utf8_lossy(&data)
                    .lines()
                    .map(|line| format!("  {} {bar} {line}\n", who.host))
                    .collect();
                Event::Said { who, text }
            }
            Event::OutputDropped { who, bytes, .. } => {
                Event::Said { text: format!("  {}: {} of output was not recorded", who.host, size(bytes)), who }
            }
            other => other,
        };
        self.console.show(now, event);
        self.console.tick(now);
        if self.console.page.is_full() {
            self.console.page.write_out();
        }
    }

    fn tell_unfinished(&mut self, is_running: bool) {
        let mut by_task: IndexMap<String, Vec<Text>> = IndexMap::new();
        for (who, held) in std::mem::take(&mut self.unfinished).into_values() {
            for (at, event) in held {
                self.print(at, event);
            }
            by_task.entry(who.task.name.clone()).or_default().push(who.host);
        }
        self.console.release_gathered();
        let (state, verb) = match is_running {
            true => ("This run is still going; --follow shows the rest as it comes.", "is running"),
            false => ("The record ends here: the run was killed, or could no longer be recorded.", "had not finished"),
        };
        let page = &mut self.console.page;
        page.line(Channel::Err, Color::Purple, &format!("\n{state}"));
        for (task, hosts) in by_task {
            page.line(Channel::Err, Color::Purple, &format!("  \"{task}\" {verb} on {}", some_of(&hosts)));
        }
        page.write_out();
    }
}

fn is_match(wanted: &str, host: &str) -> bool {
    wanted == host || (wanted.contains(['*', '?']) && fnmatch::matches(wanted, host))
}
