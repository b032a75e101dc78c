//! Each action, over SSH.

use super::Fleet;
use crate::support::{FLEETPLAY, LabOptions};

const THREE: &str = "tasks: [{command: step one}, {name: Two, command: step two}, {command: step three}]";

#[test]
fn status_has_fresh_evidence_and_the_command_of_a_notice_skips() {
    let Some(fleet) = Fleet::of_two(THREE) else { return };
    fleet.block("h2", "two");
    let mut run = fleet.start(&["--notice=1", "--junit=junit.xml"]);
    run.wait_for(" skip h2\n");
    fleet.steer("status").succeeds().says("running: [h2] \"Two\"").says("sleep 7500").says("next task: h1");
    let status = fleet.status();
    assert_eq!((&status["hosts"][0]["state"], &status["hosts"][1]["task"]["name"]), (&"waiting".into(), &"Two".into()));
    assert_eq!(status["hosts"][1]["task"]["evidence"]["processes"][0]["command"], "sleep 7500");

    fleet.steer("skip h2,h22").exits(1).says("no host 'h22'");
    fleet.steer("skip h2 h1").exits(1).says("nothing was changed: h1 is in no task");
    fleet.steer("--task 0 skip h2").exits(1).says("not in task 0");
    fleet.steer("continue").exits(1).says("not paused");
    let output = run.output();
    let command =
        output.lines().rev().find(|line| line.ends_with(" skip h2")).unwrap().split_once("fleetplay steer ").unwrap().1;
    fleet.steer(command).succeeds().says("counts as skipped");
    run.finish().succeeds().says("steered: skip h2").recaps("h2", "ok=2 skipped=1 failed=0");
    assert_eq!([fleet.log("h1"), fleet.log("h2")], ["one two three"; 2]);
    assert_eq!(fleet.lab.try_shell("h2", "pgrep -f 'sleep 750[0]'").code, 1);
    assert!(!fleet.project.read("junit.xml").contains("<failure"));

    fleet.steer("skip h2").exits(1).says("has ended");
    fleet.project.run(&["show"]).says("steered: skip h2");
    fleet.project.run(&["report", "-o", "-"]).says("steered: skip h2");
}

#[test]
fn fail_leads_to_rescue_and_retry_repeats_only_unfinished_items() {
    let play = "tasks: [{block: [{command: step risky}], rescue: [{command: step undo}]},
                {command: 'step {{ item }}', loop: [a, b, c], register: all}, {assert: {that: all.results | length == 3}}]";
    let Some(fleet) = Fleet::of_two(play) else { return };
    fleet.block("h2", "risky");
    fleet.block("h2", "b");
    let mut run = fleet.start(&[]);
    fleet.await_log(&mut run, "h2", "risky");
    fleet.steer("fail h2").succeeds();
    fleet.await_log(&mut run, "h2", "risky undo a b");
    fleet.lab.shell("h2", "until pgrep -x sleep; do sleep .05; done");
    fleet.unblock("h2", "b");
    fleet.steer("retry h2").succeeds();
    run.finish().succeeds().recaps("h2", "rescued=1 failed=0");
    assert_eq!([fleet.log("h1"), fleet.log("h2")], ["risky a b c", "risky undo a b b c"]);
}

#[test]
fn a_skipped_loop_still_notifies_for_what_it_has_changed() {
    let play = "tasks: [{command: 'step {{ item }}', loop: [a, b, c], notify: r, register: all},
        {assert: {that: [all.results.0 is changed, all.results.2 is skipped, all.results.2.item == 'c']}}], handlers: [{name: r, command: step r}]";
    let Some(fleet) = Fleet::new(LabOptions::hosts(1), &["h1"], play) else { return };
    fleet.block("h1", "b");
    let mut run = fleet.start(&["--notice=1"]);
    fleet.await_log(&mut run, "h1", "a b");
    run.wait_for(" skip h1\n");
    fleet.steer("skip all").succeeds();
    run.finish().succeeds();
    assert_eq!(fleet.log("h1"), "a b r");
}

#[test]
fn extend_outlasts_a_timeout_on_the_host_and_on_the_controller() {
    let play = "strategy: free, tasks: [{command: step slow, timeout: 8, when: inventory_hostname != 'h2'},
                {pause: {seconds: 9}, timeout: 8, when: inventory_hostname == 'h2'}]";
    let Some(fleet) = Fleet::new(LabOptions::hosts(3), &["h1", "h3"], play) else { return };
    fleet.block("h1", "slow");
    fleet.block("h3", "slow");
    let mut run = fleet.start(&[]);
    fleet.await_log(&mut run, "h1", "slow");
    run.wait_for("Pausing");
    fleet.steer("extend h1,h2 1m").succeeds();
    assert!(fleet.status()["hosts"][0]["task"]["time_left"].as_f64().unwrap() > 50.0);
    run.wait_for("passed its 8s timeout");
    run.wait_for("ok: [h2]");
    fleet.release("h1", "slow");
    run.finish().exits(2).recaps("h1", "failed=0").recaps("h2", "ok=1 failed=0").recaps("h3", "failed=1");
}

#[test]
fn work_on_the_controller_can_be_skipped() {
    let play = "tasks: [{debug: {msg: '{{ lookup(\"pipe\", \"touch begun; sleep 7501\") }}'}}, {pause: {minutes: 9}}, {command: step last}]";
    let Some(fleet) = Fleet::new(LabOptions::hosts(1), &["h1"], play) else { return };
    let mut run = fleet.start(&[]);
    run.wait_until("the lookup", |_| fleet.project.path("begun").exists());
    fleet.steer("skip h1").succeeds();
    run.wait_for("Pausing");
    fleet.steer("status").says("waiting for the end of its 540 seconds");
    fleet.steer("skip h1").succeeds();
    run.finish().succeeds().recaps("h1", "ok=1 skipped=2");
}

