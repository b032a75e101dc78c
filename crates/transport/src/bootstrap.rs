//! Starts the agent on a host, and sends it there first if need be.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use fleetplay_wire::{Agent, Identity};
use futures::TryFutureExt;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tracing::Instrument;

use crate::become_user::{self, Needs};
use crate::line::Line;
use crate::link::{Cause, Dial, Duplex, Unreachable};
use crate::shell::{Heard, Shell, quote_all, saying, without_comments};
use crate::target::{Place, Target};
use crate::{bundle, local};

/// More would share a thin uplink so finely that each seemed stuck. All runs of a process share the uplink.
static UPLOADS: Semaphore = Semaphore::const_new(32);

pub struct Starter {
    pub line: Arc<Line>,
    pub target: Target,
    agents: &'static [Agent],
    needs: Arc<Mutex<Needs>>,
    identity: Mutex<Option<Identity>>,
    has_dialled: AtomicBool,
}

enum Miss {
    Unreachable(Unreachable),
    /// A cached agent did not start, so it may be damaged, or be for another CPU that shares the home.
    BadCopy,
    Obstacle(String),
}

impl Starter {
    pub fn new(line: Arc<Line>, target: Target, needs: Arc<Mutex<Needs>>, agents: &'static [Agent]) -> Self {
        Self { line, target, agents, needs, identity: Mutex::default(), has_dialled: AtomicBool::new(false) }
    }

    /// What the agent last said of itself.
    pub fn identity(&self) -> Option<Identity> {
        self.identity.lock().clone()
    }

    /// A shell of the target's user, which has been sent `script`.
    pub async fn shell(&self, script: &str) -> Result<Shell, Unreachable> {
        let mut needs = *self.needs.lock();
        let shell = become_user::open(&self.line, &self.target, &mut needs, script).await?;
        *self.needs.lock() = needs;
        Ok(shell)
    }

    async fn reach_agent(&self, arguments: &[String]) -> Result<Duplex, Unreachable> {
        let is_again = self.has_dialled.swap(true, Ordering::Relaxed);
        if is_again {
            self.line.drop_if_dead().await;
        }
        if let Some(duplex) = self.start_from_memory(arguments).await {
            self.line.tell(format_args!("the agent is ready, from memory"));
            return Ok(duplex);
        }
        let started = match self.start(arguments, self.agents).await {
            Err(Miss::BadCopy) => self.start(arguments, &[]).await,
            other => other,
        };
        let obstacle = match started {
            Ok(duplex) => return Ok(duplex),
            Err(Miss::Unreachable(why)) => return Err(why),
            Err(Miss::BadCopy) => "the agent does not start there".into(),
            Err(Miss::Obstacle(obstacle)) => obstacle,
        };
        // Only a first dial may say `NoAgent`, which promises that no job has been sent.
        let cause = if is_again { Cause::Connection } else { Cause::NoAgent };
        Err(Unreachable::of(cause, format!("no agent can run on {}: {obstacle}", self.line.name())))
    }

    async fn start_from_memory(&self, arguments: &[String]) -> Option<Duplex> {
        let (Place::Local { folder }, None) = (&self.target.place, &self.target.becomes) else { return None };
        let mut shell =
            Shell::new(local::start_agent(self.agents, arguments, folder.as_deref())?, self.line.step_limit());
        let Heard::Word(word, _) = shell.hear().await else { return None };
        *self.identity.lock() = word.split_once(' ').and_then(|(_, identity)| Identity::parse(identity));
        matches!(shell.hear().await, Heard::AgentReady).then(|| shell.into_duplex())
    }

