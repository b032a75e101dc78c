//! `fleetplay why`, and what a skipped task tells of its condition.

use crate::support::{Project, Ran};

const SITE: &str = "
- name: Web
  hosts: web
  vars:
    port: '{{ base + 80 }}'
    url: 'http://{{ ansible_fqdn | default(inventory_hostname) }}:{{ port }}'
    stamp: \"{{ lookup('pipe', 'touch ran') }}\"
  roles: [one, two]
  tasks:
    - {name: Probe, debug: {var: port}, vars: {port: 7}}
    - {name: Move, set_fact: {port: 9}, when: false}
    - {name: Look, command: 'true', register: looked}
";

fn project() -> Project {
    Project::new()
        .file("site.yml", SITE)
        .file("inv/1.ini", "[web]\nh port=4\n[web:vars]\nport=1\n")
        .file("inv/2.ini", "[web]\nh port=5\n")
        .file("inv/group_vars/all/a.yml", "port: 2\nbase: '{{ thousands * 1000 }}'\nthousands: 8\n")
        .file("inv/group_vars/all/b.yml", "\nport: 3\n")
        .file("host_vars/h.yml", "port: 6\n")
        .file("roles/one/defaults/main.yml", "port: 0\ncolour: red\n")
        .file("roles/one/tasks/main.yml", "- debug: {msg: 'one sees {{ colour }}'}\n")
        .file("roles/two/defaults/main.yml", "colour: blue\n")
        .file("roles/two/tasks/main.yml", "- include_vars: '{{ ansible_os_family }}.yml'\n")
        .file("roles/two/vars/Debian.yml", "colour: green\n")
}

fn why(project: &Project, args: &[&str]) -> Ran {
    project.run(&[&["why", "-i", "inv"], args].concat())
}

