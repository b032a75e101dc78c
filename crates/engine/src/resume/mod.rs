//! What a run keeps so that it can go on later, and the going on: a resumed run walks its playbook again, and takes
//! the results of finished tasks from the log.

mod command;
mod entry;
mod fleet;
mod history;
mod intents;
mod log;
mod outcome;
mod pending;
mod play_record;
mod replay;
mod surroundings;
mod task_record;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use fleetplay_context::{RunContext, Status, Who};
use fleetplay_model::Task;
use fleetplay_value::{Error, Result, Text};
use parking_lot::Mutex;

use crate::result::TaskResult;
use entry::{LogEntry, Spot, Start};
use fleet::Reach;
use history::History;
use log::Log;
use outcome::Outcome;
use replay::{Replay, Step};

pub use command::Command;
pub(crate) use intents::Intents;
pub use intents::Unknown;
pub use play_record::RunRecord;
pub(crate) use play_record::{Part, PlayRecord};
pub(crate) use task_record::TaskRecord;

/// Where a run is recorded.
#[derive(Clone)]
pub struct RunFolder {
    pub id: String,
    pub path: PathBuf,
}

/// In a run's folder.
pub const FILE: &str = "resume.jsonl";

/// What the user decided about the tasks that cannot simply be replayed.
#[derive(Clone, Default)]
pub struct Choices {
    pub rerun: Vec<String>,
    pub skip: Vec<String>,
    pub unknown: Unknown,
    /// Go on though the hosts or the includes are not what they were.
    pub is_forced: bool,
    /// The ids of later runs of the same playbooks, each with its hosts.
    pub later_runs: Vec<(String, Vec<Text>)>,
    /// Takes the place of the run's own `--limit`, this time.
    pub limit: Option<String>,
}

/// A run that stopped. No other process can resume it while this value lives.
pub struct Stopped {
    pub id: String,
    log: Log,
    history: History,
}

impl Stopped {
    pub fn open(context: &RunContext, RunFolder { id, path }: &RunFolder) -> Result<Self> {
        let path = path.join(FILE);
        let (log, entries) = Log::reopen(context, &path).map_err(|error| error.during(format_args!("run {id}")))?;
        let history = History::of(entries).ok_or_else(|| Error::new(format!("run {id} has nothing left to resume")))?;
        Ok(Self { id: id.clone(), log, history })
    }

    pub fn command(&self) -> &Command {
        &self.history.start.command
    }
}

pub struct Resume {
    context: RunContext,
    log: Log,
    replay: Replay,
    choices: Choices,
    reach: Reach,
    command: Command,
    /// How many variables of the environment are on record.
    environment_recorded: Mutex<usize>,
    /// Of the log, in the folder of the run that resumes.
    second_name: Option<PathBuf>,
    /// Makes `order: shuffle` come out the same again.
    pub seed: u64,
    pub is_resumed: bool,
}

impl Resume {
    /// `None` if the run cannot be recorded.
    pub fn begin(context: &RunContext, folder: &RunFolder, command: Command) -> Option<Self> {
        let created = Log::create(context, &folder.path.join(FILE));
        let log = created.map_err(|error| context.warn(error.during("this run cannot be resumed"))).ok()?;
        let resume = Self::new(context, log, command, rand::random(), Replay::empty(context), Choices::default());
        resume.write_start();
        Some(resume)
    }

    pub fn take_over(
        context: &RunContext,
        folder: Option<&RunFolder>,
        stopped: Stopped,
        command: Command,
        choices: Choices,
    ) -> Result<Self> {
        let Stopped { log, mut history, .. } = stopped;
        if history.may_have_lost_its_end() && choices.unknown != Unknown::Rerun {
            let why = "this machine has restarted during the run, so the last tasks that it sent may not be on record";
            return Err(Error::new(why).with_hint("look at the hosts, then resume with --rerun-unknown"));
        }
        surroundings::compare(context, &history, choices.is_forced)?;
        let seed = history.start.seed;
        let reach = Reach::of(history.fleet.take());
        let replay = Replay::new(context, history, &choices)?;
        let second_name = folder.map(|folder| folder.path.join(FILE));
        Ok(Self { is_resumed: true, reach, second_name, ..Self::new(context, log, command, seed, replay, choices) })
    }

    fn new(context: &RunContext, log: Log, command: Command, seed: u64, replay: Replay, choices: Choices) -> Self {
        Self {
            log,
            command,
            second_name: None,
            environment_recorded: Mutex::default(),
            context: context.clone(),
            replay,
            choices,
            reach: Reach::default(),
            seed,
            is_resumed: false,
        }
    }

