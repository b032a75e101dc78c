//! Runs probes side by side, and waits for them only so long.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::{Duration, Instant};

use fleetplay_wire::{Json, Object};

use super::python::Python;
use crate::builtin::system::tool;
use crate::module::{Args, Command, Context, Output};

/// A probe bounds its own programs by the limit, and needs a moment more to report what it has.
const GRACE: Duration = Duration::from_secs(1);

/// Most probes take less time than starting a thread does, so one thread works through them until it is held up.
const HELD_UP: Duration = Duration::from_millis(20);

/// What it looks at, in words, and the function that gives an object of facts without their `ansible_` prefix.
pub type Probe = (&'static str, fn(&Host) -> Json);

/// What a probe works with. It borrows nothing, since a probe may never return.
pub struct Host {
    pub args: Args,
    pub limit: Duration,
    pub context: Context,
    /// Two probes tell of it.
    pub python: OnceLock<Option<Python>>,
    deadline: Instant,
}

impl Host {
    /// Runs a program for as long as the limit still allows.
    pub fn run(&self, argv: &[&str]) -> Result<Output, String> {
        let timeout = Some(self.deadline.saturating_duration_since(Instant::now()));
        let command = Command { timeout, env: vec![("LC_ALL".into(), "C".into())], ..Command::new(argv) };
        self.context.run(&command).map_err(|failure| failure.message().into())
    }

    /// What a program prints, if it is installed and succeeds in time.
    pub fn ask(&self, program: &str, arguments: &[&str]) -> Option<String> {
        let path = tool::find(&self.context, program)?;
        let output = self.run(&[&[path.to_str()?], arguments].concat()).ok()?;
        if output.timed_out {
            let (words, seconds) = (arguments.join(" "), self.limit.as_secs());
            self.context
                .warn(format!("`{program} {words}` did not answer within {seconds}s, so the facts lack what it tells"));
        }
        (output.rc == 0 && !output.timed_out).then_some(output.stdout)
    }
}

pub fn gather(context: &Context, probes: &[Probe], args: &Args, limit: Duration) -> Object {
    let deadline = Instant::now() + limit;
    let host = Host { args: args.clone(), limit, context: context.clone(), python: OnceLock::new(), deadline };
    let (host, next, queue) = (Arc::new(host), Arc::new(AtomicUsize::new(0)), Arc::<[Probe]>::from(probes));
    let (sender, receiver) = mpsc::channel();
    let add_worker = || {
        let (host, next, queue, sender) = (Arc::clone(&host), Arc::clone(&next), Arc::clone(&queue), sender.clone());
        let work = move || {
            let taken = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            for (index, (_, probe)) in taken.map_while(|index| Some((index, queue.get(index)?))) {
                let _ = sender.send((index, probe(&host)));
            }
        };
        // A host that is out of threads still gets its facts.
        if std::thread::Builder::new().spawn(work.clone()).is_err() {
            work();
        }
    };
    add_worker();

    let mut answers = vec![None; probes.len()];
    while answers.iter().any(Option::is_none) {
        let left = (deadline + GRACE).saturating_duration_since(Instant::now());
        let all_begun = next.load(Ordering::Relaxed) >= probes.len();
        match receiver.recv_timeout(if all_begun { left } else { left.min(HELD_UP) }) {
            Ok((index, answer)) => answers[index] = Some(answer),
            Err(_) if all_begun || left.is_zero() => break,
            Err(_) => add_worker(),
        }
    }
    let mut facts = Object::new();
    for (answer, (subject, _)) in answers.into_iter().zip(probes) {
        match answer {
            Some(Json::Object(found)) => facts.extend(found),
            Some(_) => {}
            None => context.warn(format!("the facts about {subject} did not come within {}s", limit.as_secs())),
        }
    }
    facts
}

/// Works on all items at once, so that one that is stuck leaves the others their time.
pub fn side_by_side<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let work = &work;
    std::thread::scope(|scope| {
        let start = |item| std::thread::Builder::new().spawn_scoped(scope, move || work(item)).map_err(|_| item);
        let started: Vec<_> = items.iter().map(start).collect();
        started
            .into_iter()
            .filter_map(|started| started.map_or_else(|item| Some(work(item)), |thread| thread.join().ok()))
            .collect()
    })
}
