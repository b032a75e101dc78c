//! A run as people see it: in a real terminal, after its recap, and in a real browser.

mod browser;
mod terminal;

use browser::probe;
pub use terminal::Terminal;

use crate::support::Project;

/// One host waits for the file `go`, and one fails with text that would be markup, or a command to a terminal.
const FLEET: &str = r#"
- name: Roll out
  hosts: all
  gather_facts: false
  tasks:
  - {name: Configure, copy: {content: "<b>port</b> = {{ 81 if inventory_hostname == 'h9' else 80 }}\n", dest: "{{ playbook_dir }}/{{ inventory_hostname }}.conf"}}
  - name: Install
    timeout: 600
    shell: |
      case {{ inventory_hostname }} in
        h137) printf '\033[2J\033[31munpacking 漢字 %0200d\n' 0; until [ -e {{ playbook_dir }}/go ]; do sleep .1; done;;
        h42) echo '</script><img src=x onerror="document.title=1">' >&2; exit 3;;
      esac
  - {name: Verify, debug: {msg: verified}}
"#;

fn has_status(screen: &str) -> bool {
    screen.contains(" running, ") || screen.contains('━') || screen.contains('─')
}

#[test]
fn a_run_on_250_hosts_in_a_terminal_and_then_in_a_browser() {
    let project = Project::new().file("site.yml", FLEET).file("hosts", "h[1:250] ansible_connection=local\n");
    let began = std::time::Instant::now();
    let Some(terminal) = Terminal::start(&project, "", "run -i hosts site.yml --diff") else { return };
    let status = |screen: &str| {
        screen.lines().skip_while(|line| !line.contains(" task 2/3")).map(str::to_owned).collect::<Vec<_>>()
    };
    let is_settled =
        |screen: &str| screen.contains("248 done, 1 running, 1 failed") && screen.contains("of 10m  unpack");

    let lines = status(&terminal.wait_until("the straggler alone", is_settled));
    // However busy the machine, the straggler then takes longer than any other host did.
    std::thread::sleep(began.elapsed());
    assert!(lines[0].contains("task 2/3  Roll out"), "{lines:#?}");
    assert_eq!(lines[1], "Install: 248 done, 1 running, 1 failed  (Enter to steer)");
    assert!(lines[2].starts_with("  h137  ") && lines[2].contains(" of 10m  unpacking 漢字 000"), "{lines:#?}");
    assert_eq!(lines.len(), 3, "{lines:#?}");
    assert!(terminal.colored_screen().contains("\x1b[32m"));
    for (columns, rows) in [(44, 12), (130, 40), (80, 24)] {
        terminal.resize(columns, rows);
        terminal.wait_until("the area to fit the new size", |screen| {
            let lines = status(screen);
            is_settled(screen) && lines.len() == 3 && lines[0].chars().count() == columns - 1
        });
    }
    project.write("go", "");
    let all = terminal.finish(2);
    assert!(!has_status(&all) && !all.contains("of 10m"), "{all}");
    // The log has lost no line to the area, and has gained no blank one.
    assert_eq!(all.lines().filter(|line| line.starts_with("changed: [h")).count(), 499);
    assert_eq!(all.matches("\"msg\": \"verified\"").count(), 249);
    assert!(!all.split("TASK [Install]").nth(1).unwrap().contains("\n\n\n"), "{all}");
    assert!(
        all.contains("Failures by cause:\n  1 host in \"Install\" (site.yml:7): h42\n    exit code 3: </script>"),
        "{all}"
    );

    project.run(&["report", "-o", "report.html"]).succeeds();
    let Some(seen) = probe(&project, "report.html") else { return };
    let text = |field: &str| seen[field].as_str().unwrap_or_else(|| panic!("no {field} in {seen:#}"));
    assert_eq!(text("title"), "failed: run site.yml");
    assert_eq!(seen["foreign_elements"], 0);
    assert!(text("counts").contains("250 hosts") && text("counts").contains("1 failed"), "{seen:#}");
    assert!(text("failures").contains("</script><img src=x onerror="), "{seen:#}");
    assert!(text("changes").contains("249 hosts") && text("changes").contains("+<b>port</b> = 81"), "{seen:#}");
    assert!(text("top_row").starts_with("h137\nInstall"), "{seen:#}");
    assert!(seen["top_row_painted"].as_f64().unwrap() > 0.3, "{seen:#}");
    assert_eq!(text("search_after_click"), "h137");
    assert!(text("after_click").contains("unpacking") && !text("after_click").contains("h42"), "{seen:#}");
    assert!(text("after_search").contains("h9") && !text("after_search").contains("port</b> = 80"), "{seen:#}");
}

