//! One task on one host, as a pipeline: loop, when, arguments, attempts, judgement.

mod attempts;
mod diagnose;
mod effects;
mod item;
mod loop_progress;
mod loops;
mod pipelining;
mod prepare;
pub mod register;
mod skipped;
mod steered;

use std::sync::Arc;
use std::time::Instant;

use fleetplay_context::activity;
use fleetplay_context::{Lost, RunContext, Status, TaskInfo};
use fleetplay_model::vars::TaskVars;
use fleetplay_model::{Play, Task, TaskKind};
use fleetplay_value::{Result, Value, map};
use tracing::Instrument;

use crate::actions::{Resolved, Services};
use crate::plan::{Ledger, Plan, PlannedTask};
use crate::result::TaskResult;
use crate::resume::{PlayRecord, TaskRecord};
use crate::steering::{Running, Verdict};
use item::ItemRun;
use loop_progress::LoopProgress;
use steered::Next;
pub use steered::Turn;

/// What the tasks of one batch of a play share.
pub struct PlayRun {
    pub services: Arc<Services>,
    pub play: Arc<Play>,
    pub record: PlayRecord,
    /// Only in `fleetplay plan`.
    pub plan: Option<Arc<Plan>>,
    /// Only in `run --plan`.
    pub held_to: Option<Arc<Ledger>>,
}

/// One start of a task: what its hosts share.
pub struct TaskRun {
    play: Arc<PlayRun>,
    task: Arc<Task>,
    info: Arc<TaskInfo>,
    vars: Arc<TaskVars>,
    /// `None` for an include, and if the module's name is a template.
    module: Option<Result<Resolved>>,
    record: TaskRecord,
}

impl PlayRun {
    /// The task's module, if that is the same for all hosts.
    pub fn module_of(&self, task: &Task) -> Option<Result<Resolved>> {
        let is_known = task.kind == TaskKind::Module && !task.action.is_template();
        is_known.then(|| self.services.modules.resolve(&task.action, &task.keywords.collections()))
    }
}

impl TaskRun {
    pub fn new(
        play: &Arc<PlayRun>,
        task: &Arc<Task>,
        info: Arc<TaskInfo>,
        vars: Arc<TaskVars>,
        module: Option<Result<Resolved>>,
    ) -> Arc<Self> {
        let record = play.record.of_task(task, module.as_ref().and_then(|module| module.as_ref().ok()));
        Arc::new(Self { play: play.clone(), task: task.clone(), info, vars, module, record })
    }

    /// Runs the task once for one host, apart from all others. Whatever becomes of that work, there is a result.
    async fn once(
        self: &Arc<Self>,
        running: &Arc<Running>,
        progress: &Arc<LoopProgress>,
        turn: &Turn<'_>,
    ) -> (TaskResult, Next) {
        let span = tracing::debug_span!("host", name = running.who.host.as_str());
        let span = tracing::debug_span!(parent: &span, "task", name = self.info.name, at = %self.info.origin);
        let work = self.clone().whole(running.clone(), progress.clone(), turn.is_rescued).instrument(span);
        let ended = turn.supervisor.spawn(running.activity.clone(), work).await;
        ended.unwrap_or_else(|lost| self.lost(running, lost, turn.is_rescued))
    }

    async fn whole(
        self: Arc<Self>,
        running: Arc<Running>,
        progress: Arc<LoopProgress>,
        is_rescued: bool,
    ) -> (TaskResult, Next) {
        let (mut who, activity) = (running.who.clone(), &running.activity);
        let (started, task, project) = (Instant::now(), self.task.clone(), self.play.services.world.project.clone());
        activity.begin_stage(move || item::limits(&task, &project.extra_scope(), started));
        let scope = match self.vars.for_host(&who.host) {
            Ok(scope) => match self.plan() {
                Some(plan) => plan.scope(&scope),
                None => scope,
            },
            Err(error) => {
                let mut result = TaskResult::of_error(who, error);
                let next = self.what_next(&running, &mut result, is_rescued);
                return (result, next);
            }
        };
        who.no_log = who.no_log && self.task.keywords.may_be_secret(&scope);
        activity.set_no_log(who.no_log);
        let whole = ItemRun::whole(&self, who, scope, &running, started);
        let mut result = match &self.task.looping {
            Some(looping) => Box::pin(loops::run(looping, &whole, &progress, is_rescued)).await,
            None => whole.run().await,
        };
        result.deprecations = deprecations(&whole);
        let next = self.what_next(&running, &mut result, is_rescued);
        if next == Next::Steered(Verdict::Fail) {
            result = whole.conclude(result, &whole.scope);
        }
        self.put_on_record(&result, next, whole.has_sent());
        if let Some(plan) = self.plan() {
            plan.note(&result, &whole.scope);
        }
        if result.status == Status::Failed && !matches!(next, Next::Steered(Verdict::Skip | Verdict::Retry)) {
            Box::pin(diagnose::run(&whole, &mut result)).await;
        }
        tracing::debug!(status = ?result.status, "ended");
        (result, next)
    }

    /// The result of work that is stuck or has panicked. The host's variables may be the cause, so they are not asked.
    fn lost(&self, running: &Running, lost: Lost, is_rescued: bool) -> (TaskResult, Next) {
        let who = running.who.clone();
        let (scope, keywords) = (self.play.services.world.project.extra_scope(), &self.task.keywords);
        let mut result = match lost {
            Lost::Abandoned(gave_up) => TaskResult::gave_up(self.context(), who, gave_up),
            Lost::Panicked(report) => TaskResult { is_final: true, ..TaskResult::of_error(who, report) },
        };
        let ignores_errors = activity::without_effects(|| keywords.flag("ignore_errors", &scope).ok()?).flatten();
        result.no_log = keywords.may_be_secret(&scope);
        result.is_ignored = !result.is_final && ignores_errors == Some(true);
        let next = self.what_next(running, &mut result, is_rescued);
        result.is_ignored |= next == Next::Steered(Verdict::Fail) && ignores_errors == Some(true);
        self.put_on_record(&result, next, true);
        (result, next)
    }

    fn context(&self) -> &RunContext {
        self.play.services.world.context()
    }

    fn known_module(&self) -> Option<&Resolved> {
        self.module.as_ref()?.as_ref().ok()
    }

    fn plan(&self) -> Option<PlannedTask<'_>> {
        Some(PlannedTask {
            plan: self.play.plan.as_ref()?,
            play: &self.play.play,
            task: &self.task,
            info: &self.info,
            module: self.known_module(),
        })
    }
}

fn deprecations(whole: &ItemRun) -> Option<Value> {
    let found = whole.activity.take_deprecations();
    let stated = || whole.scope.get("ansible_deprecation_warnings").ok().flatten().and_then(|wanted| wanted.to_bool());
    let are_wanted = !found.is_empty() && stated().unwrap_or(whole.of.context().settings.display.deprecation_warnings);
    are_wanted.then(|| found.into_iter().map(|msg| map! { "msg" => msg }).collect())
}
