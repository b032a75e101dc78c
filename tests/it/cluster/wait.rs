use nix::sys::signal::Signal;
use serde_json::{Value as Json, json};

use super::{
    Cluster, NEW, OLD, assert_fails_with, assert_on_time, condition, define, each, keeping_result, node, openshift,
    pod, ready_node,
};
use crate::support::LabOptions;

const LAGGING: [&str; 5] = ["authentication", "console", "image-registry", "ingress", "monitoring"];

#[test]
fn waits_explain_what_is_pending() {
    let Some(cluster) = Cluster::start(LabOptions::hosts(1)) else { return };
    five_lagging_operators_among_32_are_listed(&cluster);
    a_cluster_version_is_awaited(&cluster);
    workloads_are_rolled_out(&cluster);
    mistakes_fail_at_once(&cluster);
    super::facts::a_hung_probe_costs_one_warning(&cluster);
    a_wait_survives_the_servers_restart(&cluster);
}

pub fn operator(name: &str, is_degraded: bool) -> Json {
    let degraded = match is_degraded {
        true => condition("Degraded", "True", "RouteDown", &format!("the route of {name}\nis not admitted")),
        false => condition("Degraded", "False", "", ""),
    };
    let conditions = [condition("Available", "True", "", ""), condition("Progressing", "False", "", ""), degraded];
    openshift(
        "ClusterOperator",
        name,
        json!({"conditions": conditions, "versions": [{"name": "operator", "version": "4.3.0"}]}),
    )
}

fn event(kind: &str, name: &str, message: &str) -> Json {
    let namespace = if kind == "Pod" { "default" } else { "" };
    let about = json!({"kind": kind, "name": name, "namespace": namespace});
    let metadata = json!({"name": format!("{name}.1"), "namespace": "default"});
    json!({"apiVersion": "v1", "kind": "Event", "metadata": metadata, "involvedObject": about, "type": "Warning", "reason": "Trouble", "message": message})
}

fn five_lagging_operators_among_32_are_listed(cluster: &Cluster) {
    define(cluster, "ClusterOperator");
    let mut objects: Vec<_> = (0..27).map(|number| operator(&format!("fine-{number}"), false)).collect();
    objects.extend(LAGGING.map(|name| operator(name, true)));
    objects.extend([
        event("ClusterOperator", "ingress", "no worker can take the router"),
        event("ClusterOperator", "fine-1", "long over"),
    ]);
    cluster.apply(&objects);

    let headline = "27 of 32 ready; waiting for authentication, console, image-registry, ingress, monitoring";
    let (result, ran) = cluster.module("wait", json!({"kind": "clusteroperator", "timeout": 2}), "");
    assert_on_time(&result, 2);
    assert_fails_with(
        &result,
        &[
            headline,
            "console: Degraded=True (RouteDown): the route of console is not admitted",
            "Warning Trouble: no worker can",
        ],
    );
    assert_eq!(each(&result["pending"], "name"), json!(LAGGING));
    assert_eq!(ran.never_says("long over").stdout.matches(&format!("h1 | {headline}")).count(), 1);

    let mut running = cluster.play("\n  - fleetplay.cluster.wait: {kind: clusteroperator, version: 4.3.0}").spawn();
    running.wait_for(headline);
    cluster.apply(&LAGGING[1..].iter().map(|name| operator(name, false)).collect::<Vec<_>>());
    running.wait_for("31 of 32 ready; waiting for authentication");
    cluster.apply(&[operator(LAGGING[0], false)]);
    running.finish().succeeds().says("32 of 32 ready").recaps("h1", "ok=1 changed=0");
}

/// Why each object is not ready, from one look.
fn reasons(cluster: &Cluster, args: Json) -> Json {
    let (result, ran) = cluster.module("wait", args, "check_mode: true");
    ran.says("a real run would wait here");
    assert_eq!(result["failed"], false, "{result:#}");
    let pending = result["pending"].as_array().unwrap().iter();
    Json::Object(pending.map(|item| (item["name"].as_str().unwrap().into(), item["reasons"].clone())).collect())
}

fn a_cluster_version_is_awaited(cluster: &Cluster) {
    define(cluster, "ClusterVersion");
    let conditions = [
        condition("Available", "True", "", ""),
        condition("Progressing", "True", "", "Working towards 4.3.0: 99% complete"),
    ];
    let history = json!([{"state": "Partial", "version": "4.3.0"}, {"state": "Completed", "version": "4.2.9"}]);
    cluster.apply(&[openshift("ClusterVersion", "version", json!({"conditions": conditions, "history": history}))]);
    assert_eq!(
        reasons(cluster, json!({"kind": "clusterversion", "version": "4.3.0"})),
        json!({"version": ["Progressing=True: Working towards 4.3.0: 99% complete", "it is at 4.2.9, not yet 4.3.0"]})
    );
    let stated = json!({"kind": "clusterversion", "name": ["version", "absent"], "condition": ["available", "Progressing=true", "Other"]});
    assert_eq!(
        reasons(cluster, stated),
        json!({"absent": ["it does not exist"], "version": ["it reports no condition Other"]})
    );
}

