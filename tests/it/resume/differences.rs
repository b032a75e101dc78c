//! A resume does what the first run would have done, or refuses.

use nix::sys::signal::Signal;

use super::{RUN, log, project};
use crate::support::{Project, oracle};

const GATED: &str = "\n  tasks: [{command: ./step first}, {name: Gate, command: ./gate open}, {command: ./step last}]";

/// With h2 stopped at the gate, which is open by now.
fn stopped(play: &str) -> Project {
    let project = project(play);
    project.run(RUN).exits(2);
    project.file("open", "")
}

#[test]
fn the_run_of_this_folder_is_taken_and_named() {
    let project = project(GATED);
    let within = |folder: &str, arguments: &str| {
        let script =
            format!("mkdir -p {folder}; cp site.yml hosts ansible.cfg step gate {folder}; cd {folder}; $0 {arguments}");
        project.program("sh", &["-c", &script, crate::support::FLEETPLAY])
    };
    within("staging", "run site.yml").run().exits(2);
    within("prod", "run site.yml").run().exits(2);
    let mut asked = within("elsewhere", "resume").on_terminal().spawn();
    asked.wait_for("/prod? [y/N]");
    asked.types("\n");
    asked.finish().exits(1).says("nothing was resumed");
    project.write("staging/open", "");
    project.write("prod/open", "");
    within("staging", "resume").run().succeeds().says("/staging, with the inventory");
    assert_eq!([log(&project, "staging/h2"), log(&project, "prod/h2")], ["first, last", "first"]);

    within("elsewhere", "resume").run().exits(1).says("nothing left to resume");
}

#[test]
fn the_shell_of_a_resume_cannot_change_its_inventory() {
    let project = project(GATED).file("prod", "p1 ansible_connection=local");
    project.command(RUN).env("ANSIBLE_TIMEOUT", "5").run().exits(2);
    project.write("open", "");
    let resume = project.command(&["resume"]).env("ANSIBLE_INVENTORY", "prod").env("ANSIBLE_TIMEOUT", "9");
    resume.run().succeeds().says("ANSIBLE_TIMEOUT is not what it was");
    assert_eq!([log(&project, "h2"), log(&project, "p1")], ["first, last", ""]);
}

#[test]
fn another_inventory_and_new_hosts_are_refused() {
    let project = stopped(GATED).file("prod", "h[1:3] ansible_connection=local");
    project.write("ansible.cfg", "[defaults]\ninventory = prod\n");
    project.run(&["resume"]).exits(1).says("the run's inventory was");
    project.write("ansible.cfg", "[defaults]\ninventory = hosts\n");
    project.write("hosts", "h[1:4] ansible_connection=local");
    project.run(&["resume"]).exits(1).says("the run was not for h4");
    assert_eq!([log(&project, "h2"), log(&project, "h4")], ["first", ""]);
    project.run(&["resume", "--force"]).succeeds();
    assert_eq!([log(&project, "h2"), log(&project, "h4")], ["first, last"; 2]);
}

#[test]
fn a_run_that_a_later_one_has_overtaken_is_refused() {
    let project = project(GATED).file("other.yml", "- {hosts: all, gather_facts: false, tasks: [ping: ]}");
    let output = project.run(RUN).exits(2).output();
    let id = output.rsplit(' ').next().unwrap().trim();
    project.run(&["run", "other.yml"]).succeeds();
    project.run(&["plan", "site.yml"]).succeeds();
    project.run(&["resume", id]).exits(2).recaps("h2", "failed=1");
    project.write("open", "");
    project.run(&["run", "./site.yml", "-l", "h2"]).succeeds();
    project.run(&["resume", id, "--", "--skip-tags", "all"]).exits(1).says("has taken the same playbook to h2");
    project.run(&["resume", id, "-l", "h1"]).succeeds();
    project.run(&["resume", id]).exits(1).says("has taken the same playbook to h2");
    assert_eq!(log(&project, "h2"), "first, first, last");
    project.run(&["resume", id, "--force"]).succeeds();
    assert_eq!(log(&project, "h2"), "first, first, last, last");
}

