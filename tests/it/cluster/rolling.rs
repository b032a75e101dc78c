//! The playbooks under playbooks/cluster, on three control-plane hosts and two workers. systemd, apt and the API server
//! are real. The packages hold the stand-ins from node/.

use serde_json::json;

use super::{
    COMPONENTS, Cluster, NEW, OLD, kubeadm_config, mirror_pod, pod, put, put_manifests, put_node_scripts, ready_node,
};
use crate::support::{FLEETPLAY, LabOptions, Ran, in_repository};

const HOSTS: [&str; 5] = ["h1", "h2", "h3", "h4", "h5"];
/// No kubelet here could start a pod.
const INVENTORY: &str =
    "[control_plane]\nh[1:3]\n[workers]\nh[4:5]\n[all:vars]\nansible_user=deploy\nprobe_pods=false\nsettle_time=0\n";

#[test]
fn a_cluster_is_upgraded_and_patched_node_by_node() {
    let Some(cluster) = Cluster::start(LabOptions::hosts(5).systemd()) else { return };
    build(&cluster);
    a_plan_shows_the_steps_and_takes_none(&cluster);
    a_broken_worker_stops_the_upgrade_and_a_new_run_finishes_it(&cluster);
    many_clusters_fail_alone_and_a_second_run_changes_nothing(&cluster);
    only_the_node_that_needs_it_is_rebooted(&cluster);
}

fn build(cluster: &Cluster) {
    let Cluster { lab, project, .. } = cluster;
    let mut objects = vec![kubeadm_config(OLD), pod("web", "h4", &[]), pod("dns", "h2", &[])];
    objects.push(pod("proxy", "h4", &[("/metadata/ownerReferences/0/kind", json!("DaemonSet"))]));
    objects.extend(HOSTS.map(|host| ready_node(host, OLD)));
    objects.extend(HOSTS[..3].iter().flat_map(|host| COMPONENTS.map(|name| mirror_pod(name, host, OLD))));
    cluster.apply(&objects);
    project.write("east.ini", INVENTORY);
    std::thread::scope(|scope| {
        for (index, host) in HOSTS.into_iter().enumerate() {
            cluster.give_access(host, "kubelet.conf");
            if index < 3 {
                put(lab, host, "/etc/kubernetes/admin.conf", &project.read("kube/config"));
                put_manifests(lab, host, "", OLD);
            }
            put_node_scripts(lab, host);
            scope.spawn(move || lab.shell(host, "/opt/install"));
        }
    });
}

fn run(cluster: &Cluster, command: &str, playbook: &str, more: &[&str]) -> Ran {
    let playbook = in_repository(&format!("playbooks/cluster/{playbook}"));
    let args = [&[command, playbook.to_str().unwrap(), "-e", "kubernetes_version=1.34.3"], more].concat();
    cluster.lab.command(&cluster.project, &args).env("ANSIBLE_INVENTORY", "east.ini").within(300).run()
}

/// Each node's version, with `true` after it if it is cordoned.
fn nodes(cluster: &Cluster) -> String {
    let each = "{range.items[*]}{.status.nodeInfo.kubeletVersion}{.spec.unschedulable},{end}";
    cluster.kubectl(&format!("get nodes -o jsonpath={each}"))
}

/// What the stand-ins have done since the last call, on all hosts, in order.
fn steps(cluster: &Cluster) -> Vec<String> {
    let logs = HOSTS.map(|host| cluster.lab.shell(host, "cat /var/log/steps; : >/var/log/steps"));
    let mut lines: Vec<_> = logs.iter().flat_map(|log| log.lines()).collect();
    lines.sort_unstable();
    lines.iter().map(|line| line.split_once(' ').unwrap().1.to_owned()).collect()
}

fn a_plan_shows_the_steps_and_takes_none(cluster: &Cluster) {
    steps(cluster);
    let ran =
        run(cluster, "plan", "upgrade.yml", &["-e", "kubeadm_patches=/srv", "-e", "kubeadm_node_extra_args=--v=1"]);
    let ran = ran.says("kubeadm upgrade node --patches=/srv --v=1").says("the inventory has the cluster's 5 nodes");
    let ran = ran.succeeds().says("kubeadm upgrade apply v1.34.3 --yes").says("kubeadm upgrade node");
    let ran = ran.says("cordon h4").says("evict default/web").never_says("evict default/proxy");
    ran.says("not on the node: example.com/kube-proxy:v1.34.3. No pull was tried: the run's preflight pulls them");
    assert_eq!(cluster.lab.shell("h1", "find /var/log /var/lib/apt/lists -name pulled -o -name '*Packages*'"), "");
    assert_eq!((nodes(cluster), steps(cluster)), ("v1.33.5,".repeat(5), vec![]));
}