    /// For a resume only once it is admitted, so that one which is refused leaves no trace.
    fn write_start(&self) {
        // Both runs hold the same file, so either id resumes from the latest state, and one lock serves both.
        if let Some(path) = &self.second_name {
            self.log.link(path);
        }
        let (command, seed) = (self.command.clone(), self.seed);
        let (user, commit) = (fleetplay_transport::own_user().map(String::from), surroundings::commit(&self.context));
        self.write(LogEntry::Start(Start {
            version: entry::VERSION,
            command,
            seed,
            boot: history::boot(),
            user,
            commit,
        }));
    }

    fn write(&self, entry: LogEntry) {
        self.log.defer(|| entry);
        self.flush();
    }

    /// With what the entries so far may depend on.
    fn flush(&self) {
        let mut recorded = self.environment_recorded.lock();
        if let Some(names) = self.context.environment_read_beyond(*recorded) {
            *recorded = names.len();
            let read =
                names.iter().map(|name| (name.clone(), surroundings::digest(&self.context, self.seed, name))).collect();
            self.log.defer(|| LogEntry::Environment(read));
        }
        drop(recorded);
        self.log.flush();
    }

    fn has_records_left(&self, host: &str) -> bool {
        self.replay.has_records_left(host)
    }

    /// Whether this task is the next that the host's records tell of.
    fn is_at(&self, host: &str, play: u32, task: &Task) -> bool {
        self.replay.is_at(host, play, task)
    }

    fn step(&self, host: &str, play: u32, task: &Task) -> Result<Step> {
        self.replay.step(host, play, task, !self.is_bystander(host), &mut |fingerprint| {
            self.write(LogEntry::Mended(fingerprint))
        })
    }

    /// The result of a loop item that finished before its task stopped.
    fn finished_item(&self, who: &Who, play: u32, task: &Task, item: &str) -> Option<TaskResult> {
        let record = self.replay.take_item(&Spot::new(&who.host, play, task, Some(item)))?;
        (!record.again).then(|| outcome::restore(&record, who.clone()))
    }

    fn has_item(&self, host: &str, play: u32, task: &Task, item: &str) -> bool {
        self.is_resumed && self.replay.has_item(&Spot::new(host, play, task, Some(item)))
    }

    fn intents(self: &Arc<Self>, host: &Text, play: u32, task: &Arc<Task>, item: Option<&str>) -> Arc<Intents> {
        let spot = self.replay.replaced(host).is_none().then(|| Spot::new(host, play, task, item));
        let earlier = spot.as_ref().and_then(|spot| self.replay.take_intent(spot));
        let doubt = spot.as_ref().and_then(|spot| self.replay.take_doubt(spot));
        Arc::new(Intents::new(self.clone(), spot, task.clone(), earlier, doubt))
    }

    /// A result that the host has let go of is written at once. Any other can be worked out again, and waits.
    fn record(&self, outcome: Outcome, is_urgent: bool) {
        let replaces = self.replay.replaced(&outcome.host);
        let is_bad = outcome.counts_against_host;
        if outcome.status == Status::Unreachable && is_bad || replaces.is_some() && (is_bad || outcome.item.is_some()) {
            return;
        }
        let secrets = self.context.secrets.clone();
        self.log.defer(move || outcome.into_entry(replaces, &secrets));
        if is_urgent {
            self.flush();
        }
    }

    /// `gives_up`: a `rescue` has only passed on the failure that led to it.
    fn note_failure(&self, host: &Text, play: u32, is_rescued: bool, gives_up: bool) {
        if !self.has_records_left(host) {
            let fatal = !is_rescued || self.context.cancel.is_cancelled();
            self.write(LogEntry::Failed { host: host.to_string(), play, fatal, gives_up });
        }
    }

    fn note_cleared(&self, host: &Text) {
        self.write(LogEntry::Cleared(host.to_string()));
    }

    /// Says whether there is something to resume.
    fn end(&self, has_succeeded: bool, is_cut: bool) -> bool {
        match has_succeeded && self.choices.limit.is_none() {
            true => self.log.empty(),
            false => self.write(LogEntry::End { cut: is_cut }),
        }
        !has_succeeded && self.log.is_whole()
    }
}

fn unwritable(path: &Path, error: &std::io::Error) -> Error {
    Error::new(format!("cannot write '{}': {error}", path.display()))
}
