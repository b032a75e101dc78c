//! Makes connections: picks the client, passes through jump hosts, paces and retries.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;

use std::time::{Duration, Instant};

use fleetplay_context::RunContext;
use fleetplay_context::settings::SshClient;
use fleetplay_context::settings::parse_duration;
use futures::future::{BoxFuture, join_all};
use parking_lot::Mutex;
use russh::keys::ssh_key::public::KeyData;
use tokio::time::sleep;

use super::cache::Cache;
use super::client::Client;
use super::identities::{self, Identities};
use super::pace::{self, Pace};
use super::route::{Route, Via};
use super::server::Server;
use super::stream::{self, Stream};
use super::system::SystemSsh;
use super::with_files;
use super::{Connection, Opening, Setback, failed_to_connect, sounds_dropped, trust};
use crate::doing::Doing;
use crate::link::Unreachable;
use crate::process::one_line;
use crate::target::Login;

const MAX_HOPS: usize = 16;

/// What the connections of a run have in common.
pub struct Network {
    pub context: RunContext,
    cache: Arc<Cache>,
    jump_hosts: Mutex<HashMap<Login, Arc<Server>>>,
    paces: Mutex<HashMap<(Via, String, u16), Arc<Pace>>>,
}

impl Network {
    pub fn new(context: &RunContext) -> Arc<Self> {
        Arc::new(Self {
            context: context.clone(),
            cache: Arc::default(),
            jump_hosts: Mutex::default(),
            paces: Mutex::default(),
        })
    }

