//! `fleetplay check`.

use serde_json::{Value as Json, json};

use crate::support::{Project, oracle};

const SITE: &str = "
- hosts: all
  roles: [app]
  tasks:
    - include_role: {name: '{{ item }}'}
      loop: [extra]
    - include_tasks: \"{{ lookup('pipe', 'touch ran') }}\"
";

const MAIN: &str = "
- include_tasks: '{{ ansible_os_family }}-setup.yml'
- command: upgrade
- command: upgrade
  timeout: 60
  notify: restart
";

fn project() -> Project {
    Project::new()
        .file("site.yml", SITE)
        .file("roles/app/tasks/main.yml", MAIN)
        .file("roles/app/tasks/Debian-setup.yml", "- template: {src: app.j2, dest: /etc/app}\n")
        .file("roles/app/templates/app.j2", "{{ port | int }}\n")
        .file("roles/app/templates/for-go.tmpl", "{{ .Values.name }}\n")
        .file("roles/app/handlers/main.yml", "- name: restart\n  debug:\n")
        .file("roles/extra/tasks/main.yml", "- ping:\n- include_role: {name: extra}\n  when: false\n")
}

/// The entries of one list of the report, as `file:line` and the field asked for.
fn entries(report: &Json, list: &str, field: &str) -> Vec<String> {
    let entry = |entry: &Json| {
        format!("{}:{} {}", entry["file"].as_str().unwrap(), entry["line"], entry[field].as_str().unwrap())
    };
    let mut entries: Vec<_> = report[list].as_array().unwrap().iter().map(entry).collect();
    entries.sort();
    entries
}

#[test]
fn follows_includes_without_running_anything() {
    let project = project();
    project
        .run(&["check", "-i", "nowhere.invalid,", "site.yml"])
        .succeeds()
        .says("Native: 9 (100%)")
        .says("Nothing is missing");
    let report: Json = serde_json::from_str(&project.run(&["check", "site.yml", "--json"]).succeeds().stdout).unwrap();
    assert_eq!(report["tasks"], json!({ "total": 9, "native": 9, "python": 0, "undecided": 0, "broken": 0 }));
    assert_eq!(entries(&report, "unlimited", "module"), ["roles/app/tasks/main.yml:3 command"]);
    assert_eq!(entries(&report, "undecided", "message"), ["site.yml:7 what it includes is known only in a run"]);
    assert!(!project.path("ran").exists());
}

#[test]
fn finds_every_problem_in_one_pass_and_what_needs_python() {
    let Some(_) = oracle() else { return };
    let tasks = "
- no_such_module:
- ping: {date: x}
- ping:
  retrys: 3
- mine:
  when: 1 is no_such_test
  with_no_such_lookup: [1]
- debug: {msg: '{{ 1 + }}'}
  connection: winrm
- import_tasks: gone.yml
";
    let project = project()
        .file("roles/app/tasks/Suse-setup.yml", tasks)
        .file("roles/app/templates/app.j2", "text\n{{ [1] | map('doubled') }}\n")
        .file("roles/app/defaults/main.yml", "port: '{{ 1 | no_such_filter }}'\n")
        .file("roles/extra/library/mine.sh", "#!/bin/sh\n# WANT_JSON\n")
        .file(
            "filter_plugins/own.py",
            "class FilterModule:\n    def filters(self):\n        return {'doubled': abs}\n",
        );
    project.run(&["check", "site.yml"]).exits(1).says("9 problems").says("did you mean `data`?");
    let report: Json = serde_json::from_str(&project.run(&["check", "site.yml", "--json"]).exits(1).stdout).unwrap();
    let python = ["roles/app/tasks/Suse-setup.yml:6 mine", "roles/app/templates/app.j2:2 doubled"];
    assert_eq!(entries(&report, "python", "name"), python);
    let problems = entries(&report, "problems", "message");
    for (place, name) in [
        ("main.yml:1", "no_such_filter"),
        ("setup.yml:2", "no_such_module"),
        ("setup.yml:3", "date"),
        ("setup.yml:5", "retrys"),
        ("setup.yml:6", "no_such_lookup"),
        ("setup.yml:7", "no_such_test"),
        ("setup.yml:9", "yntax"),
        ("setup.yml:10", "winrm"),
        ("setup.yml:11", "gone.yml"),
    ] {
        assert!(problems.iter().any(|line| line.contains(place) && line.contains(name)), "{name}: {problems:#?}");
    }
}

