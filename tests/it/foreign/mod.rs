//! Other people's modules and plugins. Those in `project/` are written as they would be for Ansible.

mod modules;
mod old_pythons;
mod plugins;
mod releases;
mod warm;

use std::path::Path;

use crate::support::{FLEETPLAY, Project, in_repository, oracle};

/// A copy of `project/`, if there is an ansible-core to run it with.
fn project() -> Option<Project> {
    fn copy(from: &Path, to: &str, project: &Project) {
        for entry in from.read_dir().unwrap().map(Result::unwrap) {
            let path = format!("{to}{}", entry.file_name().display());
            match entry.path().is_dir() {
                true => copy(&entry.path(), &format!("{path}/"), project),
                false => project.write(&path, std::fs::read(entry.path()).unwrap()),
            }
        }
    }
    oracle()?;
    let project = Project::new();
    copy(&in_repository("tests/it/foreign/project"), "", &project);
    Some(project)
}

fn play(hosts: &str, tasks: &str) -> String {
    format!("- hosts: {hosts}\n  gather_facts: false\n  tasks:{tasks}")
}

#[test]
fn the_expectations_are_those_of_ansible() {
    let (Some(project), Some(oracle)) = (project(), oracle()) else { return };
    let ansible = project.program(oracle.program("ansible-playbook"), &["plugins.yml", "modules.yml", "crossing.yml"]);
    ansible.env("ANSIBLE_PIPELINING", "1").env("ANSIBLE_ASYNC_DIR", project.home()).run().succeeds();
}

#[test]
fn a_missing_ansible_core_is_named_before_anything_runs() {
    let Some(project) = project() else { return };
    let project = project.executable("bare/bin/python", "#!/bin/sh\nexit 1\n");
    let run = |task: &str| {
        project.write("site.yml", play("localhost", &format!("\n    - command: touch touched\n    - {task}")));
        project.command(&["run", "site.yml"]).env("FLEETPLAY_PYTHON", project.path("bare/bin/python")).run()
    };
    for task in ["greet: name=Ann", "dawdle: seconds=0", "subversion: repo=a"] {
        run(task).exits(4).says("ansible-core").says("pipx install ansible-core").says("site.yml:5");
        assert!(!project.path("touched").exists());
    }
    run("old_style: words=fine").succeeds().says("filter_plugins/crossing.py will fail");
    run("debug: msg={{ 'a' | upper }}").succeeds().says("so it replaces no built-in filter");
}

#[test]
fn python_starts_early_for_a_plugin_and_never_without_one() {
    let (Some(project), Some(oracle)) = (project(), oracle()) else { return };
    let spy = format!("#!/bin/sh\necho \"$*\" >>started\nexec {} \"$@\"\n", oracle.python.display());
    let project = project.executable("venv/bin/python", spy).file("venv/pyvenv.cfg", "").file("started", "");
    std::os::unix::fs::symlink(oracle.python.parent().unwrap().with_file_name("lib"), project.path("venv/lib"))
        .unwrap();
    let run = |expression: &str| {
        project.write("site.yml", play("localhost", &format!("\n    - debug: {{msg: \"{{{{ {expression} }}}}\"}}")));
        project.command(&["run", "site.yml"]).env("FLEETPLAY_PYTHON", project.path("venv/bin/python")).run().succeeds();
        project.read("started").lines().count()
    };
    assert_eq!(run("'a' | ansible.builtin.dirname ~ lookup('env', 'HOME')"), 0);
    assert_eq!(run("range(20) | map('times') | list"), 1);
    let waits = "\n    - shell: until [ $(wc -l <started) = 2 ]; do sleep 0.1; done\n      timeout: 60\n    - dawdle: seconds=0";
    project.write("early.yml", play("localhost", waits));
    project.command(&["run", "early.yml"]).env("FLEETPLAY_PYTHON", project.path("venv/bin/python")).run().succeeds();
    // Only Python can tell whether these replace a built-in name.
    for folder in ["filter_plugins", "test_plugins"] {
        std::fs::remove_dir_all(project.path(folder)).unwrap();
    }
    assert_eq!(run("'a' | upper | dirname ~ lookup('env', 'HOME') ~ (1 is odd)"), 2);
}

#[test]
fn plugins_that_will_not_run_are_named_first() {
    let tasks = "\n    - debug:\n    - {ping: , connection: pigeon, when: false}";
    let project = Project::new().file("site.yml", play("localhost", tasks));
    let files = ["connection_plugins/pigeon.py", "strategy_plugins/bold.py"];
    files.iter().for_each(|file| project.write(file, ""));
    let run = project.command(&["run", "site.yml"]).on_terminal();
    let screen = run.run().succeeds().stdout;
    let before = screen.split("PLAY [").next().unwrap();
    let named = files.iter().map(|file| format!("{file} is not supported"));
    for text in named.chain(["`pigeon` is not supported".into()]) {
        assert!(before.contains(&text), "{text}:\n{screen}");
    }
}

#[test]
fn the_python_of_our_own_virtualenv_is_found() {
    let (Some(project), Some(oracle)) = (project(), oracle()) else { return };
    let python = format!("#!/bin/sh\nexec {} \"$@\"\n", oracle.python.display());
    let project = project.executable("venv/bin/python", python).file("venv/pyvenv.cfg", "");
    std::os::unix::fs::symlink(oracle.python.parent().unwrap().with_file_name("lib"), project.path("venv/lib"))
        .unwrap();
    project.program("cp", &[FLEETPLAY, "venv/bin"]).run().succeeds();
    let debug = ["exec", "localhost", "--playbook-dir", ".", "-m", "debug", "-a", "msg={{'ab'|times}}"];
    let run = project.program(project.path("venv/bin/fleetplay"), &debug);
    run.env("FLEETPLAY_PYTHON", "").env("PATH", "/usr/bin:/bin").run().succeeds().says("abab");
}
