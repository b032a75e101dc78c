//! Turns lines back into events. The file may be growing, torn at its end, or damaged anywhere.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use fleetplay_context::settings::Live;
use fleetplay_context::steering::Steered;
use fleetplay_context::{BatchInfo, CutShort, Event, Finished, Retry, RunInfo, TaskInfo, Unfinished, Who};
use fleetplay_value::source::unreadable;
use fleetplay_value::{Error, Map, Origin, Result, Text};
use fleetplay_wire::Fate;

use super::VERSION;
use super::data::Name;
use super::record::{Ending, Line, Record, Subject};

pub struct RecordedEvent {
    /// Since the run began.
    pub at: Duration,
    pub event: Event,
    /// For a result: how long the host took.
    pub elapsed: Option<Duration>,
}

pub struct Reader {
    pub run: Arc<RunInfo>,
    /// Whole lines that could not be read.
    pub damaged: usize,
    path: PathBuf,
    file: BufReader<File>,
    /// Without its end so far.
    line: Vec<u8>,
    tasks: HashMap<u64, Arc<TaskInfo>>,
    /// Of the latest play.
    outline: Vec<Origin>,
}

impl Reader {
    pub fn open(path: &Path) -> Result<Self> {
        let mut file = BufReader::new(File::open(path).map_err(|error| unreadable(path, &error))?);
        let mut first = Vec::new();
        file.read_until(b'\n', &mut first).map_err(|error| unreadable(path, &error))?;
        let first: serde_json::Value = serde_json::from_slice(&first).unwrap_or_default();
        if let Some(version) = first["version"].as_u64().filter(|version| *version > VERSION.into()) {
            let error =
                Error::new(format!("'{}' has format {version}, and this fleetplay reads {VERSION}", path.display()));
            return Err(error.with_hint("read it with the release that wrote it, or a later one"));
        }
        let Ok(Record::RunStarted { run, .. }) = serde_json::from_value(first) else {
            return Err(Error::new(format!("'{}' does not begin with the start of a run", path.display())));
        };
        Ok(Self {
            run: run.into(),
            damaged: 0,
            path: path.into(),
            file,
            line: Vec::new(),
            tasks: HashMap::new(),
            outline: Vec::new(),
        })
    }

    /// `None` at the end of what has been written so far.
    pub fn read(&mut self) -> Result<Option<RecordedEvent>> {
        loop {
            self.file.read_until(b'\n', &mut self.line).map_err(|error| unreadable(&self.path, &error))?;
            if !self.line.ends_with(b"\n") {
                return Ok(None);
            }
            let parsed = serde_json::from_slice::<Line>(&self.line);
            self.line.clear();
            let Ok(Line { record, t }) = parsed else {
                self.damaged += 1;
                continue;
            };
            let elapsed = if let Record::Result(ending) = &record { ending.elapsed.map(|time| time.0) } else { None };
            if let Some(event) = self.event(record) {
                return Ok(Some(RecordedEvent { at: t.0, event, elapsed }));
            }
        }
    }

    fn who(&self, Subject { task, host, delegate, item }: Subject) -> Option<Who> {
        let (delegate, item) = (delegate.map(|name| name.0), item.map(|item| item.0));
        Some(Who { task: self.tasks.get(&task)?.clone(), host: host.0, delegate, item, no_log: false })
    }

    fn finished(&self, ending: Ending) -> Option<Finished> {
        let Ending { who, status, looped, ignored, rescued, verbose, result, error, outlook, .. } = ending;
        let (error, outlook) = (error.map(Error::from), outlook.map(Arc::new));
        Some(Finished {
            who: self.who(who)?,
            status,
            result: result.all,
            looped,
            ignored,
            rescued,
            verbose,
            error,
            outlook,
        })
    }