fn lines(ran: Ran) -> Vec<String> {
    ran.succeeds().stdout.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn every_definition_is_listed_and_the_winner_is_followed() {
    let expected = [
        "In the play \"Web\" (site.yml:2):",
        "On h, before any task has run, port is 8080",
        "19 set_fact or register site.yml:11 9 <- would win after \"Move\", if its `when` holds",
        "17 block or task vars site.yml:10 7 <- wins in \"Probe\"",
        "* 12 play vars site.yml:5 \"{{ base + 80 }}\" <- wins",
        "10 playbook host_vars host_vars/h.yml:1 6",
        "8 inventory host inv/2.ini:2 5",
        "8 inventory host inv/1.ini:2 4",
        "4 inventory group_vars (all) inv/group_vars/all/b.yml:2 3",
        "4 inventory group_vars (all) inv/group_vars/all/a.yml:1 2",
        "3 inventory group (web) inv/1.ini:4 1",
        "2 role defaults roles/one/defaults/main.yml:1 0",
        "It is made from:",
        "base is 8000 (inventory group_vars, inv/group_vars/all/a.yml:2: \"{{ thousands * 1000 }}\")",
        "thousands is 8 (inventory group_vars, inv/group_vars/all/a.yml:3)",
    ];
    let project = project();
    assert_eq!(lines(why(&project, &["h", "port", "site.yml"])), expected);
    assert_eq!(lines(why(&project, &["h", "port"]))[0], "On h, port is 6");
    let extra = lines(why(&project, &["h", "port", "site.yml", "-e", "port=a", "-e", "port=b"]));
    assert_eq!(extra[1], "On h, port is \"b\"");
    assert!(extra[3].ends_with("\"a\"") && extra[4].contains("loses even after"), "{extra:#?}");
}

#[test]
fn a_roles_own_default_wins_within_it() {
    let told = lines(why(&project(), &["h", "colour", "site.yml"]));
    assert!(told[1].ends_with("colour is \"blue\""), "{told:#?}");
    assert!(told[2].starts_with("18 include_vars roles/two/vars/Debian.yml:1 \"green\" <- would win if"), "{told:#?}");
    assert!(told[4].ends_with("\"red\" <- wins in the role one"), "{told:#?}");
}

#[test]
fn what_only_a_run_knows_is_said_and_nothing_is_run() {
    let project = project();
    why(&project, &["h", "url", "site.yml"]).succeeds().says("Only a run can know:\n  ansible_fqdn: facts once");
    why(&project, &["h", "looked.rc", "site.yml"]).succeeds().says("is known only in a run").says("site.yml:12");
    why(&project, &["h", "stamp", "site.yml"]).succeeds().says("takes a lookup");
    assert!(!project.path("ran").exists());
    why(&project, &["h", "prot", "site.yml"]).exits(1).says("did you mean `port`?");
    why(&project, &["g", "port"]).exits(1).says("no host 'g'");
    why(&project, &["h", "{{ port }}"]).exits(5).says("without braces");
    why(&project, &["localhost", "port", "site.yml"]).exits(1).says("no play");
}

fn with_secrets() -> Project {
    let plain = "db: {user: app, password: plain-one}\nlogin: '{{ (code ~ db.user) | b64encode }}'
digest: '{{ db.password | upper }}'\n";
    let project =
        project().file("group_vars/web/plain.yml", plain).file("group_vars/web/vault.yml", "code: q7z\npin2: 77\n");
    let project = project.file("pass", "vault-key").file("ansible.cfg", "[defaults]\nvault_password_file = pass\n");
    project.run(&["vault", "encrypt", "group_vars/web/vault.yml"]).succeeds();
    project
}

#[test]
fn secrets_and_what_is_made_from_them_are_masked() {
    let project = with_secrets();
    for name in ["db", "db.password", "login", "digest", "code", "pin2"] {
        let ran = why(&project, &["h", name]).succeeds().says("********");
        ran.never_says("q7z").never_says("plain-one").never_says("PLAIN-ONE").never_says("cTd6").never_says("77");
    }
    why(&project, &["h", "db"]).says("\"user\": \"app\"");
    why(&project, &["h", "login", "--show-secrets"]).says("cTd6YXBw").says("code is \"q7z\"");
}

#[test]
fn with_v_a_skipped_task_shows_what_its_condition_read() {
    let tasks = "
- hosts: web
  gather_facts: false
  tasks:
    - {command: echo unlogged, register: hidden, no_log: true}
    - {debug: , when: [true, 'port > 99 or nothing is defined or item.key == 1'], loop: [{key: k}], register: out}
    - {debug: , when: 'hidden.stdout == login or db.password == 1'}
    - {debug: , when: 'thousands == 1', no_log: true}
    - {assert: {that: \"'read' not in out | string\"}}
";
    let project = with_secrets().file("site.yml", tasks);
    let run =
        |flags: &[&str]| project.run(&[&["run", "-i", "inv", "-c", "local", "site.yml"], flags].concat()).succeeds();
    run(&[]).never_says("port is");
    let ran = run(&["-v"]).says("\n  port is 6\n  nothing is undefined\n  item.key is \"k\"\n");
    let ran = ran.says("hidden.stdout is \"********\"\n  login is \"********\"\n  db.password is \"********\"");
    ran.never_says("unlogged").never_says("thousands is");
}

#[test]
fn a_secret_is_followed_through_computed_names_and_other_files() {
    let detours = r#"
by_lookup: "{{ lookup('vars', 'co' ~ 'de') | upper }}"
by_host: "{{ hostvars[groups.web | first].code | upper }}"
by_extract: "{{ groups.web | map('extract', hostvars, 'code') | join | upper }}"
by_name: "{{ vars['co' ~ 'de'] | upper }}"
by_template: "{{ lookup('template', 'code.j2') }}"
by_file: "{{ lookup('file', 'group_vars/web/vault.yml') | upper }}"
by_error: "{{ {}[code | upper] }}"
as_key: "{{ table[code] }}"
table: {q7z: 1}
open: "{{ lookup('vars', 'thou' ~ 'sands') }}-{{ hostvars[groups.web | first].thousands }}"
"#;
    let names = ["by_lookup", "by_host", "by_extract", "by_name", "by_template", "by_file", "as_key"];
    let tasks = format!(
        "[{{hosts: web, gather_facts: false, tasks: [{{debug: , when: '[{}, open] == table[code]'}}]}}]",
        names.join(", ")
    );
    let project = with_secrets().file("group_vars/web/detours.yml", detours).file("code.j2", "{{ code | upper }}");
    for name in names.into_iter().chain(["by_error"]) {
        why(&project, &["h", name]).succeeds().never_says("Q7Z").never_says("q7z");
    }
    why(&project, &["h", "by_host", "--show-secrets"]).says("Q7Z");
    why(&project, &["h", "open"]).says("open is \"8-8\"");
    project.write("site.yml", tasks);
    let ran = project.run(&["run", "-i", "inv", "-c", "local", "site.yml", "-v"]).succeeds();
    ran.says("by_lookup is \"********\"").says("open is \"8-8\"").never_says("Q7Z").never_says("q7z");
}

#[test]
fn jinjas_own_names_are_explained() {
    let project = project();
    why(&project, &["h", "q"]).exits(1).says("nothing defines `q`").says("built-in");
    why(&project, &["h", "range", "-e", "range=wide"]).succeeds().says("range is \"wide\"");
    why(&project, &["h", "vars.port"]).succeeds().says("port is 6");
    why(&project, &["h", "hostvars"]).exits(5).says("stands for all variables");
    why(&project, &["h", "hostvars.g.port"]).exits(5).says("`fleetplay why g port`");
}
