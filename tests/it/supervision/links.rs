//! A broken link loses nothing and repeats nothing.

use std::time::Duration;

use super::{Dice, RUN, assert_agents_leave, assert_none_running, eventually, project, read, running, touch};
use crate::support::{Lab, LabOptions};

const ONCE: &str = r#"
  - shell: |
      echo ran >>/tmp/runs; echo before the break
      until [ -e /tmp/go ]; do sleep 0.05; done
      seq 20000; echo "after the $WORD"
    environment: {WORD: break}
    register: result
  - assert: {quiet: true, that: "result.stdout_lines | length == 20002"}"#;
const LIVE: &[&str] = &["run", "--live", "always", "site.yml"];

#[test]
fn a_task_runs_on_through_a_drop_and_all_its_output_arrives_once() {
    let Some(lab) = Lab::start(LabOptions::hosts(2).relay()) else { return };
    let project = project("remote_user: deploy\nbecome: true", ONCE);
    let mut run = lab.command(&project, LIVE).spawn();
    eventually("both have begun", || ["h1", "h2"].iter().all(|host| !read(&lab, host, "/tmp/runs").is_empty()));
    run.wait_for("| before the break");
    lab.block();
    lab.cut();
    // One task ends while the link is down, so its agent leaves. The other is still running when it is back.
    touch(&lab, "h1", "/tmp/go");
    assert_agents_leave(&lab, "h1");
    let left = "find /tmp -path '*fleetplay-results*' -type f";
    assert_eq!(lab.shell("h1", &format!("{left} -size +100k | wc -l; {left} | xargs grep -c break || :")), "1\n0");
    lab.unblock();
    run.wait_for("changed: [h1]");
    touch(&lab, "h2", "/tmp/go");
    let ran = run.finish().succeeds();
    for host in ["h1", "h2"] {
        assert_eq!(read(&lab, host, "/tmp/runs"), "ran\n");
        for line in ["| before the break", "| after the break"] {
            let shown = ran.stdout.lines().filter(|shown| shown.contains(line) && shown.contains(host));
            assert_eq!(shown.count(), 1, "{host} {line}\n{ran}");
        }
        assert_eq!(lab.shell(host, left), "");
    }
}

#[test]
fn more_output_than_a_host_keeps_for_a_broken_link_is_counted_and_the_result_is_whole() {
    // A slow terminal may lose any part of a flood, also its last line. So that line is repeated.
    let Some(lab) = Lab::start(LabOptions::hosts(1).relay()) else { return };
    let project = project(
        "vars: {fleetplay_capture: 1K}",
        r#"
  - shell: |
      echo before the break; until [ -e /tmp/go ]; do sleep 0.05; done
      head -c 40000000 /dev/zero | tr '\0' x; printf '\nthe end\n'; touch /tmp/printed
      until [ -e /tmp/stop ]; do sleep 0.5; echo the end; done
    register: result
  - assert: {that: "result.stdout_lines[0] == 'before the break' and result.stdout_lines[-1] == 'the end'"}"#,
    );
    let mut run = lab.command(&project, LIVE).spawn();
    run.wait_for("| before the break");
    lab.block();
    lab.cut();
    touch(&lab, "h1", "/tmp/go");
    eventually("all is printed", || lab.path("h1", "/tmp/printed").exists());
    lab.unblock();
    run.wait_for("| the end");
    touch(&lab, "h1", "/tmp/stop");
    // What follows a gap may be the end of a secret, so the rest of that line is left out.
    run.finish().succeeds().says("MiB of live output dropped").never_says("| xxx");
}

#[test]
fn a_frozen_link_is_noticed_and_a_quiet_task_is_spared() {
    let Some(lab) = Lab::start(LabOptions::hosts(1).relay()) else { return };
    let project = project("", &format!("\n  - command: sleep 2.5{ONCE}"));
    let mut run = lab.command(&project, &["run", "-T", "1", "--live", "always", "site.yml"]).spawn();
    run.wait_for("| before the break");
    assert_eq!(running(&lab, "h1", " resume "), Vec::<String>::new(), "the quiet link was taken for dead");
    lab.freeze();
    touch(&lab, "h1", "/tmp/go");
    run.finish().succeeds().says("| after the break");
    assert_eq!(read(&lab, "h1", "/tmp/runs"), "ran\n");
}

