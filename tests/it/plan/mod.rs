//! `fleetplay plan`.

mod foresight;
mod review;
mod secrets;

use serde_json::{Value, json};

use crate::support::{Lab, LabOptions, Project, Ran};

fn with_tasks(tasks: &str) -> Project {
    Project::new().file("site.yml", format!("- hosts: all\n  gather_facts: false\n  tasks:{tasks}"))
}

fn plan(project: &Project, more: &[&str]) -> Ran {
    project.run(&[&["plan", "site.yml", "-c", "local", "-i", "a,b,c,d"], more].concat())
}

/// Each task that a JSON plan lists under `kind`, with the hosts of each of its groups.
fn listed(plan: &Value, kind: &str) -> Value {
    let tasks = plan["plays"][0]["tasks"].as_array().unwrap().iter().filter(|task| task["kind"] == kind);
    let hosts = |task: &Value| task["groups"].as_array().unwrap().iter().map(|group| group["hosts"].clone()).collect();
    Value::Object(tasks.map(|task| (task["name"].as_str().unwrap().to_owned(), hosts(task))).collect())
}

#[test]
fn hosts_that_share_a_change_are_grouped_across_batches() {
    let project = Project::new().file(
        "site.yml",
        r#"
- name: Web
  hosts: all
  gather_facts: false
  serial: [1, 3]
  handlers:
  - {name: Reload, command: touch reloaded}
  - {name: Never, command: touch never}
  tasks:
  - name: Port
    copy: {content: "name = {{ inventory_hostname }}\nport = 80\n", dest: "{{ inventory_hostname }}.conf"}
    notify: Reload
  - {name: Mode, file: {path: site.yml, mode: "0600"}, when: inventory_hostname == 'b'}"#,
    );
    for (host, port) in [("a", 8080), ("b", 8080), ("c", 80), ("d", 1)] {
        project.write(&format!("{host}.conf"), format!("name = {host}\nport = {port}\n"));
    }
    project.program("chmod", &["644", "site.yml"]).run().succeeds();
    let expected = "\
PLAY [Web]: 4 hosts in 2 batches
  batch 1: a
  batch 2: b, c, d

Would change:
  ~ Port  site.yml:10
    a, b
      <host>.conf
      @@ -1,2 +1,2 @@
       name = <host>
      -port = 8080
      +port = 80
    d
      d.conf
      @@ -1,2 +1,2 @@
       name = d
      -port = 1
      +port = 80
  ~ Mode  site.yml:13
    b
      site.yml
      mode: 0644 -> 0600

Handlers that would fire:
  > Reload  site.yml:7
    3 hosts: a, b, d
      would run: touch reloaded

Plan: 7 to change on 3 of 4 hosts, 1 unchanged, 0 unknown, 3 skipped.
";
    assert_eq!(plan(&project, &[]).succeeds().stdout, expected);
    assert_eq!(project.run(&["show"]).succeeds().stdout, expected);
    assert!(project.read("a.conf").contains("8080") && !project.path("reloaded").exists());
}

#[test]
fn what_is_not_simulated_is_told_from_what_is_skipped() {
    let project = with_tasks(
        r#"
  - {name: Migrate, shell: "touch ran-{{ 6 * 7 }}", register: out, until: out.rc == 0, retries: 50}
  - {name: Not here, command: touch skipped, when: false}
  - {name: Once, command: touch once, args: {creates: once}}
  - {name: Done before, command: touch site.yml, args: {creates: site.yml}}
  - {name: Secret, command: echo hunter2, no_log: true}
  - {name: Later, command: touch later, async: 10, poll: 0}
  - {name: Rest, pause: {minutes: 30}}
  - {name: Remember, set_fact: {version: "{{ out.stdout }}"}}
  - {name: Guarded, file: {path: guarded, state: touch}, when: out.rc | default(0) == 0}
  - {name: Off anyway, file: {path: off, state: touch}, when: [false, out.rc == 0]}
  - {name: Render, template: {src: version.j2, dest: version}, vars: {indirect: "{{ version }}"}}
  - {name: Each, debug: {var: item}, loop: "{{ hostvars.a.out.stdout_lines }}"}
  - {name: More, include_tasks: more.yml, when: out is changed}
  - {name: Use, debug: {msg: "{{ set_in_more }}"}}
  - {name: Leave, meta: end_host, when: out.rc != 0}
  - {name: Probes, command: "echo {{ item }}", loop: [1], register: probes, changed_when: false}
  - {name: Judge, assert: {that: "probes.results[0].stdout == '1'"}}
  - {name: Look, command: echo seen, check_mode: false, changed_when: false, register: out}
  - {name: Known again, copy: {content: "{{ out.stdout }}\n", dest: seen}}"#,
    )
    .file("version.j2", "{{ indirect }}");
    let ran =
        plan(&project, &["-l", "a"]).succeeds().never_says("hunter2").never_says("Not here").never_says("Off anyway");
    let text: String =
        ran.stdout.lines().map(|line| line.split("  site.yml:").next().unwrap().trim()).collect::<Vec<_>>().join("|");
    for expected in [
        "Would change:|~ Once|a|would run: touch once|~ Known again|a|seen|state: absent -> file",
        "|@@ -0,0 +1 @@|+seen|",
        "? Migrate|a|would run: touch ran-42|",
        "? Secret|a|would run: (hidden by no_log)|",
        "? Later|a|would run: touch later|",
        "? Rest|a|would run: pause minutes=30|changes nothing|",
        "? Guarded|a|depends on the result of \"Migrate\"|the task: file path=guarded state=touch|",
        "? Render|a|depends on the result of \"Remember\"|",
        "? Each|a|depends on the result of \"Migrate\"|",
        "? More|a|depends on the result of \"Migrate\"; the tasks that it includes are not in this plan|",
        "? Use|a|depends on the variables of \"More\"|",
        "? Leave|a|depends on the result of \"Migrate\";",
        "? Judge|a|depends on the result of \"Probes\"|",
        "Really ran (check_mode: false):|* Look|a|",
        "Plan: 2 to change on 1 of 1 host, 1 unchanged, 13 unknown, 2 skipped, 1 really ran.",
    ] {
        assert!(text.contains(expected), "expected {expected}\n{ran}");
    }
    assert_eq!(project.folder().read_dir().unwrap().count(), 2, "the plan has changed something");

    let project = with_tasks("\n  - {command: echo, register: out}\n  - {debug: {var: out.skipped}}");
    project
        .run(&["run", "--check", "site.yml", "-c", "local", "-i", "a,"])
        .says("\"out.skipped\": true")
        .recaps("a", "skipped=1");
}

