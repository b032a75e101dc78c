//! Ctrl-C, TERM, and a controller that is killed outright.

use nix::sys::signal::Signal;

use super::{RUN, assert_agents_leave, assert_none_running, eventually, project, running};
use crate::support::{Lab, LabOptions};

#[test]
fn ctrl_c_ends_trees_spares_a_transaction_and_starts_nothing() {
    let Some(lab) = Lab::start(LabOptions::hosts(2)) else { return };
    let project = project(
        "remote_user: deploy\nbecome: true",
        r#"
  - block:
    - shell: "{{ install if inventory_hostname == 'h2' else 'setsid sleep 7401 & touch /tmp/begun; sleep 7402' }}"
      vars:
        install: flock /var/lib/dpkg/lock sh -c 'touch /tmp/begun; sleep 7403'
    always:
    - command: touch /tmp/later"#,
    );
    let mut run = lab.command(&project, RUN).on_terminal().spawn();
    run.wait_until("both to begin", |_| ["h1", "h2"].iter().all(|host| lab.path(host, "/tmp/begun").exists()));
    run.types("\x03");
    let ran = run.finish().says("was interrupted").says("left running").says("sleep 7403").says("PLAY RECAP");
    assert_ne!(ran.code, 0, "{ran}");
    let recap = ran.stdout.split_once("PLAY RECAP").unwrap().1;
    assert!(recap.contains("Interrupted") && recap.contains("h2: \"shell\" is in a transaction"), "{ran}");
    assert_none_running(&lab, "h1", "sleep 740");
    assert_none_running(&lab, "h1", "fleetplay");
    assert!(!running(&lab, "h2", "sleep 7403").is_empty());
    assert!(["h1", "h2"].iter().all(|host| !lab.path(host, "/tmp/later").exists()));
}

#[test]
fn a_second_signal_leaves_at_once_and_the_host_finishes_the_killing() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let project =
        project("", "\n  - shell: trap 'touch /tmp/asked' TERM; touch /tmp/begun; while :; do sleep 7411 & wait; done");
    let mut run = lab.command(&project, RUN).spawn();
    for file in ["/tmp/begun", "/tmp/asked"] {
        run.wait_until(file, |_| lab.path("h1", file).exists());
        run.signal(Signal::SIGTERM);
    }
    let ran = run.finish().never_says("all of its processes were killed");
    assert_ne!(ran.code, 0, "{ran}");
    assert_agents_leave(&lab, "h1");
    assert_none_running(&lab, "h1", "sleep 7411");
}

#[test]
fn without_a_controller_the_host_keeps_the_deadline_and_then_nothing_runs() {
    let Some(lab) = Lab::start(LabOptions::hosts(2)) else { return };
    let project = project(
        "remote_user: deploy\nbecome: true",
        r#"
  - shell: setsid sleep 7421 & touch /tmp/begun; sleep 7422
    timeout: "{{ 2 if inventory_hostname == 'h1' else 0 }}"
    vars: {fleetplay_reconnect: "{{ 600 if inventory_hostname == 'h1' else 1 }}"}"#,
    );
    let run = lab.command(&project, RUN).spawn();
    eventually("both have begun", || ["h1", "h2"].iter().all(|host| lab.path(host, "/tmp/begun").exists()));
    run.signal(Signal::SIGKILL);
    for host in ["h1", "h2"] {
        assert_agents_leave(&lab, host);
        assert_none_running(&lab, host, "sleep 742");
    }
}