#[test]
fn follows_every_role_that_a_templated_name_could_mean() {
    let site = "- hosts: all\n  tasks:\n    - include_role: {name: 'net/{{ plugin }}', tasks_from: reset}";
    let project = Project::new()
        .file("site.yml", site)
        .file("roles/net/calico/tasks/reset.yml", "- copy: {content: a, dset: b}\n")
        .file("roles/net/flannel/tasks/main.yml", "- no_such_module:\n");
    let ran = project.run(&["check", "site.yml"]).exits(1).says("Tasks: 2.").says("1 problem");
    ran.says("roles/net/calico/tasks/reset.yml:1: copy has no argument `dset`");
}

fn with_tasks(tasks: &str) -> Project {
    let site = "- hosts: all\n  roles: [web]\n  handlers: [{name: restart, debug: }]\n";
    Project::new().file("site.yml", site).file("roles/web/tasks/main.yml", tasks)
}

#[test]
fn what_would_fail_is_a_problem() {
    for (task, cause) in [
        ("- file: {state: touch}", "file needs the argument `path`"),
        ("- file: {path: /a, state: directroy}", "did you mean `directory`?"),
        ("- file: {path: /a, recurse: maybe}", "unable to convert"),
        ("- file: path=/a b", "no free text"),
        ("- debug: {mgs: a}", "did you mean `msg`?"),
        ("- ping: {when: true}", "keyword of the task"),
        ("- template: {src: gone.j2, dest: /a}", "no file 'gone.j2'"),
        ("- {copy: {src: '{{ item }}.conf', dest: /a}, loop: [gone]}", "no file 'gone.conf'"),
        ("- {template: {src: '{{ item }}.j2', dest: /a}, loop: [open]}", "no `endif`"),
        ("- copy: {dest: /a}", "needs `src` or `content`"),
        ("- copy: {src: /a, content: 'b {{ c }}', dest: /a}", "is given both"),
        ("- lineinfile: {path: /a, line: b, regexp: '(a'}", "invalid regular expression"),
        ("- {ping: , loop: abc}", "`loop` must be a list"),
        ("- {ping: , loop: [1], loop_control: {loop_var: a-b}}", "Invalid variable name"),
        ("- {ping: , retries: many}", "`retries` must be a number"),
        ("- {block: [ping: , ping: ], become: perhaps}", "`become` must be a boolean"),
        ("- meta: nope", "invalid meta action"),
        ("- file: {path: /a, mode: rwx}", "octal or symbolic"),
        ("- script: gone.sh {{ a }}", "no file 'gone.sh'"),
        ("- set_fact: {a-b: 1}", "Invalid variable name"),
        ("- {ping: , notify: restrat}", "did you mean `restart`?"),
    ] {
        let project = with_tasks(task).file("roles/web/templates/open.j2", "{% if a %}");
        project.run(&["check", "site.yml"]).exits(1).says(cause).says("1 problem.");
    }
}

