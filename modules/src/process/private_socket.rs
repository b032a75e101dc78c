//! A socket between two processes of one user, with no name on any disk.

use std::hash::{BuildHasher, RandomState};
use std::io;
#[cfg(target_os = "linux")]
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};

/// Gives the address too. Anybody can connect, so whoever accepts must ask who has.
pub fn listen() -> io::Result<(UnixListener, String)> {
    let name = format!("fleetplay-warm-{:016x}", RandomState::new().hash_one(std::process::id()));
    Ok((UnixListener::bind_addr(&address(&name)?)?, name))
}

/// Anybody can take the name of a listener that has gone.
pub fn connect(name: &str) -> io::Result<UnixStream> {
    let stream = UnixStream::connect_addr(&address(name)?)?;
    let is_ours: bool = on_linux!(rustix::net::sockopt::socket_peercred(&stream)?.uid == rustix::process::geteuid());
    if is_ours { Ok(stream) } else { Err(io::ErrorKind::PermissionDenied.into()) }
}

fn address(name: &str) -> io::Result<SocketAddr> {
    on_linux!(SocketAddr::from_abstract_name(name))
}
