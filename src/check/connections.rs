//! Whether the ways to a host that a playbook names are supported.

use std::collections::HashSet;

use fleetplay_engine::{Connection, ConnectionKeywords};
use fleetplay_model::{Playbook, Project, main_tasks};
use fleetplay_value::{Result, Value};

/// Fails as a task with this `connection` would, before it connects.
pub fn connection(project: &Project, name: &str) -> Result<()> {
    reachable(project, ConnectionKeywords { connection: Some(name.into()), ..ConnectionKeywords::default() })
}

pub fn become_method(project: &Project, name: &str) -> Result<()> {
    reachable(
        project,
        ConnectionKeywords { becomes: Some(true), become_method: Some(name.into()), ..ConnectionKeywords::default() },
    )
}

fn reachable(project: &Project, keywords: ConnectionKeywords) -> Result<()> {
    Connection { host: &"host".into(), scope: &project.empty_scope(), keywords: &keywords }.target().map(drop)
}

/// So that the last play's connection is not first heard of after the others have changed the hosts.
pub fn name_unsupported_connections(project: &Project, playbooks: &[Playbook]) {
    let mut seen = HashSet::new();
    let mut judge = |written: &Value| {
        if let Some(name) = written.as_text().filter(|name| !name.is_template() && seen.insert(name.to_string()))
            && let Err(error) = connection(project, name)
        {
            project.context.warn_by_name(name, error.during("a task will fail").at(written.origin()));
        }
    };
    for play in playbooks.iter().flat_map(|playbook| &playbook.plays) {
        if let Some(written) = play.loader.vars.read().vars.get("ansible_connection") {
            judge(written);
        }
        for task in main_tasks(&play.steps) {
            for written in task.keywords.all("connection").chain(task.keywords.vars.get("ansible_connection")) {
                judge(written);
            }
        }
    }
}
