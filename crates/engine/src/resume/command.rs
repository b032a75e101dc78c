//! The command line of a run, without the values that look like secrets.

use std::collections::BTreeMap;

use fleetplay_context::secrets::looks_secret;
use fleetplay_context::settings;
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
}

impl Command {
    /// `inline` is each `-e` that is not a file, as typed and as read.
    pub fn new(mut arguments: Vec<String>, inline: &[(String, Map)]) -> Self {
        let mut withheld = Vec::new();
        for (typed, variables) in inline {
            let (hidden, kept): (Vec<_>, Vec<_>) =
                variables.iter().partition(|(name, value)| looks_secret(name, value));
            withheld.extend(hidden.iter().map(|(name, _)| name.to_string()));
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
            .filter(|(name, _)| name.starts_with("ANSIBLE_") || name == "FLEETPLAY_PYTHON" || settings::is_own(name))
            .filter(|(name, value)| !looks_secret(&name.as_str().into(), &value.as_str().into()));
        let folder = std::env::current_dir().unwrap_or_default().to_string_lossy().into_owned();
        Self { arguments, folder, environment: environment.collect(), withheld }
    }
}
