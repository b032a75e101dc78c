//! Whether an update may be requested. Once it has begun, OpenShift cannot take it back.

use fleetplay_wire::Json;

use super::super::Version;
use super::super::findings::Findings;
use super::super::object::{self, list, text};
use super::super::wait::goal;
use super::super::words::some_of;
use super::Cluster;

/// `is_new` is false if the request stands already, and the update has yet to begin.
pub fn check(cluster: &Cluster, version: &str, is_new: bool, findings: &mut Findings) {
    let current = text(&cluster.latest()["version"]);
    let (Some(from), Some(to)) = (Version::parse(current), Version::parse(version)) else {
        return findings.forbid("the ClusterVersion does not say which version the cluster is at");
    };
    let blocks = |object: &Json| {
        object::condition(object, "Upgradeable").filter(|found| found["status"] == "False").map(object::describe)
    };
    let operators = cluster
        .operators
        .iter()
        .filter_map(|found| Some(format!("the operator {}: {}", object::name(found), blocks(found)?)));
    for block in blocks(&cluster.version).into_iter().chain(operators) {
        // The condition is about minor releases only.
        match to.minors_after(from) > 0 {
            true => findings.forbid(format!("the cluster is not upgradeable: {block}")),
            false => findings.warn(format!("this would stop an update to the next minor release: {block}")),
        }
    }
    if !is_new {
        return;
    }
    if to < from {
        findings.forbid(format!("{version} is a downgrade from {current}"));
    } else if to.minors_after(from) > 1 && to.minors_after(from) < 100 {
        findings.forbid(format!(
            "{current} cannot skip a minor release: go to {} first",
            from.next_minor().minor_release()
        ));
    }
    if cluster.latest()["state"] != "Completed" {
        findings.refuse("update:unfinished".into(), format!("the update to {current} has not completed"));
    }
    if let Some(failing) = object::condition(&cluster.version, "Failing").filter(|found| found["status"] == "True") {
        findings.refuse("update:failing".into(), object::describe(failing));
    }
    for operator in &cluster.operators {
        let is_bad = |found: &&Json| {
            matches!((text(&found["type"]), text(&found["status"])), ("Available", "False") | ("Degraded", "True"))
        };
        if let Some(bad) = list(&operator["status"]["conditions"]).iter().find(is_bad) {
            findings.refuse(format!("operator:{}", object::name(operator)), object::describe(bad));
        }
    }
    for pool in &cluster.pools {
        let degraded = ["NodeDegraded", "RenderDegraded", "Degraded"].into_iter().find(|kind| object::is(pool, kind));
        let degraded = degraded.and_then(|kind| object::condition(pool, kind)).map(object::describe);
        if let Some(why) = degraded.or(goal::hindrances(pool).pop()) {
            findings.refuse(format!("pool:{}", object::name(pool)), format!("its nodes would not be updated: {why}"));
        }
    }
}

pub fn is_listed(cluster: &Cluster, version: &str) -> bool {
    recommended(cluster, version).or(conditional(cluster, version)).is_some()
}

fn recommended<'a>(cluster: &'a Cluster, version: &str) -> Option<&'a Json> {
    list(&cluster.version["status"]["availableUpdates"]).iter().find(|update| update["version"] == version)
}

fn conditional<'a>(cluster: &'a Cluster, version: &str) -> Option<&'a Json> {
    list(&cluster.version["status"]["conditionalUpdates"]).iter().find(|update| update["release"]["version"] == version)
}

/// The release's image. One that is `stated` need not be on offer, as in a cluster without an update service.
pub fn choose_image(cluster: &Cluster, version: &str, stated: Option<&str>, findings: &mut Findings) -> Option<String> {
    let offered = match (recommended(cluster, version), conditional(cluster, version)) {
        (Some(update), _) => update["image"].as_str(),
        (None, Some(update)) => {
            for risk in list(&update["risks"]) {
                let detail = format!("{version} is not recommended: {} {}", text(&risk["message"]), text(&risk["url"]));
                findings.refuse(format!("risk:{}", text(&risk["name"])), detail.trim_end());
            }
            update["release"]["image"].as_str()
        }
        (None, None) if stated.is_some() => None,
        (None, None) => {
            let offers =
                list(&cluster.version["status"]["availableUpdates"]).iter().map(|update| text(&update["version"]));
            let offers = Some(some_of(&offers.collect::<Vec<_>>())).filter(|offers| !offers.is_empty());
            let fetched =
                object::condition(&cluster.version, "RetrievedUpdates").filter(|found| found["status"] != "True");
            findings.forbid(format!(
                "the channel {:?} does not offer {version}. It offers {}{}",
                text(&cluster.version["spec"]["channel"]),
                offers.as_deref().unwrap_or("nothing"),
                fetched.map(|found| format!(": {}", object::describe(found))).unwrap_or_default()
            ));
            None
        }
    };
    stated.or(offered).map(String::from)
}