#[test]
fn a_later_run_on_an_added_host_counts_too() {
    let project = project("\n  tasks: []").file(
        "site.yml",
        "- {hosts: localhost, gather_facts: false, tasks: [add_host: name=n1 ansible_connection=local]}
- {hosts: n1, gather_facts: false, tasks: [command: test -e open]}",
    );
    let output = project.run(RUN).exits(2).output();
    project.write("open", "");
    project.run(RUN).succeeds();
    project.run(&["resume", output.rsplit(' ').next().unwrap().trim()]).exits(1).says("same playbook to n1");
}

#[test]
fn run_once_that_a_host_outside_the_limit_has_begun_is_not_begun_again() {
    let project =
        project("\n  tasks: [{shell: 'test -e {{ item }} && ./step {{ item }}', loop: [hosts, open], run_once: true}]");
    project.run(RUN).exits(2);
    project.write("open", "");
    project.run(&["resume", "-l", "h2"]).exits(1).says("add h1 to --limit");
    project.run(&["resume"]).succeeds();
    assert_eq!([log(&project, "h1"), log(&project, "h2")], ["hosts, open", ""]);
}

#[test]
fn run_once_is_told_from_another_task_of_its_title() {
    let project =
        project("\n  tasks: [{shell: test -e open}, {shell: ./step once, run_once: true}, {shell: ./step last}]");
    project.run(RUN).exits(2);
    project.write("open", "");
    for limit in [&["-l", "h2"][..], &["-l", "h1"], &[]] {
        project.run(&[&["resume"], limit].concat()).succeeds();
    }
    assert_eq!(["h1", "h2", "h3"].map(|host| log(&project, host)), ["last", "once, last", "last"]);
}

#[test]
fn a_limit_narrows_what_runs_and_not_what_is_remembered() {
    let project = stopped(
        "
  any_errors_fatal: true
  tasks:
  - {command: ./step once, run_once: true, register: once}
  - {command: ./step own, register: own, notify: restart}
  - command: ./gate open
  - {command: ./step late, run_once: true}
  - command: ./step {{ once.rc }} {{ hostvars.h3.own.rc }}
  handlers: [{name: restart, command: ./step restart}]",
    );
    project.run(&["resume", "-l", "h2"]).succeeds().never_says("h1");
    let logs = || ["h1", "h2", "h3"].map(|host| log(&project, host));
    assert_eq!(logs(), ["once, own", "own, late, 0 0, restart", "own"]);
    project.run(&["resume"]).succeeds();
    assert_eq!(logs(), ["once, own, 0 0, restart", "own, late, 0 0, restart", "own, 0 0, restart"]);
}

#[test]
fn run_once_is_refused_if_the_host_that_may_have_run_it_cannot_be_followed() {
    let project = stopped(
        "
  tasks:
  - {slurp: {src: hosts}, register: secret, no_log: true}
  - {command: ./step once, run_once: true}
  - command: ./gate open",
    );
    project.run(&["resume", "-l", "h2"]).exits(1).says("may have run for all").says("add h1, h3 to --limit");
    assert_eq!(log(&project, "h2"), "");
}

#[test]
fn an_include_whose_items_have_shifted_is_refused() {
    let project = project("\n  tasks: [{include_tasks: part.yml, loop: '{{ parts }}', vars: {note: 1}, loop_control: {loop_var: part, extended: true}}]")
        .file("part.yml", "- shell: ./gate {{ part }} && ./step {{ part }}")
        .file("a", "")
        .file("b", "");
    project.run(&[RUN, &["-l", "h2", "-e", "{parts: [a, b, c]}"]].concat()).exits(2);
    project.write("c", "");
    project.run(&["resume", "-e", "{parts: [a, hosts, b, c]}"]).exits(1).says("for another item");
    super::edit(&project, "note: 1", "note: 2");
    project.run(&["resume", "-e", "{parts: [a, b, c, hosts]}"]).succeeds();
    assert_eq!(log(&project, "h2"), "a, b, c, hosts");
}

