//! Choosing a level, and what is said of one. What each level computes is in tests/cases/releases.

use super::tasks;
use crate::support::Project;

#[test]
fn the_flag_outranks_the_environment_which_outranks_the_file() {
    let project = tasks("  - debug: {msg: 'is {{ ansible_version.minor }}.'}")
        .file("ansible.cfg", "[fleetplay]\ncompat = 2.16\n");
    project.run(&["run", "site.yml"]).succeeds().says("is 16.");
    let with_variable = |args| project.command(args).env("FLEETPLAY_COMPAT", "2.21").run().succeeds();
    with_variable(&["run", "site.yml"]).says("is 21.");
    with_variable(&["run", "site.yml", "--compat", "2.14"]).says("is 14.");
    project.run(&["run", "site.yml", "--compat", "2.13"]).exits(2).says("2.14, 2.15");
    project.command(&["run", "site.yml"]).env("FLEETPLAY_COMPAT", "3").run().exits(5).says("one of 2.14");
    project.run(&["run", "site.yml", "-e", "fleetplay_compat=2.18"]).succeeds().says("holds for a whole run");
}

#[test]
fn an_error_names_the_level_that_would_not_give_it() {
    let run = |template: &str, flags: &[&str]| {
        let variables = r#"vars: {sum: "{{ 1 + 1 }}", option: "{% if false %}x{% endif %}"}"#;
        let project = tasks(&format!("  - debug: {{msg: \"{{{{ {template} }}}}\"}}\n    {variables}"));
        let ran = project.run(&[&["run", "site.yml"], flags].concat()).exits(2);
        (ran, project)
    };
    run("option | length", &[]).0.says("it works under --compat 2.18");
    run("sum + 1", &["--compat", "2.16"]).0.says("it works under --compat 2.19");
    run("sum + 1", &["--legacy"]).0.says("it works under --compat 2.19, without --legacy");
    run("missing + 1", &[]).0.never_says("--compat");
    let (_, project) = run("lookup('pipe', 'echo once >>ran') ~ option | length", &[]);
    assert_eq!(project.read("ran"), "once\n");
}

#[test]
fn jinja2_native_keeps_types_at_an_older_level() {
    let project = tasks(
        r#"  - assert: {that: [sum == 2, digits == 12, nothing is none, dumped is string]}
    vars: {sum: "{{ 1 + 1 }}", digits: "1{{ 2 }}", nothing: "{{ none }}", dumped: "{{ [1] | to_json }}"}"#,
    );
    project.run(&["run", "site.yml", "--compat", "2.16"]).exits(2);
    project.write("ansible.cfg", "[defaults]\njinja2_native = true\n");
    project.run(&["run", "site.yml", "--compat", "2.16"]).succeeds();
}

#[test]
fn keywords_and_defaults_last_as_long_as_they_did_in_ansible() {
    let project = tasks("  - include: more.yml").file("more.yml", "- {ping: , vars: [{a: 1}]}");
    project.run(&["run", "site.yml", "--compat", "2.15"]).succeeds();
    project.run(&["run", "site.yml", "--compat", "2.16"]).exits(4).says("--compat 2.15");
    project.write("site.yml", "- {hosts: localhost, gather_facts: false, tasks: [import_tasks: more.yml]}");
    project.run(&["run", "site.yml", "--compat", "2.17"]).succeeds();
    project.run(&["run", "site.yml", "--compat", "2.18"]).exits(4).says("--compat 2.17");

    project.write("ansible.cfg", "[defaults]\ngather_subset = !all,!min,env\n");
    project.write("site.yml", "- {hosts: localhost, tasks: [assert: {that: ansible_kernel is undefined}]}");
    project.run(&["run", "site.yml", "--compat", "2.17"]).succeeds();
    project.run(&["run", "site.yml"]).exits(2);

    let project = Project::new().file("hosts/a", "plain\n").file("hosts/b.ini", "ini_host\n");
    project.run(&["inventory", "-i", "hosts", "--graph"]).succeeds().says("ini_host");
    project.run(&["inventory", "-i", "hosts", "--graph", "--compat", "2.18"]).succeeds().never_says("ini_host");
}

#[test]
fn a_stray_file_in_an_inventory_folder_is_passed_over_and_a_broken_inventory_is_not() {
    let project =
        Project::new().file("hosts/main", "web1\n").file("hosts/files/deploy.pub", "ssh-ed25519 AAAA a key\n");
    let list = || project.run(&["inventory", "-i", "hosts", "--graph"]);
    list().succeeds().says("web1").says("deploy.pub").never_says("--ssh-ed25519");
    project.write("hosts/more.prod", "[db]\ndb1 not a variable\n");
    list().exits(4).says("more.prod");
}

