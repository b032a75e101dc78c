//! deb822_repository, apt_key, yum_repository, debconf and dpkg_selections.

use super::native_results;
use crate::support::{Lab, LabOptions, Project, in_repository};

#[test]
fn sources_converge_and_refuse_what_would_do_harm() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    for key in ["oak.asc", "elm.asc"] {
        std::fs::copy(in_repository("tests/differential/hosts/keys").join(key), lab.path("h1", "/srv").join(key))
            .unwrap();
    }
    lab.shell("h1", r"mkdir -p /etc/yum.repos.d; printf '[a]\npassword=their-word\n' >/etc/yum.repos.d/wood.repo");
    lab.converges(
        &Project::new(),
        "/etc/apt /etc/yum.repos.d /var/lib/dpkg/status /var/cache/debconf/*.dat",
        &[
            (
                "deb822_repository: {name: wood, uris: 'file:/srv', suites: ./, signed_by: 'file:///srv/oak.asc'}",
                "cmp /srv/oak.asc /etc/apt/keyrings/wood.asc; apt-get update --print-uris | grep file:/srv",
            ),
            ("apt_key: {file: /srv/oak.asc}", "gpg --show-keys /etc/apt/trusted.gpg | grep oak"),
            (
                "yum_repository: {name: wood, description: Wood, baseurl: 'file:///srv'}",
                "grep -q their-w /etc/yum.repos.d/*",
            ),
            (
                "debconf: {name: wood, question: wood/p, vtype: password, value: my-word}",
                "grep -q my-w /var/cache/debconf/passwords.dat",
            ),
            ("dpkg_selections: {name: git, selection: hold}", "apt-mark showhold | grep -x git"),
        ],
    )
    .says("+Signed-By: /etc/apt/keyrings/wood.asc")
    .says("+name = Wood")
    .says("+hold")
    .never_says("their-word")
    .never_says("my-word");

    native_results(
        &lab,
        &[
            ("apt_key: {id: 0123456789ABCDEF, file: /srv/elm.asc}", "r is failed and 'It was not added' in r.msg"),
            ("shell: gpg --show-keys /etc/apt/trusted.gpg", "'elm' not in r.stdout"),
            // Neither asks it: the first key is there, and there is no Python for the second.
            ("apt_key: {id: 9F843C180C944E2F, keyserver: h1}", "r is not changed"),
            ("apt_key: {id: 0123456789ABCDEF, keyserver: h1}", "r is failed and 'asks no key server' in r.msg"),
            (
                "debconf: {name: a, question: a/b, vtype: string, value: \"a\\nb c string d\"}",
                "r is failed and 'one line' in r.msg",
            ),
            ("deb822_repository: {name: a, suites: \"a\\nTrusted: yes\"}", "r is failed and 'line break' in r.msg"),
            ("dpkg_selections: {name: 'dpk*', selection: hold}", "r is failed and 'dpk*' in r.msg"),
            ("copy: {content: '[DEFAULT]', dest: /etc/yum.repos.d/a.repo}", "r is changed"),
            ("yum_repository: {name: a, state: absent}", "r is failed and 'needs Python' in r.msg"),
        ],
    );
}
