//! Facts: the same as Ansible's, shown as a table, and never held up for long.

mod questions;

use serde_json::{Value, json};

use crate::support::{FLEETPLAY, Lab, LabOptions, Project, oracle};

/// A bridge, an alias, secondary addresses, default routes, mounts and local facts. The network is the lab's own.
const FURNISH: &str = r#"
ip link add br0 type bridge; ip link add v0 type veth peer name v-1; ip link set v-1 master br0
for link in br0 v0 v-1; do ip link set $link addrgenmode none; ip link set $link up; done
ip address add 10.9.0.2/24 brd + dev v0; ip address add 10.9.0.3/24 dev v0; ip address add 10.8.0.3/24 dev v0 label v0:1
ip address add fd00::2/64 dev v0 nodad; ip route add default via 10.9.0.1; ip -6 route add default via fd00::1
printf 'search a.example b.example\noptions ndots:2 rotate\n' >/etc/resolv.conf
mkdir -p /srv/{disk,part} /etc/ansible/facts.d; cd /etc/ansible/facts.d
mount -t tmpfs -o size=1m /dev/made-up /srv/disk; mkdir /srv/disk/in; mount --bind /srv/disk/in /srv/part
printf '[a]\nKey = 1\n' >ini.fact; printf '#!/bin/sh\necho [1, 2]' >run.fact; chmod +x run.fact
until [ $(cat /sys/class/net/{br0,v0,v-1}/operstate | grep -c up) = 3 ]; do sleep 0.1; done
"#;

const SAVE_FACTS: &str = r#"
- hosts: h1
  gather_facts: false
  tasks:
  - {setup: {}, remote_user: root, register: root}
  - {setup: {gather_subset: '!all,network'}, remote_user: app, register: app}
  - copy: {content: "{{ [root.ansible_facts, app.ansible_facts] | to_json }}", dest: /srv/facts.json}
    remote_user: root
"#;

/// Keeps only the type of what changes by the second, and sorts what Ansible has in no order.
fn steady(mut facts: Value) -> Value {
    let changing =
        "date_time loadavg uptime_seconds memfree_mb swapfree_mb memory_mb env/SSH_CLIENT env/SSH_CONNECTION";
    fn blank(value: &mut Value) {
        match value {
            Value::Object(fields) => fields.values_mut().for_each(blank),
            other => *other = json!(if other.is_string() { "a string" } else { "a number" }),
        }
    }
    for name in changing.split(' ') {
        facts.pointer_mut(&format!("/ansible_{name}")).map(blank);
    }
    for name in ["interfaces", "all_ipv4_addresses", "virtualization_tech_guest", "virtualization_tech_host"] {
        if let Some(Value::Array(items)) = facts.get_mut(format!("ansible_{name}")) {
            items.sort_by_key(Value::to_string);
        }
    }
    facts
}

