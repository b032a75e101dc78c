//! Shows kubeadm's output, and follows its phases by the `[tag]` that starts each line.

use std::time::Instant;

use fleetplay_wire::{Json, Stream};
use serde_json::json;

use super::super::words::span;
use crate::module::Context;

/// Tags of helpers that speak in the middle of a phase.
const ASIDES: &[&str] = &["apiclient", "certs", "dryrun", "patches"];
const LOG_KEPT: usize = 64 << 10;

pub struct Phases<'a> {
    context: &'a Context,
    current: Option<String>,
    since: Instant,
    /// Of each stream, the line that has yet to end.
    open: [Vec<u8>; 2],
    /// The latest lines of both streams, in the order in which they came.
    pub log: String,
    pub timed: Vec<Json>,
}

impl<'a> Phases<'a> {
    pub fn new(context: &'a Context) -> Self {
        context.doing("kubeadm to start its first phase");
        Self {
            context,
            current: None,
            since: Instant::now(),
            open: Default::default(),
            log: String::new(),
            timed: Vec::new(),
        }
    }

    pub fn hear(&mut self, stream: Stream, data: &[u8]) {
        for piece in data.split_inclusive(|byte| *byte == b'\n') {
            let open = &mut self.open[stream as usize];
            let was_open = !open.is_empty();
            open.extend(&piece[..piece.len().min(LOG_KEPT.saturating_sub(open.len()))]);
            // One phase's duration comes before the next one's first line, but never in the middle of a line.
            if was_open {
                self.context.show(stream, piece);
            }
            if piece.ends_with(b"\n") {
                self.end_line(stream);
            }
            if !was_open {
                self.context.show(stream, piece);
            }
        }
    }

    /// Gives the name of the last phase.
    pub fn finish(&mut self, has_succeeded: bool) -> String {
        for stream in [Stream::Stdout, Stream::Stderr] {
            if !self.open[stream as usize].is_empty() {
                self.hear(stream, b"\n");
            }
        }
        let last = self.current.clone().unwrap_or("start".into());
        self.leave(has_succeeded);
        last
    }

    fn end_line(&mut self, stream: Stream) {
        let line = String::from_utf8_lossy(&std::mem::take(&mut self.open[stream as usize])).into_owned();
        if let Some(phase) = self.phase_started_by(&line)
            && stream == Stream::Stdout
        {
            self.leave(true);
            self.context.doing(format!("the phase {phase}"));
            self.current = Some(phase);
        }
        if self.log.len() > 2 * LOG_KEPT {
            self.log.drain(..self.log.floor_char_boundary(LOG_KEPT));
        }
        self.log += &line;
    }

    fn phase_started_by(&self, line: &str) -> Option<String> {
        let (tag, rest) = line.strip_prefix('[')?.split_once("] ")?;
        let current = self.current.as_deref().unwrap_or_default();
        // The static pods are replaced one by one, each with a wait of its own.
        if let Some((component, _)) = rest.strip_prefix("Preparing for \"").and_then(|rest| rest.split_once('"')) {
            return Some(format!("{tag} ({component})"));
        }
        let is_a_check = matches!(tag, "upgrade" | "preflight") && current.contains("preflight");
        let is_aside = is_a_check || ASIDES.contains(&tag) || tag.contains(' ');
        (!is_aside && current.split(' ').next() != Some(tag)).then(|| tag.into())
    }

    fn leave(&mut self, is_done: bool) {
        let spent = std::mem::replace(&mut self.since, Instant::now()).elapsed();
        let Some(name) = self.current.take() else { return };
        self.context.say(format!("phase {name} {} {}", if is_done { "took" } else { "broke off after" }, span(spent)));
        self.timed.push(json!({"name": name, "seconds": spent.as_millis() as f64 / 1000.0}));
    }
}
