//! What is stuck is ended, and only that.

use super::{RUN, assert_agents_leave, assert_none_running, eventually, project, read, running, touch};
use crate::support::{Lab, LabOptions};

#[test]
fn a_timeout_kills_the_whole_tree_before_rescue_starts() {
    let Some(lab) = Lab::start(LabOptions::hosts(2)) else { return };
    let project = project(
        "remote_user: deploy\nbecome: \"{{ inventory_hostname == 'h2' }}\"",
        r#"
  - block:
    - shell: |
        echo before; echo trouble >&2
        trap '' TERM
        setsid sleep 7001 &
        (setsid sh -c 'sleep 7002 &' &)
        sleep 7003 & kill -STOP $!
        (while :; do sleep 7004; done) &
        exec >&- 2>&-
        sleep 7005
      timeout: 1
      register: stuck
    rescue:
    - shell: "! pgrep -af 'sleep 700[1-5]'"
    - assert:
        that:
        - stuck is timedout and stuck.timedout.period == 1
        - stuck.stdout == 'before' and stuck.stderr == 'trouble'
        - "'sleep 7005' in stuck.stuck_on | map(attribute='command')""#,
    );
    let ran = lab.run(&project, RUN).succeeds().says("all of its processes were killed");
    ran.recaps("h1", "ok=2 rescued=1").recaps("h2", "ok=2 rescued=1");
    for host in ["h1", "h2"] {
        assert_none_running(&lab, host, "sleep 700");
        assert_none_running(&lab, host, "fleetplay");
    }
}

#[test]
fn what_cannot_be_killed_is_listed_and_not_waited_for() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let project = project(
        "remote_user: deploy",
        r#"
  - shell: sudo setsid -f sleep 7011; sleep 7012
    timeout: 1
    register: stuck
    ignore_errors: true
  - assert: {that: "stuck.survivors | map(attribute='command') == ['sleep 7011']"}"#,
    );
    lab.run(&project, RUN).succeeds().says("could not be killed: sleep 7011");
    assert_eq!(running(&lab, "h1", "sleep 701").len(), 1);
}

#[test]
fn a_stall_is_no_output_cpu_or_io_anywhere_in_the_tree() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let project = project(
        "vars: {fleetplay_stall: 1.5, fleetplay_budget: 4}",
        r#"
  - {shell: "{{ work }}", register: result, ignore_errors: true}
  - assert: {that: "result.timedout.limit | default('none') == limit"}"#,
    )
    .file(
        "hosts.yml",
        r#"
all:
  vars:
    ansible_host: h1
    limit: none
    pair: "$s = IO::Socket::INET->new(Listen => 1, LocalAddr => q(127.0.0.1)); $c = IO::Socket::INET->new(q(127.0.0.1:) . $s->sockport) or die;"
  hosts:
    output: {work: "perl -e '$|=1; for (1..6) { print qq(.); select undef,undef,undef,0.4 }'"}
    cpu: {work: "(setsid timeout 2.5 sh -c 'while :; do :; done' &); sleep 2.5"}
    io: {work: "perl -e 'open F, q(>/tmp/io); for (1..6) { syswrite F, q(x); select undef,undef,undef,0.4 }'"}
    traffic: {work: "perl -MIO::Socket -e '{{ pair }} for (1..8) { send $c, 1, 0; select undef,undef,undef,0.35 }'"}
    connected: {work: "perl -MIO::Socket -e '{{ pair }} sleep 7024'", limit: fleetplay_stall}
    silent: {work: sleep 7021, limit: fleetplay_stall}
    dozing: {work: "perl -e 'select undef,undef,undef,0.1 while 7022'", limit: fleetplay_stall}
    chatty: {work: "while echo 7023; do sleep 0.3; done", limit: fleetplay_budget}
"#,
    );
    lab.run(&project, &["run", "-i", "hosts.yml", "site.yml"]).succeeds().recaps("chatty", "ok=2 ignored=1");
    assert_none_running(&lab, "h1", "702");
}

#[test]
fn the_silent_work_of_a_lookup_is_no_stall() {
    let project = project("", "\n  - debug: {msg: \"{{ lookup('pipe', work) }}\"}");
    let run =
        |work: &str| project.run(&["run", "site.yml", "-i", "a,", "--stall", "1.5", "-e", &format!("work='{work}'")]);
    run("for n in 1 2 3 4 5 6 7 8; do sleep 0.3; done; echo built").succeeds().says("built");
    run("sleep 60").exits(2);
}

#[test]
fn a_hung_attempt_is_killed_and_then_tried_again() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let project = project(
        "",
        r#"
  - shell: |
      echo try >>/tmp/tries
      [ $(wc -l </tmp/tries) = 1 ] && sleep 7031
      ! pgrep -x sleep -a | grep 7031
    timeout: 1
    retries: 3
    delay: 0
    register: result
  - assert: {that: result.attempts == 2}"#,
    );
    lab.run(&project, RUN).succeeds();
    assert_eq!(read(&lab, "h1", "/tmp/tries"), "try\ntry\n");
}

