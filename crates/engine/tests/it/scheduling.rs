use std::sync::mpsc;
use std::time::Duration;

use fleetplay_context::Event;
use fleetplay_context::Status::{Changed, Failed, Unreachable as Lost};
use fleetplay_transport::{Cause, Unreachable};
use fleetplay_value::map;
use parking_lot::Mutex;
use serde_json::json;

use crate::fake::{Fleet, changed, command};

#[test]
fn two_runs_with_different_settings_go_on_at_once_and_share_nothing() {
    let play = "tasks: [{command: 'paint {{ colour }}'}, {command: dry, tags: slow}]";
    // Each run's first job ends only once the other run has sent its own.
    let fleet = |here: mpsc::Sender<()>, other: mpsc::Receiver<()>| {
        let other = Mutex::new(other);
        Fleet::new().answering(move |_, job| {
            if command(job).starts_with("paint") {
                here.send(()).unwrap();
                other.lock().recv_timeout(Duration::from_secs(60)).expect("the other run is under way");
            }
            Ok(changed())
        })
    };
    let ((from_red, of_red), (from_blue, of_blue)) = (mpsc::channel(), mpsc::channel());
    let (mut red, mut blue) = (fleet(from_red, of_blue), fleet(from_blue, of_red));
    red.settings.limit = Some("h1".into());
    red.settings.extra_vars = map! { "colour" => "red" }.into();
    red.settings.skip_tags = vec!["slow".into()];
    blue.settings.limit = Some("h2".into());
    blue.settings.extra_vars = map! { "colour" => "blue" }.into();
    blue.settings.diff = true;

    let red = std::thread::spawn(move || red.run(play));
    let (blue, red) = (blue.run(play), red.join().unwrap());

    assert_eq!((red.exit_code, blue.exit_code), (0, 0));
    assert_eq!(red.commands("h1"), ["paint red"]);
    assert_eq!(blue.commands("h2"), ["paint blue", "dry"]);
    assert!(red.jobs.iter().all(|(host, job)| host == "h1" && !job.diff));
    assert!(blue.jobs.iter().all(|(host, job)| host == "h2" && job.diff));
    assert_eq!((red.statuses("h1"), red.statuses("h2")), (vec![Changed], vec![]));
    assert_eq!((blue.statuses("h1"), blue.statuses("h2")), (vec![], vec![Changed, Changed]));
}

#[test]
fn linear_ends_a_task_everywhere_before_the_next_begins() {
    let ran = Fleet::new().run("tasks: [{command: one}, {command: two}]");
    assert_eq!(
        Vec::from_iter(ran.jobs.iter().map(|(_, job)| command(job))),
        ["one", "one", "one", "two", "two", "two"]
    );
}

#[test]
fn a_failure_leads_to_rescue_and_a_lost_host_drops_out() {
    let fleet = Fleet::new().answering(|host, job| match (host, command(job)) {
        ("h2", "upgrade") => Ok(json!({"failed": true, "rc": 1, "msg": "no"})),
        ("h3", _) => Err(Unreachable::new("no route")),
        _ => Ok(changed()),
    });
    let ran = fleet.run("tasks: [{block: [{command: upgrade}], rescue: [{command: undo}]}, {command: last}]");
    assert_eq!(ran.commands("h1"), ["upgrade", "last"]);
    assert_eq!(ran.commands("h2"), ["upgrade", "undo", "last"]);
    assert_eq!((ran.statuses("h3"), ran.exit_code), (vec![Lost], 4));
}

#[test]
fn a_job_whose_outcome_is_unknown_is_not_retried() {
    let fleet = Fleet::new().answering(|_, _| Err(Unreachable::of(Cause::OutcomeUnknown, "outcome unknown")));
    let ran = fleet.run("tasks: [{command: migrate, register: r, until: r is succeeded, retries: 3, delay: 0}]");
    assert_eq!((ran.commands("h1"), ran.exit_code), (vec!["migrate"], 4));
}

#[test]
fn start_at_task_skips_only_in_the_first_batch() {
    let mut fleet = Fleet::new();
    fleet.settings.start_at_task = Some("Upgrade".into());
    let ran = fleet.run("serial: 1, tasks: [{command: drain}, {name: Upgrade, command: upgrade}]");
    assert_eq!(ran.commands("h1"), ["upgrade"]);
    assert_eq!([ran.commands("h2"), ran.commands("h3")], [["drain", "upgrade"]; 2]);
}

#[test]
fn a_delegate_that_comes_to_nothing_runs_nowhere() {
    for nothing in ["null", "''", "false"] {
        for looped in ["", ", loop: [1, 2]"] {
            let task = format!("{{command: migrate, delegate_to: '{{{{ primary }}}}'{looped}}}");
            let ran = Fleet::new().run(&format!("vars: {{primary: {nothing}}}, tasks: [{task}]"));
            assert_eq!((ran.jobs.len(), ran.statuses("h1"), ran.exit_code), (0, vec![Failed], 2), "{task}, {nothing}");
        }
    }
}

#[test]
fn a_task_can_step_out_of_its_blocks_delegation() {
    let mut fleet = Fleet::new();
    fleet.settings.limit = Some("h1".into());
    let ran = fleet.run(
        "tasks: [{delegate_to: h2, block: [{command: one, delegate_to: null},
                                           {command: two, delegate_to: '{{ omit }}'}, {command: three}]}]",
    );
    assert_eq!((ran.commands("h1"), ran.commands("h2")), (vec!["one", "two"], vec!["three"]));
}

#[test]
fn an_item_that_reads_its_own_register_waits_for_it() {
    let task = "{copy: {content: x, dest: '/{{ r | type_debug }}'}, register: r, loop: [1, 2]}";
    let ran = Fleet::new().run(&format!("tasks: [{task}]"));
    assert_eq!(ran.jobs.last().unwrap().1.args["dest"], "/dict");
}

#[test]
fn a_label_that_cannot_be_rendered_ahead_gets_no_warning() {
    let ran = Fleet::new().run("tasks: [{command: one, loop: [1], register: r, loop_control: {label: '{{ r.rc }}'}}]");
    assert_eq!(ran.exit_code, 0);
    assert!(!ran.events.iter().any(|event| matches!(event, Event::Warning(_))));
}

#[test]
fn a_host_is_added_only_by_a_task_that_succeeds() {
    let ran = Fleet::new().run(
        "tasks: [{add_host: {name: refused, groups: fresh}, failed_when: true, ignore_errors: true},
                 {add_host: {name: taken, groups: fresh}},
                 {command: 'greet {{ groups.fresh | join(\" \") }}'}]",
    );
    assert_eq!(ran.commands("h1"), ["greet taken"]);
    assert_eq!(ran.results("h1")[0].result.get("changed"), Some(&false.into()));
}
