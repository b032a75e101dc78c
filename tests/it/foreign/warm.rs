//! A module that a warm Python has forked cannot tell.

use super::{play, project};
use crate::support::{Lab, LabOptions};

/// Says what it finds, and then leaves as much behind as it can.
const SNOOP: &str = "import json, os, sys, time
from ansible.module_utils.basic import AnsibleModule
module = AnsibleModule({'sleep': {'type': 'int', 'default': 0}})
try:
    import extra
except ImportError:
    extra = None
found = dict(
    variables=sorted(name for name in os.environ if name.startswith('MARK')), folder=os.getcwd(), umask=os.umask(0o777),
    patched=hasattr(json, 'mark') or hasattr(AnsibleModule, 'mark'), files=len(os.listdir('/proc/self/fd')),
    extra=extra and extra.version, hooked=getattr(sys, 'hooked', None), path=len(sys.path), name=open('/proc/self/comm').read(),
)
server = int(open('/proc/%d/stat' % os.getppid()).read().split()[3])
is_warm = 'warm' in open('/proc/%d/cmdline' % server).read()
os.environ['MARK_LEFT'] = '1'
os.chdir('/etc')
json.mark = AnsibleModule.mark = open('/etc/passwd')
sys.path.append('/left')
time.sleep(module.params['sleep'])
module.exit_json(found=found, server=is_warm and server, keeper=os.getppid())
";

#[test]
fn nothing_passes_from_one_module_to_the_next_and_new_libraries_are_seen() {
    let (Some(project), Some(lab)) = (project(), Lab::start(LabOptions::hosts(1))) else { return };
    let tasks = r#"
    - {snoop: , register: cold, vars: {ansible_python_interpreter: /usr/bin/env python3}}
    - {snoop: , register: first}
    - {greet: {name: Ann}}
    - {snoop: , register: second}
    - {snoop: , register: marked, environment: {MARK_GIVEN: 1}}
    - assert: {that: [not cold.server, first.server > 0, second.keeper == first.keeper, first.found == cold.found]}
    - assert: {that: [second.found == cold.found, "marked.found.variables == ['MARK_GIVEN']"]}
    - {command: pgrep python, register: seen, failed_when: seen.rc != 1}
    - copy: {dest: /usr/lib/python3/dist-packages/extra.py, content: version = 1}
    - copy: {dest: /usr/lib/python3/dist-packages/hook.pth, content: import sys; sys.hooked = 1}
    - {snoop: , register: installed}
    - shell: echo version = 22 >/usr/lib/python3/dist-packages/extra.py; echo 'import sys; sys.hooked = 2' >/usr/lib/python3/dist-packages/hook.pth
    - {snoop: , register: upgraded}
    - assert: {that: [installed.found.extra == 1, installed.found.hooked == 1, upgraded.found.extra == 22, upgraded.found.hooked == 2]}
    - shell: cd /usr/lib/python3/dist-packages; rm extra.py; echo /opt/late >late.pth
    - {snoop: }
    - copy: {dest: /opt/late/, src: extra.py}
    - {snoop: , register: late, failed_when: late.found.extra != 3}
    - {shell: "kill -9 {{ late.server }} {{ late.keeper }}"}
    - {snoop: {sleep: 600}, timeout: 3, register: hung, ignore_errors: true}
    - assert: {that: ["hung.stuck_on[0].command is search('launch.py ansible.legacy.snoop$')", hung.survivors is undefined]}"#;
    project.write("library/snoop.py", SNOOP);
    project.write("extra.py", "version = 3");
    project.write("site.yml", play("h1", tasks));
    lab.run(&project, &["run", "site.yml", "-u", "deploy", "-b"]).succeeds();
    assert_eq!(lab.shell("h1", "pgrep -c -f '_fleetplay_war[m]' || true"), "0");
}

#[test]
fn what_a_module_leaves_running_is_not_ended_with_a_later_one() {
    let (Some(project), Some(lab)) = (project(), Lab::start(LabOptions::hosts(1))) else { return };
    let tasks = "
    - {shell: echo $PPID, register: worker}
    - runner: {script: 'sleep 4721 >/dev/null 2>&1 &'}
    - {shell: echo $PPID, register: next, failed_when: next.stdout == worker.stdout}
    - {runner: {script: sleep 4722}, timeout: 2, ignore_errors: true}";
    project.write("site.yml", play("h1", tasks));
    lab.run(&project, &["run", "site.yml"]).succeeds().recaps("h1", "ok=4 ignored=1");
    assert_eq!(lab.shell("h1", "ps -C sleep -o args= | grep 472"), "sleep 4721");
}

