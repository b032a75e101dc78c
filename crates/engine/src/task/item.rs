//! One pass of the pipeline: the whole task, or one item of its loop.

use std::sync::Arc;
use std::time::Instant;

use fleetplay_context::activity::Activity;
use fleetplay_context::{StatedWaits, Status, TaskLimits, Who};
use fleetplay_model::{Include, Keywords, Task, TaskKind};
use fleetplay_template::Scope;
use fleetplay_value::{Map, Result, map};
use parking_lot::Mutex;

use super::{TaskRun, attempts};
use crate::actions::{AddedHosts, Queueing};
use crate::plan::Due;
use crate::result::{Effect, TaskResult};
use crate::resume::Intents;
use crate::steering::Running;

pub struct ItemRun<'a> {
    pub of: &'a TaskRun,
    pub who: Who,
    pub scope: Scope,
    pub activity: &'a Arc<Activity>,
    pub running: &'a Arc<Running>,
    /// The loop's variables.
    pub item: Map,
    pub item_count: usize,
    pub task_started: Instant,
    pub intents: Option<Arc<Intents>>,
    pub queueing: Option<Arc<Queueing>>,
    pub added_hosts: Option<Arc<AddedHosts>>,
    pub flags: Flags,
}

/// The flags that have been rendered. Several stages ask for one, and a lookup in it must run once.
pub type Flags = Mutex<Vec<(&'static str, Result<Option<bool>>)>>;

impl<'a> ItemRun<'a> {
    pub fn whole(of: &'a TaskRun, who: Who, scope: Scope, running: &'a Arc<Running>, task_started: Instant) -> Self {
        let activity = &running.activity;
        let intents = of.record.intents(&who.host, None);
        let (item, queueing, added_hosts, flags) = Default::default();
        Self {
            of,
            who,
            scope,
            activity,
            running,
            item,
            item_count: 1,
            task_started,
            intents,
            queueing,
            added_hosts,
            flags,
        }
    }

    pub fn keywords(&self) -> &'a Keywords {
        &self.of.task.keywords
    }

    /// Rendered in the `scope` of the first to ask.
    pub fn flag(&self, name: &'static str, scope: &Scope) -> Result<Option<bool>> {
        if let Some((_, known)) = self.flags.lock().iter().find(|(known, _)| *known == name) {
            return known.clone();
        }
        let flag = self.keywords().flag(name, scope);
        if self.keywords().has(name) {
            self.flags.lock().push((name, flag.clone()));
        }
        flag
    }

    /// When in doubt, it is.
    pub fn is_secret(&self, scope: &Scope) -> bool {
        self.flag("no_log", scope).unwrap_or(Some(true)).unwrap_or(self.of.context().settings.no_log)
    }

    pub fn has_sent(&self) -> bool {
        self.intents.as_ref().is_some_and(|intents| intents.has_sent())
    }

    /// What is rendered from here on has the task's limits.
    pub fn begin_stage(&self) {
        let (task, scope, started) = (self.of.task.clone(), self.scope.clone(), self.task_started);
        self.activity.begin_stage(move || limits(&task, &scope, started));
    }

    pub async fn run(&self) -> TaskResult {
        self.begin_stage();
        let result = self.run_if_due().await;
        self.conclude(result.unwrap_or_else(|error| TaskResult::of_error(self.who.clone(), error)), &self.scope)
    }

    async fn run_if_due(&self) -> Result<TaskResult> {
        let unmet = match self.of.plan().map(|plan| plan.due(&self.who, &self.scope)).transpose()? {
            Some(Due::Settled(result)) => return Ok(*result),
            Some(Due::No(condition)) => Some(condition),
            Some(Due::Yes) => None,
            None => self.keywords().false_condition(&self.scope)?,
        };
        if let Some(condition) = unmet {
            let fields = super::skipped::skipped_by(condition, &self.of.play.services.world, &self.scope);
            return Ok(TaskResult::new(self.who.clone(), fields));
        }
        if self.of.task.kind != TaskKind::Module {
            return self.include();
        }
        Box::pin(attempts::run(self)).await
    }

    fn include(&self) -> Result<TaskResult> {
        let mut include = Include::render(&self.of.task, &self.scope, &self.of.play.play.loader)?;
        include.params = self.item.clone().into();
        let fields = map! { "changed" => false, "include" => include.what(), "include_args" => Map::new() };
        let is_secret = self.flag("no_log", &self.scope)?.unwrap_or(self.of.context().settings.no_log);
        let label =
            self.who.item.clone().map(|label| if is_secret { "(censored due to no_log)".into() } else { label });
        Ok(TaskResult { effects: vec![Effect::Include(include, label)], ..TaskResult::new(self.who.clone(), fields) })
    }

    /// A failure that came of a limit's interrupting the controller's work is that limit's.
    pub fn or_overdue(&self, result: TaskResult) -> TaskResult {
        match self.activity.take_interruption() {
            Some(gave_up) if result.error.is_some() && result.limit.is_none() => {
                TaskResult { no_log: result.no_log, ..TaskResult::gave_up(self.of.context(), result.who, gave_up) }
            }
            _ => result,
        }
    }

    /// Adds what the plan and the keywords say of the result: whether it is secret, and whether a failure counts.
    pub fn conclude(&self, result: TaskResult, scope: &Scope) -> TaskResult {
        let mut result = self.or_overdue(result);
        if let Some(plan) = self.of.plan() {
            result = plan.excuse(result, scope);
        }
        let excuse = if result.status == Status::Unreachable { "ignore_unreachable" } else { "ignore_errors" };
        let is_ignored = if result.is_bad() { self.flag(excuse, scope) } else { Ok(None) };
        result.no_log |= self.is_secret(scope);
        match is_ignored {
            Ok(is_ignored) => TaskResult { is_ignored: is_ignored == Some(true) && !result.is_final, ..result },
            Err(error) => {
                let failure = TaskResult::of_error(result.who, error);
                let failure = match self.of.plan() {
                    Some(plan) => plan.excuse(failure, scope),
                    None => failure,
                };
                TaskResult { no_log: result.no_log, ..failure }
            }
        }
    }
}

/// For work before the task's own limits are settled. A mistake in one of them is reported then.
pub fn limits(task: &Task, scope: &Scope, started: Instant) -> TaskLimits {
    let timeout = task.keywords.timeout(scope).unwrap_or_default();
    let by_flags = |_| TaskLimits { timeout, ..TaskLimits::of_flags(&scope.context().settings.limits) };
    scope.limits(timeout, StatedWaits::default(), started).unwrap_or_else(by_flags)
}