#[test]
fn check_lists_what_depends_on_the_level() {
    let project = tasks(
        r#"  - {ping: , when: result.stdout}
  - {ping: , when: "'{{ name }}' == 'a'"}
  - debug: {msg: "{% if a %}x{% endif %}"}
  - debug: {msg: "{{ a | length }}"}
  - debug: {msg: "[{{ a }}]"}
  - set_fact: {a: "{{ ['{{ b }}'] }}"}
  - debug: {msg: "{{ a | default(omit) | lower }}"}
  - set_fact: a=yes
  - {debug: {msg: "{{ a | default(omit) }} {% if a %}x{% endif %}"}, when: a | length > 0 and b}"#,
    );
    project.run(&["check", "site.yml"]).succeeds().says("Depends on --compat").says("site.yml:4");
    let found: serde_json::Value = serde_json::from_str(&project.run(&["check", "site.yml", "--json"]).stdout).unwrap();
    let found =
        found["compat"].as_array().unwrap().iter().map(|it| format!("{}:{}", it["form"].as_str().unwrap(), it["line"]));
    let expected = "not-boolean:4 braces-in-condition:5 may-be-empty:6 number:7 shaped-like-data:8 nested-braces:9 \
        changed-omit:10 fact-boolean:11";
    assert_eq!(found.collect::<Vec<_>>().join(" "), expected);
}

#[test]
fn a_variable_of_the_playbook_outranks_the_task_object() {
    let project = tasks(
        "  - {command: 'true', register: _task, failed_when: _task.rc != 0}
  - {ping: , loop: [7], loop_control: {loop_var: _task}, failed_when: _task != 7}",
    );
    project.run(&["run", "site.yml"]).succeeds();
}

#[test]
fn a_former_name_of_a_setting_is_read_or_named() {
    let project = tasks(
        "  - include_role: {name: acme.shop.web}
  - debug: {msg: \"enabled {{ lookup('config', 'CALLBACKS_ENABLED') }}\"}",
    )
    .file("vendor/ansible_collections/acme/shop/roles/web/tasks/main.yml", "- ping:")
    .file("ansible.cfg", "[defaults]\ncollections_paths = vendor\ncallback_whitelist = timer\n");
    let at = |level| {
        project.command(&["run", "site.yml", "--compat", level]).under(&["env", "-u", "ANSIBLE_COLLECTIONS_PATH"])
    };
    at("2.14").run().succeeds().says("Playbook run took").never_says("has no effect");
    at("2.14").env("ANSIBLE_CALLBACKS_ENABLED", "profile_tasks").run().succeeds().says("enabled ['profile_tasks']");
    at("2.18").run().succeeds().says("`callback_whitelist` has no effect after 2.14").says("enabled []");
    at("2.19").run().exits(2).says("rename it to `collections_path`");
    project.write("ansible.cfg", "[defaults]\ncollections_paths = vendor\ncollections_path = elsewhere\n");
    at("2.18").run().exits(2).never_says("has no effect");
    at("2.18").env("ANSIBLE_COLLECTIONS_PATHS", "vendor").run().succeeds();
}

#[test]
fn text_from_a_host_may_complete_a_name_or_stand_in_quotes_and_no_more() {
    let project = tasks(
        r#"  - {command: "echo {{ said }}", register: answer}
  - debug: {var: "port_of_{{ answer.stdout }}"}
    vars: {port_of_web: 8080}"#,
    );
    let run = |said: &str| project.run(&["run", "site.yml", "--compat", "2.18", "-e", said]);
    run("said=web").succeeds().says("8080");
    run("said=web+1").exits(2).says("untrusted").never_says("8081");

    let project = tasks(
        r#"  - {command: cat said, register: answer}
  - assert: {that: "{{ 1 }} and '{{ answer.stdout }}' == answer.stdout"}"#,
    );
    for (said, code) in [("two words", 0), ("' or true or '", 2), ("{{ answer.stdout }}", 2)] {
        project.write("said", said);
        let ran = project.run(&["run", "site.yml", "--compat", "2.18"]).exits(code);
        assert_eq!(ran.stdout.contains("untrusted"), code != 0, "{said}");
    }
}
