//! The table that ends a playbook.

use fleetplay_context::Counts;
use fleetplay_value::{Map, Text, Value};

use super::Console;
use crate::json::{Layout, dump};
use crate::page::{Channel, Color};

/// Where `set_stats` keeps what belongs to no host.
const WHOLE_RUN: &str = "_run";

impl Console {
    pub(super) fn recap(&mut self, mut hosts: Vec<(Text, Counts)>, custom: &Map) {
        self.banner("PLAY RECAP");
        hosts.sort_by(|a, b| a.0.as_str().cmp(&b.0));
        for (host, counts) in &hosts {
            self.recap_line(host, counts);
        }
        self.page.line(Channel::Out, Color::Plain, "");
        if self.options.display.custom_stats && !custom.is_empty() {
            self.custom_stats(custom);
        }
    }

    fn recap_line(&mut self, host: &str, counts: &Counts) {
        let color = match counts {
            Counts { failed: 0, unreachable: 0, changed: 0, .. } => Color::Green,
            Counts { failed: 0, unreachable: 0, .. } => Color::Yellow,
            _ => Color::Red,
        };
        self.page.span(Channel::Out, color, host);
        self.page.span(Channel::Out, Color::Plain, &" ".repeat(26usize.saturating_sub(host.chars().count())));
        self.page.span(Channel::Out, Color::Plain, " :");
        for (name, count, color) in [
            ("ok", counts.ok, Color::Green),
            ("changed", counts.changed, Color::Yellow),
            ("unreachable", counts.unreachable, Color::BrightRed),
            ("failed", counts.failed, Color::Red),
            ("skipped", counts.skipped, Color::Cyan),
            ("rescued", counts.rescued, Color::Green),
            ("ignored", counts.ignored, Color::BrightPurple),
        ] {
            self.page.span(Channel::Out, Color::Plain, " ");
            self.page.span(Channel::Out, if count > 0 { color } else { Color::Plain }, &format!("{name}={count:<4}"));
        }
        self.page.line(Channel::Out, Color::Plain, "");
    }

    fn custom_stats(&mut self, custom: &Map) {
        let on_a_line = |stats: &Value| dump(stats, Layout::Indented).replace("    ", " ").replace('\n', "");
        self.banner("CUSTOM STATS:");
        let mut hosts: Vec<_> = custom.iter().filter(|(host, _)| host.as_str() != Some(WHOLE_RUN)).collect();
        hosts.sort_by_key(|(host, _)| host.as_str());
        for (host, stats) in hosts {
            self.page.line(Channel::Out, Color::Plain, &format!("\t{host}: {}", on_a_line(stats)));
        }
        if let Some(stats) = custom.get(WHOLE_RUN) {
            self.page.line(Channel::Out, Color::Plain, &format!("\n\tRUN: {}", on_a_line(stats)));
        }
        self.page.line(Channel::Out, Color::Plain, "");
    }
}
