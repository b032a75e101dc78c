//! Modules leave the host as Ansible's do. tests/differ makes the cases and does the comparing.

use crate::support::{FLEETPLAY, Invocation, Project, cache, in_repository, lacking, oracle};

fn differ(project: &Project, args: &[&str]) -> Option<Invocation> {
    if !nix::unistd::geteuid().is_root() || !cache().join("image.packages").exists() {
        return lacking("root and the lab's image, which tests/run builds");
    }
    let invocation = project.program(in_repository("tests/differ"), &[&[FLEETPLAY], args].concat());
    Some(invocation.env("FLEETPLAY_TEST_CACHE", cache()).within(600))
}

#[test]
fn cases_that_once_differed() {
    let project = Project::new();
    let Some(differ) = differ(&project, &["--recorded", "--jobs", "2"]) else { return };
    differ.run().succeeds().never_says("apt_deb: 0 cases");
}

#[test]
fn a_slice_of_new_cases() {
    let project = Project::new();
    let Some(oracle) = oracle() else { return };
    let Some(differ) = differ(&project, &["user", "mount", "--count", "5", "--again"]) else { return };
    let path = format!("{}:{}", oracle.program("").display(), std::env::var("PATH").unwrap());
    differ.env("PATH", path).run().succeeds().says("user: 5 cases").says("mount: 5 cases");
}
