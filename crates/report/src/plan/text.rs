//! The plan for people.

use fleetplay_context::{TaskInfo, some_of};
use fleetplay_value::Text;

use super::{Plan, Play, SECTIONS};
use crate::digest::Group;
use crate::page::{Channel, Color, Page};
use crate::text::{counted, place};

/// Without `-v`, no more of each than this are shown.
const BATCHES: usize = 10;
const GROUPS: usize = 12;
const LINES: usize = 80;
/// No further group of a task is shown after this many lines.
const TASK_LINES: usize = 200;

struct Printer<'a> {
    page: &'a mut Page,
    shows_all: bool,
}

impl Plan {
    pub fn print(&self, page: &mut Page, shows_all: bool) {
        if self.plays.is_empty() && self.is_cut_off {
            return;
        }
        let mut printer = Printer { page, shows_all };
        for play in &self.plays {
            printer.play(play);
        }
        let color = match () {
            () if !self.is_complete() => Color::Red,
            () if self.tally.change + self.tally.may_change > 0 => Color::Yellow,
            () => Color::Green,
        };
        printer.line(0, color, &self.summary());
        if let Some(why) = self.why_incomplete() {
            printer.line(0, Color::Red, &format!("This plan is incomplete: {why}."));
        }
    }
}

impl Printer<'_> {
    fn line(&mut self, indent: usize, color: Color, text: &str) {
        self.page.line(Channel::Out, color, &format!("{:indent$}{}", "", text.replace('\n', " ")));
    }

    fn at_most(&self, limit: usize) -> usize {
        if self.shows_all { usize::MAX } else { limit }
    }

    fn rest(&mut self, indent: usize, count: usize, limit: usize, what: &str, more: &str) {
        if count > self.at_most(limit) {
            self.line(
                indent,
                Color::Gray,
                &format!("and {}{more}; -v shows all", counted(count - limit, &format!("more {what}"))),
            );
        }
    }

    fn play(&mut self, play: &Play) {
        let size: usize = play.batches.iter().map(Vec::len).sum();
        let hosts = match play.batch_count {
            0 => "no hosts matched".into(),
            1 => counted(size, "host"),
            count if count == play.batches.len() => format!("{size} hosts in {count} batches"),
            count => format!("{} in the first {} of {count} batches", counted(size, "host"), play.batches.len()),
        };
        self.line(0, Color::Bold, &format!("PLAY [{}]: {hosts}", play.name));
        if play.batch_count > 1 {
            for (number, batch) in (1..).zip(&play.batches).take(self.at_most(BATCHES)) {
                self.line(2, Color::Plain, &format!("batch {number}: {}", self.names(batch)));
            }
            self.rest(2, play.batches.len(), BATCHES, "batch", "");
        }
        for (section, title, mark, color) in SECTIONS {
            let mut entries = play.entries.iter().filter(|((own, ..), _)| *own == section).peekable();
            if entries.peek().is_some() {
                self.line(0, Color::Plain, "");
                self.line(0, Color::Bold, &format!("{title}:"));
            }
            for (_, (task, groups)) in entries {
                self.task(task, mark, color, &groups.settle(), size);
            }
        }
        if play.entries.is_empty() && size > 0 {
            self.line(2, Color::Green, "Nothing would change.");
        }
        self.line(0, Color::Plain, "");
    }

    fn task(&mut self, task: &TaskInfo, mark: char, color: Color, groups: &[Group], play_size: usize) {
        self.page.span(Channel::Out, color, &format!("  {mark} {}", task.name.replace('\n', " ")));
        self.line(2, Color::Gray, &place(&task.origin));
        let mut lines_before = 0;
        let fits = |group: &&Group| {
            let before = lines_before;
            lines_before += group.lines.len().min(LINES);
            before < TASK_LINES
        };
        let limit = groups.iter().take(GROUPS).take_while(fits).count();
        for Group { hosts, lines } in groups.iter().take(self.at_most(limit)) {
            let heading = match hosts.len() {
                count if count == play_size && count > 1 => format!("all {count} hosts"),
                count if count > 2 => format!("{count} hosts: {}", self.names(hosts)),
                _ => self.names(hosts),
            };
            self.line(4, Color::Bold, &heading);
            for (color, line) in lines.iter().take(self.at_most(LINES)) {
                self.line(6, *color, line);
            }
            self.rest(6, lines.len(), LINES, "line", "");
        }
        let mut others: Vec<_> =
            groups.iter().skip(self.at_most(limit)).flat_map(|group| group.hosts.clone()).collect();
        crate::digest::sort(&mut others);
        self.rest(4, groups.len(), limit, "variant", &format!(", on {}", some_of(&others)));
    }

    fn names(&self, hosts: &[Text]) -> String {
        if self.shows_all { hosts.iter().map(Text::as_str).collect::<Vec<_>>().join(", ") } else { some_of(hosts) }
    }
}
