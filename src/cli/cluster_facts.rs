//! `facts --cluster`: the nodes of a fleet, with version skew marked.

use fleetplay_modules::builtin::cluster::Version;
use fleetplay_value::{Map, Text, Value};

use super::facts::fact;
use crate::table::columns;

pub const MODULE: &str = "fleetplay.cluster.facts";

const HEADINGS: [&str; 9] =
    ["HOST", "ROLES", "NODE", "API SERVER", "KUBELET", "KUBEADM", "OPENSHIFT", "RUNTIME", "UNITS DOWN"];
const DIFFERS: char = '*';
const UNSUPPORTED: char = '!';
const LEGEND: [(char, &str); 2] = [
    (DIFFERS, "differs from the control plane's version"),
    (UNSUPPORTED, "too old or too new for the control plane, by Kubernetes' skew policy"),
];

struct Host<'a>(&'a Map);

pub fn table(fleet: &[(Text, Map)]) -> String {
    let newest = fleet.iter().filter_map(|(_, facts)| Host(facts).control_plane()).max();
    let mut marks = Vec::new();
    let mut rows = vec![HEADINGS.map(|heading| Some(heading.to_owned())).to_vec()];
    for (name, facts) in fleet {
        let host = Host(facts);
        // A fleet may be many clusters, so a host is held against its own if it can tell.
        let reference = host.control_plane().or(newest);
        let mut marked = |written: Option<String>, is_supported: fn(Version, Version) -> bool| {
            let written = written?;
            let mark = match reference.zip(Version::parse(&written)) {
                Some((reference, version)) if !is_supported(reference, version) => Some(UNSUPPORTED),
                Some((reference, version)) if reference != version => Some(DIFFERS),
                _ => None,
            };
            marks.extend(mark);
            Some(written.chars().chain(mark).collect())
        };
        let is_near = |reference: Version, version| reference.minors_after(version).abs() <= 1;
        let roles =
            host.get("roles").map(|roles| roles.as_items().iter().map(Value::to_string).collect::<Vec<_>>().join(","));
        let runtime = host
            .text("runtime.name")
            .map(|name| format!("{name} {}", host.text("runtime.version").unwrap_or("?".into())));
        rows.push(vec![
            Some(name.to_string()),
            roles.filter(|roles| !roles.is_empty()),
            host.node_state(),
            marked(host.text("versions.control_plane").or(host.text("versions.api_server")), is_near),
            marked(host.text("node.kubelet_version").or(host.text("versions.kubelet")), Version::supports_kubelet),
            marked(host.text("versions.kubeadm"), |_, _| true),
            host.text("versions.openshift"),
            runtime,
            host.units_down(),
        ]);
    }
    let legend = LEGEND.iter().filter(|(mark, _)| marks.contains(mark));
    legend.fold(columns(rows), |text, (mark, meaning)| format!("{text}{mark} {meaning}\n"))
}

impl Host<'_> {
    fn get(&self, path: &str) -> Option<&Value> {
        fact(self.0, &format!("cluster.{path}")).filter(|value| !value.is_null())
    }

    fn text(&self, path: &str) -> Option<String> {
        self.get(path).map(Value::to_string).filter(|text| !text.is_empty())
    }

    fn control_plane(&self) -> Option<Version> {
        ["versions.api_server", "versions.control_plane"]
            .into_iter()
            .filter_map(|path| Version::parse(&self.text(path)?))
            .max()
    }

    fn node_state(&self) -> Option<String> {
        let readiness = if self.get("node.ready")?.is_truthy() { "Ready" } else { "NotReady" };
        Some(format!("{readiness}{}", if self.get("node.cordoned")?.is_truthy() { ",cordoned" } else { "" }))
    }

    /// Those that should run and do not.
    fn units_down(&self) -> Option<String> {
        let is_down = |unit: &Value| match unit.get("state").and_then(Value::as_str) {
            Some("active") => false,
            Some("inactive") => unit.get("enabled").is_some_and(Value::is_truthy),
            _ => true,
        };
        let units = self.get("units")?.as_map()?.iter().filter(|(_, unit)| is_down(unit));
        Some(units.map(|(name, _)| name.to_string()).collect::<Vec<_>>().join(",")).filter(|names| !names.is_empty())
    }
}
