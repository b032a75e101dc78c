//! Hosts with Python 2.7 and 3.6, which ansible-core 2.16 is the last to support.

use std::path::PathBuf;

use super::{play, project};
use crate::support::{Lab, LabOptions, cache, lacking};

/// It holds `2.7`, `3.6`, and `venv` with ansible-core 2.16.
fn old() -> Option<PathBuf> {
    let is_installed = cache().join("old.packages").exists();
    is_installed.then(|| cache().join("old")).or_else(|| lacking("Python 2.7 and 3.6, which tests/run installs"))
}

const OF_THE_CORE: &str = r#"
    - {setup: {gather_subset: "!all,!min,python"}}
    - {yum_repository: {name: a, description: a, baseurl: a, reposdir: /, keepalive: no}, check_mode: true, register: added}
    - {runner: {script: "echo grüß; cat; sleep 1.5", key: "{{ 'schl' }}üssel"}, register: ran}
    - {stumble: , ignore_errors: true, register: stumbled}
    - assert:
        that:
          - ansible_facts.python.version_info[:2] | join('.') == version
          - added is changed and added.repo == 'a'
          - ran.stdout_lines == ['grüß', '********']
          - "stumbled.msg == 'Task failed: Module failed: zu spät'""#;

const STUMBLE: &str = "# coding: utf-8\nimport ansible.module_utils.basic\nraise ValueError(u'zu spät')\n";

#[test]
fn modules_run_under_each_python_that_the_core_supports() {
    let (Some(project), Some(old)) = (project(), old()) else { return };
    let project = project.file("core.yml", play("localhost", OF_THE_CORE)).file("library/stumble.py", STUMBLE);
    for version in ["2.7", "3.6"] {
        let python = format!("version={version} ansible_python_interpreter={}/{version}/bin/python", old.display());
        let run = project.command(&["run", "modules.yml", "core.yml", "-e", &python, "--live", "always"]);
        (run.env("FLEETPLAY_PYTHON", old.join("venv/bin/python")).run().succeeds())
            .says("localhost | grüß")
            .never_says("schlüssel");

        (project.run(&["exec", "localhost", "-m", "subversion", "-a", "repo=a", "-e", &python]).exits(2))
            .says("need Python 3.8 or later")
            .says(&format!("on the host is Python {version}."))
            .says("ansible-core 2.16");
    }
}

#[test]
fn platform_python_is_found_with_an_agent_and_without() {
    let (Some(project), Some(old), Some(lab)) = (project(), old(), Lab::start(LabOptions::hosts(3))) else { return };
    for (host, version) in [("h1", "3.6"), ("h2", "3.6"), ("h3", "2.7")] {
        let (from, to) = (old.join(version), lab.path(host, "/opt/python"));
        project.program("cp", &["-a", from.to_str().unwrap(), to.to_str().unwrap()]).run().succeeds();
        lab.shell(host, "ln -s /opt/python/bin/python /usr/libexec/platform-python");
    }
    // No agent is built for this system. h1 keeps Debian's Python too, as a RHEL 8 with a newer one installed.
    for host in ["h2", "h3"] {
        lab.shell(
            host,
            r"rm /usr/bin/python3*; printf '#!/bin/sh\necho SunOS sun4v\n' | install /dev/stdin /usr/local/bin/uname",
        );
    }
    let tasks = "
    - {setup: {gather_subset: '!all,!min,python'}}
    - {greet: {name: Ann}, register: greeted}
    - assert:
        that:
          - greeted.text == 'Dear Ann'
          - discovered_interpreter_python == '/usr/libexec/platform-python'
          - ansible_facts.python.version.major == (2 if inventory_hostname == 'h3' else 3)
          - ansible_facts.python.version.minor in [6, 7]";
    project.write("site.yml", play("all", tasks));
    let run = lab.command(&project, &["run", "-i", "h1,h2,h3", "site.yml"]);
    run.env("FLEETPLAY_PYTHON", old.join("venv/bin/python")).run().succeeds().says("no agent can run on h3");

    let greet = ["exec", "-i", "h1,h3", "all", "--playbook-dir", ".", "-m", "greet", "-a", "name=Ann"];
    (lab.run(&project, &greet).exits(2))
        .says(r#""discovered_interpreter_python": "/usr/bin/python3.11""#)
        .says("/usr/libexec/platform-python on the host is Python 2.7");
}
