//! Room for packages, images, and the copy of etcd's data that kubeadm makes.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use indexmap::IndexMap;

use super::super::findings::Findings;
use super::super::words::mebibytes;
use super::super::{host, static_pod};
use super::Node;
use crate::builtin::files::paths;

const BACKUPS: &str = "etc/kubernetes";
const PLACES: [&str; 7] =
    [BACKUPS, "usr/bin", "var/cache", "var/lib/kubelet", "var/lib/containerd", "var/lib/containers", "var/lib/etcd"];

/// Says whether there is room.
pub fn check(node: &Node, findings: &mut Findings) -> bool {
    let least = node.args.int("min_free_mb").unwrap_or(0).max(0).unsigned_abs().saturating_mul(1 << 20);
    let etcd = static_pod::read(node.root, "etcd").ok().flatten().filter(|_| node.args.has("versions"));
    let data = etcd.and_then(|pod| static_pod::flags(&pod).swap_remove("--data-dir"));
    let copy = data.map_or(0, |folder| size_of_tree(&node.root.join(folder.trim_start_matches('/'))));

    let mut disks = IndexMap::new();
    for place in PLACES {
        if let Ok(found) = node.root.join(place).metadata() {
            disks.entry(found.dev()).or_insert(place);
        }
    }
    let refusals = findings.refusals.len();
    for place in disks.into_values() {
        let needed = least.saturating_add(if place == BACKUPS { copy } else { 0 });
        if let Some(free) = host::free_space(&node.root.join(place)).filter(|free| *free < needed) {
            let detail = format!("its file system has {} free, and needs {}", mebibytes(free), mebibytes(needed));
            findings.refuse(format!("disk:/{place}"), detail);
        }
    }
    let has_room = findings.refusals.len() == refusals;
    if has_room {
        findings.note("the disks have room");
    }
    has_room
}

fn size_of_tree(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => paths::entries(path).into_iter().flatten().map(|path| size_of_tree(&path)).sum(),
        Ok(found) => found.len(),
        Err(_) => 0,
    }
}
