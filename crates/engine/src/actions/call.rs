//! One use of a module on one host, and all that an action can do with that host.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use fleetplay_context::settings::{Live, Settings};
use fleetplay_context::{Event, RunContext, TaskLimits, Wait, Who};
use fleetplay_model::inventory::NewHost;
use fleetplay_model::{Keywords, Task, World};
use fleetplay_modules::builtin;
use fleetplay_modules::module::Module;
use fleetplay_template::Scope;
use fleetplay_transport::{Progress, Request, Target, Transport, Unreachable};
use fleetplay_value::{Error, Map, Result, Text, Value};
use fleetplay_wire::{End, FailureKind, Job, Limit, ModuleSpec, Object, Steer};
use parking_lot::Mutex;

use super::defaults::module_defaults;
use super::forecast::Foresight;
use super::foreign::ForeignModules;
use super::held_output::HeldOutput;
use super::job_recorder::JobRecorder;
use super::queueing::Queueing;
use super::resolve::{self, Modules, Resolved, native};
use super::without_agent;
use crate::result::{Cut, Grounds};

use crate::steering::{Running, Steering};
use crate::target::{Connection, ConnectionKeywords};

/// A module that failed has a result too, which says `failed`.
pub type Outcome = Result<Map, NoResult>;

/// Why there is no result.
#[derive(Debug)]
pub enum NoResult {
    Error(Error),
    Unreachable(Unreachable),
    CutShort(Box<Cut>),
    /// A native module has changed nothing, and asks for Ansible's own. With its failure, for when there is none.
    NeedsPython(Map),
}

impl From<Error> for NoResult {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl From<Unreachable> for NoResult {
    fn from(why: Unreachable) -> Self {
        Self::Unreachable(why)
    }
}

/// What every task of a run works with.
pub struct Services {
    pub world: Arc<World>,
    pub modules: Arc<Modules>,
    pub transport: Arc<dyn Transport>,
    pub(crate) steering: Steering,
    /// The template behind `ansible_delegated_vars`. A text keeps what it was compiled to, so it is the run's own.
    pub delegated_vars: OnceLock<Text>,
}

/// The way to the host that a task runs on. It is worked out only if the task goes there.
pub struct Route {
    pub host: Text,
    /// The variables of that host.
    scope: Scope,
    keywords: OnceLock<Result<ConnectionKeywords>>,
    target: OnceLock<Result<Target>>,
}

impl Route {
    pub fn new(host: &Text, scope: Scope) -> Self {
        Self { host: host.clone(), scope, keywords: OnceLock::new(), target: OnceLock::new() }
    }

    /// Keywords are rendered with the variables of the task's own host, in `own`.
    fn connection(&self, keywords: &Keywords, own: &Scope) -> Result<Connection<'_>> {
        let keywords =
            self.keywords.get_or_init(|| ConnectionKeywords::render(keywords, own)).as_ref().map_err(Error::clone)?;
        Ok(Connection { host: &self.host, scope: &self.scope, keywords })
    }

    pub fn target(&self, keywords: &Keywords, own: &Scope) -> Result<&Target> {
        self.target.get_or_init(|| self.connection(keywords, own)?.target()).as_ref().map_err(Error::clone)
    }
}

pub struct Call {
    pub who: Who,
    /// As the author wrote it.
    pub name: Text,
    pub resolved: Resolved,
    /// Rendered. Free-form text is `_raw_params`.
    pub args: Map,
    pub scope: Scope,
    pub check_mode: bool,
    /// Whether that comes from the task, and so holds in a real run too.
    pub states_check_mode: bool,
    pub diff: bool,
    pub no_log: bool,
    pub delegate_facts: bool,
    pub collections: Vec<String>,
    pub environment: Vec<(String, String)>,
    /// The task's `async:`.
    pub background: Option<u64>,
    pub limits: TaskLimits,
    pub task: Arc<Task>,
    pub route: Route,
    pub(crate) live: Live,
    /// Only for a task with `register`, under `Live::Auto`.
    pub(crate) held_output: Option<Arc<HeldOutput>>,
    pub(crate) services: Arc<Services>,
    pub(crate) running: Arc<Running>,
    /// Where jobs are put on record, for `resume`.
    pub(crate) intents: Option<Arc<dyn JobRecorder>>,
    pub(crate) queueing: Option<Arc<Queueing>>,
    /// What the earlier items of a loop will add to the inventory, by name.
    pub(crate) added_hosts: Option<Arc<AddedHosts>>,
    /// Those of the latest job, or the action's own.
    pub(crate) grounds: Mutex<Option<Grounds>>,
    /// Only in a plan.
    pub(crate) foresight: Option<Foresight>,
}

pub type AddedHosts = Mutex<HashMap<String, Vec<NewHost>>>;

impl Call {
    pub fn context(&self) -> &RunContext {
        self.services.world.context()
    }

    pub fn settings(&self) -> &Settings {
        self.services.world.settings()
    }

    pub(crate) fn foreign(&self) -> &dyn ForeignModules {
        &*self.services.modules.foreign
    }

