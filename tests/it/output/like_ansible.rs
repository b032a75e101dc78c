//! fleetplay prints what Ansible printed. With FLEETPLAY_RECORD set, Ansible is run to write recorded/ anew.

use crate::support::{Invocation, Project, in_repository, oracle};

fn project() -> Project {
    Project::new()
        .file("hosts", "one ansible_connection=local\ntwo ansible_connection=local\n")
        .file("lines.yml", include_str!("lines.yml"))
        .file("forms.yml", include_str!("forms.yml"))
        .file("callbacks/transcript.py", include_str!("transcript.py"))
        .file("diffs.yml", include_str!("diffs.yml"))
        .file("included.yml", "- debug: {msg: included}")
        .file("roles/part/tasks/main.yml", "- {name: In a role, debug: {msg: role}}")
        .file("old", "one\ntwo\nthree\nfour\nfive\nsix\n")
        .file("binary", b"\0\x01")
}

/// Without the paragraphs that explain an error, which are in our own words, and without times and paths that are made up anew.
fn comparable(stdout: &str, project: &Project) -> Vec<String> {
    let is_result = |line: &str| ["fatal: ", "failed: ", "one | "].iter().any(|start| line.starts_with(start));
    let (mut in_error, mut is_skipping) = (false, false);
    let kept = stdout.lines().filter(|line| {
        in_error = line.starts_with("[ERROR]") || (in_error && !is_result(line));
        // What a false condition read is ours too.
        let is_reading = is_skipping && line.starts_with("  ") && !line.starts_with("   ");
        is_skipping = is_reading || line.starts_with("skipping: ");
        !in_error && !is_reading && !line.contains("config file") && !line.starts_with("An exception occurred")
    });
    let general = |line: &str| match line.starts_with("+++ after") {
        true => "+++ after".into(),
        false if line.contains("\"id\": ") => "id".into(),
        false if line.ends_with("Z\"") || line.ends_with("Z\",") || line.contains("\"delta\"") => {
            line.replace(|letter: char| letter.is_ascii_digit(), "0")
        }
        false => line.replace(&*project.folder().to_string_lossy(), "."),
    };
    kept.map(general).collect()
}

fn assert_same(name: &str, command: &str, args: &[&str], settings: &[(&str, &str)]) {
    let args = [args, &["-i", "hosts", "-f", "1"]].concat();
    let printed = |invocation: Invocation, project: &Project| {
        let ran = settings.iter().fold(invocation, |invocation, (name, value)| invocation.env(name, value)).run();
        format!("{}\nexit code {}\n", comparable(&ran.stdout, project).join("\n"), ran.code)
    };
    let record = in_repository(&format!("tests/it/output/recorded/{name}.txt"));
    if std::env::var_os("FLEETPLAY_RECORD").is_some() {
        let (oracle, project) = (oracle().unwrap(), project());
        let ansible =
            project.program(oracle.program(if command == "run" { "ansible-playbook" } else { "ansible" }), &args);
        std::fs::write(&record, printed(ansible.env("ANSIBLE_PYTHON_INTERPRETER", &oracle.python), &project)).unwrap();
    }
    let (theirs, project) = (std::fs::read_to_string(record).unwrap(), project());
    let ours = printed(project.command(&[&[command], &args[..]].concat()), &project);
    let diff = similar::TextDiff::from_lines(&theirs, &ours);
    assert!(theirs == ours, "{args:?}\n{}", diff.unified_diff().header("Ansible", "fleetplay"));
}

#[test]
fn a_playbook() {
    assert_same("playbook", "run", &["lines.yml"], &[("ANSIBLE_SHOW_CUSTOM_STATS", "1")]);
}

#[test]
fn a_verbose_playbook() {
    assert_same("verbose", "run", &["lines.yml", "-v"], &[]);
}

#[test]
fn a_playbook_with_less_shown() {
    let settings = [
        ("ANSIBLE_DISPLAY_OK_HOSTS", "0"),
        ("ANSIBLE_DISPLAY_SKIPPED_HOSTS", "0"),
        ("ANSIBLE_CHECK_MODE_MARKERS", "1"),
    ];
    assert_same("less-shown", "run", &["lines.yml", "--check"], &settings);
}

#[test]
fn diffs() {
    assert_same("diffs", "run", &["diffs.yml", "--diff"], &[]);
}

#[test]
fn ad_hoc_commands() {
    assert_same("ping", "exec", &["all", "-m", "ping"], &[]);
    assert_same("one-line-debug", "exec", &["one", "-m", "debug", "-a", "msg=hi", "-o"], &[]);
    assert_same("fail", "exec", &["one", "-m", "fail"], &[]);
    assert_same("shell", "exec", &["one", "-m", "shell", "-a", "echo out; echo err >&2"], &[]);
    assert_same("one-line-shell", "exec", &["one", "-m", "shell", "-a", "echo out; exit 3", "-o"], &[]);
}

#[test]
fn the_outputs_that_are_built_in() {
    let no_python = ("FLEETPLAY_PYTHON", "/bin/false");
    for name in ["json", "minimal", "oneline", "yaml"] {
        assert_same(name, "run", &["forms.yml"], &[("ANSIBLE_STDOUT_CALLBACK", name), no_python]);
    }
    let yaml = ("ANSIBLE_CALLBACK_RESULT_FORMAT", "yaml");
    assert_same("yaml-results", "run", &["forms.yml", "-v"], &[yaml, no_python]);
    assert_same("exact-yaml-results", "run", &["forms.yml"], &[yaml, ("ANSIBLE_CALLBACK_FORMAT_PRETTY", "0")]);
}

#[test]
fn a_plugin_gets_the_calls_that_ansible_makes() {
    let Some(_) = oracle() else { return };
    let settings = [("ANSIBLE_CALLBACK_PLUGINS", "callbacks"), ("ANSIBLE_STDOUT_CALLBACK", "transcript")];
    assert_same("transcript", "run", &["lines.yml"], &settings);
}

#[test]
fn a_plugin_that_extends_the_default_one() {
    let Some(_) = oracle() else { return };
    assert_same(
        "extended",
        "run",
        &["lines.yml"],
        &[("ANSIBLE_STDOUT_CALLBACK", "community.general.default_without_diff")],
    );
}
