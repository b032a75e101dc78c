//! `fleetplay resume`. Steps append a line to their host's log, so one that ran twice shows.

mod differences;
mod formats;
mod killed;
mod mending;
mod secrets;

use std::path::PathBuf;

use crate::support::Project;

const RUN: &[&str] = &["run", "site.yml"];

/// Three local hosts. `./step WORDS` logs its words, and `./gate NAME` fails until the file NAME is there.
fn project(play: &str) -> Project {
    let head = "- hosts: all\n  gather_facts: false\n  environment: {HOST: '{{ inventory_hostname }}'}\n";
    Project::new()
        .file("site.yml", format!("{head}{}\n", play.trim_start_matches('\n')))
        .file("hosts", "h[1:3] ansible_connection=local")
        .file("ansible.cfg", "[defaults]\ninventory = hosts\n")
        .executable("step", "#!/bin/sh\necho \"$*\" >>$HOST.log\necho $$\n")
        .executable("gate", "#!/bin/sh\n[ $HOST != h2 ] || [ -e $1 ]\n")
}

fn log(project: &Project, host: &str) -> String {
    let text = std::fs::read_to_string(project.path(&format!("{host}.log"))).unwrap_or_default();
    text.lines().collect::<Vec<_>>().join(", ")
}

fn edit(project: &Project, old: &str, new: &str) {
    let before = project.read("site.yml");
    assert!(before.contains(old));
    project.write("site.yml", before.replace(old, new));
}

fn state(project: &Project) -> PathBuf {
    project.home().join(".local/state/fleetplay")
}

