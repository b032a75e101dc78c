//! The host's services and their states, as facts.

use fleetplay_wire::{Object, Step};
use serde_json::json;

use super::setup::managers::systemd_is_running;
use super::tool::Tool;
use crate::module::{Args, Context, Module, ModuleSpec, Outcome, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.service_facts"],
    summary: "Lists the host's services in the fact `services`.",
    params: &[],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.only_reads().gathers_facts().foresees(),
};

/// These say more than whether a unit is enabled.
const TROUBLES: [&str; 3] = ["not-found", "masked", "failed"];

fn run(context: &mut Context, _: &Args) -> Result<Outcome> {
    let may_alter = |step: &Step| matches!(step, Step::Service { .. } | Step::Package { .. } | Step::UnknownPackages);
    crate::forecast::doubt_after(may_alter, "may change a service");
    let mut services = Object::new();
    if context.which("rc-status").is_some() {
        add_openrc(context, &mut services)?;
    } else if context.which("service").is_some() {
        add_scripts(context, &mut services)?;
    }
    if systemd_is_running() {
        add_units(context, &mut services)?;
    }
    if services.is_empty() {
        let why = "Failed to find any services. This can be due to privileges or some other configuration issue.";
        return Ok(Outcome::unchanged().with("skipped", true).with("msg", why));
    }
    Ok(Outcome::unchanged().with("ansible_facts", json!({"services": services})))
}

fn rows(table: &str) -> impl Iterator<Item = Vec<&str>> {
    table.lines().map(|line| line.split_whitespace().collect())
}

fn add_scripts(context: &Context, services: &mut Object) -> Result<()> {
    for row in rows(&Tool::new(context, "service")?.arg("--status-all").ask()?.stdout) {
        if let ["[", sign, "]", name] = row[..] {
            let state = if sign == "+" { "running" } else { "stopped" };
            services.insert(name.into(), json!({"name": name, "state": state, "source": "sysv"}));
        }
    }
    Ok(())
}

fn add_openrc(context: &Context, services: &mut Object) -> Result<()> {
    let levels = Tool::new(context, "rc-update")?.args(["show", "-v"]).run()?.stdout;
    for row in rows(&Tool::new(context, "rc-status")?.args(["--servicelist", "--nocolor"]).ask()?.stdout) {
        if let [name, "[", state, ..] = row[..] {
            let runlevels = rows(&levels).find(|row| row.len() > 2 && row[0] == name).map(|row| row[2..].to_vec());
            services
                .insert(name.into(), json!({"name": name, "runlevels": runlevels, "state": state, "source": "openrc"}));
        }
    }
    Ok(())
}

fn add_units(context: &Context, services: &mut Object) -> Result<()> {
    let systemctl = || -> Result<_> {
        Ok(Tool::new(context, "systemctl")?.args(["--no-pager", "--no-legend", "--plain", "--full"]))
    };
    let list = |verb| -> Result<_> { Ok(systemctl()?.args([verb, "--type=service", "--all"]).run()?.stdout) };
    let unit = |name: &str, state: &str, status: &str| json!({"name": name, "state": state, "status": status, "source": "systemd"});
    for row in rows(&list("list-units")?) {
        if let [name, load, active, sub, ..] = row[..] {
            let status = TROUBLES.into_iter().find(|trouble| [load, active, sub].contains(trouble)).unwrap_or(active);
            services.insert(name.into(), unit(name, if sub == "running" { sub } else { "stopped" }, status));
        }
    }
    let (files, mut unloaded) = (list("list-unit-files")?, Vec::new());
    for row in rows(&files) {
        let [name, status, ..] = row[..] else { continue };
        match services.get_mut(name) {
            Some(known) if TROUBLES.iter().any(|trouble| known["status"] == *trouble) => {}
            Some(known) => known["status"] = status.into(),
            None => {
                services.insert(name.into(), unit(name, "unknown", status));
                // A template has no state.
                unloaded.extend((!name.contains("@.")).then_some(name));
            }
        }
    }
    let states = systemctl()?.args(["is-active", "--"]).args(&unloaded).ask()?.stdout;
    for (name, state) in unloaded.into_iter().zip(states.lines()) {
        services[name]["state"] = state.into();
    }
    Ok(())
}
