//! alternatives, locale_gen, timezone, pam_limits and openssl_dhparam.

use super::{host_as_for, native_results};
use crate::support::Project;

#[test]
fn settings_converge_and_refuse_what_would_do_harm() {
    let Some(lab) = host_as_for("clock") else { return };
    lab.converges(
        &Project::new(),
        "/etc /usr/lib/locale /srv",
        &[
            ("alternatives: {name: saw, link: /srv/saw, path: /bin/true}", "[ /srv/saw -ef /bin/true ]"),
            ("community.general.locale_gen: {name: de_DE}", "locale -a | grep -x de_DE"),
            ("community.general.timezone: {name: Asia/Tokyo}", "[ $(date +%Z) = JST ] && [ ! -e /run/clock.log ]"),
            (
                "pam_limits: {domain: app, limit_type: '-', limit_item: nofile, value: 99}",
                "su -l app -c 'ulimit -n' | grep -x 99",
            ),
            ("openssl_dhparam: {path: /srv/dh.pem, size: 512}", "openssl dhparam -check -in /srv/dh.pem"),
        ],
    )
    .says("update-alternatives --install /srv/saw saw /bin/true 50")
    .says("+de_DE ISO-8859-1")
    .says("+app\t-\tnofile\t99");

    let limit = "limit_type: soft, limit_item: core, value: 0";
    native_results(
        &lab,
        &[
            (&format!("pam_limits: {{domain: 'a b', {limit}}}"), "r is failed and 'one word' in r.msg"),
            (&format!("pam_limits: {{domain: a, comment: \"a\\nb\", {limit}}}"), "r is failed and 'one line' in r.msg"),
            ("timezone: {name: ../../../etc/passwd}", "r is failed and 'not available' in r.msg"),
            ("timezone: {name: UTC, rtc: local}", "r is failed and 'lacks the argument `rtc`' in r.msg"),
            (
                "shell: ln -sf /bin/true /usr/sbin/locale-gen; echo ln -sf Etc/UTC /etc/localtime >/usr/sbin/dpkg-reconfigure; sed -i '1i#!/bin/sh' /usr/sbin/dpkg-reconfigure",
                "r is changed",
            ),
            ("locale_gen: {name: fr_FR}", "r is failed and 'did not make fr_FR' in r.msg"),
            ("timezone: {name: Europe/Oslo}", "r is failed and 'was set to Europe/Oslo, but is' in r.msg"),
            (
                "shell: rm -r /usr/sbin/dpkg-reconfigure /etc/locale.gen /var/lib/dpkg/alternatives /usr/bin/openssl",
                "r is changed",
            ),
            ("timezone: {name: UTC}", "r is failed and 'needs Python' in r.msg"),
            ("locale_gen: {name: de_DE}", "r is failed and 'needs Python' in r.msg"),
            ("alternatives: {name: saw, path: /bin/true}", "r is failed and 'needs Python' in r.msg"),
            ("openssl_dhparam: {path: /srv/dh.pem}", "r is failed and 'needs Python' in r.msg"),
        ],
    );
}
