//! The formats that others rely on.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{RUN, latest_events, runs, runs_folder, with_tasks};
use crate::support::{Project, Ran, in_repository};

/// Every release must be able to read this.
const VERSION_1: &str = include_str!("version1.jsonl");

fn parsed(lines: &str) -> Vec<Value> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}"))).collect()
}

fn with_record(events: &str) -> Project {
    let project = Project::new();
    let folder = runs_folder(&project).join("20260101-000000-0000");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("events.jsonl"), events).unwrap();
    project
}

#[test]
fn a_record_of_version_1_is_read() {
    let project = with_record(&VERSION_1.replacen('\n', "\n{\"event\":\"of_a_later_release\",\"t\":0}\n", 1));
    let told = [
        "skipping: no hosts matched",
        "+port = 80",
        "RUNNING HANDLER [Reload]",
        "included: /srv/site/more.yml for a, b => (item=1)",
        "ok: [a] => (item=x)",
        "[a -> localhost]: Poll (1 retries left)",
        "...ignoring",
        "Origin: /srv/site/site.yml:12:39",
        "Pausing for 3 seconds",
        "is waiting for the end of its 3 seconds",
        "  b ! slowly",
        "sleep 60 (pid 8562)",
        "passed its 3s timeout",
        "  b | evidence",
        "User interrupted",
        "have not run:\n  Reload: b\n",
        "fleetplay resume 20261225-084606-0f06",
        "1 host in \"Drain\"",
    ];
    let shown = told.into_iter().fold(project.run(&["show"]).succeeds(), Ran::says);
    shown.never_says("damaged").recaps("a", "ok=6 failed=1 rescued=1 ignored=1");
    assert_eq!(runs(&project)[0]["state"], "interrupted");
    project.run(&["report", "-o", "-"]).succeeds().says("passed its 3s timeout").says("$ echo evidence");
    with_record(&VERSION_1.replacen("\"version\":1", "\"version\":2", 1)).run(&["show"]).exits(1).says("has format 2");
}

#[test]
fn every_event_and_field_is_documented() {
    let page = std::fs::read_to_string(in_repository("docs/events.md")).unwrap();
    for event in parsed(VERSION_1) {
        let fields = event.as_object().unwrap().keys().map(String::as_str);
        for name in fields.chain(event["event"].as_str()) {
            assert!(page.contains(&format!("`{name}`")), "docs/events.md lacks {name}");
        }
    }
}

#[test]
fn json_output_is_the_journal_with_whole_results() {
    let project = with_tasks("\n  - {command: echo quick}\n  - {fail: {msg: 'no'}, when: inventory_hostname == 'b'}");
    let ran = project.run(&[&RUN[..], &["--output", "json"]].concat()).exits(2);
    let (streamed, kept) = (parsed(&ran.stdout), parsed(&std::fs::read_to_string(latest_events(&project)).unwrap()));
    // Whether an attempt is slow enough for these depends on the machine.
    let kinds = |events: &[Value]| {
        let all = events.iter().map(|event| event["event"].as_str().unwrap().to_owned());
        all.filter(|kind| kind != "running" && kind != "output").collect::<Vec<_>>()
    };
    assert_eq!(kinds(&streamed), kinds(&kept));
    assert_eq!(streamed[0]["version"], 1);
    let result = |events: &[Value]| events.iter().find(|event| event["event"] == "result").unwrap().clone();
    assert_eq!(result(&streamed)["result"]["stdout"], "quick");
    assert_eq!((&result(&kept)["status"], &result(&kept)["result"]), (&json!("changed"), &Value::Null));
    let last = streamed.last().unwrap();
    assert_eq!((&last["event"], &last["exit_code"], &last["failed"]), (&json!("run_ended"), &json!(2), &json!(1)));

    // What is written today has every field that was written then.
    let fields = |event: &Value| event.as_object().unwrap().keys().cloned().collect::<BTreeSet<_>>();
    for old in parsed(VERSION_1).iter().filter(|old| old["event"] != "result") {
        if let Some(new) = kept.iter().find(|new| new["event"] == old["event"]) {
            assert!(fields(new).is_superset(&fields(old)), "{new} lacks a field of {old}");
        }
    }
}

#[test]
fn junit_keeps_tabs_and_places() {
    const READ: &str = "
import xml.etree.ElementTree as tree
case = tree.parse('junit.xml').find('*/testcase')
print(case.get('file').endswith('site.yml'), int(case.get('line')) > 0, ascii(case.find('failure').text))";
    let project = with_tasks("\n  - fail: {msg: \"a\\tb\\uffff\"}");
    project.run(&[&RUN[..], &["--junit", "junit.xml"]].concat()).exits(2);
    project.program("python3", &["-c", READ]).run().succeeds().says(r"True True 'a\tb\ufffd");
}

#[test]
fn junit_has_a_case_for_each_task_on_each_host() {
    const READ: &str = "
import sys, xml.etree.ElementTree as tree
for suite in tree.parse('out/junit.xml').getroot():
    print(*(suite.get(name) for name in ['name', 'tests', 'failures', 'errors', 'skipped']))
    for case in sorted(suite, key=lambda case: (case.get('name'), case.get('classname'))):
        print(case.get('classname'), case.get('name'), *(f'{part.tag}={part.get(\"message\")}' for part in case))";
    let project = with_tasks(
        r#"
  - {name: 1 <ignored>, fail: , ignore_errors: true}
  - {name: 2 loop, shell: 'printf "\033[31m]]> & \001\n" >&2; exit {{ item }}', loop: [0, 5], when: inventory_hostname == 'b'}"#,
    );
    let junit = |args: &[&str], code| {
        project.run(&[args, &["--junit", "out/junit.xml"]].concat()).exits(code);
        project.program("python3", &["-c", READ]).run().succeeds().stdout
    };
    let expected = "all 4 1 0 1\na 1 <ignored> system-out=None\nb 1 <ignored> system-out=None\n\
                    a 2 loop skipped=None\nb 2 loop failure=exit code 5: ]]> & \\x01\n";
    assert_eq!(junit(&RUN, 2), expected);
    junit(&[&RUN[..], &["--list-tasks"]].concat(), 5);
    assert!(junit(&["run", "missing.yml", "-i", "a,"], 1).starts_with("fleetplay 1 0 1 0\n"));
    project
        .run(&[&RUN[..], &["--junit", "site.yml/x"]].concat())
        .exits(1)
        .says("cannot write the JUnit")
        .never_says("TASK");
}
