//! Interfaces, addresses, default routes and the resolver.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::path::Path;

use fleetplay_wire::{Json, Object};
use serde_json::json;

use super::ethtool::Ethtool;
use super::netlink::{self, Address};
use super::probe::Host;
use crate::builtin::system::read;

/// The default route is the one towards these, as in Ansible. Only the kernel's table is asked.
const FAR_V4: IpAddr = IpAddr::V4(Ipv4Addr::new(8, 8, 8, 8));
const FAR_V6: IpAddr = IpAddr::V6(Ipv6Addr::new(0x2404, 0x6800, 0x400a, 0x800, 0, 0, 0, 0x1012));

struct Interface {
    name: String,
    index: Option<u32>,
    facts: Json,
}

pub fn facts(host: &Host) -> Json {
    let mut interfaces: Vec<Interface> = read::names("/sys/class/net").into_iter().filter_map(interface).collect();
    if let Some(ethtool) = Ethtool::find(host) {
        for interface in &mut interfaces {
            ethtool.describe(&interface.name, &mut interface.facts);
        }
    }
    let mut addresses = netlink::addresses();
    addresses.sort_by_key(|address| (address.interface, address.secondary));

    let mut facts: Json = interfaces.iter().map(|interface| (&interface.name, interface.facts.clone())).collect();
    for address in &addresses {
        if let Some(owner) = interfaces.iter().find(|interface| interface.index == Some(address.interface)) {
            add_address(&mut facts, &owner.name, address);
        }
    }
    facts["interfaces"] = facts.as_object().into_iter().flat_map(Object::keys).cloned().collect();

    let reachable: Vec<_> = netlink::routes().into_iter().filter(|route| route.is_local).collect();
    for (version, far) in [("ipv4", FAR_V4), ("ipv6", FAR_V6)] {
        let is_of_version = |address: &IpAddr| address.is_ipv4() == far.is_ipv4();
        let own =
            addresses.iter().map(|found| found.address).filter(is_of_version).filter(|address| !address.is_loopback());
        facts[format!("all_{version}_addresses")] = own.map(|address| address.to_string()).collect();
        facts[format!("default_{version}")] = default_route(far, &interfaces, &addresses).unwrap_or(json!({}));
        let mut ranges: Vec<String> = Vec::new();
        for route in &reachable {
            let Some(start) = route.destination.filter(is_of_version) else { continue };
            let is_single = route.prefix == if start.is_ipv4() { 32 } else { 128 };
            let range = if is_single { start.to_string() } else { format!("{start}/{}", route.prefix) };
            if !ranges.contains(&range) {
                ranges.push(range);
            }
        }
        facts["locally_reachable_ips"][version] = ranges.into();
    }
    facts
}

fn interface(name: String) -> Option<Interface> {
    let folder = Path::new("/sys/class/net").join(&name);
    let value = |file: &str| read::value(folder.join(file));
    let number = |file: &str| read::number(folder.join(file));
    let index = number("ifindex")?.try_into().ok();
    let flags = value("flags").and_then(|flags| i32::from_str_radix(flags.trim_start_matches("0x"), 16).ok());
    let mut facts = json!({
        "device": name,
        "mtu": number("mtu"),
        "active": value("operstate").is_none_or(|state| state != "down"),
        "promisc": flags.unwrap_or(0) & libc::IFF_PROMISC != 0,
        "type": match number("type") {
            Some(1) => "ether",
            Some(32) => "infiniband",
            Some(512) => "ppp",
            Some(772) => "loopback",
            Some(65534) => "tunnel",
            _ => "unknown",
        },
    });
    let optional = [
        ("macaddress", value("address").filter(|address| address != "00:00:00:00:00:00").map(Json::from)),
        ("module", read::link_name(folder.join("device/driver/module")).map(Json::from)),
        ("pciid", read::link_name(folder.join("device")).map(Json::from)),
        ("speed", number("speed").map(Json::from)),
        ("perm_macaddress", value("bonding_slave/perm_hwaddr").map(Json::from)),
    ];
    for (field, value) in optional {
        if let Some(value) = value {
            facts[field] = value;
        }
    }
    if let Some(id) = value("bridge/bridge_id") {
        facts["type"] = "bridge".into();
        facts["id"] = id.into();
        facts["interfaces"] = read::names(folder.join("brif")).into();
        facts["stp"] = (number("bridge/stp_state") == Some(1)).into();
    }
    if folder.join("bonding").exists() {
        facts["type"] = "bonding".into();
        facts["slaves"] = value("bonding/slaves").unwrap_or_default().split_whitespace().collect();
        for setting in ["mode", "miimon", "lacp_rate"] {
            facts[setting] = value(&format!("bonding/{setting}")).unwrap_or_default().split(' ').next().into();
        }
        if let Some(primary) = value("bonding/primary") {
            facts["primary"] = primary.into();
            facts["all_slaves_active"] = (number("bonding/all_slaves_active") == Some(1)).into();
        }
    }
    Some(Interface { name, index, facts })
}

