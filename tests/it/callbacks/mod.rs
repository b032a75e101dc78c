//! Callback and cache plugins, and the callbacks that are built in. tests/it/output compares their lines with Ansible's.

use fancy_regex::Regex;

use crate::support::{Project, oracle};

const RUN: [&str; 6] = ["run", "site.yml", "-c", "local", "-i", "web,"];

fn with_tasks(tasks: &str) -> Project {
    Project::new().file("site.yml", format!("- hosts: all\n  gather_facts: false\n  tasks: [{tasks}]"))
}

/// `body` has the lines of the class.
fn plugin(body: &str) -> String {
    let start = "import os, sys, time\nfrom ansible.plugins.callback import CallbackBase\n";
    format!("{start}class CallbackModule(CallbackBase):\n  {}\n", body.replace('\n', "\n  "))
}

/// It never closes its file.
fn audit(name: &str, more: &str) -> String {
    plugin(&format!(
        "{more}\ndef v2_playbook_on_stats(self, stats): self.file = open('{name}.txt', 'w'); self.file.write(str(stats.ok))"
    ))
}

#[test]
fn plugins_run_by_ansibles_rules() {
    let Some(_) = oracle() else { return };
    let needs_enabling = "CALLBACK_NEEDS_ENABLED = True";
    let project = with_tasks("ping: ")
        .file("callback_plugins/beside.py", audit("beside", ""))
        .file("shared/below/on_path.py", audit("on_path", ""))
        .file("shared/timer.py", audit("timer", needs_enabling))
        .file("shared/off.py", audit("off", needs_enabling))
        .file("shared/screen.py", audit("screen", "CALLBACK_TYPE = 'stdout'"))
        .file("ansible.cfg", "[defaults]\ncallback_plugins = shared\ncallbacks_enabled = timer\n");
    let have_run = || {
        let has_run = |name: &&str| std::fs::remove_file(project.path(&format!("{name}.txt"))).is_ok();
        ["beside", "on_path", "timer", "off", "screen"].into_iter().filter(has_run).collect::<Vec<_>>()
    };
    project.run(&RUN).succeeds().recaps("web", "ok=1").never_says("PLAYBOOK RECAP").never_says("cannot run");
    assert_eq!(project.read("on_path.txt"), "{'web': 1}");
    assert_eq!(have_run(), ["beside", "on_path", "timer"]);

    let ad_hoc = || project.command(&["exec", "web", "-i", "web,", "-c", "local", "-m", "ping"]);
    ad_hoc().run().succeeds();
    project.run(&[&["plan"], &RUN[1..]].concat()).succeeds();
    assert_eq!(have_run(), [""; 0]);
    ad_hoc().env("ANSIBLE_LOAD_CALLBACK_PLUGINS", "1").run().succeeds().says("web | SUCCESS");
    assert_eq!(have_run(), ["on_path", "timer"]);
}

#[test]
fn a_faulty_plugin_is_named_and_harms_neither_the_run_nor_the_others() {
    let Some(_) = oracle() else { return };
    let on_ok = |statement: &str| plugin(&format!("def v2_runner_on_ok(self, result): {statement}"));
    let on_play = |statement: &str| plugin(&format!("def v2_playbook_on_play_start(self, play): {statement}"));
    let project = with_tasks("{ping: }, {debug: {var: steered}}")
        .file("callback_plugins/sound.py", audit("sound", ""))
        .file("callback_plugins/raises.py", on_ok("1 / 0"))
        .file("callback_plugins/dies.py", on_ok("os.kill(os.getpid(), 9)"))
        .file("callback_plugins/exits.py", on_play("sys.exit(3)"))
        .file("callback_plugins/steers.py", on_play("play.vars['steered'] = 1"))
        .file(
            "callback_plugins/sets.py",
            on_play("play._variable_manager._inventory.list_hosts('all')[0].vars['a'] = 1"),
        )
        .file("callback_plugins/hushed.py", "import absent")
        .file("callback_plugins/broken.py", "import absent");
    let run = project.command(&RUN).env("ANSIBLE_CALLBACKS_ENABLED", "no.such.one");
    (run.env("FLEETPLAY_IGNORE_WARNINGS", "hushed").run().succeeds().recaps("web", "ok=2"))
        .says("'raises' failed in v2_runner_on_ok: division by zero")
        .says("'dies' crashed: Python was ended by SIGKILL")
        .says("'exits' called sys.exit in v2_playbook_on_play_start")
        .says("'steers' changes a play, which has no effect")
        .says("'sets' changes a host's variables, which has no effect")
        .says("'broken' cannot run: No module named 'absent'")
        .says("'no.such.one' cannot run")
        .never_says("'sound' changes")
        .never_says("hushed");
    assert_eq!(project.read("sound.txt"), "{'web': 2}");
}

