//! Parts what a script prints into its words to us, the job's output, and the noise around them.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use fleetplay_modules::module::Capture;
use fleetplay_wire::Stream;
use fleetplay_wire::Truncation;

use super::Ran;
use crate::link::{Progress, Request, Watch};
use crate::process::{keep_tail, one_line};
use crate::shell::{Shell, find};

pub struct Transcript {
    /// Random, so that no output is taken for a word.
    opening: String,
    is_live: bool,
    out: Part,
    err: Part,
    noise: Vec<u8>,
    download: Option<(PathBuf, Option<File>)>,
    /// The upload that the script waits for.
    pub wanted: Option<usize>,
    rc: Option<i32>,
    findings: Vec<String>,
}

struct Part {
    /// May be the start of a word.
    held: Vec<u8>,
    kept: Capture,
    phase: Phase,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Before,
    Open,
    Shut,
}

impl Transcript {
    pub fn new(request: &Request, is_live: bool) -> Self {
        let stated = if is_live { request.job.limits.capture } else { None };
        let cap = stated.or(Some(256 << 20));
        let part = || Part { held: Vec::new(), kept: Capture::new(cap), phase: Phase::Before };
        Self {
            opening: format!("<fleetplay-{:032x}", rand::random::<u128>()),
            is_live,
            out: part(),
            err: part(),
            noise: Vec::new(),
            download: request.download.clone().map(|path| (path, None)),
            wanted: None,
            rc: None,
            findings: Vec::new(),
        }
    }

    pub fn mark(&self) -> &str {
        &self.opening[1..]
    }

    pub fn take_in(&mut self, shell: &mut Shell, watch: Watch<'_>) -> io::Result<()> {
        for (stream, new) in [(Stream::Stdout, &mut shell.out), (Stream::Stderr, &mut shell.err)] {
            let mut text = std::mem::take(&mut self.part(stream).held);
            text.append(new);
            loop {
                let opening = self.opening.as_bytes();
                let length = opening.len();
                let cut_off =
                    || (text.len().saturating_sub(length)..text.len()).find(|at| opening.starts_with(&text[*at..]));
                let start = find(&text, opening).or_else(cut_off).unwrap_or(text.len());
                self.keep(stream, text.drain(..start).collect(), watch)?;
                let Some(end) = find(&text, b">") else { break };
                self.hear(&String::from_utf8_lossy(&text[length..end]));
                text.drain(..=end);
            }
            self.part(stream).held = text;
        }
        Ok(())
    }

    fn part(&mut self, stream: Stream) -> &mut Part {
        if stream == Stream::Stdout { &mut self.out } else { &mut self.err }
    }

    fn keep(&mut self, stream: Stream, text: Vec<u8>, watch: Watch<'_>) -> io::Result<()> {
        match (self.part(stream).phase, &mut self.download) {
            (Phase::Before, _) => keep_tail(&mut self.noise, &text),
            (Phase::Open, Some((path, file))) if stream == Stream::Stdout => match file {
                Some(file) => file.write_all(&text)?,
                None => file.insert(File::create(path)?).write_all(&text)?,
            },
            (Phase::Open, _) if !text.is_empty() => {
                self.part(stream).kept.push(&text);
                if self.is_live {
                    watch(Progress::Output(stream, text));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn hear(&mut self, word: &str) {
        match *word.split(' ').collect::<Vec<_>>() {
            ["send", index] => self.wanted = index.parse().ok(),
            ["open", "out"] => self.out.phase = Phase::Open,
            ["open", "err"] => self.err.phase = Phase::Open,
            ["shut", "err"] => self.err.phase = Phase::Shut,
            ["shut", "out", rc] => (self.out.phase, self.rc) = (Phase::Shut, rc.parse().ok()),
            _ => self.findings.push(word.into()),
        }
    }

    pub fn has_started(&self) -> bool {
        self.out.phase != Phase::Before
    }

    pub fn is_complete(&self) -> bool {
        self.out.phase == Phase::Shut && self.err.phase == Phase::Shut
    }

    pub fn has_stopped(&self) -> bool {
        self.findings.iter().any(|word| word == "stopped")
    }

    pub fn rc(&self) -> Option<i32> {
        self.rc
    }

    /// Why the job did not start.
    pub fn complaint(&self) -> String {
        format!("the task could not be started: {}", one_line(&self.noise))
    }

    pub fn truncations(&self) -> Vec<Truncation> {
        let parts = [(Stream::Stdout, &self.out), (Stream::Stderr, &self.err)];
        parts.into_iter().filter_map(|(stream, part)| part.kept.truncation(stream, self.is_live)).collect()
    }

    pub fn into_ran(self, rc: i32) -> Ran {
        Ran { rc, stdout: self.out.kept.into_text(), stderr: self.err.kept.into_text(), findings: self.findings }
    }
}
