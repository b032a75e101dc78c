//! The modules that read and write files, on a real host. tests/cases/files holds their results to Ansible's.

mod converge;
mod safety;
mod synchronize;
mod transfer;
mod turns;

use crate::support::{Invocation, Lab, Project};

/// The tasks as a play for root on h1, not yet started.
pub fn play(lab: &Lab, project: &Project, tasks: &str) -> Invocation {
    project.write("play.yml", format!("- hosts: h1\n  remote_user: root\n  gather_facts: false\n  tasks:{tasks}"));
    lab.command(project, &["run", "play.yml"])
}
