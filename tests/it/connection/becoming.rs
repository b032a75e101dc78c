//! The become methods.

use std::fs;

use serde_json::{Map, Value, json};

use super::{Answers, plays_as_usual, write_rows};
use crate::support::{Lab, LabOptions, Project, cache, lacking};

/// `variables` are those of become, without their `ansible_become_`.
fn row(login: &str, variables: &[(&str, &str)]) -> Value {
    let who = variables.iter().find(|(name, _)| *name == "user").map_or("root", |(_, user)| user);
    let mut row = json!({"ansible_user": login, "ansible_become": true, "who": who});
    variables.iter().for_each(|(name, value)| row[format!("ansible_become_{name}")] = json!(value));
    row
}

const PASSWORD: (&str, &str) = ("password", "secret");
const WRONG: (&str, &str) = ("password", "mistaken");
/// `add NAME FLAGS...` makes a user with asker's password.
const ADD: &str = r#"add() { useradd -p "$(getent shadow asker | cut -d: -f2)" "$@"; }"#;

#[test]
fn strict_sudo_gives_the_same_results() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let (mut rows, mut script) = (Map::new(), format!("{ADD}\nexec >/etc/sudoers.d/strict\n"));
    for settings in ["requiretty", "use_pty", "log_output", "requiretty,use_pty,log_output"] {
        for (tag, variables) in [("NOPASSWD", &[][..]), ("PASSWD", &[PASSWORD])] {
            let user = format!("u{}", rows.len());
            script += &format!(
                "add {user} -m; echo 'Defaults:{user} !use_pty,{settings}'; echo '{user} ALL=(ALL) {tag}: ALL'\n"
            );
            rows.insert(format!("{}-{tag}", settings.replace(',', "-")), row(&user, variables));
        }
    }
    rows.insert("needless_password".into(), row("deploy", &[PASSWORD]));
    rows.insert("login_shell".into(), row("deploy", &[("flags", "-i -n")]));
    rows.insert("cold_on_a_terminal".into(), row("u6", &[("user", "app")]));
    lab.shell("h1", &script);
    plays_as_usual(&lab, &Project::new(), &rows.into());
}

#[test]
fn su_and_doas_work_in_any_language_and_for_any_shell() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let script = r"
add closed -s /usr/sbin/nologin; add mute -s /bin/false; add abroad -m -s /bin/bash
printf 'permit nopass deploy\npermit asker\n' >/etc/doas.conf
ln -s C.utf8 /usr/lib/locale/ja_JP.utf8; echo 'export LC_ALL=ja_JP.utf8' >/home/abroad/.bashrc
echo | setpriv --reuid abroad env LC_ALL=ja_JP.utf8 timeout 1 su asker 2>&1 | head -c 15";
    assert_eq!(lab.shell("h1", &format!("{ADD}{script}")), "パスワード");
    let su = |login, user, more: &[_]| row(login, &[&[("method", "su"), ("user", user)], more].concat());
    let rows = json!({
        "su": su("app", "asker", &[PASSWORD]),
        "su_translated": su("abroad", "asker", &[PASSWORD]),
        "su_through_sudo": su("deploy", "asker", &[("exe", "sudo su -")]),
        "su_nologin": su("root", "closed", &[]),
        "su_false": su("root", "mute", &[]),
        "sudo_nologin": row("deploy", &[("user", "closed")]),
        "sudosu": row("deploy", &[("method", "community.general.sudosu"), ("user", "app")]),
        "sudosu_password": row("asker", &[("method", "sudosu"), PASSWORD]),
        "sudosu_nologin": row("deploy", &[("method", "sudosu"), ("user", "closed")]),
        "doas": row("deploy", &[("method", "doas")]),
        "doas_password": row("asker", &[("method", "doas"), PASSWORD]),
    });
    plays_as_usual(&lab, &Project::new(), &rows);
}

#[test]
fn a_refusal_comes_at_once_with_what_was_said() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let script = "add stale -m; chage -d 0 stale; echo 'permit asker' >/etc/doas.conf";
    lab.shell("h1", &format!("{ADD}\n{script}"));
    let mut rows = json!({
        "sudo_wrong": row("asker", &[WRONG]),
        "sudo_none": row("asker", &[]),
        "sudo_forbidden": row("app", &[("user", "nobody-there")]),
        "sudo_absent": row("deploy", &[("exe", "/no/sudo")]),
        "su_wrong": row("app", &[("method", "su"), ("user", "asker"), WRONG]),
        "su_none": row("app", &[("method", "su"), ("user", "asker")]),
        "su_expired": row("app", &[("method", "su"), ("user", "stale"), PASSWORD]),
        "doas_wrong": row("asker", &[("method", "doas"), WRONG]),
        "doas_none": row("asker", &[("method", "doas")]),
        "login_expired": row("stale", &[PASSWORD]),
        "chdir": row("deploy", &[]),
        "chdir_missing": row("deploy", &[]),
    });
    rows["chdir"]["ansible_sudo_chdir"] = json!("/srv");
    rows["chdir_missing"]["ansible_sudo_chdir"] = json!("/nowhere");
    // A refusal that came only by a timeout would outlast the test.
    rows.as_object_mut().unwrap().values_mut().for_each(|row| row["ansible_timeout"] = json!(600));
    Answers::to(&lab, &Project::new(), &rows, "pwd")
        .fails("sudo_wrong", "Incorrect sudo password")
        .fails("sudo_none", "Missing sudo password")
        .fails("sudo_forbidden", "unknown user nobody-there")
        .fails("sudo_absent", "/no/sudo: not found")
        .fails("su_wrong", "Incorrect su password")
        .fails("su_none", "Missing su password")
        .fails("su_expired", "required to change your password")
        .fails("doas_wrong", "Incorrect doas password")
        .fails("doas_none", "Missing doas password")
        .fails("login_expired", "Your password has expired")
        .prints("chdir", "/srv")
        .fails("chdir_missing", "cd to /nowhere");
}