#[test]
fn a_plugin_that_hangs_is_left_behind() {
    let Some(_) = oracle() else { return };
    let project = with_tasks("{wait_for: {path: '{{ playbook_dir }}/hung'}}, {ping: }").file(
        "callback_plugins/hangs.py",
        plugin("def v2_playbook_on_start(self, _): open('hung', 'w'); time.sleep(600)"),
    );
    let ran = project.command(&RUN).env("FLEETPLAY_CALLBACK_WAIT", "1").run();
    ran.succeeds().recaps("web", "ok=2").says("'hangs' was ended with 8 events to go: it was stuck for over 1s");
}

#[test]
fn the_console_returns_when_the_plugin_in_its_place_is_lost() {
    let Some(_) = oracle() else { return };
    let dies = plugin(
        "CALLBACK_TYPE = 'stdout'\ndef v2_playbook_on_start(self, _): print('mine\\x1b]0;title\\x07'); os._exit(1)",
    );
    let project = with_tasks("{wait_for: {path: '{{ playbook_dir }}/go'}}, {name: Later, ping: }")
        .file("callback_plugins/dies.py", dies);
    let mut running = project.command(&RUN).env("ANSIBLE_STDOUT_CALLBACK", "dies").spawn();
    running.wait_for("'dies' crashed");
    project.write("go", "");
    running.finish().succeeds().says("mine\n").says("TASK [Later]").recaps("web", "ok=2");
}

#[test]
fn neither_a_plugin_nor_the_log_gets_a_secret() {
    let Some(_) = oracle() else { return };
    let tasks =
        "{command: 'echo {{ item }} hidden-argument', loop: [hidden-item], no_log: true, vars: {a: hidden-variable}},
        {command: 'echo {{ ansible_password }} in-clear'}";
    let spy = "def v2_on_any(self, *args, **_):
  for it in args: print(getattr(it, '_result', ''), getattr(it, '_task_fields', ''), getattr(it, 'args', ''), file=open('seen', 'a'))";
    let project = with_tasks(tasks).file("callback_plugins/spy.py", plugin(spy));
    let run =
        project.command(&[&RUN[..], &["-v", "--show-secrets", "-e", "ansible_password=hidden-password"]].concat());
    run.env("ANSIBLE_LOG_PATH", "log").run().succeeds().says("hidden-password");
    for text in ["seen", "log"].map(|file| project.read(file)) {
        assert!(text.contains("******** in-clear") && text.contains("censored") && !text.contains("hidden-"), "{text}");
    }
}

