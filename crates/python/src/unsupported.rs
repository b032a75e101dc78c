//! The kinds of plugin that do not run, named before a play begins.

use fleetplay_model::short_name;
use fleetplay_value::Error;

use crate::installation::{Installation, python_files};

pub fn name(at: &Installation) {
    for (kind, instead) in [
        ("callback", "the output is that of Ansible's default callback"),
        ("connection", "a host that uses it will fail; `ssh` and `local` are supported"),
        ("strategy", "`linear`, `free` and `host_pinned` are supported"),
        ("become", "a task that uses it will fail"),
    ] {
        for file in python_files(&at.beside_playbooks(&format!("{kind}_plugins"))) {
            at.context
                .warn(Error::new(format!("the {kind} plugin {} is not supported", file.display())).with_hint(instead));
        }
    }
    // ansible-runner keeps the user's choice here, and puts its own callback in that place.
    let replaced = std::env::var("ORIGINAL_STDOUT_CALLBACK").ok();
    if at.context.config().runner_artifacts.is_some()
        && let Some(name) = replaced.filter(|name| !matches!(short_name(name), "default" | "awx_display"))
    {
        at.context.warn(Error::new(format!("the callback plugin {name} is not supported")));
    }
    // A task that is loaded already has been refused by now. One in a dynamic include has not.
    let kinds = ["filter_plugins", "test_plugins", "lookup_plugins", "action_plugins", "library"].into_iter();
    let mut files = kinds.flat_map(|kind| python_files(&at.beside_playbooks(kind)));
    if let Some(file) = files.next()
        && !at.seems_to_have_core()
        && let Err(error) = at.core()
    {
        at.context.warn(error.during(format!("a task that uses {} will fail", file.display())));
    }
}
