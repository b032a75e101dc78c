//! Runs one task on a set of hosts, as many at once as `forks` and `throttle` allow.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use fleetplay_context::steering::Point;
use fleetplay_context::{Event, TaskInfo, TaskLimits, activity};
use fleetplay_model::{Task, TaskKind};
use fleetplay_template::Scope;
use fleetplay_value::{Error, Result, Value};
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use super::batch::{Batch, Strategy};
use super::host::{Host, HostState};
use super::includes::IncludeRequest;
use super::walk::Place;
use crate::actions::{self, Resolved};
use crate::result::TaskResult;
use crate::resume::{Part, PlayRecord};
use crate::task::{TaskRun, Turn};

/// How long a result waits for those of the hosts before it, so that quick tasks report in inventory order.
const HOLD_FOR_ORDER: Duration = Duration::from_millis(100);

pub fn task_info(
    batch: &Batch,
    task: &Task,
    module: Option<&Resolved>,
    scope: &Scope,
    host_count: usize,
) -> Arc<TaskInfo> {
    let name = task.name.as_ref().map(|name| match name.is_template() {
        true => activity::within(TaskLimits::of_flags(&batch.context().settings.limits), || {
            scope.render_lenient(&name.into()).to_string()
        }),
        false => name.to_string(),
    });
    // Each host renders these two in earnest.
    let action = activity::without_effects(|| scope.render(&(&task.action).into()).ok()?).flatten();
    let check_mode = activity::without_effects(|| task.keywords.flag("check_mode", scope).ok()?).flatten();
    Arc::new(TaskInfo {
        id: batch.run.next_task_start(),
        name: task.title(name.as_deref()),
        action: action.as_ref().and_then(Value::as_text).unwrap_or(&task.action).clone(),
        resolved_action: resolved_action(task, module),
        role: task.keywords.role.as_ref().map(|role| role.full_name()),
        loop_with: task.looping.as_ref().and_then(|looping| looping.lookup.clone()),
        origin: task.origin.clone(),
        is_handler: task.keywords.is_handler,
        check_mode: check_mode.unwrap_or(batch.context().settings.check),
        host_count,
        written: task.for_callbacks(name.as_deref()),
    })
}

/// Gives what the hosts want to include.
pub async fn fan_out(
    batch: &Batch,
    task: &Arc<Task>,
    hosts: &[Arc<Host>],
    place: &Place,
) -> Result<Vec<IncludeRequest>> {
    if !batch.run.services.steering.may_pass(Point::Task).await {
        return Ok(Vec::new());
    }
    let vars = batch.vars(&task.keywords);
    let first = vars.for_host(&hosts[0].name).map_err(|error| error.at(&task.origin))?;
    let at_task = |error: Error| error.at(&task.origin);
    let run_once = only_in_lockstep(
        batch,
        task.keywords.flag("run_once", &first).map_err(at_task)? == Some(true),
        "run_once",
        task,
    );
    let is_fatal = only_in_lockstep(batch, super::commit::is_fatal(task, &first), "any_errors_fatal", task);
    let module = batch.shared.module_of(task);
    let known_module = module.as_ref().and_then(|module| module.as_ref().ok());
    let acts_once = known_module.is_some_and(Resolved::acts_once);
    let hosts = if run_once || acts_once { std::slice::from_ref(leader(batch.record(), task, hosts)) } else { hosts };
    let at_once = task.keywords.number("throttle", &first).map_err(at_task)?.filter(|at_once| *at_once >= 1.0);
    let throttle = at_once.map(|at_once| batch.throttle(&task.origin, at_once as usize));
    let info = task_info(batch, task, known_module, &first, hosts.len());
    drop(first);
    if !super::prompts::may_step_into(&batch.run, &info.name).await? {
        return Ok(Vec::new());
    }
    let (mut live, mut replayed) = (Vec::new(), Vec::new());
    for host in hosts {
        match batch.record().part(&host.name, task, &info, known_module)? {
            Part::Leave => host.set(HostState::Gone),
            Part::Run => live.push(host.clone()),
            Part::Replay(result) => replayed.push((host, *result)),
            Part::Pass => {}
        }
    }
    if (run_once || acts_once) && replayed.is_empty() {
        batch.record().refuse_if_maybe_done(task)?;
    }
    let hosts = live;
    let is_retraced = |host: &Host| task.kind != TaskKind::Module && batch.record().is_replaying(&host.name);
    let host_count = hosts.iter().filter(|host| !is_retraced(host)).count();
    let info = if host_count == info.host_count { info } else { Arc::new(TaskInfo { host_count, ..(*info).clone() }) };
    if host_count > 0 {
        batch.context().backpressure().await;
        batch.context().emit(Event::TaskStarted(info.clone()));
    }

    let work = TaskRun::new(&batch.shared, task, info, vars, module);
    let (mut requests, mut has_failure) = (BTreeMap::new(), false);
    for (host, result) in replayed {
        has_failure |= result.counts_against_host();
        super::commit::commit(batch, task, host, result, place, run_once)?;
    }
    each_result(batch, &work, &hosts, throttle, place, |index, mut result| {
        has_failure |= result.counts_against_host();
        result.is_replayed = is_retraced(&hosts[index]) && !result.counts_against_host();
        let requested = super::commit::commit(batch, task, &hosts[index], result, place, run_once)?;
        if !requested.is_empty() {
            requests.insert(index, requested);
        }
        Ok(())
    })
    .await?;
    if has_failure && batch.strategy == Strategy::Linear {
        super::commit::spread_failure(batch, task, is_fatal || run_once || acts_once, place);
    }
    batch.record().save_owed(batch.strategy == Strategy::Linear);
    Ok(requests.into_values().flatten().collect())
}

