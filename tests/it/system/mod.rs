//! The modules for packages, services, accounts and the kernel, against the real programs.

mod accounts;
mod apt;
mod dnf;
mod host;
mod mysql;
mod names;
mod pip;
mod services;
mod settings;
mod sources;
mod transactions;
mod turns;

use crate::support::{Lab, LabOptions, Project, Ran, in_repository};

/// A host on which the named scripts of fixtures/ have run.
fn host_with(options: LabOptions, fixtures: &[&str]) -> Option<Lab> {
    let lab = Lab::start(options)?;
    for name in fixtures {
        let path = in_repository(&format!("tests/it/system/fixtures/{name}.sh"));
        lab.shell("h1", &std::fs::read_to_string(path).unwrap());
    }
    Some(lab)
}

/// A host on which a script of the differential generator has run.
fn host_as_for(script: &str) -> Option<Lab> {
    let lab = Lab::start(LabOptions::hosts(1))?;
    lab.shell("h1", &std::fs::read_to_string(in_repository(&format!("tests/differential/hosts/{script}.sh"))).unwrap());
    Some(lab)
}

/// Runs each task once, written as for `converges`. The condition beside it must hold for its result, `r`,
/// and the task must fail only if the condition says `r is failed`.
#[track_caller]
fn results(lab: &Lab, cases: &[(&str, &str)]) -> Ran {
    lab.run(&judging(cases), &["run", "results.yml"]).succeeds()
}

/// The same without ansible-core, so that a task that is handed over fails, and says why it was.
#[track_caller]
fn native_results(lab: &Lab, cases: &[(&str, &str)]) -> Ran {
    lab.command(&judging(cases), &["run", "results.yml"]).env("FLEETPLAY_PYTHON", "/bin/false").run().succeeds()
}

fn judging(cases: &[(&str, &str)]) -> Project {
    let mut play = "- hosts: h1\n  remote_user: root\n  gather_facts: false\n  tasks:\n".to_owned();
    for (task, condition) in cases {
        let (may_fail, condition) = (condition.contains("r is failed"), serde_json::to_string(condition).unwrap());
        play += &format!("  - {{{task}, register: r, ignore_errors: {may_fail}}}\n");
        play += &format!("  - assert: {{that: {condition}, quiet: true, fail_msg: '{{{{ r | to_json }}}}'}}\n");
    }
    Project::new().file("results.yml", play)
}