#[test]
fn items_that_come_out_differently_each_time_do_not_run_twice_unasked() {
    let project = stopped(
        "
  tasks:
  - shell: ./gate {{ item[0] }} && ./step {{ item[0] }}
    loop: \"{{ ['hosts', 'open'] | product([1000000000 | random]) | list }}\"
    when: inventory_hostname == 'h2'",
    );
    project.run(&["resume"]).exits(4).says("1 that had run are not among them");
    assert_eq!(log(&project, "h2"), "hosts");
    project.run(&["resume", "--rerun-unknown"]).succeeds();
    assert_eq!(log(&project, "h2"), "hosts, hosts, open");
}

#[test]
fn a_step_that_was_done_by_hand_can_be_skipped() {
    let project = project(&GATED.replace("]", ", {name: Gate, command: ./gate later}]"));
    project.run(RUN).exits(2);
    project.run(&["resume", "--skip-task", "Gat"]).exits(1).says("no host has stopped at").says("Gate");
    project.run(&["resume", "--skip-task", "Gate"]).exits(2).says("./gate\", \"later");
    project.write("later", "");
    project.run(&["resume"]).succeeds();
    assert_eq!(log(&project, "h2"), "first, last");
}

#[test]
fn an_action_plugin_that_was_at_work_needs_a_choice() {
    let Some(_) = oracle() else { return };
    let plugin = "import os, time
from ansible.plugins.action import ActionBase
class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        with open('h1.log', 'a') as log:
            log.write('ordered\\n')
        while not os.path.exists('open'):
            time.sleep(0.05)
        return {}";
    let project = project("\n  tasks: [{order: }, {command: ./step last}]").file("action_plugins/order.py", plugin);
    let mut running = project.command(&[RUN, &["-l", "h1"]].concat()).spawn();
    running.wait_until("the plugin to act", |_| !log(&project, "h1").is_empty());
    running.signal(Signal::SIGKILL);
    project.write("open", "");
    running.finish();
    project.run(&["resume"]).exits(4).says("action plugin was at work");
    project.run(&["resume", "--skip-unknown"]).succeeds();
    assert_eq!(log(&project, "h1"), "ordered, last");
}

#[test]
fn a_transaction_that_was_left_to_run_on_needs_a_choice() {
    let script = "exec 9>dpkg/lock; flock 9; ./step began; until [ -e open ]; do sleep 0.05; done; ./step ended";
    let project = project(&format!("\n  tasks: [{{shell: '{script}'}}]")).file("dpkg/lock", "");
    let mut running = project.command(&[RUN, &["-l", "h1"]].concat()).spawn();
    running.wait_until("the task to begin", |_| !log(&project, "h1").is_empty());
    running.signal(Signal::SIGTERM);
    running.wait_for("Left running");
    project.write("open", "");
    running.finish();
    project.run(&["resume"]).exits(4).says("was left to run on");
    project.run(&["resume", "--skip-unknown"]).succeeds();
    assert_eq!(log(&project, "h1").matches("began").count(), 1);
}

