//! Tasks with `async:`. Only `poll: 0` detaches one. A task that is waited for runs like any other, since every
//! job survives a dropped link: so it has live output and notices, and its result comes the moment that it is there.

use std::time::Duration;

use fleetplay_context::{CutShort, Event};
use fleetplay_modules::builtin;
use fleetplay_modules::module::async_dir;
use fleetplay_value::{Error, Map, Result, map};
use fleetplay_wire::Limit;

use crate::actions::{Call, NoResult, Outcome};
use crate::result::{Answer, Cut, fields};

pub async fn run(call: &mut Call, seconds: u64, poll: Option<f64>) -> Result<Answer, NoResult> {
    let resolved = call.resolved.clone();
    if let Some(action) = resolved.action().filter(|action| !action.can_detach) {
        return Err(Error::new(format!("This action ({}) does not support async.", action.name)).into());
    }
    let folder = folder(call)?;
    call.environment.retain(|(name, _)| name != async_dir::VARIABLE);
    call.environment.push((async_dir::VARIABLE.into(), folder.clone()));
    let Some(poll) = poll else { return resolved.run(call).await };

    let id = format!("j{}.{}", rand::random_range(0..1_000_000_000_000_u64), std::process::id());

    let allowed = Duration::from_secs(seconds.min(u32::MAX.into()));
    let stated = call.limits.clone();
    let is_the_limit = stated.timeout.is_none_or(|timeout| allowed <= timeout);
    call.limits.timeout = Some(stated.timeout.unwrap_or(allowed).min(allowed));
    // Playbooks use `async` to ride out a long loss of the link, so the default makes room for it.
    if call.settings().limits.reconnect.is_none() && call.scope.get("fleetplay_reconnect")?.is_none() {
        call.limits.reconnect = stated.reconnect.max(Some(allowed));
    }
    let outcome = tokio::select! {
        outcome = resolved.run(call) => outcome,
        never = announce_polls(call, &id, Duration::from_secs_f64(poll.clamp(1.0, 3600.0))) => never,
    };
    call.limits = stated;
    let succeeded = outcome.as_ref().is_ok_and(|answer| !fields::says(&answer.fields, "failed"));
    announce(call, if succeeded { "OK" } else { "FAILED" }, &id);

    let mut job = map! { "results_file" => format!("{folder}/{id}"), "ansible_job_id" => id, "started" => true };
    match outcome {
        Ok(answer) => {
            job.extend(map! { "finished" => true, "stdout" => "", "stderr" => "" });
            job.extend(answer.fields);
            Ok(Answer { fields: Answer::from(job).fields, ..answer })
        }
        Err(NoResult::CutShort(cut)) if cut.limit == Limit::Timeout && is_the_limit => {
            Ok(expired(call, *cut, allowed, job).into())
        }
        Err(no_result) => Err(no_result),
    }
}

/// Ansible's line for each poll, but at growing intervals.
async fn announce_polls(call: &Call, id: &str, mut interval: Duration) -> Result<Answer, NoResult> {
    loop {
        tokio::time::sleep(interval).await;
        announce(call, "POLL", &format!("{id} started=True finished=False"));
        interval = interval.saturating_mul(4);
    }
}

fn announce(call: &Call, what: &str, job: &str) {
    call.context().emit(Event::Detail { verbosity: 0, text: format!("ASYNC {what} on {}: jid={job}", call.who.host) });
}

fn expired(call: &Call, cut: Cut, allowed: Duration, mut job: Map) -> Map {
    let Cut { limit, evidence, fate, stdout, stderr } = cut;
    call.show_held_output();
    call.context().emit(Event::CutShort(CutShort {
        who: call.who.clone(),
        limit,
        allowed: Some(allowed),
        evidence,
        fate,
    }));
    job.insert("finished", false);
    let msg = format!("async task did not complete within the requested time - {}s", allowed.as_secs());
    map! { "changed" => false, "failed" => true, "msg" => msg, "stdout" => stdout, "stderr" => stderr, "async_result" => job }
}

pub async fn status(call: &Call) -> Outcome {
    let mut args = call.args.clone();
    args.insert("_async_dir", folder(call)?);
    call.send(call.request(&builtin::commands::async_status::MODULE, &args)).await
}

fn folder(call: &Call) -> Result<String> {
    let configured = || call.context().config().text("ASYNC_DIR").unwrap_or_default().into();
    Ok(call.host_variable("ansible_async_dir")?.map_or_else(configured, |folder| folder.to_string()))
}
