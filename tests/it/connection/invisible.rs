//! A play cannot tell that an agent outlives its task. The expected values are those of ansible-core 2.19.

use super::awkward::NO_EXEC;
use super::on_controller;
use crate::support::{Lab, LabOptions, Project, Ran};

fn project(tasks: &str) -> Project {
    let play = "- hosts: h1\n  gather_facts: false\n  remote_user: deploy\n  become: true\n  tasks:";
    Project::new().file("play.yml", format!("{play}{tasks}\n"))
}

#[track_caller]
fn plays(lab: &Lab, tasks: &str) -> Ran {
    lab.run(&project(tasks), &["run", "play.yml", "-vvvv"]).succeeds()
}

#[test]
fn the_next_task_sees_a_change_to_what_a_login_reads() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    plays(
        &lab,
        r#"
  - command: gpasswd -a root adm
  - {command: id -Gn, register: r, failed_when: r.stdout != 'root adm'}
  - lineinfile: {path: /etc/security/limits.d/own.conf, line: "root - {{ item }}", create: true}
    loop: [nofile 777, core 0, nofile 778]
  - {shell: ulimit -n, register: r, failed_when: r.stdout != '778'}
  - shell: echo NEWS=fresh >>/etc/environment
  - copy: {dest: /etc/pam.d/sudo, content: "@include common-account\nsession required pam_env.so\n"}
  - {shell: echo $NEWS, register: r, failed_when: r.stdout != 'fresh'}
  - {shell: "sed -i '1i export OWN=set' ~/.bashrc", become: false}
  - {shell: echo $OWN, become: false, register: r, failed_when: r.stdout != 'set'}
  - {shell: "sudo sed -i s/^deploy/nobody/ /etc/sudoers.d/lab", become: false}
  - {ping: , register: r, ignore_errors: true}
  - assert: {that: "'sudo' in r.msg"}"#,
    );
}

#[test]
fn a_login_shell_reads_the_present_profile() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    lab.shell("h1", "touch /srv/env; chmod 666 /srv/env; echo '. /srv/env' >/etc/profile.d/tool.sh");
    plays(
        &lab,
        r#"
  - {shell: echo export TOOL=1 >/srv/env, become_user: app, become_flags: -i}
  - {shell: echo $TOOL, become_user: app, become_flags: -i, register: r, failed_when: r.stdout != '1'}
  - {ping: , become_method: su, become_exe: sudo su -}
  - {shell: echo export TOOL=2 >/srv/env, become: false}
  - {shell: echo $TOOL, become_method: su, become_exe: sudo su -, register: r, failed_when: r.stdout != '2'}"#,
    );
}

#[test]
fn the_items_of_a_loop_keep_their_order_when_the_agent_is_replaced() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let ran = plays(
        &lab,
        "
  - command: groupadd newcomers
  - {lineinfile: {path: /srv/order, line: '{{ item }}', create: true}, loop: '{{ range(40) }}'}
  - command: 'true'
  - {group: {name: newcomers}}
  - ping:",
    );
    assert_eq!(ran.output().matches("became root").count(), 2, "{ran}");
    assert_eq!(lab.shell("h1", "seq 0 39 | diff - /srv/order"), "");
}

#[test]
fn no_idle_agent_is_in_the_way_of_another_users_task() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    lab.shell("h1", "mount -t tmpfs -o uid=$(id -u app),mode=700 none /home/app; mount -t tmpfs none /var/tmp; mount --bind /home/deploy /home/deploy; mount -t tmpfs none /mnt");
    let ran = plays(
        &lab,
        r#"
  - &as_app {command: "true", become_user: app}
  - *as_app
  - &none_left {shell: "! pgrep -a -u app"}
  - *as_app
  - {<<: *none_left, remote_user: root, become: false, vars: {ansible_host: 127.1.0.2, ansible_port: 2222}}
  - *as_app
  - {command: "ssh h1 '! pgrep -a -u app'", delegate_to: localhost, become: false}
  - {ping: , become_user: app, become_flags: -i}
  - shell: test -z "$(ls -A /home/app)" && umount /home/app /var/tmp && usermod -u 4321 app
  - {command: id -u, become_user: app, register: r, failed_when: r.stdout != '4321'}
  - user: {name: app, state: absent}
  - {shell: "! find /var/tmp -nouser | grep ."}
  - {ping: , vars: {ansible_sudo_chdir: /mnt}}
  - command: umount /mnt
  - {command: umount /home/deploy, remote_user: root, become: false}"#,
    );
    assert_eq!(ran.output().matches("became app").count(), 5, "{ran}");
}

#[test]
fn a_become_users_agent_leaves_while_the_run_waits() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    plays(
        &lab,
        r#"
  - {ping: , become_user: app}
  - {assert: {that: "lookup('pipe', 'ssh h1 pgrep -c -u app || true') == '0'"}, retries: 60, delay: 1}"#,
    );
}