#[test]
fn a_daemon_of_a_module_writes_into_nothing_but_the_pipe_that_it_was_given() {
    let (Some(project), Some(lab)) = (project(), Lab::start(LabOptions::hosts(1))) else { return };
    let module = "import os
from ansible.module_utils.basic import AnsibleModule
module = AnsibleModule({})
# As when the worker's id has gone to another process.
other = open('/srv/other', 'w')
os.environ['_FLEETPLAY_LIVE'] = '/proc/%d/fd/%d' % (os.getpid(), other.fileno())
module.exit_json(said=module.run_command('echo heard')[1], failed=os.path.getsize('/srv/other') > 0)
";
    project.write("library/watcher.py", module);
    project
        .write("site.yml", play("h1", "\n    - {watcher: , register: r}\n    - assert: {that: \"'heard' in r.said\"}"));
    lab.run(&project, &["run", "site.yml"]).succeeds();
}

#[test]
fn a_daemon_of_a_module_outlives_the_task_in_the_middle_of_a_command() {
    let (Some(project), Some(lab)) = (project(), Lab::start(LabOptions::hosts(1))) else { return };
    let module = "import os, signal, time
from ansible.module_utils.basic import AnsibleModule
module = AnsibleModule({})
if os.fork() == 0:
    os.setsid()
    for stream in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    module.run_command(['sh', '-c', 'touch /srv/begun; until [ -e /srv/over ]; do sleep .1; done; echo late'])
    open('/srv/lived', 'w').close()
    os._exit(0)
while not os.path.exists('/srv/begun'):
    time.sleep(0.05)
module.exit_json()
";
    project.write("library/daemon.py", module);
    let tasks = "
    - daemon:
    - command: touch /srv/over
    - wait_for: {path: /srv/lived, timeout: 30}";
    project.write("site.yml", play("h1", tasks));
    lab.run(&project, &["run", "site.yml"]).succeeds();
}

#[test]
fn no_python_stays_where_it_would_be_in_the_way_or_hold_a_secret() {
    let (Some(project), Some(lab)) = (project(), Lab::start(LabOptions::hosts(1))) else { return };
    let tasks = "
    - command: python3 -m venv --copies --without-pip /opt/copied
    - {greet: {name: Ann}, vars: {ansible_python_interpreter: /opt/copied/bin/python3}, loop: [1, 2]}
    - command: python3 -m venv --copies --without-pip /opt/copied
    - shell: mkdir /opt/disk; mount -t tmpfs none /opt/disk; cp /usr/bin/python3 /opt/disk
    - {greet: {name: Ann}, vars: {ansible_python_interpreter: /opt/disk/python3}}
    - command: umount /opt/disk
    - {greet: {name: Ann}, environment: {TOKEN: hush-4731}, no_log: true}
    - shell: '! grep -ls hush-473[1] /proc/[0-9]*/environ | grep .'";
    project.write("site.yml", play("h1", tasks));
    lab.run(&project, &["run", "site.yml"]).succeeds();
}

#[test]
fn a_module_ends_as_under_a_python_of_its_own() {
    let Some(project) = project() else { return };
    let module = "import atexit, ctypes, json, sys, threading
from ansible.module_utils.basic import AnsibleModule
module = AnsibleModule({})
json.unclosed = open('ended', 'w')
atexit.register(json.unclosed.write, ' at exit')
threading.Timer(0.2, json.unclosed.write, ['in a thread']).start()
libc = ctypes.CDLL(None)
libc.strdup.restype = libc.fopen.restype = ctypes.c_void_p
libc.fputs(b'buffered', ctypes.c_void_p(libc.fopen(b'by-c', b'w')))
libc.__cxa_atexit(libc.system, ctypes.c_void_p(libc.strdup(b'echo ran >at-c-exit')), None)
sys.exit(3)
";
    project.write("library/untidy.py", module);
    project.write(
        "site.yml",
        play("localhost", "\n    - {untidy: , vars: {ansible_python_interpreter: /usr/bin/python3}}"),
    );
    project.run(&["run", "site.yml"]).exits(2).says(r#""rc": 3"#);
    assert_eq!(project.read("ended"), "in a thread at exit");
    assert_eq!([project.read("by-c"), project.read("at-c-exit")], ["buffered", "ran\n"]);
}

#[test]
fn the_quick_commands_of_a_module_are_shown_only_if_it_fails() {
    let Some(project) = project() else { return };
    let tasks = "\n    - runner: {script: echo asked}\n    - runner: {script: 'echo working; sleep 2'}\n    - runner: {script: 'echo refused; exit 1'}";
    project.write("site.yml", play("localhost", tasks));
    project.write("library/runner.py", project.read("library/runner.py").replace("rc=rc", "failed=rc != 0"));
    project
        .run(&["run", "site.yml", "--live=always"])
        .exits(2)
        .never_says("| asked")
        .says("| working")
        .says("| refused");
}
