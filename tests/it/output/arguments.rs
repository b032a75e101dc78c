//! `-vvv` shows what a task's templates came to.

use crate::support::Project;

#[test]
fn rendered_arguments_are_shown_at_three_vs_without_secrets() {
    let project = Project::new().file(
        "site.yml",
        "- hosts: localhost
  gather_facts: false
  tasks:
    - stat: {path: '/absent/{{ 6 * 7 }}'}
    - {stat: {path: '/absent/{{ 6 * 8 }}'}, no_log: true}
    - copy: {content: 'key-{{ 6 * 9 }}', dest: key}
    - {uri: {url: 'file:///absent', url_password: 'word-{{ 6 * 10 }}', body: 'pin-{{ 6 * 11 }}'}, ignore_errors: true}",
    );
    project.run(&["run", "site.yml", "-vv"]).succeeds().never_says("module_args");
    let ran = project.run(&["run", "site.yml", "-vvv"]).succeeds().says("module_args").says("/absent/42");
    ran.never_says("/absent/48").never_says("key-54").never_says("word-60").never_says("pin-66");
}