    fn event(&mut self, record: Record) -> Option<Event> {
        let texts = |names: Vec<Name>| names.into_iter().map(|name| name.0).collect::<Vec<Text>>();
        Some(match record {
            Record::RunStarted { .. } | Record::Unknown => return None,
            Record::PlaybookStarted { path, plays } => Event::PlaybookStarted { path: Path::new(&path).into(), plays },
            Record::PlayStarted { name, check_mode } => Event::PlayStarted {
                name,
                pattern: String::new(),
                number: 0,
                origin: Origin::named("<play>"),
                check_mode,
            },
            Record::BatchStarted { number, batches, hosts, tasks } => {
                if number == 1 {
                    self.outline = tasks.into_iter().map(Into::into).collect();
                }
                Event::BatchStarted(BatchInfo { number, batches, hosts: texts(hosts), outline: self.outline.clone() })
            }
            Record::NoHostsMatched => Event::NoHostsMatched,
            Record::NoHostsLeft => Event::NoHostsLeft,
            Record::TaskStarted { task: id, name, action, role, origin, handler, check_mode, hosts } => {
                let task = Arc::new(TaskInfo {
                    id,
                    name,
                    resolved_action: action.0.to_string(),
                    action: action.0,
                    role,
                    loop_with: None,
                    origin: origin.into(),
                    is_handler: handler,
                    check_mode,
                    host_count: hosts,
                    written: Vec::new(),
                });
                self.tasks.insert(id, task.clone());
                Event::TaskStarted(task)
            }
            Record::Running { who, allowed } => {
                Event::AttemptStarted { who: self.who(who)?, allowed: allowed.map(|time| time.0), live: Live::Auto }
            }
            Record::Output { who, stream, lines } => {
                Event::Output { who: self.who(who)?, stream, data: (lines.join("\n") + "\n").into_bytes() }
            }
            Record::OutputDropped { who, stream, bytes } => Event::OutputDropped { who: self.who(who)?, stream, bytes },
            Record::Notice { who, evidence } => Event::Notice { who: self.who(who)?, evidence: evidence.into() },
            Record::Waiting { who, what, elapsed } => Event::Waiting { who: self.who(who)?, what, elapsed: elapsed.0 },
            Record::Said { who, text } => Event::Said { who: self.who(who)?, text },
            Record::Retry { who, condition, seen, attempt, attempts, time_left } => Event::Retry(Retry {
                who: self.who(who)?,
                condition,
                seen: seen.all.iter().map(|(name, value)| (name.to_string(), value.clone())).collect(),
                result: Arc::default(),
                attempt,
                attempts,
                time_left: time_left.0,
            }),
            Record::CutShort { who, limit, allowed, evidence, survivors, left_running } => Event::CutShort(CutShort {
                who: self.who(who)?,
                limit,
                allowed: allowed.map(|time| time.0),
                evidence: evidence.into(),
                fate: match () {
                    () if left_running => Fate::LeftRunning,
                    () if survivors.is_empty() => Fate::Killed,
                    () => Fate::Survived(survivors.into_iter().map(Into::into).collect()),
                },
            }),
            Record::Diagnosis { who, command, rc, output } => {
                Event::Diagnosis { who: self.who(who)?, command, rc, output }
            }
            Record::Result(ending) => Event::Finished(self.finished(ending)?),
            Record::Included { what, hosts, item } => {
                Event::Included { what, hosts: texts(hosts), item: item.map(|item| item.0) }
            }
            Record::HandlerNotified { handler, host } => Event::HandlerNotified { handler, host: host.0 },
            Record::Detail { verbosity, text } => Event::Detail { verbosity, text },
            Record::Warning(problem) => Event::Warning(problem.into()),
            Record::Deprecation(problem) => Event::Deprecation(problem.into()),
            Record::Error(problem) => Event::Error(problem.into()),
            Record::Stopping => Event::Stopping,
            Record::Held(ending) => Event::Held(self.finished(ending)?),
            Record::Steered { action, hosts, time, after, forced } => Event::Steered(Steered {
                action,
                hosts: texts(hosts),
                time: time.map(|time| time.0),
                after,
                is_forced: forced,
            }),
            Record::Paused { elapsed } => Event::Paused { elapsed: elapsed.0 },
            Record::Recap { hosts, custom, check_mode } => Event::Recap {
                artifacts: Map::new().into(),
                hosts: hosts.into_iter().map(|row| (row.host.0, row.counts)).collect(),
                custom: Map::clone(&custom.all),
                check_mode,
            },
            Record::Resumable { command, pending_handlers, half_way, not_started } => Event::Resumable {
                unfinished: Unfinished { half_way: texts(half_way), not_started: texts(not_started) },
                command,
                pending_handlers: pending_handlers.into_iter().map(|due| (due.handler, texts(due.hosts))).collect(),
            },
            Record::RunEnded(outcome) => Event::RunEnded { exit_code: outcome.exit_code },
        })
    }
}
