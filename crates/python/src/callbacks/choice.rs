//! Which callbacks a run has, and which of them are built in. This starts no Python.

use fleetplay_context::settings::{NativeCallbacks, Output, StdoutCallback, TimingCallback};

use crate::installation::{Installation, python_files};

/// ansible-runner's, which is built in.
const OF_RUNNER: &str = "awx_display";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Stdout,
    Enabled,
    /// It lies in a folder of callbacks. Only its class can say whether it must be enabled.
    Found,
}

/// The plugin that replaces the console comes first.
pub fn choose(at: &Installation, is_ad_hoc: bool) -> (NativeCallbacks, Vec<(String, Role)>) {
    let (config, display) = (at.context.config(), &at.context.settings.display);
    let (mut native, mut plugins) = (NativeCallbacks::default(), Vec::<(String, Role)>::new());
    if is_ad_hoc && !config.flag("DEFAULT_LOAD_CALLBACK_PLUGINS") {
        return (native, plugins);
    }
    let configured: Vec<_> = config.list("DEFAULT_CALLBACK_PLUGIN_PATH").into_iter().map(Into::into).collect();
    let mut folders = at.folders("callback_plugins", &configured);
    if is_ad_hoc && at.context.settings.playbook_dir.is_none() {
        folders.drain(..at.beside_playbooks("callback_plugins").len());
    }
    let files = python_files(&folders);
    let own: Vec<_> = files.iter().filter_map(|file| file.file_stem()?.to_str()).collect();
    let mut add = |name: &str, role| {
        let name = name.strip_prefix("ansible.legacy.").unwrap_or(name);
        if name != OF_RUNNER && plugins.iter().all(|(known, _)| known != name) {
            plugins.push((name.into(), role));
        }
    };

    let stdout = config.text("DEFAULT_STDOUT_CALLBACK").unwrap_or("default").trim();
    if display.output != Output::Json && !display.one_line && !(is_ad_hoc && stdout == "default") {
        match StdoutCallback::named(stdout).filter(|_| !own.contains(&stdout)) {
            Some(StdoutCallback::Default) => {}
            Some(kind) => native.stdout = kind,
            None => add(stdout, Role::Stdout),
        }
    }
    for name in config.list("CALLBACKS_ENABLED") {
        match TimingCallback::named(&name) {
            _ if own.contains(&name.as_str()) => add(&name, Role::Enabled),
            Some(kind) if !native.timings.contains(&kind) => native.timings.push(kind),
            // To enable a callback for standard output does nothing, in Ansible too.
            None if StdoutCallback::named(&name).is_none() => add(&name, Role::Enabled),
            _ => {}
        }
    }
    own.iter().for_each(|name| add(name, Role::Found));
    (native, plugins)
}
