//! Containers, pods and chroots.

use std::path::Path;

use serde_json::json;

use super::{Answers, write_rows};
use crate::support::{FLEETPLAY, Invocation, Project, lacking};

/// Makes `root`, a system that is nothing but busybox.
const MAKE_ROOT: &str = r"
mkdir -p root/bin root/etc root/root root/proc root/dev; mkdir -m 1777 root/tmp
cp /bin/busybox root/bin; chroot root /bin/busybox --install -s /bin
printf 'root:x:0:0::/root:/bin/sh\napp:x:1000:1000::/tmp:/bin/sh\n' >root/etc/passwd; echo inside >root/etc/where
";

const PLAY: &str = r#"
- hosts: all
  gather_facts: false
  tasks:
    - copy: {content: "{{ inventory_hostname }}", dest: "/tmp/{{ inventory_hostname }}"}
    - shell: echo $(cat /etc/where /tmp/{{ inventory_hostname }}) $(id -un)
      register: said
      failed_when: said.stdout != 'inside ' ~ inventory_hostname ~ ' ' ~ who
    - {command: sleep 60, timeout: 1, ignore_errors: true}
    - shell: "! ps | grep 'slee[p] 60'"
"#;

/// The script's mounts and processes end with it.
fn apart(project: &Project, programs: &[&str], script: &str) -> Option<Invocation> {
    if !nix::unistd::geteuid().is_root() || !programs.iter().all(|program| Path::new(program).exists()) {
        return lacking(&format!("root and {programs:?}, which tests/run installs"));
    }
    let spaces = ["unshare", "--mount", "--net", "--pid", "--kill-child", "--mount-proc"];
    Some(project.program("bash", &["-ec", &format!("{MAKE_ROOT}{script}")]).under(&spaces).env("FP", FLEETPLAY))
}

#[test]
fn a_chroot() {
    let project = Project::new().file("site.yml", PLAY);
    let root = project.path("root");
    let rows = json!({
        "short": {"ansible_connection": "chroot", "ansible_host": root, "who": "root", "ansible_become": true},
        "full": {"ansible_connection": "community.general.chroot", "ansible_host": root, "who": "app",
            "ansible_become": true, "ansible_become_method": "su", "ansible_become_user": "app"},
    });
    write_rows(&project, &rows);
    // In check mode, so that nothing depends on the guard but the message.
    let script =
        "mount --rbind /dev root/dev; $FP exec -i rows.yml short -m ping 2>warned; mount -t proc proc root/proc
        $FP run -i rows.yml site.yml -f 1; ! $FP exec -i rows.yml short -m reboot --check";
    let Some(run) = apart(&project, &["/bin/busybox"], script) else { return };
    let ran =
        run.run().succeeds().never_says("no agent").says("would reboot the control node").never_says("has no /proc");
    assert!(project.read("warned").contains("has no /proc"));
    ran.recaps("short", "ok=4 ignored=1").recaps("full", "ok=4 ignored=1");
}

#[test]
fn a_podman_container() {
    let project = Project::new().file("site.yml", PLAY);
    let rows = json!({
        "short": {"ansible_connection": "podman", "ansible_host": "box", "who": "root"},
        "full": {"ansible_connection": "containers.podman.podman", "ansible_podman_host": "box", "ansible_user": "app", "who": "app"},
        "absent": {"ansible_connection": "podman"},
    });
    write_rows(&project, &rows);
    // As on the lab's hosts, there is only the second version of cgroups, and the container makes none.
    let script = r#"
        mount -t tmpfs tmpfs /run; mount -t tmpfs tmpfs /var/lib; mount -t cgroup2 cgroup2 /sys/fs/cgroup || true
        printf '[containers]\ndefault_ulimits = []\n[engine]\ncgroup_manager = "cgroupfs"\nevents_logger = "none"' >podman.conf
        export CONTAINERS_CONF=$PWD/podman.conf STORAGE_DRIVER=vfs
        tar -C root -c . | podman import -q - localhost/busybox
        podman run -d --name box --cgroups disabled --network none localhost/busybox sleep 1h
        $FP run -i rows.yml site.yml -f 1"#;
    let Some(run) = apart(&project, &["/bin/busybox", "/usr/bin/podman"], script) else { return };
    let ran = run.run().exits(4).never_says("no agent").says("podman got no shell in h1: Error: no container");
    ran.recaps("short", "ok=4 ignored=1").recaps("full", "ok=4 ignored=1");
}

