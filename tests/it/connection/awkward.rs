//! Hosts that are noisy, odd or short of room.

use serde_json::{Value, json};

use super::{Answers, plays_as_usual};
use crate::support::{Lab, LabOptions, Project};

pub const NO_EXEC: &str = "for folder in /tmp /var/tmp /dev/shm /home /root; do
  mount --bind $folder $folder; mount -o remount,bind,noexec $folder
done";

fn as_user(user: &str) -> Value {
    json!({"ansible_user": user, "who": user})
}

fn as_root_by(user: &str) -> Value {
    json!({"ansible_user": user, "ansible_become": true, "who": "root"})
}

#[test]
fn noisy_logins_and_odd_shells_change_nothing() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let script = r#"
mkdir /opt/busybox; busybox --install -s /opt/busybox
printf '#!/bin/sh\nPATH=/opt/busybox:$PATH exec /opt/busybox/sh "$@"\n' >/opt/ash; chmod +x /opt/ash
for pair in noisy:/bin/bash fish:/usr/bin/fish tcsh:/bin/tcsh busy:/opt/ash; do
  useradd -m -s ${pair#*:} -p "$(getent shadow asker | cut -d: -f2)" ${pair%:*}
  echo "${pair%:*} ALL=(root) NOPASSWD: ALL, (app) PASSWD: ALL" >>/etc/sudoers.d/lab
done
echo 'printf "Welcome\n\033[31m{\"a\": 1}\nPassword:"; printf "\377 Password: " >&2' >/home/noisy/.bashrc
echo Keep out >/etc/banner; echo 'echo from sshrc' >/etc/ssh/sshrc"#;
    lab.shell("h1", script);
    super::serve(&lab, 2300, "Banner /etc/banner");
    super::trust_every_address(&lab);
    let mut rows = json!({});
    for user in ["noisy", "fish", "tcsh", "busy"] {
        let mut asked = as_root_by(user);
        (asked["who"], asked["ansible_become_user"]) = (json!("app"), json!("app"));
        asked["ansible_become_password"] = json!("secret");
        for (way, mut row) in [("itself", as_user(user)), ("root", as_root_by(user)), ("asked", asked)] {
            row["ansible_port"] = json!(2300);
            if user == "busy" {
                row["ansible_shell_executable"] = json!("/opt/ash");
            }
            rows[format!("{user}-{way}")] = row;
        }
    }
    plays_as_usual(&lab, &Project::new(), &rows).never_says("no agent");
}

#[test]
fn a_bad_home_or_no_place_for_programs_is_no_obstacle() {
    let Some(lab) = Lab::start(LabOptions::hosts(3)) else { return };
    let homes = "useradd homeless; useradd -m frozen; useradd -m full
        mount --bind -o ro /home/frozen /home/frozen
        mount -t tmpfs -o size=64k,mode=700,uid=$(id -u full) tmpfs /home/full";
    lab.shell("h1", homes);
    lab.shell("h2", &format!("{NO_EXEC}; rm /usr/bin/python3"));
    lab.shell("h3", &format!("{NO_EXEC}; rm /usr/bin/perl"));
    let mut rows = json!({"homeless": as_user("homeless"), "frozen": as_user("frozen"), "full": as_user("full")});
    for (name, host) in [("noexec_with_perl", "h2"), ("noexec_with_python", "h3")] {
        rows[name] = as_root_by("deploy");
        rows[name]["ansible_host"] = json!(host);
    }
    plays_as_usual(&lab, &Project::new(), &rows).never_says("no agent");
    assert_eq!(lab.shell("h1", "find /home/full -type f; ls /var/tmp/.fleetplay-* | grep -c ^agent-"), "3");
    assert_eq!(lab.shell("h2", "find /root /home /tmp /var/tmp /dev/shm -name '*fleetplay*'"), "");
}

#[test]
fn the_cache_survives_concurrent_runs_and_damage_and_is_pruned() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let project = Project::new();
    let old = "install -dm700 /root/.cache/fleetplay; cd /root/.cache/fleetplay
        for age in 1 2 3 4; do touch -d -${age}days agent-old$age; done; touch -d -3days part-left";
    lab.shell("h1", old);
    let runs = [(); 3].map(|()| lab.command(&project, &["exec", "h1", "-m", "ping"]).spawn());
    runs.into_iter().for_each(|run| _ = run.finish().succeeds().never_says("no agent"));
    let listing = "cd /root/.cache/fleetplay; ls | sed -E 's/[0-9a-f]{32}/HASH/' | sort";
    assert_eq!(lab.shell("h1", listing), "agent-HASH\nagent-old1\nagent-old2");

    let identity = "stat -c '%i %s' /root/.cache/fleetplay/agent-????????*";
    let sent = lab.shell("h1", identity);
    lab.run(&project, &["exec", "h1", "-m", "ping"]).succeeds();
    assert_eq!(lab.shell("h1", identity), sent);

    lab.shell(
        "h1",
        "cd /root/.cache/fleetplay; name=$(ls agent-????????*); head -c 9000 $name >cut; chmod 500 cut; mv cut $name",
    );
    lab.run(&project, &["exec", "h1", "-m", "ping"]).succeeds().never_says("no agent");
    assert_eq!(lab.shell("h1", identity).split(' ').nth(1), sent.split(' ').nth(1));
}

#[test]
fn reset_connection_picks_up_a_new_group_and_environment() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let play = r#"
- hosts: h1
  remote_user: deploy
  gather_facts: false
  tasks:
    - &look {shell: echo $(id -Gn) $NEWS, register: seen}
    - {shell: usermod -aG staff deploy; echo NEWS=fresh >>/etc/environment, become: true}
    - assert: {that: seen.stdout == 'deploy'}
    - meta: reset_connection
    - *look
    - assert: {that: seen.stdout == 'deploy staff fresh'}
"#;
    let project = Project::new().file("play.yml", play);
    lab.run(&project, &["run", "play.yml"]).succeeds().recaps("h1", "ok=5");
    lab.shell("h1", "usermod -s /usr/sbin/nologin app");
    Answers::to(&lab, &project, &json!({"closed": as_user("app")}), "id").fails("closed", "currently not available");
}

#[test]
fn the_agents_upload_may_take_as_long_as_it_makes_progress() {
    let Some(lab) = Lab::start(LabOptions::hosts(2).relay()) else { return };
    let project = Project::new();
    let start = |host| {
        lab.crawl();
        let mut run = lab.command(&project, &["exec", host, "-m", "ping", "-T", "4", "-vvvv"]).spawn();
        run.wait_for("sending the agent");
        run
    };
    let slow = start("h1");
    // Longer than any step of a login may be silent.
    std::thread::sleep(std::time::Duration::from_secs(16));
    lab.thaw();
    slow.finish().succeeds();

    let dead = start("h2");
    lab.freeze();
    dead.finish().exits(4).says("h2 stopped answering as the agent was started");
}
