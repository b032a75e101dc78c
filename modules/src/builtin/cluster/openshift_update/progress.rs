//! What an update is still waiting for: the ClusterVersion, operators, pools, and the nodes that hold a pool.

use fleetplay_wire::Json;

use super::super::findings::Findings;
use super::super::kubectl::Kubectl;
use super::super::object::{self, number, text};
use super::super::wait::goal;
use super::super::wait::tally::Tally;
use super::super::words::one_line;
use super::Cluster;
use crate::module::Result;

pub fn tally(kubectl: &Kubectl, cluster: &Cluster, version: &str, findings: &Findings) -> Result<Tally> {
    let mut tally = Tally::default();
    let mut reasons = goal::unmet_by_kind(&cluster.version);
    reasons.extend(goal::unmet_version(&cluster.version, version)?);
    tally.add("clusterversion".into(), reasons, Json::Null);

    let mut operators = Vec::new();
    for operator in &cluster.operators {
        let name = object::name(operator);
        let mut reasons =
            if findings.accepts(&format!("operator:{name}")) { Vec::new() } else { goal::unmet_by_kind(operator) };
        let is_only_behind = reasons.is_empty();
        // One that is not of the release, such as a vendor's, has versions of its own, and the ClusterVersion vouches
        // for the others once it has completed.
        if cluster.latest()["state"] != "Completed" || cluster.latest()["version"] != version {
            reasons.extend(goal::unmet_version(operator, version)?);
        }
        operators.push((is_only_behind, format!("operator {name}"), reasons, operator));
    }
    // Most only wait for their turn. The one that holds them up is among the others.
    operators.sort_by_key(|(is_only_behind, ..)| *is_only_behind);
    let (troubled, waiting) = operators.split_at(operators.partition_point(|(is_only_behind, ..)| !is_only_behind));
    for (_, name, reasons, operator) in troubled {
        tally.add(name.clone(), reasons.clone(), (*operator).clone());
    }

    let mut nodes = None;
    for pool in cluster.pools.iter().filter(|pool| !findings.accepts(&format!("pool:{}", object::name(pool)))) {
        let mut reasons = goal::unmet_by_kind(pool);
        let [updated, all] = ["updatedMachineCount", "machineCount"].map(|field| number(&pool["status"][field]));
        reasons.extend((updated < all).then(|| format!("{updated} of {all} nodes are updated")));
        let [wanted, reached] = ["spec", "status"].map(|part| text(&pool[part]["configuration"]["name"]));
        if reasons.is_empty() && wanted != reached {
            reasons.push(format!("it has yet to move to {wanted}"));
        }
        if !reasons.is_empty() {
            reasons.extend(goal::hindrances(pool));
            let nodes: &Vec<Json> = match &nodes {
                Some(nodes) => nodes,
                None => nodes.insert(kubectl.get(&["nodes"])?),
            };
            let own =
                nodes.iter().filter(|node| object::selects(&pool["spec"]["nodeSelector"], &node["metadata"]["labels"]));
            reasons.extend(own.filter_map(holds_its_pool));
        }
        tally.add(format!("pool {}", object::name(pool)), reasons, Json::Null);
    }
    for (_, name, reasons, operator) in waiting {
        tally.add(name.clone(), reasons.clone(), (*operator).clone());
    }
    Ok(tally)
}

/// By what the machine-config daemon notes on its node.
fn holds_its_pool(node: &Json) -> Option<String> {
    let note = |key: &str| text(&node["metadata"]["annotations"][format!("machineconfiguration.openshift.io/{key}")]);
    let mut signs = Vec::new();
    if !["", "Done"].contains(&note("state")) {
        let reason = Some(one_line(note("reason"))).filter(|reason| !reason.is_empty());
        signs.push(format!("{}{}", note("state"), reason.map(|reason| format!(" ({reason})")).unwrap_or_default()));
    }
    if note("desiredDrain").starts_with("drain") && note("desiredDrain") != note("lastAppliedDrain") {
        signs.push("its drain has not ended".into());
    } else if signs.is_empty() && node["spec"]["unschedulable"] == true {
        signs.push("cordoned".into());
    }
    signs.extend(goal::unmet_by_kind(node));
    (!signs.is_empty()).then(|| format!("the node {}: {}", object::name(node), signs.join(", ")))
}
