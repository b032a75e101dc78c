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
