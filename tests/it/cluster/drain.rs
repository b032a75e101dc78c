use serde_json::{Value as Json, json};

use super::{Cluster, NEW, assert_fails_with, assert_on_time, condition, each, node, pod, ready_node};
use crate::support::LabOptions;

#[test]
fn drains_explain_what_holds_them() {
    let Some(cluster) = Cluster::start(LabOptions::hosts(1)) else { return };
    a_finalizer_is_named_and_removed_only_on_request(&cluster);
    a_budget_is_named_and_the_drain_goes_on_when_it_allows(&cluster);
    a_silent_node_is_named_and_its_pods_forced_only_on_request(&cluster);
    pods_that_need_leave_stop_the_drain_before_it_changes_anything(&cluster);
    a_cordon_of_another_can_be_left(&cluster);
    a_pod_that_comes_in_spite_of_the_cordon_stays(&cluster);
    mistakes_fail_at_once(&cluster);
}

fn pods_on(cluster: &Cluster, node: &str) -> String {
    cluster.kubectl(&format!("get pods --field-selector=spec.nodeName={node} -o jsonpath={{.items[*].metadata.name}}"))
}

fn is_cordoned(cluster: &Cluster, node: &str) -> bool {
    cluster.kubectl(&format!("get node {node} -o jsonpath={{.spec.unschedulable}}")) == "true"
}

fn a_finalizer_is_named_and_removed_only_on_request(cluster: &Cluster) {
    let held = |name, finalizers| pod(name, "a", &[("/metadata/finalizers", finalizers)]);
    let (db, queue) =
        (held("db-0", json!(["example.com/backup", "example.com/audit"])), held("queue", json!(["example.com/flush"])));
    cluster.apply(&[ready_node("a", NEW), db, queue, pod("web", "a", &[])]);

    let (preview, ran) = cluster.module("drain", json!({"node": "a"}), "check_mode: true, diff: true");
    ran.says("evict default/web").says("default/db-0: held by the finalizers example.com/backup, example.com/audit");
    assert_eq!(preview["evicted"], json!(["default/db-0", "default/queue", "default/web"]));
    assert_eq!((pods_on(cluster, "a"), is_cordoned(cluster, "a")), ("db-0 queue web".into(), false));

    let (result, ran) = cluster.module("drain", json!({"node": "a", "timeout": 2}), "");
    ran.says("h1 | 2 pods left: default/db-0, default/queue");
    assert_on_time(&result, 2);
    assert_fails_with(
        &result,
        &["2 pods left after 2s", "default/queue: held by the finalizer example.com/flush", "left cordoned"],
    );
    assert_eq!((&result["evicted"], &result["removed_finalizers"]), (&preview["evicted"], &json!([])));

    let (cut, _) = cluster.module("drain", json!({"node": "a"}), "timeout: 5");
    assert!(
        cut["timedout"].is_object() && cut["stdout"].as_str().unwrap().contains("finalizer example.com/flush"),
        "{cut:#}"
    );

    cluster.lab.shell("h1", result["blockers"][1]["command"].as_str().unwrap());
    assert_eq!(pods_on(cluster, "a"), "db-0");

    let (result, _) =
        cluster.module("drain", json!({"node": "a", "timeout": 0, "remove_finalizers": ["example.com/audit"]}), "");
    assert_fails_with(&result, &["default/db-0: held by the finalizer example.com/backup\n"]);
    assert_eq!(result["removed_finalizers"], json!([{"pod": "default/db-0", "finalizers": ["example.com/audit"]}]));

    let (result, ran) = cluster.module("drain", json!({"node": "a", "remove_finalizers": true, "stuck_after": 0}), "");
    ran.says("removed from default/db-0, as asked: the finalizers example.com/backup");
    assert_eq!(
        (&result["failed"], &result["changed"], pods_on(cluster, "a")),
        (&json!(false), &json!(true), String::new())
    );
    assert_eq!(cluster.module("drain", json!({"node": "a"}), "").0["changed"], false);
}

