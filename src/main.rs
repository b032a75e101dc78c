//! The command line, `check`, `why`, and the wiring of the crates. This crate offers no Rust item to users.

mod app;
mod callbacks;
mod check;
mod cli;
mod detach;
mod logging;
mod place;
mod prompt;
mod signals;
mod steering;
mod stored;
mod table;
mod why;

use std::process::ExitCode;

use nix::sys::resource::{Resource, getrlimit, setrlimit};

/// Loaders and templates recurse as deep as their limits allow. Only the part that is used takes memory.
const STACK_SIZE: usize = 256 << 20;

/// Enough for thousands of connections. More slows local commands that close every possible descriptor.
const DESCRIPTORS: u64 = 65_536;

/// Ansible's exit code for a fault of its own.
const CRASHED: u8 = 250;

fn main() -> ExitCode {
    if let Some(code) = fleetplay_transport::act_as_remote_shell().or_else(fleetplay_transport::act_as_askpass) {
        return code;
    }
    raise_descriptor_limit();
    let command = || cli::main(std::env::args_os().collect());
    let thread = std::thread::Builder::new().name("command".into()).stack_size(STACK_SIZE).spawn(command);
    thread.map_or_else(|_| command(), |thread| thread.join().unwrap_or(CRASHED)).into()
}

fn raise_descriptor_limit() {
    if let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE) {
        // macOS refuses more than 10,240, whatever its hard limit says.
        let _ = [DESCRIPTORS, 10_240]
            .into_iter()
            .find(|wanted| setrlimit(Resource::RLIMIT_NOFILE, soft.max(hard.min(*wanted)), hard).is_ok());
    }
}
