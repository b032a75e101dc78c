//! Block devices and what they are attached by.

use std::collections::BTreeMap;
use std::path::Path;

use fleetplay_wire::{Json, Object};
use serde_json::json;

use super::probe::Host;
use crate::builtin::system::read;

/// For each device, the names that lead to it.
type Names = BTreeMap<String, Vec<String>>;

fn names_by(kind: &str) -> Names {
    let folder = Path::new("/dev/disk").join(kind);
    let mut names = Names::new();
    for name in read::names(&folder) {
        if let Some(device) = read::link_name(folder.join(&name)) {
            names.entry(device).or_default().push(name);
        }
    }
    names
}

/// The UUID of the file system on a device such as `/dev/mapper/root`, as udev has noted it.
pub fn uuid_finder() -> impl Fn(&str) -> Option<String> {
    let uuids = names_by("by-uuid");
    move |device| {
        let real = Path::new(device).starts_with("/dev").then(|| std::fs::canonicalize(device).ok())??;
        uuids.get(real.file_name()?.to_str()?)?.first().cloned()
    }
}

struct Links([(&'static str, Names); 4]);

impl Links {
    fn read(disks: &[String]) -> Self {
        let mut masters = Names::new();
        for disk in disks {
            for part in read::names(format!("/sys/block/{disk}/slaves")) {
                masters.entry(part).or_default().push(disk.clone());
            }
        }
        Self([
            ("ids", names_by("by-id")),
            ("uuids", names_by("by-uuid")),
            ("labels", names_by("by-label")),
            ("masters", masters),
        ])
    }

    fn of(&self, device: &str) -> Json {
        self.0.iter().map(|(kind, names)| (*kind, names.get(device).cloned().unwrap_or_default())).collect()
    }
}

pub fn facts(_: &Host) -> Json {
    let disks = read::names("/sys/block");
    let links = Links::read(&disks);
    let devices: Json = disks.iter().map(|name| (name, disk(name, &links))).collect();
    let all_links: Json = links.0.iter().map(|(kind, names)| (*kind, json!(names))).collect();
    json!({"devices": devices, "device_links": all_links})
}

fn disk(name: &str, links: &Links) -> Json {
    let folder = Path::new("/sys/block").join(name);
    let value = |file: &str| read::value(folder.join(file));
    let sector_size = value("queue/logical_block_size").unwrap_or_else(|| "512".into());
    let scheduler = value("queue/scheduler").and_then(|all| Some(all.split_once('[')?.1.split_once(']')?.0.to_owned()));
    let mut parts = read::names(&folder);
    parts.retain(|part| part.starts_with(name));
    let (sectors, size) = extent(&folder, &sector_size);
    let mut disk = json!({
        "virtual": 1,
        "links": links.of(name),
        "vendor": value("device/vendor"),
        "model": value("device/model"),
        "sas_address": value("device/sas_address"),
        "sas_device_handle": value("device/sas_device_handle"),
        "removable": value("removable"),
        "support_discard": value("queue/discard_granularity"),
        "partitions": parts.iter().map(|part| (part, partition(&folder, part, &sector_size, links))).collect::<Json>(),
        "rotational": value("queue/rotational"),
        "scheduler_mode": scheduler.unwrap_or_default(),
        "sectors": sectors,
        "sectorsize": sector_size,
        "size": size,
        "host": "",
        "holders": holders(&folder),
    });
    if let Some(serial) = value("device/serial") {
        disk["serial"] = serial.into();
    }
    if let Some(wwn) =
        disk["links"]["ids"].as_array().into_iter().flatten().find_map(|id| id.as_str()?.strip_prefix("wwn-"))
    {
        disk["wwn"] = wwn.into();
    }
    disk
}

fn partition(disk: &Path, name: &str, sector_size: &str, links: &Links) -> Json {
    let folder = disk.join(name);
    let (sectors, size) = extent(&folder, sector_size);
    let links = links.of(name);
    json!({
        "uuid": links["uuids"][0],
        "links": links,
        "start": read::value(folder.join("start")),
        "sectors": sectors,
        "sectorsize": sector_size.parse::<u32>().ok(),
        "size": size,
        "holders": holders(&folder),
    })
}

/// In the device's own sectors, and in words. The kernel counts in units of 512 bytes whatever the sector size.
fn extent(folder: &Path, sector_size: &str) -> (i64, String) {
    let bytes = read::number(folder.join("size")).unwrap_or(0) * 512;
    let units = ["Bytes", "KB", "MB", "GB", "TB", "PB", "EB"];
    let power = bytes.checked_ilog(1024).unwrap_or(0);
    let size = format!("{:.2} {}", bytes as f64 / 1024_f64.powf(power.into()), units[power as usize]);
    (bytes / sector_size.parse().unwrap_or(512).max(1), size)
}

fn holders(folder: &Path) -> Vec<String> {
    let folder = folder.join("holders");
    let mapped = read::names(&folder).into_iter().filter(|name| name.starts_with("dm-"));
    mapped.map(|name| read::value(folder.join(&name).join("dm/name")).unwrap_or(name)).collect()
}

pub fn lvm(host: &Host) -> Json {
    if !nix::unistd::getuid().is_root() || host.context.which("vgs").is_none() {
        return json!({"lvm": "N/A"});
    }
    let report = |program, columns: &str, fields: &[&str]| -> Object {
        let options = ["--noheadings", "--nosuffix", "--units", "g", "--separator", ",", "-o", columns];
        let table = host.ask(program, &options).unwrap_or_default();
        let row = |line: &str| {
            let mut cells = line.trim().split(',');
            let name = cells.next()?;
            // A physical volume on the device mapper is known by its lasting name.
            let mapped =
                name.strip_prefix("/dev/").and_then(|device| read::value(format!("/sys/block/{device}/dm/name")));
            let name = mapped.map_or(name.into(), |mapped| format!("/dev/mapper/{mapped}"));
            Some((name, fields.iter().copied().zip(cells).collect()))
        };
        table.lines().filter_map(row).collect()
    };
    json!({"lvm": {
        "vgs": report("vgs", "vg_name,vg_size,vg_free,lv_count,pv_count", &["size_g", "free_g", "num_lvs", "num_pvs"]),
        "lvs": report("lvs", "lv_name,lv_size,vg_name", &["size_g", "vg"]),
        "pvs": report("pvs", "pv_name,pv_size,pv_free,vg_name", &["size_g", "free_g", "vg"]),
    }})
}

pub fn fibre_channel(_: &Host) -> Json {
    let port = |adapter| read::value(format!("/sys/class/fc_host/{adapter}/port_name"));
    let ports = read::names("/sys/class/fc_host").into_iter().filter_map(port);
    json!({"fibre_channel_wwn": ports.map(|name| name.trim_start_matches("0x").to_owned()).collect::<Vec<_>>()})
}

pub fn iscsi(_: &Host) -> Json {
    let mut settings = read::assignments(&read::text("/etc/iscsi/initiatorname.iscsi").unwrap_or_default());
    json!({"iscsi_iqn": settings.remove("InitiatorName").unwrap_or_default()})
}

pub fn nvme(_: &Host) -> Json {
    let text = read::text("/etc/nvme/hostnqn").unwrap_or_default();
    json!({"hostnqn": text.lines().find(|line| line.starts_with("nqn.")).unwrap_or_default()})
}