fn a_broken_worker_stops_the_upgrade_and_a_new_run_finishes_it(cluster: &Cluster) {
    put(&cluster.lab, "h4", "/etc/no-network", "");
    cluster.project.write("host_vars/h4.yml", "ready_timeout: 3");
    let ran = run(cluster, "run", "upgrade.yml", &[]);
    let ran = ran.exits(2).says("h4: Ready=False (KubeletNotReady): network plugin is not ready");
    let ran = ran.says("no networks found in /etc/cni/net.d").says("containerd successfully booted");
    let ran = ran.says("For restore.yml: -e snapshot=/var/backups/fleetplay/2");
    ran.says("Stopped at \"Wait until the node is ready at the new version\" on h4. Left cordoned: h4.");
    assert_eq!(nodes(cluster), "v1.34.3,v1.34.3,v1.34.3,v1.34.3true,v1.33.5,");
    let control_plane =
        ["h1 kubeadm upgrade apply v1.34.3 --yes", "h2 kubeadm upgrade node", "h3 kubeadm upgrade node"];
    let kubelets = ["h1", "h2", "h3"].map(|host| format!("{host} kubelet {NEW} cordoned"));
    let worker = |host: &str| vec![format!("{host} kubeadm upgrade node"), format!("{host} kubelet {NEW} cordoned")];
    assert_eq!(steps(cluster), [control_plane.map(String::from).to_vec(), kubelets.to_vec(), worker("h4")].concat());
    assert_eq!(cluster.kubectl("get pods -o name"), "pod/proxy");
    assert_eq!(cluster.kubectl("-n kube-system get lease fleetplay-upgrade --ignore-not-found"), "");
    cluster.lab.shell("h3", "test -s /var/backups/fleetplay/*/etcd.db && test -e /var/log/pulled");

    cluster
        .lab
        .shell("h4", "rm /etc/no-network; systemctl restart kubelet; : >/var/log/steps; apt-mark unhold kubeadm");
    cluster.project.write("host_vars/h4.yml", "{}");
    run(cluster, "run", "upgrade.yml", &["-e", "batch_size=2"])
        .succeeds()
        .recaps("h1", "changed=0")
        .recaps("h4", "changed=1");
    assert_eq!((nodes(cluster), steps(cluster)), ("v1.34.3,".repeat(5), worker("h5")));
    for host in ["h4", "h5"] {
        assert_eq!(cluster.lab.shell(host, "apt-mark showhold"), "kubeadm\nkubectl\nkubelet");
    }
}

fn many_clusters_fail_alone_and_a_second_run_changes_nothing(cluster: &Cluster) {
    cluster.project.write("west.ini", "[control_plane]\nh1 node_name=stranger ready_timeout=0\n[workers]\n");
    cluster
        .project
        .write("clusters.ini", format!("[clusters]\nwest\neast\n[all:vars]\nfleetplay_program={FLEETPLAY}\n"));
    let planned = run(cluster, "plan", "many.yml", &["-i", "clusters.ini", "-e", "fleetplay_program=echo"]);
    planned.succeeds().says("Really ran").says("Plan the playbook for each cluster").never_says("Run the playbook");
    let ran = run(cluster, "run", "many.yml", &["-i", "clusters.ini", "-e", "clusters_at_once=1"]);
    let ran = ran.exits(2).says("west stopped. not healthy after");
    let ran = ran.recaps("west", "failed=1").recaps("east", "changed=0 failed=0");
    assert!(ran.stdout.rfind("  west | ") < ran.stdout.find("  east | "), "{ran}");
    assert_eq!((nodes(cluster), steps(cluster)), ("v1.34.3,".repeat(5), vec![]));
}

fn only_the_node_that_needs_it_is_rebooted(cluster: &Cluster) {
    cluster.lab.shell("h4", "/opt/offer kernel 2; /opt/offer kubelet 1.35.0");
    cluster.lab.shell("h5", "/opt/offer editor 2");
    cluster
        .project
        .write("hook.yml", "- shell: echo $(date +%s%N) {{ inventory_hostname }} {{ cluster_hook }} >>/var/log/steps");
    let ran =
        run(cluster, "run", "patch.yml", &["--limit", "h3,workers", "-e", "before_node=hook.yml after_node=hook.yml"]);
    ran.succeeds().recaps("h3", "changed=0");
    assert_eq!(
        steps(cluster),
        [
            "h4 before_node",
            "h4 reboot",
            &format!("h4 kubelet {NEW} cordoned"),
            "h4 after_node",
            "h5 before_node",
            "h5 after_node"
        ]
    );
    assert_eq!(cluster.lab.shell("h5", "dpkg-query -Wf '${Version}' editor"), "2-1.1");
    assert_eq!(nodes(cluster), "v1.34.3,".repeat(5));
}