fn only_in_lockstep(batch: &Batch, is_asked: bool, keyword: &str, task: &Task) -> bool {
    if is_asked && batch.strategy != Strategy::Linear {
        batch
            .context()
            .warn(Error::new(format!("{keyword} has no effect unless the strategy is linear")).at(&task.origin));
    }
    is_asked && batch.strategy == Strategy::Linear
}

/// Starts the hosts in order, and hands each result to `take` with its host's index.
async fn each_result(
    batch: &Batch,
    work: &Arc<TaskRun>,
    hosts: &[Arc<Host>],
    throttle: Option<Arc<Semaphore>>,
    place: &Place,
    mut take: impl FnMut(usize, TaskResult) -> Result<()>,
) -> Result<()> {
    let permits = async || {
        let throttled = match &throttle {
            Some(throttle) => throttle.clone().acquire_owned().await.ok(),
            None => None,
        };
        let fork = batch.run.forks.clone().acquire_owned().await.ok();
        let turn =
            Turn { supervisor: &batch.run.supervisor, is_rescued: place.is_rescued, forks: &batch.run.forks, fork };
        batch.run.services.steering.may_pass(Point::Task).await.then_some((throttled, turn))
    };
    let mut running = FuturesUnordered::new();
    let (mut started, mut next_in_order) = (0, 0);
    let mut held: BTreeMap<usize, TaskResult> = BTreeMap::new();
    let mut held_until = Instant::now();
    loop {
        let may_start = started < hosts.len() && !batch.context().is_stopping();
        if !may_start && running.is_empty() {
            return held.into_iter().try_for_each(|(index, result)| take(index, result));
        }
        tokio::select! {
            biased;
            Some((index, result, _permits)) = running.next() => {
                // The permits go only now, so that with one fork each host sees what the one before it set.

                if held.is_empty() {
                    held_until = Instant::now() + HOLD_FOR_ORDER;
                }
                held.insert(index, result);
                while let Some(entry) = held.first_entry().filter(|entry| *entry.key() <= next_in_order) {
                    next_in_order = next_in_order.max(entry.key() + 1);
                    let (index, result) = entry.remove_entry();
                    take(index, result)?;
                }
            }
            () = tokio::time::sleep_until(held_until), if !held.is_empty() => {
                for (index, result) in std::mem::take(&mut held) {
                    next_in_order = index + 1;
                    take(index, result)?;
                }
            }
            permits = permits(), if may_start => {
                let (index, Some((throttled, mut turn))) = (started, permits) else { continue };
                running.push(async move { (index, work.run(&hosts[index].name, &mut turn).await, (throttled, turn)) });
                started += 1;
            }
        }
    }
}

fn resolved_action(task: &Task, module: Option<&Resolved>) -> String {
    match module {
        Some(module) => actions::qualified(module.full_name()),
        None if task.kind == TaskKind::Module => task.action.to_string(),
        None => actions::qualified(&task.action),
    }
}

/// The host that runs a task for all: the one that did before, though hosts ahead of it may be back.
fn leader<'a>(record: &PlayRecord, task: &Task, hosts: &'a [Arc<Host>]) -> &'a Arc<Host> {
    let recorded = hosts.iter().find(|host| record.is_exactly_next(&host.name, task));
    let recorded = recorded.or_else(|| hosts.iter().find(|host| record.is_recorded_next(&host.name, task)));
    recorded.or_else(|| hosts.iter().find(|host| !record.is_replaying(&host.name))).unwrap_or(&hosts[0])
}
