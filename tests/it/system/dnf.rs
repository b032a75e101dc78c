use super::{host_with, results};
use crate::support::{LabOptions, Project};

#[test]
fn dnf_and_yum_converge() {
    let Some(lab) = host_with(LabOptions::hosts(1), &["rpms"]) else { return };
    let steps = [
        ("dnf: {name: 'oak-1.0,squirrel'}", "rpm -q oak-1.0 acorn"),
        (
            "yum: {name: oak, state: latest}",
            "rpm -q oak-2.0; {{ (check.results == apply.results and apply.results | length == 2) | lower }}",
        ),
        ("yum: {name: oak-1.0, allow_downgrade: true}", "rpm -q oak-1.0"),
        ("package: {name: squirrel, state: removed, autoremove: true, use: dnf}", "test $(rpm -qa) = oak-1.0-1.noarch"),
        ("dnf: {name: fern, enablerepo: extra}", "rpm -q fern"),
    ];
    lab.converges(&Project::new(), "/root/.rpmdb/rpmdb.sqlite", &steps);
    lab.shell("h1", "sed -i s/best=False/best=True/ /etc/dnf/dnf.conf");
    results(
        &lab,
        &[
            ("dnf: {name: 'oak >= 1.0'}", "r is not changed"),
            ("dnf: {name: '@canopy'}", "'Installed: acorn-1.0-1.noarch' in r.results"),
            ("dnf: {name: seed}", "r is not changed and r.msg == 'Nothing to do'"),
            ("dnf: {name: elm}", "r is failed and r.failures == ['No package elm available.']"),
            ("dnf: {name: /srv/wood/noarch/squirrel-1.0-1.noarch.rpm}", "r is failed and 'not signed' in r.msg"),
            ("dnf: {list: updates}", "r.results | map(attribute='envra') == ['0:oak-2.0-1.noarch']"),
            ("package_facts: {manager: rpm}", "packages.keys() | sort == ['acorn', 'fern', 'oak']"),
            ("shell: echo 1 >/var/cache/dnf/metadata_lock.pid", "r is changed"),
            ("dnf: {name: squirrel, lock_timeout: 0}", "r is failed and 'metadata_lock.pid, held by' in r.msg"),
        ],
    );
}

/// Debian has neither, so a script stands in that notes its arguments and refuses as yum(8) says.
#[test]
fn yum_3_gets_its_own_words_and_dnf5_goes_to_python() {
    let Some(lab) = host_with(LabOptions::hosts(1), &[]) else { return };
    lab.shell(
        "h1",
        r#"printf 'Name: oak\nVersion: 2.0\nRelease: 1\nSummary: s\nLicense: MIT\n%%description\n%%files\n' >/tmp/oak.spec
        rpmbuild --quiet -bb --define '_rpmdir /srv' /tmp/oak.spec; rpm -i /srv/*/oak*.rpm
        rm /usr/bin/dnf /usr/bin/dnf-3
        install /dev/stdin /usr/bin/yum <<'END'
#!/bin/sh
case $* in *repo=none*) echo 'Error getting repository data for none, repository not found' >&2; exit 1 ;; esac
echo "$@" >>/srv/asked
END"#,
    );
    results(
        &lab,
        &[
            ("yum: {name: oak-1.0}", "r is not changed"),
            ("yum: {name: oak-1.0, allow_downgrade: true, enablerepo: 'none,extra'}", "r is not changed"),
            ("yum: {name: [oak, elm], state: latest, security: true, nobest: true}", "r is not changed"),
            ("yum: {name: elm, allowerasing: true}", "r is failed and 'this host has yum 3' in r.msg"),
            ("shell: mv /usr/bin/yum /usr/bin/dnf5; ln -s dnf5 /usr/bin/dnf", "r is changed"),
            ("dnf: {name: oak}", "r is not changed"),
            ("dnf: {name: elm, auto_install_module_deps: false}", "r is failed and 'libdnf5' in r.msg"),
        ],
    );
    let common = "--setopt=exit_on_lock=1 --setopt=clean_requirements_on_remove=0 \
                  --setopt=skip_missing_names_on_install=0 --assumeyes";
    assert_eq!(
        lab.shell("h1", "cat /srv/asked").replace(common, "..."),
        "--enablerepo=extra ... downgrade oak-1.0\n... install elm\n... update-minimal --security oak"
    );
}
