//! Waits for a package manager's lock, for a bounded time, and says who holds it.

use std::time::{Duration, Instant};

use nix::fcntl::{FcntlArg, fcntl};

use super::read;
use crate::module::{Args, Context, Failure, Output, Result};

const PAUSE: Duration = Duration::from_millis(200);

#[derive(Clone, Copy)]
pub enum Lock {
    /// Held with fcntl(2).
    Record(&'static str),
    /// Held by the process whose id it contains.
    PidFile(&'static str),
}

pub struct Locks {
    /// The package manager's name.
    pub owner: &'static str,
    pub all: &'static [Lock],
    /// How the program says that somebody got there between our look and its start.
    pub lost_race: &'static [&'static str],
}

impl Locks {
    /// Calls `work` once the locks are free, which they must be within the task's `lock_timeout`.
    pub fn run(&self, context: &Context, args: &Args, work: impl Fn() -> Result<Output>) -> Result<Output> {
        let seconds = args.int("lock_timeout").unwrap_or(60).max(0).unsigned_abs();
        let started = Instant::now();
        let overdue = || started.elapsed().as_secs() >= seconds;
        let mut announced = String::new();
        loop {
            context.go_on()?;
            let holder = if context.check_mode { None } else { self.all.iter().find_map(|lock| lock.holder()) };
            match holder {
                Some(held) if overdue() => {
                    let hint = if args.has("lock_timeout") { ". Raise lock_timeout if it needs longer" } else { "" };
                    let (owner, why) = (self.owner, format!("waited {seconds}s for {held}{hint}"));
                    return Err(Failure::new(format!("Failed to lock {owner} for exclusive operation: {why}")));
                }
                Some(held) if held != announced => {
                    context.doing(&held);
                    context.say(format!("waiting up to {seconds}s for {held}"));
                    announced = held;
                }
                Some(_) => {}
                None => {
                    context.doing("");
                    let output = work()?;
                    if output.rc == 0 || !self.lost_race.iter().any(|words| output.stderr.contains(words)) || overdue()
                    {
                        return Ok(output);
                    }
                }
            }
            std::thread::sleep(PAUSE);
        }
    }
}

impl Lock {
    fn holder(self) -> Option<String> {
        let (path, pid) = match self {
            Self::Record(path) => (path, record_holder(path)?),
            Self::PidFile(path) => (path, read::number(path).filter(|pid| is_alive(*pid))?),
        };
        let holder = match read::value(format!("/proc/{pid}/cmdline")) {
            Some(words) => format!("{} (pid {pid})", words.trim_end_matches('\0').replace(['\0', '\n'], " ")),
            None => "a process that cannot be seen from here".into(),
        };
        Some(format!("the lock on {path}, held by {holder}"))
    }
}

/// A zombie has no command line.
fn is_alive(pid: i64) -> bool {
    read::value(format!("/proc/{pid}/cmdline")).is_some()
}

fn record_holder(path: &str) -> Option<i64> {
    let file = std::fs::File::open(path).ok()?;
    let mut lock = libc::flock { l_type: libc::F_WRLCK as i16, l_whence: 0, l_start: 0, l_len: 0, l_pid: 0 };
    fcntl(&file, FcntlArg::F_GETLK(&mut lock)).ok()?;
    (lock.l_type != libc::F_UNLCK as i16).then_some(lock.l_pid.into())
}
