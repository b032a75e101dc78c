//! The forms of templates that older Ansible took.

use super::tasks;

const VARIABLES: &str = r#"{"n": 2, "word": "text", "empty": [], "off": "false", "names": ["a", "b"], "pairs": {"k": 1},
    "result": {"failed": false, "changed": true}}"#;

/// Each is true under `--legacy`.
const CONDITIONS: &[&str] = &[
    "result | changed",
    "result | success and not result | failed",
    "word | match('te') and word | search('x')",
    "'1.10' | version_compare('1.9', '>')",
    "names | issubset(['a', 'b', 'c'])",
    "[result] | map('changed') | first",
    "word",
    "n",
    "names | length",
    "word is defined and names",
    "{{ n }} > 1",
    "{{ n }} == {{ n }}",
    "not {{ off }}",
    "'a' in {{ names }}",
    "pairs.has_key('k')",
    "pairs.iteritems() | list | length == 1",
];

/// Each is false under `--legacy`.
const FALSE_CONDITIONS: &[&str] = &["empty", "off", "n - 2", "{{ n }} > 2", "result | skipped"];

fn task(name: usize, condition: &str) -> String {
    format!("  - {{name: case {name}, debug: {{msg: ran}}, ignore_errors: true, when: {condition:?}}}\n")
}

#[test]
fn older_conditions_work_with_the_flag_and_name_it_without() {
    let all = CONDITIONS.iter().chain(FALSE_CONDITIONS);
    let project = tasks(&all.clone().enumerate().map(|(at, condition)| task(at, condition)).collect::<String>());
    let sections = |flags: &[&str]| {
        let ran = project.run(&[&["run", "site.yml", "-e", VARIABLES], flags].concat()).succeeds();
        ran.stdout.split("TASK [case ").skip(1).map(str::to_owned).collect::<Vec<_>>()
    };
    let (old, new) = (sections(&["--legacy"]), sections(&[]));
    for (at, condition) in all.enumerate() {
        let outcome = if at < CONDITIONS.len() { "ok: [localhost]" } else { "skipping: [localhost]" };
        assert!(old[at].contains(outcome), "{condition}: {}", old[at]);
        assert!(new[at].contains("FAILED!") && new[at].contains("--legacy"), "{condition}: {}", new[at]);
    }
}

#[test]
fn text_in_the_shape_of_data_becomes_data_only_with_the_flag() {
    let project = tasks(
        r#"  - debug: {msg: "types {{ [list, dict, flag, broken, whole] | map('type_debug') | join(' ') }}"}
    vars:
      list: "[{% for n in [1, 2] %}'h{{ n }}',{% endfor %}]"
      dict: "{ 'k': {{ 1 }}, 'v': None }"
      flag: "{% if true %}True{% endif %}"
      broken: "[{{ 1 }} + 1]"
      whole: "{{ '[1]' | string }}""#,
    );
    project.run(&["run", "site.yml"]).succeeds().says("types str str str str str");
    project.run(&["run", "site.yml", "--legacy"]).succeeds().says("types list dict bool str NativeJinjaText");
}

#[test]
fn first_found_looks_further_with_the_flag() {
    let project =
        tasks(r#"  - debug: {msg: "{{ lookup('first_found', [absent, 'x.txt']) }}"}"#).file("files/x.txt", "");
    project.run(&["run", "site.yml"]).exits(2).says("'absent' is undefined");
    project.run(&["run", "site.yml", "--legacy"]).succeeds().says("files/x.txt");
}
