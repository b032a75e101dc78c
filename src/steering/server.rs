//! The run's end of the socket, and the hang-up of its terminal. Both have a thread, so a busy run still answers.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use fleetplay_context::RunContext;
use fleetplay_context::steering::{Action, Order};
use fleetplay_engine::{Reply, Steerer};
use fleetplay_report::Standings;
use fleetplay_value::{Error, Result};

use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::RwLock;

use super::socket::{self, Answer};
use crate::signals;

/// For a client to say its order, and to take the answer.
const PATIENCE: Duration = Duration::from_secs(5);

/// Takes no more orders once it is dropped.
pub struct Server {
    socket: Option<PathBuf>,
    /// Shared by each order under way, so that the one which ends the run is still answered.
    is_open: Arc<RwLock<bool>>,
}

impl Server {
    /// Without a `folder` it only listens for the hang-up.
    pub fn start(context: &RunContext, steerer: Steerer, folder: Option<&Path>) -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (_inside, is_open) = (runtime.enter(), Arc::new(RwLock::new(true)));
        if !signals::ignores_hang_up() {
            let (mut hang_ups, steerer) = (signal(SignalKind::hangup())?, steerer.clone());
            runtime.spawn(async move {
                // The shell passes on the hang-up that the kernel has sent, so later ones are echoes.
                hang_ups.recv().await;
                let _ = steerer.obey(&Order { action: Action::HangUp, ..Order::default() }).await;
            });
        }
        if let Some(folder) = folder {
            let listener = socket::bind(folder)?;
            listener.set_nonblocking(true)?;
            runtime.spawn(listen(UnixListener::from_std(listener)?, context.clone(), steerer, is_open.clone()));
        }
        drop(_inside);
        std::thread::Builder::new()
            .name("steering".into())
            .spawn(move || runtime.block_on(std::future::pending::<()>()))?;
        Ok(Self { socket: folder.map(|folder| folder.join(socket::FILE)), is_open })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some(socket) = &self.socket {
            let _ = std::fs::remove_file(socket);
        }
        // An order has its own limits, and no task is left for it to wait for.
        *self.is_open.blocking_write() = false;
    }
}

async fn listen(listener: UnixListener, context: RunContext, steerer: Steerer, is_open: Arc<RwLock<bool>>) {
    loop {
        match listener.accept().await {
            Ok((client, _)) => drop(tokio::spawn(serve(client, context.clone(), steerer.clone(), is_open.clone()))),
            // Out of descriptors, for now.
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}

async fn serve(
    client: UnixStream,
    context: RunContext,
    steerer: Steerer,
    is_open: Arc<RwLock<bool>>,
) -> io::Result<()> {
    let is_owner = client.peer_cred()?.uid() == nix::unistd::geteuid().as_raw();
    let (mut client, mut line) = (BufReader::new(client), String::new());
    tokio::time::timeout(PATIENCE, client.read_line(&mut line)).await??;
    let Some(_under_way) = is_open.try_read().ok().filter(|is_open| **is_open) else { return Ok(()) };
    let done = match serde_json::from_str(&line) {
        _ if !is_owner => Err(Error::new("only its owner can steer a run")),
        Ok(order) => obey(&context, &steerer, &order).await,
        Err(_) => Err(Error::new("the run does not know this order").with_hint("use the release that started it")),
    };
    let masked = |text: &str| context.secrets.mask(text).into_owned();
    let answer =
        done.unwrap_or_else(|error| Answer::Refused { why: masked(error.message()), hint: error.hint().map(masked) });
    tokio::time::timeout(PATIENCE, client.write_all((serde_json::to_string(&answer)? + "\n").as_bytes())).await?
}

async fn obey(context: &RunContext, steerer: &Steerer, order: &Order) -> Result<Answer> {
    Ok(match steerer.obey(order).await? {
        Reply::Done(text) => Answer::Done { text: context.secrets.mask(&text).into(), json: json!(null) },
        Reply::Standing(standing) => {
            let standings = Standings::new(context, standing);
            Answer::Done { text: standings.text(), json: standings.json() }
        }
    })
}
