//! Output is live, whole and bounded.

use super::{RUN, project, touch};
use crate::output::peak_megabytes;
use crate::support::{Lab, LabOptions};

#[test]
fn slow_output_is_shown_as_it_comes_and_registered_as_it_was() {
    let Some(lab) = Lab::start(LabOptions::hosts(2)) else { return };
    let project = project(
        "",
        r#"
  - shell: |
      echo "from $(hostname)"; echo "$(hostname) complains" >&2; printf "half of $(hostname)"
      until [ -e /tmp/go ]; do sleep 0.05; done
      echo ' and the rest'
    register: result
  - assert: {that: "result.stdout_lines == ['from ' ~ inventory_hostname, 'half of ' ~ inventory_hostname ~ ' and the rest']"}"#,
    );
    let mut run = lab.command(&project, RUN).spawn();
    for host in ["h1", "h2"] {
        for line in [format!("{host} | from {host}"), format!("{host} ! {host} complains"), format!("half of {host}")] {
            run.wait_for(&line);
        }
        touch(&lab, host, "/tmp/go");
    }
    run.finish().succeeds();
}

#[test]
fn pipes_under_pressure_neither_block_nor_fill_memory() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let project = project(
        "",
        r#"
  - {shell: tee /dev/stderr, args: {stdin: "{{ 'x' * 1000000 }}"}, register: echoed}
  - {command: 'true', args: {stdin: "{{ 'x' * 1000000 }}"}}
  - {shell: seq 1000, vars: {fleetplay_capture: 100}, register: capped}
  - shell: echo first; yes "$(seq -s, 30)" | head -c 1000000000; echo; echo last
    register: flood
  - assert:
      quiet: true
      that:
      - echoed.stdout | length == 1000000 and echoed.stderr | length == 1000000
      - capped.stdout | length < 150 and capped.stdout_lines[0] == '1' and capped.stdout_lines[-1] == '1000'
      - flood.stdout.startswith('first\n1,2,') and flood.stdout.endswith('\nlast')
      - "'output truncated' in flood.stdout"
  - name: Hold
    shell: until [ -e /tmp/go ]; do sleep 0.05; done"#,
    );
    let mut run = lab.command(&project, RUN).spawn();
    run.wait_for("TASK [Hold]");
    let controller = peak_megabytes(&std::fs::read_to_string(format!("/proc/{}/status", run.pid())).unwrap());
    let agents =
        lab.shell("h1", "for pid in $(pgrep -f 'fleetpla[y].* serve'); do cat /proc/$pid/status && echo || :; done");
    let agent = agents.split_terminator("\n\n").map(peak_megabytes).max().unwrap();
    touch(&lab, "h1", "/tmp/go");
    let ran = run.finish().succeeds().says("stdout was truncated: of 1000000012 bytes").says("fleetplay_capture");
    assert!(controller < 80 && agent < 80, "the controller took {controller} MB, the agent {agent} MB");
    assert!(ran.output().len() < 1_000_000);
}
