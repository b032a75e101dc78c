//! git against a git daemon on the host.

use crate::support::{Lab, LabOptions, Project};

/// `main` has the versions 1, 2 and 3, and a submodule. The tag `v1` is the first, and the branch `old` the second.
const ORIGIN: &str = "
git config --global user.name test; git config --global user.email test@localhost
git daemon --detach --listen=127.0.0.1 --export-all --base-path=/opt
commit() { echo $1 >version; git add .; git commit -qm $1; }
git init -qb main /opt/part; cd /opt/part; commit part
until git ls-remote git://127.0.0.1/part; do sleep 0.1; done
git init -qb main /opt/app; cd /opt/app
commit 1; git tag -am first v1
commit 2; git branch old
git submodule -q add git://127.0.0.1/part; commit 3
";

#[test]
fn a_checkout_follows_its_version() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    lab.shell("h1", ORIGIN);
    let second = lab.shell("h1", "git -C /opt/app rev-parse old");
    let steps = [
        ("dest: /srv/a".into(), "grep -x 3 /srv/a/version; grep -x part /srv/a/part/version"),
        ("dest: /srv/a, version: v1".into(), "grep -x 1 /srv/a/version"),
        ("dest: /srv/a, version: old".into(), "grep -x 2 /srv/a/version; echo edited >/srv/a/version"),
        ("dest: /srv/a, version: old, force: true".into(), "grep -x 2 /srv/a/version"),
        ("dest: /srv/b, depth: 1".into(), "test $(git -C /srv/b rev-list --count HEAD) = 1"),
        (format!("dest: /srv/b, version: '{second}'"), "grep -x 2 /srv/b/version"),
        ("dest: /srv/c, bare: true, archive: /srv/c.tgz".into(), "tar -xOf /srv/c.tgz version | grep -x 3"),
    ];
    let tasks = steps.map(|(args, verify)| (format!("git: {{repo: 'git://127.0.0.1/app', {args}}}"), verify));
    let steps: Vec<_> = tasks.iter().map(|(task, verify)| (task.as_str(), *verify)).collect();
    lab.converges(&Project::new(), "/srv", &steps);
}

/// Says that it is RHEL 7's, and lacks what that lacks.
const OLD_GIT: &str = r#"#!/bin/sh
case "$*" in
--version) echo git version 1.8.3.1 ;;
*--symref* | *--is-shallow*) exit 129 ;;
*) unset GIT_SSH_COMMAND; exec git "$@" ;;
esac
"#;

/// Runs the remote command here, if it was given the key.
const SSH: &str = r#"#!/bin/sh
case "$*" in *"-i /the/key "*) for last; do :; done; exec sh -c "$last" ;; *) exit 255 ;; esac
"#;

const ODD_PLACES: &str = r#"
- hosts: localhost
  gather_facts: false
  environment: {GIT_SSH: "{{ playbook_dir }}/ssh"}
  tasks:
    - shell: git init -qb main origin; git -C origin -c user.name=a -c user.email=a@localhost commit -qm 1 --allow-empty
    - git: {repo: "there:{{ playbook_dir }}/origin", dest: a, executable: "{{ playbook_dir }}/git", key_file: /the/key}
      loop: [first, again]
      register: old
    - {git: {repo: origin, dest: deep/b}, loop: [first, again], register: relative}
    - {git: {repo: origin, dest: c, archive: c.rar}, register: refused, ignore_errors: true}
    - assert:
        that:
          - (old.results + relative.results) | map(attribute='changed') == [true, false, true, false]
          - refused is failed and (playbook_dir ~ '/c') is not exists
"#;

#[test]
fn an_old_git_and_a_relative_repository_will_do() {
    let project = Project::new().executable("git", OLD_GIT).executable("ssh", SSH).file("site.yml", ODD_PLACES);
    project.run(&["run", "site.yml"]).succeeds();
}