#[test]
fn the_detailed_exit_code_tells_drift_from_doubt_and_failure() {
    for (task, usual, detailed) in [
        ("{ping: }", 0, 0),
        ("{command: uptime, changed_when: false}", 0, 0),
        ("{fail: , ignore_errors: true}", 0, 0),
        ("{file: {path: new, state: directory}}", 0, 2),
        ("{command: uptime}", 0, 3),
        ("{lineinfile: {path: missing, line: x}}", 2, 1),
        ("{no_such_module: }", 4, 1),
    ] {
        let project = with_tasks(&format!(" [{task}]"));
        plan(&project, &["-l", "a"]).exits(usual);
        let ran = plan(&project, &["-l", "a", "--detailed-exitcode", "--json"]).exits(detailed);
        let plan: Value = serde_json::from_str(&ran.stdout).unwrap();
        assert_eq!((&plan["version"], &plan["complete"]), (&json!(1), &json!(detailed != 1)), "{ran}");
    }
}

#[test]
fn a_drift_check_is_not_fooled_by_ansible_check_mode() {
    for (tasks, code) in [
        ("{file: {path: new, state: touch}, when: not dry}", 2),
        ("{file: {path: new, state: touch}, when: not hostvars.a.ansible_check_mode}", 2),
        ("{template: {src: mode.j2, dest: kept}}", 2),
        ("{file: {path: kept, state: \"{{ 'file' if dry else 'absent' }}\"}}", 2),
        ("{file: {path: new, state: touch}, when: dry}", 0),
        ("{set_fact: {was: '{{ dry }}'}}, {file: {path: new, state: touch}, when: not was}", 3),
        ("{set_fact: {all: '{{ [hostvars.a] }}'}}, {file: {path: new, state: touch}, when: all | length > 0}", 2),
        ("{command: touch new, check_mode: '{{ dry }}'}", 3),
        ("{command: \"{{ 'echo' if dry else 'touch' }} new\", check_mode: false, changed_when: not dry}", 3),
        ("{command: touch new, check_mode: false, when: not dry}", 3),
        ("{meta: end_play, when: dry}, {command: touch new, check_mode: false}", 3),
        ("{assert: {that: not dry}}, {command: touch new, check_mode: false}", 1),
        ("{lineinfile: {path: new, line: x}, ignore_errors: '{{ dry }}'}", 1),
        ("{command: /bin/false, check_mode: false, ignore_errors: '{{ dry }}'}", 3),
    ] {
        let project = with_tasks(&format!(" [{tasks}]\n  vars: {{dry: '{{{{ ansible_check_mode }}}}'}}"))
            .file("mode.j2", "{{ ansible_check_mode }}")
            .file("kept", "True");
        plan(&project, &["-l", "a", "--detailed-exitcode"]).exits(code);
        assert!(!project.path("new").exists(), "{tasks}");
    }
}

