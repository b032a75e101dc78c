//! The lab's hosts share this machine's kernel, so only what is a host's own may be changed.

use super::{host_with, results};
use crate::support::{LabOptions, Project};

#[test]
fn mount_converges_and_keeps_no_line_that_does_not_work() {
    let Some(lab) = host_with(LabOptions::hosts(1), &[]) else { return };
    lab.shell("h1", "mkdir /srv/a /srv/b; touch /srv/a/in-a /srv/b/in-b");
    let steps = [
        ("mount: {path: /mnt/m, src: tmpfs, fstype: tmpfs, state: mounted}", "findmnt /mnt/m; findmnt --fstab /mnt/m"),
        (
            "ansible.posix.mount: {path: /mnt/m, src: tmpfs, fstype: tmpfs, opts: size=2m, boot: false, state: mounted}",
            "findmnt /mnt/m | grep size=2048k; grep -x 'tmpfs /mnt/m tmpfs size=2m,noauto 0 0' /etc/fstab",
        ),
        ("mount: {path: /mnt/m, state: unmounted}", "! findmnt /mnt/m && findmnt --fstab /mnt/m"),
        ("mount: {path: /mnt/m, state: absent}", "! findmnt --fstab /mnt/m && test ! -e /mnt/m"),
        ("mount: {path: /mnt/x y, src: /srv/a, fstype: none, opts: bind, state: mounted}", "ls '/mnt/x y/in-a'"),
        ("mount: {path: /mnt/x y, src: /srv/b, fstype: none, opts: bind, state: mounted}", "ls '/mnt/x y/in-b'"),
        ("mount: {path: /mnt/x y, state: absent_from_fstab}", "! findmnt --fstab '/mnt/x y' && ls '/mnt/x y/in-b'"),
        (
            "mount: {name: /mnt/p, src: LABEL=p, fstype: ext4, passno: 2, backup: true, state: present}",
            "grep -x 'LABEL=p /mnt/p ext4 defaults 0 2' /etc/fstab; ls {{ apply.backup_file }}",
        ),
    ];
    lab.converges(&Project::new(), "/etc /mnt", &steps).says("+tmpfs /mnt/m tmpfs defaults 0 0");
    results(
        &lab,
        &[
            ("mount: {path: /mnt/e, src: one, fstype: tmpfs, state: ephemeral}", "r is changed"),
            (
                "mount: {path: /mnt/e, src: two, fstype: tmpfs, state: ephemeral}",
                "r is failed and 'different source' in r.msg",
            ),
            ("mount: {path: /mnt/e, opts: ro, state: remounted}", "r is changed"),
            (
                "mount: {path: /mnt/q, src: /dev/none, fstype: ext4, state: mounted}",
                "r is failed and 'Error mounting' in r.msg",
            ),
        ],
    );
    lab.shell("h1", "findmnt -O ro /mnt/e; test ! -e /mnt/q; ! grep /mnt/[eq] /etc/fstab");
}

/// A tmpfs stands in for the disk. The nodes are never opened.
#[test]
fn mount_knows_a_device_by_its_number_and_never_unmounts_it_for_another() {
    let Some(lab) = host_with(LabOptions::hosts(1), &[]) else { return };
    lab.shell(
        "h1",
        "mknod /dev/root b 240 1; mknod /dev/same b 240 1; mknod /dev/other b 240 2
        mkdir /mnt/d; mount -t tmpfs /dev/root /mnt/d; touch /mnt/d/kept",
    );
    let task = |source, state| format!("mount: {{path: /mnt/d, src: {source}, fstype: tmpfs, state: {state}}}");
    results(
        &lab,
        &[
            (&task("/dev/same", "mounted"), "r is changed and r.warnings is undefined"),
            (&task("/dev/same", "ephemeral"), "r is changed"),
            (&task("/dev/other", "ephemeral"), "r is failed and 'different source' in r.msg"),
            (&task("/dev/other", "mounted"), "r is changed and '/dev/root stays mounted' in r.warnings[0]"),
        ],
    );
    lab.shell("h1", "test -e /mnt/d/kept");
}

