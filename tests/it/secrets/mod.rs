//! What is kept from which eyes, and what is left whole for programs.

mod crossing;

use crate::support::{Project, Ran};

const RUN: [&str; 6] = ["run", "site.yml", "-c", "local", "-i", "web,"];

fn with_tasks(tasks: &str) -> Project {
    Project::new().file("site.yml", format!("- hosts: all\n  gather_facts: false\n  tasks:{tasks}"))
}

fn run(project: &Project, more: &[&str]) -> Ran {
    project.run(&[&RUN[..], more].concat())
}

fn recorded(project: &Project) -> Ran {
    project.program("sh", &["-c", "cat ~/.local/state/fleetplay/runs/*/events.jsonl"]).run()
}

#[test]
fn a_registered_line_is_shown_only_if_its_task_goes_on_or_ends_badly() {
    let project = with_tasks(
        "
    - {shell: 'echo pro$0gress; until [ -e go ]; do sleep .05; done; echo ans$0wer', register: good}
    - {shell: 'sleep 1.1; echo tol$0erated; exit 1', register: r, failed_when: false}
    - {shell: 'sleep 1.1; echo rea$0son', register: r, failed_when: true, ignore_errors: true}
    - {shell: 'sleep 1.1; echo un$0read'}
    - assert: {that: good.stdout_lines | length == 2}",
    );
    project.write("site.yml", project.read("site.yml").replace("$0", "\"\""));
    let mut running = project.command(&RUN).spawn();
    running.wait_for("web | progress");
    project.write("go", "");
    running.finish().succeeds().says("web | reason").says("web | unread").never_says("answer").never_says("tolerated");
    recorded(&project).says("progress").never_says("answer").never_says("tolerated");
    run(&project, &["--live", "always"]).says("web | answer");
}

#[test]
fn a_notice_waits_for_a_registered_line_too() {
    let project = with_tasks("\n    - {shell: 'while [ ! -e go ]; do echo tick; sleep .05; done', register: r}");
    let mut running = project.command(&[&RUN[..], &["--notice", "0.5"]].concat()).spawn();
    running.wait_for("still running");
    project.write("go", "");
    running.finish().succeeds().never_says("last output");
}