#[test]
fn a_failure_in_an_include_goes_on_there_with_its_variables() {
    let project = project(
        "
  tasks:
  - {command: ./step first, register: first, notify: restart}
  - set_fact: {dice: '{{ 1000000 | random }}', odd: {1: 2024-01-31, $key: .inf}}
  - command: ./step {{ dice }} {{ first.stdout }}
  - {command: ./step once, run_once: true, register: once}
  - add_host: {name: added, ansible_connection: local}
  - {include_tasks: part.yml, loop: [a, b], loop_control: {loop_var: part}}
  - command: ./step {{ dice }} {{ first.stdout }}
  - assert: {that: [once.rc == 0, \"odd[1].day == 31\", \"odd['$key'] > 1e300\"]}
  handlers:
  - {name: restart, command: ./step restart}
- {hosts: added, gather_facts: false, tasks: [{shell: echo added >>added.log}]}",
    )
    .file(
        "part.yml",
        "- shell: ./gate {{ part }}{{ item }} && ./step {{ part }}{{ item }}
  loop: [1, 2, 3]
  register: parts
- assert: {that: parts.results | map(attribute='stdout') | select | list | length == 3}",
    );
    ["a1", "a2", "a3", "b1", "b3"].iter().for_each(|gate| project.write(gate, ""));
    project.run(RUN).exits(2).says("fleetplay resume ").says("restart");
    let finished = log(&project, "h1");
    project.run(&["resume"]).exits(2).recaps("h2", "failed=1");
    project.write("b2", "");
    project.run(&["exec", "all", "-m", "ping"]).succeeds();
    project.run(&["resume"]).succeeds().never_says("[h3]").never_says("(item=1)").recaps("h2", "failed=0");

    let h2 = log(&project, "h2");
    let values = h2.split(", ").nth(1).unwrap();
    assert_eq!(h2, format!("first, {values}, a1, a2, a3, b1, b3, b2, {values}, restart"));
    assert_eq!((log(&project, "h1"), log(&project, "added")), (finished, "added".into()));
    project.run(&["resume"]).exits(1).says("nothing left to resume");
}

#[test]
fn batches_and_a_shuffled_order_come_back() {
    let project = project(
        "
  order: shuffle
  serial: 1
  tasks:
  - shell: echo $HOST >>all.log
  - shell: '[ $(wc -l <all.log) != 2 ] || [ -e open ]'
  - shell: echo $HOST >>all.log; sed -i '$d' all.log; echo $HOST >>ends.log",
    );
    project.run(RUN).exits(2);
    project.write("open", "");
    // From elsewhere, since the run's folder and settings come back too.
    project.command(&["resume"]).under(&["env", "--chdir", "/"]).run().succeeds();
    assert_eq!(log(&project, "all"), log(&project, "ends"));
    assert_eq!(log(&project, "all").len(), "h1, h2, h3".len());
}

#[test]
fn a_rescue_that_gives_up_resumes_at_the_task_that_failed() {
    let project = project(
        "
  tasks:
  - {block: [{command: /bin/false}], rescue: [{command: ./step saved}]}
  - block: [{command: ./step drain}, {command: ./gate open}, {command: ./step upgrade}]
    rescue: [{command: ./step report}, {fail: }]
    always: [{name: Uncordon, command: ./step uncordon}]",
    );
    project.run(RUN).exits(2);
    project.write("open", "");
    project.run(&["resume"]).succeeds().says("'Uncordon' changed a host after its failure");
    assert_eq!(log(&project, "h2"), "saved, drain, report, uncordon, upgrade, uncordon");
    assert_eq!(log(&project, "h1"), "saved, drain, upgrade, uncordon");
}

#[test]
fn a_host_that_comes_back_does_not_repeat_what_ran_once_without_it() {
    let project = project(
        "
  tasks:
  - {shell: '[ $HOST != h1 ] || [ -e open ]'}
  - {command: ./step once, run_once: true, register: once}
  - command: ./step {{ once.rc }}",
    );
    project.run(RUN).exits(2);
    project.write("open", "");
    project.run(&["resume"]).succeeds();
    assert_eq!(["h1", "h2", "h3"].map(|host| log(&project, host)), ["0", "once, 0", "0"]);
}

#[test]
fn a_lost_handler_is_named_by_the_next_run_and_can_be_run() {
    let project = project(
        "
  tasks:
  - {copy: {content: new, dest: '{{ inventory_hostname }}.conf'}, notify: Restart it}
  - command: ./gate open
  handlers:
  - {name: Restart it, command: ./step restart}",
    );
    project.run(RUN).exits(2).says("Restart it");
    project.write("open", "");
    project.run(RUN).succeeds().says("the handler 'Restart it' on h2, and").says("--pending-handlers");
    assert_eq!(log(&project, "h2"), "");
    project.run(&["run", "site.yml", "--pending-handlers"]).succeeds();
    project.run(&["run", "site.yml", "--pending-handlers"]).succeeds().never_says("Restart it");
    assert_eq!(["h1", "h2"].map(|host| log(&project, host)), ["restart", "restart"]);
}

#[test]
fn two_resumes_of_one_run_cannot_go_at_once() {
    let project = project(
        "  tasks:\n  - command: ./gate open\n  - {shell: '[ $HOST != h2 ] || until [ -e end ]; do echo held; sleep 0.1; done'}",
    );
    let failed = project.run(RUN).exits(2).output();
    let id = failed.split("fleetplay resume ").nth(1).unwrap().split_whitespace().next().unwrap();
    project.write("open", "");
    let mut first = project.command(&["resume", "--", "--live", "always"]).spawn();
    first.wait_for("held");
    project.run(&["resume", id]).exits(1).says("is being resumed");
    project.run(&["resume"]).exits(1).says("is being resumed");
    project.write("end", "");
    first.finish().succeeds();
    project.run(&["resume", id]).exits(1).says("nothing left to resume");
}

#[test]
fn after_ctrl_c_the_task_that_was_ended_runs_again_and_no_rescue_does() {
    let project = project(
        "
  tasks:
  - block:
    - command: ./step first
    - shell: ./step {{ item }}; [ {{ item }} != slow ] || until [ -e open ]; do sleep 0.1; done
      loop: [quick, slow, last]
    rescue: [{command: ./step rescue}]",
    );
    // `timeout` passes the signal on twice.
    let mut running = project.command(RUN).under(&["timeout", "100"]).spawn();
    running
        .wait_until("the slow item", |_| ["h1", "h2", "h3"].iter().all(|host| log(&project, host).ends_with("slow")));
    running.signal(nix::sys::signal::Signal::SIGINT);
    running.finish().exits(99).says("fleetplay resume ");
    project.write("open", "");
    project.run(&["resume"]).succeeds();
    assert_eq!(log(&project, "h2"), "first, quick, slow, slow, last");
}
