//! Long lists are kept as what they are made of, and must read like any other.

use super::tasks;

const TASKS: &str = r#"  - set_fact: {all: "{{ all | default([]) + [{'n': item, 'of': [item]}] }}"}
    loop: "{{ range(40) }}"
    register: stages
  - set_fact: {left: "{{ all + ['l'] }}", right: "{{ all + [later] }}", gap: "{{ all + [omit, 1] }}"}
    vars: {later: "{{ 6 * 7 }}"}
  - {command: seq 20000, register: counted}
  - assert:
      that:
        - all | map(attribute='n') | list == range(40) | list
        - stages.results[30].ansible_facts.all | length == 31
        - left[-2:] == [all[39], 'l'] and right[40] | int == 42 and all | length == 40
        - (all + [nothing])[0].n == 0
        - gap[-1] == 1 and gap | length == 41
        - counted.stdout_lines[-1] == '20000' and counted.stdout_lines | length == 20000
        - (counted.stdout_lines + ['x'])[19999:] == ['20000', 'x']"#;

#[test]
fn a_list_that_a_loop_has_grown_reads_like_any_other() {
    for level in ["2.16", "2.19"] {
        tasks(TASKS).run(&["run", "site.yml", "--compat", level]).succeeds();
    }
}

#[test]
fn secrets_in_such_lists_are_masked() {
    let lines = r#"  - set_fact: {all: "{{ all | default([]) + [db_password if item == 20 else item] }}"}
    loop: "{{ range(30) }}"
  - {shell: "seq 9000; echo {{ db_password }}", register: printed}
  - debug: {msg: "{{ printed.stdout_lines }}"}"#;
    let ran = tasks(lines).run(&["run", "site.yml", "-v", "-e", "db_password=hunter2hunter2"]).succeeds();
    ran.says(r#"19, "********", 21"#).never_says("hunter2");
}

#[test]
fn such_a_list_cannot_nest_without_end() {
    let lines = r#"  - set_fact: {deep: "{{ range(20) | list + [deep | default(0)] }}"}
    loop: "{{ range(500) }}""#;
    tasks(lines).run(&["run", "site.yml"]).exits(2).says("nest more than 400 deep");
}
