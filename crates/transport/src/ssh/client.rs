//! The built-in SSH client.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};
use std::time::Duration;

use parking_lot::Mutex;
use russh::client::{ChannelOpenHandle, Config, Handle, Handler, Msg, Session};
use russh::keys::PublicKeyOrCertificate;
use russh::keys::agent::AgentSessionBinding;
use russh::keys::ssh_key::public::KeyData;
use russh::{Channel, ChannelId, ChannelMsg, ChannelOpenFailure, Disconnect, Names, Pty, SshId};
use tokio::io::AsyncWrite;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use super::key_agent::KeyAgent;
use super::route::Route;
use super::stream::Stream;
use super::trust::{self, Trust, Verdict};
use super::with_files;
use super::{Opening, Setback, algorithms, log_in, pattern};
use crate::backlog::Gauge;
use crate::doing::Doing;
use crate::login_steps;
use crate::process::{BACKLOG, Chunk, Process};
use crate::target::step_limit;

pub struct Client {
    handle: Handle<Events>,
    environment: Vec<(String, String)>,
    forwards_agent: bool,
    learnt: Arc<Learnt>,
    pub has_served: AtomicBool,
}

/// What the server may ask of us.
pub struct Events {
    route: Arc<Route>,
    trust: Trust,
    /// The key that the user has just accepted, which may not have been written anywhere.
    accepted: Option<KeyData>,
    learnt: Arc<Learnt>,
}

#[derive(Default)]
struct Learnt {
    is_trusted: AtomicBool,
    forwarded_agent: OnceLock<(PathBuf, Option<AgentSessionBinding>)>,
    gauges: Mutex<HashMap<ChannelId, Gauge>>,
}

impl Handler for Events {
    type Error = Setback;

    async fn check_server_key(&mut self, shown: &PublicKeyOrCertificate) -> Result<bool, Setback> {
        let verdict = self.trust.judge(&self.route, shown);
        if login_steps::are_wanted(&self.route.context) {
            self.route.tell(format_args!("{}", trust::explain(shown, &verdict)));
        }
        match verdict {
            Verdict::Refused(why) => return Err(Setback::Final(why)),
            Verdict::Ask(key) if Some(&key) != self.accepted.as_ref() => return Err(Setback::NewHost(key.into())),
            Verdict::Trusted | Verdict::Ask(_) => self.learnt.is_trusted.store(true, Ordering::Release),
            Verdict::Tolerated => {}
        }
        Ok(true)
    }

    async fn kex_done(&mut self, _: Option<&[u8]>, names: &Names, _: &mut Session) -> Result<(), Setback> {
        let (exchange, cipher) = (names.kex.as_ref(), names.client_cipher.as_ref());
        self.route.tell(format_args!("key exchange {exchange}, cipher {cipher}"));
        Ok(())
    }

    /// The channel is told too, but only while its queue has room.
    async fn window_adjusted(&mut self, channel: ChannelId, size: u32, _: &mut Session) -> Result<(), Setback> {
        self.learnt.gauges.lock().entry(channel).and_modify(|gauge| gauge.note_window(size));
        Ok(())
    }

    async fn server_channel_open_agent_forward(
        &mut self,
        channel: Channel<Msg>,
        reply: ChannelOpenHandle,
        _: &mut Session,
    ) -> Result<(), Setback> {
        if let Some((socket, binding)) = self.learnt.forwarded_agent.get().cloned() {
            reply.accept().await;
            tokio::spawn(KeyAgent { socket, binding }.forward(channel));
        }
        Ok(())
    }
}

impl Client {
    pub async fn connect(
        route: &Arc<Route>,
        mut stream: Stream,
        accepted: Option<KeyData>,
        doing: &Doing,
    ) -> Result<Self, Setback> {
        let trust = with_files(|| Trust::load(route));
        let config = Config {
            client_id: SshId::Standard(concat!("SSH-2.0-fleetplay_", env!("CARGO_PKG_VERSION")).into()),
            preferred: algorithms::preferred(route, &trust),
            keepalive_interval: Some(route.timeout / 2),
            keepalive_max: 4,
            // Keepalives stop while a write is stuck; this does not.
            inactivity_timeout: Some(step_limit(route.timeout) * 2),
            channel_buffer_size: 8,
            ..Config::default()
        };
        let learnt = Arc::<Learnt>::default();
        let events = Events { route: route.clone(), trust, accepted, learnt: learnt.clone() };
        doing.set(format!("{route} to answer as an SSH server"));
        if login_steps::are_wanted(&route.context) {
            stream.tell_version(route);
        }
        let greeted = stream.greeted();
        let handshake = russh::client::connect_stream(config.into(), stream, events);
        let mut handle = tokio::select! {
            biased;
            handle = timeout(step_limit(route.timeout), handshake) => {
                handle.map_err(|_| Setback::Unreached("timed out in the key exchange".into()))??
            }
            Err(_) = timeout(route.timeout, greeted) => {
                return Err(Setback::Unreached("timed out waiting for its SSH greeting".into()));
            }
        };

        doing.set(format!("{route} to accept the login of {}", route.user));
        let is_trusted = learnt.is_trusted.load(Ordering::Acquire);
        let login = timeout(step_limit(route.timeout), log_in::log_in(&mut handle, route, is_trusted)).await;
        login.map_err(|_| Setback::Unreached("timed out logging in".into()))??;
        let forwarded = if is_trusted { route.forwarded_agent() } else { None };
        let forwards_agent = forwarded.is_some_and(|socket| {
            learnt.forwarded_agent.set((socket, handle.agent_session_binding().cloned())).is_ok()
        });
        Ok(Self { handle, environment: environment(route), forwards_agent, learnt, has_served: AtomicBool::new(false) })
    }

