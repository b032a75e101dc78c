//! Which Python a host is to use: the same for facts, for `pip` and for Python modules.

use fleetplay_modules::builtin::foreign::{DISCOVERED, Interpreter};
use fleetplay_value::{Result, Value};

use super::Call;

const NEWEST_FIRST: &[&str] =
    &["python3.14", "python3.13", "python3.12", "python3.11", "python3.10", "python3.9", "python3.8"];
const PLATFORM: &str = "/usr/libexec/platform-python";
const SYSTEM: &str = "/usr/bin/python3";
/// Also where the installed ansible-core cannot use them, so that the user is told what the host has.
const OTHERS: &[&str] =
    &[SYSTEM, "python3", "python3.7", "python3.6", PLATFORM, "python2.7", "/usr/bin/python", "python"];

pub fn host_python(call: &Call) -> Result<Interpreter> {
    let stated =
        call.host_variable("ansible_python_interpreter")?.filter(Value::is_truthy).map(|line| line.to_string());
    let stated = stated.or_else(|| call.settings().connection.interpreter_python.clone());
    let is_auto = |line: &str| matches!(line.trim(), "auto" | "auto_silent" | "auto_legacy" | "auto_legacy_silent");
    if let Some(line) = stated.filter(|line| !is_auto(line)) {
        return Ok(Interpreter::stated(line));
    }
    let mut candidates: Vec<_> = match call.host_variable("ansible_interpreter_python_fallback")? {
        Some(names) => names.as_items().iter().map(Value::to_string).collect(),
        None => {
            let first: &[_] = if call.foreign().prefers_system_python() { &[PLATFORM, SYSTEM] } else { &[] };
            let rest = NEWEST_FIRST.iter().chain(OTHERS).filter(|name| !first.contains(name));
            first.iter().chain(rest).map(|name| (*name).to_owned()).collect()
        }
    };
    let known = call.host_fact(DISCOVERED)?.map(|known| known.to_string());
    // A host keeps its Python when a newer one is installed. The fact only reorders, since a module can set it.
    if let Some(known) = &known {
        candidates.sort_by_key(|name| name != known && known.rsplit('/').next() != Some(name));
    }
    let facts_go_there = call.route.host == call.who.host || call.delegate_facts;
    Ok(Interpreter::Discover { candidates, report: known.is_none() && facts_go_there })
}
