//! What the recorded cases cannot show: errors, timing, terminals, and where we differ from Ansible on purpose.

mod differences;
mod effects;
mod fact_cache;
mod legacy;
mod loops;
mod mistakes;
mod scheduling;
mod terminal;

use crate::support::Project;

/// A project with three local hosts and this playbook, as `site.yml`.
fn project(playbook: &str) -> Project {
    let inventory = "h[1:3] ansible_connection=local";
    Project::new()
        .file("site.yml", playbook)
        .file("hosts", inventory)
        .file("ansible.cfg", "[defaults]\ninventory = hosts\n")
}

/// The same, for one play of these tasks. The first of them is on line 4.
fn tasks(lines: &str) -> Project {
    project(&format!("- hosts: all\n  gather_facts: false\n  tasks:\n{lines}\n"))
}

#[test]
fn listings_are_ansibles() {
    let Some(oracle) = crate::support::oracle() else { return };
    let project = project(
        "- {hosts: 'h1:!h2', name: First, tags: [a], roles: [web], tasks: [{debug: , tags: [c, b]}, {include_tasks: x.yml}]}
- {hosts: [h2, '&all'], tasks: [{block: [{name: Kept, ping: }, {ping: , tags: never}], always: [{debug: }]}]}",
    )
    .file("roles/web/tasks/main.yml", "- {name: Serve, debug: }");
    let flags = ["site.yml", "--list-hosts", "--list-tasks", "--list-tags"];
    let expected = project.program(oracle.program("ansible-playbook"), &flags).run().succeeds();
    assert_eq!(project.run(&[&["run"], &flags[..]].concat()).succeeds().stdout, expected.stdout);
}
