//! Questions to a fleet whose hosts are all this machine, each with local facts of its own.

use serde_json::{Value as Json, json};

use crate::support::{Lab, LabOptions, Project, Ran};

const HOSTS: &str = "
a ansible_connection=local
b ansible_connection=local
c ansible_connection=local
[down]
d ansible_host=127.0.0.1 ansible_ssh_common_args='-o ProxyCommand=false'
";

fn fleet() -> Project {
    Project::new()
        .file("hosts", HOSTS)
        .file("a/app.fact", r#"{"version": "1.10", "size": 9, "note": "=1+1"}"#)
        .file("b/app.fact", r#"{"version": "1.9", "size": 10, "note": "a;b,\"c\"\u001b[31m"}"#)
        .file("c/app.fact", r#"{"version": "1.9", "size": -3}"#)
}

fn ask(project: &Project, flags: &[&str]) -> Ran {
    let own_facts = "fact_path={{ inventory_dir }}/{{ inventory_hostname }}";
    project.run(&[&["facts", "-i", "hosts", "-a", own_facts], flags].concat())
}

fn rows(ran: &Ran) -> Vec<String> {
    ran.stdout.lines().map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

fn json_of(ran: Ran) -> Json {
    serde_json::from_str(&ran.stdout).unwrap()
}

#[test]
fn hosts_are_filtered_sorted_and_grouped() {
    let project = fleet();
    let up = |flags: &[&str]| rows(&ask(&project, &[&["-l", "!down"], flags].concat()).succeeds());
    let large = up(&["--where", "ansible_local.app.size > 0", "--sort", "-local.app.size"]);
    assert_eq!(large, ["HOST LOCAL.APP.SIZE", "b 10", "a 9"]);
    assert_eq!(up(&["--fact", "local.app.version", "--sort", "local.app.version"])[1..], ["b 1.9", "c 1.9", "a 1.10"]);
    assert_eq!(up(&["--group-by", "local.app.version"])[1..], ["1.9 2 b, c", "1.10 1 a"]);
    assert_eq!(up(&["--where", "memtotal_mb < 1"]), ["None of the 3 hosts that answered matches."]);
    // A variable may stand for any fact.
    let flags = ["-e", "{is_big: '{{ ansible_local.app.size > 9 }}'}", "--where", "is_big", "--fact", "system"];
    assert_eq!(up(&flags)[1..], ["b Linux"]);
}

#[test]
fn what_cannot_be_answered_is_said() {
    let project = fleet();
    let ran = ask(&project, &["--fact", "kernal,local.app.verson"]).exits(4);
    assert!(rows(&ran)[4].starts_with("d unreachable: "), "{ran}");
    ran.says("did you mean `kernel`?").says("did you mean `local.app.version`?");
    ask(&project, &["a", "--where", "ansible_facts.memtotl_mb < 5"]).exits(5).says("did you mean `memtotal_mb`?");
    ask(&project, &["--where", "kernel =="]).exits(5).says("Syntax error").never_says("UNREACHABLE");
    let ran = ask(&project, &["a,c", "--where", "ansible_local.app.note != ''"]).succeeds();
    assert_eq!(rows(&ran.says("cannot be judged on c"))[1..], ["a =1+1"]);
    ask(&project, &["--compare", "a", "e"]).exits(5).says("'e' is none");
}

#[test]
fn cells_stay_text_and_json_keeps_its_shape() {
    let project = fleet();
    let csv = ask(&project, &["--csv", "--fact", "local.app.note,local.app.size"]).exits(4).stdout;
    let lines: Vec<_> = csv.lines().collect();
    assert_eq!(lines[0], r#""host","local.app.note","local.app.size","error""#);
    assert_eq!(lines[1..4], [r#""a","'=1+1","9","""#, r#""b","a;b,""c""","10","""#, r#""c","","-3","""#]);
    assert!(lines[4].starts_with(r#""d","","","unreachable: "#), "{csv}");
    let picked = json_of(ask(&project, &["a,d", "--json", "--fact", "system,local.app.size"]).exits(4));
    assert_eq!(picked, json!({"a": {"ansible_system": "Linux", "ansible_local": {"app": {"size": 9}}}}));
    let groups = json_of(ask(&project, &["b,c", "--json", "--group-by", "local.app.version"]).succeeds());
    assert_eq!(groups, json!([{"local.app.version": "1.9", "count": 2, "hosts": ["b", "c"]}]));
}

#[test]
fn only_what_is_asked_for_is_gathered() {
    let project = fleet().executable("a/tells.fact", "#!/bin/sh\ntouch \"$(dirname \"$0\")/ran\"; echo 1\n");
    ask(&project, &["a"]).succeeds();
    ask(&project, &["a", "--where", "ansible_facts.memtotal_mb > 1", "--group-by", "kernel"]).succeeds();
    assert!(!project.path("a/ran").exists());

    // Each fact that is asked for by name is found by the probes that are left.
    let all = json_of(ask(&project, &["a", "--json"]).succeeds());
    assert!(project.path("a/ran").exists());
    let names: Vec<_> = all["a"].as_object().unwrap().keys().filter(|name| name.starts_with("ansible_")).collect();
    let tasks = "- hosts: a\n  gather_facts: false\n  tasks:
    - {setup: {filter: '{{ item }}'}, loop: '{{ names }}', register: got, failed_when: item not in got.ansible_facts}";
    project.write("site.yml", tasks);
    project.run(&["run", "-i", "hosts", "site.yml", "-e", &json!({ "names": names }).to_string()]).succeeds();
}

#[test]
fn hosts_are_compared_with_each_other_and_with_what_was_saved() {
    let project = fleet();
    let differing = rows(&ask(&project, &["--compare", "b", "c", "--fact", "local,kernel"]).succeeds());
    assert_eq!(differing, ["FACT b c", "local.app.note a;b,\"c\" -", "local.app.size 10 -3"]);

    ask(&project, &["a,b,c", "--save", "facts.json"]).succeeds().says("Saved the facts of 3 hosts");
    let saved = project.read("facts.json");
    assert!(saved.contains("memtotal_mb") && !saved.contains("PATH") && !saved.contains("uptime"), "{saved}");
    let since = |flags: &[&str]| ask(&project, &[&["--since", "facts.json", "--fact", "local"], flags].concat());
    since(&["a,b,c"]).succeeds().says("No change on 3 hosts");
    project.write("b/app.fact", r#"{"version": "2.0", "size": 10}"#);
    project.write("c/app.fact", r#"{"version": "2.0", "size": -3}"#);
    assert_eq!(
        rows(&since(&["a,b,c"]).succeeds())[1..],
        ["local.app.version 1.9 2.0 b, c", "local.app.note a;b,\"c\" - b"]
    );
    // A host that is not asked keeps its record.
    since(&["b", "--save", "facts.json"]).succeeds();
    assert_eq!(rows(&since(&["a,b,c"]).succeeds())[1..], ["local.app.version 1.9 2.0 c"]);
}

#[test]
fn a_saved_file_of_version_1_opens_and_no_other_file_is_taken_or_harmed() {
    let saved = include_str!("saved-1.json");
    let project = fleet()
        .file("old.json", saved)
        .file("cut.json", &saved[..100])
        .file("new.json", saved.replace("\"version\": 1,", "\"version\": 2,"))
        .file("other.json", "{}");
    let changes = rows(&ask(&project, &["a,b", "--since", "old.json"]).succeeds());
    assert_eq!(changes[1..], ["local.app.version 1.8 1.10 a", "(host) - new b", "(host) in the inventory gone z"]);
    ask(&project, &["--since", "old.json", "--fact", "kernel"]).exits(5).says("not among those that were saved");
    ask(&project, &["--since", "cut.json"]).exits(4).says("is damaged");
    ask(&project, &["--since", "new.json"]).exits(4).says("version 2");
    ask(&project, &["--since", "other.json"]).exits(4).says("is no file of");
    ask(&project, &["--save", "hosts"]).exits(1).says("is no file of");
    project.write("notes.json", r#"{"about": {"format": "fleetplay-facts"}}"#);
    ask(&project, &["--save", "notes.json"]).exits(1).says("is no file of");
    ask(&project, &["a", "--save", "cut.json", "--fact", "kernel"]).succeeds();
    ask(&project, &["d", "--save", "old.json"]).exits(4).says("left as it was");
    assert_eq!((project.read("hosts"), project.read("old.json")), (HOSTS.into(), saved.into()));
}

#[test]
fn a_pattern_that_matches_no_host_is_a_warning_as_in_ansible() {
    assert_eq!(ask(&fleet(), &["nope", "--json"]).succeeds().says("Could not match").stdout.trim(), "{}");
}

#[test]
fn packages_and_services_are_columns() {
    let Some(lab) = Lab::start(LabOptions::hosts(1).systemd()) else { return };
    let version = lab.shell("h1", "dpkg-query -Wf '${Version}' python3.11");
    let columns = "packages.python3.11,packages.bsah,services.systemd-journald";
    let ran = lab.run(&Project::new(), &["facts", "--fact", columns]).succeeds().says("did you mean `packages.bash`?");
    assert_eq!(rows(&ran)[1], format!("h1 {version} - running"));
}

#[test]
fn exec_folds_equal_answers_with_the_largest_group_first() {
    let ran = fleet().run(&["exec", "-i", "hosts", "all", "--group", "-m", "ping"]);
    let folded = ran.exits(4).stdout;
    assert!(folded.starts_with("3 hosts: a, b, c | SUCCESS => {"), "{folded}");
    assert!(folded.contains("1 host: d | UNREACHABLE! >>\nunreachable: "), "{folded}");
    let echo = "echo {{ 'odd' if inventory_hostname == 'a' else 'usual' }}";
    let folded = fleet().run(&["exec", "-i", "hosts", "a,b,c", "--group", "-a", echo]).succeeds().stdout;
    assert_eq!(folded, "2 hosts: b, c | CHANGED | rc=0 >>\nusual\n\n1 host: a | CHANGED | rc=0 >>\nodd\n");
}
