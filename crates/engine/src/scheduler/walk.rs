//! Takes a set of hosts through steps, in lockstep. Hosts leave the set as they fail, and meet again after a block.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use fleetplay_context::settings::Settings;
use fleetplay_model::{Block, RoleUse, Step, Task, TaskKind};
use fleetplay_value::Result;
use futures::future::BoxFuture;

use super::batch::Batch;
use super::host::{Host, HostState, those};

/// What encloses a step.
#[derive(Clone, Default)]
pub struct Place {
    /// A failure here leads to a `rescue`.
    pub is_rescued: bool,
    pub is_in_rescue: bool,
    /// Tasks are passed over until the one of `--start-at-task`.
    pub is_seeking: Arc<AtomicBool>,
}

impl Place {
    /// For a host that walks alone.
    pub fn apart(&self) -> Self {
        Self { is_seeking: Arc::new(self.is_seeking.load(Ordering::Relaxed).into()), ..self.clone() }
    }
}

pub fn is_sought(task: &Task, settings: &Settings) -> bool {
    let Some(wanted) = &settings.start_at_task else { return false };
    let matches = |name: &str| name == wanted || fleetplay_pycompat::fnmatch::matches(wanted, name);
    task.name.as_deref().is_some_and(matches) || matches(&task.title(task.name.as_deref()))
}

pub fn steps<'a>(
    batch: &'a Batch,
    steps: &'a [Step],
    hosts: &'a [Arc<Host>],
    place: &'a Place,
) -> BoxFuture<'a, Result<()>> {
    Box::pin(async move {
        let mut hosts = hosts.to_vec();
        for step in steps {
            hosts.retain(|host| host.is(HostState::Active));
            if hosts.is_empty() || batch.context().is_stopping() {
                break;
            }
            match step {
                Step::Task(one) => task(batch, one, &hosts, place).await?,
                Step::Block(inner) => block(batch, inner, &hosts, place).await?,
                Step::Role(used, body) => role(batch, used, body, &hosts, place).await?,
                Step::Flush => super::handlers::flush_handlers(batch, &hosts, place).await?,
            }
        }
        Ok(())
    })
}

pub fn task<'a>(
    batch: &'a Batch,
    task: &'a Arc<Task>,
    hosts: &'a [Arc<Host>],
    place: &'a Place,
) -> BoxFuture<'a, Result<()>> {
    Box::pin(async move {
        if place.is_seeking.load(Ordering::Relaxed) {
            if !is_sought(task, &batch.context().settings) {
                return Ok(());
            }
            place.is_seeking.store(false, Ordering::Relaxed);
        }
        let staying;
        let mut hosts = hosts;
        if hosts.iter().any(|host| batch.record().is_parked(&host.name)) {
            for host in those(hosts, |host| batch.record().is_parked(&host.name)) {
                host.set(HostState::Gone);
            }
            staying = those(hosts, |host| !host.is(HostState::Gone));
            hosts = &staying;
        }
        if hosts.is_empty() || !batch.play().loader.is_selected(task).map_err(|error| error.at(&task.origin))? {
            return Ok(());
        }
        if task.kind == TaskKind::Meta {
            return super::meta::meta(batch, task, hosts, place).await;
        }
        let included = super::fan_out::fan_out(batch, task, hosts, place).await?;
        super::includes::follow_includes(batch, task, included, place).await
    })
}

async fn block(batch: &Batch, block: &Block, hosts: &[Arc<Host>], place: &Place) -> Result<()> {
    let in_body = Place { is_rescued: place.is_rescued || !block.rescue.is_empty(), ..place.clone() };
    steps(batch, &block.body, hosts, &in_body).await?;
    let revive = || those(hosts, |host| host.shift(HostState::Failed, HostState::Active));
    if !block.rescue.is_empty() {
        steps(batch, &block.rescue, &revive(), &Place { is_in_rescue: true, ..place.clone() }).await?;
    }
    if !block.always.is_empty() {
        let failed = revive();
        steps(batch, &block.always, hosts, place).await?;
        for host in failed {
            host.shift(HostState::Active, HostState::Failed);
        }
    }
    Ok(())
}

async fn role(batch: &Batch, role: &RoleUse, body: &[Step], hosts: &[Arc<Host>], place: &Place) -> Result<()> {
    let has_run = |host: &Host| !role.allow_duplicates && host.progress.lock().finished_roles.contains(&role.identity);
    let hosts = those(hosts, |host| !has_run(host));
    let before: Vec<_> = hosts.iter().map(|host| host.progress.lock().tasks_run).collect();
    steps(batch, body, &hosts, place).await?;
    for (host, before) in hosts.iter().zip(before) {
        host.shift(HostState::LeftRole, HostState::Active);
        let mut progress = host.progress.lock();
        if progress.state == HostState::Active && progress.tasks_run > before {
            progress.finished_roles.insert(role.identity.clone());
        }
    }
    Ok(())
}
