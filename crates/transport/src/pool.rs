//! The connections and agents of one run.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use fleetplay_context::{RunContext, TaskLimits, Wait};
use fleetplay_wire::{Agent, End, Evidence, Fate, Limit};
use futures::future::join_all;
use nix::sys::resource::{Resource, getrlimit};
use parking_lot::Mutex;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use tracing::{Instrument, field};

use crate::bootstrap::Starter;
use crate::line::Line;
use crate::link::{Checksums, Progress, Request, Ticket, Unreachable, Watch};
use crate::rejoined::Rejoined;
use crate::slot::Slot;
use crate::ssh::Network;
use crate::target::{Login, Place, Target};
use crate::transport::Transport;
use crate::worker::Worker;

/// Pipes to the system's ssh or a proxy, and a file in transit.
const WIDE_SEAT: u32 = 10;
/// A socket, and a file in transit.
const NARROW_SEAT: u32 = 2;
/// With so many descriptors left, it is not worth asking which seat would do.
const PLENTY: usize = 32_768;

/// Connecting takes a moment or fails, so it is worth a word sooner than a task is.
const SLOW_LOGIN: Duration = Duration::from_secs(5);

pub struct Pool {
    context: RunContext,
    agents: &'static [Agent],
    checksums: Checksums,
    rejoined: Rejoined,
    hosts: Mutex<HashMap<Place, Arc<Host>>>,
    network: Arc<Network>,
    /// The open files that connections may take. A connection's share is its seat.
    descriptors: Arc<Semaphore>,
    job_ended: Notify,
}

/// One login, and an agent for each user that it has become. In use while anybody but the pool holds it.
struct Host {
    line: Arc<Line>,
    agents: Mutex<HashMap<Target, Arc<Slot<Worker>>>>,
    seat: Slot<OwnedSemaphorePermit>,
    last_used: Mutex<Instant>,
}

#[async_trait]
impl Transport for Pool {
    async fn run(
        &self,
        target: &Target,
        request: Request,
        watch: Watch<'_>,
        cancel: &CancellationToken,
    ) -> Result<End, Unreachable> {
        let host = self.host(target);
        let end = self.run_on(&host, target, request, watch, cancel).await;
        *host.last_used.lock() = Instant::now();
        host.close_if_last().await;
        self.job_ended.notify_one();
        end
    }

    fn expect(&self, tickets: Vec<Ticket>) {
        self.rejoined.expect(tickets);
    }

    async fn attach(
        &self,
        target: &Target,
        ticket: &Ticket,
        request: Request,
        watch: Watch<'_>,
        cancel: &CancellationToken,
    ) -> Result<End, Unreachable> {
        let span = tracing::debug_span!("job", module = request.job.module.as_str(), id = ticket.job);
        let dial = || Arc::new(self.starter(&self.host(target), target)) as _;
        let end = self.rejoined.attach(dial, ticket, request, watch, cancel).instrument(span.clone()).await;
        span.in_scope(|| log_end(&end));
        end
    }

    async fn reset(&self, target: &Target) {
        let host = self.hosts.lock().remove(&target.place);
        if let Some(host) = host {
            host.close_if_last().await;
        }
    }

    async fn close(&self) {
        self.rejoined.close().await;
        let hosts = std::mem::take(&mut *self.hosts.lock());
        join_all(hosts.values().map(|host| host.close())).await;
        self.network.close().await;
    }
}

impl Pool {
    pub fn new(context: &RunContext, agents: &'static [Agent]) -> Self {
        let checksums = Checksums::default();
        Self {
            context: context.clone(),
            agents,
            rejoined: Rejoined::new(checksums.clone()),
            checksums,
            hosts: Mutex::default(),
            network: Network::new(context),
            descriptors: Arc::new(Semaphore::new(spare_descriptors())),
            job_ended: Notify::new(),
        }
    }

    fn starter(&self, host: &Host, target: &Target) -> Starter {
        Starter::new(host.line.clone(), target.clone(), self.agents)
    }

    fn host(&self, target: &Target) -> Arc<Host> {
        let mut hosts = self.hosts.lock();
        if let Some(host) = hosts.get(&target.place) {
            return host.clone();
        }
        let line = Arc::new(Line::new(target.place.clone(), target.timeout, self.network.clone()));
        let host = Host { line, agents: Mutex::default(), seat: Slot::default(), last_used: Instant::now().into() };
        hosts.entry(target.place.clone()).or_insert(Arc::new(host)).clone()
    }

    async fn run_on(
        &self,
        host: &Host,
        target: &Target,
        request: Request,
        watch: Watch<'_>,
        cancel: &CancellationToken,
    ) -> Result<End, Unreachable> {
        if request.traits.changes_accounts {
            host.dismiss_guests(target).await;
        }
        let slot = host.slot(target);
        let worker = match slot.peek() {
            Some(worker) => worker,
            None => {
                let limits = TaskLimits::only_notice(request.job.limits.notice.map(|notice| notice.min(SLOW_LOGIN)));
                let notice = |_: &str, elapsed| watch(Progress::Waiting { what: host.line.doing.get(), elapsed });
                let mut wait = Wait::telling(cancel, "a connection", limits, notice);
                let Ok(started) = wait.on(slot.get(|| self.start(host, target))).await else {
                    return Ok(never_started());
                };
                started?
            }
        };
        let span = tracing::debug_span!("job", module = request.job.module.as_str(), id = field::Empty);
        let end = worker.run(request, watch, cancel).instrument(span.clone()).await;
        span.in_scope(|| log_end(&end));
        end
    }

