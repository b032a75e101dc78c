//! Lookups that run a shell command on the controller.

use std::process::{Command, Stdio};

use fleetplay_context::{Event, activity, local_program};
use fleetplay_value::{Error, Result, Value};

use super::options::Options;
use super::search::playbook_folder;
use crate::filters::strings;
use crate::jinja::Scope;

fn output(term: &Value, scope: &Scope) -> Result<String> {
    activity::begin_effect()?;
    activity::note_unrepeatable();
    let script = strings::of(term);
    let mut command = Command::new("/bin/sh");
    // A hang-up of the terminal lets running tasks finish, and this is part of one.
    let shielded = format!("trap '' HUP; {script}");
    command.args(["-c", &shielded]).current_dir(playbook_folder(scope)?).stdin(Stdio::null()).stderr(Stdio::piped());
    let output = local_program::run(&mut command, scope.wait(format!("the command `{script}`"))?)?;
    match (output.stderr.trim_end(), activity::who()) {
        ("", _) => {}
        (text, Some(who)) => scope.context().emit(Event::Said { who, text: text.to_owned() }),
        (text, None) => scope.context().warn(Error::new(text)),
    }
    Ok(strings::from_bytes(&output.stdout))
}

pub fn pipe(terms: &[Value], _: &Options, scope: &Scope) -> Result<Vec<Value>> {
    terms.iter().map(|term| Ok(output(term, scope)?.trim_end_matches(strings::is_space).into())).collect()
}

pub fn lines(terms: &[Value], _: &Options, scope: &Scope) -> Result<Vec<Value>> {
    let mut lines = Vec::new();
    for term in terms {
        lines.extend(output(term, scope)?.replace("\r\n", "\n").split_terminator(['\n', '\r']).map(Value::from));
    }
    Ok(lines)
}
