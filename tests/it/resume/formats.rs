//! What a release has stored must open in every later one.

use super::{RUN, log, project, state};
use crate::support::Project;

const PLAY: &str = "
  tasks:
  - {name: First, command: ./step first, register: first, notify: Restart}
  - set_fact: {dice: '{{ 1000000 | random }}', odd: {1: 2024-01-31}}
  - group_by: {key: grouped}
  - {block: [{command: /bin/false}], rescue: [{command: ./step saved}]}
  - {shell: './gate {{ item }} && ./step {{ item }}', loop: [hosts, open]}
  - command: ./step {{ first.stdout }} {{ dice }} {{ odd[1].day }} {{ group_names[0] }}
  handlers:
  - {name: Restart, command: ./step restart}";

fn stored(text: &str) -> Project {
    let project = project(PLAY).file("open", "");
    let folder = state(&project).join("runs/20260101-000000-0000");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("resume.jsonl"), text.replace("/project", project.folder().to_str().unwrap())).unwrap();
    project
}

#[test]
fn version_1_resumes_also_with_a_torn_last_line() {
    let project = stored(&format!("{}{{\"done\":{{\"at", include_str!("v1.jsonl")));
    project.run(&["resume"]).succeeds();
    assert_eq!(["h1", "h2"].map(|host| log(&project, host)), ["", "open, 4242 777 31 grouped, restart"]);
}

#[test]
fn version_2_resumes_and_knows_its_hosts() {
    let project = stored(include_str!("v2.jsonl"));
    project.run(&["resume"]).succeeds();
    assert_eq!(["h1", "h2"].map(|host| log(&project, host)), ["", "open, 4242 777 31 grouped, restart"]);
    let grown = stored(include_str!("v2.jsonl")).file("hosts", "h[1:4] ansible_connection=local");
    grown.run(&["resume"]).exits(1).says("not for h4");
}

#[test]
fn version_3_resumes_and_knows_its_environment() {
    let project = stored(include_str!("v3.jsonl"));
    project.run(&["resume"]).exits(1).says("has read RELEASE");
    project.command(&["resume"]).env("RELEASE", "1.2").run().succeeds();
    assert_eq!(["h1", "h2"].map(|host| log(&project, host)), ["", "open, 4242 777 31 grouped, restart"]);
}

#[test]
fn damage_and_a_newer_version_are_named() {
    let whole = include_str!("v1.jsonl");
    stored(&whole.replacen("\"done\"", "\"dune\"", 1)).run(&["resume"]).exits(1).says("damaged").says("resume.jsonl:");
    stored(&whole.replacen("\"version\":1", "\"version\":4", 1)).run(&["resume"]).exits(1).says("a newer fleetplay");
}

#[test]
fn after_a_restart_of_the_controller_the_end_of_the_record_is_not_trusted() {
    let project = stored(&include_str!("v1.jsonl").replace("{\"end\":{\"cut\":false}}\n", ""));
    project.run(&["resume"]).exits(1).says("has restarted");
    project.run(&["resume", "--rerun-unknown"]).succeeds();
}

#[test]
fn version_1_of_pending_handlers_opens() {
    let project = project(&PLAY.replace(", notify: Restart", ", notify: Restart, changed_when: fresh is defined"));
    project.run(&[RUN, &["-e", "fresh=1"]].concat()).exits(2);
    let file = state(&project).join("pending").read_dir().unwrap().next().unwrap().unwrap().path();
    std::fs::write(file, include_str!("pending-v1.json")).unwrap();
    project.run(RUN).says("the handler 'Restart' on h1 and 1 more");
}

#[test]
fn many_lines_are_stored_once_and_come_back() {
    let check = "{assert: {that: [all.stdout_lines | length == 20000, all.stdout_lines.7 == '8']}}";
    let project =
        project(&format!("\n  tasks: [{{command: seq 20000, register: all}}, {{command: ./gate open}}, {check}]"));
    project.run(RUN).exits(2);
    project.program("sh", &["-c", r#"! grep -rq '"19999"' ~"#]).run().succeeds();
    project.file("open", "").run(&["resume"]).succeeds();
}
