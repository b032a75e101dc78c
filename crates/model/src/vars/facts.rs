//! The two ways in which facts are seen: under `ansible_facts`, and as variables of their own.

use fleetplay_context::settings::Settings;
use fleetplay_value::{Map, Value};

/// `ansible_facts`, in which names go without their prefix.
pub fn namespaced(facts: &Map) -> Map {
    let short = |name: &Value| match name.as_str().and_then(|name| name.strip_prefix("ansible_")) {
        Some(short) if short != "local" => short.into(),
        _ => name.clone(),
    };
    let is_public = |name: &Value| !name.as_str().is_some_and(|name| name.starts_with("_ansible_"));
    facts.iter().filter(|(name, _)| is_public(name)).map(|(name, value)| (short(name), value)).collect()
}

/// Whether a fact is a variable too.
pub fn is_injected(name: &str, settings: &Settings) -> bool {
    (settings.inject_facts_as_vars || name == "ansible_local") && is_harmless(name)
}

/// A host must not steer where or how the next task runs.
fn is_harmless(name: &str) -> bool {
    const WHOLE: &[&str] = &[
        "async_dir",
        "connection",
        "connection_user",
        "facts",
        "host",
        "host_key_checking",
        "module_compression",
        "network_os",
        "password",
        "pipelining",
        "port",
        "remote_tmp",
        "rsync_path",
        "timeout",
        "user",
    ];
    const STARTS: &[&str] =
        &["become", "doas_", "local_", "paramiko_", "private_key", "shell_", "ssh_", "su_", "sudo_"];
    let Some(rest) = name.strip_prefix("ansible_") else {
        return !(name == "group_names"
            || ["inventory_", "fleetplay_", "_fleetplay_"].iter().any(|start| name.starts_with(start)));
    };
    let is_host_key = rest.starts_with("ssh_host_key_") && rest.contains("_public");
    is_host_key
        || !(WHOLE.contains(&rest)
            || rest.ends_with("_interpreter")
            || STARTS.iter().any(|start| rest.starts_with(start)))
}
