//! `fleetplay_diagnose`: commands that explain a failure, run on the task's own host.

use std::time::Duration;

use fleetplay_context::{Event, Who, activity};
use fleetplay_modules::builtin;
use fleetplay_transport::Request;
use fleetplay_value::{Error, Map, Result, Value, map};
use fleetplay_wire::{End, Job, Limits};

use super::item::ItemRun;
use crate::actions::Route;
use crate::result::TaskResult;

/// For each command.
const TIMEOUT: Duration = Duration::from_secs(15);
const CAPTURE: u64 = 256 << 10;

pub async fn run(item: &ItemRun<'_>, result: &mut TaskResult) {
    if let Err(error) = run_commands(item, result).await {
        item.of.context().warn(error.during("fleetplay_diagnose").at(&item.of.task.origin));
    }
}

async fn run_commands(item: &ItemRun<'_>, result: &mut TaskResult) -> Result<()> {
    let commands = match item.scope.get("fleetplay_diagnose")? {
        Some(written) => written.as_items().iter().map(Value::to_string).collect(),
        None => item.of.context().settings.limits.diagnose.clone(),
    };
    // The run's, since the operator may have ended the task.
    let cancel = &item.of.context().cancel;
    if commands.is_empty() || cancel.is_cancelled() || activity::is_abandoned() {
        return Ok(());
    }
    if result.no_log {
        // The task is over, and this says nothing of it. It has no origin, whose excerpt would quote the task.
        item.activity.set_no_log(false);
        let name = &item.of.info.name;
        item.of.context().warn(Error::new(format!("fleetplay_diagnose is not run for \"{name}\": it has `no_log`")));
        return Ok(());
    }
    // A delegated task's own `become` and `connection` are meant for the delegate.
    let keywords =
        if item.of.task.keywords.has("delegate_to") { &item.of.play.play.keywords } else { &item.of.task.keywords };
    let route = Route::new(&item.who.host, item.scope.clone());
    let target = route.target(keywords, &item.scope)?;
    let environment =
        super::prepare::environment(item.keywords(), item.of.known_module(), &item.scope).unwrap_or_default();
    let mut findings = Vec::new();
    for command in commands {
        let job = Job {
            module: builtin::commands::shell::MODULE.spec.name(),
            args: map! { "_raw_params" => command.as_str() }.to_json(),
            environment: environment.clone(),
            limits: Limits { timeout: Some(TIMEOUT), capture: Some(CAPTURE), ..Limits::default() },
            ..Job::default()
        };
        let (rc, streams) = match item
            .of
            .play
            .services
            .transport
            .run(target, Request { job, ..Request::default() }, &|_| (), cancel)
            .await
        {
            Ok(End::Result(fields) | End::Failure(fields, _)) => {
                let fields = Map::from(fields);
                let text = |field: &str| fields.get(field).map(Value::to_string).unwrap_or_default();
                (fields.get("rc").and_then(Value::to_int), [text("stdout"), text("stderr")])
            }
            Ok(End::StaleLogin) => unreachable!("the transport sends such a job again"),
            Ok(End::CutShort { stdout, stderr, .. }) => (None, [stdout, stderr]),
            Err(why) => return Err(Error::new(format!("not run on {}: {}", item.who.host, why.message))),
        };
        let output =
            streams.iter().map(|text| text.trim_end()).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n");
        findings.push(Value::from(map! { "cmd" => command.as_str(), "rc" => rc, "output" => output.as_str() }));
        item.of.context().emit(Event::Diagnosis {
            who: Who { no_log: false, ..item.who.clone() },
            command,
            rc,
            output,
        });
    }
    result.fields.insert("diagnostics", findings);
    Ok(())
}