    /// Boxed, since connecting to a jump host comes back here.
    pub fn connect<'a>(
        self: &'a Arc<Self>,
        login: &'a Login,
        doing: &'a Doing,
    ) -> BoxFuture<'a, Result<Connection, Unreachable>> {
        Box::pin(async move {
            doing.set(format!("ssh_config's settings for {}", login.host));
            let route = Arc::new(Route::of(login, &self.context, &self.cache).await?);
            if login.passphrase.is_some() {
                identities::unlock(&route, &with_files(|| Identities::gather(&route, Vec::new())).locked, false).await;
            }
            self.follow(&route, doing).await
        })
    }

    /// How long Ansible would keep an idle connection of this login. With zero, it logs in for each task.
    pub async fn control_persist(&self, login: &Login) -> Duration {
        if login.has_default_args {
            return Duration::from_secs(60);
        }
        let Ok(route) = Route::of(login, &self.context, &self.cache).await else { return Duration::MAX };
        match route.options.get("controlpersist") {
            None | Some("no" | "false") => Duration::ZERO,
            Some(stated) => parse_duration(stated).ok().filter(|time| !time.is_zero()).unwrap_or(Duration::MAX),
        }
    }

    /// Whether a connection would be a socket or a tunnel, with no process and its pipes.
    pub async fn is_in_process(&self, login: &Login) -> bool {
        let is_plain =
            |route: Route| !matches!(route.via, Via::Command(_)) && matches!(needs_system(&route), Ok(false));
        Route::of(login, &self.context, &self.cache).await.is_ok_and(is_plain)
    }

    pub async fn close(&self) {
        let jump_hosts = std::mem::take(&mut *self.jump_hosts.lock());
        join_all(jump_hosts.values().map(|server| server.close())).await;
    }

    async fn follow(self: &Arc<Self>, route: &Arc<Route>, doing: &Doing) -> Result<Connection, Unreachable> {
        let login = &route.login;
        let mut uses_system = needs_system(route)?;
        let can_switch = |uses_system: bool| !uses_system && login.client == SshClient::Auto;
        let attempts = route.options.get("connectionattempts").and_then(|count| count.parse().ok()).unwrap_or(1u32);
        let (retries, mut retried) = (login.retries.max(attempts.saturating_sub(1)), 0);
        let (mut accepted, mut has_unlocked, mut first_refusal) = (None, false, None);
        loop {
            let setback = match self.attempt_in_turn(route, uses_system, &accepted, doing).await {
                Ok(connection) => return Ok(connection),
                Err(setback) => setback,
            };
            // The user is asked between connections, not during one: sshd would hold a place open, then give up.
            match setback {
                Setback::NewHost(key) if accepted.is_none() => {
                    doing.set(format!("an answer about the key of {route}"));
                    trust::confirm(route, &key).await?;
                    accepted = Some(*key);
                }
                Setback::NewHost(_) => return Err(failed_to_connect(route, "its key changes with each connection")),
                Setback::Refused { why, locked, system_may_succeed } => {
                    doing.set(format!("the passphrase of a key for {route}"));
                    if !has_unlocked && identities::unlock(route, &locked, true).await {
                        has_unlocked = true;
                    } else if system_may_succeed && can_switch(uses_system) {
                        (uses_system, first_refusal) = (true, Some(why));
                    } else {
                        return Err(why);
                    }
                }
                Setback::Unspoken(why) if can_switch(uses_system) => {
                    route.tell(format_args!("the built-in client gives up: {why}"));
                    uses_system = true;
                }
                Setback::Unspoken(why) => return Err(failed_to_connect(route, &why)),
                Setback::Final(why) => return Err(first_refusal.unwrap_or(why)),
                Setback::Unreached(why) | Setback::Dropped(why) if retried < retries => {
                    route.tell(format_args!("trying again, after: {why}"));
                    doing.set(format!("another try at {route}, after: {why}"));
                    sleep(Duration::from_secs(((1 << retried.min(5)) - 1).min(30))).await;
                    retried += 1;
                }
                Setback::Unreached(why) | Setback::Dropped(why) => return Err(failed_to_connect(route, &why)),
            }
        }
    }

    /// A server that hangs up at once may be busy. It is tried again while others get in, or for one timeout.
    async fn attempt_in_turn(
        self: &Arc<Self>,
        route: &Arc<Route>,
        uses_system: bool,
        accepted: &Option<KeyData>,
        doing: &Doing,
    ) -> Result<Connection, Setback> {
        self.context.detail(3, || route.in_full(uses_system));
        tracing::debug!("{}", route.in_full(uses_system));
        let addresses = match (&route.via, uses_system) {
            (Via::Direct, false) => {
                doing.set(format!("the address of {route}"));
                stream::addresses(route).await.map_err(Setback::Unreached)?
            }
            _ => Vec::new(),
        };
        let pace = self.pace(route, &addresses, uses_system);
        let mut shut_since: Option<(Instant, u64)> = None;
        let mut pause = Duration::from_millis(40);
        loop {
            doing.set(format!("its turn to connect to {route}"));
            let turn = pace.turn().await;
            doing.set(format!("a connection to {route}"));
            let attempt = match uses_system {
                true => {
                    let _place = pace::place(route).await;
                    SystemSsh::connect(route).await.map(Connection::System)
                }
                false => self.attempt(route, &addresses, accepted.clone(), doing).await.map(Connection::BuiltIn),
            };
            let Err(Setback::Dropped(why)) = attempt else { return attempt.inspect(|_| pace.count_success()) };
            route.tell(format_args!("turned away: {why}"));
            pace.slow_down(turn);
            shut_since.take_if(|(_, successes)| *successes != pace.successes());
            if shut_since.get_or_insert((Instant::now(), pace.successes())).0.elapsed() + pause > route.timeout {
                return Err(Setback::Dropped(why));
            }
            doing.set(format!("{route}, which hangs up at once"));
            sleep(pause.mul_f64(0.5 + rand::random::<f64>())).await;
            pause = (pause * 2).min(Duration::from_secs(1));
        }
    }

    async fn open_stream(
        self: &Arc<Self>,
        route: &Route,
        addresses: &[SocketAddr],
        doing: &Doing,
    ) -> Result<Stream, Setback> {
        match &route.via {
            Via::Direct => Stream::direct(route, addresses).await.map_err(Setback::Unreached),
            Via::Command(command) => Stream::through_command(&route.expand(command)).map_err(Setback::Unreached),
            Via::Jump(hop) => {
                doing.set(format!("the jump host {}, on the way to {route}", hop.host));
                let server = self.jump_host(hop).await.map_err(Setback::Final)?;
                let opening = Opening::Tunnel { host: &route.hostname, port: route.port };
                // The notice goes on naming both the jump host and where it leads.
                let tunnel = server.open(opening, &Doing::default()).await;
                tunnel.map(Stream::through).map_err(|why| match why.hint {
                    Some(_) => Setback::Final(Unreachable {
                        message: format!("On the way to {route}: {}", why.message),
                        ..why
                    }),
                    None => Setback::Unreached(why.message.replace(super::FAILED_TO_CONNECT, "")),
                })
            }
        }
    }

    async fn attempt(
        self: &Arc<Self>,
        route: &Arc<Route>,
        addresses: &[SocketAddr],
        accepted: Option<KeyData>,
        doing: &Doing,
    ) -> Result<Client, Setback> {
        let (stream, _place) = pace::reach(route, self.open_stream(route, addresses, doing)).await;
        let stream = stream?;
        let errors = stream.errors.clone();
        Client::connect(route, stream, accepted, doing).await.map_err(|setback| {
            let said = one_line(&errors.lock());
            match setback {
                _ if said.is_empty() => setback,
                Setback::Dropped(_) if sounds_dropped(&said) => Setback::Dropped(format!("its proxy said: {said}")),
                Setback::Dropped(_) | Setback::Unreached(_) => Setback::Unreached(format!("its proxy said: {said}")),
                other => other,
            }
        })
    }

    /// Walks the chain before anything connects, since a jump host behind itself would wait for itself.
    async fn jump_host(self: &Arc<Self>, hop: &Login) -> Result<Arc<Server>, Unreachable> {
        let mut chain = vec![hop.clone()];
        while let Some(last) = chain.last().filter(|last| !self.jump_hosts.lock().contains_key(last)) {
            let Via::Jump(next) = Route::of(last, &self.context, &self.cache).await?.via else { break };
            if chain.contains(&next) || chain.len() == MAX_HOPS {
                let message = format!("the jump host {} can only be reached through itself", next.host);
                return Err(Unreachable::new(message).with_hint("give it `ProxyJump none` in ssh_config"));
            }
            chain.push(next);
        }
        let new = || Arc::new(Server::new(hop.clone(), hop.timeout, self.clone()));
        Ok(self.jump_hosts.lock().entry(hop.clone()).or_insert_with(new).clone())
    }

    /// A proxy that is started for each host may log in to one bastion each time, so its hosts are paced as one.
    /// So are the names of one address.
    fn pace(&self, route: &Route, addresses: &[SocketAddr], uses_system: bool) -> Arc<Pace> {
        let is_shared = matches!(route.via, Via::Command(_)) || (uses_system && route.via != Via::Direct);
        let host = addresses.first().map_or_else(|| route.hostname.clone(), |address| address.ip().to_string());
        let (host, port) = if is_shared { (String::new(), 0) } else { (host, route.port) };
        self.paces.lock().entry((route.via.clone(), host, port)).or_default().clone()
    }
}

fn needs_system(route: &Route) -> Result<bool, Unreachable> {
    match (route.login.client, route.options.beyond_us()) {
        (SshClient::System, _) | (SshClient::Auto, Some(_)) => Ok(true),
        (SshClient::Auto, None) => Ok(route.has_master()),
        (SshClient::Builtin, None) => Ok(false),
        (SshClient::Builtin, Some(option)) => {
            let message = format!("the built-in SSH client cannot obey `{option}`, which is set for {route}");
            Err(Unreachable::new(message).with_hint("leave the choice of client open, with --ssh auto"))
        }
    }
}
