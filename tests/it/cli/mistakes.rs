//! Everyday mistakes are named by their cause.

use crate::support::{Lab, LabOptions, Project};

fn play(hosts: &str, tasks: &str) -> Project {
    Project::new().file("site.yml", format!("- hosts: {hosts}\n  gather_facts: false\n  tasks:\n{tasks}"))
}

#[test]
fn a_failure_names_its_cause() {
    let skipped = "  - {command: 'true', register: out, when: 1 == 2}\n  - debug: {msg: '{{ out.stdout }}'}";
    let looped = "  - {command: 'true', register: out, loop: [1]}\n  - debug: {msg: '{{ out.stdout }}'}";
    for (tasks, cause) in [
        (
            "  - debug: {msg: '{% for n in [1] %}{% if n %}{% endfor %}'}",
            "this `if` has no `endif` before the `endfor`",
        ),
        ("  - debug: {msg: '{% set a = 1 %}{% if a %}{% else %}'}", "this `if` has no `endif` before the end"),
        ("  - debug: {msg: 'a{% endif %}'}", "this `endif` has no `if`"),
        ("  - debug: {msg: '{% if 1 + %}'}", "unexpected end of block"),
        ("  - {debug: , when: \"'12' >= 11\"}", "'>=' not supported"),
        ("  - copy: {content: a, dset: b}", "did you mean `dest`?"),
        ("  - stat:\n      path: /\n      when: true", "`when` is a keyword of the task"),
        ("  - debug:\n      when: true", "`when` is a keyword of the task"),
        ("  - command: 'true'\n      when: true", "indent"),
        ("  - debug: {msg: '{{ ansible_os_family }}'}", "set `gather_facts: true`"),
        ("  - {debug: , when: ansible_facts.os_family == 1}", "set `gather_facts: true`"),
        ("  - debug: {msg: '{{ hostvars.localhost.ansible_default_ipv4 }}'}", "gather its facts in an earlier play"),
        ("  - debug: {msg: '{{ ansible_facts.packages }}'}", "`package_facts:`"),
        ("  - setup: {gather_subset: min}\n  - debug: {msg: '{{ ansible_mounts }}'}", "`gather_subset` leaves it out"),
        (skipped, "was skipped by `when: 1 == 2`, so it has no `stdout`"),
        (looped, "is under `.results`"),
    ] {
        let ran = play("localhost", tasks).run(&["run", "site.yml"]).says(cause);
        assert_ne!(ran.code, 0, "{ran}");
    }
}

#[test]
fn what_runs_but_not_as_it_was_meant_is_warned_of_by_run_and_check() {
    for (task, cause) in [
        ("file: {path: made, state: touch, mode: 644}", "makes the permissions 01204"),
        ("command: echo a | wc -l", "`|` is no pipe"),
        ("set_fact: {a: 1, when: false}", "sets a variable named `when`"),
    ] {
        let project = play("localhost", &format!("  - {task}"));
        project.run(&["run", "site.yml"]).succeeds().says(cause).says("site.yml:4");
        project.run(&["check", "site.yml"]).succeeds().says(cause).says("Likely mistakes: 1.");
        project.run(&["check", "site.yml", "--strict"]).exits(1);
    }
    let meant = "  - file: {path: made, state: touch, mode: 0644}\n  - command: echo '|' {{ 1 | int }}";
    // Nor does a play for this machine need an inventory.
    assert_eq!(play("localhost", meant).run(&["run", "site.yml"]).succeeds().stderr, "");
    play("all", meant).run(&["run", "site.yml"]).succeeds().says("provided hosts list is empty");
}

#[test]
fn a_refusal_without_become_says_so() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let tasks = "  - {copy: {content: a, dest: /etc/made}, ignore_errors: true}
  - {command: cat /etc/shadow, ignore_errors: true}
  - {shell: 'echo Permission denied >&2; false', become: true, ignore_errors: true}";
    let ran = lab.run(&play("h1", tasks), &["run", "site.yml", "-e", "ansible_user=deploy"]).succeeds();
    assert_eq!(ran.output().matches("hint: the task ran without `become`").count(), 2, "{ran}");
}

#[test]
fn a_lone_failure_just_above_the_recap_is_not_told_again() {
    let run = |tasks: &str, flags: &[&str]| {
        play("all", tasks).run(&[&["run", "-i", "a,b", "-c", "local", "site.yml"], flags].concat()).exits(2)
    };
    let lone = "  - {fail: , when: inventory_hostname == 'a'}\n";
    run(lone, &[]).never_says("Failures by cause").says("To go on from here");
    run(lone, &["--output", "json"]).says("Failures by cause");
    run(&format!("{lone}  - debug:"), &[]).says("Failures by cause");
    run("  - fail:", &[]).says("Failures by cause");
}

#[test]
fn each_module_is_described_with_an_example_that_passes_check() {
    let project = Project::new().file("motd", "").file("nginx.conf.j2", "").file("setup.yml", "");
    let project = project.file("roles/nginx/tasks/main.yml", "").file("prepare.sh", "");
    let page = project.run(&["modules"]).stdout;
    let on_controller = page.lines().find(|line| line.starts_with("On the controller")).unwrap().split('`');
    let names = page.lines().filter_map(|line| line.strip_prefix("## ")).chain(on_controller.skip(1).step_by(2));
    let names: Vec<_> = names.chain(["drain", "wait", "kubeadm_upgrade"]).collect();
    let text = project.run(&[&["modules"], &names[..]].concat()).succeeds().stdout;
    assert!(text.lines().all(|line| line.len() < 80 && !line.starts_with('|')), "{text}");
    let examples = text.split("Example:\n").skip(1).map(|rest| rest.split("\n\n").next().unwrap().to_owned() + "\n");
    project.write("site.yml", format!("- hosts: all\n  tasks:\n{}", examples.collect::<String>()));
    project.run(&["check", "site.yml"]).succeeds().never_says("Likely mistakes");
    assert_eq!(text.matches("Example:\n").count(), names.len());
}