#[test]
fn pause_holds_and_stop_ends_a_batch_so_that_it_resumes() {
    let Some(fleet) = Fleet::of_two(&format!("serial: 1, {THREE}")) else { return };
    fleet.block("h1", "one");
    let mut run = fleet.start(&[]);
    fleet.await_log(&mut run, "h1", "one");
    fleet.steer("pause").succeeds();
    fleet.release("h1", "one");
    run.wait_for("paused: waiting");
    fleet.steer("status").says("is paused").says("not started: h2");
    assert_eq!(fleet.log("h1"), "one");
    fleet.block("h1", "two");
    fleet.steer("continue").succeeds();
    fleet.await_log(&mut run, "h1", "one two");
    fleet.steer("stop --after batch").succeeds();
    fleet.release("h1", "two");
    run.finish().exits(99).says("Not started: h2").never_says("Left half way").says("fleetplay resume");
    assert_eq!([fleet.log("h1"), fleet.log("h2")], ["one two three", ""]);
    fleet.lab.run(&fleet.project, &["resume"]).succeeds();
    assert_eq!([fleet.log("h1"), fleet.log("h2")], ["one two three"; 2]);
}

#[test]
fn an_order_for_a_task_that_has_finished_does_not_hit_the_next() {
    let Some(fleet) = Fleet::new(LabOptions::hosts(1), &["h1"], THREE) else { return };
    fleet.block("h1", "two");
    fleet.block("h1", "three");
    let mut run = fleet.start(&[]);
    fleet.await_log(&mut run, "h1", "one two");
    fleet.steer("status").says("\"Two\"");
    fleet.release("h1", "two");
    fleet.await_log(&mut run, "h1", "one two three");
    fleet.steer("fail h1").exits(1).says("\"Two\" has finished on h1");
    fleet.steer("fail h1").succeeds();
    run.finish().exits(2).says("Ended by the operator");
}

#[test]
fn a_transaction_and_a_silent_host_need_force() {
    let play = "tasks: [{command: flock /var/lib/dpkg/lock step install}, {command: step far}]";
    let Some(fleet) = Fleet::new(LabOptions::hosts(1).relay(), &["h1"], play) else { return };
    fleet.block("h1", "install");
    fleet.block("h1", "far");
    let mut run = fleet.start(&[]);
    fleet.await_log(&mut run, "h1", "install");
    fleet.steer("skip h1").exits(1).says("is in a transaction");
    fleet.lab.shell("h1", "! flock -n /var/lib/dpkg/lock true");
    fleet.steer("skip h1 --force").succeeds();
    fleet.lab.shell("h1", "flock -n /var/lib/dpkg/lock true");
    fleet.await_log(&mut run, "h1", "install far");
    fleet.lab.block();
    fleet.lab.cut();
    fleet.steer("retry h1 --force").exits(1).says("does not answer");
    fleet.steer("fail h1 --force").succeeds();
    run.finish().exits(4).says("outcome unknown");
}

#[test]
fn only_the_owner_steers_and_status_shows_no_secret() {
    let play = "vars: {ansible_become_password: Kx81hunter}, strategy: free,
                tasks: [{name: 'Use {{ ansible_become_password }}', command: 'step open {{ ansible_become_password }}', when: inventory_hostname == 'h1'},
                {command: step closed, no_log: true}]";
    let Some(fleet) = Fleet::of_two(play) else { return };

    fleet.block("h1", "open");
    fleet.block("h2", "closed");
    let mut run = fleet.start(&[]);
    fleet.await_log(&mut run, "h1", "open");
    fleet.await_log(&mut run, "h2", "closed");
    for words in ["status", "status --json"] {
        fleet
            .steer(words)
            .succeeds()
            .says("hidden by no_log")
            .says("Use ")
            .never_says("Kx81hunter")
            .never_says("closed");
    }
    let as_nobody = "chmod -R go+rwx ~; cp $0 ~/copy; setpriv --reuid=65534 ~/copy steer stop";
    fleet.project.program("sh", &["-c", as_nobody, FLEETPLAY]).run().exits(1).says("only its owner");
    fleet.steer("fail all").succeeds().never_says("Kx81hunter");
    run.finish().exits(2);
}

#[test]
fn a_notice_names_only_the_hosts_that_are_stuck_and_retry_starts_no_second_copy() {
    let play =
        "remote_user: deploy, tasks: [{shell: \"{{ 'sudo step hang' if inventory_hostname == 'h1' else busy }}\",
                vars: {busy: 'until [ -e /srv/enough ]; do echo busy; sleep .1; done'}}]";
    let Some(fleet) = Fleet::of_two(play) else { return };
    fleet.lab.shell("h1", "sed -i '2i trap \"\" TERM' /usr/local/bin/step");
    fleet.block("h1", "hang");
    let mut run = fleet.start(&["--notice=3"]);
    run.wait_for(" skip h1\n");
    fleet.steer("--task 0 pause").exits(1);
    fleet.steer("retry h1").exits(1).says("may still be running");
    fleet.block("h2", "enough");
    let ran = run.finish().exits(2).recaps("h2", "ok=1");
    assert!(!ran.stdout.split_once("stuck on").unwrap().1.contains("skip h1 h2"), "{ran}");
    assert_eq!(fleet.log("h1"), "hang");
}
