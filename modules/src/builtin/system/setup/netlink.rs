//! Asks the kernel for addresses and routes, as `ip` does. Nothing leaves the host. See rtnetlink(7).

use std::net::IpAddr;
use std::os::fd::AsRawFd;

use nix::sys::socket::{self, AddressFamily, MsgFlags, SockFlag, SockProtocol, SockType};

const HEADER: usize = 16;
const ADDRESS_HEADER: usize = 8;
const ROUTE_HEADER: usize = 12;

pub struct Address {
    pub interface: u32,
    pub address: IpAddr,
    pub prefix: u8,
    pub broadcast: Option<IpAddr>,
    /// The interface's name, or an alias such as `eth0:1`. IPv4 only.
    pub label: Option<String>,
    pub scope: u8,
    pub secondary: bool,
}

pub struct Route {
    pub destination: Option<IpAddr>,
    pub prefix: u8,
    pub interface: Option<u32>,
    pub gateway: Option<IpAddr>,
    pub source: Option<IpAddr>,
    pub is_local: bool,
}

pub fn addresses() -> Vec<Address> {
    let parse = |message: &Vec<u8>| {
        let (header, attributes) = message.split_first_chunk::<ADDRESS_HEADER>()?;
        let [family, prefix, flags, scope, index @ ..] = *header;
        let get = |kind| attribute(attributes, kind);
        Some(Address {
            interface: u32::from_ne_bytes(index),
            address: get(libc::IFA_LOCAL).or(get(libc::IFA_ADDRESS)).and_then(ip)?,
            prefix,
            broadcast: get(libc::IFA_BROADCAST).and_then(ip),
            label: get(libc::IFA_LABEL).map(|label| String::from_utf8_lossy(label).trim_end_matches('\0').into()),
            scope,
            secondary: i32::from(family) == libc::AF_INET && u32::from(flags) & libc::IFA_F_SECONDARY != 0,
        })
    };
    exchange(libc::RTM_GETADDR, libc::NLM_F_DUMP, &[0; ADDRESS_HEADER]).iter().filter_map(parse).collect()
}

/// The route that a packet to `destination` would take.
pub fn route_to(destination: IpAddr) -> Option<Route> {
    let (family, octets) = match destination {
        IpAddr::V4(address) => (libc::AF_INET, address.octets().to_vec()),
        IpAddr::V6(address) => (libc::AF_INET6, address.octets().to_vec()),
    };
    let mut request = vec![0; ROUTE_HEADER];
    (request[0], request[1]) = (family as u8, octets.len() as u8 * 8);
    request.extend([(octets.len() as u16 + 4).to_ne_bytes(), libc::RTA_DST.to_ne_bytes()].concat());
    request.extend(octets);
    parse_route(exchange(libc::RTM_GETROUTE, 0, &request).first()?)
}

pub fn routes() -> Vec<Route> {
    exchange(libc::RTM_GETROUTE, libc::NLM_F_DUMP, &[0; ROUTE_HEADER])
        .iter()
        .filter_map(|route| parse_route(route))
        .collect()
}

fn parse_route(message: &[u8]) -> Option<Route> {
    let (header, attributes) = message.split_first_chunk::<ROUTE_HEADER>()?;
    let [_, prefix, _, _, table, _, _, kind, ..] = *header;
    let get = |kind| attribute(attributes, kind);
    Some(Route {
        destination: get(libc::RTA_DST).and_then(ip),
        prefix,
        interface: get(libc::RTA_OIF).and_then(|index| index.try_into().ok()).map(u32::from_ne_bytes),
        gateway: get(libc::RTA_GATEWAY).and_then(ip),
        source: get(libc::RTA_PREFSRC).and_then(ip),
        is_local: table == libc::RT_TABLE_LOCAL && kind == libc::RTN_LOCAL,
    })
}

/// Sends one request and gives the bodies of the replies. A refusal gives none.
fn exchange(kind: u16, flags: i32, body: &[u8]) -> Vec<Vec<u8>> {
    let mut replies = Vec::new();
    let length = (HEADER + body.len()) as u32;
    let all_flags = (libc::NLM_F_REQUEST | flags) as u16;
    let request = [&length.to_ne_bytes()[..], &kind.to_ne_bytes(), &all_flags.to_ne_bytes(), &[0; 8], body].concat();
    let opened =
        socket::socket(AddressFamily::Netlink, SockType::Raw, SockFlag::SOCK_CLOEXEC, SockProtocol::NetlinkRoute);
    let Ok(kernel) = opened else { return replies };
    if socket::send(kernel.as_raw_fd(), &request, MsgFlags::empty()).is_err() {
        return replies;
    }
    // The kernel queues each batch before the call that asks for it returns, so there is never a reason to wait.
    let mut buffer = vec![0; 1 << 16];
    while let Ok(received @ 1..) = socket::recv(kernel.as_raw_fd(), &mut buffer, MsgFlags::MSG_DONTWAIT) {
        let mut rest = &buffer[..received];
        while let Some(&[a, b, c, d, e, f]) = rest.first_chunk() {
            let length = u32::from_ne_bytes([a, b, c, d]) as usize;
            let is_data = i32::from(u16::from_ne_bytes([e, f])) >= libc::NLMSG_MIN_TYPE;
            if !is_data {
                return replies;
            }
            let Some(body) = rest.get(HEADER..length) else { return replies };
            replies.push(body.to_vec());
            rest = rest.get(length.next_multiple_of(4)..).unwrap_or_default();
        }
    }
    replies
}

fn attribute(mut attributes: &[u8], wanted: u16) -> Option<&[u8]> {
    loop {
        let &[a, b, c, d] = attributes.first_chunk()?;
        let length = usize::from(u16::from_ne_bytes([a, b]));
        let value = attributes.get(4..length)?;
        if u16::from_ne_bytes([c, d]) == wanted {
            return Some(value);
        }
        attributes = attributes.get(length.next_multiple_of(4)..)?;
    }
}

fn ip(bytes: &[u8]) -> Option<IpAddr> {
    <[u8; 4]>::try_from(bytes).map(IpAddr::from).or(<[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()
}
