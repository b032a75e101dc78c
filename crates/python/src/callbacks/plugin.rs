//! One callback plugin's process. It asks for each event when it is done with the last.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use fleetplay_context::{Event, RunContext};
use fleetplay_model::Play;
use fleetplay_value::tagged::{self, Trust};
use fleetplay_value::{Error, Map, Result, Value, map};
use parking_lot::{Condvar, Mutex};

use super::questions;
use crate::side::Side;

/// Bytes of events that may wait for one plugin.
const MOST_BEHIND: usize = 256 << 20;
/// Answers need variables, and those may nest deeply.
const STACK_SIZE: usize = 16 << 20;

pub struct Plugin {
    pub name: String,
    context: RunContext,
    state: Mutex<State>,
    changed: Condvar,
    when_lost: Box<dyn Fn() + Send + Sync>,
}

#[derive(Default)]
struct State {
    queue: VecDeque<Arc<str>>,
    bytes: usize,
    /// No more events will come.
    is_closed: bool,
    is_over: bool,
    turns: u64,
    pid: Option<u32>,
    /// To shut it down is to kill the process.
    socket: Option<UnixStream>,
}

pub struct Standing {
    /// How often it has asked for an event.
    pub turns: u64,
    pub unread: usize,
    /// `None` while Python starts.
    pub pid: Option<u32>,
}

impl Plugin {
    pub fn start(
        side: &Arc<Side>,
        name: String,
        job: Map,
        plays: Arc<[Arc<Play>]>,
        when_lost: Box<dyn Fn() + Send + Sync>,
    ) -> Arc<Self> {
        let context = side.at.context.clone();
        let plugin = Arc::new(Self { name, context, state: Mutex::default(), changed: Condvar::new(), when_lost });
        let (served, side) = (plugin.clone(), side.clone());
        let serve = move || match served.serve(&side, job, &plays) {
            Ok(()) => served.end(),
            Err(error) => served.lose(error),
        };
        if let Err(error) = std::thread::Builder::new().name("callback".into()).stack_size(STACK_SIZE).spawn(serve) {
            plugin.lose(Error::new(format!("{} cannot run: {error}", plugin.what())));
        }
        plugin
    }

    pub fn what(&self) -> String {
        format!("the callback plugin '{}'", self.name)
    }

    /// `None` once it has ended.
    pub fn standing(&self) -> Option<Standing> {
        let state = self.state.lock();
        (!state.is_over).then(|| Standing { turns: state.turns, pid: state.pid, unread: state.queue.len() })
    }

    pub fn push(&self, line: &Arc<str>) {
        let mut state = self.state.lock();
        if state.bytes > MOST_BEHIND {
            drop(state);
            let why = format!("{} fell {} MiB of events behind, and was ended", self.what(), MOST_BEHIND >> 20);
            self.lose(Error::new(why));
        } else if !state.is_over {
            state.bytes += line.len();
            state.queue.push_back(line.clone());
            self.changed.notify_one();
        }
    }

    pub fn close_queue(&self) {
        self.state.lock().is_closed = true;
        self.changed.notify_one();
    }

    /// Only the first reason is told.
    pub fn lose(&self, why: Error) {
        // Held until all is said, since the run goes on as soon as it sees that the plugin is over.
        let mut state = self.state.lock();
        if !state.is_over {
            (self.when_lost)();
            self.context.warn_by_name(&self.name, why);
            self.shut(&mut state);
        }
    }

    fn end(&self) {
        self.shut(&mut self.state.lock());
    }

    fn shut(&self, state: &mut State) {
        if let Some(socket) = std::mem::replace(state, State { is_over: true, ..State::default() }).socket {
            let _ = socket.shutdown(Shutdown::Both);
        }
        self.changed.notify_one();
    }

    fn next_event(&self) -> Arc<str> {
        let mut state = self.state.lock();
        state.turns += 1;
        self.changed.wait_while(&mut state, |state| state.queue.is_empty() && !state.is_closed && !state.is_over);
        let Some(line) = state.queue.pop_front() else { return "null\n".into() };
        state.bytes -= line.len();
        line
    }

    fn serve(&self, side: &Side, mut job: Map, plays: &[Arc<Play>]) -> Result<()> {
        side.at.core().map_err(|error| error.during(format!("{} cannot run", self.what())))?;
        let crashed = |why: &dyn std::fmt::Display| Error::new(format!("{} crashed: {why}", self.what()));
        let socket = side.own_worker(&mut job).map_err(|error| crashed(&error))?;
        self.state.lock().socket = socket.try_clone().ok();
        // If the process is gone, the next line says why.
        let send = |line: &str| drop((&socket).write_all(line.as_bytes()));
        let reply = |message: Map| send(&format!("{}\n", tagged::encode(&message.into(), Trust::Keep)));
        reply(job);
        for line in BufReader::new(&socket).lines().filter(|line| !line.as_ref().is_ok_and(String::is_empty)) {
            let json = line.and_then(|line| serde_json::from_str(&line).map_err(io::Error::from));
            let message = tagged::decode(&json.map_err(|error| crashed(&error))?, None);
            let text = |name| message.get(name).map(Value::to_string).unwrap_or_default();
            match text("is").as_str() {
                "next" => send(&self.next_event()),
                "question" => reply(match questions::answer(&message, &self.context, plays) {
                    Ok(answer) => map! { "answer" => answer },
                    Err(error) => map! { "error" => error.message() },
                }),
                kind @ ("output" | "error_output") => {
                    self.context.emit(Event::Printed { text: text("text"), to_stderr: kind != "output" });
                }
                "warning" => self.context.warn(Error::new(text("text"))),
                "deprecation" => self.context.deprecate(Error::new(text("text"))),
                "fault" => {
                    self.context.warn_by_name(&self.name, Error::new(format!("{} {}", self.what(), text("text"))));
                    self.trace(text("traceback"));
                }
                "failed" => {
                    self.trace(text("traceback"));
                    return Err(Error::new(format!("{} cannot run: {}", self.what(), text("text"))));
                }
                "begun" => {}
                "process" => self.state.lock().pid = text("pid").parse().ok(),
                "done" => return Ok(()),
                _ => return Err(crashed(&text("text"))),
            }
        }
        Err(crashed(&"Python ended"))
    }

    fn trace(&self, traceback: String) {
        if !traceback.is_empty() {
            self.context.detail(3, || traceback);
        }
    }
}
