//! The facts that only the API server has.

use std::sync::Arc;

use fleetplay_wire::{Json, Object};
use serde_json::json;

use super::super::deadline::Deadline;
use super::super::host;
use super::super::kubectl::{self, ADMIN_KUBECONFIGS, Kubectl};
use super::super::object::{self, list, text};
use super::probes::Prober;
use crate::module::{Args, Context, Result};

/// A kubelet may read its own node.
const KUBELET_KUBECONFIGS: &[&str] = &["/var/lib/kubelet/kubeconfig", "/etc/kubernetes/kubelet.conf"];

/// Starts nothing on a host that has no way to ask.
pub fn start(prober: &mut Prober, context: &Context, args: &Args, deadline: Deadline) -> Result<()> {
    let found = kubectl::find_kubeconfig(args, &[ADMIN_KUBECONFIGS, KUBELET_KUBECONFIGS].concat());
    let can_ask = args.has("kubeconfig") || kubectl::is_installed(context, args);
    if !can_ask {
        return Ok(());
    }
    let Some(kubeconfig) = found.or(args.has("binary").then_some(None)) else { return Ok(()) };
    let kubectl = Arc::new(Kubectl::with_kubeconfig(context, args, deadline, kubeconfig.as_deref())?);

    let (client, name) = (kubectl.clone(), host::node_name(args));
    prober.start("node", "`kubectl get node`".into(), move || Ok(client.node(&name)?.as_ref().map(node).into()));
    let client = kubectl.clone();
    prober.start("api_server", "`kubectl version`".into(), move || {
        Ok(kubectl::parse(&client.call(&["version", "--output=json"])?)?["serverVersion"]["gitVersion"].clone())
    });
    prober.start("cluster_version", "`kubectl get clusterversion`".into(), move || {
        let found = kubectl.glance(&["clusterversions.config.openshift.io", "version"])?.pop().unwrap_or_default();
        let completed = list(&found["status"]["history"]).iter().find(|step| step["state"] == "Completed");
        Ok(completed.unwrap_or(&found["status"]["desired"])["version"].clone())
    });
    Ok(())
}

fn node(node: &Json) -> Json {
    let labels = node["metadata"]["labels"].as_object().into_iter().flatten();
    let roles: Vec<_> = labels.filter_map(|(label, _)| label.strip_prefix("node-role.kubernetes.io/")).collect();
    let condition = |found: &Json| {
        let state =
            json!({"status": found["status"], "reason": text(&found["reason"]), "message": text(&found["message"])});
        (text(&found["type"]).to_owned(), state)
    };
    json!({
        "ready": object::is(node, "Ready"),
        "cordoned": object::cordoned_by(node).is_some(),
        "cordoned_by": object::cordoned_by(node),
        "roles": roles,
        "kubelet_version": node["status"]["nodeInfo"]["kubeletVersion"],
        "runtime": node["status"]["nodeInfo"]["containerRuntimeVersion"],
        "conditions": list(&node["status"]["conditions"]).iter().map(condition).collect::<Object>(),
    })
}
