//! Processors, memory and firmware.

use std::collections::{BTreeMap, BTreeSet};

use fleetplay_wire::{Json, Object};
use serde_json::json;

use super::probe::Host;
use crate::builtin::system::read;

fn fields(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.lines().filter_map(|line| line.split_once(':')).map(|(name, value)| (name.trim(), value.trim()))
}

pub fn processors(_: &Host) -> Json {
    let mut facts = describe_processors(&read::text("/proc/cpuinfo").unwrap_or_default());
    let status = read::text("/proc/self/status").unwrap_or_default();
    let allowed = fields(&status).find(|(name, _)| *name == "Cpus_allowed").map(|(_, mask)| mask).unwrap_or_default();
    let allowed: u32 = allowed.chars().filter_map(|digit| digit.to_digit(16)).map(u32::count_ones).sum();
    // The mask also covers processors that could be plugged in later.
    facts["processor_nproc"] = facts["processor_vcpus"].as_u64().map(|present| present.min(allowed.into())).into();
    facts
}

fn describe_processors(cpuinfo: &str) -> Json {
    const DESCRIBING: &[&str] = &["processor", "Processor", "vendor_id", "Vendor", "model name", "cpu"];
    let mut words = Vec::new();
    let (mut threads, mut siblings, mut flags, mut socket) = (0, 1, None, "");
    let (mut cores_by_socket, mut core_ids) = (BTreeMap::new(), BTreeSet::new());
    for (name, value) in fields(cpuinfo) {
        if DESCRIBING.contains(&name) {
            words.push(value);
        }
        match name {
            "processor" => threads += 1,
            "# processors" => threads = value.parse().unwrap_or(threads),
            "physical id" => socket = value,
            "core id" => drop(core_ids.insert(value)),
            "cpu cores" => drop(cores_by_socket.insert(socket, value.parse().unwrap_or(1))),
            "siblings" => siblings = value.parse().unwrap_or(1),
            "flags" => flags = Some(value),
            _ => {}
        }
    }
    // Where the kernel tells of no sockets, as on ARM, each processor counts as one.
    let sockets = if cores_by_socket.is_empty() { threads } else { cores_by_socket.len() };
    let cores: usize = cores_by_socket.values().next().copied().unwrap_or(1).max(1);
    let threads_per_core = if core_ids.is_empty() { 1 } else { (siblings / cores).max(1) };
    let mut facts = json!({
        "processor": words,
        "processor_count": sockets,
        "processor_cores": cores,
        "processor_threads_per_core": threads_per_core,
        "processor_vcpus": threads,
    });
    if let Some(flags) = flags {
        facts["flags"] = flags.split_whitespace().collect();
    }
    facts
}

pub fn memory(_: &Host) -> Json {
    let text = read::text("/proc/meminfo").unwrap_or_default();
    let mb = |wanted| {
        let kb = fields(&text)
            .find(|(name, _)| *name == wanted)
            .and_then(|(_, value)| value.split(' ').next()?.parse().ok());
        kb.unwrap_or(0_i64) / 1024
    };
    let (total, free, swap, swap_free) = (mb("MemTotal"), mb("MemFree"), mb("SwapTotal"), mb("SwapFree"));
    let reclaimable = free + mb("Cached") + mb("Buffers");
    let uptime = read::value("/proc/uptime").and_then(|text| text.split('.').next()?.parse::<u64>().ok());
    json!({
        "memtotal_mb": total,
        "memfree_mb": free,
        "swaptotal_mb": swap,
        "swapfree_mb": swap_free,
        "memory_mb": {
            "real": {"total": total, "used": total - free, "free": free},
            "nocache": {"free": reclaimable, "used": total - reclaimable},
            "swap": {"total": swap, "free": swap_free, "used": swap - swap_free, "cached": mb("SwapCached")},
        },
        "uptime_seconds": uptime,
    })
}

pub fn load(_: &Host) -> Json {
    let text = read::text("/proc/loadavg").unwrap_or_default();
    let averages = ["1m", "5m", "15m"].into_iter().zip(text.split(' '));
    json!({"loadavg": averages.map(|(span, load)| (span.into(), load.parse::<f64>().ok().into())).collect::<Object>()})
}

/// SMBIOS's chassis types, from 1.
const FORM_FACTORS: &str = "Other,Unknown,Desktop,Low Profile Desktop,Pizza Box,Mini Tower,Tower,Portable,Laptop,\
    Notebook,Hand Held,Docking Station,All In One,Sub Notebook,Space-saving,Lunch Box,Main Server Chassis,\
    Expansion Chassis,Sub Chassis,Bus Expansion Chassis,Peripheral Chassis,RAID Chassis,Rack Mount Chassis,\
    Sealed-case PC,Multi-system,CompactPCI,AdvancedTCA,Blade,Blade Enclosure,Tablet,Convertible,Detachable,\
    IoT Gateway,Embedded PC,Mini PC,Stick PC";

pub const DMI_FILES: &str = "bios_date bios_vendor bios_version board_asset_tag board_name board_serial board_vendor \
    board_version chassis_asset_tag chassis_serial chassis_vendor chassis_version product_name product_serial \
    product_uuid product_version";

pub fn dmi(name: &str) -> Option<String> {
    read::value(format!("/sys/devices/virtual/dmi/id/{name}"))
}

pub fn firmware(_: &Host) -> Json {
    let known = |value: Option<String>| Json::from(value.unwrap_or_else(|| "NA".into()));
    let mut facts: Json = DMI_FILES.split(' ').map(|name| (name, known(dmi(name)))).collect();
    facts["system_vendor"] = known(dmi("sys_vendor"));
    facts["form_factor"] = known(dmi("chassis_type").map(|code| {
        let listed = code.parse::<usize>().ok().and_then(|code| FORM_FACTORS.split(',').nth(code.checked_sub(1)?));
        listed.unwrap_or("Unknown").into()
    }));
    facts
}

#[cfg(test)]
mod tests {
    use super::describe_processors;

    fn counts(cpuinfo: &str) -> [Option<u64>; 4] {
        let facts = describe_processors(cpuinfo);
        ["count", "cores", "threads_per_core", "vcpus"].map(|name| facts[format!("processor_{name}")].as_u64())
    }

    #[test]
    fn sockets_cores_and_threads_are_told_apart() {
        let thread = |n: u32| {
            format!("processor : {n}\nphysical id : {}\nsiblings : 4\ncore id : {}\ncpu cores : 2\n\n", n / 4, n % 2)
        };
        assert_eq!(counts(&(0..8).map(thread).collect::<String>()), [2, 2, 2, 8].map(Some));
        assert_eq!(counts("processor : 0\nBogoMIPS : 50\n\nprocessor : 1\nBogoMIPS : 50\n"), [2, 1, 1, 2].map(Some));
    }
}
