//! Which code would run a task, and whether the task says how long it may take.

use fleetplay_context::settings::Settings;
use fleetplay_engine::actions::{Modules, Resolved, controller_spec};
use fleetplay_engine::mistakes;
use fleetplay_model::{Task, TaskKind, short_name};
use fleetplay_value::{Error, Result};

use super::{Findings, arguments, values};

enum Runner {
    Native {
        is_open_ended: bool,
    },
    /// With what the report calls it.
    Python(String),
    /// For its arguments, which have been reported.
    Refused,
}

/// `is_fatal`: nothing in the playbook lets a failure of the task pass.
pub fn judge(task: &Task, is_fatal: bool, modules: &Modules, settings: &Settings, findings: &mut Findings) {
    findings.tasks.total += 1;
    if task.action.is_template() {
        findings.tasks.undecided += 1;
        return findings.undecided(task, "its module is named by a template");
    }
    let is_open_ended = match runner(task, is_fatal, modules, settings, findings) {
        Ok(Runner::Native { is_open_ended }) => {
            findings.tasks.native += 1;
            is_open_ended
        }
        Ok(Runner::Python(name)) => {
            findings.tasks.python += 1;
            findings.needs_python("module", &name, &task.origin);
            true
        }
        Ok(Runner::Refused) => return findings.tasks.broken += 1,
        Err(error) => {
            findings.tasks.broken += 1;
            return findings.problem(error.at(&task.origin));
        }
    };
    let is_stated = |keyword| task.keywords.all(keyword).next_back().is_some_and(|limit| limit.to_int() != Some(0));
    if is_open_ended && !is_stated("timeout") && !is_stated("async") && settings.task_timeout.is_none() {
        findings.unlimited(short_name(&task.action), &task.origin);
    }
}

fn runner(
    task: &Task,
    is_fatal: bool,
    modules: &Modules,
    settings: &Settings,
    findings: &mut Findings,
) -> Result<Runner> {
    if task.kind != TaskKind::Module {
        return Ok(Runner::Native { is_open_ended: false });
    }
    let (name, resolved) = (short_name(&task.action), modules.resolve(&task.action, &task.keywords.collections())?);
    let mut args = task.written_args();
    for mistake in mistakes::in_arguments(&resolved, &args) {
        findings.fault(mistake.at(&task.origin), false);
    }
    if let Resolved::Foreign(_) = resolved {
        return Ok(Runner::Python(name.to_owned()));
    }
    resolved.drop_retired_arguments(&mut args, settings);
    let waits_for_user =
        resolved.is(|action| action.waits_for_user) && !args.contains("seconds") && !args.contains("minutes");
    let native = Runner::Native { is_open_ended: resolved.traits().is_open_ended || waits_for_user };
    // One that stands in hands its arguments to whichever module suits the host.
    let spec = resolved.spec().or_else(|| controller_spec(resolved.action()?.name));
    let module = spec.filter(|_| !resolved.is(|action| action.stands_in));
    let checked = module.filter(|_| !resolved.is(|action| action.ignores_others));
    let mut faults = checked.map(|module| arguments::faults(task, module, &args, findings)).unwrap_or_default();
    // What is missing may be the argument that is misspelt.
    if faults.is_empty() {
        faults = values::of_arguments(task, &resolved, &args);
    }
    let is_refused = is_fatal && !faults.is_empty();
    for fault in faults {
        findings.fault(fault.at(&task.origin), is_fatal);
    }
    if is_refused {
        return Ok(Runner::Refused);
    }
    let Some(module) = module else { return Ok(native) };
    let Some(lacking) = module.lacks.iter().find(|name| args.get(name).is_some_and(|value| !value.is_null())) else {
        return Ok(native);
    };
    match modules.foreign.find(module.names[0], &[])? {
        Some(_) => Ok(Runner::Python(format!("{name}, with `{lacking}`"))),
        None if args.get(lacking).is_some_and(arguments::may_be_omitted) => {
            findings
                .undecided(task, &format!("it needs Python, which is not installed, unless `{lacking}` is omitted"));
            Ok(native)
        }
        None => Err(Error::new(format!("the native {name} lacks `{lacking}`, and its Python module is not installed"))),
    }
}
