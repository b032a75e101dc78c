//! What `plan` adds to check mode: it tells what cannot be simulated from what is skipped, and follows the consequences.
//!
//! A result that is not known is registered as `Value::NotKnownYet`. Whatever reads it fails, through however many
//! variables and files, and that failure is turned into "depends on it". The pipeline meets all this in `PlannedTask`.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use fleetplay_context::{Changes, Doubt, Outlook, Status, TaskInfo, Who};
use fleetplay_model::vars::Source;
use fleetplay_model::{Task, TaskKind};
use fleetplay_template::Scope;
use fleetplay_value::{Error, ErrorKind, Map, Text, Value, map};
use fleetplay_wire::{Missing, Traits};
use parking_lot::Mutex;

use crate::actions::{Call, Resolved};
use crate::result::fields::says;
use crate::result::{Effect, Grounds, TaskResult};

/// What a real run would have done to a host by now.
#[derive(Default)]
struct Pending {
    /// The latest task that would change it, and the latest that would install something.
    change: String,
    install: Option<String>,
    /// Registered since the first such task, so a real run may see other values.
    stale: HashSet<String>,
}

/// What a plan has learned so far.
#[derive(Default)]
pub struct Plan {
    pending: Mutex<HashMap<Text, Pending>>,
    /// The latest task that was not simulated on each host and may define variables of any name.
    definers: Mutex<HashMap<Text, String>>,
}

/// One task of a plan.
pub struct PlannedTask<'a> {
    pub plan: &'a Plan,
    pub task: &'a Task,
    pub info: &'a TaskInfo,
    /// `None` for an include, and if its name is a template.
    pub module: Option<&'a Resolved>,
}