    /// Runs a module on the host, natively if it can be. Never an action.
    pub async fn module(&self, name: &str, args: &Map) -> Outcome {
        let mut all = Map::new();
        if self.resolved.is(|action| action.stands_in) && self.task.keywords.has("module_defaults") {
            all = module_defaults(name, &self.task.keywords, &self.scope, &self.services.modules)?;
        }
        all.extend(args);
        let foreign = match (self.foreign().find_own(name, &[])?, native(name)) {
            (Some(own), _) => own,
            (None, Some(module)) => return self.native(module, &all).await,
            (None, None) => self.foreign().find(name, &self.collections)?.ok_or_else(|| resolve::unknown(name))?,
        };
        self.foreign().run_module(&foreign, self, &all).await
    }

    /// For an action that `ignores_others`. Real playbooks give `fetch` a `mode`, and `raw` a `creates`.
    pub(super) fn args_among(&self, known: &[&str]) -> Map {
        let mut args = self.args.clone();
        args.retain(|name, _| name.as_str().is_some_and(|name| known.contains(&name)));
        if let Some(ignored) = self.args.keys().find(|name| args.get_by(name).is_none()) {
            let action = self.name.rsplit('.').next().unwrap_or_default();
            let warning = format!("{action} has no argument `{ignored}`, and ignores it as Ansible does");
            self.context().warn(Error::new(warning).at(ignored.origin()));
        }
        args
    }

    pub(super) async fn native(&self, module: &ModuleSpec, args: &Map) -> Outcome {
        let name = module.names[0];
        let Some(lacking) = module.lacks.iter().find(|name| args.get(name).is_some_and(|value| !value.is_null()))
        else {
            let outcome = self.send(self.request_for(module, args)).await;
            return without_agent::redo_module(self, name, args, outcome).await;
        };
        let why = format!("the native {name} lacks the argument `{lacking}`");
        self.foreign().run_module(&*without_agent::counterpart(self, name, &why)?, self, args).await
    }

    /// A job with the task's environment, limits and modes.
    pub fn request(&self, module: &Module, args: &Map) -> Request {
        self.request_for(&module.spec, args)
    }

    pub fn request_for(&self, module: &ModuleSpec, args: &Map) -> Request {
        self.hide_secret_arguments(module, args);
        let job = Job {
            module: module.name(),
            args: args.to_json(),
            check_mode: self.check_mode,
            diff: self.diff,
            no_log: self.no_log,
            environment: self.environment.clone(),
            limits: self.limits.left(),
            background: self.background,
            ..Job::default()
        };
        Request { job, traits: module.traits, ..Request::default() }
    }

    pub(crate) fn hide_secret_arguments(&self, module: &ModuleSpec, args: &Map) {
        let secret_names = module.params().filter(|param| param.secret).flat_map(|param| param.names());
        for secret in secret_names.filter_map(|name| args.get(name)?.as_str()) {
            self.context().secrets.remember(secret);
        }
    }

    pub async fn send(&self, request: Request) -> Outcome {
        self.send_to(self.target()?, request).await
    }

    pub async fn send_to(&self, target: &Target, request: Request) -> Outcome {
        match &self.foresight {
            Some(foresight) => Box::pin(foresight.send(self, target, request)).await,
            None => self.send_once(target, request, true).await,
        }
    }

    pub(super) async fn send_once(&self, target: &Target, mut request: Request, may_queue: bool) -> Outcome {
        let (context, cancel) = (self.context(), &self.running.activity.cancel);
        if cancel.is_cancelled() {
            return Err(self.cut(Limit::Cancelled));
        }
        if let Some(queueing) = self.queueing.as_ref().filter(|_| may_queue) {
            queueing.join(target, &mut request, &self.running.activity)?;
        }
        let is_foreign = builtin::foreign::ALL.iter().any(|own| own.spec.is_named(&request.job.module));
        if !is_foreign {
            context.detail(2, || format!("<{}> {} runs natively", self.route.host, request.job.module));
        }
        let (is_live, who) = (!request.job.no_log && self.live != Live::Never, || self.who.clone());
        let since_request = self.limits.extension.hereafter();
        let watch = |progress| match progress {
            Progress::Following(job) => {
                // The time that was given while the job waited for its login.
                if !since_request.get().is_zero() {
                    drop(job.steer(Steer { more_time: since_request.get(), ..Steer::default() }));
                }
                self.running.note_job(job, !is_live || self.held_output.is_some());
            }
            Progress::Output(stream, data) if is_live => self.show(Event::Output { who: who(), stream, data }),
            Progress::Dropped(stream, bytes) if is_live => {
                self.show(Event::OutputDropped { who: who(), stream, bytes })
            }
            Progress::Truncated(truncation) if self.no_log => context.warn_of_truncation(&self.who, truncation),
            Progress::Output(..) | Progress::Dropped(..) | Progress::Truncated(_) => {}
            Progress::Sending(ticket) => {
                if let Some(queueing) = &self.queueing {
                    queueing.note_sent(target, ticket);
                }
            }
            Progress::Notice(mut evidence) => {
                if !is_live || self.held_output.as_ref().is_some_and(|held| !held.is_empty()) {
                    evidence.last_output = None;
                }
                self.running.note_shown();
                context.emit(Event::Notice { who: who(), evidence });
            }
            Progress::Waiting { what, elapsed } => {
                self.running.note_wait(Some(&what));
                context.tell_of_link(&self.who, what, elapsed);
            }
        };
        let transport = &*self.services.transport;
        let end = match &self.intents {
            Some(intents) => intents.run(transport, target, request, &watch, cancel).await,
            None => transport.run(target, request, &watch, cancel).await,
        };
        let end = end?;
        *self.grounds.lock() = match end {
            End::Failure(_, FailureKind::Missing(missing)) => Some(Grounds::Missing(missing)),
            _ => is_foreign.then_some(Grounds::Unknown),
        };
        match end {
            End::Failure(fields, FailureKind::NeedsPython) => Err(NoResult::NeedsPython(self.take_in(fields))),
            End::Result(fields) | End::Failure(fields, _) => Ok(self.take_in(fields)),
            End::StaleLogin => unreachable!("the transport sends such a job again"),
            End::CutShort { limit, evidence, fate, stdout, stderr } => {
                Err(NoResult::CutShort(Box::new(Cut { limit, evidence, fate, stdout, stderr })))
            }
        }
    }

