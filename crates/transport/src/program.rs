//! Commands in a container, a pod or a chroot, through a program on the controller.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::sync::OnceLock;

use tokio::process::Command;

use crate::link::{Cause, Unreachable};
use crate::local;
use crate::process::{Abandoned, Process};
use crate::target::{PrivateFile, Program};

pub struct Entrance {
    pub program: Program,
    /// Open for as long as a process may read it.
    private_file: OnceLock<File>,
}

impl Entrance {
    pub fn new(program: Program) -> Self {
        Self { program, private_file: OnceLock::new() }
    }

    pub fn start(&self, script: &str, terminal: bool) -> Result<Process, Unreachable> {
        let Program { host, executable, is_chroot, .. } = &self.program;
        // The terminals of these programs take some bytes for keys of their own, which would break the agent's stream.
        if terminal && !is_chroot {
            let why = format!("becoming another user in {host} needs a terminal, and there is none under {executable}");
            return Err(Unreachable::of(Cause::Become, why).with_hint("name that user in `ansible_user` instead"));
        }
        let started = self.command(script).and_then(|command| match terminal {
            true => local::on_terminal(command),
            false => Process::spawn(command, Abandoned::LeftToEnd),
        });
        started.map_err(|error| Unreachable::new(format!("cannot start {executable} to reach {host}: {error}")))
    }

    fn command(&self, script: &str) -> io::Result<Command> {
        let program = &self.program;
        let mut command = Command::new(&program.executable);
        command.args(&program.arguments).envs(program.environment.iter().cloned());
        match &program.private_file {
            Some(PrivateFile::AfterFlag(flag, text)) => drop(command.arg(flag).arg(self.path_of(text.reveal())?)),
            Some(PrivateFile::FirstIn(variable, text)) => {
                let mut paths = OsString::from(self.path_of(text.reveal())?);
                for (_, others) in program.environment.iter().filter(|(name, _)| name == variable) {
                    paths.push(format!(":{others}"));
                }
                command.env(variable, paths);
            }
            None => {}
        }
        command.args(&program.up_to_command).arg(script);
        Ok(command)
    }

    fn path_of(&self, text: &str) -> io::Result<String> {
        let mut file = local::memory_file("fleetplay")?;
        file.write_all(text.as_bytes())?;
        Ok(format!("/proc/{}/fd/{}", std::process::id(), self.private_file.get_or_init(|| file).as_raw_fd()))
    }
}