#[test]
fn only_a_failure_that_a_planned_change_may_mend_is_excused() {
    let project = with_tasks(
        "
  - {name: Create, command: touch new}
  - {name: Edit, lineinfile: {path: new, line: y}, notify: Reload}
  - {name: Look, stat: {path: new}, register: new}
  - {name: Check, assert: {that: new.stat.exists}}
  - {name: Wait, stat: {path: new}, register: again, until: again.stat.exists, retries: 100}
  - {name: Typo, debug: {msg: '{{ nothing }}'}, when: inventory_hostname == 'a'}
  - {name: Refuse, assert: {that: inventory_hostname != 'b'}}
  handlers: [{name: Reload, debug: }]",
    );
    let ran = plan(&project, &["--json"]).exits(2).says("may notify: Reload").says("'nothing' is undefined");
    let plan: Value = serde_json::from_str(&ran.stdout).unwrap();
    let all = json!([["a", "b", "c", "d"]]);
    assert_eq!(listed(&plan, "unknown"), json!({ "Create": all, "Edit": all, "Look": all, "Check": all, "Wait": all }));
    assert_eq!(listed(&plan, "failed"), json!({ "Typo": [["a"]], "Refuse": [["b"]] }));
}

#[test]
fn a_service_that_is_not_installed_yet_does_not_fail_the_plan() {
    let Some(lab) = Lab::start(LabOptions::hosts(1).systemd()) else { return };
    lab.shell(
        "h1",
        r"mkdir -p /srv/p/DEBIAN /srv/p/lib/systemd/system; cd /srv
          printf 'Package: shop\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: shop\n' >p/DEBIAN/control
          printf '[Service]\nExecStart=/bin/sleep 600\n' >p/lib/systemd/system/shop.service
          dpkg-deb -b p shop.deb",
    );
    let project = with_tasks(
        "
  - {name: Install, apt: {deb: /srv/shop.deb}, tags: install}
  - {name: Note, copy: {content: x, dest: /srv/note}, tags: install}
  - {name: Start, service: {name: shop, state: started}}
  - {name: After, file: {path: /srv/after, state: directory}}",
    );
    let run = |args: &[&str]| lab.run(&project, &[args, &["site.yml", "-u", "root"]].concat());
    run(&["plan"]).succeeds().says("? Start").says("depends on \"Install\"").says("~ After").says("3 to change");
    lab.shell("h1", "! dpkg -s shop && test ! -e /srv/after");
    run(&["plan", "--skip-tags", "install"]).exits(2).says("! Start");
    run(&["run", "--check"]).exits(2).says("Could not find the requested service shop");
}

#[test]
fn the_plan_lists_just_the_drift_and_the_run_changes_just_that() {
    let Some(lab) = Lab::start(LabOptions::hosts(4)) else { return };
    let project = Project::new().file("site.yml", include_str!("shop.yml"));
    let run = |args: &[&str]| lab.run(&project, &[args, &["site.yml"]].concat());
    run(&["plan", "--detailed-exitcode"]).exits(2).never_says("Would fail");
    run(&["run"]).succeeds();
    run(&["plan", "--detailed-exitcode"]).exits(0).says("Plan: 0 to change");

    lab.shell("h2", "echo extra >>/opt/shop/front.conf");
    lab.shell("h4", "chmod 666 /opt/shop/back.conf; sed -i s/4096/1/ /etc/security/limits.d/shop.conf");
    let ran = run(&["plan", "--json", "--detailed-exitcode"]).exits(2).says("-extra").says("mode: 0666 -> 0640");
    let plan: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(listed(&plan, "change"), json!({ "Sites": [["h2"], ["h4"]], "Limit": [["h4"]] }));
    assert_eq!(listed(&plan, "handler"), json!({ "Reload": [["h2", "h4"]] }));
    let ran = run(&["run"]).succeeds().recaps("h2", "changed=2").recaps("h4", "changed=3");
    ran.recaps("h1", "changed=0").recaps("h3", "changed=0");
    assert_eq!(plan["counts"]["change"], 5);
}

#[test]
fn a_long_plan_says_what_it_leaves_out() {
    let project = with_tasks(r#" [{copy: {content: "{{ (inventory_hostname * 2 ~ '\n') * 100 }}", dest: new}}]"#);
    plan(&project, &[])
        .succeeds()
        .says("and 23 more lines")
        .says("absent -> file")
        .says("and 1 more variant, on d")
        .never_says("+dd");
    assert_eq!(plan(&project, &["-v"]).succeeds().stdout.matches("+dd\n").count(), 100);
}

#[test]
fn the_words_of_a_failure_excuse_nothing() {
    let project = with_tasks(
        "
  - {name: Create, copy: {content: x, dest: new}}
  - {name: Read, slurp: {src: new}}
  - {name: Get, get_url: {url: 'file://{{ playbook_dir }}/new', dest: copied}}
  - {name: Fetch, fetch: {src: new, dest: fetched}, check_mode: false}
  - {name: Load, include_vars: new}
  - {name: Refuse, fail: {msg: the licence was not found}, when: inventory_hostname == 'a'}
  - {name: Mistake, file: {path: new, state: not found}}",
    );
    let plan: Value = serde_json::from_str(&plan(&project, &["-l", "a,b", "--json"]).exits(2).stdout).unwrap();
    let both = json!([["a", "b"]]);
    assert_eq!(listed(&plan, "unknown"), json!({ "Get": both, "Fetch": both, "Load": both }));
    assert_eq!(listed(&plan, "failed"), json!({ "Refuse": [["a"]], "Mistake": [["b"]] }));
}
