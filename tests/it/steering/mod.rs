//! `steer`, `--detach` and `attach`. Steps append a line to a log on their host, so one that ran twice shows.

mod actions;
mod holds;
mod terminals;

use serde_json::Value;

use crate::support::{Lab, LabOptions, Project, Ran, Running};

/// `step WORD` logs the word, and then hangs for as long as the host has the file /srv/WORD.
const STEP: &str = "printf '%s\\n' '#!/bin/sh' 'echo $1 >>/srv/log' 'while [ -e /srv/$1 ]; do flock /srv/$1 sleep 7500 || :; done' \
                    >/usr/local/bin/step; chmod +x /usr/local/bin/step";

struct Fleet {
    lab: Lab,
    project: Project,
}

impl Fleet {
    /// `play` is the inside of a flow mapping.
    fn new(options: LabOptions, hosts: &[&str], play: &str) -> Option<Self> {
        let lab = Lab::start(options)?;
        for host in hosts {
            lab.shell(host, STEP);
        }
        Some(Self {
            lab,
            project: Project::new().file("site.yml", format!("- {{hosts: all, gather_facts: false, {play}}}")),
        })
    }

    fn of_two(play: &str) -> Option<Self> {
        Self::new(LabOptions::hosts(2), &["h1", "h2"], play)
    }

    fn block(&self, host: &str, word: &str) {
        std::fs::write(self.lab.path(host, &format!("/srv/{word}")), "").unwrap();
    }

    /// A step that has begun hangs on.
    fn unblock(&self, host: &str, word: &str) {
        std::fs::remove_file(self.lab.path(host, &format!("/srv/{word}"))).unwrap();
    }

    /// Lets a step that hangs come to its end.
    fn release(&self, host: &str, word: &str) {
        self.lab.shell(host, &format!("until pgrep -x sleep; do sleep .05; done; rm /srv/{word}; pkill -x sleep"));
    }

    fn log(&self, host: &str) -> String {
        std::fs::read_to_string(self.lab.path(host, "/srv/log")).unwrap_or_default().trim().replace('\n', " ")
    }

    fn start(&self, flags: &[&str]) -> Running {
        self.lab.command(&self.project, &[&["run", "site.yml"], flags].concat()).spawn()
    }

    #[track_caller]
    fn await_log(&self, run: &mut Running, host: &str, log: &str) {
        run.wait_until(log, |_| self.log(host) == log);
    }

    fn steer(&self, words: &str) -> Ran {
        self.project.run(&Vec::from_iter(["steer"].into_iter().chain(words.split(' '))))
    }

    fn status(&self) -> Value {
        serde_json::from_str(&self.steer("status --json").succeeds().stdout).unwrap()
    }
}
