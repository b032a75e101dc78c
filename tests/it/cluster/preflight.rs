use serde_json::{Value as Json, json};

use super::drain::budget;
use super::{Cluster, NEW, assert_fails_with, each, kubeadm_config, pod, put, ready_node};

/// It counts its runs.
const KUBECTL: &str = "#!/bin/sh\necho >>/tmp/runs\nexec kubectl \"$@\"\n";

pub fn a_cluster_is_checked_with_a_few_requests(cluster: &Cluster) {
    let names: Vec<_> = (0..12).map(|number| format!("w{number}")).collect();
    let mut objects: Vec<_> = names.iter().chain([&"stray".to_owned()]).map(|name| ready_node(name, NEW)).collect();
    let mut blocking = budget(0);
    blocking["spec"]["selector"] = json!({"matchLabels": {"app": "guarded"}});
    objects.extend([kubeadm_config(NEW), blocking, pod("guarded", "w2", &[])]);
    objects.push(pod("bare", "w1", &[("/metadata/ownerReferences", json!([]))]));
    cluster.apply(&objects);
    // tests/kube serves this, and Kubernetes 1.37 does not.
    cluster.kubectl("get --raw /apis/storage.k8s.io/v1beta1/volumeattributesclasses");
    put(&cluster.lab, "h1", "/usr/bin/counting-kubectl", KUBECTL);

    let mut hosts = vec![json!({"host": "h1", "node": "h1", "control_plane": true, "applies": true})];
    hosts.extend(names.iter().map(|name| json!({"host": name, "node": name})));
    let mut args =
        json!({"hosts": hosts, "version": "1.37.1", "batch_size": 6, "timeout": 0, "binary": "counting-kubectl"});
    let (result, _) = cluster.module("preflight", args.clone(), "check_mode: true");
    assert_fails_with(
        &result,
        &["v1.37 removes it", "no controller would start it again", "allows no eviction", "set drain_force: true"],
    );
    let refused = [
        "node:stray",
        "api:volumeattributesclasses.v1beta1.storage.k8s.io",
        "drain:default/bare",
        "drain:default/guarded",
    ];
    assert_eq!(each(&result["refusals"], "name"), json!(refused));
    assert_eq!(cluster.lab.shell("h1", "wc -l </tmp/runs"), "6");

    args["accept"] = json!(["api:*", refused[3]]);
    args["other_hosts"] = json!(["stray.example.com"]);
    args["hosts"][2]["drain"] = json!({"force": true});
    let (result, ran) = cluster.module("preflight", args, "");
    ran.says("accepted as drain:default/guarded");
    assert_eq!(
        (&result["failed"], each(&result["steps"], "version")),
        (&json!(false), json!(["1.35", "1.36", "1.37.1"]))
    );
    assert_eq!(result["steps"][0]["batches"], json!([["h1"], names[..1], names[1..7], names[7..]]));

    let host = |host: &str, node: &str| json!({"host": host, "node": node});
    let mut misplaced: Json = host("d", "h1");
    misplaced["api_server_version"] = NEW.into();
    let (result, _) = cluster.module(
        "preflight",
        json!({"hosts": [host("a", "w0"), host("b", "w0"), host("c", "no"), misplaced]}),
        "",
    );
    assert_fails_with(&result, &["a and b are both the node w0", "no node named no", "d runs a control plane"]);
}
