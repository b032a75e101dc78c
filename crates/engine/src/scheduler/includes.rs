//! Dynamic includes. Hosts that ask for the same thing go through it together.

use std::collections::HashMap;
use std::sync::Arc;

use fleetplay_context::compat::Behaviour;
use fleetplay_context::{Event, Who};
use fleetplay_model::{Include, Task, TaskKind};
use fleetplay_value::{ErrorKind, Result, Value};

use super::batch::Batch;
use super::host::Host;
use super::walk::Place;
use crate::result::TaskResult;

/// One host's request to include something.
pub struct IncludeRequest {
    pub host: Arc<Host>,
    pub who: Who,
    pub include: Include,
    pub label: Option<Value>,
}

/// In the order of first mention. A host that asks twice for the same is in two groups.
fn grouped(requests: Vec<IncludeRequest>) -> Vec<Vec<IncludeRequest>> {
    let mut groups: Vec<Vec<IncludeRequest>> = Vec::new();
    let mut places: HashMap<Include, Vec<usize>> = HashMap::new();
    for request in requests {
        let known = places.entry(request.include.clone()).or_default();
        // Requests come host by host, so only a group's last can be this host's.
        let lacks_host =
            |index: &&usize| groups[**index].last().is_some_and(|last| !Arc::ptr_eq(&last.host, &request.host));
        match known.iter().find(lacks_host) {
            Some(index) => groups[*index].push(request),
            None => {
                known.push(groups.len());
                groups.push(vec![request]);
            }
        }
    }
    groups
}

pub async fn follow_includes(
    batch: &Batch,
    task: &Arc<Task>,
    requests: Vec<IncludeRequest>,
    place: &Place,
) -> Result<()> {
    let (mut loaded, mut has_failure) = (Vec::new(), false);
    let is_quiet =
        task.kind == TaskKind::IncludeRole && batch.context().settings.compat.has(Behaviour::QuietRoleIncludes);
    for group in grouped(requests) {
        let IncludeRequest { include, label, .. } = &group[0];
        match include.load(task, &batch.play().loader).map_err(|error| error.at(&task.origin)) {
            Ok(steps) => {
                let hosts: Vec<_> = group.iter().map(|request| request.host.clone()).collect();
                let told = if is_quiet { &[][..] } else { &hosts };
                for host in told {
                    batch.run.tally(&host.name, |tally| tally.counts.ok += 1);
                }
                let live = told.iter().filter(|host| !batch.record().is_replaying(&host.name));
                let names: Vec<_> = live.map(|host| host.name.clone()).collect();
                if !names.is_empty() {
                    batch.context().emit(Event::Included { what: include.what(), hosts: names, item: label.clone() });
                }
                loaded.push((steps, hosts));
            }
            Err(error) if error.kind() == ErrorKind::Parse => return Err(error),
            Err(error) => {
                for IncludeRequest { host, who, .. } in &group {
                    let mut result = TaskResult::of_error(who.clone(), error.clone());
                    result.fields.insert("reason", error.message());
                    super::commit::commit(batch, task, host, result, place, false)?;
                }
                has_failure = true;
            }
        }
    }
    if has_failure {
        let scope = batch.play().loader.static_scope(&task.keywords);
        super::commit::spread_failure(batch, task, super::commit::is_fatal(task, &scope), place);
    }
    for (steps, hosts) in &loaded {
        super::walk::steps(batch, steps, hosts, place).await?;
    }
    Ok(())
}
