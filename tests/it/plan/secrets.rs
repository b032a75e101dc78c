//! A plan is passed around, so it shows less than a run does.

use super::{plan, with_tasks};
use crate::support::Project;

/// As text, Markdown, JSON, events and the page.
fn forms(project: &Project) -> Vec<String> {
    let form = |flags: &[&str]| plan(project, &[&["-l", "a", "-e", "@vault.yml"], flags].concat()).succeeds().output();
    let mut forms = [&["-v"][..], &["--markdown"], &["--json"], &["--output", "json"]].map(form).to_vec();
    project.run(&["report", "-o", "page.html"]).succeeds();
    forms.push(project.read("page.html"));
    forms
}

#[track_caller]
fn shows_only(tasks: &str, shown: &[&str], hidden: &[&str]) {
    let project = with_tasks(tasks)
        .file("vault.yml", "code: tiger-lily\n")
        .file("sealed.j2", "{{ 'sealed' ~ 'word' }}\n")
        .file("there", "token = oldword\n")
        .file("pass", "vault-key")
        .file("ansible.cfg", "[defaults]\nvault_password_file = pass\n");
    project.run(&["vault", "encrypt", "vault.yml", "sealed.j2"]).succeeds();
    for form in forms(&project) {
        shown.iter().for_each(|text| assert!(form.contains(text), "expected {text} in\n{form}"));
        hidden.iter().for_each(|text| assert!(!form.contains(text), "{text} is shown in\n{form}"));
    }
}

#[test]
fn what_one_task_hides_is_not_in_the_diff_of_another() {
    let tasks = r#"
  - {name: Quiet, copy: {content: "quietword\n", dest: one}, no_log: true}
  - {name: Unseen, copy: {content: "unseenword\n", dest: two}, diff: false}
  - {name: Sealed, template: {src: sealed.j2, dest: three}}
  - {name: Same, lineinfile: {path: there, line: token = oldword}, no_log: true}
  - {file: {path: link, src: one, state: link}}
  - {copy: {src: one, dest: four, remote_src: true}}
  - {lineinfile: {path: "{{ item }}", line: more}, loop: [link, two, three, four, there]}
  - {file: {path: one, mode: "0604"}}
  - {slurp: {src: two}, register: read}
  - {copy: {content: "{{ read.content | b64decode }}", dest: five}}
  - {copy: {content: "openword\n", dest: six}}"#;
    shows_only(tasks, &["hides it", "0604", "openword"], &["quietword", "unseenword", "sealedword", "oldword"]);
}

#[test]
fn what_is_made_of_a_secret_is_masked() {
    let tasks = r#"
  - {set_fact: {loud: "{{ code | upper }}"}}
  - {set_fact: {own: ownword}, no_log: true}
  - command: "login {{ loud }} {{ code[::-1] }} {{ code.title() }} {{ own }} {{ code | ternary('openword', '') }}"
    register: out
  - {copy: {content: "{{ code | replace('-', '+') }}\n", dest: made}}
  - {user: {name: carol, password: plainword, comment: "{{ 'x' * 94 }} {{ code }}"}, when: out.rc == 0}"#;
    let hidden = ["TIGER", "ylil", "Tiger", "tiger", "ownword", "plainword"];
    shows_only(tasks, &["login ********", "openword", "user name=carol"], &hidden);
}