#[test]
fn a_secret_from_a_command_is_not_fetched_again_unasked() {
    let project = stopped(
        "
  tasks:
  - {name: Draw, set_fact: {ticket: \"{{ lookup('pipe', 'HOST=all ./step drawn') }}\"}, no_log: true, run_once: true}
  - command: ./gate open
  - command: echo {{ ticket }}",
    );
    project.run(&["resume"]).exits(2).says("--rerun 'Draw'");
    assert_eq!(log(&project, "all"), "drawn");
}

#[test]
fn runs_that_overlap_keep_each_others_pending_handlers() {
    let project = project(
        "
  tasks:
  - {command: ./step change, notify: restart, when: again is undefined}
  - shell: ./gate open && until [ -e go ]; do sleep 0.05; done
  handlers: [{name: restart, command: ./step restart}]",
    );
    let mut first = project.command(&[RUN, &["-l", "h1"]].concat()).spawn();
    first.wait_for("TASK [shell]");
    project.run(&[RUN, &["-l", "h2"]].concat()).exits(2);
    project.write("go", "");
    first.finish().succeeds();
    project.write("open", "");
    project.run(&[RUN, &["--pending-handlers", "-eagain=1"]].concat()).succeeds();
    assert_eq!(["h1", "h2", "h3"].map(|host| log(&project, host)), ["change, restart", "change, restart", ""]);
}

#[test]
fn a_stop_gives_the_state_of_the_whole_fleet() {
    let project = project(&format!("\n  serial: [1, 2]\n  max_fail_percentage: 0{GATED}"));
    project.write("hosts", "h[1:5] ansible_connection=local");
    let ran = project.run(RUN).exits(2);
    project.run(&["report", "-o", "report.html"]).succeeds();
    for text in [ran.output(), project.run(&["show"]).output(), project.read("report.html")] {
        assert!(text.contains("Left half way: h3") && text.contains("Not started: h4, h5"), "{text}");
    }
}

#[test]
fn the_environment_that_was_read_must_be_the_same_and_is_not_kept() {
    let project = project(&GATED.replace("./step first", "\"./step {{ lookup('env', 'RELEASE') | length }}\""));
    project.command(RUN).env("RELEASE", "Kx81hunter").run().exits(2);
    project.program("sh", &["-c", "! grep -r Kx81hunter ~"]).run().succeeds();
    project.write("open", "");
    project.run(&["resume"]).exits(1).says("has read RELEASE");
    project.command(&["resume"]).env("RELEASE", "other").run().exits(1).says("has read RELEASE");
    assert_eq!(log(&project, "h2"), "10");
    project.command(&["resume"]).env("RELEASE", "Kx81hunter").env("UNREAD", "new").run().succeeds();
}

#[test]
fn a_host_that_has_moved_and_a_wider_limit_on_batches_are_refused() {
    let project = project(&format!("\n  serial: 1{GATED}"));
    project.run(&[RUN, &["-l", "h2,h3"]].concat()).exits(2).says("Not started: h3");
    project.write("open", "");
    project.run(&["resume", "-l", "all"]).exits(1).says("the run was not for h1");
    project.write("hosts", "h[1:3] ansible_connection=local\nh2 ansible_host=10.0.0.9");
    project.run(&["resume"]).exits(1).says("another address for h2");
    project.write("hosts", "h[1:3] ansible_connection=local\nh3 ansible_host=10.0.0.9");
    project.run(&["resume"]).succeeds();
}

#[test]
fn another_commit_is_named_and_another_user_refused() {
    let project = project(GATED);
    let commit = "git init -q; git -c user.name=t -c user.email=t@t commit -q --allow-empty -m $$";
    project.program("sh", &["-ec", commit]).run().succeeds();
    project.run(RUN).exits(2);
    project.program("sh", &["-ec", commit]).run().succeeds();
    project.run(&["resume"]).exits(2).says("the run was at commit");
    let as_another = r#"sed -i 's/"user":"[^"]*"/"user":"somebody"/' ~/.local/state/fleetplay/runs/*/resume.jsonl"#;
    project.program("sh", &["-ec", as_another]).run().succeeds();
    project.run(&["resume"]).exits(1).says("the run was somebody's");
}

#[test]
fn the_hosts_of_later_plays_are_in_the_summary() {
    let project = project(GATED);
    let play = |host, command| format!("- {{hosts: {host}, gather_facts: false, tasks: [{{command: {command}}}]}}\n");
    project.write("site.yml", [play("h1", "/bin/true"), play("h2", "/bin/false"), play("all", "/bin/true")].concat());
    project.run(RUN).exits(2).says("Left half way: h1\n").says("Not started: h3\n");
}
