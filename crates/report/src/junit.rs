//! `--junit`: a suite for each play, and a case for each task on each host.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use fleetplay_context::{Event, Finished, RunContext, Status, Who, WorkKey, neutralise};
use fleetplay_value::{Error, Result};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::console::evidence;
use crate::consumer::Consumer;
use crate::digest;

/// quick-junit drops tabs, so they pass through it as this, which XML forbids.
const TAB: &str = "\u{ffff}";

pub struct Junit {
    context: RunContext,
    file: File,
    path: PathBuf,
    next_play: String,
    suites: Vec<TestSuite>,
    unfinished: HashMap<WorkKey, Case>,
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
        let (cause, evidence) = (xml(&case.cause.unwrap_or_default()), xml(&case.evidence.join("\n")));
        let mut test = TestCase::new(xml(&task.name), TestCaseStatus::success());
        match done.status {
            _ if has_failed && (done.ignored || done.rescued) => _ = test.set_system_out(evidence),
            Status::Failed | Status::Unreachable => {
                let kind = if done.status == Status::Failed { NonSuccessKind::Failure } else { NonSuccessKind::Error };
                test.status = TestCaseStatus::non_success(kind);
                test.status.set_message(cause).set_description(evidence);
            }
            Status::Skipped => test.status = TestCaseStatus::skipped(),
            Status::Ok | Status::Changed => {}
        }
        test.set_classname(xml(&done.who.host)).set_time(time);
        test.extra.insert("file".into(), xml(&task.origin.file.to_string_lossy()).into());
        test.extra.insert("line".into(), task.origin.line.to_string().into());
        *suite.time.get_or_insert_default() += time;
        suite.add_test_case(test);
    }

    /// What ends a run without a task to blame must not look like success.
    fn run_failed(&mut self, why: &str) {
        let mut test = TestCase::new("run", TestCaseStatus::non_success(NonSuccessKind::Error));
        test.set_classname("fleetplay").status.set_message(xml(why));
        let mut suite = suite("fleetplay");
        suite.add_test_case(test);
        self.suites.insert(0, suite);
    }

    fn write(&mut self) -> std::io::Result<()> {
        let mut report = Report::unnamed();
        report.add_test_suites(self.suites.drain(..));
        self.file.write_all(report.to_string().map_err(std::io::Error::other)?.replace(TAB, "\t").as_bytes())
    }
}

impl Consumer for Junit {
    fn take(&mut self, at: Instant, event: Event) {
        match &event {
            Event::PlayStarted { name, .. } => self.next_play.clone_from(name),
            Event::BatchStarted(batch) if batch.number == 1 => self.suites.push(suite(&self.next_play)),
            Event::AttemptStarted { who, .. } => _ = self.case(at, who),
            Event::CutShort(cut) => self.case(at, &cut.who).evidence.push(evidence::cut_short(cut)),
            Event::Diagnosis { who, command, rc, output } => {
                self.case(at, who).evidence.push(evidence::diagnosis(&who.host, command, *rc, output))
            }
            Event::Finished(done) => self.finished(at, done),
            Event::Error(error) => self.run_failed(error.message()),
            Event::RunEnded { exit_code } => {
                if *exit_code == fleetplay_context::INTERRUPTED {
                    self.run_failed("the run was interrupted");
                }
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

fn suite(name: &str) -> TestSuite {
    let mut suite = TestSuite::new(xml(name));
    suite.set_time(Duration::ZERO);
    suite
}

fn xml(text: &str) -> String {
    neutralise(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}").replace('\t', TAB)
}
