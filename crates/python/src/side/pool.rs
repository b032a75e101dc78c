//! Workers, and the lines that they speak: one JSON object each.

use std::collections::BTreeMap;
use std::io;
use std::time::{Duration, Instant};

use fleetplay_context::Event;
use fleetplay_context::compat::Behaviour;
use fleetplay_value::tagged::{self, Trust};
use fleetplay_value::{Error, ErrorKind, Map, Origin, Result, Value, map};
use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::sync::Notify;

use super::Side;

/// A worker that has been busy for this long no longer keeps others waiting.
const SLOW: Duration = Duration::from_millis(400);
/// The same, while it still loads ansible-core and the plugin. More workers would only have to do that too.
const SLOW_TO_BEGIN: Duration = Duration::from_secs(5);
const MOST_IDLE: usize = 32;

#[derive(Default)]
pub struct Pool {
    state: Mutex<PoolState>,
    freed: Notify,
}

#[derive(Default)]
struct PoolState {
    next_id: u64,
    /// The worker of this turn, or of an earlier one, takes no other job.
    retired: u64,
    idle: Vec<std::os::unix::net::UnixStream>,
    /// From when each busy worker counts as slow.
    busy: BTreeMap<u64, Instant>,
}

impl Pool {
    pub fn retire_all(&self) {
        let mut pool = self.state.lock();
        pool.retired = pool.next_id;
        pool.idle.clear();
    }
}

/// A place among the busy.
struct Turn<'a>(u64, &'a Pool);

impl<'a> Turn<'a> {
    /// Most jobs take a millisecond, far less than a new worker does. Each slow one makes room for two more.
    async fn wait(of: &'a Pool) -> Self {
        let cores = std::thread::available_parallelism().map_or(2, usize::from).clamp(2, 8);
        loop {
            {
                let mut pool = of.state.lock();
                let slow = pool.busy.values().filter(|slow_from| **slow_from < Instant::now()).count();
                if !pool.idle.is_empty() || pool.busy.len() < cores + 2 * slow {
                    pool.next_id += 1;
                    let id = pool.next_id;
                    pool.busy.insert(id, Instant::now() + SLOW_TO_BEGIN);
                    return Self(id, of);
                }
            }
            let _ = tokio::time::timeout(SLOW / 4, of.freed.notified()).await;
        }
    }

    fn begin(&self) {
        self.1.state.lock().busy.insert(self.0, Instant::now() + SLOW);
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.1.state.lock().busy.remove(&self.0);
        self.1.freed.notify_one();
    }
}

pub enum Heard {
    /// It waits for `Worker::reply`.
    Question(Map),
    Done(Value),
    Failed(Error),
}

/// Killed when it is dropped.
pub struct Worker<'a> {
    side: &'a Side,
    socket: BufReader<UnixStream>,
    /// Such as "the filter plugin 'x'".
    what: String,
    /// Where the text that it vouches for is said to come from.
    pub author: Option<Origin>,
    turn: Turn<'a>,
}

impl<'a> Worker<'a> {
    pub async fn start(side: &'a Side, what: &str, mut job: Map) -> Result<Self> {
        side.at.core().map_err(|error| error.during(format!("{what} cannot run")))?;
        let kind = job.get("job").and_then(Value::as_str);
        let (pool, is_action) =
            (if kind == Some("survey") { &side.surveyors } else { &side.pool }, kind == Some("action"));
        let turn = Turn::wait(pool).await;
        let connect = || {
            let idle = pool.state.lock().idle.pop();
            let socket = idle.map_or_else(|| super::fork_server::fork(side, is_action), Ok)?;
            socket.set_nonblocking(true)?;
            UnixStream::from_std(socket)
        };
        let socket = connect().map_err(|error| Error::new(format!("Python did not start for {what}: {error}")))?;
        let mut worker = Self { side, socket: BufReader::new(socket), what: what.into(), author: None, turn };
        side.add_surroundings(&mut job);
        let level = side.at.context.settings.compat;
        job.insert("keeps_types", level.jinja2_native || !level.has(Behaviour::TextResults));
        worker.send(job).await;
        Ok(worker)
    }

    /// If the worker is gone, the next `listen` says why.
    async fn send(&mut self, message: Map) {
        let line = format!("{}\n", tagged::encode(&message.into(), Trust::Keep));
        let _ = self.socket.write_all(line.as_bytes()).await;
    }

    pub async fn reply(&mut self, answer: Result<Value>) {
        let message = match answer {
            Ok(value) => map! { "answer" => value },
            Err(error) => map! { "error" => error.message() },
        };
        self.send(message).await;
    }

    pub async fn reply_unreachable(&mut self, why: &str) {
        self.send(map! { "unreachable" => why }).await;
    }

    /// An error means that the worker is of no more use.
    pub async fn listen(&mut self) -> Result<Heard> {
        loop {
            let message = self.read().await.map_err(|error| Error::new(format!("{} crashed: {error}", self.what)))?;
            let text = |name| message.get(name).map(Value::to_string).unwrap_or_default();
            match text("is").as_str() {
                "question" => return Ok(Heard::Question(message)),
                "done" => return Ok(Heard::Done(message.get("value").cloned().unwrap_or_default())),
                "failed" => {
                    self.side.at.context.emit(Event::Detail { verbosity: 3, text: text("traceback") });
                    let kind = if message.get("undefined").is_some_and(Value::is_truthy) {
                        ErrorKind::Undefined
                    } else {
                        ErrorKind::General
                    };
                    return Ok(Heard::Failed(Error::of(kind, text("text"))));
                }
                "begun" => self.turn.begin(),
                "warning" => self.side.at.context.warn(Error::new(text("text"))),
                "deprecation" => self.side.at.context.deprecate(Error::new(text("text"))),
                "output" => self.side.at.context.emit(Event::Detail { verbosity: 0, text: text("text") }),
                _ => return Err(Error::new(format!("{} crashed: {}", self.what, text("text")))),
            }
        }
    }

    async fn read(&mut self) -> io::Result<Map> {
        let mut line = Vec::new();
        while line.trim_ascii().is_empty() {
            if self.socket.read_until(b'\n', &mut line).await? == 0 {
                return Err(io::Error::other("Python ended"));
            }
        }
        Ok(tagged::decode(&serde_json::from_slice(&line)?, self.author.as_ref()).as_map().cloned().unwrap_or_default())
    }

    /// Keeps a worker whose job is over for the next.
    pub fn release(self) {
        let Turn(id, pool) = &self.turn;
        let mut pool = pool.state.lock();
        if pool.idle.len() < MOST_IDLE && *id > pool.retired {
            pool.idle.extend(self.socket.into_inner().into_std());
        }
    }
}
