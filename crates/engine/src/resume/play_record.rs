//! The scheduler's one seam with `resume`: which hosts replay a task, who failed, and which handlers are owed.
//! For a run that is not recorded, every answer is that of a first run and nothing is written.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use fleetplay_context::{Event, TaskInfo, Unfinished, Who};
use fleetplay_model::{Play, Playbook, Task, TaskKind, World};
use fleetplay_transport::Ticket;
use fleetplay_value::{Error, Result, Text, map};
use parking_lot::Mutex;

use super::outcome::Outcome;
use super::pending::PendingHandlers;
use super::replay::Step;
use super::task_record::TaskRecord;
use super::{Resume, RunFolder};
use crate::actions::Resolved;
use crate::result::TaskResult;

#[derive(Clone, Default)]
pub struct RunRecord {
    resume: Option<Arc<Resume>>,
    pending: Option<Arc<PendingHandlers>>,
    /// The command that goes on from where the run stops.
    sequel: Option<String>,
}

impl RunRecord {
    pub fn new(resume: Resume, folder: Option<&RunFolder>, playbooks: &[PathBuf]) -> Self {
        let pending = folder.and_then(|folder| PendingHandlers::open(&resume.context, folder, playbooks)).map(Arc::new);
        Self {
            resume: Some(Arc::new(resume)),
            pending,
            sequel: folder.map(|folder| format!("fleetplay resume {}", folder.id)),
        }
    }

    /// For a run that `resume` would refuse.
    pub fn followed_by(self, command: String) -> Self {
        Self { sequel: Some(command), ..self }
    }

    /// The jobs that the earlier controller left open.
    pub(crate) fn tickets(&self) -> Vec<Ticket> {
        self.resume.as_ref().map(|resume| resume.replay.tickets()).unwrap_or_default()
    }

    /// Records the run's hosts, or refuses a resume whose hosts are others.
    pub(crate) fn begin(&self, world: &World, playbooks: &[Playbook]) -> Result<()> {
        self.resume.as_ref().map_or(Ok(()), |resume| resume.settle_fleet(world, playbooks))
    }

    /// The hosts of a play.
    pub(crate) fn select(&self, world: &World, pattern: &str) -> Result<Vec<Text>> {
        self.resume.as_ref().map_or_else(|| world.inventory.select(pattern), |resume| resume.select(world, pattern))
    }

    /// Whether the host is only here to replay its records.
    pub(crate) fn is_bystander(&self, host: &str) -> bool {
        self.resume.as_ref().is_some_and(|resume| resume.is_bystander(host))
    }

    /// Makes `order: shuffle` come out the same again.
    pub(crate) fn seed(&self) -> u64 {
        self.resume.as_ref().map_or_else(rand::random, |resume| resume.seed)
    }

    /// `number` counts through the run.
    pub(crate) fn of_play(&self, number: u32, play: &Play) -> PlayRecord {
        PlayRecord { run: self.clone(), number, name: play.title().to_string(), owed: Mutex::default() }
    }

    /// `exit_code` is `None` if an error broke the run off.
    pub(crate) fn end(&self, exit_code: Option<u8>, unfinished: Unfinished) {
        if let Some(pending) = &self.pending {
            pending.save();
        }
        let Some(resume) = &self.resume else { return };
        let is_cut = exit_code.is_none() || resume.context.is_stopping();
        if resume.end(exit_code == Some(0), is_cut)
            && exit_code.is_some()
            && let Some(command) = &self.sequel
        {
            let pending_handlers = self.pending.iter().flat_map(|pending| pending.list(None)).collect();
            resume.context.emit(Event::Resumable { command: command.clone(), pending_handlers, unfinished });
        }
    }
}

/// For one batch of a play.
pub struct PlayRecord {
    run: RunRecord,
    number: u32,
    name: String,
    /// The labels of the handlers that were notified on each host and have not run.
    owed: Mutex<HashMap<Text, HashSet<String>>>,
}

/// What a host does about a task.
pub enum Part {
    Run,
    /// It has finished the task before, with this result.
    Replay(Box<TaskResult>),
    /// The task is new, and the host has already gone past its place.
    Pass,
    /// It is a bystander, and has got as far as it can.
    Leave,
}

impl PlayRecord {
    pub fn of_task(&self, task: &Arc<Task>, module: Option<&Resolved>) -> TaskRecord {
        TaskRecord::new(self.run.resume.clone(), self.number, task, module)
    }

    pub fn is_replaying(&self, host: &str) -> bool {
        self.run.resume.as_ref().is_some_and(|resume| resume.has_records_left(host))
    }

    pub fn is_recorded_next(&self, host: &str, task: &Task) -> bool {
        self.run.resume.as_ref().is_some_and(|resume| resume.is_at(host, self.number, task))
    }