#[test]
fn what_may_well_run_is_listed_and_fails_only_a_strict_check() {
    for (task, section, cause) in [
        ("- ping: {old: '{{ a | default(omit) }}'}", "undecided", "only while that is omitted"),
        ("- ping: '{{ all }}'", "undecided", "names of its arguments"),
        ("- template: {src: '{{ a }}.j2', dest: /a}", "undecided", "which template"),
        ("- {template: {src: gone.j2, dest: /a}, when: a}", "warnings", "gone.j2"),
        ("- {ping: {old: 1}, ignore_errors: true}", "warnings", "`old`"),
        ("- {block: [ping: {old: 1}], rescue: [ping: ]}", "warnings", "`old`"),
        ("- fetch: {src: /a, dest: got, flat: true}\n- copy: {src: got, dest: /a}", "warnings", "'got'"),
    ] {
        let project = with_tasks(task);
        let report: Json =
            serde_json::from_str(&project.run(&["check", "site.yml", "--json"]).succeeds().stdout).unwrap();
        assert!(entries(&report, section, "message")[0].contains(cause), "{report}");
        project.run(&["check", "site.yml", "--strict"]).exits(1);
    }
    let sound =
        "- {file: {state: touch}, module_defaults: {file: {path: /a}}}\n- copy: {src: /a, dest: /b, remote_src: true}";
    with_tasks(sound).run(&["check", "site.yml", "--strict"]).succeeds();
    let spare = with_tasks("- ping:").file("roles/web/templates/open.j2", "{% if a %}");
    spare.run(&["check", "site.yml"]).succeeds().says("templates/open.j2:1: a task that picks this template fails");
}

#[test]
fn values_that_only_look_wrong_pass() {
    let tasks = "
- copy: {src: '{{ a }}', content: '{{ b }}', dest: /a, mode: preserve, remote_src: true}
- {copy: {dest: /a}, module_defaults: {copy: {content: b}}}
- {file: {path: /a, mode: 'u=rwX,go-w'}, loop: '{{ all }}', retries: '3', become: 'yes', timeout: 5m}
- {lineinfile: {path: /a, line: b, regexp: '(?i)^a{,2}', insertafter: EOF}, with_items: abc}
- script: here.sh {{ a }}
- script: there-{{ a }}.sh
- set_fact: {'{{ name }}': 1}
- meta: '{{ action }}'
";
    with_tasks(tasks).file("roles/web/files/here.sh", "").run(&["check", "site.yml", "--strict"]).succeeds();
    let spare = with_tasks("- ping:").file("roles/web/templates/old.j2", "{{ a | no_such_filter }}");
    spare.run(&["check", "site.yml"]).succeeds().says("a task that picks this template fails: there is no filter");
}

#[test]
fn a_mark_within_a_value_accepts_nothing() {
    let tasks = "
- shell: |
    true
    # fleetplay: accept
- ping: {one: 1}
- ping: {two: 'a # fleetplay: accept'}
- ping: {three: '#'}  # fleetplay: accept
";
    with_tasks(tasks).run(&["check", "site.yml"]).exits(1).says("2 problems. Accepted: 1.");
}

#[test]
fn a_comment_accepts_the_findings_of_its_entry_alone() {
    let tasks = "
# fleetplay: accept, since it is for the old hosts
- name: One
  ping:
    one: 1
- ping:
    two: 2  # fleetplay: accept
    three: 3
- block:  # fleetplay: accept
  - four:
- ping: {five: 5}
- name: Six
  six:  # fleetplay: accept
";
    let ran = with_tasks(tasks).run(&["check", "site.yml"]).exits(1);
    ran.says("2 problems. Accepted: 4.").says("`three`").says("`five`");
}

#[test]
fn a_baseline_accepts_what_it_lists_wherever_that_moves() {
    let project = with_tasks("- ping: {old: 1}\n");
    let check = |flags: &[&str]| project.run(&[&["check", "site.yml"], flags].concat());
    check(&["--write-baseline", "known.json"]).succeeds();
    assert_eq!(project.read("known.json"), include_str!("baseline-1.json"));
    let with = |tasks: &str| {
        project.write("roles/web/tasks/main.yml", tasks);
        check(&["--baseline", "known.json"])
    };
    with("- ping:\n- ping: {old: 1}\n").succeeds().says("Accepted: 1.");
    with("- ping: {old: 1}\n- ping: {old: 1}\n").exits(1).says("1 problem. Accepted: 1.");
    with("- ping:\n").succeeds().says("no longer found");
    check(&["--baseline", "site.yml"]).exits(4).says("is no file of");
    check(&["--write-baseline", "site.yml"]).exits(1).says("is no file of");
}
