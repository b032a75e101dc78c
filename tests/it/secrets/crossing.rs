//! Every source of a secret, in every use, against every place where it could turn up.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use fleetplay_context::Event;
use serde_json::{Value, json};

use crate::support::{Dice, FLEETPLAY, Invocation, Lab, LabOptions, Project, oracle};

/// Each kind of event, and its name in JSON, under which the playbook must bring it about. `None` if it has no text.
macro_rules! kinds {
    ($($kind:pat => $name:expr,)*) => {
        const KINDS: &[Option<&str>] = &[$($name),*];
        /// A new kind of event does not compile until it is listed.
        const _: fn(Event) = |event| match event { $($kind => {})* };
    };
}

kinds! {
    Event::RunStarted(_) => Some("run_started"),
    Event::PlaybookStarted { .. } => Some("playbook_started"),
    Event::PlayStarted { .. } => Some("play_started"),
    Event::BatchStarted(_) => Some("batch_started"),
    Event::NoHostsMatched => Some("no_hosts_matched"),
    Event::NoHostsLeft => None,
    Event::TaskStarted(_) => Some("task_started"),
    Event::AttemptStarted { .. } => Some("running"),
    Event::Output { .. } => Some("output"),
    Event::OutputDropped { .. } => None,
    Event::Notice { .. } => Some("notice"),
    Event::Waiting { .. } => Some("waiting"),
    Event::Said { .. } => Some("said"),
    Event::Retry(_) => Some("retry"),
    Event::CutShort(_) => Some("cut_short"),
    Event::Diagnosis { .. } => Some("diagnosis"),
    Event::Finished(_) => Some("result"),
    Event::Included { .. } => Some("included"),
    Event::HandlerNotified { .. } => Some("handler_notified"),
    Event::Detail { .. } => Some("detail"),
    Event::Printed { .. } => None,
    Event::Warning(_) => Some("warning"),
    Event::Deprecation(_) => Some("deprecation"),
    Event::Error(_) => Some("error"),
    Event::Stopping => None,
Event::Held(_) => Some("held"),
Event::Steered(_) => None,
Event::Paused { .. } => None,
    Event::Recap { .. } => Some("recap"),
    Event::Resumable { .. } => Some("resumable"),
    Event::RunEnded { .. } => Some("run_ended"),
}

const ANSWERS: &str = "#!/usr/bin/python3
# WANT_JSON
import json, sys
given = json.load(open(sys.argv[1]))
print(json.dumps({'warnings': given.get('warnings', []), '_ansible_new_secrets': given.get('listed', [])}))";
const BROKEN: &str =
    "- hosts: '{{ run }}'\n  gather_facts: false\n  tasks: [{ping: , changed_when: true, notify: '{{ inline }}'}]";

const HELD: &str =
    "- hosts: '{{ run }}'\n  gather_facts: false\n  tasks: [{name: 'Use {{ inline }}', fail: {msg: '{{ inline }}'}}]";

/// The letters and digits inside each secret, which no quoting alters, with the name of its source.
struct Marks {
    dice: Dice,
    all: Vec<(&'static str, String)>,
}

impl Marks {
    fn add(&mut self, source: &'static str, mark: String) -> String {
        self.all.push((source, mark.clone()));
        mark
    }

    fn plain(&mut self, source: &'static str) -> String {
        let mark = format!("K{:016x}", self.dice.roll());
        self.add(source, mark)
    }

    /// Between characters that something has to quote.
    fn awkward(&mut self, source: &'static str) -> String {
        let mut letter = || ["'", "\"", "\\", " x ", "é", "@", "/", "+", "%", "&", "#", ": x"][self.dice.below(12)];
        let (start, end) = ([letter(), letter()].concat(), [letter(), letter()].concat());
        format!("s{start}{}{end}e", self.plain(source))
    }

    /// The sources of those that `text` has, bare or in base64.
    fn found_in(&self, text: &str) -> Vec<&'static str> {
        let is_found = |mark: &str| {
            let encoded = |from: usize| STANDARD_NO_PAD.encode(&mark[from..from + 9]);
            text.contains(mark) || (0..3).any(|from| text.contains(&encoded(from)))
        };
        self.all.iter().filter(|(_, mark)| is_found(mark)).map(|(source, _)| *source).collect()
    }
}

fn project(marks: &mut Marks) -> (Project, String) {
    let number = 100_000_000_000 + marks.dice.below(1 << 38);
    let words = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen";
    let vault = json!({
        "filed": marks.awkward("a vault file"),
        "number": marks.add("a vaulted number", number.to_string()).parse::<u64>().unwrap(),
        "folded": format!("{} {words} {}", marks.awkward("folded text"), marks.plain("the end of folded text")),
        "templated": format!("db://app:{}@{{{{ inventory_hostname }}}}/x", marks.plain("a vaulted template")),
    });
    let project = Project::new()
        .file("site.yml", include_str!("site.yml"))
        .file("uses.yml", include_str!("uses.yml"))
        .file("broken.yml", BROKEN)
        .file("held.yml", HELD)
        .file("nothing.yml", "- meta: noop")
        .file("library/answers", ANSWERS)
        .file("key", marks.plain("the vault password"))
        .file("vault.yml", vault.to_string())
        .file("declared", marks.awkward("register_secret"))
        .file("listed", marks.awkward("_ansible_new_secrets"))
        .file("unlogged", marks.awkward("no_log"))
        .file(
            "group_vars/fleet.yml",
            json!({"ansible_become_password": marks.awkward("a become password")}).to_string(),
        );
    let inline = marks.awkward("an inline vault");
    project.write("known", format!("{inline}\n{}\n", vault["filed"].as_str().unwrap()));
    project.run(&["vault", "encrypt", "--vault-password-file", "key", "vault.yml"]).succeeds();
    let encrypt = ["vault", "encrypt_string", "--vault-password-file", "key", "--name", "inline", &inline];
    project.write("group_vars/all.yml", project.run(&encrypt).succeeds().stdout);
    let make = "msg={{ lookup('password', '/dev/null', seed='fixed') | b64encode }}";
    let made = project.run(&["exec", "localhost", "-m", "debug", "-a", make]).succeeds().stdout;
    let made = STANDARD_NO_PAD.decode(made.split('"').nth(3).unwrap().trim_end_matches('=')).unwrap();
    marks.add("a generated password", String::from_utf8(made).unwrap());
    (project, json!({"typed_password": marks.awkward("-e")}).to_string())
}

