//! A run and its terminals: none, several, and one that goes away.

use nix::sys::signal::Signal;

use super::Fleet;
use crate::support::{LabOptions, Project};
use crate::view::Terminal;

fn local(hosts: usize, play: &str) -> Project {
    Project::new()
        .file("site.yml", format!("- {{hosts: all, gather_facts: false, {play}}}"))
        .file("ansible.cfg", "[defaults]\ninventory = hosts\n")
        .file("hosts", format!("h[1:{hosts}] ansible_connection=local"))
}

/// Ends a detached run that a failed test would leave behind.
struct Reaper<'a>(&'a Project);

impl Drop for Reaper<'_> {
    fn drop(&mut self) {
        self.0.run(&["steer", "stop"]);
        self.0.run(&["steer", "fail", "all"]);
    }
}

#[test]
fn a_detached_run_on_50_hosts_outlives_a_terminal_and_is_steered_from_the_next() {
    let hangs = "{name: Upgrade, shell: 'test {{ inventory_hostname }} != h37 || { echo unpacking; sleep 7510; }'}";
    let project = local(50, &format!("tasks: [{hangs}, {{shell: 'echo done >>done'}}]"));
    let (id, _reaper) = (project.run(&["run", "site.yml", "--detach"]).succeeds().stdout, Reaper(&project));
    let is_stuck = |screen: &str| {
        screen.contains("49 done, 1 running") && screen.contains("unpacking") && screen.contains("task 1/2")
    };
    let Some(first) = Terminal::start(&project, "", "attach") else { return };
    first.wait_until("the status area", is_stuck);
    drop(first);

    let mut leaving = project.command(&["attach", id.trim()]).spawn();
    leaving.wait_for("h37 | unpacking");
    leaving.signal(Signal::SIGINT);
    leaving.finish().exits(99).says("the run goes on");

    let (watching, second) = (project.command(&["attach"]).spawn(), Terminal::start(&project, "", "attach").unwrap());
    second.wait_until("the status area", |screen| is_stuck(screen) && screen.contains("Enter to steer"));
    // A line that was typed ahead is no order.
    second.keys(&["stop", "Enter"]);
    std::thread::sleep(std::time::Duration::from_millis(500));
    second.keys(&["Enter"]);
    second.wait_until("the choices", |screen| screen.contains("sleep 7510") && screen.ends_with("steer>"));
    second.keys(&["skip h37", "Enter"]);
    assert!(second.finish(0).contains("steered: skip h37"));
    watching.finish().succeeds().recaps("h37", "ok=1 skipped=1").never_says("steered: stop");
    assert_eq!(project.read("done").lines().count(), 50);
}