fn describe(found: &Address) -> Json {
    let (address, prefix) = (found.address.to_string(), found.prefix.to_string());
    let IpAddr::V4(v4) = found.address else {
        let scope = match found.scope {
            libc::RT_SCOPE_UNIVERSE => "global",
            libc::RT_SCOPE_SITE => "site",
            libc::RT_SCOPE_LINK => "link",
            _ => "host",
        };
        return json!({"address": address, "prefix": prefix, "scope": scope});
    };
    let netmask = Ipv4Addr::from(!u32::MAX.checked_shr(found.prefix.into()).unwrap_or(0));
    json!({
        "address": address,
        "broadcast": found.broadcast.map(|address| address.to_string()).unwrap_or_default(),
        "netmask": netmask.to_string(),
        "network": (v4 & netmask).to_string(),
        "prefix": prefix,
    })
}

fn add_address(facts: &mut Json, owner: &str, address: &Address) {
    let append = |list: &mut Json| match list {
        Json::Array(items) => items.push(describe(address)),
        missing => *missing = json!([describe(address)]),
    };
    if address.address.is_ipv6() {
        return append(&mut facts[owner]["ipv6"]);
    }
    // An alias counts as an interface of its own.
    let name = address.label.as_deref().unwrap_or(owner).replace(':', "_");
    if address.secondary && name != owner {
        append(&mut facts[owner]["ipv4_secondaries"]);
    }
    if address.secondary || facts[&name].get("ipv4").is_some() {
        append(&mut facts[&name]["ipv4_secondaries"]);
    } else {
        facts[&name]["ipv4"] = describe(address);
    }
}

fn default_route(far: IpAddr, interfaces: &[Interface], addresses: &[Address]) -> Option<Json> {
    let route = netlink::route_to(far)?;
    let with_index = |index| interfaces.iter().find(|interface| interface.index == index);
    let mut facts = json!({});
    if let Some(address) = addresses.iter().find(|address| Some(address.address) == route.source) {
        facts = describe(address);
        let owner = &with_index(Some(address.interface))?.facts;
        for field in ["macaddress", "mtu", "type"] {
            facts[field] = owner.get(field).cloned().unwrap_or("".into());
        }
        if let Some(label) = &address.label {
            facts["alias"] = label.as_str().into();
        }
    }
    facts["interface"] = with_index(route.interface)?.name.as_str().into();
    if let Some(gateway) = route.gateway {
        facts["gateway"] = gateway.to_string().into();
    }
    Some(facts)
}

pub fn dns(_: &Host) -> Json {
    let (mut dns, mut servers) = (json!({}), Vec::new());
    let text = read::text("/etc/resolv.conf").unwrap_or_default();
    for line in text.lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["nameserver", ref more @ ..] => {
                servers.extend_from_slice(more);
                dns["nameservers"] = servers.as_slice().into();
            }
            ["domain", domain, ..] => dns["domain"] = domain.into(),
            [list @ ("search" | "sortlist"), ref items @ ..] => dns[list] = items.into(),
            ["options", ref options @ ..] => {
                let split = |option: &&str| match option.split_once(':') {
                    Some((name, value)) => (name.to_owned(), Json::from(value)),
                    None => ((*option).to_owned(), true.into()),
                };
                dns["options"] = options.iter().map(split).collect();
            }
            _ => {}
        }
    }
    json!({"dns": dns})
}
