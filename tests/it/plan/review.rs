//! `plan --markdown`, `plan --save` and `run --plan`.

use super::{plan, with_tasks};
use crate::support::{Project, Ran};

const TASKS: &str = r#"
  - {name: First, file: {path: "{{ out }}/first-{{ inventory_hostname }}", state: touch}}
  - {name: Render, template: {src: app.j2, dest: "{{ out }}/{{ inventory_hostname }}.conf"}}
  - {name: Steady, copy: {content: "x\n", dest: steady}}"#;

fn project() -> Project {
    with_tasks(TASKS)
        .file("app.j2", "{{ port }} {{ db_password }}\n")
        .file("hosts", "a\nb\n")
        .file("group_vars/all.yml", "port: 80\nout: .\n")
        .file("steady", "x\n")
}

fn run(project: &Project, args: &[&str]) -> Ran {
    let flags = ["-c", "local", "-i", "hosts", "-e", "db_password=hunter2-hunter2"];
    project.run(&[&args[..1], &flags, &args[1..]].concat())
}

#[test]
fn a_saved_plan_holds_no_secret_and_is_applied_once_from_any_checkout() {
    let (planned, other) = (project(), project());
    for project in [&planned, &other] {
        project.write("group_vars/all.yml", format!("port: 80\nout: {}", other.folder().display()));
    }
    run(&planned, &["plan", "site.yml", "--save", "saved"]).succeeds().says("4 to change");
    assert!(!planned.read("saved").contains("hunter2"));
    other.write("saved", format!("\u{feff}{}", planned.read("saved").replace('\n', "\r\n")));
    run(&other, &["run", "--plan", "saved"]).succeeds().recaps("a", "changed=2");
    assert_eq!(other.read("b.conf"), "80 hunter2-hunter2\n");
    run(&other, &["run", "--plan", "saved"]).exits(1).says("on a, b, \"Render\" (site.yml:5:6) would no longer change");
}

#[test]
fn whatever_has_moved_is_named_and_nothing_is_run() {
    let edited = format!("- hosts: all\n  gather_facts: false\n  tasks:{TASKS}\n  - ping:");
    for (file, content, flags, said) in [
        ("site.yml", edited.as_str(), &[][..], "the file site.yml has changed"),
        ("app.j2", "other", &[], "the file app.j2 has changed"),
        ("group_vars/all.yml", "port: 81\nout: .", &[], "the variable port has changed"),
        ("hosts", "a\nb\nc\n", &[], "the host c was not part of the plan"),
        ("steady", "edited\n", &[], "\"Steady\" (site.yml:6:6) would now change something"),
        ("b.conf", "edited\n", &[], "holds a secret has changed, among db_password, \"Render\""),
        ("unrelated", "", &["-l", "a"], "the host b was part of the plan"),
        ("unrelated", "", &["-t", "x"], "--tags has changed"),
        ("unrelated", "", &["-e", "db_password=another-password"], "secret has changed, among db_password"),
    ] {
        let project = project().file("b.conf", "old\n");
        run(&project, &["plan", "site.yml", "--save", "saved"]).succeeds();
        project.write(file, content);
        run(&project, &[&["run", "site.yml", "--plan", "saved"], flags].concat()).exits(1).says(said);
        assert!(!project.path("first-a").exists(), "{said}");
    }
}

#[test]
fn a_task_fails_before_it_does_what_the_plan_did_not_list() {
    for (task, said) in [
        ("copy: {content: \"a\\n\", dest: kept}, ignore_errors: true", "would change kept"),
        ("copy: {content: \"b\\n\", dest: kept}", "would change kept as it would now"),
        ("command: rm kept, args: {removes: flag}", "would run"),
    ] {
        let project = with_tasks(&format!(" [{{name: Meddle, command: sh meddle.sh}}, {{{task}}}]"))
            .file("meddle.sh", "echo meddled >>kept; touch flag")
            .file("kept", "a\n")
            .file("hosts", "a\n");
        run(&project, &["plan", "site.yml", "--save", "saved"]).succeeds();
        run(&project, &["run", "--plan", "saved"]).exits(2).says("the plan did not say").says(said);
        assert_eq!(project.read("kept"), "a\nmeddled\n");
        project.run(&["resume"]).exits(1).says("make a new plan");
    }
}

#[test]
fn what_the_plan_called_unknown_may_act_and_bring_tasks_and_handlers() {
    let project = with_tasks(
        "
  - {command: echo one, register: out, changed_when: out.rc == 0, notify: Note}
  - {copy: {content: x, dest: '{{ out.stdout }}'}}
  - {include_tasks: more.yml, when: out.rc == 0}
  handlers: [{name: Note, copy: {content: x, dest: three}}]",
    )
    .file("more.yml", "- copy: {content: x, dest: two}")
    .file("hosts", "a\n");
    run(&project, &["plan", "site.yml", "--save", "saved"]).succeeds();
    run(&project, &["run", "--plan", "saved"]).succeeds().recaps("a", "changed=4");
    project.write("more.yml", "- copy: {content: y, dest: two}");
    run(&project, &["run", "--plan", "saved"]).exits(1).says("the file more.yml has changed");
}

#[test]
fn a_damaged_or_foreign_file_is_refused() {
    let project = project();
    let shown = run(&project, &["plan", "site.yml", "--save", "saved", "--json"]).succeeds().stdout;
    let saved = project.read("saved");
    for (content, said) in [
        (&saved[..saved.len() / 2], "is a damaged plan"),
        (&saved.replace("Render", "Renter"), "does not match its checksum"),
        (&saved.replace("\"version\": 1", "\"version\": 2"), "is a plan of version 2"),
        (&shown, "the output of `plan --json`"),
        ("", "is not a saved plan"),
        ("- hosts: all", "is not a saved plan"),
    ] {
        project.write("other", content);
        run(&project, &["run", "--plan", "other"]).exits(1).says(said);
    }
    run(&project, &["plan", "site.yml", "--save", "site.yml"]).exits(1).says("not overwritten");
    assert!(!project.path("first-a").exists());
}

#[test]
fn markdown_fits_a_comment_and_keeps_text_as_text() {
    let project = with_tasks(
        r#"
  - {name: "</code><img src=x> @team", copy: {content: "", dest: hostile}}
  - {name: Long, copy: {content: "{{ (item ~ 'x' * 80 ~ '\n') * 500 }}", dest: "{{ item }}"}, loop: [p, q, r]}"#,
    )
    .file("hostile", "````\n</details>\n");
    let text = plan(&project, &["-l", "a", "--markdown"]).succeeds().stdout;
    assert!(text.starts_with("### Plan: 2 to change") && text.len() < 65_536, "{text}");
    for told in ["<code>&lt;/code&gt;&lt;img src=x&gt; @team</code>", "`````diff\nhostile\n", "more lines in"] {
        assert!(text.contains(told), "expected {told} in\n{text}");
    }
    let many: String = (0..700).map(|number| format!("\n  - {{name: Task {number}, pause: }}")).collect();
    let text = plan(&with_tasks(&many), &["-l", "a", "--markdown"]).succeeds().stdout;
    assert!(text.len() < 65_536 && text.contains("more tasks did not fit"), "{}", text.len());
}

#[test]
fn a_plan_of_version_1_opens() {
    let project = project().file("saved", include_str!("version-1.plan"));
    project.write("app.j2", "other");
    run(&project, &["run", "--plan", "saved"]).exits(1).says("the file app.j2 has changed").never_says("--tags");
}
