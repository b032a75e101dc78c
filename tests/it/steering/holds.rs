//! `--on-failure pause`.

use nix::sys::signal::Signal;

use super::Fleet;

const GATED: &str = "tasks: [{shell: 'step {{ item }}; test {{ item }} = a -o -e /srv/mended', loop: '{{ lookup(\"file\", \"list\").split() }}'}, {command: step last}]";
const HOLDING: &[&str] = &["--on-failure=pause", "--notice=1", "--forks=1"];

#[test]
fn a_held_host_is_mended_and_retried_or_skipped() {
    let Some(fleet) = Fleet::of_two(GATED) else { return };
    fleet.project.write("list", "a b");
    let mut run = fleet.start(HOLDING);
    // With one fork, so the first has given its place up.
    run.wait_for("held: [h2]");
    run.wait_for("is waiting for the operator, since it has failed");
    assert_eq!(fleet.status()["hosts"][0]["state"], "held");
    fleet.steer("extend h1 5").exits(1).says("is held");
    fleet.block("h1", "mended");
    fleet.project.write("list", "b a");
    fleet.steer("retry h1").succeeds();
    fleet.steer("skip h2").succeeds();
    run.finish().succeeds().recaps("h1", "ok=2 failed=0").recaps("h2", "failed=0").never_says("Failures by cause");
    assert_eq!([fleet.log("h1"), fleet.log("h2")], ["a b b last", "a b last"]);
}

#[test]
fn a_hold_ends_at_a_stop_at_the_budget_and_with_its_controller_and_then_resumes() {
    let Some(fleet) = Fleet::of_two(GATED) else { return };
    fleet.project.write("list", "a b");
    fleet.block("h1", "mended");
    let mut run = fleet.start(HOLDING);
    run.wait_for("held: [h2]");
    run.signal(Signal::SIGKILL);
    run.finish();

    let resume = |flags: &[&str]| fleet.lab.command(&fleet.project, &[&["resume"], flags].concat());
    let mut run = resume(&[]).spawn();
    run.wait_for("held: [h2]");
    fleet.steer("stop").succeeds();
    run.finish().exits(99).recaps("h2", "failed=1");
    resume(&["--", "--budget=4"]).run().exits(2).says("gave up waiting for the operator");
    fleet.block("h2", "mended");
    resume(&["--", "--budget=0"]).run().succeeds();
    assert_eq!([fleet.log("h1"), fleet.log("h2")], ["a b last", "a b b b b last"]);
}

#[test]
fn a_failure_that_is_rescued_is_not_held_and_an_unknown_outcome_needs_force() {
    let play = "tasks: [{block: [{command: /bin/false}], rescue: [{command: step undo}]}, {command: step cut}]";
    let Some(fleet) = Fleet::new(crate::support::LabOptions::hosts(1).relay(), &["h1"], play) else { return };
    fleet.block("h1", "cut");
    let mut run = fleet.start(&["--on-failure=pause", "--reconnect=0"]);
    fleet.await_log(&mut run, "h1", "undo cut");
    fleet.lab.cut();
    run.wait_for("held: [h1]");
    fleet.unblock("h1", "cut");
    fleet.steer("retry h1").exits(1).says("may have run");
    fleet.steer("retry h1 --force").succeeds();
    run.finish().succeeds();
    assert_eq!(fleet.log("h1"), "undo cut cut");
}
