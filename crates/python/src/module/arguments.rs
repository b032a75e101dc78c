//! A module's arguments, in the form that each style of module reads.

use fleetplay_context::secrets::{Secrets, names_a_credential};
use fleetplay_engine::actions::{Call, Located};
use fleetplay_value::{Map, Result, Value, map};

use super::Modes;

pub const JSON_ARGS_MARK: &str = "<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>";
const SPECIAL_FILESYSTEMS: [&str; 6] = ["fuse", "nfs", "vboxsf", "ramfs", "9p", "vfat"];

/// Adds what Ansible tells every module about the run.
pub fn complete(call: &Call, module: &Located, args: &Map, modes: &Modes) -> Result<Map> {
    let settings = call.settings();
    let variable =
        |name: &str, default: &str| call.host_variable(name).map(|value| value.unwrap_or_else(|| default.into()));
    let is_asked_for = module.full_name.rsplit('.').next() == call.name.rsplit('.').next();
    let mut all = args.clone();
    all.extend(map! {
        "_ansible_check_mode" => modes.check_mode,
        "_ansible_no_log" => call.no_log || call.context().config().flag("DEFAULT_NO_TARGET_SYSLOG"),
        "_ansible_debug" => false,
        "_ansible_diff" => modes.diff,
        "_ansible_verbosity" => u32::from(settings.verbosity),
        "_ansible_version" => settings.ansible_version(),
        "_ansible_module_name" => if is_asked_for { call.name.as_str() } else { &module.full_name },
        "_ansible_syslog_facility" => variable("ansible_syslog_facility", "LOG_USER")?,
        "_ansible_selinux_special_fs" => SPECIAL_FILESYSTEMS.into_iter().collect::<Value>(),
        "_ansible_socket" => Value::Null,
        "_ansible_shell_executable" => variable("ansible_shell_executable", &settings.connection.executable)?,
        "_ansible_keep_remote_files" => false,
        "_ansible_tmpdir" => Value::Null,
        "_ansible_remote_tmp" => variable("ansible_remote_tmp", "~/.ansible/tmp")?,
        "_ansible_ignore_unknown_opts" => modes.lenient,
        "_ansible_target_log_info" => Value::Null,
        "_ansible_tracebacks_for" => (settings.verbosity >= 3).then_some("error").into_iter().collect::<Value>(),
    });
    Ok(all)
}

/// Only the module knows which arguments are secret, but a notice may show the command lines that it makes of them.
pub fn hide_secrets(args: &Map, secrets: &Secrets) {
    for (name, value) in args {
        let name = name.as_str().unwrap_or_default();
        // Modules have `private_key` for a path, and `credential` for a name.
        let is_secret =
            names_a_credential(name.as_bytes()) && !name.ends_with("private_key") && !name.ends_with("credential");
        match value {
            Value::Str(text) if is_secret && name != "update_password" => secrets.remember(text),
            Value::Map(inner) => hide_secrets(inner, secrets),
            _ => {}
        }
    }
}

pub fn as_json(args: &Map) -> String {
    serde_json::Value::Object(args.to_json()).to_string()
}

/// `name=value` pairs that a shell can source.
pub fn as_assignments(args: &Map) -> String {
    let is_bare =
        |text: &str| !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_@%+=:,./-".contains(c));
    let quoted = |text: String| if is_bare(&text) { text } else { format!("'{}'", text.replace('\'', r#"'"'"'"#)) };
    args.iter().map(|(name, value)| format!("{}={} ", quoted(name.to_string()), quoted(value.to_string()))).collect()
}

/// The arguments go in last, so that nothing in them is taken for a mark.
pub fn written_into(source: &str, args: &Map, version: &str) -> String {
    let json = as_json(args);
    let version = Value::from(version).repr().to_string();
    let source = source
        .replace("\"<<ANSIBLE_VERSION>>\"", &version)
        .replace("<<SELINUX_SPECIAL_FILESYSTEMS>>", &SPECIAL_FILESYSTEMS.join(","));
    let literal = Value::from(json.as_str()).repr().to_string();
    let pieces =
        source.split("\"<<INCLUDE_ANSIBLE_MODULE_COMPLEX_ARGS>>\"").map(|piece| piece.replace(JSON_ARGS_MARK, &json));
    pieces.collect::<Vec<_>>().join(&literal)
}