#[test]
fn sysctl_and_modprobe_converge() {
    let Some(lab) = host_with(LabOptions::hosts(1), &[]) else { return };
    // kernel.shmmni belongs to the host's IPC namespace. modprobe runs these commands in place of loading anything.
    lab.shell(
        "h1",
        r#"key=/proc/sys/kernel/shmmni; mount --bind $key $key; mount -o remount,bind,rw $key
        list=/lib/modules/$(uname -r)/modules.builtin; mkdir -p ${list%/*} /etc/modprobe.d
        printf '%s\n' "install make_believe echo make_believe.ko >$list" >/etc/modprobe.d/stand-in.conf"#,
    );
    let steps = [
        (
            "sysctl: {name: kernel.shmmni, value: 1000}",
            "grep 1000 /proc/sys/kernel/shmmni; grep -x kernel.shmmni=1000 /etc/sysctl.conf",
        ),
        ("sysctl: {key: kernel.shmmni, val: 2000, reload: false}", "grep 1000 /proc/sys/kernel/shmmni"),
        (
            "sysctl: {name: kernel.shmmni, value: 2000, reload: false, sysctl_set: true}",
            "grep 2000 /proc/sys/kernel/shmmni",
        ),
        ("ansible.posix.sysctl: {name: kernel.shmmni, state: absent}", "! grep shmmni /etc/sysctl.conf"),
        (
            "sysctl: {name: a.b, value: true, reload: false, sysctl_file: /etc/sysctl.d/a.conf}",
            "grep -x a.b=1 /etc/sysctl.d/a.conf",
        ),
        ("modprobe: {name: make-believe}", "grep make_believe /lib/modules/*/modules.builtin"),
        (
            "community.general.modprobe: {name: make_believe, params: a=1, persistent: present}",
            "cd /etc; grep -x make_believe modules-load.d/*; grep -x 'options make_believe a=1' modprobe.d/*",
        ),
        ("modprobe: {name: make_believe, persistent: absent}", "grep -x '#make_believe' /etc/modules-load.d/*"),
    ];
    lab.converges(&Project::new(), "/etc /lib/modules", &steps);
    results(
        &lab,
        &[
            (
                "sysctl: {name: a.c, value: 1, sysctl_file: /etc/sysctl.d/a.conf}",
                "r is failed and 'Failed to reload' in r.msg",
            ),
            ("modprobe: {name: elm}", "r is failed and 'not found' in r.msg"),
        ],
    );
}

#[test]
fn a_bind_that_fails_leaves_the_old_one_and_a_line_that_is_no_entry_stays() {
    let Some(lab) = host_with(LabOptions::hosts(1), &[]) else { return };
    lab.shell("h1", "mkdir /srv/a; touch /srv/a/kept /srv/file; echo 'none /mnt/seven tmpfs ro 0 0 7' >>/etc/fstab");
    let bind = |source| format!("mount: {{path: /mnt/b, src: {source}, fstype: none, opts: bind, state: mounted}}");
    let kept = ("stat: {path: /mnt/b/kept}", "r.stat.exists");
    results(
        &lab,
        &[
            (&bind("/srv/a"), "r is changed"),
            (&bind("/srv/typo"), "r is failed and 'does not exist' in r.msg"),
            kept,
            (&bind("/srv/file"), "r is failed"),
            kept,
            ("mount: {path: /mnt/seven, state: absent}", "r is not changed"),
        ],
    );
}

#[test]
fn a_copy_of_a_folder_on_the_host_loses_neither_file_nor_link() {
    let Some(lab) = host_with(LabOptions::hosts(1), &[]) else { return };
    let before = "cd /srv; mkdir from to; ln -s nowhere from/f; echo kept >to/f
        echo new >from/g; echo old >target; ln -s ../target to/g";
    lab.shell("h1", before);
    results(&lab, &[("copy: {src: /srv/from/, dest: /srv/to, remote_src: true}", "'left as it is' in r.warnings[0]")]);
    assert_eq!(lab.shell("h1", "cd /srv; cat to/f target; readlink to/g"), "kept\nnew\n../target");
}
