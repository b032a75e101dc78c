//! The connections and agents of one run.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use fleetplay_context::{RunContext, TaskLimits, Wait};
use fleetplay_wire::{Agent, End, LoginCheck};
use futures::future::join_all;
use nix::sys::resource::{Resource, getrlimit};
use parking_lot::Mutex;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use tracing::{Instrument, field};

use crate::agent_slot::AgentSlot;
use crate::bootstrap::Starter;
use crate::line::Line;
use crate::link::{Checksums, Progress, Request, Ticket, Unreachable, Watch, never_started};
use crate::machines::Machines;
use crate::rejoined::Rejoined;
use crate::slot::Slot;
use crate::ssh::Network;
use crate::target::{Place, Target};
use crate::transport::Transport;
use crate::tunnel::Tunnel;
use crate::worker::Worker;

/// Pipes to the system's ssh, a proxy or a container's program, and a file in transit.
const WIDE_SEAT: u32 = 10;
/// A socket, and a file in transit.
const NARROW_SEAT: u32 = 2;
/// With so many descriptors left, it is not worth asking which seat would do.
const PLENTY: usize = 32_768;

/// Connecting takes a moment or fails, so it is worth a word sooner than a task is.
const SLOW_LOGIN: Duration = Duration::from_secs(5);

const MOST_AGENTS_FOR_A_JOB: usize = 20;

pub struct Pool {
    context: RunContext,
    agents: &'static [Agent],
    checksums: Checksums,
    rejoined: Rejoined,
    hosts: Mutex<HashMap<Place, Arc<Host>>>,
    machines: Machines,
    network: Arc<Network>,
    /// The open files that connections may take. A connection's share is its seat.
    descriptors: Arc<Semaphore>,
    job_ended: Notify,
}

