//! A worker serves one task after another, unless one has left something in it.

use super::{RUN, assert_none_running, project, running};
use crate::support::{Lab, LabOptions};

const WHERE: &str = r#"{shell: 'echo $PPID; echo "$MARK $LC_ALL $LANG $(pwd) $(umask) $(ls /proc/$PPID/fd | wc -l)"'"#;

#[test]
fn a_worker_stays_only_while_nothing_is_left_in_it() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    lab.shell(
        "h1",
        "git init -q /srv/origin; git -C /srv/origin -c user.name=a -c user.email=a@b commit -qm a --allow-empty",
    );
    let leavings = [
        ("{command: 'true', environment: {MARK: left, LANG: xx_XX}}", true),
        ("{copy: {dest: /srv/file, content: text}}", true),
        ("{command: 'true', args: {chdir: /etc}}", false),
        ("{git: {repo: /srv/origin, dest: /srv/clone, umask: '077'}}", false),
        ("{shell: 'sleep 4711 >/dev/null 2>&1 &'}", false),
        ("{shell: renice -n 7 $PPID}", false),
        ("{shell: prlimit --nofile=77 --pid $PPID}", false),
        ("{shell: echo 500 >/proc/$PPID/oom_score_adj}", false),
        ("{shell: head -c 30000000 /dev/zero | tr '\\0' a >/srv/long}", true),
        ("{replace: {path: /srv/long, regexp: b}}", false),
        ("{command: sleep 4712, async: 60, poll: 0}", false),
        ("{shell: (sleep 1; kill -9 $PPID) >/dev/null 2>&1 & kill -9 $PPID, ignore_errors: true}", false),
    ];
    let rounds = leavings.map(|(task, stays)| {
        format!(
            "\n    - {WHERE}, register: before}}\n    - {task}\n    - {WHERE}, register: after}}
    - assert: {{that: ['before.stdout_lines[1] == after.stdout_lines[1]', '(before.stdout == after.stdout) == {stays}']}}"
        )
    });
    let tasks = rounds.concat() + "\n    - {command: sleep 4713, timeout: 1, ignore_errors: true}";
    lab.run(&project("", &tasks), RUN).succeeds();
    assert_eq!(running(&lab, "h1", "sleep 4711").len(), 1, "an earlier task's daemon went with a later task");
    assert_none_running(&lab, "h1", "sleep 4713");
}

#[test]
fn backups_of_one_second_all_stay() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    lab.shell("h1", "printf 0 >/srv/file");
    let tasks = "\n    - {copy: {dest: /srv/file, content: '{{ item }}', backup: true}, with_sequence: end=5}";
    lab.run(&project("", tasks), RUN).succeeds();
    assert_eq!(lab.shell("h1", "grep -h . /srv/file.*~ | sort | xargs").trim(), "0 1 2 3 4");
}

#[test]
fn a_worker_that_was_killed_while_idle_fails_no_task() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let tasks = "
    - {shell: echo $PPID, register: worker}
    - {command: 'ssh h1 kill -9 {{ worker.stdout }}', delegate_to: localhost}
    - {shell: echo $PPID, register: next, failed_when: next.stdout == worker.stdout}";
    lab.run(&project("", tasks), RUN).succeeds();
}

#[test]
fn a_worker_with_a_stuck_thread_is_not_used_again() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    lab.shell("h1", "mkdir /etc/nvme; mkfifo /etc/nvme/hostnqn");
    let tasks = "
    - {shell: echo $PPID, register: worker}
    - setup: {gather_subset: ['!all', '!min', nvme], gather_timeout: 1}
    - {shell: echo $PPID, register: next, failed_when: next.stdout == worker.stdout}";
    lab.run(&project("", tasks), RUN).succeeds().says("did not come within");
}

#[test]
fn each_task_has_the_time_zone_of_its_moment() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let asked = |zone: &str, offset: &str| {
        format!(
            "\n    - {{setup: {{gather_subset: min}}, environment: {zone}}}
    - assert: {{that: ansible_date_time.tz_offset == '{offset}'}}"
        )
    };
    let tasks = [
        asked("{}", "+0000"),
        asked("{TZ: Asia/Tokyo}", "+0900"),
        asked("{TZ: 'ABC+3'}", "-0300"),
        asked("{TZ: 'ABC+4DEF+4'}", "-0400"),
        asked("{TZ: ':/usr/share/zoneinfo/Asia/Dubai'}", "+0400"),
        asked("{TZ: ''}", "+0000"),
        "\n    - file: {src: /usr/share/zoneinfo/Asia/Kolkata, dest: /etc/localtime, state: link, force: true}".into(),
        asked("{}", "+0530"),
    ];
    lab.run(&project("", &tasks.concat()), RUN).succeeds();
}

#[test]
fn the_items_of_a_loop_share_one_file_program_and_get_its_own_answers() {
    let Some(lab) = Lab::start(LabOptions::hosts(2)) else { return };
    let files = r"mkdir /srv/m; cd /srv/m; echo text >plain; printf '#!/bin/sh\n' >script; echo '{}' | gzip >packed
        printf '\303\251\n' >'with space'; : >empty; ln -s plain link; cp script 'two
lines'";
    let counted =
        r#"printf '#!/bin/sh\necho >>/srv/starts\n%s\n' "$way" >/usr/local/bin/file; chmod +x /usr/local/bin/file"#;
    lab.shell("h1", &format!(r#"{files}; way='exec /usr/bin/file "$@"'; {counted}"#));
    // As the releases that read their whole list first.
    lab.shell("h2", &format!(r#"{files}; way='tac | tac | /usr/bin/file "$@"'; {counted}"#));
    let tasks = r#"
    - {stat: {path: "/srv/m/{{ item }}"}, loop: "{{ names }}", register: together}
    - shell: "! pgrep -x file && wc -l </srv/starts >/srv/count"
    - {stat: {path: "/srv/m/{{ item }}"}, loop: "{{ names }}", register: apart, loop_control: {pause: 0.01}}
    - assert:
        that:
          - together.results | map(attribute='stat.mimetype') == apart.results | map(attribute='stat.mimetype')
          - together.results | map(attribute='stat.charset') == apart.results | map(attribute='stat.charset')
          - together.results[1].stat.mimetype == 'text/x-shellscript'"#;
    let names = r#"vars: {names: [plain, script, "two\nlines", packed, with space, empty, link]}"#;
    let starts = || {
        lab.run(&project(names, tasks), RUN).succeeds();
        ["h1", "h2"].map(|host| lab.shell(host, "cat /srv/count; rm /srv/starts"))
    };
    // On a busy machine, a shared program may be too slow to be kept.
    assert!((0..5).any(|_| starts() == ["2", "8"]), "{:?}", starts());
}
