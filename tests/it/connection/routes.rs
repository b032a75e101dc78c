//! ssh_config: the same way as OpenSSH takes.

use std::fs;

use serde_json::json;

use super::{Answers, accepted, on_controller, serve, trust_every_address};
use crate::support::{Lab, LabOptions, Project};

/// Ends every file. Each jump host has a user of its own, so that sshd's log shows the way.
const COMMON: &str = "
Host outer\n  HostName 127.2.0.101\n  User deploy
Host inner\n  HostName 127.2.0.102\n  User app
Host *\n  Port 2300\n  KexAlgorithms curve25519-sha256\n";

/// The name to connect to, the file, and the users who log in on the way.
const FILES: &[(&str, &str, &str)] = &[
    ("web", "Host web\n HostName=127.2.0.1\n port 2301\nHost web\n HostName 127.2.0.9", "root"),
    ("db7", "Host db? !db7\n HostName 127.2.0.9\nHost d*\n HostName \"127.2.0.2\" # the others", "root"),
    ("3", "Host ?\n HostName 127.2.0.%h", "root"),
    ("Web", "Host web\n HostName 127.2.0.9\nHost Web\n HostName 127.2.0.4", "root"),
    ("web", "Host other\n Include HERE/other.inc\nHost web\n Include HERE/part-*.inc\n Port 2301", "root"),
    (
        "web",
        "Match host web exec false\n HostName 127.2.0.9\nMatch exec \"test %n = web\"\n HostName 127.2.0.6",
        "root",
    ),
    ("web", "Host web\n HostName 127.2.0.7\nMatch host 127.2.0.7 user root\n ProxyJump outer", "deploy root"),
    ("web", "Host web\n HostName 127.2.0.8\n ProxyJump outer,asker@inner:2301", "deploy asker root"),
    ("web", "Host web\n HostName 127.2.0.8\n ProxyJump inner\nHost inner\n ProxyJump outer", "deploy app root"),
    ("web", "Host web\n HostName 127.2.0.8\n ProxyJump none\nHost * !outer\n ProxyJump outer", "root"),
    (
        "web",
        "Host web\n HostName 127.2.0.8\n ProxyCommand ssh -F HERE/config -W %h:%p inner\n ProxyJump outer",
        "app root",
    ),
    ("web", "Host web\n ProxyCommand ssh -F HERE/config inner busybox nc 127.2.0.10 %p", "app root"),
    ("web", "Host web\n HostName 127.2.0.11\n IdentityFile HERE/key-%r-%n\n IdentitiesOnly yes", "root"),
    ("web", "Host web\n HostName 127.2.0.12\n User CORP\\ann", "CORP\\ann"),
    ("web", "Host web\n HostName 127.2.0.12\n User 'CORP\\\\ann'\n ProxyJump outer", "deploy CORP\\ann"),
];

#[test]
fn each_ssh_config_leads_where_openssh_goes() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let project = Project::new()
        .file("other.inc", "HostName 127.2.0.9\n")
        .file("part-1.inc", "HostName 127.2.0.5\nHost nobody\n")
        .file("part-2.inc", "HostName 127.2.0.9\n");
    serve(&lab, 2300, "ListenAddress 0.0.0.0:2301");
    trust_every_address(&lab);
    let key = on_controller(&lab, &project, "ssh-keygen -qt ecdsa -N '' -f key-root-web; cat key-root-web.pub");
    lab.shell("h1", &format!("echo '{key}' >>/etc/ssh/lab_keys"));
    lab.shell("h1", r"useradd -m ann; sed -i 's/^ann:/CORP\\ann:/' /etc/passwd /etc/shadow");
    let place = "echo $SSH_CONNECTION | cut -d' ' -f3-";

    for (name, file, users) in FILES {
        project.write("config", format!("{file}\n{COMMON}").replace("HERE", project.folder().to_str().unwrap()));
        let listing = lab.program(&project, "ssh", &["-F", "config", "-G", name]).run().succeeds().stdout;
        let setting = |keyword| listing.lines().find_map(|line| line.strip_prefix(keyword)).unwrap().trim();
        let route = format!("connecting to {}@{} port {},", setting("user "), setting("hostname "), setting("port "));

        let before = accepted(&lab, 2300).len();
        let reached = lab.program(&project, "ssh", &["-F", "config", name, place]).run().succeeds().stdout;
        let theirs = accepted(&lab, 2300).split_off(before);
        assert_eq!(
            theirs.iter().map(|login| login.split([' ', ':']).nth(2).unwrap()).collect::<Vec<_>>().join(" "),
            // sshd's log doubles a backslash.
            users.replace('\\', r"\\")
        );

        let inventory = format!("{name},");
        let flags = ["--ssh", "builtin", "--ssh-common-args", "-F config", "-vvv"];
        let ran =
            lab.run(&project, &[&["exec", "-i", &inventory, "all", "-m", "shell", "-a", place], &flags[..]].concat());
        ran.succeeds().says(&route).says(&reached);
        assert_eq!(accepted(&lab, 2300).split_off(before + theirs.len()), theirs, "{file}");
    }
}

