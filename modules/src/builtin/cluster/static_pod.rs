//! The manifests of a control plane, as they lie on its host.

use std::io::ErrorKind;
use std::path::Path;

use fleetplay_wire::Json;
use indexmap::IndexMap;

use super::object::{list, text};
use crate::module::{Failure, Result};

pub const FOLDER: &str = "etc/kubernetes/manifests";
pub const ALL: [&str; 4] = ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"];
pub const ENDPOINT_NOTE: &str = "kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint";

/// Nothing if the host has no such manifest.
pub fn read(root: &Path, component: &str) -> Result<Option<Json>> {
    read_yaml(&root.join(FOLDER).join(format!("{component}.yaml")))
}

pub fn read_yaml(path: &Path) -> Result<Option<Json>> {
    match std::fs::read_to_string(path) {
        Ok(text) => yaml_serde::from_str(&text).map(Some).map_err(Failure::during(path.display())),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Failure::during(path.display())(error)),
    }
}

/// The one that is named after the component, else the first.
pub fn container(pod: &Json) -> &Json {
    let containers = &pod["spec"]["containers"];
    list(containers)
        .iter()
        .find(|found| found["name"] == pod["metadata"]["labels"]["component"])
        .unwrap_or(&containers[0])
}

pub fn flags(pod: &Json) -> IndexMap<String, String> {
    let container = container(pod);
    parse_flags(list(&container["command"]).iter().chain(list(&container["args"])).map(text))
}

/// By name, with its dashes. The values of a flag that is repeated are joined by commas.
pub fn parse_flags<'a>(words: impl Iterator<Item = &'a str>) -> IndexMap<String, String> {
    let (mut flags, mut words) = (IndexMap::<String, String>::new(), words.peekable());
    while let Some(word) = words.next() {
        if word.starts_with('-') {
            let apart = || (word, words.next_if(|next| !next.starts_with('-')).unwrap_or("true"));
            let (name, value) = word.split_once('=').unwrap_or_else(apart);
            flags.entry(name.into()).and_modify(|known| *known += &format!(",{value}")).or_insert_with(|| value.into());
        }
    }
    flags
}

/// Where this very API server answers, whatever stands in front of it: `address:port`.
pub fn endpoint(api_server: &Json) -> Option<String> {
    if let Some(noted) = api_server["metadata"]["annotations"][ENDPOINT_NOTE].as_str() {
        return Some(noted.into());
    }
    let flags = flags(api_server);
    let port = flags.get("--secure-port").map_or(Some(6443), |port| port.parse().ok())?;
    Some(std::net::SocketAddr::new(flags.get("--advertise-address")?.parse().ok()?, port).to_string())
}
