//! What `plan` adds to check mode: it tells what cannot be simulated from what is skipped, and follows the consequences.
//!
//! Native modules see what earlier tasks would have done through the host's forecast, and say when that leaves a doubt.
//! A result that is not known is registered as `Value::NotKnownYet`. Whatever reads it fails, through however many
//! variables and files, and that failure is turned into "depends on it". The pipeline meets all this in `PlannedTask`.

mod arguments;
mod attempt;
mod check_mode;
mod hidden;
mod implied;
mod ledger;
mod words;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use fleetplay_context::{Changes, Doubt, Outlook, Status, TaskInfo, Who, activity};
use fleetplay_model::vars::Source;
use fleetplay_model::{Include, Play, Task, TaskKind};
use fleetplay_template::Scope;
use fleetplay_value::{Error, ErrorKind, Map, Subject, Text, Value, map};
use fleetplay_wire::Traits;
use parking_lot::Mutex;

use crate::actions::{Call, HostForecast, Resolved};
use crate::result::fields::says;
use crate::result::{Effect, Grounds, TaskResult};
use check_mode::CHECK_MODE;
pub use check_mode::{Due, meta_condition};
use ledger::Gap;
pub use ledger::{Ledger, Listed, UnknownInclude};

const CONTROLLER: [&str; 2] = ["localhost", "127.0.0.1"];

/// What a real run would have done to a host by now.
#[derive(Default)]
struct Pending {
    /// The latest task that would change it.
    change: String,
    /// Registered since the first such task from the host as it is, so a real run may see other values.
    stale: HashSet<String>,
}

/// What a plan has learned so far.
#[derive(Default)]
pub struct Plan {
    forecasts: Mutex<HashMap<Text, Arc<HostForecast>>>,
    pending: Mutex<HashMap<Text, Pending>>,
    /// The latest task that was not simulated on each host and may define variables of any name.
    definers: Mutex<HashMap<Text, String>>,
    /// The latest that has registered a change from check mode, whose result lacks fields that it has in a run.
    abridged: Mutex<HashMap<Text, String>>,
    hidden: hidden::HiddenFiles,
    ledger: Option<Arc<Ledger>>,
}

impl Plan {
    pub fn new(ledger: Option<Arc<Ledger>>) -> Self {
        Self { ledger, ..Self::default() }
    }

    fn forecast(&self, host: &Text) -> Arc<HostForecast> {
        self.forecasts.lock().entry(host.clone()).or_default().clone()
    }

    /// The result of a `meta` task whose condition failed with `error`, if that is for want of what is not known.
    pub fn open_meta(&self, who: &Who, error: &Error) -> Option<TaskResult> {
        let text = format!("the result of \"{}\"; this plan goes on as if it were skipped", missing_result(error)?);
        let outlook = Outlook { kind: Doubt::Depends, text, changes: Changes::Maybe, may_notify: Vec::new() };
        Some(TaskResult { outlook: Some(outlook.into()), ..TaskResult::new(who.clone(), map! { "changed" => false }) })
    }
}

/// One task of a plan.
pub struct PlannedTask<'a> {
    pub plan: &'a Plan,
    pub play: &'a Arc<Play>,
    pub task: &'a Arc<Task>,
    pub info: &'a TaskInfo,
    /// `None` for an include, and if its name is a template.
    pub module: Option<&'a Resolved>,
}

