//! What a plan makes of one attempt of a module: whether its answer holds for the run, and what follows for the host.

use fleetplay_context::{Changes, Doubt, Status};
use fleetplay_model::vars::Source;
use fleetplay_transport::Place;
use fleetplay_value::{Map, Value, map};
use fleetplay_wire::{BACKUP_ENDING, Body, Foreseen, Missing, Step};
use parking_lot::Mutex;

use super::arguments::what_would_run;
use super::{CONTROLLER, PlannedTask, after_change, hidden, lacks_check_mode, words};
use crate::actions::{Call, Foresight, HostForecast, Resolved};
use crate::result::{Effect, Grounds, TaskResult};

/// Those that `Foreseen::diffs` tell better.
const ATTRIBUTES: [&str; 5] = ["state", "src", "mode", "owner", "group"];

impl PlannedTask<'_> {
    /// Stands in for a task that is not even tried in check mode.
    pub fn before_attempt(&self, call: &mut Call, is_async: bool) -> Option<TaskResult> {
        let (host, only_checks) = (self.plan.forecast(&call.route.host), call.states_check_mode);
        call.foresight = Some(Foresight { host, only_checks, latest: Mutex::default() });
        let always_acts = call.resolved.is(|action| action.always_acts_with.is_some_and(|acts| acts(&call.args)));
        if !is_async && !always_acts && !call.resolved.is(|action| action.waits_for_user) {
            return None;
        }
        self.would_run(call, false)
    }

    /// Stands in for a task that turned out not to be simulated, or not for sure. Of another it completes the result.
    pub fn after_attempt(&self, call: &Call, result: &mut TaskResult) -> Option<TaskResult> {
        let foresight = call.foresight.as_ref()?;
        let (forecast, foreseen) = (&*foresight.host, foresight.latest.lock().take());
        let hider = self.plan.hidden.note(call, foreseen.as_ref());
        if hider.is_some() {
            hidden::mask_content(call.context(), result);
        }
        let stand_in = self.weigh(call, result, forecast, foreseen, hider.is_some());
        if let Some(hider) = hider {
            hidden::withhold_content(result, &hider);
        }
        stand_in
    }

    fn weigh(
        &self,
        call: &Call,
        result: &mut TaskResult,
        forecast: &HostForecast,
        foreseen: Option<Foreseen>,
        is_hidden: bool,
    ) -> Option<TaskResult> {
        if result.status == Status::Unreachable {
            return self.in_doubt(call, result, new_login(call, forecast)?, false);
        }
        let doubt = foreseen.as_ref().and_then(|foreseen| foreseen.doubt.clone());
        let is_command = call.resolved.traits().runs_command;
        // `creates` or `removes` has told that it would run.
        let is_guarded = result.status == Status::Changed && is_command;
        if (is_guarded || lacks_check_mode(call, result) || is_command && doubt.is_some())
            && let Some(stand_in) = self.would_run(call, is_guarded && doubt.is_none())
        {
            return Some(stand_in);
        }
        let doubt = doubt.or_else(|| self.excuse_for(call, result, forecast, foreseen.is_some()));
        if let Some(why) = doubt.or_else(|| foreseen.is_none().then(|| misled(call, forecast))?) {
            return self.in_doubt(call, result, why, foreseen.is_some());
        }
        result.is_foreseen = foreseen.is_some();
        if call.resolved.traits().gathers_facts {
            hide_local_facts(result, forecast);
        }
        if call.states_check_mode && call.check_mode || call.resolved.local_action().is_some() {
            return None;
        }
        if let Some(ledger) = &self.plan.ledger {
            match (result.status, &foreseen) {
                _ if call.resolved.traits().only_reads => {}
                _ if !call.check_mode => ledger.note_unknown(&call.who, call),
                (Status::Changed, Some(foreseen)) => {
                    let is_exact = !foreseen.presumes_new
                        && !foreseen.steps.iter().any(|step| matches!(step, Step::Service { .. }));
                    ledger.note_change(call, &result.fields, written(foreseen), is_exact, is_hidden);
                }
                (Status::Changed, None) => {
                    ledger.note_change(call, &result.fields, call.args.clone().into(), false, is_hidden)
                }
                (Status::Failed, None) => ledger.note_unknown(&call.who, call),
                _ => {}
            }
        }
        if result.status == Status::Changed && call.check_mode {
            hide_backup_name(call, result, foreseen.as_ref());
            match foreseen {
                Some(foreseen) => complete_diff(result, foreseen),
                None => self.blur(forecast, &call.args),
            }
            // In check mode many modules leave out of their result what they would change.
            const FIELDS: [&str; 3] = ["dest", "path", "name"];
            if !FIELDS.iter().any(|field| result.fields.contains(field)) {
                result.fields.extend(FIELDS.into_iter().find_map(|field| Some((field, call.args.get(field)?))));
            }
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
        let is_open = !is_guarded && ["creates", "removes"].iter().any(|guard| call.args.contains(guard));
        let is_sure = changes != Changes::No && call.resolved.traits().runs_command && !keywords.has("changed_when");
        let mut result = self.not_known(&call.who, &call.scope, Doubt::WouldRun, what_would_run(call), changes);
        if let Some(outlook) = result.outlook.as_mut().filter(|_| is_sure && !is_open).map(std::sync::Arc::make_mut) {
            result.effects.extend(outlook.may_notify.drain(..).map(Effect::Notify));
            result.set("changed", true);
        }
        Some(self.left_open(call, result, changes != Changes::No))
    }

    /// Why a failure may not come in the run. What a module that foresees has missed, only the unforeseen can supply.
    fn excuse_for(&self, call: &Call, result: &TaskResult, forecast: &HostForecast, foresees: bool) -> Option<String> {
        let has_failed = result.status == Status::Failed;
        let earlier = match result.grounds.filter(|_| has_failed) {
            Some(Grounds::Missing(Missing::Software)) => {
                forecast.latest(Step::installs).or_else(|| forecast.latest(|step| !foresees || step.is_open_ended()))
            }
            Some(Grounds::Missing(_)) if foresees => forecast.latest(Step::is_open_ended),
            Some(Grounds::Missing(_) | Grounds::Unknown) => self.earlier_change(&call.who),
            None if has_failed && !call.check_mode && call.resolved.traits().runs_command => {
                self.earlier_change(&call.who)
            }
            None if has_failed && !foresees && call.args.contains("user") => {
                forecast.latest(|step| step.is_open_ended() || matches!(step, Step::Account { .. }))
            }
            _ => None,
        };
        earlier.map(|earlier| after_change(&earlier))
    }

    fn in_doubt(&self, call: &Call, result: &TaskResult, mut why: String, foresees: bool) -> Option<TaskResult> {
        if result.is_final || result.limit.is_some() {
            return None;
        }
        if result.is_bad() {
            why += &format!(
                "\nas the host is now: {}",
                result.fields.get("msg").map(Value::to_string).unwrap_or_default()
            );
        } else if !call.check_mode && !call.resolved.traits().only_reads {
            why += "\nit really ran, on the host as it is now";
        }
        let mut stand_in = self.depends(&call.who, &call.scope, why);
        if let Some(facts) = result.fields.get("ansible_facts").and_then(Value::as_map) {
            let variables: Map = facts.keys().map(|name| (name, stand_in.registered())).collect();
            let delegate = call.who.delegate.clone().filter(|_| call.delegate_facts);
            stand_in.effects.push(Effect::Variables { source: Source::Facts, variables: variables.into(), delegate });
        }
        let is_blurred = (!foresees || result.is_bad()) && self.may_change() != Changes::No;
        Some(self.left_open(call, stand_in, is_blurred))
    }

    fn left_open(&self, call: &Call, stand_in: TaskResult, is_blurred: bool) -> TaskResult {
        if call.resolved.is(|action| action.name == "fetch") {
            self.plan.forecast(&CONTROLLER[0].into()).add(&self.info.name, [Step::Unsimulated]);
        }
        if is_blurred {
            self.blur(&self.plan.forecast(&call.route.host), &call.args);
        }
        if let Some(ledger) = self.plan.ledger.as_ref().filter(|_| !call.resolved.traits().only_reads) {
            ledger.note_unknown(&call.who, call);
        }
        TaskResult { is_foreseen: true, ..stand_in }
    }

    /// Puts in doubt what a task with these arguments may have done.
    pub(super) fn blur(&self, forecast: &HostForecast, args: &Map) {
        let (traits, words) = (self.traits(), words::changed(self.module.map_or("", Resolved::full_name), args));
        let is_bounded = !traits.runs_command && words.iter().any(|word| traits.foresees || word.starts_with('/'));
        let rest = if traits.installs_packages {
            Some(Step::UnknownPackages)
        } else {
            (!is_bounded).then_some(Step::Unsimulated)
        };
        forecast.add(&self.info.name, words.into_iter().map(Step::Named).chain(rest));
    }
}