#[test]
fn facts_equal_those_of_ansible() {
    let Some(oracle) = oracle() else { return };
    let Some(lab) = Lab::start(LabOptions::hosts(1).systemd()) else { return };
    lab.shell("h1", FURNISH);
    let project = Project::new().file("site.yml", SAVE_FACTS);
    let gather = |program: &std::path::Path, args: &[&str]| {
        lab.program(&project, program, args).env("ANSIBLE_PIPELINING", "1").run().succeeds();
        serde_json::from_str::<[Value; 2]>(&lab.shell("h1", "cat /srv/facts.json")).unwrap().map(steady)
    };
    let theirs = gather(&oracle.program("ansible-playbook"), &["site.yml"]);
    let ours = gather(FLEETPLAY.as_ref(), &["run", "site.yml"]);
    assert_eq!(theirs[0]["ansible_default_ipv4"]["gateway"], "10.9.0.1");
    let mut differences = Vec::new();
    for (theirs, ours) in theirs.iter().zip(&ours) {
        let names = [theirs, ours].into_iter().flat_map(|facts| facts.as_object().unwrap().keys());
        let differing = names.filter(|name| theirs.get(name) != ours.get(name));
        differences
            .extend(differing.map(|name| format!("{name}\n  Ansible: {}\n  ours: {}", theirs[name], ours[name])));
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

const DISCOVERY: &str = r#"
- hosts: h1
  gather_facts: false
  module_defaults: {setup: {gather_subset: "!all,!min,python"}}
  tasks:
    - {setup: , vars: {ansible_python_interpreter: /usr/bin/python3}}
    - {setup: , delegate_to: h2}
    - assert: {that: "'discovered_interpreter_python' not in ansible_facts | combine(hostvars.h2.ansible_facts)"}
    - {setup: , delegate_to: h2, delegate_facts: true}
    - {setup: {filter: ansible_python}, environment: {PATH: /opt/tool}}
    - raw: ln -s /usr/bin/python3.11 /usr/bin/python3.12
    - {setup: , register: later}
    - assert:
        that:
          - hostvars.h2.ansible_facts.discovered_interpreter_python == '/usr/bin/python3.11'
          - discovered_interpreter_python == '/usr/bin/python3.11'
          - ansible_facts.python.executable == '/usr/bin/python3.11'
          - "'discovered_interpreter_python' not in later.ansible_facts"
    - meta: clear_facts
    - {setup: , vars: {ansible_interpreter_python_fallback: [missing, python3]}}
    - assert: {that: discovered_interpreter_python == '/usr/bin/python3'}
    - raw: rm /usr/bin/python3.12
"#;

#[test]
fn facts_tell_which_python_was_found_just_when_ansibles_do() {
    let (Some(oracle), Some(lab)) = (oracle(), Lab::start(LabOptions::hosts(2))) else { return };
    lab.shell("h1", "mkdir /opt/tool; ln -s /usr/bin/python3.11 /opt/tool");
    let project = Project::new().file("site.yml", DISCOVERY);
    let ansible = lab.program(&project, oracle.program("ansible-playbook"), &["-i", "h1,h2", "site.yml"]);
    ansible.env("ANSIBLE_PIPELINING", "1").run().succeeds();
    lab.run(&project, &["run", "-i", "h1,h2", "site.yml"]).succeeds();

    let configured = lab.command(&project, &["exec", "-i", "h1,", "h1", "-m", "setup", "-a", "gather_subset=min"]);
    (configured.env("ANSIBLE_PYTHON_INTERPRETER", "/opt/tool/python3.11").run().succeeds())
        .says(r#""executable": "/opt/tool/python3.11""#)
        .never_says("discovered_interpreter_python");
}

#[test]
fn a_fleet_is_shown_as_a_table_or_as_json_and_needs_no_python() {
    let Some(lab) = Lab::start(LabOptions::hosts(2)) else { return };
    lab.shell("h2", "rm /usr/bin/python3*");
    let project = Project::new();
    let rows = |args: &[&str]| -> Vec<Vec<String>> {
        let table = lab.run(&project, args).succeeds().stdout;
        table.lines().map(|row| row.split_whitespace().map(String::from).collect()).collect()
    };
    let table = rows(&["facts"]);
    assert_eq!(table[0], ["HOST", "SYSTEM", "KERNEL", "ARCH", "CPUS", "MEMORY", "ADDRESS", "UPTIME"]);
    assert_eq!(table[2][..4].join(" "), lab.shell("h2", "echo h2 Debian $(cat /etc/debian_version) $(uname -r)"));
    assert_eq!(table[2][8], "127.1.0.3");
    assert_eq!(
        rows(&["facts", "--fact", "hostname,python.version.major"])[1..],
        [["h1", "h1", "3"], ["h2", "h2", "-"]]
    );

    let ran = lab.run(&project, &["facts", "h2", "--json", "-a", "filter=os_family"]).succeeds();
    assert_eq!(serde_json::from_str::<Value>(&ran.stdout).unwrap(), json!({"h2": {"ansible_os_family": "Debian"}}));
    lab.run(&project, &["facts", "-a", "gather_subset=elm"]).exits(2).says("Bad subset 'elm'");
}

#[test]
fn a_dead_mount_and_a_stuck_script_are_named_and_cost_no_other_fact() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let daemon = lab.shell(
        "h1",
        r"mkdir -p /srv/{source,dead,alive} /etc/ansible/facts.d; cd /etc/ansible/facts.d
        echo 1 >quick.fact; printf '#!/bin/sh\nsleep 7501' >stuck.fact; chmod +x stuck.fact
        bindfs /srv/source /srv/dead; pgrep bindfs; bindfs /srv/source /srv/alive",
    );
    lab.shell("h1", &format!("kill -STOP {daemon}"));
    let ran = lab.run(&Project::new(), &["facts", "--json", "-a", "gather_timeout=3"]).succeeds();
    let ran = ran.says("the mount /srv/dead (fuse from /srv/source) did not answer within 3s").says("stuck.fact");
    let facts = &serde_json::from_str::<Value>(&ran.stdout).unwrap()["h1"];
    let mount = |point: &str| facts["ansible_mounts"].as_array().unwrap().iter().find(|mount| mount["mount"] == point);
    assert!(mount("/srv/dead").unwrap().get("size_total").is_none(), "{ran}");
    assert!(mount("/srv/alive").unwrap()["size_total"].as_u64() > Some(0), "{ran}");
    assert_eq!(facts["ansible_local"]["quick"], 1);
    assert!(
        ["memtotal_mb", "interfaces", "virtualization_type"]
            .iter()
            .all(|name| !facts[format!("ansible_{name}")].is_null())
    );
    lab.shell("h1", "while pgrep -f 'sleep 750[1]|sta[t] -f'; do sleep 0.1; done");
}