impl PlannedTask<'_> {
    /// Stands in for a task that is not even tried in check mode.
    pub fn before_attempt(&self, call: &Call, is_async: bool) -> Option<TaskResult> {
        if !is_async && !call.resolved.is(|action| action.waits_for_user) {
            return None;
        }
        self.would_run(call, false)
    }

    /// Stands in for a task that turned out not to be simulated. Of one that was, it names what changes.
    pub fn after_attempt(&self, call: &Call, result: &mut TaskResult) -> Option<TaskResult> {
        // `creates` or `removes` has told that it would run.
        let is_guarded = result.status == Status::Changed && call.resolved.traits().runs_command;
        if (is_guarded || lacks_check_mode(call, result))
            && let Some(stand_in) = self.would_run(call, is_guarded)
        {
            return Some(stand_in);
        }
        // In check mode many modules leave out of their result what they would change.
        const FIELDS: [&str; 3] = ["dest", "path", "name"];
        if result.status == Status::Changed && !FIELDS.iter().any(|field| result.fields.contains(field)) {
            result.fields.extend(FIELDS.into_iter().find_map(|field| Some((field, call.args.get(field)?))));
        }
        None
    }

    fn would_run(&self, call: &Call, is_guarded: bool) -> Option<TaskResult> {
        let keywords = &self.task.keywords;
        // A task that states check mode is only simulated in a real run too.
        if !call.check_mode || call.states_check_mode {
            return None;
        }
        let only_reads = call.resolved.is(|action| action.only_reads_with.is_some_and(|reads| reads(&call.args)));
        let changes = match self.may_change() {
            Changes::Maybe if only_reads => Changes::No,
            Changes::Maybe if is_guarded && !keywords.has("changed_when") => Changes::Yes,
            other => other,
        };
        let is_sure = changes != Changes::No && call.resolved.traits().runs_command && !keywords.has("changed_when");
        let mut result = self.not_known(&call.who, &call.scope, Doubt::WouldRun, what_would_run(call), changes);
        if is_sure && let Some(outlook) = result.outlook.as_mut().map(Arc::make_mut) {
            result.effects.extend(outlook.may_notify.drain(..).map(Effect::Notify));
            result.set("changed", true);
        }
        Some(result)
    }

    /// Retrying is of no use while what the task waits for has only been planned.
    pub fn waits_in_vain(&self, call: &Call, unmet: &Value) -> Option<TaskResult> {
        let earlier = self.earlier_change(&call.who, false)?;
        let now = if unmet.is_null() { "it fails".into() } else { format!("`{unmet}` does not hold") };
        Some(self.depends(&call.who, &call.scope, after_change(&earlier, &now)))
    }

    /// Takes back a failure that comes from what the plan left undone.
    pub fn excuse(&self, result: TaskResult, scope: &Scope) -> TaskResult {
        if result.status != Status::Failed || result.is_final {
            return result;
        }
        let (who, error) = (&result.who, result.error.as_ref());
        if let Some(source) = error.and_then(missing_result) {
            return self.depends(who, scope, format!("the result of \"{source}\""));
        }
        let message = result.fields.get("msg").map(Value::to_string).unwrap_or_default();
        let definer = self.plan.definers.lock().get(&who.host).cloned();
        if let Some(source) = definer
            && error.is_some_and(|error| error.kind() == ErrorKind::Undefined)
        {
            return self.depends(who, scope, format!("the variables of \"{source}\"\nwithout them: {message}"));
        }
        let is_missing = error.is_none() && matches!(result.grounds, Some(Grounds::Missing(_) | Grounds::Unknown));
        let is_excusable =
            is_missing || says(&result.fields, "failed_when_result") || self.reads_stale_result(&who.host);
        match self.earlier_change(who, result.grounds == Some(Grounds::Missing(Missing::Software))) {
            Some(earlier) if is_excusable => {
                let now = if message.is_empty() { "`failed_when` holds" } else { &message };
                self.depends(who, scope, after_change(&earlier, now))
            }
            _ => result,
        }
    }

    /// Called with the result of the whole task.
    pub fn note(&self, result: &TaskResult) {
        let (host, name) = (&result.who.host, &self.info.name);
        let reads_variables = self.module.is_some_and(|module| module.sets() == Some(Source::IncludeVars));
        let defines = self.task.kind != TaskKind::Module || reads_variables || self.traits().gathers_facts;
        if defines && result.is_not_known {
            self.plan.definers.lock().insert(host.clone(), name.clone());
        }
        let is_open = result.is_not_known && self.may_change() != Changes::No;
        let is_open = is_open && result.outlook.as_ref().is_none_or(|outlook| outlook.changes != Changes::No);
        let would_change = self.info.check_mode && result.status == Status::Changed;
        let mut all = self.plan.pending.lock();
        if let Some(pending) = all.get_mut(host) {
            pending.stale.extend(self.task.keywords.all("register").map(Value::to_string));
        }
        if is_open || would_change {
            let pending = all.entry(result.who.delegate.as_ref().unwrap_or(host).clone()).or_default();
            pending.change = name.clone();
            if self.traits().installs_packages {
                pending.install = Some(name.clone());
            }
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
        let is_false = |condition: &Value| condition.to_bool() == Some(false);
        let never_changes = self.traits().only_reads || self.task.keywords.entries("changed_when").any(is_false);
        if never_changes { Changes::No } else { Changes::Maybe }
    }

    fn earlier_change(&self, who: &Who, needs_package: bool) -> Option<String> {
        let all = self.plan.pending.lock();
        let pending = who.delegate.iter().chain([&who.host]).find_map(|host| all.get(host))?;
        Some(match &pending.install {
            Some(install) if needs_package => install.clone(),
            _ => pending.change.clone(),
        })
    }

    fn depends(&self, who: &Who, scope: &Scope, mut on: String) -> TaskResult {
        if self.task.kind != TaskKind::Module {
            on += "; the tasks that it includes are not in this plan";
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

/// The result of a `meta` task whose condition failed with `error`, if that is for want of what is not known.
pub fn open_meta(who: &Who, error: &Error) -> Option<TaskResult> {
    let text = format!("the result of \"{}\"; this plan goes on as if it were skipped", missing_result(error)?);
    let outlook = Outlook { kind: Doubt::Depends, text, changes: Changes::Maybe, may_notify: Vec::new() };
    Some(TaskResult { outlook: Some(outlook.into()), ..TaskResult::new(who.clone(), map! { "changed" => false }) })
}

/// The task whose result was read too early.
fn missing_result(error: &Error) -> Option<&str> {
    match error.subject()? {
        fleetplay_value::Subject::ResultOf(task) => Some(task),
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

fn what_would_run(call: &Call) -> String {
    let module = call.name.rsplit('.').next().unwrap_or_default();
    let argv = call.args.get("argv").map(|words| words.as_items().iter().map(Value::to_string));
    let line = ["_raw_params", "cmd"].iter().find_map(|name| call.args.get(name)).map(Value::to_string);
    if let Some(line) = line.or(argv.map(fleetplay_pycompat::shlex::join_words))
        && call.resolved.traits().runs_command
    {
        let folder = call.args.get("chdir").map(|folder| format!("  (in {folder})")).unwrap_or_default();
        return format!("{}{folder}", line.trim());
    }
    // The module has not said which of its arguments are secret, so only those that name its object are shown.
    let telling = ["method", "url", "name", "path", "src", "dest", "host", "port", "state", "seconds", "minutes"];
    let args = telling.into_iter().filter_map(|name| Some(format!(" {name}={}", call.args.get(name)?)));
    format!("{module}{}", args.collect::<String>())
}

fn after_change(earlier: &str, now: &str) -> String {
    format!("\"{earlier}\" or an earlier change\nas the host is now: {now}")
}