    pub fn target(&self) -> Result<&Target> {
        self.route.target(&self.task.keywords, &self.scope)
    }

    /// The parts of the target, for plugins that look at them.
    pub fn connection(&self) -> Result<Connection<'_>> {
        self.route.connection(&self.task.keywords, &self.scope)
    }

    /// A variable of the host that the task runs on: the delegate, if there is one.
    pub fn host_variable(&self, name: &str) -> Result<Option<Value>> {
        self.route.scope.get(name)
    }

    /// One fact of that host. It leaves the others alone, of which a plan may not know some.
    pub fn host_fact(&self, name: &str) -> Result<Option<Value>> {
        let facts = self.route.scope.variables().get("ansible_facts")?;
        let fact = facts.as_ref().and_then(Value::as_map).and_then(|facts| facts.get(name));
        match fact {
            Some(fact) => self.route.scope.render(fact),
            None => Ok(self.host_variable("ansible_facts").ok().flatten().and_then(|facts| facts.get(name).cloned())),
        }
    }

    pub async fn reset_connection(&self) {
        if let Ok(target) = self.target() {
            self.services.transport.reset(target).await;
        }
    }

    /// Waits within the task's limits, for something that is rightly quiet. `what` follows "waiting for".
    pub async fn wait<T>(&self, what: &str, work: impl Future<Output = T>) -> Result<T, NoResult> {
        self.wait_within(TaskLimits { stall: None, ..self.limits.clone() }, what, work).await
    }

    pub async fn wait_within<T>(
        &self,
        limits: TaskLimits,
        what: &str,
        work: impl Future<Output = T>,
    ) -> Result<T, NoResult> {
        let mut wait = Wait::new(self.context(), Some(self.who.clone()), what, limits);
        self.running.note_wait(Some(what));
        let waited = wait.on(work).await;
        self.running.note_wait(None);
        waited.map_err(|gave_up| self.cut(gave_up.limit))
    }

    /// The end of work that had no process on the host.
    pub fn cut(&self, limit: Limit) -> NoResult {
        let since = if limit == Limit::Budget { self.limits.task_started } else { self.limits.attempt_started };
        NoResult::CutShort(Box::new(Cut::on_controller(limit, since.elapsed())))
    }

    /// Says why the task is about to fail or be skipped.
    pub fn give_grounds(&self, grounds: Grounds) {
        *self.grounds.lock() = Some(grounds);
    }

    pub fn say(&self, text: impl Into<String>) {
        self.context().emit(Event::Said { who: self.who.clone(), text: text.into() });
    }

    fn show(&self, output: Event) {
        match &self.held_output {
            Some(held) => held.hold(output),
            None => self.context().emit(output),
        }
    }

    /// For an attempt that has ended badly, before that is reported.
    pub(crate) fn show_held_output(&self) {
        if let Some(held) = &self.held_output {
            held.show_all();
        }
    }

    /// A host's result.
    fn take_in(&self, mut fields: Object) -> Map {
        if let Some(secrets) = fields.get_mut(fleetplay_wire::NEW_SECRETS) {
            self.context().secrets.remember_values(&secrets.take().into());
        }
        if let Some((foresight, foreseen)) = self.foresight.as_ref().zip(fields.get_mut(fleetplay_wire::FORESEEN)) {
            *foresight.latest.lock() = serde_json::from_value(foreseen.take()).ok();
        }
        // To an action plugin, such fields are Ansible's own words, which are not for a host to say.
        fields.retain(|name, _| !name.starts_with("_ansible_"));
        fields.into()
    }
}
