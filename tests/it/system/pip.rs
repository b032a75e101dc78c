use super::{host_with, results};
use crate::support::{LabOptions, Project};

#[test]
fn pip_converges() {
    let Some(lab) = host_with(LabOptions::hosts(1), &["wheels"]) else { return };
    let steps = [
        (
            "pip: {name: oak, version: '1.0', virtualenv: /srv/env, virtualenv_command: python3 -m venv}",
            "/srv/env/bin/python -Bc 'import oak; assert oak.version == \"1.0\"'",
        ),
        (
            "pip: {name: 'oak>1,<3,pine-cone', executable: /srv/env/bin/pip, umask: '077'}",
            "stat -c %a /srv/env/lib/*/site-packages/pine_cone.py | grep 600; ls -d /srv/env/lib/*/*/oak-2.0*",
        ),
        ("pip: {name: oak, state: absent, virtualenv: /srv/env}", "test ! -e /srv/env/lib/*/site-packages/oak.py"),
    ];
    lab.converges(&Project::new(), "/srv", &steps);
    results(
        &lab,
        &[
            ("pip: {name: oak==1.0, virtualenv: /srv/env}", "r is changed and r.cmd[1:] == ['install', 'oak==1.0']"),
            ("pip: {name: oak>1, virtualenv: /srv/env}, check_mode: true", "r is changed and 'oak==1.0' in r.stdout"),
            ("pip: {name: elm, virtualenv: /srv/env}", "r is failed and 'No matching distribution' in r.msg"),
            ("pip: {name: oak}", "r is failed and 'pip needs to be installed' in r.msg"),
            ("pip: {name: []}", "r is not changed"),
            ("pip: {name: '', virtualenv: /srv/env}", "r is failed and 'Invalid requirement' in r.msg"),
            (
                "pip: {name: [], virtualenv: /srv/empty, virtualenv_command: python3 -m venv --without-pip}",
                "r is not changed",
            ),
        ],
    );
    lab.shell("h1", "test -e /srv/empty/bin/activate");
}
