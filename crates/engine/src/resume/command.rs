//! The command line of a run, without the values that look like secrets.

use std::collections::BTreeMap;

use fleetplay_value::{Map, Value};
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Command {
    /// Those that follow `run`.
    pub arguments: Vec<String>,
    pub folder: String,
    pub environment: BTreeMap<String, String>,
    /// The variables of `-e` that must be given again.
    pub withheld: Vec<String>,
    /// Their values.
    #[serde(skip)]
    pub(super) secrets: Vec<String>,
}

impl Command {
    /// `inline` is each `-e` that is not a file, as typed and as read.
    pub fn new(mut arguments: Vec<String>, inline: &[(String, Map)]) -> Self {
        let (mut withheld, mut secrets) = (Vec::new(), Vec::new());
        for (typed, variables) in inline {
            let (hidden, kept): (Vec<_>, Vec<_>) = variables.iter().partition(|(name, value)| is_secret(name, value));
            for (name, value) in &hidden {
                withheld.push(name.to_string());
                value.any_part(&mut |part| {
                    secrets.extend(part.as_str().filter(|text| text.len() >= 4).map(String::from));
                    false
                });
            }
            let kept = Value::from(kept.into_iter().collect::<Map>()).to_json();
            for argument in arguments.iter_mut() {
                if !hidden.is_empty()
                    && let Some(flag) = argument.strip_suffix(typed.as_str())
                {
                    *argument = format!("{flag}{kept}");
                }
            }
        }
        let environment = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .filter(|(name, _)| name.starts_with("ANSIBLE_") || name == "FLEETPLAY_PYTHON")
            .filter(|(name, value)| !is_secret(&name.as_str().into(), &value.as_str().into()));
        let folder = std::env::current_dir().unwrap_or_default().to_string_lossy().into_owned();
        Self { arguments, folder, environment: environment.collect(), withheld, secrets }
    }
}

fn is_secret(name: &Value, value: &Value) -> bool {
    let is_flag = matches!(value, Value::Bool(_) | Value::Null) || value.to_bool().is_some();
    let has_password = |url: &str| {
        let authority = url.split_once("://").and_then(|(_, rest)| rest.split('/').next());
        authority.and_then(|authority| authority.split_once('@')).is_some_and(|(user, _)| user.contains(':'))
    };
    let tells = &mut |part: &Value| match part {
        Value::Map(map) => map.iter().any(|(name, value)| is_secret(name, value)),
        _ => part.as_str().is_some_and(has_password),
    };
    !is_flag && (names_a_secret(&name.to_string().to_lowercase()) || value.any_part(tells))
}

fn names_a_secret(name: &str) -> bool {
    let is_place = ["_file", "_path", "_dir", "_list"].iter().any(|end| name.ends_with(end));
    let has_word = name.split('_').any(|word| ["pw", "pwd", "pin", "auth"].contains(&word) || word.ends_with("key"));
    !is_place && (has_word || ["pass", "secret", "token", "credential"].iter().any(|part| name.contains(part)))
}
