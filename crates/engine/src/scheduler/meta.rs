//! `meta` tasks, which steer the run and touch no host.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use fleetplay_context::{Event, Who};
use fleetplay_model::{MetaAction, Task};
use fleetplay_value::{Error, Result, Value};

use super::batch::Batch;
use super::host::{Host, HostState};
use super::walk::Place;
use crate::actions::Route;
use crate::plan::{Due, meta_condition};
use crate::result::{TaskResult, fields};

pub async fn meta(batch: &Batch, task: &Arc<Task>, hosts: &[Arc<Host>], place: &Place) -> Result<()> {
    let vars = batch.vars(&task.keywords);
    let first = vars.for_host(&hosts[0].name)?;
    let written = task.written_args().get("_raw_params").cloned().unwrap_or_default();
    let name = first.render(&written)?.unwrap_or_default().to_string();
    let action = name.parse::<MetaAction>().map_err(|error| error.at(&task.origin))?;
    let hosts = if action.is_for_each_host() { hosts } else { &hosts[..1] };
    let is_conditional = action.heeds_when();
    if !is_conditional && task.keywords.has("when") {
        batch.context().warn(Error::new(format!("`when` has no effect on `meta: {action}`")).at(&task.origin));
    }

    let mut chosen = Vec::new();
    for host in hosts {
        let scope = vars.for_host(&host.name)?;
        let info = super::fan_out::task_info(batch, task, None, &scope, 1);
        batch.context().emit(Event::TaskStarted(info.clone()));
        let who = Who::of(&info, &host.name);
        let due = match () {
            () if !is_conditional => Ok(Due::Yes),
            () if batch.run.plan.is_some() => meta_condition(task, action, &who, &scope),
            () => task.keywords.false_condition(&scope).map(|unmet| unmet.map_or(Due::Yes, Due::No)),
        };
        let passed_over = match due {
            Ok(Due::Yes) => None,
            Ok(Due::Settled(result)) => {
                batch.context().emit(Event::Finished(result.finished()));
                None
            }
            Ok(Due::No(condition)) => {
                let mut fields = fields::skipped_by(condition);
                fields.insert("msg", name.as_str());
                Some(TaskResult::new(who, fields))
            }
            Err(error) => Some(
                batch.run.plan.as_ref().and_then(|plan| plan.open_meta(&who, &error)).ok_or(error.at(&task.origin))?,
            ),
        };
        if let Some(result) = passed_over {
            batch.context().emit(Event::Finished(result.finished()));
            continue;
        }
        if action == MetaAction::ResetConnection {
            let route = Route::new(&host.name, scope.clone());
            batch.run.services.transport.reset(route.target(&task.keywords, &scope)?).await;
        }
        batch.context().emit(Event::Detail { verbosity: 2, text: format!("META: {action} for {}", host.name) });
        chosen.push(host.clone());
    }
    if chosen.is_empty() { Ok(()) } else { steer(batch, action, &chosen, place).await }
}

async fn steer(batch: &Batch, action: MetaAction, chosen: &[Arc<Host>], place: &Place) -> Result<()> {
    let world = batch.world();
    let set = |hosts: &[Arc<Host>], state| {
        for host in hosts {
            host.set(state);
        }
    };
    match action {
        MetaAction::FlushHandlers => return super::handlers::flush_handlers(batch, chosen, place).await,
        MetaAction::EndRole => set(chosen, HostState::LeftRole),
        MetaAction::EndHost => set(chosen, HostState::Gone),
        MetaAction::EndBatch | MetaAction::EndPlay => {
            set(&batch.hosts, HostState::Gone);
            batch.ends_play.store(action == MetaAction::EndPlay, Ordering::Relaxed);
        }
        MetaAction::ClearFacts => {
            for host in &batch.hosts {
                world.hosts.clear_facts(&host.name);
            }
        }
        MetaAction::ClearHostErrors => {
            // One that is in an `always` is out, though it stands as active.
            for host in
                batch.hosts.iter().filter(|host| host.is(HostState::Failed) || batch.run.out(&host.name).is_some())
            {
                host.progress.lock().is_cleared = true;
            }
            for name in batch.all.lock().clone().as_items().iter().filter_map(Value::as_text) {
                if batch.run.tally(name, |tally| tally.out.take().is_some()) {
                    batch.record().note_cleared(name);
                }
            }
        }
        MetaAction::RefreshInventory => world.inventory.refresh()?,
        MetaAction::Noop | MetaAction::ResetConnection => {}
    }
    batch.forget_host_lists();
    Ok(())
}