#[test]
fn detach_asks_first_and_keeps_what_fails_early_in_the_foreground() {
    let play = "tasks: [{pause: {prompt: Look at the canary}}]}
- {hosts: all, gather_facts: false, vars_prompt: [{name: word}], tasks: [{shell: 'echo {{ word }} >word'}, {pause: , register: said}]";
    let (project, detach) = (local(1, play), ["run", "site.yml", "--detach"]);
    let _reaper = Reaper(&project);
    let mut asking = project.command(&detach).on_terminal().spawn();
    asking.wait_for("word: ");
    asking.types("sesame\n");
    asking.finish().succeeds();
    let mut attached = project.command(&["attach"]).spawn();
    attached.wait_for("paused: waiting");
    assert!(attached.output().contains("Look at the canary") && !project.path("word").exists());
    project.run(&["steer", "stop", "--after", "batch"]).succeeds();
    attached.finish().exits(99);
    let mut asking = project.command(&["resume", "--detach"]).on_terminal().spawn();
    asking.wait_for("word: ");
    asking.types("sesame\n");
    asking.finish().succeeds();
    let mut attached = project.command(&["attach"]).spawn();
    attached.wait_for("paused: waiting");
    assert!(!project.path("word").exists());
    project.run(&["steer", "continue"]).succeeds();
    attached.finish().exits(2).says("cannot take an answer");
    assert_eq!(project.read("word"), "sesame\n");

    project.run(&[&detach[..], &["--output=json"]].concat()).exits(5);
    project.run(&["plan", "site.yml", "--detach"]).exits(5);
    project.command(&detach).env("XDG_STATE_HOME", "/proc/none").run().exits(1).says("cannot be steered");
    project.write("site.yml", "- {hosts: all, tsks: []}");
    project.run(&detach).exits(4).says("tsks");
}

#[test]
fn steer_does_not_guess_among_runs_and_attach_names_a_killed_one() {
    let project = local(1, "tasks: [{pause: {minutes: 9}}]");
    let long = project.home().join("a-long-way-down".repeat(10));
    let command = |words: &[&str]| project.command(words).env("XDG_STATE_HOME", &long);
    let mut runs = [(); 2].map(|()| command(&["run", "site.yml"]).spawn());
    runs.iter_mut().for_each(|run| run.wait_for("Pausing"));
    command(&["steer", "skip", "h1"]).run().exits(1).says("several runs");
    let [first, second] = runs;
    drop(first);
    command(&["steer", "status"]).run().succeeds().says("running: [h1]");
    let elsewhere = local(1, "tasks: []");
    let there = |words: &[&str]| elsewhere.command(words).env("XDG_STATE_HOME", &long).run();
    there(&["steer", "status"]).succeeds().says("is of site.yml in ");
    there(&["run", "site.yml"]).succeeds();
    there(&["steer", "skip", "h1"]).exits(1).says("has ended");
    drop(second);
    command(&["attach"]).run().exits(1).says("was killed").says("fleetplay resume");
}

#[test]
fn a_hang_up_lets_the_task_finish_and_stops_unless_it_is_ignored() {
    let play = "tasks: [{command: step one}, {command: step two}, {command: step three}]";
    let Some(fleet) = Fleet::new(LabOptions::hosts(1), &["h1"], play) else { return };
    fleet.block("h1", "one");
    let mut run = fleet.start(&[]);
    fleet.await_log(&mut run, "h1", "one");
    run.signal(Signal::SIGHUP);
    run.wait_for("the terminal has hung up");
    fleet.release("h1", "one");
    run.finish().exits(99).recaps("h1", "ok=1 failed=0").says("Left half way: h1");

    fleet.block("h1", "two");
    let mut run = fleet.lab.command(&fleet.project, &["resume"]).under(&["nohup"]).spawn();
    fleet.await_log(&mut run, "h1", "one two");
    run.signal(Signal::SIGHUP);
    fleet.release("h1", "two");
    run.finish().succeeds();
    assert_eq!(fleet.log("h1"), "one two three");
}

#[test]
fn a_terminal_that_is_killed_fails_neither_a_lookup_nor_a_prompt() {
    let body = "{shell: 'echo {{ lookup(\"pipe\", \"touch begun; until [ -e go ]; do sleep .1; done; echo looked\") }} >>log'},
                {pause: {prompt: Looks good}}, {shell: echo last >>log}";
    let project = local(1, &format!("tasks: [{{block: [{body}], rescue: [{{shell: echo undone >>log}}]}}]"));
    let await_end = || project.run(&["attach"]).exits(99);
    let Some(terminal) = Terminal::start(&project, "", "run site.yml") else { return };
    terminal.wait_until("the lookup", |_| project.path("begun").exists());
    drop(terminal);
    project.command(&["attach"]).spawn().wait_for("has hung up");
    project.write("go", "");
    await_end();
    let terminal = Terminal::start(&project, "", "resume").unwrap();
    terminal.wait_until("the prompt", |screen| screen.contains("Looks good"));
    drop(terminal);
    await_end();
    project.run(&["resume"]).succeeds();
    assert_eq!(project.read("log"), "looked\nlast\n");
}
