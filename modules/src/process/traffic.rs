//! How many bytes TCP sockets have carried. /proc/PID/io leaves out `send` and `recv`, so this asks as `ss` does.

use std::collections::HashSet;

use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink};

// From linux/netlink.h, linux/inet_diag.h and linux/tcp.h.
const HEADER: usize = 16;
const REQUEST: usize = HEADER + 56;
const SOCK_DIAG_BY_FAMILY: u16 = 20;
const REQUEST_AND_DUMP: u16 = 0x301;
const TCP: u8 = 6;
const INET_DIAG_INFO: u16 = 2;
/// All but TIME_WAIT and LISTEN, which carry nothing.
const STATES: u32 = !(1 << 6 | 1 << 10);
const INODE_AT: usize = HEADER + 68;
const ATTRIBUTES_AT: usize = HEADER + 72;
const BYTES_ACKED_AT: usize = 120;
const BYTES_RECEIVED_AT: usize = 128;

/// The sum for the sockets with these inodes. What the kernel does not tell counts as nothing.
pub fn carried(inodes: &HashSet<u32>) -> u64 {
    let mut sum = 0_u64;
    for family in [AddressFamily::INET, AddressFamily::INET6].into_iter().filter(|_| !inodes.is_empty()) {
        each_socket(family, &mut |message| {
            if bytes(message, INODE_AT).is_some_and(|inode| inodes.contains(&u32::from_ne_bytes(inode))) {
                sum = sum.wrapping_add(carried_by(message).unwrap_or(0));
            }
        });
    }
    sum
}

fn each_socket(family: AddressFamily, take: &mut dyn FnMut(&[u8])) -> Option<()> {
    let mut request = Vec::from((REQUEST as u32).to_ne_bytes());
    request.extend([SOCK_DIAG_BY_FAMILY, REQUEST_AND_DUMP].iter().flat_map(|field| field.to_ne_bytes()));
    request.resize(HEADER, 0);
    request.extend([family.as_raw() as u8, TCP, 1 << (INET_DIAG_INFO - 1), 0]);
    request.extend(STATES.to_ne_bytes());
    request.resize(REQUEST, 0);
    let socket =
        net::socket_with(AddressFamily::NETLINK, SocketType::DGRAM, SocketFlags::CLOEXEC, Some(netlink::SOCK_DIAG))
            .ok()?;
    net::send(&socket, &request, SendFlags::empty()).ok()?;
    let mut buffer = vec![0; 32 << 10];
    loop {
        // The kernel makes each part of its answer within the call before, so none has to be waited for.
        let (length, _) = net::recv(&socket, &mut buffer[..], RecvFlags::DONTWAIT).ok()?;
        let mut rest = &buffer[..length];
        while let Some(length) = bytes(rest, 0).map(|length| u32::from_ne_bytes(length) as usize) {
            if length < HEADER || u16::from_ne_bytes(bytes(rest, 4)?) != SOCK_DIAG_BY_FAMILY {
                return Some(());
            }
            take(rest.get(..length)?);
            rest = rest.get(length.next_multiple_of(4)..).unwrap_or_default();
        }
    }
}

fn carried_by(message: &[u8]) -> Option<u64> {
    let mut attribute = message.get(ATTRIBUTES_AT..)?;
    while u16::from_ne_bytes(bytes(attribute, 2)?) != INET_DIAG_INFO {
        attribute =
            attribute.get(usize::from(u16::from_ne_bytes(bytes(attribute, 0)?)).max(4).next_multiple_of(4)..)?;
    }
    let info = attribute.get(4..usize::from(u16::from_ne_bytes(bytes(attribute, 0)?)))?;
    let count = |at| bytes(info, at).map(u64::from_ne_bytes);
    Some(count(BYTES_ACKED_AT)?.wrapping_add(count(BYTES_RECEIVED_AT)?))
}

fn bytes<const COUNT: usize>(data: &[u8], at: usize) -> Option<[u8; COUNT]> {
    data.get(at..)?.first_chunk().copied()
}
