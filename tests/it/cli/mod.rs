//! Flags, settings, the names of the binary, and the commands that need no host.

mod check;
mod mistakes;
mod settings;
mod why;

use crate::support::{FLEETPLAY, Project, in_repository};

/// A playbook that prints `expression`.
fn showing(expression: &str) -> String {
    format!("- hosts: localhost\n  gather_facts: false\n  tasks:\n    - debug:\n        msg: \"{expression}\"\n")
}

#[test]
fn extra_variables_come_in_every_form_and_the_last_wins() {
    let project = Project::new().file("site.yml", showing("{{ [a, b, c, d] }}!")).file("vars.yml", "c: [3]\nd: file\n");
    let run = |flags: &[&str]| project.run(&[&["run", "site.yml"], flags].concat());
    run(&["-e", "a=1 b='x y'", "-e@vars.yml", "--extra-vars", "{\"d\": true}", "--extra={b: '{{ a }}2'}"])
        .succeeds()
        .says("['1', '12', [3], True]!");
    run(&["-e", "./vars.yml"]).exits(5).says("-e @./vars.yml");
    run(&["-e", "[1]"]).exits(5).says("needs a mapping");
    run(&["-e", "@nothing.yml"]).exits(1).says("nothing.yml");
}

#[test]
fn flags_reach_the_run_in_full_shortened_and_clustered() {
    let shown = "{{ [ansible_forks, ansible_check_mode, ansible_diff_mode, ansible_verbosity, ansible_skip_tags | sort, \
                 ansible_limit, ansible_version.full] }}!";
    let project = Project::new().file("site.yml", showing(shown));
    project
        .run(&[
            "run",
            "-CDvf3",
            "--skip",
            "b, a",
            "site.yml",
            "--skip-tags=c",
            "-l",
            "x",
            "--lim",
            "localhost",
            "--ansible-version",
            "2.4",
        ])
        .succeeds()
        .says("[3, True, True, 1, ['a', 'b', 'c'], 'localhost', '2.4.0']!");
    project
        .run(&["plan", "site.yml", "-l", "localhost", "--output", "json"])
        .succeeds()
        .says("[256, True, True, 0, [], 'localhost', '2.19.");
}

#[test]
fn every_flag_that_ansible_documents_is_known() {
    let Some(oracle) = crate::support::oracle() else { return };
    let project = Project::new();
    for (program, command) in [("ansible-playbook", "run"), ("ansible", "exec"), ("ansible-inventory", "inventory")] {
        let help = project.program(oracle.program(program), &["--help"]).run().succeeds().stdout;
        let headings =
            help.lines().filter(|line| line.starts_with("  -")).filter_map(|line| line.trim().split("  ").next());
        let flags: Vec<_> =
            headings.flat_map(|line| line.split([' ', ','])).filter(|word| word.starts_with('-')).collect();
        assert!(flags.len() > 20, "{flags:?}");
        for flag in flags {
            project.run(&[command, flag, "--help"]).never_says("unexpected argument");
        }
    }
}

#[test]
fn wrong_use_has_ansibles_exit_codes() {
    let project = Project::new().file("site.yml", showing("hi")).file("broken.yml", "- hosts: [\n");
    for (line, code, cause) in [
        ("run", 2, "PLAYBOOK"),
        ("run site.yml --stal1 5", 2, "--stall"),
        ("run site.yml --stall soon", 2, "10m"),
        ("run site.yml -f 0", 2, "--forks"),
        ("run nothing.yml", 1, "could not be found"),
        ("run broken.yml", 4, "broken.yml"),
        ("exec site.yml", 5, "fleetplay run"),
        ("exec localhost -m fail", 2, "FAILED"),
        ("inventory", 5, "--list"),
        ("run site.yml --sftp-extra-args -f", 0, "never runs sftp"),
    ] {
        project.run(&line.split(' ').collect::<Vec<_>>()).exits(code).says(cause);
    }
}

#[test]
fn linked_under_ansibles_names_it_is_those_programs() {
    let project = Project::new().file("site.yml", showing("played")).file("pass", "secret");
    for (name, args, answer) in [
        ("ansible-playbook", &["site.yml"][..], "played"),
        ("ansible", &["localhost", "-m", "debug", "-a", "msg=hi"], "localhost | SUCCESS"),
        ("ansible-inventory", &["-i", "web1,", "--graph"], "|--web1"),
        ("ansible-vault", &["encrypt_string", "--vault-id", "pass", "x"], "!vault |"),
    ] {
        std::os::unix::fs::symlink(FLEETPLAY, project.path(name)).unwrap();
        project.program(project.path(name), args).run().succeeds().says(answer);
        project.program(project.path(name), &["--version"]).run().succeeds().says(&format!("{name} [core 2.19."));
    }
    project.run(&["--version"]).succeeds().says(concat!("fleetplay ", env!("CARGO_PKG_VERSION")));
}

#[test]
fn exec_takes_arguments_as_words_or_json_and_writes_a_tree() {
    let project = Project::new();
    let exec = |flags: &[&str]| project.run(&[&["exec", "-i", "one,two", "-c", "local", "all"], flags].concat());
    exec(&["-a", "echo a=b {{ inventory_hostname }}"]).succeeds().says("two | CHANGED | rc=0 >>\na=b two");
    exec(&["-m", "ping", "-a", "{\"data\": \"json\"}", "-o", "--tree", "out"]).succeeds().says("one | SUCCESS => {");
    assert!(project.read("out/two").contains("\"ping\":\"json\""));
    exec(&["-a", "sleep 60", "--task-timeout", "1", "-l", "one"]).exits(2);
}

#[test]
fn facts_come_as_a_table_or_as_json() {
    let project = Project::new();
    let facts =
        |flags: &[&str]| project.run(&[&["facts", "-i", "one,second", "-c", "local"], flags].concat()).succeeds();
    let kernel = project.program("uname", &["-r"]).run().stdout;
    let table = facts(&[]).says("HOST    SYSTEM").says(" GiB ").stdout;
    assert_eq!(table.lines().filter(|row| row.contains(kernel.trim())).count(), 2, "{table}");
    let chosen = facts(&["one", "--fact", "nothing,kernel", "-a", "gather_subset=min"]).stdout;
    assert_eq!(chosen, format!("HOST  NOTHING  KERNEL\none   -        {kernel}"));
    let json: serde_json::Value =
        serde_json::from_str(&facts(&["--json", "-a", "filter=ansible_kernel"]).stdout).unwrap();
    assert_eq!(json["second"]["ansible_kernel"], kernel.trim());
}

#[test]
fn the_reference_of_modules_has_not_drifted() {
    let project = Project::new();
    let page = std::fs::read_to_string(in_repository("docs/modules.md")).unwrap();
    assert!(project.run(&["modules"]).succeeds().stdout == page, "run `cargo run -q modules > docs/modules.md`");
    project.run(&["modules", "ping"]).succeeds().says("  data (text; default pong)\n      What to answer");
    project.run(&["modules", "pnig"]).exits(1).says("did you mean `ping`?");
}
