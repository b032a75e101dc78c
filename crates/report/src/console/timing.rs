//! The callbacks `timer` and `profile_tasks`, in the lines that ansible.posix prints.

use std::fmt::Write;
use std::time::{Duration, Instant};

use fleetplay_context::Event;
use fleetplay_context::settings::{Config, TimingCallback};
use fleetplay_value::Origin;
use indexmap::IndexMap;

use super::callbacks::wall_clock;

/// The columns, and the verbosity.
type Page = (usize, u8);

pub struct Timing {
    started: Instant,
    /// The task that started last, and when. Its time runs until the next starts.
    current: (Option<usize>, Instant),
    /// A task's batches add up.
    tasks: IndexMap<(String, Origin), Duration>,
}

impl Timing {
    pub fn new(now: Instant) -> Self {
        Self { started: now, current: (None, now), tasks: IndexMap::new() }
    }

    pub fn take(
        &mut self,
        kind: TimingCallback,
        now: Instant,
        event: &Event,
        config: &Config,
        page: Page,
    ) -> Option<String> {
        let banner = |title: &str| format!("\n{:*<1$}", format!("{title} "), page.0 + 1);
        match (kind, event) {
            (TimingCallback::Timer, Event::Recap { .. }) => {
                let all = (now - self.started).as_secs();
                let (days, hours, minutes, seconds) = (all / 86_400, all / 3600 % 24, all / 60 % 60, all % 60);
                let took = format!("{days} days, {hours} hours, {minutes} minutes, {seconds} seconds");
                Some(format!("{}\nPlaybook run took {took}\n\n", banner("PLAYBOOK RECAP")))
            }
            (TimingCallback::ProfileTasks, Event::TaskStarted(task)) => {
                let entry = self.tasks.entry((task.name.clone(), task.origin.clone()));
                let index = entry.index();
                entry.or_default();
                Some(self.turn_to(Some(index), now, page.0)).filter(|_| !config.flag("PROFILE_TASKS_SUMMARY_ONLY"))
            }
            (TimingCallback::ProfileTasks, Event::Recap { .. }) => {
                let (stamp, rule) = (self.turn_to(None, now, page.0), "=".repeat(page.0));
                Some(format!("{}\n{stamp}\n{rule} \n{}", banner("TASKS RECAP"), self.ranking(config, page)))
            }
            _ => None,
        }
    }

    /// Gives the line with the time of day, that of the last task, and that of the run.
    fn turn_to(&mut self, next: Option<usize>, now: Instant, columns: usize) -> String {
        let (last, since) = std::mem::replace(&mut self.current, (next, now));
        if let Some(last) = last {
            self.tasks[last] += now - since;
        }
        let time = wall_clock(now).to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%A %d %B %Y  %H:%M:%S %z");
        let line = format!("{time} ({})       {} ", clock(now - since), clock(now - self.started));
        format!("{line}{} ", "*".repeat(columns.saturating_sub(line.len()).max(3)))
    }

    fn ranking(&self, config: &Config, (columns, verbosity): Page) -> String {
        let mut tasks: Vec<_> = self.tasks.iter().collect();
        match config.text("PROFILE_TASKS_SORT_ORDER") {
            Some("none") => {}
            Some("ascending") => tasks.sort_by_key(|(_, time)| **time),
            _ => tasks.sort_by_key(|(_, time)| std::cmp::Reverse(**time)),
        }
        let limit = config.text("PROFILE_TASKS_OUTPUT_LIMIT").and_then(|text| text.parse().ok()).unwrap_or(usize::MAX);
        let mut lines = String::new();
        for ((name, origin), time) in tasks.into_iter().take(limit) {
            let time = format!(" {:.2}s", time.as_secs_f64());
            let _ = writeln!(lines, "{:-<1$}{time:->9}", format!("{name} "), columns - 9);
            if verbosity > 1 {
                let _ = writeln!(lines, "{:-<columns$}", format!("{}:{} ", origin.file.display(), origin.line));
            }
        }
        lines
    }
}

fn clock(time: Duration) -> String {
    let seconds = time.as_secs();
    format!("{}:{:02}:{:02}.{:03}", seconds / 3600, seconds / 60 % 60, seconds % 60, time.subsec_millis())
}
