//! The debug log, and the steps of a login.

use std::fs;

use crate::support::{Lab, LabOptions, Project};

const LOCAL: &[&str] = &["run", "-i", "localhost,", "-c", "local", "site.yml"];

fn with_tasks(tasks: &str) -> Project {
    Project::new().file("site.yml", format!("- hosts: all\n  gather_facts: false\n  tasks:\n{tasks}"))
}

#[track_caller]
fn has_line(text: &str, parts: &[&str]) {
    assert!(text.lines().any(|line| parts.iter().all(|part| line.contains(part))), "no line has {parts:?}\n{text}");
}

#[test]
fn the_log_names_host_task_login_and_job_and_stays_out_of_the_events() {
    let project = with_tasks("  - {name: greet, ping: }");
    let ran = project.command(&[LOCAL, &["--output", "json"]].concat()).env("FLEETPLAY_LOG", "debug").run().succeeds();
    let task = "host{name=localhost} task{name=greet at=";
    has_line(&ran.stderr, &[task, "login{to=localhost}", "the agent is ready"]);
    has_line(&ran.stderr, &["fleetplay_agent", task, "job{module=ansible.builtin.ping id=1}", "job started"]);
    has_line(&ran.stderr, &["fleetplay_agent", "link{to=localhost}", "session started"]);
    assert!(ran.stdout.contains("greet") && !ran.stdout.contains("agent"), "{ran}");
    assert_eq!(project.run(LOCAL).succeeds().stderr, "");
}

#[test]
fn a_filter_picks_sources_and_a_bad_one_is_refused() {
    let project = with_tasks("  - {name: greet, ping: }");
    let with = |filter| project.command(LOCAL).env("FLEETPLAY_LOG", filter).run();
    with("fleetplay_agent=debug").succeeds().says("task{name=greet").never_says("fleetplay_transport");
    with("fleetplay_transport=trace,russh=debug").succeeds().says("TRACE").never_says("fleetplay_agent");
    with("degub").exits(1).says("`degub` is neither a level nor a source").never_says("PLAY [");
    with("russh=loud").exits(1).says("FLEETPLAY_LOG=russh=loud is not a log filter");
}

#[test]
fn the_log_is_masked_and_neutralised_even_when_secrets_are_shown() {
    let project = with_tasks(r#"  - {name: "say open-sesame \e[31mred\a\nforged", ping: }"#);
    let arguments = [LOCAL, &["--show-secrets", "-e", "ansible_become_password=open-sesame"]].concat();
    let ran = project.command(&arguments).env("FLEETPLAY_LOG", "trace").run().succeeds();
    has_line(&ran.stderr, &[r"task{name=say ******** red\x07\nforged"]);
    assert!(ran.stdout.contains("open-sesame") && !ran.stderr.contains("open-sesame"), "{ran}");
}

#[test]
fn a_log_that_nobody_reads_holds_up_no_task() {
    let tasks = "  - {ping: , loop: '{{ range(300) | list }}'}\n  - {command: touch done}";
    let project = with_tasks(tasks);
    let script = r#""$@" 2>&1 >/dev/null | { until [ -e done ]; do sleep 0.05; done; cat; }"#;
    let ran = project.command(LOCAL).env("FLEETPLAY_LOG", "trace").under(&["sh", "-c", script, "sh"]).run();
    assert!(ran.stdout.len() > 128 << 10, "the log fitted in the pipe\n{ran}");
    ran.says("job{module=ansible.builtin.command");
}

#[test]
fn the_log_of_a_login_has_no_password_key_or_packet() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let project = with_tasks("  - {shell: echo hush-argument | tr a-z A-Z, no_log: true}");
    let script = r#"ssh-keygen -qN "" -t ed25519 -f spare; ssh-add -q spare; exec "$@""#;
    let arguments = ["run", "site.yml", "-e", "ansible_password=open-sesame"];
    let project = project.executable("with-agent", format!("#!/bin/sh -e\n{script}\n"));
    let arguments = [&["./with-agent", crate::support::FLEETPLAY], &arguments[..]].concat();
    let ran = lab.program(&project, "ssh-agent", &arguments).env("FLEETPLAY_LOG", "trace").run().succeeds();
    has_line(&ran.stderr, &["DEBUG russh::client", "negotiated algorithms"]);
    has_line(&ran.stderr, &["host{name=h1}", "login{to=h1}", "trying the agent's ssh-ed25519 key"]);
    has_line(&ran.stderr, &["TRACE russh", "msg type"]);
    let bytes = ran.stderr.split('[').skip(1).find(|rest| rest.starts_with(|first: char| first.is_ascii_digit()));
    assert_eq!(bytes, None);
    for hidden in ["open-sesame", "hush-argument", "HUSH", "AAAA", ", len "] {
        assert!(!ran.stderr.contains(hidden), "{hidden}\n{ran}");
    }
}

#[test]
fn four_vs_show_the_steps_of_a_login_with_either_client() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let project = Project::new();
    let ping = |more: &[&str]| lab.run(&project, &[&["exec", "h1", "-m", "ping"], more].concat());
    let becoming = ["-vvvv", "--become", "--become-user", "nobody"];

    let ran = ping(&becoming).succeeds();
    let mut rest = ran.stdout.as_str();
    let login = ["trying the address", "the server is SSH-2.0-OpenSSH", "host key ssh-", ": trusted", "trying /"];
    let agent = ["logged in as", "becoming nobody with sudo", "became nobody", "sending the agent", "agent is ready"];
    for step in login.into_iter().chain(agent) {
        rest = rest.split_once(step).unwrap_or_else(|| panic!("{step:?} is missing or out of place\n{ran}")).1;
    }
    ping(&["-vvvv", "-u", "stranger"]).exits(4).says("refused; methods left: publickey");
    ping(&["-vvv"]).succeeds().says("connecting to").never_says("the server is");

    let system = |more: &[&str]| ping(&[&["--ssh", "system"], more].concat());
    system(&becoming).succeeds().says("ssh: debug1: Server host key").says("became nobody").never_says("debug2");
    system(&["-vvvv", "--ssh-common-args=-vv"]).succeeds().says("ssh: debug2");
    system(&["--ssh-common-args=-vv", "-u", "stranger"]).exits(4).says("Permission denied").never_says("debug1");
}

#[test]
fn a_user_can_be_removed_after_a_task_ran_as_that_user() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let project = with_tasks(
        "  - {user: {name: guest}, become: true}
  - {command: id -un, become: true, become_user: guest, register: who, failed_when: who.stdout != 'guest'}
  - {user: {name: guest, state: absent, remove: true}, become: true}",
    );
    let ran = lab.command(&project, &["run", "site.yml"]).env("FLEETPLAY_LOG", "fleetplay_transport=debug").run();
    ran.succeeds().recaps("h1", "changed=3").says("ending an idle agent agent=h1 as guest");
    assert!(!fs::read_to_string(lab.path("h1", "/etc/passwd")).unwrap().contains("guest"));
}
