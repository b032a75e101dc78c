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
    run(&other, &["run", "--plan", "saved"]).exits(1).says("has been applied by the run");
    run(&planned, &["run", "--plan", "saved"])
        .exits(1)
        .says("on a, b, \"Render\" (site.yml:5:6) would no longer change");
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
        run(&project, &["run", "--plan", "saved"])
            .exits(2)
            .says("the plan did not say")
            .says(said)
            .says("from here: fleetplay plan site.yml");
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
    project.write("more.yml", "- copy: {content: y, dest: two}");
    run(&project, &["run", "--plan", "saved"]).exits(1).says("the file more.yml has changed");
    project.write("more.yml", "- copy: {content: x, dest: two}");
    run(&project, &["run", "--plan", "saved"]).succeeds().recaps("a", "changed=4");
}

#[test]
fn all_that_an_unknown_include_may_read_is_compared() {
    let tasks = "
  - {command: /bin/true, register: asked}
  - {include_role: {name: '{{ role }}'}, vars: {role: app}, when: asked.rc == 0}
  - {include_tasks: 'step{{ asked.rc }}.yml'}";
    let files = [
        ("roles/app/tasks/main.yml", "- ping:"),
        ("roles/app/meta/main.yml", "dependencies: [base]"),
        ("roles/base/templates/any.j2", "text"),
        ("step0.yml", "- include_tasks: inner.yml"),
        ("inner.yml", "- copy: {src: sent, dest: got}"),
        ("files/sent", "text"),
    ];
    let project =
        files.iter().fold(with_tasks(tasks).file("hosts", "a\n"), |project, (path, text)| project.file(path, text));
    run(&project, &["plan", "site.yml", "--save", "saved"]).succeeds();
    files.iter().for_each(|(path, text)| project.write(path, format!("{text}\n")));
    files.iter().fold(run(&project, &["run", "--plan", "saved"]).exits(1), |ran, (path, _)| {
        ran.says(&format!("{path} has changed"))
    });
    files.iter().for_each(|(path, text)| project.write(path, text));
    run(&project, &["run", "--plan", "saved"]).succeeds();
}

#[test]
fn commands_run_once_and_what_runs_again_is_named() {
    let tasks = " [{shell: echo >>ran}, {name: Look, command: /bin/true, check_mode: false}]";
    let project = with_tasks(tasks).file("hosts", "a\n");
    run(&project, &["plan", "site.yml", "--save", "saved"]).succeeds().says("twice more");
    project.write("copy", project.read("saved"));
    run(&project, &["run", "--plan", "saved"]).succeeds().says("\"Look\" (site.yml:3) has `check_mode: false`");
    run(&project, &["run", "--plan", "copy"]).exits(1).says("has been applied by the run").never_says("Look");
    assert_eq!(project.read("ran"), "\n");
    let unrecorded =
        project.command(&["run", "--plan", "saved", "-c", "local", "-i", "hosts", "-e", "db_password=hunter2-hunter2"]);
    unrecorded.env("XDG_STATE_HOME", project.path("site.yml")).run().succeeds().says("from being applied again");
}

#[test]
fn a_damaged_or_foreign_file_is_refused() {
    let project = project();
    let shown = run(&project, &["plan", "site.yml", "--save", "saved", "--json"]).succeeds().stdout;
    let saved = project.read("saved");
    for (content, said) in [
        (&saved[..saved.len() / 2], "is damaged"),
        (&saved.replace("Render", "Renter"), "does not match its checksum"),
        (&saved.replace("\"version\": 1", "\"version\": 2"), "has version 2"),
        (&shown, "is no file of `fleetplay plan --save`"),
        ("", "is no file of"),
        ("- hosts: all", "is no file of"),
    ] {
        project.write("other", content);
        run(&project, &["run", "--plan", "other"]).exits(4).says(said);
    }
    run(&project, &["plan", "site.yml", "--save", "site.yml"]).exits(1).says("is no file of");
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

#[test]
fn what_an_unknown_task_is_given_must_stay_the_same() {
    let tasks = r#"
  - {command: /bin/true, register: asked, environment: {TARGET: "{{ lookup('env', 'TARGET') }}"}}
  - {file: {path: "old{{ lookup('env', 'VICTIM') }}", state: absent}, when: asked.rc == 0}
  - {copy: {src: tree/, dest: copied}, when: asked.rc == 0}"#;
    let project = with_tasks(tasks).file("hosts", "a\n").file("tree/deep/leaf", "reviewed");
    let command = |args: &[&str]| project.command(&[args, &["-c", "local", "-i", "hosts"]].concat());
    command(&["plan", "site.yml", "--save", "saved"]).run().succeeds();
    for name in ["TARGET", "VICTIM"] {
        command(&["run", "--plan", "saved"]).env(name, "other").run().exits(1).says("no longer holds");
    }
    command(&["run", "--plan", "saved", "--become-user", "app"]).run().exits(1).says("--become-user has changed");
    project.write("tree/deep/leaf", "edited");
    command(&["run", "--plan", "saved"]).run().exits(1).says("tree/deep/leaf has changed");
    project.write("tree/deep/leaf", "reviewed");
    command(&["run", "--plan", "saved"]).run().succeeds();
}
