//! Variables that tasks can read even though nobody set them, since keywords and settings imply their values.

use fleetplay_context::settings::ConnectionSettings;
use fleetplay_value::{Text, Value};

use crate::keywords::Keywords;

pub fn implied(
    defaults: &ConnectionSettings,
    name: &str,
    host: &Text,
    keywords: &Keywords,
    written: impl Fn(&str) -> Option<Value>,
) -> Option<Value> {
    let (spellings, keyword, default): (&[&str], _, Value) = match name {
        "environment" => return Some(keywords.entries("environment").collect()),
        "ansible_host" | "ansible_ssh_host" => (&["ansible_host", "ansible_ssh_host"], "", host.into()),
        "ansible_user" | "ansible_ssh_user" => {
            (&["ansible_user", "ansible_ssh_user"], "remote_user", defaults.user.clone().into())
        }
        "ansible_port" | "ansible_ssh_port" => {
            (&["ansible_port", "ansible_ssh_port"], "port", defaults.port.map(u32::from).into())
        }
        "ansible_connection" => (&[], "connection", defaults.kind.as_str().into()),
        _ => return None,
    };
    let stated = spellings.iter().find_map(|name| written(name)).or_else(|| keywords.all(keyword).next_back().cloned());
    // A template may well read the very variable that it would be the value of.
    Some(stated.unwrap_or(default)).filter(|value| !value.is_null() && !value.as_text().is_some_and(Text::is_template))
}
