//! The bridge beside other releases of ansible-core, and the finding of one. `tests/releases` installs the releases.

use std::path::PathBuf;

use super::{play, project};
use crate::support::{FLEETPLAY, Project, cache};

/// Those that `tests/releases` names, or else the two that `tests/run` installs.
fn pythons() -> Vec<PathBuf> {
    match std::env::var("FLEETPLAY_TEST_CORES") {
        Ok(stated) => stated.split_whitespace().map(PathBuf::from).collect(),
        Err(_) => ["venv", "old/venv"]
            .map(|venv| cache().join(venv).join("bin/python"))
            .into_iter()
            .filter(|python| python.exists())
            .collect(),
    }
}

const EVERY_KIND: &str = r#"
    - {command: {argv: [printf, '%s', '{', '{ 6 * 7 }', '}']}, register: hostile}
    - {greet: {name: Ann}, register: greeted}
    - {render: {}, vars: {greeting: "hello {{ inventory_hostname }}"}, register: rendered}
    - {render: {}, vars: {greeting: "{{ hostile.stdout }}"}, register: inert}
    - {stamped_copy: {content: letter, dest: "{{ playbook_dir }}/letter"}}
    - assert:
        that:
          - greeted is succeeded and rendered.text == 'hello localhost'
          - inert.text == hostile.stdout and hostile.stdout | same == hostile.stdout
          - lookup('rendered', 'inventory_hostname') == 'localhost' and 6 is multiple_of 3
          - lookup('file', 'letter') == 'letter (stamped)'
          - ([dict(mode=omit)] | merged).mode == omit"#;

const RENDER: &str = "from ansible.plugins.action import ActionBase
class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        return {'text': self._templar.template(task_vars['greeting'])}
";

const CALLBACK: &str = r#"import sys
from ansible.plugins.callback import CallbackBase
class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    def v2_runner_on_ok(self, result):
        if 'greet' in result._task._ds:
            said = f"{result._host.get_name()} greeted {result._task._ds['greet']['name']}\n"
            sys.stdout.buffer.write(said.encode())
"#;

#[test]
fn every_kind_of_plugin_runs_beside_each_release() {
    let Some(project) = project() else { return };
    let project = project.file("site.yml", play("localhost", EVERY_KIND)).file("action_plugins/render.py", RENDER);
    let project = project.file("callback_plugins/greetings.py", CALLBACK);
    for python in pythons() {
        for args in [&["site.yml", "crossing.yml"][..], &["site.yml", "--compat", "installed"]] {
            let ran = project.command(&[&["run"], args].concat()).env("FLEETPLAY_PYTHON", &python).run();
            ran.succeeds().says("localhost greeted Ann").never_says("callback plugin");
        }
    }
}

/// A virtualenv as far as fleetplay looks into one.
fn with_core(project: Project, venv: &str, version: &str) -> Project {
    let release = format!("{venv}/lib/python3.11/site-packages/ansible/release.py");
    let project = project.file(&release, format!("__version__ = '{version}'\n"));
    project.file(&format!("{venv}/pyvenv.cfg"), "").executable(&format!("{venv}/bin/python"), "#!/bin/sh\nexit 1\n")
}

#[test]
fn the_installed_release_is_named_or_followed() {
    let site = play("localhost", "\n    - debug: {msg: \"{{ ansible_version.full }} {{ two is string }}\"}");
    let run = |version: &str, flags: &[&str]| {
        let project = with_core(Project::new(), "venv", version).file("site.yml", &site);
        let command = project.command(&[&["run", "site.yml", "-e", r#"{"two": "{{ 1 + 1 }}"}"#], flags].concat());
        command.env("FLEETPLAY_PYTHON", project.path("venv/bin/python")).run().succeeds()
    };
    run("2.14.3", &[]).says("ansible-core 2.14 is installed").says("--compat installed").says("2.19.15 False");
    run("2.14.3", &["--compat", "installed"]).never_says("is installed").says("2.14.3 True");
    run("2.14.3", &["--compat", "2.19"]).never_says("is installed");
    run("2.22.0", &["--compat", "installed"]).never_says("is newer").says("2.22.0 False");
    run("2.31.0", &["--compat", "installed"]).says("2.31.0 is newer than 2.22").says("add `ansible_core` to");

    let project = Project::new().file("site.yml", &site).executable("python", "#!/bin/sh\nexit 1\n");
    let command = project.command(&["run", "site.yml", "--compat", "installed"]);
    command.env("FLEETPLAY_PYTHON", project.path("python")).run().exits(5).says("does not have it");
}

#[test]
fn ansible_core_is_found_however_it_was_installed() {
    let version = |project: &Project| {
        std::fs::create_dir_all(project.path("bin")).unwrap();
        std::os::unix::fs::symlink(FLEETPLAY, project.path("bin/ansible")).unwrap();
        let command = project.program(project.path("bin/ansible"), &["--version"]).env("FLEETPLAY_PYTHON", "");
        let path = format!("PATH={}", project.path("bin").display());
        command.under(&["env", &path]).env("HOME", project.folder()).run().succeeds()
    };
    for tool in
        [".local/share/pipx/venvs/ansible", ".local/pipx/venvs/ansible-core", ".local/share/uv/tools/ansible-core"]
    {
        version(&with_core(Project::new(), tool, "2.17.4")).says("ansible [core 2.17.4]");
    }
    // As `link --force` leaves a folder.
    let project = with_core(Project::new(), "elsewhere", "2.16.3");
    let script = format!("#! {} -s\n", project.path("elsewhere/bin/python").display());
    version(&project.executable("bin/ansible-galaxy", script)).says("ansible [core 2.16.3]");
}
