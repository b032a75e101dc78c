//! Names of hosts and accounts that only a directory or DNS knows.

use super::{host_with, results};
use crate::support::LabOptions;

#[test]
fn names_are_resolved_with_any_path_and_any_getent() {
    let Some(lab) = host_with(LabOptions::hosts(1), &["directory"]) else { return };
    let fetch = "uri: {url: 'http://web.test:8000/'}, environment: {PATH: /opt/tool/bin}";
    results(
        &lab,
        &[
            (fetch, "r.status == 200"),
            ("file: {path: /srv/a, state: touch, owner: far}, environment: {PATH: /opt/tool/bin}", "r.uid == 7000"),
            ("user: {name: far, password: $y$a$b$far, create_home: false}", "r is not changed"),
            ("user: {name: app, expires: 864000}, environment: {PATH: /opt/tool/bin}", "r is changed"),
            ("getent: {database: passwd, key: far}", "getent_passwd.far[1] == '7000'"),
            ("getent: {database: passwd, key: --help}", "r is failed and 'dash' in r.msg"),
            ("shell: rm /usr/bin/getent; ln -s busybox /bin/nslookup", "r is changed"),
            (fetch, "r.status == 200"),
        ],
    );
}

#[test]
fn a_host_whose_programs_are_all_busybox_knows_its_names() {
    let Some(lab) = host_with(LabOptions::hosts(1), &["directory"]) else { return };
    lab.shell(
        "h1",
        "sed -i s,/bin/bash,/bin/sh, /etc/passwd; mkdir /opt/bin; cp /bin/busybox /opt/bin
        /opt/bin/busybox --install -s /opt/bin; mount --bind /opt/bin /usr/bin",
    );
    let tasks = [
        ("setup: {}", "ansible_facts.user_dir == '/root' and 'python' not in ansible_facts"),
        ("wait_for: {host: web.test, port: 8000, timeout: 30}", "r.state == 'started'"),
        ("get_url: {url: 'http://web.test:8000/', dest: ~app/page, owner: app}", "r.dest == '/home/app/page'"),
        ("stat: {path: /home/app/page}", "r.stat.pw_name == 'app'"),
        ("file: {path: /home/app/page, owner: far}", "r is failed and 'failed to look up user far' in r.msg"),
        ("user: {name: app}", "r is not changed and r.shell == '/bin/sh'"),
    ];
    let tasks = tasks.map(|(task, condition)| (format!("{task}, environment: {{PATH: /opt/tool/bin}}"), condition));
    results(&lab, &tasks.each_ref().map(|(task, condition)| (task.as_str(), *condition)));
}