/// Stands for any of the programs. The command can print its arguments, and the file that it was given.
const SPY: &str = r#"#!/bin/bash
export CALLED="${0##*/} ${*:1:$#-1}" GIVEN
for word; do case $word in /proc/*/fd/*) GIVEN=$(cat "$word"); CALLED=${CALLED/$word/FILE} ;; esac; done
case $KUBECONFIG in /proc/*) GIVEN="$(cat "${KUBECONFIG%%:*}") ${KUBECONFIG#*:}" ;; esac
exec /bin/sh -c "${@: -1}"
"#;

#[test]
fn each_row_calls_its_program_as_that_documents() {
    let project = ["docker", "kubectl", "lxc", "incus"]
        .iter()
        .fold(Project::new(), |project, name| project.executable(&format!("bin/{name}"), SPY));
    let rows = json!({
        "docker": {"ansible_connection": "community.docker.docker", "ansible_docker_user": "app", "ansible_docker_privileged": true,
            "ansible_docker_extra_args": "--context 'a b'", "ansible_docker_working_dir": "/srv", "ansible_docker_extra_env": {"KEY": "value"}},
        "kubectl": {"ansible_connection": "kubernetes.core.kubectl", "ansible_kubectl_pod": "web", "ansible_kubectl_namespace": "shop",
            "ansible_kubectl_token": "t0ken", "ansible_kubectl_kubeconfig": "/etc/kube"},
        "lxd": {"ansible_connection": "lxd", "ansible_host": "web.example.org"},
        "incus": {"ansible_connection": "community.general.incus", "ansible_incus_remote": "far", "ansible_user": "app"},
        "dash": {"ansible_connection": "docker", "ansible_host": "--privileged"},
        "lines": {"ansible_connection": "docker", "ansible_docker_extra_env": {"KEY": "a\nb"}},
        "terminal": {"ansible_connection": "docker", "ansible_become": true, "ansible_become_method": "doas", "ansible_become_password": "secret"},
        "missing": {"ansible_connection": "podman", "ansible_podman_executable": "/no/podman"},
        "other": {"ansible_connection": "community.general.jail"},
    });
    write_rows(&project, &rows);
    let ask = ["exec", "-i", "rows.yml", "all", "-m", "shell", "-a", "echo \"$CALLED|$GIVEN\"", "--tree", "answers"];
    let ran = project.command(&ask).env("PATH", format!("{}:/usr/bin:/bin", project.path("bin").display())).run();
    let given = r#"{"users":[{"name":"fleetplay","user":{"token":"t0ken"}}]} /etc/kube"#;
    Answers::of(&project, &ran)
        .prints("docker", "docker --context a b exec -i --user=app --workdir=/srv --privileged --env-file FILE h1 /bin/sh -c|KEY=value")
        .prints("kubectl", &format!("kubectl exec -i --namespace=shop --user=fleetplay web -- /bin/sh -c|{given}"))
        .prints("lxd", "lxc exec local:web -- /bin/sh -c|")
        .prints("incus", "incus --project=default exec far:h1 -- /bin/su app -c|")
        .fails("dash", "begins with a dash")
        .fails("lines", "cannot have several lines")
        .fails("terminal", "needs a terminal")
        .fails("missing", "cannot start /no/podman")
        .fails("other", "`community.general.jail` is not supported");
}
