//! Who is at the other end of a process's sockets.

use std::fs;
use std::net::{IpAddr, SocketAddr};

use super::tree::descriptors;

const MOST_NAMED: usize = 3;
const CONNECTING: &str = "02";
const LISTENING: &str = "0A";

/// `link` is where the descriptor leads: `socket:[1234]`.
pub fn describe(pid: i32, link: &str) -> Option<String> {
    let inode = inode(link)?;
    internet(pid, &[inode]).pop().or_else(|| local(pid, inode))
}

/// Its network connections.
pub fn peers(pid: i32) -> Option<String> {
    let links: Vec<String> = descriptors(pid).map(|(_, link)| link).collect();
    let inodes: Vec<&str> = links.iter().filter_map(|link| inode(link)).collect();
    if inodes.is_empty() {
        return None;
    }
    let mut peers = internet(pid, &inodes);
    peers.sort();
    peers.dedup();
    peers.truncate(MOST_NAMED);
    (!peers.is_empty()).then(|| peers.join(" or "))
}

fn inode(link: &str) -> Option<&str> {
    link.strip_prefix("socket:[")?.strip_suffix(']')
}

fn internet(pid: i32, inodes: &[&str]) -> Vec<String> {
    let mut found = Vec::new();
    for table in ["tcp", "tcp6", "udp", "udp6"] {
        let rows = fs::read_to_string(format!("/proc/{pid}/net/{table}")).unwrap_or_default();
        found.extend(rows.lines().filter_map(|line| {
            let row: Vec<&str> = line.split_whitespace().collect();
            row.get(9).filter(|inode| inodes.contains(inode))?;
            let (own, peer) = (address(row[1])?, address(row[2])?);
            Some(match (table.starts_with("tcp"), row[3]) {
                (true, LISTENING) => format!("a client of {own}"),
                (true, CONNECTING) => format!("an unanswered attempt to connect to {peer}"),
                (true, _) => format!("the connection to {peer}"),
                (false, _) if peer.port() == 0 => format!("a UDP packet for {own}"),
                (false, _) => format!("a UDP answer from {peer}"),
            })
        }));
    }
    found
}

fn local(pid: i32, inode: &str) -> Option<String> {
    let rows = fs::read_to_string(format!("/proc/{pid}/net/unix")).ok()?;
    let row =
        rows.lines().map(|line| line.split_whitespace().collect::<Vec<_>>()).find(|row| row.get(6) == Some(&inode))?;
    Some(row.get(7).map_or_else(|| "a Unix socket".into(), |path| format!("the Unix socket {path}")))
}

/// The kernel prints an address as 32-bit words in its own byte order.
fn address(text: &str) -> Option<SocketAddr> {
    let (host, port) = text.split_once(':')?;
    let words = (0..host.len()).step_by(8).map(|at| u32::from_str_radix(host.get(at..at + 8)?, 16).ok());
    let bytes: Vec<u8> = words.collect::<Option<Vec<_>>>()?.into_iter().flat_map(u32::to_ne_bytes).collect();
    let ip = match <[u8; 4]>::try_from(&bytes[..]) {
        Ok(four) => IpAddr::from(four),
        Err(_) => IpAddr::from(<[u8; 16]>::try_from(bytes).ok()?).to_canonical(),
    };
    Some(SocketAddr::new(ip, u16::from_str_radix(port, 16).ok()?))
}
