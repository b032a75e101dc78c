//! What `ansible_check_mode` is in a plan.
//!
//! The run will find it false, but authors rely on it to keep a check from acting. So it is false only for a task that
//! is sure to do nothing. For any other it is not known, and the task is unknown if it comes to read it.

use fleetplay_context::{Changes, Doubt, Outlook, Who};
use fleetplay_model::{MetaAction, Task};
use fleetplay_template::Scope;
use fleetplay_value::{Error, Result, Value, map};

use super::{PlannedTask, missing_result};
use crate::result::{TaskResult, fields};

pub const CHECK_MODE: &str = "ansible_check_mode";

fn taking(value: impl Into<Value>, scope: &Scope) -> Scope {
    scope.with_on_all_hosts(map! { CHECK_MODE => value.into() })
}

fn not_known(scope: &Scope) -> Scope {
    taking(Value::NotKnownYet(CHECK_MODE.into()), scope)
}

fn has_read_it(error: &Error) -> bool {
    missing_result(error) == Some(CHECK_MODE)
}

/// What a task's `when` comes to.
pub enum Due<'a> {
    Yes,
    /// With the condition that does not hold.
    No(&'a Value),
    /// It tells a plan from a run, and this is the result.
    Settled(Box<TaskResult>),
}

impl<'a> PlannedTask<'a> {
    /// The variables that the task is planned with.
    pub fn scope(&self, of_host: &Scope) -> Scope {
        match () {
            () if self.only_tells() => taking(true, of_host),
            () if self.is_only_foreseen() => taking(false, of_host),
            () => not_known(of_host),
        }
    }

    /// Such as a `fail` that refuses any check.
    fn only_tells(&self) -> bool {
        self.module.is_some_and(|module| module.is(|action| action.passes_judgement || action.sets.is_none()))
    }

    fn is_only_foreseen(&self) -> bool {
        let only_looks = self.traits().only_reads && self.module.is_some_and(|module| module.local_action().is_none());
        only_looks || self.traits().foresees && !self.task.keywords.has("check_mode")
    }

    /// What its author keeps out of check mode is tried only if that is sure to do nothing, and to lead to nothing.
    pub fn due(&self, who: &Who, scope: &Scope) -> Result<Due<'a>> {
        let keywords = &self.task.keywords;
        if !keywords.has("when") {
            return Ok(Due::Yes);
        }
        match keywords.false_condition(&not_known(scope)) {
            Err(error) if has_read_it(&error) => {}
            unmet => return Ok(unmet?.map_or(Due::Yes, Due::No)),
        }
        let in_check = keywords.false_condition(&taking(true, scope))?;
        if in_check.is_none() && self.only_tells() {
            return Ok(Due::Yes);
        }
        let is_safe = self.is_only_foreseen() && !self.traits().only_reads;
        let result = match (keywords.false_condition(&taking(false, scope))?, in_check) {
            (Some(condition), _) => TaskResult::new(who.clone(), fields::skipped_by(condition)),
            (None, Some(_)) if !is_safe => {
                self.depends(who, scope, format!("`{CHECK_MODE}`: it is only for a real run"))
            }
            (None, _) => return Ok(Due::Yes),
        };
        Ok(Due::Settled(result.into()))
    }
}

/// The condition of a `meta` task that does not hold in the run. A task that ends only a check ends the plan too, and
/// then this gives the result which says so.
pub fn meta_condition<'a>(task: &'a Task, action: MetaAction, who: &Who, scope: &Scope) -> Result<Due<'a>> {
    match task.keywords.false_condition(&not_known(scope)) {
        Err(error) if has_read_it(&error) => {}
        unmet => return Ok(unmet?.map_or(Due::Yes, Due::No)),
    }
    let ends = matches!(action, MetaAction::EndBatch | MetaAction::EndHost | MetaAction::EndPlay | MetaAction::EndRole);
    let ends_check = ends && task.keywords.false_condition(&taking(true, scope))?.is_none();
    let in_run = task.keywords.false_condition(&taking(false, scope));
    if !ends_check || matches!(in_run, Ok(None)) {
        return Ok(in_run?.map_or(Due::Yes, Due::No));
    }
    let text = format!("`{CHECK_MODE}`: the tasks after it are only for a real run, and are not in this plan");
    let outlook = Some(Outlook { kind: Doubt::Depends, text, changes: Changes::Maybe, may_notify: Vec::new() }.into());
    Ok(Due::Settled(TaskResult { outlook, ..TaskResult::new(who.clone(), map! { "changed" => false }) }.into()))
}
