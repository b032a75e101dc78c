//! `--junit`: a suite for each play, and a case for each task on each host.

use std::collections::HashMap;
use std::fmt::Write as _;
use std::fs::File;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use fleetplay_context::{Event, Finished, RunContext, Status, Who, WorkKey, neutralise};
use fleetplay_value::{Error, Result};

use crate::console::evidence;
use crate::consumer::Consumer;
use crate::digest;

pub struct Junit {
    context: RunContext,
    file: File,
    path: PathBuf,
    next_play: String,
    suites: Vec<Suite>,
    unfinished: HashMap<WorkKey, Case>,
}

#[derive(Default)]
struct Suite {
    name: String,
    cases: String,
    counts: Counts,
}

#[derive(Clone, Copy, Default)]
struct Counts {
    tests: usize,
    failures: usize,
    errors: usize,
    skipped: usize,
    time: Duration,
}

struct Case {
    began: Instant,
    cause: Option<String>,
    evidence: Vec<String>,
}

impl Junit {
    /// The file is emptied now, so that a wrong path is told before the run, and an old report is never taken for new.
    pub fn create(context: &RunContext, path: &Path) -> Result<Self> {
        let created = path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| File::create(path));
        let file = created.map_err(|error| unwritable(path, &error))?;
        Ok(Self {
            context: context.clone(),
            file,
            path: path.into(),
            next_play: String::new(),
            suites: Vec::new(),
            unfinished: HashMap::new(),
        })
    }

    fn case(&mut self, at: Instant, who: &Who) -> &mut Case {
        self.unfinished.entry(who.work()).or_insert(Case { began: at, cause: None, evidence: Vec::new() })
    }

    fn finished(&mut self, at: Instant, done: &Finished) {
        let has_failed = matches!(done.status, Status::Failed | Status::Unreachable);
        let case = self.case(at, &done.who);
        if has_failed && (done.who.item.is_some() || case.cause.is_none()) {
            case.cause.get_or_insert_with(|| digest::cause(done));
            case.evidence.extend(digest::failure(done).into_iter().map(|(_, line)| line));
        }
        if done.who.item.is_some() {
            return;
        }
        let (Some(case), Some(suite)) = (self.unfinished.remove(&done.who.work()), self.suites.last_mut()) else {
            return;
        };
        let (task, time) = (&done.who.task, at.saturating_duration_since(case.began));
        let (cause, evidence) = (escaped(&case.cause.unwrap_or_default()), escaped(&case.evidence.join("\n")));
        let counts = &mut suite.counts;
        let inside = match done.status {
            _ if has_failed && (done.ignored || done.rescued) => format!("<system-out>{evidence}</system-out>"),
            Status::Failed => {
                counts.failures += 1;
                format!(r#"<failure message="{cause}">{evidence}</failure>"#)
            }
            Status::Unreachable => {
                counts.errors += 1;
                format!(r#"<error message="{cause}">{evidence}</error>"#)
            }
            Status::Skipped => {
                counts.skipped += 1;
                "<skipped/>".into()
            }
            Status::Ok | Status::Changed => String::new(),
        };
        (counts.tests, counts.time) = (counts.tests + 1, counts.time + time);
        let (host, name, file) =
            (escaped(&done.who.host), escaped(&task.name), escaped(&task.origin.file.to_string_lossy()));
        let (line, time) = (task.origin.line, time.as_secs_f64());
        let _ = writeln!(
            suite.cases,
            r#"    <testcase classname="{host}" name="{name}" file="{file}" line="{line}" time="{time:.3}">{inside}</testcase>"#
        );
    }

    /// What ends a run without a task to blame must not look like success.
    fn run_failed(&mut self, why: &str) {
        let why = escaped(why);
        let cases =
            format!("    <testcase classname=\"fleetplay\" name=\"run\"><error message=\"{why}\"/></testcase>\n");
        let counts = Counts { tests: 1, errors: 1, ..Counts::default() };
        self.suites.insert(0, Suite { name: "fleetplay".into(), cases, counts });
    }

    fn write(&mut self) -> std::io::Result<()> {
        let mut file = std::io::BufWriter::new(&self.file);
        writeln!(file, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>")?;
        for Suite { name, cases, counts } in &self.suites {
            let (name, Counts { tests, failures, errors, skipped, time }) = (escaped(name), counts);
            let counts = format!(r#"tests="{tests}" failures="{failures}" errors="{errors}" skipped="{skipped}""#);
            let time = time.as_secs_f64();
            writeln!(file, "  <testsuite name=\"{name}\" {counts} time=\"{time:.3}\">\n{cases}  </testsuite>")?;
        }
        writeln!(file, "</testsuites>")?;
        file.flush()
    }
}

impl Consumer for Junit {
    fn take(&mut self, at: Instant, event: Event) {
        match &event {
            Event::PlayStarted { name, .. } => self.next_play.clone_from(name),
            Event::BatchStarted(batch) if batch.number == 1 => {
                self.suites.push(Suite { name: self.next_play.clone(), ..Suite::default() })
            }
            Event::AttemptStarted(who, _) => _ = self.case(at, who),
            Event::CutShort(cut) => self.case(at, &cut.who).evidence.push(evidence::cut_short(cut)),
            Event::Diagnosis { who, command, rc, output } => {
                self.case(at, who).evidence.push(evidence::diagnosis(&who.host, command, *rc, output))
            }
            Event::Finished(done) => self.finished(at, done),
            Event::Error(error) => self.run_failed(error.message()),
            Event::Stopping => self.run_failed("the run was interrupted"),
            Event::RunEnded { .. } => {
                if let Err(error) = self.write() {
                    self.context.warn(unwritable(&self.path, &error));
                }
            }
            _ => {}
        }
    }
}

fn unwritable(path: &Path, error: &std::io::Error) -> Error {
    Error::new(format!("cannot write the JUnit report '{}': {error}", path.display()))
}

fn escaped(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for letter in neutralise(text).chars() {
        match letter {
            '&' => safe += "&amp;",
            '<' => safe += "&lt;",
            '>' => safe += "&gt;",
            '"' => safe += "&quot;",
            '\u{fffe}' | '\u{ffff}' => safe.push(char::REPLACEMENT_CHARACTER),
            _ => safe.push(letter),
        }
    }
    safe
}
