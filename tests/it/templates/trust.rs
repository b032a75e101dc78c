//! A host's text is never evaluated. The case is recorded from Ansible too, which has no `--legacy` to hold it to.

use crate::support::{Project, in_repository};

#[test]
fn text_from_a_host_stays_text_at_every_level() {
    let read = |name: &str| std::fs::read(in_repository("tests/cases/templates/trust").join(name)).unwrap();
    for flags in [&[][..], &["--legacy"], &["--compat", "2.14"], &["--compat", "2.22"]] {
        let project = Project::new().executable("library/answer", read("library/answer"));
        for name in ["playbook.yml", "inventory", "included.yml", "page.j2", "part.j2"] {
            project.write(name, read(name));
        }
        let ran = project.run(&[&["run", "playbook.yml", "-i", "inventory", "-c", "local"], flags].concat());
        ran.succeeds().says("The trap works").recaps("reader", "failed=0");
        assert!(!project.path("sprung").exists(), "{flags:?}");
    }
}
