//! Which code would run a task, and whether the task says how long it may take.

use fleetplay_context::settings::Settings;
use fleetplay_engine::actions::{Modules, Resolved};
use fleetplay_model::{Task, TaskKind, short_name};
use fleetplay_value::{Error, Map, Result, Text};
use fleetplay_wire::{ModuleSpec, Param};

use super::Findings;

enum Runner {
    Native {
        is_open_ended: bool,
    },
    /// With what the report calls it.
    Python(String),
}

pub fn judge(task: &Task, modules: &Modules, settings: &Settings, findings: &mut Findings) {
    findings.tasks.total += 1;
    if task.action.is_template() {
        findings.tasks.undecided += 1;
        return findings.undecided(task, "its module is named by a template");
    }
    let is_open_ended = match runner(task, modules, settings) {
        Ok(Runner::Native { is_open_ended }) => {
            findings.tasks.native += 1;
            is_open_ended
        }
        Ok(Runner::Python(name)) => {
            findings.tasks.python += 1;
            findings.needs_python("module", &name, &task.origin);
            true
        }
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

fn runner(task: &Task, modules: &Modules, settings: &Settings) -> Result<Runner> {
    if task.kind != TaskKind::Module {
        return Ok(Runner::Native { is_open_ended: false });
    }
    let (name, resolved) = (short_name(&task.action), modules.resolve(&task.action, &task.keywords.collections())?);
    if let Resolved::Foreign(_) = resolved {
        return Ok(Runner::Python(name.to_owned()));
    }
    let mut args = task.written_args();
    resolved.drop_retired_arguments(&mut args, settings);
    let waits_for_user =
        resolved.is(|action| action.waits_for_user) && !args.contains("seconds") && !args.contains("minutes");
    let native = Runner::Native { is_open_ended: resolved.traits().is_open_ended || waits_for_user };
    // One that stands in hands its arguments to whichever module suits the host.
    let (Some(module), false) = (resolved.spec(), resolved.is(|action| action.stands_in)) else { return Ok(native) };
    if !resolved.is(|action| action.ignores_others) {
        refuse_unknown_arguments(module, &args)?;
    }
    let Some(lacking) = module.lacks.iter().find(|name| args.get(name).is_some_and(|value| !value.is_null())) else {
        return Ok(native);
    };
    match modules.foreign.find(module.names[0], &[])? {
        Some(_) => Ok(Runner::Python(format!("{name}, with `{lacking}`"))),
        None => Err(Error::new(format!("the native {name} lacks `{lacking}`, and its Python module is not installed"))),
    }
}

fn refuse_unknown_arguments(module: &ModuleSpec, args: &Map) -> Result<()> {
    let known = || module.params().flat_map(Param::names).chain(module.lacks.iter().copied());
    let is_known = |key: &Text| key.is_template() || key.starts_with('_') || known().any(|name| name == key.as_str());
    match args.keys().filter_map(|key| key.as_text()).find(|key| !is_known(key)) {
        Some(key) => Err(Error::new(format!("{} has no argument `{key}`", module.short_name()))
            .at(key.origin())
            .suggesting(key, known())),
        None => Ok(()),
    }
}
