//! What any plugin may ask of the controller: variables, hosts, and the opening of a vault.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use fleetplay_context::RunContext;
use fleetplay_template::{Scope, Variables};
use fleetplay_value::{Error, Map, Result, Value};

pub fn answer(question: &Map, context: &RunContext, scope: Option<&Scope>) -> Result<Value> {
    let text = |name| question.get(name).and_then(Value::as_str).unwrap_or_default();
    match (text("about"), scope.map(Scope::variables)) {
        ("variables", variables) => {
            Ok(variables.map_or_else(|| Map::new().into(), |variables| variables_of(&**variables)))
        }
        ("host_variables", Some(variables)) => {
            Ok(variables.of_host(text("host")).map(|host| variables_of(&*host)).into())
        }
        ("host_names", Some(variables)) => Ok(variables.host_names().into_iter().collect()),
        ("vault", _) => open_vault(context, text("ciphertext")),
        (other, _) => Err(Error::new(format!("a plugin cannot ask for `{other}` here"))),
    }
}

/// As they were written. One that cannot be had is left out: it must not fail a plugin that never reads it.
pub fn variables_of(host: &dyn Variables) -> Value {
    let wanted = host.names().into_iter().filter(|name| !matches!(name.as_str(), "hostvars" | "vars" | "omit"));
    let mut variables: Map = wanted.filter_map(|name| Some((name.clone(), host.get(&name).ok()??))).collect();
    // Whatever a plan's templates take it for, a plugin must not act as in a run.
    if host.environment().context.settings.plan {
        variables.insert("ansible_check_mode", true);
    }
    variables.into()
}

/// Passwords stay here, and what they open is masked.
fn open_vault(context: &RunContext, ciphertext: &str) -> Result<Value> {
    let plain = context.unlock(ciphertext.as_bytes())?.plain;
    if let Ok(text) = str::from_utf8(&plain) {
        context.secrets.remember(text);
        if let Ok(variables) = fleetplay_value::yaml::parse_inert(text) {
            context.secrets.remember_values(&variables);
        }
    }
    Ok(STANDARD.encode(plain).into())
}
