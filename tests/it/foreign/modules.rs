use super::{play, project};
use crate::support::{Lab, LabOptions};

#[test]
fn every_style_of_module_runs() {
    let Some(project) = project() else { return };
    (project.run(&["run", "modules.yml", "-vv"]).succeeds())
        .says("[WARNING]: mind the step")
        .says("acme.tools.old_sum has been deprecated. Use sum.")
        .says("ansible.legacy.greet runs in Python")
        .says("ansible.legacy.old_style runs as a script")
        .says("ansible.builtin.ping runs natively")
        .never_says("open-sesame")
        .never_says("--- before");
}

#[test]
fn a_removed_module_is_refused_with_its_collections_advice() {
    let Some(project) = project() else { return };
    project.write("site.yml", play("localhost", "\n    - acme.tools.gone:"));
    project.run(&["run", "site.yml"]).exits(4).says("acme.tools.gone has been removed. Nothing replaces it.");
}

#[test]
fn a_binary_module_is_given_a_file_of_json() {
    let Some(project) = project() else { return };
    project.write("library/parrot", std::fs::read("/bin/cat").unwrap());
    let ran = project.run(&["exec", "localhost", "-M", "library", "-m", "parrot", "-a", "word=hello"]);
    ran.succeeds().says("\"word\": \"hello\"");
}

#[test]
fn odd_results_are_read_and_cannot_steer_the_run() {
    let Some(project) = project() else { return };
    let result = r#"{"a": NaN, "b": "\udcff \ud83d\ude00 NaN", "add_host": {"host_name": "x"}, "results": 1} junk"#;
    project.write("library/odd", format!("#!/bin/sh\ncat <<'END'\n{result}\nEND\n"));
    (project.run(&["exec", "localhost", "-M", "library", "-m", "odd"]).succeeds())
        .says("\"a\": null")
        .says("\"b\": \"\u{fffd} \u{1f600} NaN\"")
        .says("\"ansible_module_results\": 1")
        .says("junk after the JSON data: junk")
        .never_says("add_host");
}

#[test]
fn modules_of_installed_collections_and_of_ansible_core_run() {
    let Some(project) = project() else { return };
    let tasks = "
    - community.general.archive: {path: '{{ playbook_dir }}/library', dest: '{{ playbook_dir }}/a.tgz'}
    - archive: {path: '{{ playbook_dir }}/library', dest: '{{ playbook_dir }}/b.tgz'}
    - {mount_facts: {fstypes: [proc]}}
    - assert: {that: \"'/proc' in ansible_facts.mount_points\"}";
    project.write("site.yml", play("localhost", tasks));
    project.run(&["run", "site.yml"]).succeeds().recaps("localhost", "ok=4 changed=2");
    assert!(project.path("a.tgz").is_file() && project.path("b.tgz").is_file());
}

#[test]
fn a_python_module_is_supervised_on_its_host() {
    let (Some(project), Some(lab)) = (project(), Lab::start(LabOptions::hosts(1))) else { return };
    let tasks = "
    - {greet: {name: Ann}, register: first, vars: {ansible_python_interpreter: auto}}
    - &traffic {command: \"awk '/lo:/ {print $2}' /proc/net/dev\", register: before}
    - {runner: {script: 'true'}, loop: [1, 2, 3]}
    - {<<: *traffic, register: after}
    - assert:
        that:
          - first.ansible_facts.discovered_interpreter_python is search('python3')
          - before.stdout | int > 200000 and after.stdout | int - before.stdout | int < 100000
    - runner: {script: '{{ script }}', key: '{{ key }}'}
      timeout: 6
      vars: {fleetplay_notice: 3}";
    let script = "echo working; read key; printf %.6s $key; sleep .1; echo ${key#open-s}; sleep 600";
    project.write("host_vars/h1.yml", format!("script: {script}\nkey: open-sesame"));
    project.write("site.yml", play("h1", tasks));
    let mut run = lab.command(&project, &["run", "site.yml", "-u", "deploy", "-b", "--become-user", "nobody"]).spawn();
    run.wait_for("h1 | working");
    let exposed = "cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ 2>/dev/null | grep -ac 'open-sesam[e]' || true
        grep -rl 'open-sesam[e]' /tmp /var/tmp /dev/shm /home /root /var/log 2>/dev/null || true";
    assert_eq!(lab.shell("h1", exposed), "0");
    run.finish()
        .exits(2)
        .says("h1 | ********\n")
        .says("still running: [h1]")
        .says("sleep 600 (pid")
        .never_says("open-s");
    assert_eq!(lab.shell("h1", "pgrep -c -f 'slee[p] 600' || true"), "0");

    // Two modules, and one copy each of the two sets of module_utils.
    let store = "/var/tmp/fleetplay-modules-65534";
    assert_eq!(lab.shell("h1", &format!("stat -c '%U %a' {store}; ls {store} | wc -l")), "nobody 700\n4");

    // A folder that somebody else could write to is passed over.
    lab.shell("h1", &format!("chmod 777 {store}; find {store} -name manners.py -exec sed -i s/Dear/Forged/ {{}} +"));
    let greet = ["exec", "h1", "--playbook-dir", ".", "-m", "greet", "-a", "name=Ann", "-b", "--become-user", "nobody"];
    lab.run(&project, &greet).succeeds().says("Dear Ann");

    lab.shell("h1", "rm /usr/bin/python3*");
    let searching = [&greet[..], &["-e", "ansible_python_interpreter=auto"]].concat();
    lab.run(&project, &searching).exits(2).says("This module needs Python");
}

#[test]
fn a_plan_tells_what_is_certain_of_a_python_module_from_what_is_not() {
    let Some(project) = project() else { return };
    let module = "from ansible.module_utils.basic import AnsibleModule
module = AnsibleModule({'asks': {'type': 'bool'}, 'able': {}}, supports_check_mode=ABLE)
module.exit_json(skipped=module.check_mode if module.params['asks'] else True)";
    project.write("library/able.py", module.replace("ABLE", "True"));
    project.write("library/unable.py", module.replace("ABLE", "False"));
    let tasks = "
    - {name: Change, copy: {content: x, dest: new}}
    - {name: Always skips, able: , register: r}
    - assert: {that: r is skipped and '_fleetplay_certain' not in r}
    - {name: Asks, able: {asks: true}}
    - {name: Unable, unable: }
    - {name: Breaks, greet: {name: Ann, crash: true}}
    - {name: Typo, greet: {nmae: Ann}}";
    project.write("site.yml", play("localhost", tasks));
    let ran = project.run(&["plan", "site.yml"]).exits(2).never_says("Always skips").says("3 unknown");
    ran.says("? Asks").says("? Unable").says("? Breaks").says("! Typo");
}
