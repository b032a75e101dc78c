//! Jobs with `async` and `poll: 0`. Each gets a supervisor of its own that outlives the run, enforces the job's
//! time, and keeps its state in a file that Ansible's `async_status` can read too.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use fleetplay_wire::{End, FrameKind, Job, Limits, Object};

use super::log::Log;
use super::running_job::{RunningJob, Spawned};
use super::worker::Order;
use crate::module::{Context, Failure, Outcome, Result, async_dir};
use crate::process::census::Census;
use crate::process::os::{self, Side};

/// Returns only in the process that called it.
pub fn start(job: Job, context: Context) -> (Context, Object) {
    let started = prepare(&context).and_then(|prepared| Ok((prepared, os::fork().map_err(Failure::during("fork"))?)));
    let result = match started {
        Err(failure) => failure.into_fields(),
        Ok(((_, file, state), Side::Parent(_))) => {
            state.with("changed", true).with("results_file", file.to_string_lossy()).into_fields()
        }
        Ok(((inline, file, _), Side::Child)) => {
            // Both hold the socket to the agent.
            std::panic::set_hook(Box::new(|_| os::exit(1)));
            drop(context);
            let _ = rustix::process::setsid();
            let timeout = job.background.map(Duration::from_secs);
            let limits = Limits { timeout, capture: job.limits.capture, ..Limits::default() };
            let result = supervise(Order { job: Job { background: None, limits, ..job }, inline });
            let result = result.unwrap_or_else(|error| Failure::during("supervising the job")(error).into_fields());
            os::exit(i32::from(store(&file, &result).is_err()))
        }
    };
    (context, result)
}

type Prepared = (Vec<Option<Vec<u8>>>, PathBuf, Outcome);

fn prepare(context: &Context) -> Result<Prepared> {
    let inline = context.receive_all()?;
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let id = format!("j{}.{}", now.as_micros() % 1_000_000_000_000, std::process::id());
    let folder = async_dir::path();
    let file = folder.join(&id);
    let state = Outcome::unchanged().with("started", true).with("finished", false).with("ansible_job_id", id);
    let stored = async_dir::make().and_then(|()| store(&file, &state.clone().into_fields()));
    stored.map_err(Failure::during(format!("could not create {}", folder.display())))?;
    Ok((inline, file, state))
}

/// Whole or not at all, and for its owner's eyes only.
fn store(file: &Path, state: &Object) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
    draft.write_all(&serde_json::to_vec(state)?)?;
    Ok(draft.persist(file).map(drop)?)
}

fn supervise(order: Order) -> io::Result<Object> {
    let mut running = match RunningJob::spawn(0, order, None)? {
        Spawned::Parent(running) => running,
        Spawned::Child(worker) => worker.run(None),
    };
    let mut buffer = Vec::with_capacity(64 << 10);
    let end = loop {
        let [readable] = os::ready([running.readable()], running.next_duty());
        if let Some(end) = running.turn(readable, &mut buffer, &Census::default(), &mut Log::default()).pop()
            && end.kind == FrameKind::End
        {
            break serde_json::from_slice(&end.body)?;
        }
    };
    let worker = running.worker();
    drop(running);
    os::reap_soon(vec![worker]);
    Ok(match end {
        End::Result(result) | End::Failure(result, _) => result,
        End::StaleLogin => unreachable!("its worker has no login to look at"),
        End::CutShort { stdout, stderr, evidence, .. } => Failure::new("Timeout exceeded")
            .with("child_pid", worker.as_raw_pid())
            .with("stdout", stdout)
            .with("stderr", stderr)
            .with("stuck_on", serde_json::to_value(evidence.stuck_on)?)
            .into_fields(),
    })
}
