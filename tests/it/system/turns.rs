use super::host_with;
use crate::support::{LabOptions, Project};

const PLAY: &str = r#"
- hosts: all
  gather_facts: false
  vars: {me: "{{ inventory_hostname }}", ansible_host: h1, ansible_user: root}
  tasks:
  - group: {name: shared}
  - group: {name: "{{ me }}"}
  - user: {name: ann, groups: "{{ me }}", append: true}
  - cron: {name: "{{ me }}", job: "true", user: app}
  - cron: {name: "{{ me }}", job: "true", user: app, cron_file: shop}
  - mount: {path: "/mnt/{{ me }}", src: tmpfs, fstype: tmpfs, state: present}
  - sysctl: {name: "made.up.{{ me }}", value: 1, reload: false}
  - apt_repository: {repo: "deb file:/{{ me }} a b", filename: shop, update_cache: false}
"#;

#[test]
fn no_change_is_lost_when_many_hosts_are_one_machine() {
    let Some(lab) = host_with(LabOptions::hosts(1), &[]) else { return };
    let project = Project::new().file("site.yml", PLAY).file("hosts", "node[1:8]\n");
    lab.run(&project, &["run", "-i", "hosts", "site.yml"]).succeeds();
    let counts = lab.shell(
        "h1",
        "grep -c '^node.*:ann$' /etc/group; cd /etc
        grep -hc node /var/spool/cron/crontabs/app cron.d/shop fstab sysctl.conf apt/sources.list.d/shop.list",
    );
    assert_eq!(counts, ["8"; 6].join("\n"));
}
