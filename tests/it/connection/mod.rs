//! Reaching hosts, logging in and becoming somebody else.
//!
//! Most tests are tables. Each row is a name in an inventory, with the variables that make it a case of its own.

mod awkward;
mod becoming;
mod crowds;
mod host_keys;
mod install;
mod invisible;
mod logins;
mod programs;
mod routes;
mod without_agent;

use std::fs;

use serde_json::{Map, Value, json};

use crate::support::{Invocation, Lab, Project, Ran};

/// Starts another sshd on h1, for every loopback address. `settings` are lines of its configuration.
fn serve(lab: &Lab, port: u16, settings: &str) {
    let usual =
        "UsePAM yes\nAuthorizedKeysFile .ssh/authorized_keys /etc/ssh/lab_keys\nKexAlgorithms curve25519-sha256";
    let config = format!("{settings}\nListenAddress 0.0.0.0:{port}\nPidFile /run/sshd-{port}.pid\n{usual}\n");
    fs::write(lab.path("h1", &format!("/etc/ssh/{port}.conf")), config).unwrap();
    let start = format!("/usr/sbin/sshd -f /etc/ssh/{port}.conf -E /var/log/sshd-{port}.log");
    lab.shell("h1", &format!("{start}; until [ -s /run/sshd-{port}.pid ]; do sleep 0.01; done"));
}

/// The user and the credential of each login that such an sshd has accepted.
fn accepted(lab: &Lab, port: u16) -> Vec<String> {
    let log = fs::read_to_string(lab.path("h1", &format!("/var/log/sshd-{port}.log"))).unwrap();
    let lines = log.lines().filter_map(|line| line.strip_prefix("Accepted ")?.split_once(" from "));
    lines.map(|(who, rest)| format!("{who}{}", rest.split_once(" ssh2").unwrap().1)).collect()
}

/// The kind and the text of the public key in a file.
fn public_key(file: impl AsRef<std::path::Path>) -> String {
    fs::read_to_string(file).unwrap().split_whitespace().take(2).collect::<Vec<_>>().join(" ")
}

fn host_key(lab: &Lab, kind: &str) -> String {
    public_key(lab.path("h1", &format!("/etc/ssh/ssh_host_{kind}_key.pub")))
}

fn trust_every_address(lab: &Lab) {
    fs::write(lab.ssh_file("known_hosts"), format!("* {}\n", host_key(lab, "ed25519"))).unwrap();
}

fn on_controller(lab: &Lab, project: &Project, script: &str) -> String {
    lab.program(project, "bash", &["-ec", script]).run().succeeds().stdout
}

/// Writes rows.yml. `rows` maps names to variables; the host is h1 unless they say otherwise.
fn write_rows(project: &Project, rows: &Value) {
    project.write("rows.yml", json!({"all": {"hosts": rows, "vars": {"ansible_host": "h1"}}}).to_string());
}

/// A shell command for every row, not yet started.
fn asking(lab: &Lab, project: &Project, rows: &Value, command: &str) -> Invocation {
    write_rows(project, rows);
    lab.command(project, &["exec", "-i", "rows.yml", "all", "-m", "shell", "-a", command, "--tree", "answers"])
}

struct Answers(Map<String, Value>);

impl Answers {
    fn of(project: &Project, ran: &Ran) -> Self {
        let files = fs::read_dir(project.path("answers")).unwrap_or_else(|_| panic!("no answers\n{ran}"));
        let read = |file: fs::DirEntry| {
            (file.file_name().into_string().unwrap(), serde_json::from_slice(&fs::read(file.path()).unwrap()).unwrap())
        };
        Self(files.flatten().map(read).collect())
    }

    fn to(lab: &Lab, project: &Project, rows: &Value, command: &str) -> Self {
        Self::of(project, &asking(lab, project, rows, command).run())
    }

    #[track_caller]
    fn prints(&self, row: &str, stdout: &str) -> &Self {
        assert!(self.0[row]["stdout"] == stdout, "expected {row} to print {stdout:?}: {:#}", json!(self.0));
        self
    }

    #[track_caller]
    fn fails(&self, row: &str, text: &str) -> &Self {
        let message = self.0[row]["msg"].as_str().unwrap_or_default();
        assert!(message.contains(text), "expected {row} to fail with {text:?}: {:#}", json!(self.0));
        self
    }
}

const ORDINARY_PLAY: &str = r#"
- hosts: all
  gather_facts: false
  tasks:
    - copy: {src: bytes, dest: "/srv/drop/{{ inventory_hostname }}", mode: "0600"}
    - slurp: {src: "/srv/drop/{{ inventory_hostname }}"}
      register: back
    - shell: id -un; echo aside >&2; exit 3
      register: said
      failed_when: false
    - assert:
        quiet: true
        that:
          - "[said.stdout, said.stderr, said.rc] == [who, 'aside', 3]"
          - back.content | hash('sha1') == encoded_sha1
"#;

/// Every row must send and read back all kinds of bytes, and run a command as the user in its variable `who`.
#[track_caller]
fn plays_as_usual(lab: &Lab, project: &Project, rows: &Value) -> Ran {
    let bytes: Vec<u8> = (0..100_000_u32).map(|at| (at + at / 256) as u8).collect();
    project.write("bytes", &bytes);
    project.write("ordinary.yml", ORDINARY_PLAY);
    write_rows(project, rows);
    let rows = rows.as_object().unwrap();
    let host_of = |row: &Value| row["ansible_host"].as_str().unwrap_or("h1").to_owned();
    for drop in rows.values().map(|row| lab.path(&host_of(row), "/srv/drop")) {
        fs::create_dir_all(&drop).unwrap();
        fs::set_permissions(drop, std::os::unix::fs::PermissionsExt::from_mode(0o1777)).unwrap();
    }
    let encoded = format!("encoded_sha1={}", &on_controller(lab, project, "base64 -w0 bytes | sha1sum")[..40]);
    let mut ran = lab.run(project, &["run", "-i", "rows.yml", "ordinary.yml", "-e", &encoded]).succeeds();
    for (name, row) in rows {
        assert!(fs::read(lab.path(&host_of(row), &format!("/srv/drop/{name}"))).unwrap() == bytes, "{name}");
        ran = ran.recaps(name, "ok=4");
    }
    ran
}
