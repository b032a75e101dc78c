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
fn a_loop_drops_only_the_stages_that_nobody_can_read() {
    let lines = r#"  - set_fact: {grown: "{{ grown | default({}) | combine({item: [item]}) }}", cacheable: true}
    loop: &many "{{ range(120) }}"
    when: item != 118
  - {set_fact: {"own_{{ item }}": 1, shared: "{{ item }}"}, loop: *many}
  - {set_fact: {sent: "{{ item }}"}, delegate_to: "{{ 'ab'[item % 2] }}", delegate_facts: true, loop: *many}
  - {set_fact: {kept: "{{ item }}"}, loop: *many, register: stages}
  - block:
    - {set_fact: {caught: "{{ 119 // (119 - item) }}"}, loop: *many}
    rescue:
    - set_fact: {first: "{{ ansible_failed_result.results[0].ansible_facts.caught }}"}
  - assert:
      that:
        - grown == ansible_facts.grown and grown | length == 119 and grown[117] == [117]
        - own_0 == own_118 == first == 1 and shared == 119 and stages.results[5].ansible_facts.kept == 5
        - hostvars.a.sent == 118 and hostvars.b.sent == 119"#;
    tasks(lines).run(&["run", "site.yml", "-i", "a,b"]).succeeds();

    let times_shown = |count: u32| {
        let project =
            tasks(&format!("  - {{set_fact: {{stage: 'is{{{{ item }}}}.'}}, loop: '{{{{ range({count}) }}}}'}}"));
        let run = project.command(&["run", "site.yml"]).env("ANSIBLE_STDOUT_CALLBACK", "minimal");
        run.run().succeeds().stdout.matches("is7.").count()
    };
    assert_eq!(times_shown(100), times_shown(101) + 1);
}

#[test]
fn a_plan_masks_what_a_dropped_stage_has_set_under_no_log() {
    let lines = r#"  - {set_fact: {stage: "hidden-{{ item }}-value"}, loop: "{{ range(120) }}", no_log: true}
  - copy: {dest: "{{ playbook_dir }}/made", content: "shown hidden-7-value\n"}"#;
    tasks(lines).run(&["plan", "site.yml"]).succeeds().says("shown ********").never_says("hidden-7");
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
