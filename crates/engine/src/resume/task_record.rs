//! The pipeline's one seam with `resume`: it puts a task's jobs and results on record, and gives back finished items.

use std::collections::HashMap;
use std::sync::Arc;

use fleetplay_context::{Who, activity};
use fleetplay_model::{Task, TaskKind};

use fleetplay_value::{Error, Text, Value, tagged};

use super::Resume;
use super::entry::{LogEntry, Spot};
use super::intents::{Intents, Unknown};
use super::outcome::Outcome;
use crate::actions::{Action, Resolved};
use crate::result::TaskResult;

pub struct TaskRecord {
    /// `None` if the run is not recorded.
    resume: Option<Arc<Resume>>,
    play: u32,
    task: Arc<Task>,
    /// Our action that needs no host, if the task is one.
    local_action: Option<&'static Action>,
    /// A plugin may have done anything on the controller.
    may_be_foreign: bool,
}

impl TaskRecord {
    /// `module` is `None` if its name is a template.
    pub(super) fn new(resume: Option<Arc<Resume>>, play: u32, task: &Arc<Task>, module: Option<&Resolved>) -> Self {
        let local_action = module.and_then(Resolved::local_action);
        let may_be_foreign = matches!(module, None | Some(Resolved::Foreign(_)));
        Self { resume, play, task: task.clone(), local_action, may_be_foreign }
    }

    /// Includes have no records.
    fn resume(&self) -> Option<&Arc<Resume>> {
        if self.task.kind == TaskKind::Module { self.resume.as_ref() } else { None }
    }

    pub fn is_resumed(&self) -> bool {
        self.resume.as_ref().is_some_and(|resume| resume.is_resumed)
    }

    /// `None` if the run is not recorded, or the task goes to no host.
    pub fn intents(&self, host: &Text, item: Option<&str>) -> Option<Arc<Intents>> {
        let (Some(resume), None) = (self.resume(), self.local_action) else { return None };
        Some(resume.intents(host, self.play, &self.task, item))
    }

    /// By which a resumed run knows the items of a loop. Empty if they are not recorded.
    pub fn item_keys(&self, items: &[Value], who: &Who) -> Vec<String> {
        let (Some(resume), None) = (self.resume(), self.local_action) else { return Vec::new() };

        // Equal items are told apart by counting.
        let mut seen = HashMap::new();
        let key = |(index, item)| {
            let digest = tagged::digest(item);
            let count = seen.entry(digest.clone()).and_modify(|count| *count += 1).or_insert(1);
            // The first survives a mended list. The second has too little of a digest to confirm a guess at a secret.
            let salted = tagged::digest(&format!("{} {digest}", resume.seed).into());
            let (by_value, by_place) = (format!("{digest}.{count}"), format!("#{index}.{salted:.4}"));
            // The earlier run may have known other secrets than this one does, or have been of version 1 or 2.
            let is_recorded = |key: &String| resume.has_item(&who.host, self.play, &self.task, key);
            let is_secret = || who.no_log || resume.context.secrets.occur_in_value(item);
            let recorded =
                [&format!("#{index}.1"), &by_place, &by_value].into_iter().find(|key| is_recorded(key)).cloned();
            recorded.unwrap_or_else(|| if is_secret() { by_place } else { by_value })
        };
        items.iter().enumerate().map(key).collect()
    }

    /// Items that have run and are not in the list may be there in another shape, as with a fresh salt.
    pub fn has_lost_items(&self, host: &str, keys: &[String]) -> Option<Error> {
        let resume = self.resume().filter(|resume| resume.is_resumed && resume.choices.unknown != Unknown::Rerun)?;
        let count = resume.replay.lost_items(&Spot::new(host, self.play, &self.task, None), keys);
        let why =
            format!("outcome unknown: the loop's items have changed, and {count} that had run are not among them");
        let hint = "resume with --rerun-unknown to run the new ones, or do them by hand and use --skip-task";
        (count > 0).then(|| Error::new(why).with_hint(hint))
    }

    pub fn finished_item(&self, who: &Who, key: &str) -> Option<TaskResult> {
        self.resume()?.finished_item(who, self.play, &self.task, key)
    }

    /// Whether this is an include that the host has been through before the run was resumed.
    pub fn is_retraced(&self, host: &str) -> bool {
        self.task.kind != TaskKind::Module && self.resume.as_ref().is_some_and(|resume| resume.has_records_left(host))
    }

    /// The jobs that were sent have ended, and the task has no result yet.
    pub fn settle(&self, host: &str) {
        if let Some(resume) = self.resume().filter(|resume| resume.replay.replaced(host).is_none()) {
            resume.write(LogEntry::Settled(Spot::new(host, self.play, &self.task, None)));
        }
    }

    /// `has_sent`: a job went out that may have changed the host.
    pub fn record(&self, result: &TaskResult, has_sent: bool, item: Option<String>) {
        // Abandoned work has its result on record already.
        let (Some(resume), false) = (self.resume(), activity::is_abandoned()) else { return };
        let mut outcome = Outcome::new(result, self.play, &self.task, item);
        outcome.action = self.local_action;
        let is_unrepeatable = activity::current().is_some_and(|activity| activity.is_unrepeatable());
        outcome.is_repeatable = !has_sent && !self.may_be_foreign && !is_unrepeatable;
        let is_urgent = !outcome.is_repeatable;
        resume.record(outcome, is_urgent);
    }
}