#[test]
fn no_secret_of_any_source_in_any_use_reaches_any_sink() {
    let (Some(_), Some(lab)) = (oracle(), Lab::start(LabOptions::hosts(5))) else { return };
    let mut marks = Marks { dice: Dice(15), all: Vec::new() };
    let (project, typed) = project(&mut marks);
    let hosts = ["h1", "h2", "h3", "h4", "h5"];
    for host in hosts {
        lab.shell(host, "mkdir /srv/asked-for /srv/lists");
        std::fs::copy(project.path("known"), lab.path(host, "/srv/asked-for/known")).unwrap();
    }
    std::fs::create_dir_all(project.path("artifacts/job_events")).unwrap();
    let command_for = |playbook: &str, verb: &str, host: &str, more: &[&str]| -> Invocation {
        let usual = [verb, playbook, "--vault-password-file=key", "--diff", "--notice=1", "-e", &typed];
        let command = lab.command(&project, &[&usual[..], &["-e", &format!("run={host}")], more].concat());
        command.env("ANSIBLE_ALLOW_BROKEN_CONDITIONALS", "1")
    };
    let command = |verb, host, more| command_for("site.yml", verb, host, more);
    let sized = ["sh", "-c", "stty cols 900 rows 50; exec \"$@\"", "sh"];
    let runs = [
        command("run", "h1", &["-vvvv", "--live=always", "--junit=junit.xml"]).env("FLEETPLAY_LOG", "trace"),
        command("run", "h2", &["-vvv", "--output=json"]),
        command("run", "h3", &[])
            .env("ANSIBLE_STDOUT_CALLBACK", "awx_display")
            .env("AWX_ISOLATED_DATA_DIR", project.path("artifacts")),
        command("run", "h4", &[]).env("TERM", "xterm").on_terminal().under(&sized),
        command("plan", "h5", &["-v"]),
        command("plan", "h5", &["-v", "--json"]),
        command_for("broken.yml", "run", "h5", &["--output=json"]),
        command_for("held.yml", "run", "h5", &["--output=json", "--on-failure=pause", "--budget=2"]),
    ];
    let [log, events, awx, screen, plan, plan_json, broken, held] = runs.map(Invocation::spawn).map(|run| run.finish());
    for kind in KINDS.iter().flatten() {
        let is_it = |line: &str| serde_json::from_str::<Value>(line).unwrap()["event"] == *kind;
        assert!(
            events.stdout.lines().chain(broken.stdout.lines()).chain(held.stdout.lines()).any(is_it),
            "there is no event {kind}\n{events}"
        );
    }
    let (screen, plan) = (screen.says(" task "), plan.says("would run"));

    let shell =
        |script: &str| project.program("sh", &["-ec", script]).env("FLEETPLAY", FLEETPLAY).run().succeeds().stdout;
    let each_run = "for run in $(ls ~/.local/state/fleetplay/runs); do";
    let on_hosts = |script: &str| hosts[..4].iter().map(|host| lab.shell(host, script)).collect::<String>();
    // The agents are large, and the same for everybody.
    let on_disk = "find /tmp /var/tmp /dev/shm /var/log /home /root /run -type f ! -name 'agent-*' -exec cat {} +";
    let sinks = [
        ("the log", log.output()),
        ("JSON", events.output() + &broken.output() + &held.output()),
        ("AWX", awx.output() + &shell("cat artifacts/job_events/*")),
        ("the terminal", screen.output()),
        ("a plan", plan.output() + &plan_json.output()),
        ("JUnit", project.read("junit.xml")),
        ("the state folder", shell("cat ~/.local/state/fleetplay/runs/*/*.jsonl; find ~ -type f -exec cat {} +")),
        ("show", shell(&format!("{each_run} $FLEETPLAY show $run 2>&1; done"))),
        ("the report", shell(&format!("{each_run} $FLEETPLAY report $run -o report.html; cat report.html; done"))),
        ("the host's process list", on_hosts("cat /srv/lists/*")),
        ("the host's disk", on_hosts(on_disk)),
    ];
    for (sink, text) in sinks {
        assert!(text.len() > 500, "{sink} has next to nothing: {text}");
        let leaks: Vec<_> = text.lines().filter(|line| !marks.found_in(line).is_empty()).take(5).collect();
        assert!(leaks.is_empty(), "{sink} has {:?}:\n{}", marks.found_in(&text), leaks.join("\n"));
    }
    // All but the vault's password were in use, and reached the host as they are.
    assert_eq!(marks.found_in(&lab.shell("h1", "cat /srv/asked-for/h1-*")).len(), marks.all.len() - 1);
}
