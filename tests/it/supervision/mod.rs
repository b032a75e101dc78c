//! No task hangs silently. These run over real SSH, and look at the hosts themselves afterwards.

mod background;
mod commands;
mod controller;
mod evidence;
mod examples;
mod limits;
mod links;
mod output;
mod stopping;
mod wire;
mod workers;

use std::time::{Duration, Instant};

use crate::support::{Dice, Lab, Project};

const RUN: &[&str] = &["run", "site.yml"];

/// A project whose site.yml has these tasks, for all hosts. `play` is more keywords, one a line.
fn project(play: &str, tasks: &str) -> Project {
    let keywords: String = play.lines().map(|line| format!("  {line}\n")).collect();
    Project::new().file("site.yml", format!("- hosts: all\n  gather_facts: false\n{keywords}  tasks:{tasks}\n"))
}

/// The command lines on the host that have `word` in them. Tests mark their processes with an odd time to sleep.
fn running(lab: &Lab, host: &str, word: &str) -> Vec<String> {
    let all = lab.shell(host, "ps -eww -o stat=,args=");
    all.lines().filter(|line| line.contains(word) && !line.starts_with('Z')).map(String::from).collect()
}

#[track_caller]
fn assert_none_running(lab: &Lab, host: &str, word: &str) {
    assert_eq!(running(lab, host, word), Vec::<String>::new());
}

#[track_caller]
fn eventually(what: &str, mut happened: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !happened() {
        assert!(Instant::now() < deadline, "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

#[track_caller]
fn assert_agents_leave(lab: &Lab, host: &str) {
    eventually("the agent has left", || running(lab, host, "fleetplay").is_empty());
}

fn read(lab: &Lab, host: &str, path: &str) -> String {
    std::fs::read_to_string(lab.path(host, path)).unwrap_or_default()
}

fn touch(lab: &Lab, host: &str, path: &str) {
    std::fs::write(lab.path(host, path), "").unwrap();
}