#[test]
fn a_typical_configuration_gives_no_warning_and_needs_no_python() {
    let configuration = "[defaults]
stdout_callback = yaml\nbin_ansible_callbacks = True\ncallbacks_enabled = timer, ansible.posix.profile_tasks
log_path = ansible.log\njinja2_extensions = jinja2.ext.do, jinja2.ext.loopcontrols\nretry_files_enabled = False
fact_caching = jsonfile\nfact_caching_connection = facts\nremote_tmp = /tmp\ninterpreter_python = auto_silent
[ssh_connection]\npipelining = True\ncontrol_path = /tmp/%%h\n[callback_profile_tasks]\ntask_output_limit = 1\n";
    let project = with_tasks("{ping: }, {name: Slow, command: sleep 0.5}").file("ansible.cfg", configuration);
    let ran = project.command(&RUN).env("FLEETPLAY_PYTHON", "/bin/false").run().succeeds().never_says("WARNING");
    let stamp = r"\w+ \d\d \w+ \d{4}  [\d:]{8} [+-]\d{4} \(0:00:[\d.]{6}\) {7}0:00:[\d.]{6} \*+ \n";
    let end = format!(r"minutes, \d+ seconds\n\n\nTASKS RECAP \*+\n{stamp}={{79}} \n\w+ -+ [\d.]+s\n$");
    let entry = r"(?m)^[\d-]{10} [\d:]{8},\d{3} p=\d+ u=\S+ n=ansible INFO\| changed: \[web\]$".to_owned();
    for (pattern, text) in [
        (format!(r"TASK \[Slow\] \*+\n{stamp}"), &ran.stdout),
        (end, &ran.stdout),
        (entry, &project.read("ansible.log")),
    ] {
        assert!(Regex::new(&pattern).unwrap().is_match(text).unwrap(), "{pattern}\n{text}");
    }
    project.command(&RUN).env("ANSIBLE_LOG_PATH", "no/folder").run().succeeds().says("cannot write the log");
}

#[test]
fn a_cache_plugin_keeps_facts_and_one_that_fails_is_named() {
    let Some(oracle) = oracle() else { return };
    let configuration = "[defaults]\nfact_caching = community.general.yaml\nfact_caching_connection = facts\n";
    let project = with_tasks(
        "{set_fact: {count: '{{ count | default(0) + 1 }}', cacheable: true}}, {debug: {msg: 'run {{ count }}'}}",
    )
    .file("ansible.cfg", configuration);
    project.run(&RUN).succeeds().says("run 1");
    project.program(oracle.program("ansible-playbook"), &RUN[1..]).run().succeeds().says("run 2");
    project.run(&RUN).succeeds().says("run 3");
    project.run(&[&RUN[..], &["--flush-cache"]].concat()).succeeds().says("run 1");
    let ran = project.command(&RUN).env("ANSIBLE_CACHE_PLUGIN", "absent").run();
    ran.succeeds().says("run 1").says("the fact cache `absent` failed");
}

#[test]
fn a_plugin_that_is_at_work_is_waited_for() {
    let Some(_) = oracle() else { return };
    let works = "def v2_runner_on_ok(self, _):\n  for _ in range(30): open('site.yml').read(); time.sleep(0.1)";
    let project = with_tasks("ping: ").file("callback_plugins/works.py", audit("works", works));
    project.command(&RUN).env("FLEETPLAY_CALLBACK_WAIT", "2").run().succeeds().never_says("was ended");
    assert_eq!(project.read("works.txt"), "{'web': 1}");
}

#[test]
fn jsonfile_has_the_format_of_the_level() {
    let configuration = "[defaults]\nfact_caching = jsonfile\nfact_caching_connection = facts\n";
    let project = with_tasks("{debug: {msg: 'rack {{ rack }}'}}").file("ansible.cfg", configuration);
    project.write("facts/web", r#"{"rack": 7}"#);
    project.run(&[&RUN[..], &["--compat", "2.16"]].concat()).succeeds().says("rack 7");
    project.run(&RUN).exits(2);
}

#[test]
fn meta_is_one_task_for_all_hosts_and_an_action_that_needs_its_callback_is_refused() {
    let Some(_) = oracle() else { return };
    let tells = plugin("def v2_playbook_on_task_start(self, task, is_conditional): print('starts', task._uuid)");
    let project = with_tasks("{meta: flush_handlers}, {ara_record: {key: a, value: b}}")
        .file("callback_plugins/tells.py", tells)
        .file("action_plugins/ara_record.py", "");
    let ran = project.run(&[&RUN[..], &["-i", "other,"]].concat()).exits(2).says("'ara_record' is not supported");
    let starts: Vec<_> = ran.stdout.lines().filter(|line| line.starts_with("starts ")).collect();
    assert!(matches!(starts[..], [first, second, third] if first == second && second != third), "{starts:?}");
}