impl PlannedTask<'_> {
    /// Retrying is of no use while what the task waits for has only been planned.
    pub fn waits_in_vain(&self, call: &Call, unmet: &Value) -> Option<TaskResult> {
        let earlier = after_change(&self.earlier_change(&call.who)?);
        let now = if unmet.is_null() { "it fails".into() } else { format!("`{unmet}` does not hold") };
        Some(self.depends(&call.who, &call.scope, format!("{earlier}\nas the host is now: {now}")))
    }

    /// Takes back a failure of the task's templates or conditions that comes from what the plan left undone.
    pub fn excuse(&self, result: TaskResult, scope: &Scope) -> TaskResult {
        if result.status != Status::Failed || result.is_final {
            return result;
        }
        let (who, error) = (&result.who, result.error.as_ref());
        match error.and_then(missing_result) {
            Some(CHECK_MODE) => {
                return self.depends(who, scope, format!("`{CHECK_MODE}`, which is false only in the run"));
            }
            Some(source) => return self.depends(who, scope, format!("the result of \"{source}\"")),
            None => {}
        }
        let message = result.fields.get("msg").map(Value::to_string).unwrap_or_default();
        if let Some(error) = error.filter(|error| error.kind() == ErrorKind::Undefined) {
            let definer = self.plan.definers.lock().get(&who.host).cloned();
            if let Some(source) = definer {
                return self.depends(who, scope, format!("the variables of \"{source}\"\nwithout them: {message}"));
            }
            let abridged = self.plan.abridged.lock().get(&who.host).cloned();
            if let Some(source) = abridged.filter(|_| matches!(error.subject(), Some(Subject::Attribute(_)))) {
                return self.depends(who, scope, format!("the whole result of \"{source}\"\nwithout it: {message}"));
            }
        }
        // A lookup or a `src` may miss a file that an earlier task would put on the controller.
        let writer = CONTROLLER.iter().find_map(|name| self.plan.forecast(&(*name).into()).latest(|_| true));
        if let Some(writer) = writer
            .filter(|_| error.is_some_and(|error| !matches!(error.kind(), ErrorKind::Undefined | ErrorKind::Parse)))
        {
            return self.depends(
                who,
                scope,
                format!("what \"{writer}\" leaves on the controller\nwithout it: {message}"),
            );
        }
        let is_judged = says(&result.fields, "failed_when_result") && !result.is_foreseen;
        match self.earlier_change(who) {
            Some(earlier) if is_judged || self.reads_stale_result(&who.host) => {
                let now = if message.is_empty() { "`failed_when` holds" } else { &message };
                self.depends(who, scope, format!("{}\nas the host is now: {now}", after_change(&earlier)))
            }
            _ => result,
        }
    }

    /// Called with the result of each item. Of one that was not even tried, it notes what can still be told.
    pub fn note_item(&self, result: &TaskResult, scope: &Scope) {
        if result.no_log {
            hidden::mask_values(scope.context(), result);
        }
        let Some(outlook) = &result.outlook else { return };
        let (who, is_include) = (&result.who, self.task.kind != TaskKind::Module);
        if let Some(ledger) = &self.plan.ledger {
            if is_include || !outlook.may_notify.is_empty() {
                ledger.note_gap(&who.host, if is_include { Gap::Tasks } else { Gap::Handlers });
            }
            if !result.is_foreseen && !self.traits().only_reads {
                let (written, environment) = (self.task.written_args(), self.task.keywords.entries("environment"));
                let known: Value =
                    written.values().chain(environment).map(|value| render_harmlessly(scope, value)).collect();
                ledger.note_untried(who, &known, result.no_log || scope.context().secrets.occur_in_value(&known));
            }
            self.read_sources(scope);
            if is_include {
                let target = activity::without_effects(|| Include::render(self.task, scope, &self.play.loader).ok());
                ledger.note_include(UnknownInclude {
                    play: self.play.clone(),
                    task: self.task.clone(),
                    target: target.flatten(),
                });
            }
        }
        if result.is_foreseen || outlook.changes == Changes::No {
            return;
        }
        let written = self.task.written_args();
        let tells = |name: &str| words::is_telling(name) || implied::ARGUMENTS.contains(&name);
        let telling = written.iter().filter(|(name, _)| !is_include && name.as_str().is_some_and(tells));
        let args: Map = telling.filter_map(|(name, value)| Some((name, render_harmlessly(scope, value)?))).collect();
        let delegate = activity::without_effects(|| self.task.keywords.delegate(scope).ok()?).flatten();
        self.blur(&self.plan.forecast(delegate.as_ref().unwrap_or(&who.host)), &args);
    }

    /// A saved plan stands for the files that it has read, and an unknown task has not come to its own.
    fn read_sources(&self, scope: &Scope) {
        let written = self.task.written_args();
        let stated = ["src", "file", "_raw_params", "cmd"]
            .iter()
            .filter_map(|name| render_harmlessly(scope, written.get(name)?));
        for name in stated.map(|value| value.to_string()) {
            let name = name.split_whitespace().next().unwrap_or_default();
            // A command's first word is a program on the host.
            let is_on_host = name.starts_with('/') && self.task.kind == TaskKind::Module;
            let found =
                ["tasks", "templates", "files"].map(|folder| fleetplay_template::find_file(scope, folder, name).ok());
            for path in found.iter().flatten().filter(|_| !is_on_host && !name.is_empty()) {
                // Only `src` may be a folder. A command's first word may happen to name one.
                note_files(scope, path, if written.contains("src") { DEEPEST } else { 0 });
            }
        }
    }

    /// Called with the result of the whole task.
    pub fn note(&self, result: &TaskResult, scope: &Scope) {
        let (host, name) = (&result.who.host, &self.info.name);
        self.note_item(result, scope);
        if let Some(ledger) = &self.plan.ledger {
            ledger.note_task(&result.who);
        }
        let reads_variables = self.module.is_some_and(|module| module.sets() == Some(Source::IncludeVars));
        let defines = self.task.kind != TaskKind::Module || reads_variables || self.traits().gathers_facts;
        if defines && result.is_not_known && result.effects.is_empty() {
            self.plan.definers.lock().insert(host.clone(), name.clone());
        }
        let is_open = result.is_not_known && self.may_change() != Changes::No;
        let is_open = is_open && result.outlook.as_ref().is_none_or(|outlook| outlook.changes != Changes::No);
        let would_change = self.info.check_mode && result.status == Status::Changed;
        if would_change && self.task.keywords.has("register") {
            self.plan.abridged.lock().insert(host.clone(), name.clone());
        }
        let mut all = self.plan.pending.lock();
        if let Some(pending) = all.get_mut(host) {
            for name in self.task.keywords.registered_names().map(Value::to_string) {
                _ = if result.is_foreseen { pending.stale.remove(&name) } else { pending.stale.insert(name) };
            }
        }
        if is_open || would_change {
            all.entry(result.who.delegate.as_ref().unwrap_or(host).clone()).or_default().change = name.clone();
        }
    }

    fn traits(&self) -> Traits {
        self.module.map_or(Traits::NONE, Resolved::traits)
    }

    /// Whether this is an `assert` or a `fail` that judges what was read from a host that is yet to be changed.
    fn reads_stale_result(&self, host: &Text) -> bool {
        let Some(action) = self.module.and_then(Resolved::action).filter(|action| action.passes_judgement) else {
            return false;
        };
        let own = action.conditions.and_then(|name| self.task.written_args().remove(name)).unwrap_or_default();
        let conditions: Vec<_> =
            self.task.keywords.entries("when").chain(own.as_items()).map(Value::to_string).collect();
        let mut words = conditions.iter().flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_'));
        self.plan.pending.lock().get(host).is_some_and(|pending| words.any(|word| pending.stale.contains(word)))
    }

    fn may_change(&self) -> Changes {
        if self.traits().only_reads || never_changes(self.task) { Changes::No } else { Changes::Maybe }
    }

    fn earlier_change(&self, who: &Who) -> Option<String> {
        let all = self.plan.pending.lock();
        Some(who.delegate.iter().chain([&who.host]).find_map(|host| all.get(host))?.change.clone())
    }

    fn depends(&self, who: &Who, scope: &Scope, mut on: String) -> TaskResult {
        if self.task.kind != TaskKind::Module {
            on += "; the tasks that it includes are not in this plan";
        }
        if self.may_change() != Changes::No {
            on += &format!("\nthe task: {}", self.what_it_is_given(scope));
        }
        let mut result = self.not_known(who, scope, Doubt::Depends, on, self.may_change());
        if self.module.is_some_and(|module| module.sets() == Some(Source::Set)) {
            let (written, value) = (self.task.written_args(), result.registered());
            let names = written.keys().filter(|name| name.as_str() != Some("cacheable"));
            let variables: Map = names.map(|name| (name, &value)).collect();
            result.effects.push(Effect::Variables { source: Source::Set, variables: variables.into(), delegate: None });
        }
        result
    }

    fn not_known(&self, who: &Who, scope: &Scope, kind: Doubt, text: String, changes: Changes) -> TaskResult {
        let notified =
            if changes == Changes::No { None } else { self.task.keywords.value("notify", scope).ok().flatten() };
        let may_notify = notified.iter().flat_map(Value::as_items).flat_map(Value::as_items).map(Value::to_string);
        let outlook = Some(Outlook { kind, text, changes, may_notify: may_notify.collect() }.into());
        let fields = map! { "changed" => false, "failed" => false };
        TaskResult { outlook, is_not_known: true, ..TaskResult::new(who.clone(), fields) }
    }
}