    async fn start(&self, arguments: &[String], cached: &[Agent]) -> Result<Duplex, Miss> {
        let names = cached.iter().map(|agent| agent.file_name).collect::<Vec<_>>().join(" ");
        let find = without_comments(concat!(include_str!("private.sh"), include_str!("find_agent.sh")));
        let arguments = quote_all(arguments);
        let home = match &self.target.becomes {
            None => "first",
            Some(to) if to.user == "root" => "last",
            Some(_) => "never",
        };
        let script = format!("{}\nset -- {arguments}\nfp_names='{names}' fp_home={home}\n{find}", saying("listening"));
        let mut shell = self.shell(&script).await.map_err(Miss::Unreachable)?;
        let host = self.line.name();
        self.line.doing.set(format!("the login shell on {host}"));
        let (mut listening, mut started) = (false, false);
        let mut sending: Option<&Agent> = None;
        let mut complaints = String::new();
        let mut _turn;
        loop {
            let (word, before) = match shell.hear().await {
                Heard::AgentReady => {
                    self.line.tell(format_args!("the agent is ready"));
                    return Ok(shell.into_duplex());
                }
                Heard::Word(word, before) => (word, before),
                Heard::End | Heard::Nothing if !listening => {
                    return Err(Miss::Unreachable(self.line.no_shell(&shell.last_words())));
                }
                // ssh keeps 255 for its own failures.
                Heard::End if started && shell.exit.is_some_and(|code| code != 255) => {
                    let failure = format!("the agent does not start there{}", shell.last_words());
                    return Err(if sending.is_some() { Miss::Obstacle(failure) } else { Miss::BadCopy });
                }
                Heard::End | Heard::Nothing => {
                    let message = format!("{host} stopped answering as the agent was started{}", shell.last_words());
                    return Err(Miss::Unreachable(Unreachable::new(message)));
                }
            };
            if sending.is_some() && !before.is_empty() {
                complaints = format!("{complaints} {before}");
            }
            match (word.split_once(' ').unwrap_or((&word, "")), sending) {
                (("listening", _), _) => listening = true,
                ((Identity::WORD, identity), _) => *self.identity.lock() = Identity::parse(identity),
                (("starting", _), _) => {
                    self.line.tell(format_args!("starting the agent"));
                    started = true;
                }
                (("system", system), None) => {
                    self.line.tell(format_args!("no agent is cached on this {system} host"));
                    let lacking = || Miss::Obstacle(format!("this build has no agent for {system}"));
                    let agent = sending.insert(bundle::for_system(self.agents, system).ok_or_else(lacking)?);
                    // Before the script, which starts a program each second while it waits.
                    self.line.doing.set(format!("its turn to send the agent to {host}"));
                    _turn = UPLOADS.acquire().await;
                    self.line.doing.set(format!("a folder for the agent on {host}"));
                    shell.run(&install_script(agent)).await;
                }
                (("send", form), Some(agent)) => {
                    self.line.doing.set(format!("the agent's upload to {host}"));
                    let program = if form == "gzipped" { agent.gzipped } else { agent.program };
                    self.line.tell(format_args!("sending the agent, {} bytes", program.len()));
                    shell.send_paced(program).await;
                    started = true;
                }
                (("nowhere", _), _) => {
                    return Err(Miss::Obstacle(format!("no folder can hold the agent:{complaints}")));
                }
                _ => {}
            }
        }
    }
}

fn install_script(agent: &Agent) -> String {
    format!(
        "fp_name={} fp_size={} fp_gzipped_size={} fp_memfd_call={} fp_random={:x}\n{}",
        agent.file_name,
        agent.program.len(),
        agent.gzipped.len(),
        agent.memfd_call(),
        rand::random::<u64>(),
        without_comments(include_str!("install_agent.sh")),
    )
}

#[async_trait]
impl Dial for Starter {
    async fn dial(&self, arguments: &[String]) -> Result<Duplex, Unreachable> {
        let login = self.reach_agent(arguments).inspect_err(|why| tracing::debug!("failed: {}", why.message));
        login.instrument(tracing::debug_span!("login", to = self.peer())).await
    }

    fn peer(&self) -> String {
        match &self.target.becomes {
            Some(to) => format!("{} as {}", self.line.name(), to.user),
            None => self.line.name().into(),
        }
    }

    fn timeout(&self) -> Duration {
        self.target.timeout
    }

    fn can_drop(&self) -> bool {
        !self.target.is_local()
    }
}
