//! What has an effect happens once, and is neither lost nor stale.

use super::{project, tasks};

const RUN: &[&str] = &["run", "site.yml", "--limit", "h1"];

#[test]
fn a_waiting_handler_outlives_a_second_include_of_its_role() {
    tasks(
        "    - {include_role: {name: proxy}, vars: {edited: true}}
    - meta: flush_handlers
    - {include_role: {name: proxy}, vars: {edited: false}}",
    )
    .file("roles/proxy/tasks/main.yml", "- {debug: , changed_when: edited, notify: lint}")
    .file(
        "roles/proxy/handlers/main.yml",
        "- {name: reload, shell: echo reloaded >>log}\n- {name: lint, command: 'true', notify: reload}",
    )
    .run(RUN)
    .succeeds()
    .says("RUNNING HANDLER [proxy : reload]")
    .recaps("h1", "changed=3");
}

#[test]
fn a_lookup_in_a_loop_runs_once_for_each_item() {
    let take = "{{ lookup('pipe', 'echo x >>taken; wc -l <taken') }}";
    for keywords in ["delegate_to: '{{ item }}'", "when: item != 'none'", "loop_control: {label: '{{ number }}'}"] {
        let project = tasks(&format!(
            "    - {{copy: {{content: \"{{{{ number }}}}\", dest: '{{{{ item }}}}'}}, loop: [h1, h2, h3], {keywords},
       vars: {{number: \"{take}\"}}}}"
        ));
        project.run(RUN).succeeds();
        // The label is rendered too, as in Ansible.
        let expected = if keywords.contains("label") { 6 } else { 3 };
        assert_eq!(project.read("taken").lines().count(), expected, "with {keywords}");
    }
}

#[test]
fn a_vars_file_that_a_task_rewrites_is_read_again() {
    // Of one size, and within one tick of the file system's clock if the machine is quick.
    project(
        "- hosts: all
  gather_facts: false
  vars_files: [state.yml]
  tasks:
    - copy: {content: 'token: two', dest: state.yml}
    - assert: {that: token == 'two'}
    - shell: \"printf 'token: six' >state.yml\"
    - assert: {that: token == 'six'}",
    )
    .file("state.yml", "token: one")
    .run(RUN)
    .succeeds();
}

#[test]
fn a_path_may_start_at_the_home_of_a_named_user() {
    let user = nix::unistd::User::from_uid(nix::unistd::getuid()).unwrap().unwrap();
    let project = project("").file("found.yml", "found: true");
    let up = "../".repeat(user.dir.components().count());
    let path = format!("~{}/{up}{}", user.name, project.path("found.yml").display());
    project.write(
        "site.yml",
        format!("- {{hosts: all, gather_facts: false, vars_files: ['{path}'], tasks: [assert: {{that: found}}]}}"),
    );
    project.run(RUN).succeeds();
}

#[test]
fn a_lookup_in_a_keyword_runs_once_for_each_item() {
    let keywords = [
        ("action", "setup"),
        ("check_mode", "false"),
        ("delegate_facts", "false"),
        ("diff", "false"),
        ("ignore_errors", "true"),
        ("no_log", "false"),
        ("async: 60, poll", "1"),
        ("timeout", "60"),
    ];
    for (keyword, value) in keywords {
        let module = if keyword == "action" { "" } else { "setup: ," };
        let task = |file: &str| {
            let lookup = format!("{{{{ lookup('pipe', 'echo >>{file}; echo {value}') }}}}");
            format!(
                "{module} args: {{gather_subset: '!all,!min,env'}}, {keyword}: \"{lookup}\", failed_when: {}",
                keyword == "ignore_errors"
            )
        };
        let project = tasks(&format!("    - {{{}}}\n    - {{{}, loop: [1, 2, 3]}}", task("one"), task("three")));
        project.run(RUN).succeeds();
        assert_eq!([project.read("one").len(), project.read("three").len()], [1, 3], "in {keyword}");
    }
}