const WAITING: &str = "
- hosts: all
  gather_facts: false
  tasks:
  - {name: Wait, debug: {msg: hi}, until: \"(playbook_dir ~ '/go') is exists\", retries: 500, delay: 1}
  - {pause: {prompt: Your word}, register: said}
  - {debug: {msg: 'heard {{ said.user_input }}'}, run_once: true}
";

#[test]
fn the_area_stays_small_with_1000_hosts_and_makes_way_for_a_prompt() {
    let project = Project::new().file("site.yml", WAITING).file("hosts", "h[1:1000]\n");
    let Some(terminal) = Terminal::start(&project, "NO_COLOR=1", "run -i hosts site.yml -f 1000") else { return };
    let screen = terminal.wait_until("all hosts to wait", |screen| {
        screen.contains("Wait: 0 done, 1000 running, 0 failed") && screen.matches(" of 6h").count() == 6
    });
    assert_eq!(screen.lines().skip_while(|line| !line.contains("task 1/3")).count(), 8, "{screen}");
    assert!(!terminal.colored_screen().contains('\x1b'));
    project.write("go", "");
    let screen = terminal.wait_until("the prompt", |screen| screen.contains("Your word:"));
    assert!(!has_status(&screen), "{screen}");
    terminal.keys(&["pelican", "Enter"]);
    let all = terminal.finish(0);
    assert!(all.contains("Your word:\npelican\n") && all.contains("heard pelican") && !has_status(&all), "{all}");
}

#[test]
fn the_area_names_each_hosts_task_when_they_walk_apart_and_goes_at_ctrl_z() {
    let gate = "shell: 'while [ -e site.yml -a ! -e go ]; do sleep .1; done'";
    let tasks = format!("[{{name: One, {gate}, when: inventory_hostname == 'a'}}, {{name: Two, {gate}}}]");
    let site = format!("- {{hosts: all, gather_facts: false, strategy: free, tasks: {tasks}}}");
    let project = Project::new().file("site.yml", site);
    let arguments = "run -i a,b -c local site.yml; echo suspended; read answer; fg";
    let Some(terminal) = Terminal::start(&project, "set -m;", arguments) else { return };
    let shows_both = |screen: &str| screen.contains("of 6h  One") && screen.contains("of 6h  Two");
    assert!(terminal.wait_until("both tasks", shows_both).contains("task 1/2"));
    terminal.keys(&["C-z"]);
    assert!(!has_status(&terminal.wait_until("the shell", |screen| screen.contains("suspended"))));
    terminal.keys(&["Enter"]);
    terminal.wait_until("the area to come back", shows_both);
    project.write("go", "");
    assert!(!has_status(&terminal.finish(0)));
}

#[test]
fn ci_and_plain_output_get_no_status_area() {
    let site = "- {hosts: all, gather_facts: false, tasks: [{pause: {seconds: 1}}]}";
    let project = Project::new().file("site.yml", site);
    let start = |flag: &str, ci: &str| {
        let command = project.command(&["run", "-i", "web,", "site.yml", flag]).env("TERM", "xterm").env("CI", ci);
        command.under(&["sh", "-c", "stty rows 24 cols 80; exec \"$@\"", "-"]).on_terminal().spawn()
    };
    let [usual, in_ci, plain] =
        [start("--output=auto", ""), start("--output=auto", "true"), start("--output=plain", "")];
    usual.finish().succeeds().says("1 running");
    in_ci.finish().succeeds().never_says("1 running").never_says("\x1b[J");
    plain.finish().succeeds().never_says("1 running").never_says("\x1b[J");
}

#[test]
fn the_summary_groups_failures_and_leaves_standard_output_to_ansible() {
    let project = Project::new().file(
        "site.yml",
        "
- hosts: all
  gather_facts: false
  tasks:
  - {name: Excused, fail: {msg: no matter}, ignore_errors: true}
  - {block: [{name: Saved, fail: {msg: rescued}}], rescue: [{debug: }]}
  - {name: Dawdle, command: sleep 2, when: inventory_hostname == 'e'}
  - name: Start
    shell: echo {{ 'disk full' if inventory_hostname == 'd' else inventory_hostname ~ ' lost pid 900$$' }} >&2; exit {{ item }}
    loop: [0, 7]
    when: inventory_hostname != 'e'",
    );
    let ran = project.run(&["run", "-i", "a,b,c,d,e", "-c", "local", "site.yml"]).exits(2);
    assert!(ran.stdout.trim_end().ends_with("ignored=1"), "{ran}");
    let (slowest, failures) = ran.stderr.split_once("Failures by cause:\n").expect("a summary");
    assert!(slowest.contains("s  Dawdle (waited for e;"), "{ran}");
    let lines: Vec<_> = failures.lines().take(4).collect();
    assert_eq!(lines[0], "  3 hosts in \"Start\" (site.yml:8): a, b, c");
    assert!(lines[1].starts_with("    exit code 7: ") && lines[1].contains(" lost pid "), "{ran}");
    assert_eq!(lines[2..], ["  1 host in \"Start\" (site.yml:8): d", "    exit code 7: disk full"]);
    assert!(!failures.contains("Excused") && !failures.contains("Saved"), "{ran}");
}