fn never_changes(task: &Task) -> bool {
    task.keywords.entries("changed_when").any(|condition| condition.to_bool() == Some(false))
}

/// Stops a loop of symbolic links.
const DEEPEST: usize = 16;

fn note_files(scope: &Scope, path: &std::path::Path, depth: usize) {
    if path.is_file() {
        return scope.context().note_file_read(path);
    }
    for entry in path.read_dir().into_iter().flatten().flatten().filter(|_| depth > 0) {
        note_files(scope, &entry.path(), depth - 1);
    }
}

fn render_harmlessly(scope: &Scope, value: &Value) -> Option<Value> {
    activity::without_effects(|| scope.render(value).ok()?)?
}

/// The task whose result was read too early.
fn missing_result(error: &Error) -> Option<&str> {
    match error.subject()? {
        Subject::ResultOf(task) => Some(task),
        _ => None,
    }
}

/// Whether it was skipped for that, and not for a reason that holds in a real run too, such as `creates`.
fn lacks_check_mode(call: &Call, result: &TaskResult) -> bool {
    let knows_why = result.grounds == Some(Grounds::Certain)
        || call.resolved.spec().is_some_and(|module| {
            let is_guard =
                |name| matches!(name, "creates" | "removes") && call.args.get(name).is_some_and(Value::is_truthy);
            module.check_mode && (!module.traits.runs_command || module.params().any(|param| is_guard(param.name)))
        });
    result.status == Status::Skipped && !result.fields.contains("skipped_reason") && !knows_why
}

fn after_change(earlier: &str) -> String {
    format!("\"{earlier}\" or an earlier change")
}
