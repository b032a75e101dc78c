//! The checks of a node that need no API server, and the switch of its repository.

use super::put_node_scripts;
use crate::support::{Lab, LabOptions, Project};

const PLAY: &str = "
- hosts: h1
  gather_facts: false
  tasks:
    - fleetplay.cluster.node_preflight: {mode: node, versions: ['1.34', 1.34.2, 1.35.0], min_free_mb: 99999999}
      check_mode: true
      ignore_errors: true
    - command: grep v1.33 /etc/apt/sources.list.d/kubernetes.list
    - fleetplay.cluster.repository: {version: 1.34.3}
    - {fleetplay.cluster.repository: {version: 1.34.3}, register: again, failed_when: again is changed}
    - command: grep v1.34 /etc/apt/sources.list.d/kubernetes.list
";

#[test]
fn a_node_is_checked_against_the_repository_that_it_will_have() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    put_node_scripts(&lab, "h1");
    lab.shell("h1", "/opt/repositories");
    let mut ran = lab.run(&Project::new().file("site.yml", PLAY), &["run", "site.yml"]).succeeds();
    for finding in [
        "in order: kubeadm, kubelet and kubectl 1.34.3 can be had",
        "the packages of 1.34.2 cannot be had: no repository offers that kubeadm; the newest is 1.34.3",
        "the packages of 1.35.0 cannot be had: `apt-get download` failed",
        "[certificate:/etc/kubernetes/pki/3.crt] it expires within 3 days",
        "in order: far from expiry: 1 certificate",
        "[disk:/etc/kubernetes]",
        "[kubeadm:unchecked]",
    ] {
        ran = ran.says(finding);
    }
}
