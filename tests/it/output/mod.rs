//! What a run prints.

mod arguments;
mod like_ansible;
mod live;
mod retries;
mod secrets;

use crate::support::Project;

/// A project whose site.yml runs these tasks on all hosts, without facts.
fn with_tasks(tasks: &str) -> Project {
    Project::new().file("site.yml", format!("- hosts: all\n  gather_facts: false\n  tasks:{tasks}"))
}

const ON_ONE_HOST: [&str; 6] = ["run", "site.yml", "-c", "local", "-i", "web,"];

fn lines_with<'a>(text: &'a str, part: &str) -> Vec<&'a str> {
    text.lines().filter(|line| line.contains(part)).collect()
}

/// The most memory that a process has had, from its /proc status. It leaves out the program's own file, of which a
/// test build has some 50 MB resident, and a release a fraction of that.
pub fn peak_megabytes(status: &str) -> u64 {
    let kilobytes = |field| lines_with(status, field)[0].split_whitespace().nth(1).unwrap().parse::<u64>().unwrap();
    kilobytes("VmHWM").saturating_sub(kilobytes("RssFile")) / 1000
}
