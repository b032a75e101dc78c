//! The cases under tests/cases give what Ansible gave when they were recorded, at each level.

use std::process::Command;

/// tests/record does the comparing, so that both programs' output is read by the same code.
fn agree_with_ansible(selection: &str) {
    let output = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/record"))
        .args(["--against", env!("CARGO_BIN_EXE_fleetplay")])
        .args(selection.split(' '))
        .output()
        .expect("tests/record needs python3 on PATH");
    let (report, errors) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{report}{errors}");
}

#[test]
fn tables_of_templates() {
    agree_with_ansible("--kind tables");
}

#[test]
fn playbooks() {
    agree_with_ansible("--kind playbooks --compat 2.19");
}

/// The other playbooks are about modules, which are the same at every level.
#[test]
fn playbooks_at_other_levels() {
    agree_with_ansible("--kind playbooks --compat 2.16 --compat 2.22 language lookups releases templates");
}
