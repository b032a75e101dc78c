//! APIs that clients still ask for, and that the target no longer serves. Each API server counts its own requests.

use std::collections::BTreeMap;

use fleetplay_wire::Json;

use super::super::findings::Findings;
use super::super::kubectl::Kubectl;
use super::super::{Version, static_pod};
use crate::module::Result;

pub fn check(kubectl: &Kubectl, api_servers: &[Json], target: Version, findings: &mut Findings) -> Result<()> {
    let endpoints: Vec<_> = api_servers.iter().filter_map(static_pod::endpoint).collect();
    let (mut metrics, mut has_all) = (Vec::new(), !endpoints.is_empty());
    for endpoint in endpoints {
        match kubectl.attempt(&[&format!("--server=https://{endpoint}"), "get", "--raw", "/metrics"], None)? {
            Ok(answer) => metrics.push(answer),
            Err(trouble) => {
                has_all = false;
                findings.warn(format!("{endpoint} was not asked which APIs are in use: {}", trouble.message));
            }
        }
    }
    if !has_all {
        match kubectl.call(&["get", "--raw", "/metrics"]) {
            Ok(answer) => metrics.push(answer),
            Err(failure) => {
                findings
                    .refuse("api:unchecked".into(), format!("the APIs in use are not known: {}", failure.message()));
                return Ok(());
            }
        }
    }
    let used = metrics.iter().flat_map(|text| text.lines()).filter_map(deprecated);
    let removed: BTreeMap<_, _> = used.filter(|(_, release)| *release <= target).collect();
    if removed.is_empty() {
        findings.note(format!("no API that {target} lacks has been used since the API servers started"));
    }
    for (api, release) in removed {
        let detail = format!(
            "it is in use, and v{} removes it. The audit log names the clients, under k8s.io/removed-release",
            release.minor_release()
        );
        findings.refuse(format!("api:{api}"), detail);
    }
    Ok(())
}

/// `resource.version.group`, as kubectl takes it, and the release that removes it.
fn deprecated(line: &str) -> Option<(String, Version)> {
    let (labels, _) = line.strip_prefix("apiserver_requested_deprecated_apis{")?.split_once('}')?;
    let label = |name: &str| {
        labels.split(',').find_map(|pair| Some(pair.strip_prefix(name)?.strip_prefix('=')?.trim_matches('"')))
    };
    let api = format!("{}.{}.{}", label("resource")?, label("version")?, label("group")?);
    Some((api.trim_end_matches('.').into(), Version::parse_minor(label("removed_release")?)?))
}
