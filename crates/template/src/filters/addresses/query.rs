//! The questions that `ipaddr` answers. No answer is None to some and false to others, as in ansible.utils.

use fleetplay_value::{Error, Result, Value};

use super::network::Network;
use crate::filters::numbers;

/// From IANA's registries of special-purpose addresses.
const NOT_GLOBAL: &str = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
    192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 ::/127 ::ffff:0:0/96 \
    64:ff9b:1::/48 100::/64 2001::/23 2001:db8::/32 2002::/16 fc00::/7 fe80::/10";
const GLOBAL_AMONG_THOSE: &str =
    "192.0.0.9 192.0.0.10 2001:1::1 2001:1::2 2001:3::/32 2001:4:112::/48 2001:20::/28 2001:30::/28";
const MULTICAST: &str = "224.0.0.0/4 ff00::/8";
const IPV4_MAPPED: u128 = 0xffff << 32;

/// An address as it was given.
pub struct Subject {
    pub network: Network,
    pub has_prefix: bool,
    /// What a question that only selects hands back.
    pub written: String,
}

impl Subject {
    pub fn of(value: &Value) -> Option<Self> {
        let (network, text) = (Network::of(value)?, value.to_string());
        let is_number = !text.contains(['.', ':']);
        Some(Self {
            network,
            has_prefix: text.contains('/'),
            written: if is_number { network.to_string() } else { text },
        })
    }

    pub fn answer(&self, query: &str) -> Result<Value> {
        if let Some(answer) = self.part(query).or_else(|| self.converted(query)) {
            return Ok(answer);
        }
        if let Some(is_selected) = self.is(query) {
            return Ok(is_selected.then_some(self.written.as_str()).into());
        }
        if query.ends_with("_usable") || query == "peer" {
            return self.neighbour(query);
        }
        match (numbers::parse_int(query, 10), Network::parse(query)) {
            (Some(_), _) if self.network.is_single() => Ok(self.plain().into()),
            (Some(index), _) => Ok(self.network.nth(&index).map_or(false.into(), Value::from)),
            (None, Some(outer)) => Ok(outer.contains(self.network).then_some(self.written.as_str()).into()),
            (None, None) => Err(unknown(query)),
        }
    }

    fn plain(&self) -> String {
        if self.has_prefix { self.network.to_string() } else { self.network.ip() }
    }

    fn part(&self, query: &str) -> Option<Value> {
        let net = self.network;
        let (first, netmask, hostmask) =
            (|| net.show(net.first()), || net.show(net.netmask()), || net.show(net.hostmask()));
        let is_host = !net.is_whole() || net.hostmask() == 1;
        Some(match query {
            "" => self.plain().into(),
            "bool" => true.into(),
            "address" | "ip" => (is_host || net.is_v6()).then(|| net.ip()).into(),
            "address/prefix" | "gateway" | "gw" | "host/prefix" | "hostnet" | "router" => match net.usable() {
                Some((first, last)) if !(first..=last).contains(&net.address) => false.into(),
                _ => net.into(),
            },
            "host" => is_host.then_some(net).into(),
            "ip/prefix" => (is_host && !net.is_single()).then_some(net).into(),
            "ip_netmask" => (is_host && !net.is_single()).then(|| format!("{} {}", net.ip(), netmask())).into(),
            "broadcast" => (net.hostmask() > 1).then(|| net.show(net.last())).into(),
            "cidr" => net.into(),
            "net" => net.is_whole().then_some(net).into(),
            "network" | "network_id" => first().into(),
            "subnet" | "network/prefix" => net.base().into(),
            "netmask" => netmask().into(),
            "hostmask" | "wildcard" => hostmask().into(),
            "network_netmask" => format!("{} {}", first(), netmask()).into(),
            "network_wildcard" => format!("{} {}", first(), hostmask()).into(),
            "prefix" => net.prefix.into(),
            "size" => net.size().into(),
            "size_usable" => net.usable().map_or(0, |(first, last)| last - first + 1).into(),
            "type" => if net.is_whole() { "network" } else { "address" }.into(),
            "version" => if net.is_v6() { 6 } else { 4 }.into(),
            _ => return None,
        })
    }