/// Why the answer of a module that sees the host only as it is now may not hold.
fn misled(call: &Call, forecast: &HostForecast) -> Option<String> {
    if call.resolved.local_action().is_some() {
        return None;
    }
    let words = words::read(call.resolved.full_name(), &call.args);
    let reads_anything = matches!(call.resolved, Resolved::Foreign(_))
        || call.resolved.traits().runs_command && words.iter().skip(1).any(|word| word.starts_with('/'));
    let installer = forecast.latest(Step::installs).filter(|_| reads_anything);
    words::doubt(forecast, &words)
        .or(installer.map(|task| format!("\"{task}\", whose packages may change what it finds")))
}

/// The task that makes the account which the call could not log in to.
fn new_login(call: &Call, forecast: &HostForecast) -> Option<String> {
    let Place::Ssh(login) = &call.target().ok()?.place else { return None };
    let is_used = |name: &str| login.arguments.iter().any(|word| word.rsplit('=').next() == Some(name));
    let task = forecast.latest(|step| matches!(step, Step::Account { name, line: Some(_), .. } if is_used(name)))?;
    Some(format!("\"{task}\", which sets up the account that it logs in to"))
}

/// Check mode makes no backup, and so names none.
fn hide_backup_name(call: &Call, result: &mut TaskResult, foreseen: Option<&Foreseen>) {
    let is_backup = |step: &Step| matches!(step, Step::Named(path) if path.ends_with(BACKUP_ENDING));
    let is_asked = call.args.get("backup").and_then(Value::to_bool) == Some(true);
    if is_asked && foreseen.is_none_or(|foreseen| foreseen.steps.iter().any(is_backup)) {
        let field = if result.fields.contains("backup") { "backup" } else { "backup_file" };
        result.fields.insert(field, Value::NotKnownYet(call.who.task.name.as_str().into()));
    }
}