#[test]
fn endless_polling_says_what_it_sees_in_few_lines_and_has_a_cap() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let project = project(
        "",
        r#"
  - name: once
    shell: echo poll >>/tmp/once; echo NotReady
    register: node
    until: node.stdout == 'Ready'
    retries: 36
    delay: 0
    ignore_errors: true
  - name: looped
    shell: echo {{ item }} >>/tmp/looped; echo NotReady
    register: node
    until: node.stdout == 'Ready'
    retries: 36
    delay: 0.2
    loop: [a, b, c]
    vars: {fleetplay_budget: 1}"#,
    );
    let ran = lab.run(&project, RUN).exits(2).says(r#"node.stdout is "NotReady""#).says("used up its 1s budget");
    let lines = ran.stdout.lines().filter(|line| line.contains("RETRYING: [h1]: once")).count();
    assert!((1..=6).contains(&lines), "{ran}");
    assert_eq!(read(&lab, "h1", "/tmp/once").lines().count(), 37);
    let polls = read(&lab, "h1", "/tmp/looped");
    assert!(polls.lines().count() <= 6 && polls.lines().all(|item| item == "a"), "{polls}");
}

#[test]
fn a_daemon_neither_holds_its_task_open_nor_dies_with_the_run() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let project = project(
        "remote_user: deploy\nbecome: true",
        r#"
  - shell: |
      nohup sh -c 'until [ -e /tmp/go ]; do sleep 0.1; done; seq 100000 && touch /tmp/wrote; exec sleep 7041' &
      echo started
    register: result
  - assert: {that: result.stdout == 'started'}
  - name: a later task's end is not the daemon's
    command: sleep 7042
    timeout: 0.2
    ignore_errors: true
  - name: a daemon that is stopped again leaves no zombie to wait for
    shell: |
      pid=$(sh -c 'sleep 7043 >/dev/null 2>&1 & echo $!')
      kill $pid; while kill -0 $pid; do sleep 0.05; done
    timeout: 20"#,
    );
    lab.run(&project, RUN).succeeds();
    assert_none_running(&lab, "h1", "fleetplay");
    touch(&lab, "h1", "/tmp/go");
    eventually("the daemon has written to its old output", || lab.path("h1", "/tmp/wrote").exists());
    assert_eq!(running(&lab, "h1", "sleep 704").len(), 1);
}

#[test]
fn only_its_own_timeout_ends_a_package_transaction() {
    let Some(lab) = Lab::start(LabOptions::hosts(2)) else { return };
    let project = project(
        "vars: {fleetplay_stall: 0.5}",
        r#"
  - shell: |
      mkdir -p /tmp/slow/DEBIAN && cd /tmp/slow/DEBIAN && mkfifo /tmp/go
      printf 'Package: slow\nVersion: 1\nArchitecture: all\nMaintainer: a\nDescription: b\n' >control
      printf '#!/bin/sh\nread line </tmp/go; echo configured\n' >postinst; chmod 755 postinst
      dpkg-deb -Znone -b /tmp/slow /tmp/slow.deb
    timeout: 60
  - shell: dpkg -i /tmp/slow.deb && touch /tmp/installed
    timeout: "{{ 1 if inventory_hostname == 'h2' else 0 }}""#,
    );
    lab.run(&project, RUN).exits(2).says("left running").recaps("h1", "failed=1").recaps("h2", "failed=1");
    assert_none_running(&lab, "h2", "dpkg");
    lab.shell("h1", "echo >/tmp/go");
    assert_agents_leave(&lab, "h1");
    assert!(lab.shell("h1", "ls /tmp/installed; dpkg -s slow").contains("install ok installed"));
}

#[test]
fn tasks_leak_nothing_into_each_other_and_survive_killing_their_own() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let project = project(
        "ignore_errors: true",
        r#"
  - {shell: umask 077, args: {chdir: /etc}, environment: {LEAK: x}}
  - {shell: kill 0, register: group}
  - {shell: "sleep 7051 & kill -9 $PPID; wait", register: worker}
  - {shell: exit 255, register: code}
  - {shell: 'echo $PWD ${LEAK:-clean} $(umask) $(ls /proc/$$/fd); grep SigIgn /proc/$$/status', register: after}
  - assert:
      that:
      - group.rc == -15 and code.rc == 255 and code is not unreachable
      - "'killed by signal 9' in worker.msg"
      - after.stdout is match('/root clean 0022 0 1 2 3\nSigIgn:\s+\w+0000000$')
    ignore_errors: false"#,
    );
    lab.run(&project, RUN).succeeds().recaps("h1", "unreachable=0 ignored=3");
    assert_none_running(&lab, "h1", "sleep 7051");
}