#[test]
fn past_the_time_to_reconnect_the_outcome_is_unknown_and_the_host_ends_the_task() {
    let Some(lab) = Lab::start(LabOptions::hosts(1).relay()) else { return };
    let project =
        project("vars: {fleetplay_reconnect: 1}", "\n  - {shell: echo ran >>/tmp/runs; sleep 7301, retries: 3}");
    let run = lab.command(&project, RUN).spawn();
    eventually("the task has begun", || lab.path("h1", "/tmp/runs").exists());
    lab.block();
    lab.cut();
    run.finish().exits(4).says("outcome unknown").recaps("h1", "unreachable=1");
    assert_agents_leave(&lab, "h1");
    assert_none_running(&lab, "h1", "sleep 7301");
    assert_eq!(read(&lab, "h1", "/tmp/runs"), "ran\n");
}

#[test]
fn a_task_with_async_is_waited_for_as_long_as_it_says() {
    let Some(lab) = Lab::start(LabOptions::hosts(1).relay()) else { return };
    let project = project("", &ONCE.replace("    register:", "    async: 3000\n    register:"));
    let mut run = lab.command(&project, LIVE).spawn();
    run.wait_for("| before the break");
    lab.block();
    lab.cut();
    run.wait_for("the connection to come back, for up to 29");
    lab.unblock();
    touch(&lab, "h1", "/tmp/go");
    run.finish().succeeds().says("ASYNC OK on h1");
    assert_eq!(read(&lab, "h1", "/tmp/runs"), "ran\n");
}

#[test]
fn a_task_whose_agent_is_killed_is_ended_and_not_run_again() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let project = project(
        "",
        "
  - shell: echo ran >>/tmp/runs; setsid sleep 7311 & kill -9 $(ps -o ppid= $PPID); wait
    ignore_unreachable: true
  - shell: echo next >>/tmp/runs",
    );
    lab.run(&project, RUN).succeeds().says("outcome unknown").recaps("h1", "ignored=1");
    assert_agents_leave(&lab, "h1");
    assert_none_running(&lab, "h1", "sleep 7311");
    assert_eq!(read(&lab, "h1", "/tmp/runs"), "ran\nnext\n");
}

#[test]
fn each_of_200_tasks_runs_once_while_the_link_is_cut_at_random() {
    const SEED: u64 = 3;
    let Some(lab) = Lab::start(LabOptions::hosts(1).relay()) else { return };
    let mut dice = Dice(SEED);
    let task = |number| {
        let pause = ["", "", "; sleep 0.01", "; sleep 0.04"][dice.below(4)];
        format!(
            "\n  - {{shell: echo {number} | tee -a /tmp/runs{pause}, register: r, failed_when: r.stdout != '{number}'}}"
        )
    };
    let project = project("", &(0..200).map(task).collect::<String>());
    let mut run = lab.command(&project, RUN).spawn();
    // Cuts follow the run's progress, so that a slow machine gets as many. Some hit the reconnection itself.
    let mut next = 1;
    while next < 195 {
        run.wait_until("progress", |_| read(&lab, "h1", "/tmp/runs").lines().count() >= next);
        for _ in 0..=dice.below(2) {
            std::thread::sleep(Duration::from_micros(dice.below(60_000) as u64));
            lab.cut();
        }
        next += 1 + dice.below(14);
    }
    run.finish().succeeds().recaps("h1", "ok=200");
    assert_eq!(read(&lab, "h1", "/tmp/runs"), (0..200).map(|number| format!("{number}\n")).collect::<String>());
    assert_agents_leave(&lab, "h1");
}

#[test]
fn files_cross_a_breaking_link_whole_in_both_directions() {
    let Some(lab) = Lab::start(LabOptions::hosts(1).relay()) else { return };
    let mut dice = Dice(1);
    let content: Vec<u8> = (0..3_000_000).flat_map(|_| dice.roll().to_le_bytes()).collect();
    let project = project(
        "",
        "
  - ping:
  - copy: {src: big, dest: /tmp/big}
  - fetch: {src: /tmp/big, dest: back/, flat: true}",
    )
    .file("big", &content);
    let mut run = lab.command(&project, RUN).spawn();
    run.wait_for("TASK [copy]");
    for pause in (1..8).map(|round| Duration::from_millis(70 * round)) {
        std::thread::sleep(pause);
        lab.cut();
    }
    run.finish().succeeds();
    assert!(std::fs::read(project.path("back/big")).unwrap() == content);
}
