//! The controller's half of the modules for facts, packages and services.

pub(super) mod package;
mod service;

use fleetplay_modules::builtin;
use fleetplay_value::{Error, Map, Value};
use fleetplay_wire::Traits;

use super::action::on_host;
use super::{Action, Call, NoResult, Outcome, host_python};

pub static ALL: &[Action] = &[
    Action { can_detach: true, ..on_host!("setup", own_module_with_python) },
    on_host!("pip", own_module_with_python),
    Action {
        can_detach: true,
        stands_in: true,
        traits: Some(Traits::NONE.installs_packages().is_transaction().is_open_ended().foresees()),
        ..on_host!("package", package::run)
    },
    on_host!("apt_repository", package::add_repository),
    on_host!("mount", mount),
    Action { can_detach: true, stands_in: true, ..on_host!("service", service::run) },
];

async fn own_module_with_python(call: &Call) -> Outcome {
    with_python(call, &call.name, &call.args).await
}

/// Runs a module that wants to know which Python the host is set to use.
pub async fn with_python(call: &Call, module: &str, args: &Map) -> Outcome {
    let mut args = args.clone();
    if call.foreign().find_own(module, &[])?.is_none() {
        args.insert("_python", Value::from(serde_json::to_value(host_python(call)?).unwrap_or_default()));
    }
    call.module(module, &args).await
}

async fn mount(call: &Call) -> Outcome {
    let hidden = call.args.get("opts_no_log").and_then(Value::to_bool) == Some(true);
    if let Some(options) = call.args.get("opts").and_then(Value::as_str)
        && hidden
    {
        call.context().secrets.remember(options);
    }
    call.module("ansible.posix.mount", &call.args).await
}

/// The task's `use`, which is taken out of `args`, unless it leaves the choice to us.
fn stated_manager(args: &mut Map) -> Option<String> {
    args.remove("use").filter(|name| !name.is_null()).map(|name| name.to_string()).filter(|name| name != "auto")
}

/// The fact `pkg_mgr` or `service_mgr`. The host is asked if facts were not gathered.
async fn manager(call: &Call, fact: &str) -> Result<String, NoResult> {
    let known = call.host_fact(fact)?.map(|known| known.to_string());
    if let Some(known) = known {
        return Ok(known);
    }
    let subsets: Value = ["!all", "!min", fact].into_iter().collect();
    let mut request = call.request(&builtin::system::setup::MODULE, &Map::from_iter([("gather_subset", subsets)]));
    request.job.background = None;
    let result = call.send(request).await?;
    let found = result.get("ansible_facts").and_then(|facts| facts.get(&format!("ansible_{fact}")));
    let unknown = || Error::new(format!("could not tell the host's {fact}")).with_hint("name it with `use:`");
    Ok(found.ok_or_else(unknown)?.to_string())
}
