//! Mounted file systems and their free space.
//!
//! A call into a dead mount may never return, not even when killed, and would keep this process from ending.
//! So whatever depends on a server or a daemon is asked by a child process, which can be left behind.

use std::path::Path;

use fleetplay_wire::Json;
use serde_json::json;

use super::devices;
use super::probe::{Host, side_by_side};
use crate::builtin::system::read;

/// File systems that the kernel answers for from its own memory.
const LOCAL: &[&str] = &[
    "ext2", "ext3", "ext4", "xfs", "btrfs", "vfat", "exfat", "f2fs", "squashfs", "erofs", "iso9660", "tmpfs",
    "devtmpfs", "overlay", "rootfs",
];

struct Mount {
    device: String,
    point: String,
    kind: String,
    options: String,
}

/// As `statvfs` gives them.
struct Usage {
    fragment_size: u64,
    block_size: u64,
    blocks: u64,
    blocks_available: u64,
    inodes: u64,
    inodes_available: u64,
}

pub fn facts(host: &Host) -> Json {
    let table = read::text("/proc/mounts").unwrap_or_default();
    let mut all: Vec<Mount> = table.lines().filter_map(parse).collect();
    mark_binds(&mut all);
    let unsafe_points: Vec<&Mount> = all.iter().filter(|mount| !LOCAL.contains(&mount.kind.as_str())).collect();
    let may_hang = |mount: &Mount| unsafe_points.iter().any(|other| Path::new(&mount.point).starts_with(&other.point));
    let listed: Vec<&Mount> = all.iter().filter(|mount| is_storage(mount)).collect();

    let risky: Vec<&Mount> = listed.iter().copied().filter(|mount| may_hang(mount)).collect();
    let mut answers = side_by_side(&risky, |mount| ask_child(host, mount)).into_iter();
    let uuid_of = devices::uuid_finder();
    let mounts = listed.iter().map(|mount| {
        let usage = if may_hang(mount) { answers.next().unwrap_or(Ok(None)) } else { Ok(ask_kernel(mount)) };
        describe(mount, uuid_of(&mount.device), usage)
    });
    json!({"mounts": mounts.collect::<Json>()})
}

fn parse(line: &str) -> Option<Mount> {
    let mut fields = line.split(' ').map(read::unescape_octal);
    Some(Mount { device: fields.next()?, point: fields.next()?, kind: fields.next()?, options: fields.next()? })
}

/// The kernel lists no `bind` option, but tells which mounts show only a part of their file system.
fn mark_binds(mounts: &mut [Mount]) {
    for line in read::text("/proc/self/mountinfo").unwrap_or_default().lines() {
        let mut fields = line.split(' ').skip(3).map(read::unescape_octal);
        let Some((_, point)) = fields.next().filter(|root| root != "/").zip(fields.next()) else { continue };
        for mount in mounts.iter_mut().filter(|mount| mount.point == point && !mount.options.ends_with(",bind")) {
            mount.options += ",bind";
        }
    }
}

fn is_storage(mount: &Mount) -> bool {
    (mount.device.starts_with(['/', '\\']) || mount.device.contains(":/")) && mount.kind != "none"
}

fn ask_kernel(mount: &Mount) -> Option<Usage> {
    let found = rustix::fs::statvfs(mount.point.as_str()).ok()?;
    Some(Usage {
        fragment_size: found.f_frsize,
        block_size: found.f_bsize,
        blocks: found.f_blocks,
        blocks_available: found.f_bavail,
        inodes: found.f_files,
        inodes_available: found.f_favail,
    })
}

/// The error is a note on why there is no answer.
fn ask_child(host: &Host, mount: &Mount) -> Result<Option<Usage>, String> {
    let output = host.run(&["stat", "-f", "-c", "%S %s %b %a %c %d", &mount.point])?;
    if output.timed_out {
        let Mount { device, point, kind, .. } = mount;
        let note = format!("the mount {point} ({kind} from {device}) did not answer within {}s", host.limit.as_secs());
        host.context.warn(format!("{note}, so its sizes are left out of the facts"));
        return Err(note);
    }
    let numbers: Vec<u64> = output.stdout.split_whitespace().filter_map(|number| number.parse().ok()).collect();
    let [fragment_size, block_size, blocks, blocks_available, inodes, inodes_available] = numbers[..] else {
        return Ok(None);
    };
    Ok(Some(Usage { fragment_size, block_size, blocks, blocks_available, inodes, inodes_available }))
}

fn describe(mount: &Mount, uuid: Option<String>, usage: Result<Option<Usage>, String>) -> Json {
    let mut fact = json!({
        "mount": mount.point,
        "device": mount.device,
        "fstype": mount.kind,
        "options": mount.options,
        "dump": 0,
        "passno": 0,
        "uuid": uuid.as_deref().unwrap_or("N/A"),
    });
    match usage {
        Err(note) => fact["note"] = note.into(),
        Ok(None) => {}
        Ok(Some(usage)) => {
            let numbers = [
                ("size_total", usage.fragment_size.saturating_mul(usage.blocks)),
                ("size_available", usage.fragment_size.saturating_mul(usage.blocks_available)),
                ("block_size", usage.block_size),
                ("block_total", usage.blocks),
                ("block_available", usage.blocks_available),
                ("block_used", usage.blocks.saturating_sub(usage.blocks_available)),
                ("inode_total", usage.inodes),
                ("inode_available", usage.inodes_available),
                ("inode_used", usage.inodes.saturating_sub(usage.inodes_available)),
            ];
            for (name, number) in numbers {
                fact[name] = number.into();
            }
        }
    }
    fact
}
