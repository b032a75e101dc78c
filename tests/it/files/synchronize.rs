//! rsync over the run's own connection.

use super::play;
use crate::support::{Lab, LabOptions, Project, oracle};

fn project() -> Project {
    Project::new()
        .file("tree/a", "a")
        .file("tree/deep/b", "b")
        .file("tree/.rsync-filter", "- left")
        .file("tree/left", "")
}

#[test]
fn pushes_pulls_and_becomes() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let project = project().file("files/only/here", "").file("roles/r/files/only/role", "");
    lab.shell("h1", "mkdir /srv/old; touch /srv/old/stale; echo app ALL=NOPASSWD:/usr/bin/rsync >/etc/sudoers.d/app");
    let steps = [
        ("synchronize: {src: tree, dest: /srv}", "cd /srv/tree; test $(cat a deep/b) = ab; test ! -e left"),
        ("synchronize: {src: tree/, dest: '/srv/a b'}", "test -f '/srv/a b/a'"),
        ("synchronize: {src: only/, dest: /srv/old, delete: true}", "test $(ls /srv/old) = here"),
        ("synchronize: {src: tree/, dest: /srv/few, rsync_opts: [--exclude deep]}", "test $(ls /srv/few) = a"),
        (
            "synchronize: {src: only/., dest: /srv/dot, rsync_path: 'source /etc/profile; rsync'}",
            "test -f /srv/dot/here",
        ),
        (
            "synchronize: {src: tree/a, dest: /srv/ruled, rsync_path: ''}, remote_user: app, become: true",
            "test -f /srv/ruled",
        ),
        ("synchronize: {src: /srv/few/, dest: /srv/self}, delegate_to: h1", "test -f /srv/self/a"),
    ];
    lab.converges(&project, "/srv", &steps);

    let noise: Vec<u8> = (0..6_000_000u64).map(|at| (at.wrapping_mul(at) >> 7) as u8).collect();
    project.write("large", &noise);
    project.write("roles/r/tasks/main.yml", "- synchronize: {src: only/, dest: /srv/role}");
    let tasks = "
    - import_role: {name: r}
    - {synchronize: {src: large, dest: '~/large', owner: false}, become: true, remote_user: asker, register: sent}
    - assert: {that: [\"sent.stdout_lines == ['<f+++++++++ large']\", sent.rc == 0]}
    - synchronize: {src: /home/asker/large, dest: back, mode: pull, compress: false}
    - {synchronize: {src: tree/, dest: local}, connection: local}
    - {synchronize: {src: tree, dest: /root/denied}, remote_user: app, ignore_errors: true}
    - {synchronize: {src: tree, dest: /srv, rsync_path: nope}, ignore_errors: true}
    - {synchronize: {src: tree, dest: \"/srv/two\\nlines\"}, ignore_errors: true}";
    let ran = play(&lab, &project, tasks).env("ANSIBLE_BECOME_PASS", "secret").run().succeeds();
    ran.recaps("h1", "ignored=3").says("Permission denied").says("nope: command not found").says("has a line break");
    assert_eq!(lab.shell("h1", "stat -c %U /home/asker/large; ls /srv/role; ls /srv | grep two || true"), "root\nrole");
    assert!(std::fs::read(project.path("back")).unwrap() == noise && project.read("local/a") == "a");
}

#[test]
fn a_transfer_that_hangs_or_loses_its_link_fails() {
    let Some(lab) = Lab::start(LabOptions::hosts(1).relay()) else { return };
    let project = project();
    let stuck = "\n    - {synchronize: {src: tree, dest: /srv, rsync_path: 'touch /tmp/began; cat >/dev/null; :'}}";
    let mut running = play(&lab, &project, stuck).spawn();
    running.wait_until("rsync to begin", |_| lab.path("h1", "/tmp/began").exists());
    lab.cut();
    running.finish().exits(2).says("the connection to the host was lost");
    let tasks = "
    - synchronize: {src: tree, dest: /srv, rsync_path: 'timeout 8 sha1sum /dev/zero; rsync'}
      vars: {fleetplay_stall: 4}
    - {synchronize: {src: tree, dest: /srv, rsync_path: 'sleep 302; rsync'}, timeout: 5, vars: {fleetplay_notice: 1}}";
    play(&lab, &project, tasks).run().exits(2).recaps("h1", "changed=1").says("Timed out").says("stuck on: sleep 302");
    assert_eq!(lab.shell("h1", "pgrep -c -f 'sleep 30[2]' || true"), "0");
    drop(play(
        &lab,
        &project,
        "\n    - synchronize: {src: tree, dest: /srv/new, rsync_path: 'mkdir /srv/new && rsync'}",
    ));
    lab.run(&project, &["plan", "play.yml"]).succeeds().says("would run");
    assert!(!lab.path("h1", "/srv/new").exists());
    lab.block();
    play(&lab, &project, "\n    - synchronize: {src: tree, dest: /srv}").run().exits(4).says("UNREACHABLE");
}

#[test]
fn another_route_is_left_to_the_plugin() {
    let (Some(_), Some(lab)) = (oracle(), Lab::start(LabOptions::hosts(1))) else { return };
    let tasks = "\n    - {synchronize: {src: tree/, dest: /srv/by}, delegate_to: localhost, register: sent}\n    - debug: var=sent.cmd";
    play(&lab, &project(), tasks).run().succeeds().says("/ssh ").never_says("--as-remote-shell");
    assert_eq!(lab.shell("h1", "cat /srv/by/a"), "a");
    let own_shell = "\n    - synchronize: {src: tree/, dest: /srv/by, rsync_opts: '-ze ./mock'}";
    let project = project().executable("mock", "#!/bin/sh\necho \"$*\" >asked\nexit 1\n");
    play(&lab, &project, own_shell).run().exits(2);
    assert!(project.read("asked").contains("h1 rsync --server"));
}