/// One login, and an agent for each user that it has become. In use while anybody but the pool holds it.
struct Host {
    line: Arc<Line>,
    agents: Mutex<HashMap<Target, Arc<AgentSlot>>>,
    seat: Slot<OwnedSemaphorePermit>,
    last_used: Mutex<Instant>,
    /// How long Ansible would keep its connection. Known once it has been reached over SSH.
    control_persist: OnceLock<Duration>,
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
        let dial = || Arc::new(self.starter(&self.host(target), &AgentSlot::new(target.clone()))) as _;
        let end = self.rejoined.attach(dial, ticket, request, watch, cancel).instrument(span.clone()).await;
        span.in_scope(|| log_end(&end));
        end
    }

    async fn tunnel(&self, target: &Target) -> Result<Tunnel, Unreachable> {
        let host = self.host(target);
        host.seat.get(|| self.take_seat(&host, &target.place)).await?;
        host.line.drop_if_dead().await;
        Tunnel::open(&self.starter(&host, &host.slot(target)), host).await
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
            machines: Machines::default(),
            network: Network::new(context),
            descriptors: Arc::new(Semaphore::new(spare_descriptors())),
            job_ended: Notify::new(),
        }
    }

    fn starter(&self, host: &Host, slot: &AgentSlot) -> Starter {
        Starter::new(host.line.clone(), slot.target.clone(), slot.needs.clone(), self.agents)
    }

    fn host(&self, target: &Target) -> Arc<Host> {
        let mut hosts = self.hosts.lock();
        if let Some(host) = hosts.get(&target.place) {
            return host.clone();
        }
        let line = Arc::new(Line::new(target.place.clone(), target.timeout, self.network.clone()));
        let host = Host {
            line,
            agents: Mutex::default(),
            seat: Slot::default(),
            last_used: Instant::now().into(),
            control_persist: OnceLock::new(),
        };
        hosts.entry(target.place.clone()).or_insert(Arc::new(host)).clone()
    }

    async fn run_on(
        &self,
        host: &Host,
        target: &Target,
        mut request: Request,
        watch: Watch<'_>,
        cancel: &CancellationToken,
    ) -> Result<End, Unreachable> {
        let (slot, asked) = (host.slot(target), Instant::now());
        request.job.is_become = target.becomes.is_some();
        let mut behind = request.after.take().and_then(|job| Some((slot.with_job(&job)?, job.job)));
        // An agent that is newer than the job takes it, unless its line has dropped since.
        for _ in 0..MOST_AGENTS_FOR_A_JOB {
            request.job.after = behind.as_ref().map(|(_, job)| *job);
            let worker = match behind.take() {
                Some((worker, _)) => worker,
                None => match self.ready_worker(host, &slot, &request, watch, cancel).await {
                    Some(worker) => worker?,
                    None => return Ok(never_started()),
                },
            };
            let logs_in_for_each_task = host.control_persist.get() == Some(&Duration::ZERO);
            request.job.login_check = match () {
                // The items of a loop that are sent together share a login.
                () if worker.started >= asked || request.job.after.is_some() => LoginCheck::None,
                () if request.job.is_become || logs_in_for_each_task => LoginCheck::Accounts,
                () => LoginCheck::Shell,
            };
            let span = tracing::debug_span!("job", module = request.job.module.as_str(), id = field::Empty);
            let end = worker.run(request.clone(), watch, cancel).instrument(span.clone()).await;
            span.in_scope(|| log_end(&end));
            if !matches!(end, Ok(End::StaleLogin)) {
                slot.release(worker).await;
                return end;
            }
            if slot.replace(&worker) && logs_in_for_each_task {
                host.line.log_in_again();
            }
            // A loop polls an item until it is sent, and not again before its turn. This keeps that order.
            tokio::task::yield_now().await;
            slot.release(worker).await;
        }
        Err(Unreachable::new(format!("{} kept asking for a new login, so the task was not started", host.line.name())))
    }

    /// The slot's agent, with no other in the way of the job. `None` if the run is stopped first.
    async fn ready_worker(
        &self,
        host: &Host,
        slot: &Arc<AgentSlot>,
        request: &Request,
        watch: Watch<'_>,
        cancel: &CancellationToken,
    ) -> Option<Result<Arc<Worker>, Unreachable>> {
        let worker = match slot.current() {
            Some(worker) => worker,
            None => {
                let limits = TaskLimits::only_notice(request.job.limits.notice.map(|notice| notice.min(SLOW_LOGIN)));
                let notice = |_: &str, elapsed| watch(Progress::Waiting { what: host.line.doing.get(), elapsed });
                let mut wait = Wait::telling(cancel, "a connection", limits, notice);
                match wait.on(slot.get(|is_again| self.start(host, slot, is_again))).await.ok()? {
                    Ok(worker) => worker,
                    failed => return Some(failed),
                }
            }
        };
        let neighbours = self.machines.neighbours(slot, &worker);
        if request.traits.only_reads {
            return Some(Ok(worker));
        }
        let making_way = async {
            self.machines.make_way(&neighbours, &slot.target, &worker, request.traits).await;
            self.log_out_of_expired(&neighbours).await;
        };
        cancel.run_until_cancelled(Box::pin(making_way)).await?;
        Some(Ok(worker))
    }

    /// Closes the connections of other logins to one machine, when Ansible's would be gone. Each is a process there.
    async fn log_out_of_expired(&self, neighbours: &[Arc<AgentSlot>]) {
        for place in neighbours.iter().map(|slot| &slot.target.place) {
            let expired = {
                let mut hosts = self.hosts.lock();
                let is_expired = hosts.get(place).is_some_and(|host| {
                    Arc::strong_count(host) == 1
                        && host.control_persist.get().is_some_and(|kept| host.last_used.lock().elapsed() >= *kept)
                });
                if is_expired { hosts.remove(place) } else { None }
            };
            if let Some(host) = expired {
                host.close().await;
            }
        }
    }

    async fn start(&self, host: &Host, slot: &AgentSlot, is_again: bool) -> Result<Worker, Unreachable> {
        // The controller itself takes no seat, so that a task delegated to it never waits for one.
        if !slot.target.is_local() {
            host.seat.get(|| self.take_seat(host, &slot.target.place)).await?;
        }
        if let (Place::Ssh(login), None) = (&slot.target.place, host.control_persist.get()) {
            let _ = host.control_persist.set(self.network.control_persist(login).await);
        }
        // On the threads that serve connections, so that no render on the caller's can make a login look slow.
        let login = Worker::start(self.starter(host, slot), is_again, self.context.clone(), self.checksums.clone());
        AbortOnDropHandle::new(tokio::spawn(login.in_current_span()))
            .await
            .map_err(|fault| Unreachable::new(format!("a fault in fleetplay: {fault}")))?
    }

    /// When none is free, closes the connection that has been idle for longest.
    async fn take_seat(&self, host: &Host, place: &Place) -> Result<OwnedSemaphorePermit, Unreachable> {
        let is_narrow = match place {
            Place::Ssh(login) => {
                self.descriptors.available_permits() < PLENTY && self.network.is_in_process(login).await
            }
            _ => false,
        };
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
    fn slot(&self, target: &Target) -> Arc<AgentSlot> {
        let mut agents = self.agents.lock();
        match agents.get(target) {
            Some(slot) => slot.clone(),
            None => agents.entry(target.clone()).or_insert(AgentSlot::new(target.clone())).clone(),
        }
    }

    async fn close_if_last(self: Arc<Self>) {
        if let Some(host) = Arc::into_inner(self) {
            Box::pin(host.close()).await;
        }
    }

    async fn close(&self) {
        let slots = std::mem::take(&mut *self.agents.lock());
        join_all(slots.values().map(|slot| slot.close())).await;
        self.line.close().await;
    }
}

/// Nothing of the result itself, which may be under `no_log`.
fn log_end(end: &Result<End, Unreachable>) {
    match end {
        Ok(End::Result(_) | End::Failure(..)) => tracing::debug!("has its result"),
        Ok(End::StaleLogin) => tracing::debug!("needs a new login"),
        Ok(End::CutShort { limit, .. }) => tracing::debug!(?limit, "cut short"),
        Err(why) => tracing::debug!(cause = ?why.cause, "has no result: {}", why.message),
    }
}

fn spare_descriptors() -> usize {
    const FOR_OTHER_USES: u64 = 64;
    let limit = getrlimit(Resource::RLIMIT_NOFILE).map_or(256, |(soft, _)| soft.min(1 << 24));
    limit.saturating_sub(FOR_OTHER_USES).max(WIDE_SEAT.into()) as usize
}
