//! What the recorded cases cannot show of templates: trust under `--legacy`, older forms, limits, and the network.

mod growth;
mod legacy;
mod levels;
mod limits;
mod random;
mod trust;
mod url;

use crate::support::Project;

/// A project whose `site.yml` is one play on localhost. The first task is on line 4.
fn tasks(lines: &str) -> Project {
    Project::new().file("site.yml", format!("- hosts: localhost\n  gather_facts: false\n  tasks:\n{lines}\n"))
}