    fn converted(&self, query: &str) -> Option<Value> {
        let net = self.network;
        let suffix = || if self.has_prefix { format!("/{}", net.prefix) } else { String::new() };
        Some(match (query, net.is_v6()) {
            ("int", _) if self.has_prefix => format!("{}{}", net.address, suffix()).into(),
            ("int", _) => net.address.into(),
            ("wrap", true) => format!("[{}]{}", net.ip(), suffix()).into(),
            ("wrap" | "ipv4" | "v4", false) | ("ipv6" | "v6", true) => self.written.as_str().into(),
            ("ipv6" | "v6", false) => {
                Network { bits: 128, address: IPV4_MAPPED | net.address, prefix: net.prefix + 96 }.into()
            }
            ("ipv4" | "v4", true) => {
                match (u32::try_from(net.address.min(net.address ^ IPV4_MAPPED)), net.prefix.checked_sub(96)) {
                    (Ok(address), Some(prefix)) => Network { bits: 32, address: address.into(), prefix }.into(),
                    _ => false.into(),
                }
            }
            ("6to4", false) if !net.is_whole() => {
                format!("2002:{:04x}:{:04x}::1/48", net.address >> 16, net.address & 0xffff).into()
            }
            ("6to4", true) if self.lies_in("2002::/16") && !net.is_whole() => self.written.as_str().into(),
            ("6to4", _) => false.into(),
            ("revdns", false) => format!("{}.in-addr.arpa.", net.show((net.address as u32).swap_bytes().into())).into(),
            ("revdns", true) => {
                let labels: String =
                    format!("{:032x}", net.address).chars().rev().flat_map(|digit| [digit, '.']).collect();
                (labels + "ip6.arpa.").into()
            }
            _ => return None,
        })
    }

    fn lies_in(&self, ranges: &str) -> bool {
        let address = self.network.with_prefix(self.network.bits);
        ranges.split_whitespace().filter_map(Network::parse).any(|range| range.contains(address))
    }

    fn is(&self, kind: &str) -> Option<bool> {
        let is_private = || self.lies_in(NOT_GLOBAL) && !self.lies_in(GLOBAL_AMONG_THOSE);
        let is_mask = || {
            [self.network.address, !self.network.address & self.network.with_prefix(0).hostmask()]
                .iter()
                .any(|bits| bits & bits.wrapping_add(1) == 0)
        };
        Some(match kind {
            "private" => is_private(),
            "public" => !is_private() && !self.lies_in(MULTICAST) && !is_mask(),
            "link-local" => self.lies_in("169.254.0.0/16 fe80::/10"),
            "loopback" | "lo" => self.lies_in("127.0.0.0/8 ::1"),
            "multicast" => self.lies_in(MULTICAST),
            "unicast" => !self.lies_in(MULTICAST),
            _ => return None,
        })
    }

    fn neighbour(&self, query: &str) -> Result<Value> {
        let net = self.network;
        if !self.has_prefix {
            return Err(
                Error::new("Not a network address").with_hint("add the length of the prefix, as in 10.0.0.1/24")
            );
        }
        let usable = net.usable().map(|(first, last)| (net.show(first), net.show(last)));
        Ok(match query {
            "first_usable" => usable.map(|(first, _)| first).into(),
            "last_usable" => usable.map(|(_, last)| last).into(),
            "range_usable" => usable.map(|(first, last)| format!("{first}-{last}")).into(),
            "next_usable" => self.usable_at(1),
            "previous_usable" => self.usable_at(-1),
            "peer" => match (net.hostmask(), net.address & 3) {
                (1, _) | (3, 1 | 2) => net.show(net.address ^ net.hostmask()).into(),
                _ => return Err(Error::new("Not a host of a point-to-point network")),
            },
            _ => return Err(unknown(query)),
        })
    }

    /// The address `steps` further on, if a host of this network can have it.
    pub fn usable_at(&self, steps: i64) -> Value {
        let is_usable = |found: &Network| {
            self.network.usable().is_some_and(|(first, last)| (first..=last).contains(&found.address))
        };
        self.network.offset(steps).filter(is_usable).map(Network::ip).into()
    }
}

fn unknown(query: &str) -> Error {
    Error::new(format!("unknown filter type: {query}"))
}