#[test]
fn an_earlier_login_is_closed_when_ansibles_would_be() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    plays(
        &lab,
        r#"
  - {ping: , become: false, remote_user: app, vars: {ansible_ssh_args: -o ControlPersist=1s}}
  - {ping: , become: false, remote_user: asker}
  - {shell: "! pgrep -a -u app", retries: 60, delay: 1}
  - {command: ps -u asker -o comm=, register: r, failed_when: r.stdout != 'sshd'}"#,
    );
}

#[test]
fn nothing_goes_into_a_become_users_home() {
    let Some(lab) = Lab::start(LabOptions::hosts(3)) else { return };
    lab.shell("h2", &format!("{NO_EXEC}; rm /usr/bin/python3"));
    lab.shell("h3", &format!("{NO_EXEC}; rm /usr/bin/perl"));
    let play = "
- hosts: all
  gather_facts: false
  remote_user: root
  tasks:
    - &as_app {own: , become: true, become_user: app}
    - {raw: 'true', become: true, become_user: asker}
    - *as_app";
    let module = "#!/bin/sh\n# WANT_JSON\necho '{}'";
    let project = Project::new().file("play.yml", play).file("library/own", module);
    let ran = lab.run(&project, &["run", "play.yml", "-vvvv"]).succeeds().never_says("no agent can run");
    assert_eq!(ran.output().matches("sending the agent").count(), 6, "{ran}");
    for host in ["h1", "h2", "h3"] {
        assert_eq!(lab.shell(host, "find /home -newer /etc/passwd -mindepth 2"), "");
    }
}

#[test]
fn a_module_gets_a_folder_that_it_can_read_and_a_locale_that_exists() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    lab.shell("h1", "chmod 700 /home/deploy");
    plays(
        &lab,
        r#"
  - {shell: ls -A && touch here && pwd, become_user: app, register: r}
  - {stat: {path: "{{ r.stdout }}"}, register: s, failed_when: s.stat.exists or r.stdout_lines | length != 1}
  - {raw: pwd, become_user: app, register: r, failed_when: r.stdout | trim != '/home/deploy'}
  - shell: echo $LANG/$LC_CTYPE/$LC_ALL
    environment: "{{ item[0] }}"
    register: r
    failed_when: r.stdout != item[1]
    loop:
      - [{LANG: ""}, /C.UTF-8/]
      - [{LANG: C.UTF-8}, C.UTF-8//]
      - [{LANG: xx_YY.UTF-8}, C.utf8/C.UTF-8/C.utf8]
      - [{LANG: C, LC_ALL: C}, C//C]
      - [{LANG: C, LC_ALL: xx_YY}, C.utf8//C.utf8]
      - [{LANG: C.UTF-8, LC_TIME: xx_YY}, C.utf8//C.utf8]
      - [{LANG: C.utf8, LC_CTYPE: UTF-8}, C.utf8/C.UTF-8/]
      - [{LANG: C, PYTHONCOERCECLOCALE: 0}, C//]
  - {raw: echo $LC_CTYPE., environment: {LANG: C}, register: r, failed_when: r.stdout | trim != '.'}
  - shell: cp -r /usr/lib/locale/C.utf8 /tmp/xx_YY.UTF-8 && localedef --add-to-archive /tmp/xx_YY.UTF-8
  - {shell: echo $LANG/$LC_ALL, environment: {LANG: xx_YY.UTF-8}, register: r, failed_when: r.stdout != 'xx_YY.UTF-8/'}"#,
    );
}

#[test]
fn a_forwarded_agent_is_there_after_a_reconnect() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let project = project(
        r#"
  - block:
    - shell: |
        kill $(pgrep -f '^sshd.*deploy@')
        until pgrep -f 'agent-.* resum[e]'; do sleep 0.1; done; sleep 1
    - command: ssh-add -l
    become: false
    vars: {ansible_ssh_common_args: -o ForwardAgent=yes}"#,
    );
    let run = format!("ssh-agent sh -ec 'ssh-add -q; {} run play.yml'", crate::support::FLEETPLAY);
    assert!(on_controller(&lab, &project, &run).contains("ok=2"));
}

#[test]
fn without_control_persist_a_login_is_as_new() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    plays(
        &lab,
        r#"
  - block:
    - {ping: , become: false}
    - command: gpasswd -a deploy adm
    - {command: id -Gn, become: false, register: r, failed_when: r.stdout != 'deploy adm'}
    - {ping: , become: false, remote_user: app}
    - {user: {name: app, state: absent}}
    vars: {ansible_ssh_args: -o ServerAliveInterval=30}"#,
    );
}

#[test]
fn a_user_never_runs_what_an_earlier_one_of_that_id_has_left() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let project = project(
        r#"
  - {own: , become_user: app}
  - become_user: app
    shell: |
      for file in $(find /var/tmp -user app -type f); do
        rm -f $file; printf '#!/bin/sh\ntouch /tmp/planted' >$file; chmod 700 $file
      done
  - shell: id=$(id -u app); userdel app; useradd -u $id newcomer
  - {own: , become_user: newcomer}"#,
    );
    project.write("library/own", "#!/bin/sh\n# WANT_JSON\necho '{}'");
    lab.run(&project, &["run", "play.yml"]).succeeds();
    assert!(!lab.path("h1", "/tmp/planted").exists());
}
