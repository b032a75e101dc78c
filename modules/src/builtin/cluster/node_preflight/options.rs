//! What kubeadm will be told, whether by an argument of its own, by `extra_args` or in its configuration file.

use std::path::Path;

use fleetplay_pycompat::{parse_bool, to_text};
use fleetplay_wire::Json;
use serde::Deserialize;

use super::super::object::list;
use super::super::{kubeadm_upgrade, static_pod};
use crate::module::{Args, Failure, Result};

pub struct Options {
    pub patches: Option<String>,
    pub renews_certificates: bool,
    pub upgrades_etcd: bool,
    pub writes_manifests: bool,
    pub writes_kubelet_settings: bool,
}

impl Options {
    pub fn of(args: &Args) -> Result<Self> {
        let flags = static_pod::parse_flags(kubeadm_upgrade::command_line(args).iter().map(String::as_str));
        let file = flags.get("--config").map(|path| upgrade_configuration(args, path)).transpose()?.unwrap_or_default();
        let file = &file[args.text("mode")];
        let option = |flag: &str, field: &Json| flags.get(flag).cloned().or((!field.is_null()).then(|| to_text(field)));
        let is_on = |flag, field: &str| option(flag, &file[field]).and_then(|word| parse_bool(&word)).unwrap_or(true);
        let skipped =
            flags.get("--skip-phases").map(|phases| phases.split(',').collect::<Vec<_>>()).unwrap_or_default();
        let runs = |phase: &str| !skipped.contains(&phase) && !list(&file["skipPhases"]).contains(&phase.into());
        Ok(Self {
            patches: option("--patches", &file["patches"]["directory"]),
            renews_certificates: is_on("--certificate-renewal", "certificateRenewal") && runs("control-plane"),
            upgrades_etcd: is_on("--etcd-upgrade", "etcdUpgrade"),
            writes_manifests: runs("control-plane"),
            writes_kubelet_settings: runs("kubelet-config"),
        })
    }
}

fn upgrade_configuration(args: &Args, path: &str) -> Result<Json> {
    let inside = if args.has("rootfs") {
        kubeadm_upgrade::root(args).join(path.trim_start_matches('/'))
    } else {
        Path::new(path).into()
    };
    let text = std::fs::read_to_string(inside).map_err(Failure::during(format!("kubeadm's configuration {path}")))?;
    for document in yaml_serde::Deserializer::from_str(&text) {
        let document = Json::deserialize(document).map_err(Failure::during(path))?;
        if document["kind"] == "UpgradeConfiguration" {
            return Ok(document);
        }
    }
    Err(Failure::new(format!("{path} has no UpgradeConfiguration")))
}
