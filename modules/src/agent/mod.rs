//! The agent: a supervisor that runs each job in a worker process and never touches a task's paths itself.
//!
//! ```text
//! sshd - front      holds the SSH session open; hands its line to the supervisor
//!        supervisor one thread and one poll loop; outlives lines; enforces every limit
//!        `- worker  one job at a time: a session leader and subreaper, so all that the job starts stays below it
//! ```

mod activity;
mod background;
mod ending;
mod front;
mod line;
mod locale;
mod log;
mod login;
mod own_file;
mod queue;
mod running_job;
mod saved_results;
mod spool;
mod supervisor;
mod surroundings;
#[cfg(all(test, target_os = "linux"))]
mod tests;
mod warm_pythons;
mod worker;

use std::process::ExitCode;

use fleetplay_wire::{RESUME, SERVE};

#[cfg(any(feature = "agent", test))]
pub fn main() -> ExitCode {
    serve()
}

fn serve() -> ExitCode {
    // Its file is named agent-HASH, and a task's `pkill agent` is meant for others.
    #[cfg(target_os = "linux")]
    let _ = nix::sys::prctl::set_name(c"fleetplay");
    let args: Vec<String> = std::env::args().skip(1).collect();
    let outcome = match &args[..] {
        [mode, session] if mode == SERVE || mode == RESUME => {
            own_file::leave_its_mount();
            front::run(session, mode == RESUME)
        }
        _ => Err(std::io::Error::other("fleetplay starts this program; it is of no use by hand")),
    };
    if let Err(error) = &outcome {
        eprintln!("fleetplay-agent: {error}");
    }
    ExitCode::from(u8::from(outcome.is_err()))
}
