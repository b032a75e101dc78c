//! Runs probes side by side. One that fails or is late costs its own fact, and a warning that names it.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use fleetplay_wire::{Json, Object};
use serde_json::json;

use super::super::Version;
use super::super::deadline::Deadline;
use super::super::words::{one_line, some_of, span};
use crate::module::{Command, Context, Failure, Result};

/// A probe ends its own program at the deadline, and needs a moment more to say so.
const GRACE: Duration = Duration::from_secs(1);
const UNITS: &[&str] =
    &["kubelet", "containerd", "crio", "docker", "cri-docker", "etcd", "origin-node", "atomic-openshift-node"];

type Answer = (&'static str, Result<Json>);

pub struct Prober {
    context: Context,
    deadline: Deadline,
    /// The name of each fact that has yet to come, and its probe in words.
    awaited: Vec<(&'static str, String)>,
    sender: Sender<Answer>,
    receiver: Receiver<Answer>,
}

impl Prober {
    pub fn new(context: &Context, deadline: Deadline) -> Self {
        let (sender, receiver) = channel();
        Self { context: context.clone(), deadline, awaited: Vec::new(), sender, receiver }
    }

    /// The probe borrows nothing, since it may never return.
    pub fn start(&mut self, fact: &'static str, words: String, probe: impl FnOnce() -> Result<Json> + Send + 'static) {
        let sender = self.sender.clone();
        self.awaited.push((fact, words));
        if let Err(error) = std::thread::Builder::new().spawn(move || drop(sender.send((fact, probe())))) {
            let _ = self.sender.send((fact, Err(Failure::new(error.to_string()))));
        }
    }

    pub fn version(&mut self, fact: &'static str, argv: &[&str]) {
        self.ask(fact, argv, |answer| Version::word_in(answer).into());
    }

    pub fn units(&mut self) {
        if std::path::Path::new("/run/systemd/system").exists() {
            let properties = "--property=Id,LoadState,ActiveState,SubState,UnitFileState";
            self.ask("units", &[&["systemctl", "show", properties], UNITS].concat(), units);
        }
    }

    /// Does nothing if the program is not installed.
    fn ask(&mut self, fact: &'static str, argv: &[&str], read: fn(&str) -> Json) {
        let Some(program) = self.context.which(argv[0]) else { return };
        let (context, deadline) = (self.context.clone(), self.deadline);
        let mut command = Command { timeout: Some(deadline.left()), ..Command::new(argv) };
        command.argv[0] = program.to_string_lossy().into_owned();
        self.start(fact, format!("`{}`", argv[..2].join(" ")), move || match context.run(&command)? {
            output if output.timed_out => Err(late(deadline)),
            output if output.rc == 0 => Ok(read(&output.stdout)),
            output => Err(Failure::new(format!("exit code {}: {}", output.rc, one_line(&output.stderr)))),
        });
    }

    /// A fact whose probe gave nothing is null.
    pub fn finish(mut self) -> Object {
        let mut found = Object::new();
        while !self.awaited.is_empty() {
            self.context.doing(some_of(&self.awaited.iter().map(|(_, words)| words).collect::<Vec<_>>()));
            let left = (self.deadline.allowed + GRACE).saturating_sub(self.deadline.elapsed());
            let (fact, answer) =
                self.receiver.recv_timeout(left).unwrap_or((self.awaited[0].0, Err(late(self.deadline))));
            let Some(index) = self.awaited.iter().position(|(name, _)| *name == fact) else { continue };
            let (_, words) = self.awaited.remove(index);
            if let Err(failure) = &answer {
                self.context.warn(format!("no facts from {words}: {}", failure.message()));
            }
            found.insert(fact.into(), answer.unwrap_or_default());
        }
        found
    }
}

fn late(deadline: Deadline) -> Failure {
    Failure::new(format!("no answer within {}", span(deadline.allowed)))
}

fn units(answer: &str) -> Json {
    let unit = |block: &str| {
        let property = |name: &str| block.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
        let state = json!({"state": property("ActiveState"), "substate": property("SubState"), "enabled": property("UnitFileState") == Some("enabled")});
        (property("LoadState")? != "not-found")
            .then_some((property("Id")?.trim_end_matches(".service").to_owned(), state))
    };
    answer.split("\n\n").filter_map(unit).collect::<Object>().into()
}