fn a_pod_that_comes_in_spite_of_the_cordon_stays(cluster: &Cluster) {
    cluster.apply(&[ready_node("t", NEW), pod("first", "t", &[("/metadata/finalizers", json!(["example.com/hold"]))])]);
    let mut running = cluster.begin("drain", json!({"node": "t"}));
    running.wait_for("default/first: held by the finalizer");
    cluster.apply(&[pod("successor", "t", &[])]);
    cluster.kubectl(r#"patch pod first --type=merge --patch={"metadata":{"finalizers":null}}"#);
    running.finish().succeeds().says("came to t in spite of its cordon, and stay: default/successor");
    assert_eq!((&cluster.result()["evicted"], pods_on(cluster, "t")), (&json!(["default/first"]), "successor".into()));
}

pub fn budget(allowed: u32) -> Json {
    json!({
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": "quorum", "namespace": "default"},
        "spec": {"minAvailable": 2, "selector": {"matchExpressions": [{"key": "app", "operator": "In", "values": ["zk-0", "zk-1"]}]}},
        "status": {"observedGeneration": 1, "disruptionsAllowed": allowed, "currentHealthy": 2 + allowed, "desiredHealthy": 2, "expectedPods": 3},
    })
}

fn a_budget_is_named_and_the_drain_goes_on_when_it_allows(cluster: &Cluster) {
    cluster.apply(&[
        ready_node("b", NEW),
        pod("zk-0", "b", &[]),
        pod("cache", "b", &[]),
        pod("zk-1", "a", &[]),
        budget(0),
    ]);
    let (preview, _) = cluster.module("drain", json!({"node": "b"}), "check_mode: true");
    let (result, _) =
        cluster.module("drain", json!({"node": "b", "timeout": 1, "force": true, "force_delete": true}), "");
    assert_on_time(&result, 1);
    let why = "default/zk-0: the disruption budget default/quorum allows no eviction: 2 healthy, 2 needed";
    assert_fails_with(&result, &[why, "-n default delete pod zk-0", "disable_eviction: true"]);
    assert_eq!(
        (each(&result["blockers"], "cause"), &result["blockers"]),
        (json!(["disruption_budget"]), &preview["blockers"])
    );
    assert_eq!(pods_on(cluster, "b"), "zk-0");

    let mut running = cluster.play("\n  - fleetplay.cluster.drain: {node: b}").spawn();
    running.wait_for(why);
    cluster.apply(&[budget(1)]);
    running.finish().succeeds().says("no pods left").recaps("h1", "changed=1");

    let (result, _) = cluster.module("drain", json!({"node": "a", "disable_eviction": true}), "");
    assert_eq!((&result["evicted"], pods_on(cluster, "a")), (&json!(["default/zk-1"]), String::new()));
}

fn a_silent_node_is_named_and_its_pods_forced_only_on_request(cluster: &Cluster) {
    let silent =
        node("c", NEW, condition("Ready", "Unknown", "NodeStatusUnknown", "Kubelet stopped posting node status."));
    let slow = |name, node| pod(name, node, &[("/spec/terminationGracePeriodSeconds", json!(600))]);
    cluster.apply(&[silent, slow("lost", "c"), slow("patient", "b")]);
    let (result, _) = cluster.module("drain", json!({"node": "c", "timeout": 1, "grace_period": 1}), "");
    assert_fails_with(
        &result,
        &["default/lost: its node is not answering", "Kubelet stopped posting", "--force --grace-period=0"],
    );

    // Not even a request cuts a grace period short.
    let (result, _) =
        cluster.module("drain", json!({"node": "b", "timeout": 1, "force_delete": true, "stuck_after": 0}), "");
    assert_eq!((each(&result["blockers"], "cause"), &result["force_deleted"]), (json!(["terminating"]), &json!([])));

    let (result, _) = cluster.module("drain", json!({"node": "c", "skip_wait_for_delete_timeout": 1}), "");
    assert_eq!((&result["failed"], &result["ignored"]), (&json!(false), &json!(["default/lost"])));
    let (result, _) = cluster.module("drain", json!({"node": "c", "force_delete": true, "stuck_after": 0}), "");
    assert_eq!((&result["force_deleted"], pods_on(cluster, "c")), (&json!(["default/lost"]), String::new()));
}

fn pods_that_need_leave_stop_the_drain_before_it_changes_anything(cluster: &Cluster) {
    cluster.apply(&[
        ready_node("d", NEW),
        pod("agent", "d", &[("/metadata/ownerReferences/0/kind", json!("DaemonSet"))]),
        pod("bare", "d", &[("/metadata/ownerReferences", json!([]))]),
        pod("done", "d", &[("/metadata/ownerReferences", json!([])), ("/status/phase", json!("Succeeded"))]),
        pod("scratch", "d", &[("/spec/volumes", json!([{"name": "tmp", "emptyDir": {}}]))]),
        pod("static", "d", &[("/metadata/annotations", json!({"kubernetes.io/config.mirror": "1"}))]),
    ]);
    let (result, _) = cluster.module("drain", json!({"node": "d"}), "");
    assert_fails_with(
        &result,
        &["ignore_daemonsets: true", "force: true", "delete_emptydir_data: true", "not cordoned"],
    );
    assert_eq!(each(&result["blockers"], "cause"), json!(["daemonset", "unmanaged", "local_data"]));
    assert_eq!((pods_on(cluster, "d"), is_cordoned(cluster, "d")), ("agent bare done scratch static".into(), false));

    let allowing = json!({"node": "d", "force": true, "ignore_daemonsets": true, "delete_emptydir_data": true, "pod_selector": "app!=done"});
    let (result, _) = cluster.module("drain", allowing, "");
    assert_eq!(
        (&result["ignored"], pods_on(cluster, "d")),
        (&json!(["default/agent", "default/static"]), "agent done static".into())
    );
}

fn a_cordon_of_another_can_be_left(cluster: &Cluster) {
    let tasks = "
  - {fleetplay.cluster.drain: {node: d, state: uncordoned, only_own_cordon: true}, register: own}
  - command: kubectl --kubeconfig /etc/kubernetes/admin.conf cordon d
  - {fleetplay.cluster.drain: {node: d, state: cordoned}, register: again}
  - {fleetplay.cluster.drain: {node: d, state: uncordoned, only_own_cordon: true}, register: foreign}
  - {drain: {node: d, state: uncordoned}, collections: [fleetplay.cluster], register: any}
  - command: >-
      kubectl --kubeconfig /etc/kubernetes/admin.conf patch node d --patch '{\"metadata\": {\"managedFields\": [{}]}}'
  - fleetplay.cluster.drain: {node: d, state: cordoned}
  - fleetplay.cluster.drain: {node: d, state: uncordoned, only_own_cordon: true}
  - assert: {that: [own is changed, again is not changed, foreign is not changed, foreign.cordoned, any is changed]}";
    cluster.play(tasks).run().succeeds().says("d stays cordoned: that was done by kubectl");
    assert!(!is_cordoned(cluster, "d"));
}

fn mistakes_fail_at_once(cluster: &Cluster) {
    let tasks = "
  - fleetplay.cluster.drain: {node: '{{ item.node | default(\"d\") }}', kubeconfig: '{{ item.kubeconfig | default(omit) }}', context: '{{ item.context | default(omit) }}'}
    loop: [{node: nowhere}, {node: --all}, {kubeconfig: /no/file}, {context: other}]
    ignore_errors: true
  - {fleetplay.cluster.drain: {node: d, remove_finalizers: 7}, ignore_errors: true}
  - file: {path: /etc/kubernetes/admin.conf, mode: '0600'}
  - {fleetplay.cluster.drain: {node: d}, remote_user: app}";
    let ran = cluster.play(tasks).run().exits(2).says("no node named \"nowhere\"").says("no node named \"--all\"");
    let ran = ran.says("the kubeconfig /no/file: No such file").says("other").says("remove_finalizers must be a list");
    ran.says("no kubeconfig can be read on this host").never_says("not answering");
}