#[test]
fn what_is_plainly_a_credential_is_masked_in_live_lines_and_notices() {
    let project = with_tasks(
        "
    - shell: cat said; sh -c 'while :; do :; done' enrol --token \"$(cat token)\"
      timeout: 2
      register: r
      ignore_errors: true
    - assert: {that: \"'hunter2' in r.stdout\"}",
    )
    .file("said", "DB_PASSWORD=hunter2\n")
    .file("token", "abc123");
    let ran =
        run(&project, &["--notice", "1"]).succeeds().says("| DB_PASSWORD=********").says("enrol --token ********");
    ran.never_says("hunter2").never_says("abc123");
    recorded(&project).never_says("abc123");
    run(&project, &["--show-secrets"]).says("--token abc123");
}

#[test]
fn a_plan_has_neither_password_hashes_nor_private_keys() {
    let project = with_tasks(
        "
    - lineinfile: {path: '{{ playbook_dir }}/etc/shadow', line: 'bob:*:1::::::'}
    - lineinfile: {path: users, line: bob}
    - copy: {src: new.pem, dest: old.pem}
    - copy: {content: \"in the open\\n\", dest: plain}",
    )
    .file("etc/shadow", "ann:Zq7oldcrypt:1::::::\n")
    .file("users", "ann:$6$salt$Zq7hash\n")
    .file("new.pem", "-----BEGIN PRIVATE KEY-----\nZq7new\n")
    .file("old.pem", "Zq7old\n");
    let ran = project.run(&[&["plan"], &RUN[1..]].concat()).succeeds().says("4 to change").says("+in the open");
    ran.says("password hashes or a private key").never_says("Zq7");
    recorded(&project).never_says("Zq7");
}

#[test]
fn what_programs_read_is_never_masked() {
    let project = with_tasks(
        "
    - set_stats: {data: {folder: /var/lib/mysql/backup}}
    - set_fact: {folder: /var/lib/mysql/backup, cacheable: true}
    - debug: {var: folder}",
    )
    .file("hosts", "web ansible_connection=local ansible_password=mysql folder=/var/lib/mysql/backup")
    .file("ansible.cfg", "[defaults]\ninventory = hosts\nfact_caching = jsonfile\nfact_caching_connection = facts")
    .file("artifacts/job_events/.keep", "");
    let awx = project.command(&["run", "site.yml"]).env("ANSIBLE_STDOUT_CALLBACK", "awx_display");
    awx.env("AWX_ISOLATED_DATA_DIR", project.path("artifacts")).run().succeeds().says("/var/lib/********/backup");
    project.run(&["exec", "web", "-a", "echo {{ folder }}", "--tree", "tree"]).succeeds().never_says("mysql");
    project.run(&["inventory", "--list"]).says("/var/lib/mysql/backup");
    for script in ["grep -h artifact_data artifacts/job_events/*", "cat facts/*", "cat tree/web"] {
        project.program("sh", &["-c", script]).run().says("/var/lib/mysql/backup");
    }
}

#[test]
fn a_resume_neither_makes_a_second_password_nor_repeats_an_item_that_has_become_secret() {
    let project = with_tasks(
        "
    - {name: Make, set_fact: {made: \"{{ lookup('password', '/dev/null') }}\"}}
    - {shell: 'test {{ item }} = first -o -e go && echo {{ item }} >>log', loop: [first, second]}
    - copy: {content: '{{ made }}', dest: password}",
    );
    run(&project, &[]).exits(2);
    project.write("go", "");
    project.run(&["resume", "-e", "some_password=first"]).exits(2).says("--rerun 'Make'");
    assert_eq!(project.read("log"), "first\nsecond\n");
    project.run(&["resume", "--rerun", "Make", "-e", "some_password=first"]).succeeds();
}

#[test]
fn a_handler_with_a_secret_in_its_name_is_found_again_and_no_other() {
    let project = with_tasks(
        "
    - {command: echo, changed_when: again is undefined, notify: 'Restart {{ one_token }}'}
    - command: test -e go
  handlers:
    - {name: 'Restart {{ one_token }}', shell: echo one >>log}
    - {name: 'Restart {{ other_token }}', shell: echo other >>log}",
    );
    let tokens = "-eone_token=mysql other_token=nginx";
    run(&project, &[tokens]).exits(2);
    project.program("sh", &["-c", "find ~/.local/state -type f -exec cat {} +"]).run().never_says("mysql");
    project.write("go", "");
    project.run(&["resume", tokens]).succeeds();
    run(&project, &[tokens, "-eagain=1"]).succeeds().never_says("an earlier run");
    assert_eq!(project.read("log"), "one\n");

    std::fs::remove_file(project.path("go")).unwrap();
    run(&project, &[tokens]).exits(2);
    project.write("go", "");
    run(&project, &[tokens, "-eagain=1", "--pending-handlers"]).succeeds();
    run(&project, &[tokens, "-eagain=1"]).succeeds().never_says("an earlier run");
    assert_eq!(project.read("log"), "one\none\n");
}

#[test]
fn output_within_the_cap_is_whole_and_a_cut_is_told_under_no_log() {
    let project = with_tasks(
        r#"
    - {shell: 'head -c 1100000 /dev/zero | tr "\\0" "\\1"', register: r, no_log: true}
    - {shell: yes | head -c 2200000, register: lines}
    - assert: {that: [r.stdout | length == 1100000, lines.stdout_lines | length == 1100000]}
    - {name: Export, command: seq 1000, no_log: true, vars: {fleetplay_capture: 100}}"#,
    );
    let ran = run(&project, &[]).succeeds().says("\"Export\" on web: stdout was truncated: of 3893 bytes");
    assert_eq!(ran.output().matches("truncated").count(), 1);
}

#[test]
fn a_team_sets_live_and_the_limits_once() {
    let project = with_tasks("\n    - {command: seq 1000}").file(
        "ansible.cfg",
        "[fleetplay]\nlive = always\ncapture = 100\nbudjet = 1h\n[defaults]\nfleetplay_live = never\n",
    );
    let ran = run(&project, &[]).succeeds().says("web | 1\n").says("truncated");
    ran.says("`budjet` is no setting").says("ansible.cfg:4").says("did you mean `budget`?");
    let with = |name, value, more: &[&str]| project.command(&[&RUN[..], more].concat()).env(name, value).run();
    with("FLEETPLAY_LIVE", "Never", &[]).succeeds().never_says("web |");
    with("FLEETPLAY_LIVE", "", &[]).says("web | 1\n").says("`defaults.fleetplay_live` is no setting");
    with("FLEETPLAY_CAPTURE", "1M", &[]).succeeds().never_says("truncated");
    with("FLEETPLAY_LIVE", "never", &["--live", "always"]).says("web | 1\n");
    with("FLEETPLAY_LIVE", "always", &["--live", "always", "-e", "fleetplay_live=never"]).never_says("web |");
    with("FLEETPLAY_STALL", "soon", &[]).exits(5).says("`FLEETPLAY_STALL` must be a time");
    with("FLEETPLAY_NOTISE", "1", &[]).says("did you mean `FLEETPLAY_NOTICE`?");
    run(&project, &["-e", "fleetplay_live=often"]).exits(2).says("must be auto, always or never");
}

#[test]
fn a_misspelt_variable_of_ours_gets_a_warning_wherever_it_is_set() {
    let project =
        with_tasks("\n    - {set_fact: fleetplay_notices=1, vars: {fleetplay_stal: 1, fleetplay_version: 2}}")
            .file("hosts", "web fleetplay_reconect=5 fleetplay_stall=0");
    let ran = run(&project, &["-i", "hosts", "-e", "fleetplay_budget_time=1"]).succeeds().says("site.yml:4");
    for meant in ["notice", "stall", "reconnect", "budget"] {
        assert_eq!(ran.output().matches(&format!("did you mean `fleetplay_{meant}`?")).count(), 1, "{meant}\n{ran}");
    }
    ran.never_says("`fleetplay_version`");
}

#[test]
fn secrets_can_be_registered_and_masked_by_filters() {
    let project = with_tasks(
        r#"
    - set_fact: {word: "{{ ('tiger' ~ 'lily') | register_secret }}"}
    - assert:
        that:
          - word | length == 9
          - ('a ' ~ word) | mask_secrets == 'a $REDACTED$' and word | mask_secrets(mask_placeholder='x') == 'x'
          - 7 | register_secret(validation_action='ignore') == 7
    - debug: {msg: "{{ ' ' | register_secret }}"}"#,
    );
    run(&project, &["-v"])
        .exits(2)
        .recaps("web", "ok=2")
        .says("must be a string that is not blank")
        .never_says("tigerlily");
}

#[test]
fn what_only_resembles_a_secret_stays_readable() {
    let project = with_tasks(
        "
    - debug: {msg: '{{ secret_namespace }} {{ update_password }} {{ compass }} {{ db_password_2 }}'}
    - debug: {msg: \"{{ {'port': pin, 'other': 15432, 'level': 'information'} | to_nice_json }}\"}
    - copy: {content: 'key $scheme:$host$uri$args;', dest: cache.conf}",
    );
    let typed = "-esecret_namespace=kube-system update_password=always compass=north db_password_2=Zq7abc pin=5432";
    let ran = run(&project, &["--diff", typed]).succeeds().says("kube-system always north ********");
    ran.says("15432").says("information").never_says(" 5432").says("+key $scheme");
}

#[test]
fn a_vault_that_is_read_as_a_file_is_masked_too() {
    let project = with_tasks(
        "
    - debug: {msg: \"{{ (lookup('file', 'data') | from_json).word }}\"}
    - copy: {src: conf, dest: copied}
    - command: cat copied",
    );
    let project = project.file("key", "opener").file("data", r#"{"word": "Zq7json"}"#).file("conf", "x=Zq7copied\n");
    project.run(&["vault", "encrypt", "--vault-password-file=key", "data", "conf"]).succeeds();
    run(&project, &["--vault-password-file=key", "--live=always"]).succeeds().says("| ********").never_says("Zq7");
}

#[test]
fn a_flood_that_is_held_back_loses_its_start_and_a_retry_masks_what_it_read() {
    let project = with_tasks(
        "
    - {shell: 'sleep 1.1; yes flood | head -c 6000000; echo rea\"\"son; false', register: r, ignore_errors: true}
    - {command: cat said, register: r, until: r.stdout == '', retries: 1, delay: 0, ignore_errors: true}",
    );
    run(&project.file("said", "token=Zq7"), &[]).succeeds().says("web | reason").says("r.stdout is \"token=********");
}