fn hide_local_facts(result: &mut TaskResult, forecast: &HostForecast) {
    let is_local_fact =
        |step: &Step| matches!(step, Step::File(path, _) | Step::Removed(path) if path.ends_with(".fact"));
    if let Some(mut facts) = result
        .fields
        .get("ansible_facts")
        .and_then(Value::as_map)
        .filter(|facts| facts.contains("ansible_local"))
        .cloned()
        && let Some(task) = forecast.latest(is_local_fact)
    {
        facts.insert("ansible_local", Value::NotKnownYet(task.as_str().into()));
        result.fields.insert("ansible_facts", facts);
    }
}

/// What a job would leave behind, in a form that does not vary with the diff's limits.
fn written(foreseen: &Foreseen) -> Value {
    let each = foreseen.steps.iter().map(|step| match step {
        Step::File(path, node) => match &node.body {
            Body::File { sha1, .. } => format!("{path} {sha1}"),
            _ => path.clone(),
        },
        // A hash's salt is drawn anew in each run.
        Step::Account { database, name, .. } if database == "shadow" => name.clone(),
        other => serde_json::json!(other).to_string(),
    });
    each.chain(foreseen.diffs.iter().map(ToString::to_string)).collect()
}

/// Ansible's diffs leave out the attributes of a file that is new or is rewritten, and give accounts as numbers.
fn complete_diff(result: &mut TaskResult, foreseen: Foreseen) {
    if foreseen.diffs.is_empty() {
        return;
    }
    let caveat = foreseen.presumes_new.then(|| map! { "prepared" => "a package may bring this file first" }.into());
    let without_attributes = |diff: &Value| {
        let Some(mut diff) = diff.as_map().cloned() else { return diff.clone() };
        let is_of_file =
            diff.contains("before_header") || diff.get("before").is_some_and(|side| side.get("path").is_some());
        for side in ["before", "after"] {
            if let Some(mut fields) = diff.get(side).and_then(Value::as_map).filter(|_| is_of_file).cloned() {
                fields.retain(|name, _| !name.as_str().is_some_and(|name| ATTRIBUTES.contains(&name)));
                diff.insert(side, fields);
            }
        }
        diff.into()
    };
    let own = result.fields.get("diff").into_iter().flat_map(Value::as_items).map(without_attributes);
    let all: Value = own.chain(foreseen.diffs.into_iter().map(Value::from)).chain(caveat).collect();
    result.fields.insert("diff", all);
}