#[test]
fn sudo_rs_works_or_says_why_not() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let copied = fs::copy(cache().join("sudo-rs/bin/sudo"), lab.path("h1", "/usr/local/bin/sudo"));
    if copied.is_err() || !lab.try_shell("h1", "chmod 4755 /usr/local/bin/sudo; sudo -V").output().contains("sudo-rs") {
        return lacking("a sudo-rs that runs on the lab's hosts, which tests/run builds").unwrap_or_default();
    }
    lab.shell("h1", "rm /usr/bin/sudo; mv /etc/sudoers.d/lab /etc/sudoers");
    let project = Project::new();
    plays_as_usual(&lab, &project, &json!({"free": row("deploy", &[]), "asking": row("asker", &[PASSWORD])}));
    Answers::to(&lab, &project, &json!({"wrong": row("asker", &[WRONG]), "none": row("asker", &[])}), "id")
        .fails("wrong", "Incorrect sudo password")
        .fails("none", "Missing sudo password");
}

#[test]
fn between_unprivileged_users_nothing_is_readable_to_others() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    lab.shell("h1", "rm /usr/bin/setfacl; echo 'asker ALL=(app) ALL' >/etc/sudoers.d/lab; touch /before");
    let look = "find /home /tmp /var/tmp /dev/shm -newer /before -type f -perm /044 2>/dev/null; true";
    let play = "
- hosts: all
  gather_facts: false
  tasks:
    - copy: {content: private, dest: ~/kept, mode: '0600'}
    - script: look
      register: meanwhile
    - assert: {that: meanwhile.stdout == ''}";
    let project = Project::new().file("play.yml", play).file("look", format!("#!/bin/sh\n{look}"));
    write_rows(&project, &json!({"h1": row("asker", &[("user", "app"), PASSWORD])}));
    lab.run(&project, &["run", "-i", "rows.yml", "play.yml"]).succeeds();
    assert_eq!(lab.shell("h1", &format!("{look}; stat -c %U /home/app/kept; cat /home/app/kept")), "app\nprivate");
}

#[test]
fn root_never_runs_an_agent_that_another_user_could_have_put_there() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let project = Project::new();
    // Without -H, root keeps the home of the user who logged in.
    let rows = json!({"h1": row("deploy", &[("flags", "-n -E")])});
    lab.shell("h1", "echo 'Defaults env_keep += HOME' >/etc/sudoers.d/home");
    Answers::to(&lab, &project, &rows, "id -un; echo $HOME").prints("h1", "root\n/home/deploy");
    let others_copies = r#"
name=$(ls /var/tmp/.fleetplay-0); rm -r /var/tmp/.fleetplay-0
for folder in /home/deploy/.cache/fleetplay /var/tmp/.fleetplay-0 /tmp/.fleetplay-0 /srv/linked; do
  mkdir -p $folder; printf '#!/bin/sh\ntouch /swapped' >$folder/$name; chmod 700 $folder/$name
done
chown -R deploy /home/deploy /var/tmp/.fleetplay-0; chmod 777 /tmp/.fleetplay-0; ln -s /srv/linked /dev/shm/.fleetplay-0"#;
    lab.shell("h1", others_copies);
    Answers::to(&lab, &project, &rows, "id -un").prints("h1", "root");
    assert!(!lab.path("h1", "/swapped").exists());
}

#[test]
fn no_sudo_outlives_a_run_that_is_killed() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    lab.shell("h1", "echo 'Defaults:asker requiretty,use_pty,log_output' >/etc/sudoers.d/strict");
    let project = Project::new();
    write_rows(&project, &json!({"plain": row("deploy", &[]), "strict": row("asker", &[PASSWORD])}));
    let task =
        ["exec", "-i", "rows.yml", "all", "-m", "shell", "-a", "seq 99999; sleep 600", "-e", "fleetplay_reconnect=1"];
    let run = lab.command(&project, &task).spawn();
    let until = |check: &str| lab.shell("h1", &format!("timeout 60 sh -c 'until {check}; do sleep 0.1; done'"));
    until(r#"[ $(pgrep -cfx "sleep 600") = 2 ]"#);
    run.signal(nix::sys::signal::Signal::SIGKILL);
    until(r#"! pgrep -x "sudo|fleetplay" && ! pgrep -fx "sleep 600""#);
}

#[test]
fn the_sections_of_the_configuration_name_the_users() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let project = Project::new();
    let who = |configuration: &str, flags: &[&str]| {
        project.write("ansible.cfg", configuration);
        lab.command(&project, &[&["exec", "h1", "-a", "id -un"], flags].concat())
    };
    who("[DEFAULT]\nremote_user = deploy\n[defaults]\n", &[]).run().says("\ndeploy\n");
    who("[DEFAULT]\nremote_user = deploy\n[defaults]\nremote_user = app", &[]).run().says("\napp\n");
    who("[DEFAULT]\nremote_user = deploy\n", &[]).run().says("\nroot\n");
    let su = "[privilege_escalation]\nbecome = true\nbecome_method = su\nbecome_user = asker\n[su_become_plugin]\nuser = app";
    who(su, &[]).run().says("\napp\n");
    who(su, &[]).env("ANSIBLE_BECOME_USER", "deploy").run().says("\ndeploy\n");
    who(su, &["--become-user", "root"]).run().says("\nroot\n");
}
