//! Where no agent can run, Ansible's own module or action plugin does a native one's work.

use std::sync::Arc;

use fleetplay_transport::Cause;
use fleetplay_value::{Error, Map, Result};

use super::foreign::Foreign;
use super::{Call, NoResult, Outcome, hand_over};
use crate::result::Answer;

/// Why the job was not sent, if that was for want of an agent.
pub fn refusal<T>(outcome: &Result<T, NoResult>) -> Option<&str> {
    match outcome {
        Err(NoResult::Unreachable(why)) if why.cause == Cause::NoAgent => Some(&why.message),
        _ => None,
    }
}

/// Runs the whole task again, if `outcome` says that it needed the agent.
pub(super) async fn redo_task(call: &Call, name: &str, outcome: Result<Answer, NoResult>) -> Result<Answer, NoResult> {
    let outcome = match outcome {
        Err(NoResult::NeedsPython(failure)) => return hand_over::task(call, name, failure).await,
        other => other,
    };
    let Some(why) = refusal(&outcome) else { return outcome };
    call.foreign().run(&*counterpart(call, name, why)?, call).await
}

/// The same for one module of a task.
pub(super) async fn redo_module(call: &Call, name: &str, args: &Map, outcome: Outcome) -> Outcome {
    let public = || {
        let mut args = args.clone();
        // Those are between our actions and our modules.
        args.retain(|name, _| !name.as_str().is_some_and(|name| name.starts_with('_')));
        args
    };
    let outcome = match outcome {
        Err(NoResult::NeedsPython(failure)) => return hand_over::module(call, name, &public(), failure).await,
        other => other,
    };
    let Some(why) = refusal(&outcome) else { return outcome };
    call.foreign().run_module(&*counterpart(call, name, why)?, call, &public()).await
}

/// Ansible's own module of this name. `why` says what it is needed for.
pub(super) fn counterpart(call: &Call, name: &str, why: &str) -> Result<Arc<Foreign>> {
    let missing = || Error::new(format!("{why}, and no Python module of that name is installed"));
    call.foreign().find(name, &[]).map_err(|error| error.during(why))?.ok_or_else(missing)
}
