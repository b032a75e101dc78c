//! The controller's half of the modules that run programs.

pub mod background;
mod script;

use fleetplay_modules::builtin;
use fleetplay_value::{Error, Map, Result, Value};

use super::action::on_host;
use super::{Action, Call, Outcome};

pub static ALL: &[Action] = &[
    Action { can_detach: true, ..on_host!("shell", shell) },
    Action { ignores_others: true, ..on_host!("raw", raw) },
    on_host!("script", script::run),
    on_host!("async_status", background::status),
];

async fn shell(call: &Call) -> Outcome {
    if call.args.contains("expand_argument_vars") {
        let error = Error::new("Unsupported parameters for (shell) module: expand_argument_vars");
        return Err(error
            .with_hint("the shell itself expands variables; put single quotes around what it should not")
            .into());
    }
    call.send(call.request(&builtin::commands::shell::MODULE, &with_shell(call, call.args.clone())?)).await
}

async fn raw(call: &Call) -> Outcome {
    let target = call.target()?;
    let mut args = with_shell(call, call.args_among(&["_raw_params", "executable"]))?;
    // Ansible hands the line to sshd as it is, so the login shell runs it. To the module, that is an empty name.
    if matches!(target.place, fleetplay_transport::Place::Ssh(_))
        && target.without_become() == *target
        && call.args.get("executable").is_none_or(Value::is_null)
    {
        args.insert("executable", "");
    }
    let mut request = call.request(&builtin::commands::raw::MODULE, &args);
    if !std::mem::take(&mut request.job.environment).is_empty() {
        call.context().warn(Error::new("raw module does not support the environment keyword"));
    }
    call.send(request).await
}

/// The arguments, with the host's shell unless they name one.
fn with_shell(call: &Call, mut args: Map) -> Result<Map> {
    if args.get("executable").is_none_or(Value::is_null) {
        let shell = call.host_variable("ansible_shell_executable")?;
        args.insert("executable", shell.unwrap_or_else(|| call.settings().connection.executable.as_str().into()));
    }
    Ok(args)
}
