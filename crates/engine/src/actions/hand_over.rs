//! A native module that has changed nothing may ask for Ansible's own to take the task.

use fleetplay_value::{Map, Value};

use super::without_agent::counterpart;
use super::{Call, NoResult, Outcome};
use crate::result::Answer;

const WHY: &str = "That needs Python";

/// Runs the whole task again.
pub(super) async fn task(call: &Call, name: &str, failure: Map) -> Result<Answer, NoResult> {
    let answer = match counterpart(call, name, WHY) {
        Ok(foreign) => call.foreign().run(&foreign, call).await?,
        Err(error) => return Ok(unanswered(failure, error.message()).into()),
    };
    Ok(no_interpreter(&answer.fields).map_or(answer, |why| unanswered(failure, &why).into()))
}

/// The same for one module of a task.
pub(super) async fn module(call: &Call, name: &str, args: &Map, failure: Map) -> Outcome {
    let mut args = args.clone();
    let name = super::system::package::python_module_for(name, &mut args);
    let result = match counterpart(call, name, WHY) {
        Ok(foreign) => call.foreign().run_module(&foreign, call, &args).await?,
        Err(error) => return Ok(unanswered(failure, error.message())),
    };
    Ok(no_interpreter(&result).map_or(result, |why| unanswered(failure, &why)))
}

fn no_interpreter(result: &Map) -> Option<String> {
    let never_started = result.contains("module_stderr") && result.get("rc") == Some(&Value::Int(127));
    if never_started { Some(format!("{WHY}. {}", result.get("msg")?)) } else { None }
}

/// The native failure says what is lacking, and has the fields that the task's conditions read.
fn unanswered(mut failure: Map, why: &str) -> Map {
    let said = failure.get("msg").map(Value::to_string).unwrap_or_default();
    failure.insert("msg", format!("{said}. {why}"));
    failure
}
