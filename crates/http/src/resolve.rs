//! Host names to addresses, and addresses to connections.
//!
//! A static binary crashes in NSS, so /etc/hosts is read first, and `getent` is asked about the rest.

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpStream};
use std::time::Duration;

use fleetplay_pycompat::{getent, nslookup};

pub fn addresses(host: &str) -> io::Result<Vec<IpAddr>> {
    if let Ok(address) = host.trim_matches(['[', ']']).parse() {
        return Ok(vec![address]);
    }
    let mut found = listed(&std::fs::read_to_string("/etc/hosts").unwrap_or_default(), Some(host));
    if found.is_empty() && host == "localhost" {
        found.push(Ipv4Addr::LOCALHOST.into());
    } else if found.is_empty() {
        found = match getent("ahosts", Some(host)) {
            Some(table) => listed(&table, None),
            None => answered(&nslookup(host).unwrap_or_default()),
        };
    }
    found.dedup();
    if found.is_empty() { Err(io::Error::other(format!("Name or service not known: {host}"))) } else { Ok(found) }
}

/// The addresses that start the lines of a hosts file: all, or those of one name.
fn listed(table: &str, name: Option<&str>) -> Vec<IpAddr> {
    let address = |line: &str| {
        let mut words = line.split('#').next()?.split_whitespace();
        let address = words.next()?.parse().ok()?;
        name.is_none_or(|name| words.any(|word| word.eq_ignore_ascii_case(name))).then_some(address)
    };
    table.lines().filter_map(address).collect()
}

/// The addresses that `nslookup` prints after the first name. Those before it are the server's.
fn answered(output: &str) -> Vec<IpAddr> {
    let lines = output.lines().skip_while(|line| !line.starts_with("Name:")).filter(|line| line.starts_with("Address"));
    lines.filter_map(|line| line.split_whitespace().find_map(|word| word.parse().ok())).collect()
}

/// Tries each address in turn. The timeout also bounds each later read and write.
pub fn connect(host: &str, port: u16, timeout: Duration) -> io::Result<TcpStream> {
    let mut last = Err(io::ErrorKind::AddrNotAvailable.into());
    for address in addresses(host)? {
        last = last.or_else(|_| TcpStream::connect_timeout(&SocketAddr::new(address, port), timeout));
    }
    let stream = last?;
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(timeout))?;
    stream.set_write_timeout(Some(timeout))?;
    Ok(stream)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_hosts_file_is_searched_by_any_name() {
        let table = "# 10.0.0.9 db\n10.0.0.1 db.example DB # web\n::1\tdb\n10.0.0.2 web\n";
        let found: Vec<_> = super::listed(table, Some("db")).iter().map(ToString::to_string).collect();
        assert_eq!(found, ["10.0.0.1", "::1"]);
    }
}