    async fn start(&self, host: &Host, target: &Target) -> Result<Worker, Unreachable> {
        // The controller itself takes no seat, so that a task delegated to it never waits for one.
        if let Place::Ssh(login) = &target.place {
            host.seat.get(|| self.take_seat(host, login)).await?;
        }
        // On the threads that serve connections, so that no render on the caller's can make a login look slow.
        let login = Worker::start(self.starter(host, target), self.context.clone(), self.checksums.clone());
        AbortOnDropHandle::new(tokio::spawn(login.in_current_span()))
            .await
            .map_err(|fault| Unreachable::new(format!("a fault in fleetplay: {fault}")))?
    }

    /// When none is free, closes the connection that has been idle for longest.
    async fn take_seat(&self, host: &Host, login: &Login) -> Result<OwnedSemaphorePermit, Unreachable> {
        let is_narrow = self.descriptors.available_permits() < PLENTY && self.network.is_in_process(login).await;
        let width = if is_narrow { NARROW_SEAT } else { WIDE_SEAT };
        loop {
            if let Ok(seat) = self.descriptors.clone().try_acquire_many_owned(width) {
                return Ok(seat);
            }
            if let Some(idle) = self.remove_longest_idle() {
                idle.close().await;
                continue;
            }
            host.line.doing.set("another host's task to end, as the limit on open files (ulimit -n) is near".into());
            tokio::select! {
                Ok(seat) = self.descriptors.clone().acquire_many_owned(width) => return Ok(seat),
                () = self.job_ended.notified() => {}
                // A job that was dropped in mid-run tells nobody.
                () = sleep(Duration::from_secs(1)) => {}
            }
        }
    }

    fn remove_longest_idle(&self) -> Option<Arc<Host>> {
        let mut hosts = self.hosts.lock();
        let idle = hosts.iter().filter(|(_, host)| Arc::strong_count(host) == 1 && host.seat.peek().is_some());
        let place = idle.min_by_key(|(_, host)| *host.last_used.lock())?.0.clone();
        hosts.remove(&place)
    }
}

impl Host {
    fn slot(&self, target: &Target) -> Arc<Slot<Worker>> {
        let mut agents = self.agents.lock();
        match agents.get(target) {
            Some(slot) => slot.clone(),
            None => agents.entry(target.clone()).or_default().clone(),
        }
    }

    /// Ends the idle agents of unprivileged become users before accounts change. A process would keep its user
    /// from being removed or moved, and would keep its old groups.
    async fn dismiss_guests(&self, working: &Target) {
        let is_guest =
            |target: &Target| target != working && target.becomes.as_ref().is_some_and(|to| to.user != "root");
        let dismissed: Vec<_> = {
            let mut agents = self.agents.lock();
            let idle = agents.extract_if(|target, slot| is_guest(target) && Arc::strong_count(slot) == 1);
            idle.filter_map(|(_, slot)| slot.take()).collect()
        };
        if !dismissed.is_empty() {
            tracing::debug!(count = dismissed.len(), "ending the idle agents of become users");
        }
        join_all(dismissed.iter().map(|worker| worker.close())).await;
    }

    async fn close_if_last(self: Arc<Self>) {
        if let Some(host) = Arc::into_inner(self) {
            Box::pin(host.close()).await;
        }
    }

    async fn close(&self) {
        let workers: Vec<_> = self.agents.lock().drain().filter_map(|(_, slot)| slot.take()).collect();
        join_all(workers.iter().map(|worker| worker.close())).await;
        self.line.close().await;
    }
}

/// Nothing of the result itself, which may be under `no_log`.
fn log_end(end: &Result<End, Unreachable>) {
    match end {
        Ok(End::Result(_) | End::Failure(..)) => tracing::debug!("has its result"),
        Ok(End::CutShort { limit, .. }) => tracing::debug!(?limit, "cut short"),
        Err(why) => tracing::debug!(cause = ?why.cause, "has no result: {}", why.message),
    }
}

fn never_started() -> End {
    let (stdout, stderr) = Default::default();
    End::CutShort { limit: Limit::Cancelled, evidence: Evidence::default(), fate: Fate::Killed, stdout, stderr }
}

fn spare_descriptors() -> usize {
    const FOR_OTHER_USES: u64 = 64;
    let limit = getrlimit(Resource::RLIMIT_NOFILE).map_or(256, |(soft, _)| soft.min(1 << 24));
    limit.saturating_sub(FOR_OTHER_USES).max(WIDE_SEAT.into()) as usize
}