pub fn workload(kind: &str, name: &str, status: Json) -> Json {
    let template =
        json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "app", "image": "app"}]}});
    let mut spec = json!({"selector": {"matchLabels": {"app": name}}, "template": template});
    if kind != "DaemonSet" {
        spec["replicas"] = 2.into();
    }
    json!({"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name, "namespace": "default"}, "spec": spec, "status": status})
}

fn workloads_are_rolled_out(cluster: &Cluster) {
    let counts = |seen, all, updated, available| json!({"observedGeneration": seen, "replicas": all, "updatedReplicas": updated, "readyReplicas": available, "availableReplicas": available});
    let daemons = json!({"observedGeneration": 1, "desiredNumberScheduled": 3, "updatedNumberScheduled": 3, "numberAvailable": 2});
    let pulling = json!({"phase": "Pending", "containerStatuses": [{"name": "app", "state": {"waiting": {"reason": "ImagePullBackOff", "message": "no such tag"}}}]});
    cluster.apply(&[
        workload("Deployment", "done", counts(1, 2, 2, 2)),
        workload("Deployment", "unseen", counts(0, 2, 2, 2)),
        workload("Deployment", "surplus", counts(1, 3, 2, 2)),
        workload("Deployment", "web", counts(1, 2, 2, 1)),
        workload("StatefulSet", "db", counts(1, 2, 1, 2)),
        workload("DaemonSet", "proxy", daemons),
        pod("web-1", "n1", &[("/status", pulling)]),
        event("Pod", "web-1", "Back-off pulling image"),
    ]);
    assert_eq!(
        reasons(cluster, json!({"kind": "deployments,statefulsets,daemonsets,pods", "all_namespaces": true})),
        json!({
            "default/unseen": ["its controller has not yet seen the latest change"],
            "default/surplus": ["3 pods run where 2 should: old ones have yet to stop"],
            "default/web": ["1 of 2 pods are available"],
            "default/db": ["1 of 2 pods are updated"],
            "default/proxy": ["2 of 3 pods are available"],
            "default/web-1": ["it reports no condition Ready", "the container app is waiting (ImagePullBackOff): no such tag"],
        })
    );
    let (result, _) = cluster.module("wait", json!({"kind": "deployment", "name": "web", "timeout": 0}), "");
    assert_fails_with(&result, &["Warning Trouble of web-1: Back-off pulling image"]);
    let (result, _) = cluster.module("wait", json!({"kind": "pods", "selector": "app=none", "timeout": 0}), "");
    assert_fails_with(&result, &["0 of 1 ready; waiting for 1 more to exist"]);
}

fn mistakes_fail_at_once(cluster: &Cluster) {
    let tasks = "
  - {fleetplay.cluster.wait: {kind: noodles}, ignore_errors: true}
  - {fleetplay.cluster.wait: {kind: pod, condition: Ready=maybe}, ignore_errors: true}
  - {fleetplay.cluster.wait: {kind: pod, name: []}, ignore_errors: true}
  - {fleetplay.cluster.wait: {kind: pod, version: 1.2.3}, ignore_errors: true}";
    let ran = cluster.play(tasks).run().says("doesn't have a resource type \"noodles\"").says("not \"Ready=maybe\"");
    ran.says("name is empty").says("for a Pod, use fields").recaps("h1", "ignored=4");
}

fn a_wait_survives_the_servers_restart(cluster: &Cluster) {
    cluster.apply(&[node("n1", OLD, condition("Ready", "False", "KubeletNotReady", "PLEG is not healthy"))]);
    let args = json!({"kind": "node", "name": "n1", "version": NEW});
    let (cut, _) = cluster.module("wait", args.clone(), "vars: {fleetplay_budget: 4}");
    assert!(cut["timedout"].is_object() && cut["stdout"].as_str().unwrap().contains("PLEG is not healthy"), "{cut:#}");

    let mut running = cluster.play(&keeping_result("wait", &args, "")).spawn();
    running.wait_for("n1: Ready=False (KubeletNotReady): PLEG is not healthy; it is at v1.33.5, not yet v1.34.3");
    cluster.server.signal(Signal::SIGUSR1);
    running.wait_for("the API server is not answering; trying on");
    let (result, _) = cluster.module("wait", json!({"kind": "node", "timeout": 1}), "");
    assert_fails_with(&result, &["the API server is not answering", "refused"]);
    cluster.server.signal(Signal::SIGUSR2);
    running.wait_for("the API server answers again");
    cluster.apply(&[ready_node("n1", NEW)]);
    running.finish().succeeds();
    assert_eq!(cluster.result()["ready"], true);
}
