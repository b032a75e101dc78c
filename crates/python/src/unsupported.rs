//! The plugins that do not run, and what is said of them.

use fleetplay_model::short_name;
use fleetplay_value::{Error, Result};

use crate::installation::{Installation, python_files};

/// Action plugins that work on the objects of a callback plugin, which here is in another process.
const NEED_THEIR_CALLBACK: [&str; 2] = ["ara_playbook", "ara_record"];

pub fn refuse_action(full_name: &str) -> Result<()> {
    let name = full_name.rsplit('.').next().unwrap_or_default();
    if !NEED_THEIR_CALLBACK.contains(&name) {
        return Ok(());
    }
    Err(Error::new(format!("the action plugin '{name}' is not supported: it must share a process with its callback"))
        .with_hint("ARA keeps the result of every task, so `debug` can record the value"))
}

pub fn name(at: &Installation) {
    for (kind, instead) in [
        ("connection", "a host that uses it will fail, unless it has the name of one that is built in"),
        ("strategy", "`linear`, `free` and `host_pinned` are supported"),
        ("become", "a task that uses it will fail"),
    ] {
        for file in python_files(&at.beside_playbooks(&format!("{kind}_plugins"))) {
            let warning = Error::new(format!("the {kind} plugin {} is not supported", file.display()));
            at.context
                .warn_by_name(&file.file_stem().unwrap_or_default().to_string_lossy(), warning.with_hint(instead));
        }
    }
    // ansible-runner keeps the user's choice here, and puts its own callback in that place.
    let replaced = std::env::var("ORIGINAL_STDOUT_CALLBACK").ok();
    if at.context.config().runner_artifacts.is_some()
        && let Some(name) = replaced.filter(|name| !matches!(short_name(name), "default" | "awx_display"))
    {
        let warning = Error::new(format!("the callback plugin {name} is not supported under ansible-runner"));
        at.context.warn_by_name("stdout_callback", warning);
    }
    // A task that is loaded already has been refused by now. One in a dynamic include has not.
    let kinds = ["filter_plugins", "test_plugins", "lookup_plugins", "action_plugins", "library"].into_iter();
    let mut files = kinds.flat_map(|kind| python_files(&at.beside_playbooks(kind)));
    if let Some(file) = files.next()
        && !at.seems_to_have_core()
        && let Err(error) = at.core()
    {
        at.context.warn_by_name("ansible_core", error.during(format!("a task that uses {} will fail", file.display())));
    }
}
