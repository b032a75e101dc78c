use nix::sys::signal::Signal;

use super::{play, project};
use crate::support::{Lab, LabOptions};

#[test]
fn filters_tests_lookups_and_actions_run() {
    let Some(project) = project() else { return };
    project.run(&["run", "plugins.yml"]).succeeds();
}

#[test]
fn a_plugin_that_hangs_or_crashes_fails_only_its_own_task() {
    let Some(project) = project() else { return };
    // The first play keeps the start of Python out of the limits.
    let warm_up = play("localhost", "\n    - {dawdle: {seconds: '{{ 0 | times }}'}}\n");
    let tasks = "
    - debug: {msg: '{{ inventory_hostname | misbehave }}'}
      timeout: '{{ 7 if inventory_hostname == \"hang\" else 0 }}'
      vars: {fleetplay_notice: 2}
    - dawdle: {seconds: '{{ 600 if inventory_hostname == \"slow\" else 0 }}'}
      timeout: '{{ 3 if inventory_hostname == \"slow\" else 0 }}'
    - debug: {msg: \"{{ 'still ' ~ 'here' | times(1) }}\"}";
    project.write("site.yml", warm_up + &play("all", tasks).replace("  tasks:", "  strategy: free\n  tasks:"));
    let ran = (project.run(&["run", "site.yml", "-i", "hang,crash,slow,fine,", "-c", "local"]).exits(2))
        .says("is waiting for the filter plugin 'misbehave'")
        .says("the filter plugin 'misbehave' gave no answer within 7s, and was killed")
        .says("the filter plugin 'misbehave' crashed: Python was ended by SIGKILL")
        .says("the action plugin 'dawdle' gave no answer")
        .recaps("hang", "failed=1")
        .recaps("crash", "failed=1")
        .recaps("slow", "ok=1 failed=1")
        .recaps("fine", "ok=3 failed=0");
    assert!(ran.stdout.find("still here") < ran.stdout.find("fatal: [hang]"), "{}", ran.stdout);
    let sleeper = std::fs::read(format!("/proc/{}/cmdline", project.read("sleeper.pid").trim()));
    assert!(sleeper.unwrap_or_default().is_empty(), "what the plugin started lives on");
}

#[test]
fn a_plugin_reads_vaults_and_what_it_opens_is_masked() {
    let Some(project) = project() else { return };
    project.write("password", "hunter2");
    let encrypt = ["vault", "encrypt_string", "--vault-password-file", "password", "--name", "token", "s3cret-token"];
    project.write("secrets.yml", project.run(&encrypt).succeeds().stdout);
    let task =
        "\n    - debug: {msg: \"{{ lookup('rendered', 'token') }} has {{ lookup('rendered', 'token') | length }}\"}";
    project.write("site.yml", play("localhost", task));
    let ran = project.run(&["run", "site.yml", "-e", "@secrets.yml", "--vault-password-file", "password"]);
    ran.succeeds().says("******** has 12");
}

#[test]
fn inventory_and_vars_plugins_fill_the_inventory() {
    let Some(project) = project() else { return };
    let inventory = "from ansible.plugins.inventory import BaseInventoryPlugin
class InventoryModule(BaseInventoryPlugin):
    NAME = 'census'
    def parse(self, inventory, loader, path, cache=True):
        inventory.add_group('town')
        for name in loader.load_from_file(path)['names']:
            inventory.add_host(name, 'town')
            inventory.set_variable(name, 'label', '{{ 6 * 7 }}')
        inventory.add_host('hermit')
";
    let vars = "from ansible.plugins.vars import BaseVarsPlugin
from ansible.template import trust_as_template
class VarsModule(BaseVarsPlugin):
    def get_vars(self, loader, path, entities):
        return {f'of_{entity.name}': trust_as_template('{{ 1 + 1 }}') for entity in entities}
";
    let checks = "[of_town == 2, of_zed == 2, label | length == 11, \"groups.town == ['zed', 'amy']\", \"groups.ungrouped == ['hermit']\"]";
    let project = project
        .file("inventory_plugins/census.py", inventory)
        .file("vars_plugins/each.py", vars)
        .file("census.yml", "plugin: census\nnames: [zed, amy]\n")
        .file("site.yml", play("zed", &format!("\n    - assert: {{that: {checks}}}")));
    project.run(&["run", "site.yml", "-i", "census.yml"]).succeeds().recaps("zed", "ok=1");
}

#[test]
fn an_action_plugin_works_through_the_tasks_connection_and_become() {
    let (Some(project), Some(lab)) = (project(), Lab::start(LabOptions::hosts(1))) else { return };
    let tasks = "
    - {courier: {text: parcel, back: '{{ playbook_dir }}/back'}, loop: [1, 2], register: sent}
    - vars: {last: '{{ sent.results[1] }}'}
      assert: {that: [\"last.users == ['deploy', 'nobody']\", last.read == 'parcel and more', last.runs == 1]}
    - stamped_copy: {content: letter, dest: /tmp/letter}";
    project.write("site.yml", play("h1", tasks));
    lab.run(&project, &["run", "site.yml", "-u", "deploy", "-b", "--become-user", "nobody"]).succeeds();
    assert_eq!(project.read("back"), "parcel");
    assert_eq!(
        lab.shell("h1", "stat -c %U /tmp/letter; ls /tmp | grep ansible-tmp || cat /tmp/letter"),
        "nobody\nletter (stamped)"
    );
}

const SHOUTING: &str = "import sys
open('imports', 'a').write('again\\n')
sys.path.append('libraries')
import loud
from ansible.plugins.lookup import LookupBase
class FilterModule:
    def filters(self):
        return {'shout': loud.shout}
class LookupModule(LookupBase):
    def run(self, terms, variables, **options):
        return [loud.shout(terms[0])]
";
const INSTALL: &str = "\n    - {copy: {dest: libraries/loud.py, content: 'shout = str.upper'}, run_once: true}";

#[test]
fn a_plugin_may_import_what_an_earlier_task_installs() {
    let Some(project) = project() else { return };
    project.write("filter_plugins/shouting.py", SHOUTING);
    project.write("lookup_plugins/shouting.py", SHOUTING);
    project.write("libraries/other.py", "");
    let before = r#"
    - {command: sleep 3, run_once: true}
    - {command: test ! -e imports, run_once: true}
    - {debug: {msg: "{{ 'a' | times }}"}, run_once: true}
    - {debug: {msg: "{{ lookup('shouting', 'early') }}"}, ignore_errors: true}
    - {debug: {msg: "{{ 'early' | shout }}"}, ignore_errors: true, loop: "{{ range(10) }}"}
    - {shell: '[ $(grep -c again imports) -lt 40 ]', run_once: true}"#;
    let after = r#"
    - debug: {msg: "{{ inventory_hostname | shout }} is {{ lookup('shouting', 'heard') }}"}"#;
    project.write("site.yml", play("all", &[before, INSTALL, after].concat()));
    let ran = project.run(&["run", "site.yml", "-i", "a,b,c,d,", "-c", "local"]).succeeds();
    ran.says("No module named 'loud'").says("D is HEARD").recaps("d", "ok=3 ignored=2");
}

#[test]
fn the_look_for_replaced_filters_leaves_no_stale_import() {
    let Some(project) = project() else { return };
    let lenient = "try:\n    import loud\nexcept ImportError:\n    class loud: shout = str.lower";
    project.write("filter_plugins/shouting.py", SHOUTING.replace("import loud", lenient));
    project.write("libraries/other.py", "");
    let [before, after] =
        ["upper", "shout"].map(|filter| format!("\n    - debug: msg={{{{ 'By{filter}' | {filter} }}}}"));
    let gate = "\n    - {meta: end_host, when: \"'Word' | shout != 'WORD'\"}";
    project.write("site.yml", play("localhost", &[&before, INSTALL, gate, &after].concat()));
    project.run(&["run", "site.yml"]).succeeds().says("BYSHOUT");
}

#[test]
fn a_failed_import_is_tried_again_for_meta_and_for_a_task_that_had_already_begun() {
    let Some(project) = project() else { return };
    project.write("filter_plugins/shouting.py", SHOUTING);
    project.write("libraries/other.py", "");
    let tasks = r#"
    - {debug: {msg: "{{ 'early' | shout }}"}, ignore_errors: true}
    - {copy: {dest: libraries/loud.py, content: 'shout = str.upper'}}
    - {meta: end_host, when: "'a' | shout != 'A'"}
    - debug: msg=reached"#;
    project.write("site.yml", play("localhost", tasks));
    project.run(&["run", "site.yml"]).succeeds().says("reached");

    std::fs::remove_file(project.path("libraries/loud.py")).unwrap();
    let tasks = r#"
    - shell: touch begun; until [ -e libraries/loud.py ]; do sleep .1; done
      changed_when: "'x' | shout == 'X'"
      when: inventory_hostname == 'a'
    - wait_for: {path: begun}
    - debug: {msg: "{{ 'a' | times }}"}
    - {copy: {dest: libraries/loud.py, content: 'shout = str.upper'}}"#;
    project.write("site.yml", play("all", tasks).replace("  tasks:", "  strategy: free\n  tasks:"));
    project.run(&["run", "site.yml", "-i", "a,b,", "-c", "local"]).succeeds().recaps("a", "changed=1");
}

#[test]
fn an_interrupt_during_a_slow_import_blames_no_plugin() {
    let Some(project) = project() else { return };
    project.write("filter_plugins/slow.py", "import time\nopen('importing', 'w').close()\ntime.sleep(600)\n");
    project.write("site.yml", play("localhost", "\n    - debug: {msg: \"{{ 'a' | upper }}\"}"));
    let mut running = project.command(&["run", "site.yml"]).spawn();
    running.wait_until("the import", |_| project.path("importing").exists());
    running.signal(Signal::SIGINT);
    running.finish().exits(99).never_says("cannot be loaded");
}
