//! Many hosts, and the limits of sshd and of the controller.

use std::fs;

use serde_json::json;

use super::{accepted, serve, trust_every_address};
use crate::support::{Lab, LabOptions, Project};

/// Hosts 127.2.0.1 and up, which all lead to h1's sshd on port 2300, each by a connection of its own.
fn crowd(lab: &Lab, count: usize, play: &str) -> Project {
    serve(lab, 2300, "UsePAM no");
    trust_every_address(lab);
    fs::write(lab.ssh_file("config"), "Host bastion\n HostName h1\n Port 2301\nHost 127.*\n Port 2300\n").unwrap();
    lab.shell("h1", "usermod -s /bin/sh root");
    let hosts: String = (0..count).map(|n| format!("127.2.{}.{}\n", n / 250, n % 250 + 1)).collect();
    let project = Project::new().file("hosts", hosts).file("play.yml", play);
    lab.run(&project, &["exec", "-i", "hosts", "127.2.0.1", "-m", "ping"]).succeeds();
    project
}

const PING: &str = "- {hosts: all, gather_facts: false, serial: 50, tasks: [ping: , ping: ]}";

#[test]
fn hosts_behind_a_busy_bastion_share_it_or_take_turns() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let project = crowd(&lab, 50, PING);
    serve(&lab, 2301, "MaxStartups 3");
    let run = |limit: &str, variables: serde_json::Value| {
        let ran = lab.run(&project, &["run", "-i", "hosts", "play.yml", "-l", limit, "-e", &variables.to_string()]);
        ran.succeeds().stdout.matches("ok=2").count()
    };
    assert_eq!(run("all", json!({"ansible_ssh_common_args": "-J bastion"})), 50);
    assert_eq!(accepted(&lab, 2301).len(), 1);

    let own_login = "-o ProxyCommand='ssh bastion busybox nc %h %p'";
    assert_eq!(run("all[0:11]", json!({"ansible_ssh_common_args": own_login})), 12);
    assert_eq!(accepted(&lab, 2301).len(), 13);

    // Twenty names for the server itself.
    let named = "-p 2301 -o HostName=h1";
    assert_eq!(run("all[0:19]", json!({"ansible_ssh_args": named})), 20);
    assert_eq!(accepted(&lab, 2301).len(), 33);
}

#[test]
fn hundreds_of_hosts_can_delegate_to_one() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let play = "
- hosts: all
  gather_facts: false
  tasks: [{shell: 'echo {{ inventory_hostname }} >>/came', delegate_to: h1}]";
    let project = Project::new().file("hosts", "n[1:250]").file("play.yml", play);
    lab.run(&project, &["run", "-i", "hosts", "play.yml"]).succeeds();
    assert_eq!(
        lab.shell("h1", "sort -u /came | wc -l; wc -l </came; grep -c Accepted /var/log/sshd.log"),
        "250\n250\n1"
    );
}

#[test]
fn more_hosts_than_descriptors_are_served_and_none_twice() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let project = crowd(&lab, 500, PING);
    let limited = lab.command(&project, &["run", "-i", "hosts", "play.yml"]).under(&["prlimit", "--nofile=256:256"]);
    assert_eq!(limited.within(600).run().succeeds().stdout.matches("ok=2").count(), 500);
    assert_eq!(accepted(&lab, 2300).len(), 1 + 500);
}

#[test]
fn logins_that_hang_on_their_files_hold_up_no_other_host() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let project = Project::new();
    nix::unistd::mkfifo(&project.path("never"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    let mut rows = json!({});
    // More than there are threads for connections.
    for number in 0..=std::thread::available_parallelism().unwrap().get() {
        let arguments = format!("-o CertificateFile=never -o SetEnv=ROW={number}");
        rows[format!("stuck{number}")] = json!({"ansible_ssh_extra_args": arguments});
    }
    rows["healthy"] = json!({});
    super::asking(&lab, &project, &rows, "sleep 2").spawn().wait_for("healthy | CHANGED");
}
