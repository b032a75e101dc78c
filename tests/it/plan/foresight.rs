//! Later tasks see what earlier ones would have done, and the run then does what the plan has said.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{plan, with_tasks};
use crate::support::{Lab, LabOptions, Project, Ran};

/// By each task's name, from `--output json`: its status, or `unknown`.
fn verdicts(ran: &Ran) -> BTreeMap<String, String> {
    let (mut name, mut verdicts) = (String::new(), BTreeMap::new());
    for event in ran.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        if event["event"] == "task_started" {
            name = event["name"].as_str().unwrap().into();
        } else if event["event"] == "result" && verdicts.get(&name).is_none_or(|verdict| verdict != "unknown") {
            let verdict = if event["outlook"].is_object() { "unknown" } else { event["status"].as_str().unwrap() };
            verdicts.insert(name.clone(), verdict.into());
        }
    }
    verdicts
}

/// Just the tasks whose names start with `?` are unknown, and the run bears out all others.
#[track_caller]
fn agree(plan: &Ran, run: &Ran) {
    let mut expected = verdicts(run);
    expected.iter_mut().filter(|(name, _)| name.starts_with('?')).for_each(|(_, verdict)| *verdict = "unknown".into());
    assert_eq!(verdicts(plan), expected, "{plan}");
}

fn here(project: &Project, command: &str) -> Ran {
    project.run(&[command, "site.yml", "-c", "local", "-i", "a,", "--output", "json"]).succeeds()
}

#[test]
fn files_that_would_be_written_are_there_for_later_tasks() {
    let project = with_tasks(include_str!("files.yml"))
        .file("app.j2", "port = 80\n")
        .file("old/inner/file", "x")
        .file("tree/one", "1\n")
        .file("kept", "a\n")
        .file("twin", "");
    std::fs::hard_link(project.path("twin"), project.path("other-twin")).unwrap();
    let listing = || project.program("find", &[".", "-printf", "%p %m %s %T@\n"]).run().stdout;
    let before = listing();
    let plan = here(&project, "plan");
    assert_eq!(listing(), before);
    agree(&plan, &here(&project, "run"));
}

#[test]
fn accounts_packages_and_services_that_would_come_are_there_for_later_tasks() {
    let Some(lab) = Lab::start(LabOptions::hosts(1).systemd()) else { return };
    lab.shell(
        "h1",
        r"mkdir -p /srv/p/DEBIAN /srv/p/etc/shop; cd /srv; echo 'port = 1' >p/etc/shop/shop.conf
          printf 'Package: shop\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: shop\n' >p/DEBIAN/control
          dpkg-deb -b p shop.deb; rm -rf /var/lib/apt/lists/* /var/log/apt/*
          useradd -m dave; useradd -m erin; useradd frank; install -m 6755 /dev/null /srv/tool; mkdir -p /etc/cron.d",
    );
    let project = with_tasks(include_str!("system.yml"));
    let run = |args: &[&str]| lab.run(&project, &[args, &["site.yml", "-u", "root", "--output", "json"]].concat());
    let plan = run(&["plan", "--save", "saved"]).succeeds();
    lab.shell("h1", "! id carol && ! dpkg -s shop && test ! -e /home/carol -a ! -e /var/log/apt/eipp.log.xz -a ! -e /etc/systemd/system/till.service");
    lab.run(&project, &["show"])
        .says("mode 0640, owner carol, group staffers")
        .says("NEW packages")
        .says("/home/carol\n");
    agree(&plan, &run(&["run", "--plan", "saved"]).succeeds());
}

#[test]
fn what_no_earlier_task_supplies_would_fail() {
    for (task, why) in [
        ("lineinfile: {path: other, line: x}", "does not exist"),
        ("copy: {content: x, dest: no/folder}", "Destination directory no does not exist"),
        ("copy: {content: x, dest: y, owner: nobody-at-all}", "failed to look up user"),
        ("slurp: {src: gone}", "File not found"),
    ] {
        let tasks = format!(" [copy: {{content: x, dest: new}}, file: {{path: gone, state: absent}}, {task}]");
        plan(&with_tasks(&tasks).file("gone", ""), &["-l", "a"]).exits(2).says("Would fail").says(why);
    }
}

#[test]
fn all_of_a_change_is_shown_in_every_form() {
    let project = with_tasks(
        r#"
  - {name: Key, copy: {content: "new\n", dest: key, mode: "0666"}}
  - {name: Helper, copy: {content: "x\n", dest: helper, mode: "4755"}}
  - {name: Folder, file: {path: open, state: directory, mode: "0777"}}
  - {name: Link, file: {path: link, src: key, state: link}}
  - {name: Remove, file: {path: old, state: absent}}
  - {name: Deep, file: {path: deep, mode: o+w, recurse: true}}
  - {name: Ask, command: uptime}"#,
    )
    .file("key", "old\n")
    .file("old/inner", "")
    .file("deep/below", "");
    project.program("chmod", &["600", "key", "deep/below"]).run().succeeds();
    let mut forms = [&[][..], &["--json"], &["--markdown"]]
        .map(|form| plan(&project, &[&["-l", "a"], form].concat()).stdout)
        .to_vec();
    project.run(&["report", "-o", "page.html"]).succeeds();
    forms.push(project.read("page.html"));
    for form in forms {
        for told in [
            "mode: 0600 -> 0666",
            "absent -> file, mode 4755, owner ",
            "absent -> directory, mode 0777",
            "absent -> link, src key",
            "-old/inner",
            "deep/below",
            "mode: 0600 -> 0602",
            "would run: uptime",
        ] {
            assert!(form.contains(told), "expected {told} in\n{form}");
        }
    }
}

#[test]
fn a_plan_that_looked_at_no_host_is_incomplete() {
    let project = Project::new().file("site.yml", "- {hosts: renamed, tasks: [ping: ]}");
    plan(&project, &["--detailed-exitcode"]).exits(1).says("it has looked at no host");
    plan(&project, &["--json"]).says("\"complete\": false");
    plan(&project, &["--save", "saved"]).exits(1).says("not saved");
    assert!(!project.path("saved").exists());
}