#[test]
fn ssh_arguments_count_and_errors_name_the_hop() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    serve(&lab, 2300, "");
    serve(&lab, 2301, "AllowTcpForwarding no");
    trust_every_address(&lab);
    fs::write(lab.ssh_file("config"), format!("Host circle\n ProxyJump circle\nHost h1\n Port 2222\n{COMMON}"))
        .unwrap();
    let common = |arguments: &str| json!({"ansible_ssh_common_args": arguments});
    let rows = json!({
        "args": {"ansible_ssh_args": "-o ControlMaster=auto -o HostName=127.2.0.1 -p2300"},
        "extra": {"ansible_ssh_extra_args": "-o 'HostName 127.2.0.2'", "ansible_port": 2301},
        "jumping": common("-J outer"),
        "beyond_us": common("-o BindAddress=127.2.0.77"),
        "refused_option": {"ansible_ssh_common_args": "-o BindAddress=127.2.0.77", "fleetplay_ssh": "builtin"},
        "misspelt": common("-o Prot=22"),
        "dead_hop": common("-J outer,inner:9"),
        "dead_first_hop": common("-J outer:9,inner"),
        "locked_hop": common("-J nobody-there@outer"),
        "closed_hop": common("-J outer:2301"),
        "dead_end": {"ansible_ssh_common_args": "-J outer", "ansible_port": 9},
        "circle": {"ansible_host": "circle"},
        "bad_proxy": common("-o ProxyCommand='echo no way >&2'"),
        "odd_name": {"ansible_host": "h1;id"},
    });
    Answers::to(&lab, &Project::new(), &rows, "echo $SSH_CONNECTION | cut -d' ' -f1,3-")
        .prints("args", "127.0.0.1 127.2.0.1 2300")
        .prints("extra", "127.0.0.1 127.2.0.2 2301")
        .prints("jumping", "127.0.0.1 127.1.0.2 2222")
        .prints("beyond_us", "127.2.0.77 127.1.0.2 2222")
        .fails("refused_option", "cannot obey `bindaddress`")
        .fails("misspelt", "Bad configuration option: prot")
        .fails("dead_hop", "outer could not reach 127.2.0.102 port 9")
        .fails("dead_first_hop", "the jump host outer (127.2.0.101 port 9): Connection refused")
        .fails("locked_hop", "for nobody-there at the jump host outer")
        .fails("closed_hop", "outer could not reach h1 port 2222: not allowed")
        .fails("dead_end", "outer could not reach h1 port 9")
        .fails("circle", "can only be reached through itself")
        .fails("bad_proxy", "its proxy said: no way")
        .fails("odd_name", "not a valid host name");
}

#[test]
fn the_system_ssh_gives_the_same_guarantees() {
    let Some(lab) = Lab::start(LabOptions::hosts(1).relay()) else { return };
    let play = r#"
- hosts: h1
  gather_facts: false
  tasks:
    - shell: echo once >>/ran; echo half$((1))way; until [ -e /go ]; do sleep 0.1; done; echo over
      register: cut
    - assert: {that: "cut.stdout_lines == ['half1way', 'over']"}
    - shell: echo so far; sleep 612
      timeout: 1
      register: slow
      ignore_errors: true
    - assert: {that: "slow is failed and 'so far' in slow.stdout"}
"#;
    let project = Project::new().file("play.yml", play);
    fs::write(lab.ssh_file("config"), "Port 2223\nKexAlgorithms curve25519-sha256\n").unwrap();
    let flags = ["run", "play.yml", "--ssh", "system", "-u", "deploy", "-b", "--live", "always"];
    let mut running = lab.command(&project, &flags).spawn();
    running.wait_for("half1way");
    lab.cut();
    lab.shell("h1", "touch /go");
    running.finish().succeeds().recaps("h1", "ok=4 ignored=1");
    assert_eq!(lab.shell("h1", "cat /ran; pgrep -fx 'sleep 612' || true"), "once");
}
