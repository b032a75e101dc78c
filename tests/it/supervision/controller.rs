//! The controller's own work has the limits that a host's has.

use nix::sys::signal::Signal;
use nix::sys::stat::Mode;

use super::project;
use crate::support::Project;

const LOCALLY: &[&str] = &["run", "site.yml", "-i", "h1,", "-c", "local", "--notice", "1"];

/// Its file `dead.yml` never answers, as on a dead mount.
fn with_dead_file(tasks: &str) -> Project {
    let project = project("", tasks);
    nix::unistd::mkfifo(&project.path("dead.yml"), Mode::S_IRWXU).unwrap();
    project
}

#[test]
fn a_read_that_hangs_is_named_and_ends_at_the_timeout() {
    let project = with_dead_file(
        "
    - {include_vars: dead.yml, timeout: 2, ignore_errors: true}
    - {template: {src: dead.yml, dest: out}, timeout: 2, ignore_errors: true}
    - {debug: {msg: \"{{ lookup('file', 'dead.yml') }}\"}, timeout: 2}",
    );
    let ran = project.run(LOCALLY).exits(2).recaps("h1", "failed=1 ignored=2");
    let output = ran.output();
    let notices = output.lines().filter(|line| line.contains("waiting for") && line.contains("dead.yml"));
    assert!(notices.count() >= 3, "{output}");
}

#[test]
fn a_read_that_hangs_ends_at_the_stall_limit_and_at_a_stop() {
    let project = with_dead_file("\n    - include_vars: dead.yml");
    project.run(&[LOCALLY, &["--stall", "1"]].concat()).exits(2).says("fleetplay_stall");

    let mut running = project.command(LOCALLY).spawn();
    running.wait_for("dead.yml");
    running.signal(Signal::SIGTERM);
    running.finish().exits(99).says("PLAY RECAP");
}

#[test]
fn one_term_ends_a_run_whose_output_nobody_reads() {
    let project = with_dead_file(
        "
    - debug: {msg: \"{{ 'a long line ' * 20000 }}\"}
    - shell: touch reached; sleep 600",
    );
    let blocked = ["sh", "-c", "exec \"$@\" 1<>dead.yml 2>&1", "sh"];
    let mut running = project.command(LOCALLY).under(&blocked).spawn();
    running.wait_until("the second task runs", |_| project.path("reached").exists());
    running.signal(Signal::SIGTERM);
    running.finish().exits(99);
}