    /// Includes have no records: they are worked out again from the restored variables.
    pub fn part(&self, host: &Text, task: &Arc<Task>, info: &Arc<TaskInfo>, module: Option<&Resolved>) -> Result<Part> {
        let (Some(resume), TaskKind::Module) = (&self.run.resume, task.kind) else { return Ok(Part::Run) };
        let is_local = module.and_then(Resolved::local_action).is_some();
        Ok(match resume.step(host, self.number, task)? {
            Step::Again if is_local => Part::Run,
            Step::Run | Step::Again if resume.is_bystander(host) => {
                resume.park(host);
                Part::Leave
            }
            Step::Run | Step::Again => Part::Run,
            Step::Skip => {
                let fields = map! { "changed" => false, "skipped" => true, "skip_reason" => "--skip-task" };
                let result = TaskResult { is_replayed: true, ..TaskResult::new(Who::of(info, host), fields) };
                resume
                    .context
                    .warn(Error::new(format!("'{}' is skipped on the hosts that stopped at it", task.written_title())));
                resume.record(Outcome::new(&result, self.number, task, None), true);
                Part::Replay(result.into())
            }
            Step::Replay(record) => Part::Replay(record.result(Who::of(info, host)).into()),
            Step::Pass => Part::Pass,
        })
    }

    pub fn is_exactly_next(&self, host: &str, task: &Task) -> bool {
        self.run.resume.as_ref().is_some_and(|resume| resume.replay.is_exactly_at(host, self.number, task))
    }

    pub fn is_parked(&self, host: &str) -> bool {
        self.run.resume.as_ref().is_some_and(|resume| resume.is_parked(host))
    }

    /// Before a task runs once for all hosts.
    pub fn refuse_if_maybe_done(&self, task: &Task) -> Result<()> {
        let Some(hosts) = self.run.resume.as_ref().and_then(|resume| resume.may_have_run(self.number, task)) else {
            return Ok(());
        };
        let why = format!("cannot resume: '{}' may have run for all on a host that is left out", task.written_title());
        Err(Error::new(why).at(&task.origin).with_hint(format!("add {hosts} to --limit")))
    }

    /// `gives_up`: a `rescue` has only passed on the failure that led to it.
    pub fn note_failure(&self, host: &Text, is_rescued: bool, gives_up: bool) {
        if let Some(resume) = self.run.resume.as_ref().filter(|resume| !resume.is_bystander(host)) {
            resume.note_failure(host, self.number, is_rescued, gives_up);
        }
    }

    pub fn note_cleared(&self, host: &Text) {
        if let Some(resume) = &self.run.resume {
            resume.note_cleared(host);
        }
    }

    pub fn note_owed(&self, host: &Text, handler: &str) {
        if let Some(pending) = &self.run.pending {
            pending.add(&self.name, handler, host);
            self.owed.lock().entry(host.clone()).or_default().insert(handler.into());
        }
    }

    /// The handler has run, or with `None` the host has got through its play and is owed nothing of this run.
    pub fn note_paid(&self, host: &Text, handler: Option<&str>) {
        let (Some(pending), mut all) = (&self.run.pending, self.owed.lock()) else { return };
        let Some(owed) = all.get_mut(host) else { return };
        for paid in owed.extract_if(|owed| handler.is_none_or(|handler| handler == owed)) {
            pending.remove(&self.name, &paid, host);
        }
    }

    /// After a task.
    pub fn save_owed(&self, is_in_lockstep: bool) {
        match &self.run.pending {
            Some(pending) if is_in_lockstep => pending.save(),
            Some(pending) => pending.save_soon(),
            None => {}
        }
    }

    /// The handlers that an earlier run owes these hosts, if they are to be notified now. Otherwise it names them.
    pub fn take_over_owed(&self, hosts: &[&Text]) -> Vec<(usize, String)> {
        let (Some(resume), Some(pending)) = (&self.run.resume, &self.run.pending) else { return Vec::new() };
        let mut due = Vec::new();
        for (handler, owed) in pending.list(Some(&self.name)) {
            let owed: HashSet<_> = owed.iter().collect();
            let here: Vec<_> = (0..hosts.len()).filter(|index| owed.contains(hosts[*index])).collect();
            if resume.context.settings.pending_handlers {
                for index in here {
                    self.note_owed(hosts[index], &handler);
                    due.push((index, handler.clone()));
                }
            } else if let Some(first) = here.first()
                && !resume.is_resumed
            {
                let others = if here.len() > 1 { format!(" and {} more", here.len() - 1) } else { String::new() };
                let why = format!("an earlier run notified the handler '{handler}' on {}{others}", hosts[*first]);
                let warning = Error::new(why + ", and stopped before it ran");
                resume.context.warn(warning.with_hint("add --pending-handlers to have it run"));
            }
        }
        due
    }
}
