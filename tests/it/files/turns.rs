//! Jobs that meet at one file, and jobs that die while they write one.

use super::play;
use crate::support::{Lab, LabOptions, Project, Running};

/// Each adds the text `-NAME-` to a file of its own.
const EDITS: &str = r#"
- hosts: web
  gather_facts: false
  vars: {mark: "-{{ inventory_hostname }}{{ who }}-", key: "ssh-ed25519 AAAA{{ mark }}"}
  tasks:
    - delegate_to: h1
      remote_user: "{{ who }}"
      block:
        - lineinfile: {path: "/srv/all/{{ 'link' if who == 'app' else 'line' }}", line: "{{ mark }}"}
        - blockinfile: {path: /srv/all/new/block, create: true, block: "{{ mark }}", marker: "{mark} {{ mark | upper }}"}
          become: true
          remote_user: deploy
        - replace: {path: /srv/all/replace, regexp: '^end', replace: "{{ mark }}\nend"}
        - ini_file: {path: /srv/all/ini, option: "{{ mark }}", value: 1}
        - known_hosts: {path: /srv/all/known, name: "h{{ mark }}", key: "h{{ mark }} ssh-ed25519 AAAA"}
        - authorized_key: {user: app, key: "{{ key }}"}
"#;

/// Takes the turn at a file as the user `app`, who cannot write it.
const SQUATTER: &str = r#"
import hashlib, os, socket, sys, time
root = os.stat("/")
name = hashlib.sha1(f"{root.st_dev}:{root.st_ino}:{sys.argv[1]}".encode()).hexdigest()
held = socket.socket(socket.AF_UNIX)
held.bind("\0fleetplay-turn-" + name)
if sys.argv[2] == "listens":
    held.listen()
if not os.fork():
    time.sleep(600)
"#;

struct Host(Lab);

impl Host {
    fn no_edit_is_lost(&self) {
        let Self(lab) = self;
        let files = "umask 0; mkdir /srv/all; cd /srv/all; echo end | tee line replace ini known; ln -s line link";
        lab.shell("h1", files);
        let project = Project::new().file("site.yml", EDITS).file("hosts", "h1\n[web]\nw[1:10]\n");
        let start = |who| lab.command(&project, &["run", "-i", "hosts", "-e", who, "site.yml"]).spawn();
        for running in ["who=root", "who=app"].map(start) {
            running.finish().succeeds();
        }
        let count = "cd /srv/all; grep -hc -- -w line new/block replace ini known ~app/.ssh/authorized_keys | xargs";
        assert_eq!(lab.shell("h1", count), "20 20 20 20 20 20");
    }

    /// Starts an edit of /srv/one/file, and gives the process that runs it once that validates.
    fn holding(&self, project: &Project) -> (Running, String) {
        let Self(lab) = self;
        lab.shell("h1", "rm -f /tmp/worker; mkdir -p /srv/one; echo old >/srv/one/file");
        let validate = "sh -c 'echo $PPID >/tmp/pid; mv /tmp/pid /tmp/worker; sleep 600' %s";
        let task = format!("\n    - lineinfile: {{path: /srv/one/file, line: first, validate: \"{validate}\"}}");
        let mut running = play(lab, project, &task).spawn();
        running.wait_until("the validator to start", |_| lab.path("h1", "/tmp/worker").exists());
        (running, lab.shell("h1", "cat /tmp/worker"))
    }

    fn a_lost_agent_leaves_no_temporary_file(&self) {
        let (Self(lab), project) = (self, Project::new());
        let (mut running, worker) = self.holding(&project);
        let left = || lab.shell("h1", "ls -A /tmp | grep -c fleetplay-validation || true");
        assert_eq!(left(), "1");
        lab.shell("h1", &format!("kill -9 $(ps -o ppid= {worker})"));
        running.wait_until("the copy to go", |_| left() == "0");
    }

    fn a_killed_holder_frees_the_turn_and_leaves_nothing(&self) {
        let (Self(lab), first, second) = (self, Project::new(), Project::new());
        let (holder, worker) = self.holding(&first);
        let edit = |more: &str| {
            play(lab, &second, &format!("\n    - {{lineinfile: {{path: /srv/one/file, line: second}}, {more}}}"))
        };
        edit("check_mode: true").run().succeeds();
        let named = format!("its turn at /srv/one/file, which another job (pid {worker}) is changing");
        edit("timeout: 1").run().exits(2).says(&named);
        let mut waiter = edit("vars: {fleetplay_notice: 1}").spawn();
        waiter.wait_for(&named);
        lab.shell("h1", &format!("kill -9 {worker}"));
        waiter.finish().succeeds();
        holder.finish().exits(2);
        assert_eq!(lab.shell("h1", "cd /srv/one; ls -A; cat file"), "file\nold\nsecond");
    }

    fn beside_a_squatter(&self, project: &Project, who: &str) -> Running {
        let Self(lab) = self;
        lab.shell("h1", &format!("runuser -u app python3 /opt/squat.py /etc/{who} {who} </dev/null &>/dev/null"));
        play(lab, project, &format!("\n    - copy: {{dest: /etc/{who}, content: new}}")).spawn()
    }
}

#[test]
fn jobs_take_turns_at_a_file() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    std::fs::write(lab.path("h1", "/opt/squat.py"), SQUATTER).unwrap();
    let (host, projects) = (Host(lab), [Project::new(), Project::new()]);
    let beside_the_mute = host.beside_a_squatter(&projects[0], "mute");
    host.beside_a_squatter(&projects[1], "listens").finish().succeeds().says("cannot write there");
    host.no_edit_is_lost();
    beside_the_mute.finish().succeeds().says("what holds the turn does not answer");
    host.a_lost_agent_leaves_no_temporary_file();
    host.a_killed_holder_frees_the_turn_and_leaves_nothing();
}
