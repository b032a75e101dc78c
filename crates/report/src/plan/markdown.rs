//! The plan for a pull request. All text from playbooks and hosts stands in code, where nothing is markup or a mention.

use fleetplay_context::{neutralise, some_of};

use super::{Plan, SECTIONS, Section};
use crate::digest::{self, Group};
use crate::text::{abridge, counted, place};

/// A comment on GitHub holds 65,536 characters.
const MOST_BYTES: usize = 60_000;
/// Of each task. The first with which all fits is taken.
const LINE_LIMITS: [usize; 6] = [2000, 200, 60, 20, 6, 0];
const LONGEST_LINE: usize = 400;

impl Plan {
    pub fn to_markdown(&self) -> String {
        let mut head = format!("### {}\n\n", self.summary());
        if let Some(why) = self.why_incomplete() {
            head += &format!("> **This plan is incomplete:** {why}.\n\n");
        }
        let mut sections = SECTIONS;
        sections.sort_by_key(|(section, ..)| *section != Section::Failed);
        let entries: Vec<Vec<_>> = sections.iter().map(|(section, ..)| self.section(*section).collect()).collect();
        let mut text = String::new();
        for limit in LINE_LIMITS {
            let mut left_out = 0;
            text.clone_from(&head);
            for ((_, title, ..), entries) in sections.iter().zip(&entries).filter(|(_, entries)| !entries.is_empty()) {
                text += &format!("#### {title}: {}\n\n", counted(entries.len(), "task"));
                for (task, groups) in entries {
                    let folded = folded(&task.name, &place(&task.origin), groups, limit);
                    if text.len() + folded.len() > MOST_BYTES { left_out += 1 } else { text += &folded }
                }
            }
            if left_out == 0 {
                return text;
            }
            text += &format!(
                "**{} did not fit.** `fleetplay plan -v` has the whole plan.\n",
                counted(left_out, "more task")
            );
        }
        text
    }
}

fn code(text: &str) -> String {
    let text = neutralise(&abridge(text, 200)).replace('\r', " ");
    format!("<code>{}</code>", text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
}

fn folded(name: &str, place: &str, groups: &[Group], limit: usize) -> String {
    let mut hosts: Vec<_> = groups.iter().flat_map(|group| group.hosts.clone()).collect();
    digest::sort(&mut hosts);
    let summary = format!("{} on {} <sub>{}</sub>", code(name), counted(hosts.len(), "host"), code(place));
    let mut text = format!("<details><summary>{summary}</summary>\n\n");
    let (mut room, mut left_out) = (limit, 0);
    for Group { hosts, lines } in groups {
        let shown = lines.len().min(room.saturating_sub(1));
        left_out += lines.len() - shown + usize::from(room == 0);
        if room == 0 {
            continue;
        }
        room -= shown + 1;
        text += &format!("<p>{}</p>\n\n", code(&some_of(hosts)));
        let cut = |line: &str| match line.floor_char_boundary(LONGEST_LINE) {
            end if end < line.len() => format!("{} [{} more bytes]", &line[..end], line.len() - end),
            _ => line.to_owned(),
        };
        let body: String = lines[..shown].iter().map(|(_, line)| cut(&neutralise(line)) + "\n").collect();
        let fence = "`".repeat(body.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
        if !body.is_empty() {
            text += &format!("{fence}diff\n{body}{fence}\n\n");
        }
    }
    if left_out > 0 {
        text += &format!("{} in `fleetplay plan -v`.\n\n", counted(left_out, "more line"));
    }
    text + "</details>\n\n"
}
