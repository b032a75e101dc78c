//! ansible.cfg and the environment.

use std::os::unix::fs::PermissionsExt;

use super::showing;
use crate::support::Project;

#[test]
fn a_flag_outranks_the_environment_which_outranks_the_first_file_found() {
    let project = Project::new().file("site.yml", showing("forks={{ ansible_forks }}!"));
    let run = |flags: &[&str]| project.command(&[&["run", "site.yml"], flags].concat());
    std::fs::write(project.home().join(".ansible.cfg"), "[defaults]\nforks = 2\n").unwrap();
    run(&[]).run().says("forks=2!");
    project.write("ansible.cfg", "[defaults]\nForks: 5 ; as Ansible's default, but stated\n");
    run(&[]).run().says("forks=5!");
    project.write("elsewhere/ansible.cfg", "[defaults]\nforks = 4\ninventory = hosts\n");
    project.write("elsewhere/hosts", "localhost\n");
    run(&[]).env("ANSIBLE_CONFIG", "elsewhere").run().says("forks=4!").never_says("WARNING");
    run(&[]).env("ANSIBLE_FORKS", "6").run().says("forks=6!");
    run(&["-f", "7"]).env("ANSIBLE_FORKS", "6").run().says("forks=7!");

    std::fs::set_permissions(project.folder(), PermissionsExt::from_mode(0o777)).unwrap();
    run(&[]).run().says("forks=2!").says("world writable");
}

#[test]
fn an_unsupported_setting_is_named_once_and_a_wrong_one_stops_the_run() {
    let project = Project::new().file("site.yml", showing("hi"));
    project.write(
        "ansible.cfg",
        "[defaults]\nnocows = 1\nenable_task_debugger = yes\n[ssh_connection]\npipelining = yes\n",
    );
    let output = project.run(&["run", "-i", "localhost,", "site.yml"]).succeeds().says("`enable_task_debugger`").stderr;
    assert_eq!(output.matches("WARNING").count(), 1, "{output}");

    for (text, place, cause) in [
        ("[defaults]\nforks = 5 # few\n", "ansible.cfg:2", "starts with `;`"),
        ("forks = 5\n", "ansible.cfg:1", "[defaults]"),
        ("[defaults]\n\ngathering = clever\n", "ansible.cfg:3", "implicit, explicit, smart"),
    ] {
        project.write("ansible.cfg", text);
        project.run(&["run", "site.yml"]).exits(5).says(place).says(cause);
    }
}

#[test]
fn each_warning_about_the_settings_says_how_to_switch_it_off() {
    let project = Project::new().file("site.yml", showing("hi")).file("strategy_plugins/bold.py", "");
    let settings = "[defaults]\njinja2_extensions = jinja2.ext.i18n\n[fleetplay]\nstal = 5\n";
    let names = ["jinja2_extensions", "stal", "FLEETPLAY_BUDGT", "bold"];
    let run = |more: &str| {
        project.write("ansible.cfg", format!("{settings}{more}"));
        project.command(&["run", "-i", "localhost,", "site.yml"]).env("FLEETPLAY_BUDGT", "5").run().succeeds()
    };
    names.iter().fold(run(""), |ran, name| ran.says(&format!("add `{name}` to `ignore_warnings`")));
    run("ignore_warnings = stal").says("jinja2_extensions").never_says("`stal`");
    run(&format!("ignore_warnings = {}", names.join(", "))).never_says("WARNING");
}