    /// An error follows the server's name.
    pub async fn open(&self, opening: Opening<'_>, limit: Duration) -> Result<Process, String> {
        let opened = match opening {
            Opening::Command { command, terminal } => timeout(step_limit(limit), self.start(command, terminal)).await,
            Opening::Tunnel { host, port } => timeout(limit, self.tunnel(host, port)).await,
        };
        let wanted = match opening {
            Opening::Command { .. } => "start a session".to_owned(),
            Opening::Tunnel { host, port } => format!("reach {host} port {port}"),
        };
        let why = match opened {
            Ok(Ok(process)) => {
                self.has_served.store(true, Ordering::Relaxed);
                return Ok(process);
            }
            Ok(Err(russh::Error::ChannelOpenFailure(ChannelOpenFailure::AdministrativelyProhibited))) => "not allowed",
            Ok(Err(russh::Error::ChannelOpenFailure(_))) => "refused, or not to be found",
            Ok(Err(_)) => "the connection was lost",
            Err(_) => "timed out",
        };
        Err(format!("could not {wanted}: {why}"))
    }

    /// Waits for no reply after the channel's own, so the command and its first input travel together.
    async fn start(&self, command: &str, terminal: bool) -> Result<Process, russh::Error> {
        let channel = self.handle.channel_open_session().await?;
        if self.forwards_agent {
            channel.agent_forward(false).await?;
        }
        for (name, value) in &self.environment {
            channel.set_env(false, name, value).await?;
        }
        if terminal {
            channel.request_pty(false, "dumb", 80, 24, 0, 0, &[(Pty::ECHO, 0)]).await?;
        }
        let backlog = {
            let mut gauges = self.learnt.gauges.lock();
            gauges.retain(|_, gauge| gauge.is_read());
            gauges.entry(channel.id()).or_default().backlog()
        };
        channel.exec(true, command).await?;
        Ok(Process { backlog: Some(backlog), ..drain(channel, BACKLOG, terminal) })
    }

    async fn tunnel(&self, host: &str, port: u16) -> Result<Process, russh::Error> {
        let channel = self.handle.channel_open_direct_tcpip(host, port.into(), "127.0.0.1", 65535).await?;
        // The connection inside must never stall the one that it shares, and its own windows bound what piles up.
        Ok(drain(channel, 1 << 20, true))
    }

    pub async fn answers(&self, limit: Duration) -> bool {
        matches!(timeout(limit, self.handle.send_ping()).await, Ok(Ok(()))) && !self.handle.is_closed()
    }

    pub async fn close(&self) {
        let _ = timeout(Duration::from_secs(1), self.handle.disconnect(Disconnect::ByApplication, "", "")).await;
    }
}

fn environment(route: &Route) -> Vec<(String, String)> {
    let is_sent = |name: &str| {
        let mut patterns = route.options.all("sendenv").iter().rev();
        let last = patterns.find(|pattern| pattern::matches(pattern.trim_start_matches('-'), name));
        last.is_some_and(|pattern| !pattern.starts_with('-'))
    };
    let own = std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_sent));
    let own = own.filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let stated = route.options.all("setenv").iter().filter_map(|pair| pair.split_once('='));
    own.chain(stated.map(|(name, value)| (name.into(), value.into()))).collect()
}

/// Reads the channel in a task of its own, since one that nobody reads stalls the whole connection.
/// `ends_with_input`: it has no way to pass on the end of its input but to close.
fn drain(channel: Channel<Msg>, backlog: usize, ends_with_input: bool) -> Process {
    let (mut reader, writer) = channel.split();
    let (sender, output) = mpsc::channel(backlog);
    let (alive, input_dropped) = oneshot::channel::<()>();
    let input = Box::new(Input { writer: Box::pin(writer.make_writer()), _alive: alive });
    tokio::spawn(async move {
        let read = async {
            while let Some(message) = reader.wait().await {
                let chunk = match message {
                    ChannelMsg::Data { data } => Chunk::Out(data),
                    ChannelMsg::ExtendedData { data, .. } => Chunk::Err(data),
                    ChannelMsg::ExitStatus { exit_status } => Chunk::Exit(exit_status.try_into().unwrap_or(255)),
                    ChannelMsg::ExitSignal { .. } => Chunk::Exit(128),
                    ChannelMsg::Eof if backlog > BACKLOG => break,
                    ChannelMsg::Failure | ChannelMsg::Close => break,
                    _ => continue,
                };
                let _ = sender.send(chunk).await;
            }
        };
        let end_input = async {
            let _ = input_dropped.await;
            let _ = writer.eof().await;
            if !ends_with_input {
                std::future::pending::<()>().await;
            }
        };
        tokio::select! {
            () = read => {}
            () = end_input => {}
            () = sender.closed() => {}
        }
        drop((reader, sender));
        let _ = writer.close().await;
    });
    Process { input, output, backlog: None }
}

struct Input {
    writer: Pin<Box<dyn AsyncWrite + Send>>,
    _alive: oneshot::Sender<()>,
}

impl AsyncWrite for Input {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, data: &[u8]) -> Poll<io::Result<usize>> {
        self.writer.as_mut().poll_write(cx, data)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.writer.as_mut().poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.writer.as_mut().poll_shutdown(cx)
    }
}
