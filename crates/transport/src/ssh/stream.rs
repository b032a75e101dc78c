//! The bytes to a server: a socket, a tunnel or a ProxyCommand.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpStream, lookup_host};
use tokio::process::Command;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::route::Route;
use crate::process::{Abandoned, Process, Reader, keep_tail, one_line};

pub struct Stream {
    reader: Box<dyn AsyncRead + Send + Unpin>,
    writer: Box<dyn AsyncWrite + Send + Unpin>,
    greeted: CancellationToken,
    awaits_greeting: bool,
    /// Whom to tell the server's version, and what has come so far.
    version_wanted: Option<(Arc<Route>, Vec<u8>)>,
    /// What a ProxyCommand has complained of.
    pub errors: Arc<Mutex<Vec<u8>>>,
}

impl Stream {
    fn new(reader: Box<dyn AsyncRead + Send + Unpin>, writer: Box<dyn AsyncWrite + Send + Unpin>) -> Self {
        Self {
            reader,
            writer,
            greeted: CancellationToken::new(),
            awaits_greeting: true,
            version_wanted: None,
            errors: Arc::default(),
        }
    }

    pub async fn direct(route: &Route, addresses: &[SocketAddr]) -> Result<Self, String> {
        let mut failure = "it has no address of the wanted family".to_owned();
        for address in addresses {
            route.tell(format_args!("trying the address {address}"));
            match timeout(route.timeout, TcpStream::connect(address)).await {
                Ok(Ok(socket)) => {
                    // Otherwise each small request waits 40 ms for the acknowledgement of the last.
                    socket.set_nodelay(true).map_err(|error| error.to_string())?;
                    let (reader, writer) = socket.into_split();
                    return Ok(Self::new(Box::new(tokio::io::BufReader::new(reader)), Box::new(writer)));
                }
                Ok(Err(error)) => failure = error.to_string(),
                Err(_) => failure = "Connection timed out".into(),
            }
            route.tell(format_args!("{address}: {failure}"));
        }
        Err(failure)
    }

    pub fn through_command(command: &str) -> Result<Self, String> {
        let mut shell = Command::new("/bin/sh");
        shell.arg("-c").arg(format!("exec {command}"));
        let process = Process::spawn(shell, Abandoned::Killed);
        process.map(Self::through).map_err(|error| format!("its ProxyCommand cannot be started: {error}"))
    }

    pub fn through(process: Process) -> Self {
        let reader = Reader::new(Bytes::new(), process.output);
        Self { errors: reader.errors.clone(), ..Self::new(Box::new(reader), process.input) }
    }

    /// russh gives the version only after the key exchange, and it matters most when that fails.
    pub fn tell_version(&mut self, route: &Arc<Route>) {
        self.version_wanted = Some((route.clone(), Vec::new()));
    }

    fn look_for_version(&mut self, more: &[u8]) {
        let Some((route, heard)) = &mut self.version_wanted else { return };
        keep_tail(heard, more);
        let mut lines = heard.split_inclusive(|byte| *byte == b'\n');
        if let Some(version) = lines.find(|line| line.starts_with(b"SSH-") && line.ends_with(b"\n")) {
            route.tell(format_args!("the server is {}", one_line(version)));
            self.version_wanted = None;
        }
    }

    /// Ends when the server has sent something, or closed.
    pub fn greeted(&self) -> impl Future<Output = ()> + use<> {
        self.greeted.clone().cancelled_owned()
    }
}

pub async fn addresses(route: &Route) -> Result<Vec<SocketAddr>, String> {
    /// Each lookup takes a thread, and a resolver that is flooded drops questions. All runs share the resolver.
    static AT_ONCE: Semaphore = Semaphore::const_new(32);
    let _turn = AT_ONCE.acquire().await;
    let found = timeout(route.timeout, lookup_host((route.hostname.as_str(), route.port))).await;
    let found = found.map_err(|_| "looking up its name timed out".to_owned())?;
    let is_wanted = |address: &SocketAddr| match route.options.get("addressfamily") {
        Some("inet") => address.is_ipv4(),
        Some("inet6") => address.is_ipv6(),
        _ => true,
    };
    Ok(found.map_err(|error| format!("Could not resolve hostname: {error}"))?.filter(is_wanted).collect())
}

impl AsyncRead for Stream {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        let result = ready!(Pin::new(&mut self.reader).poll_read(cx, buffer));
        self.look_for_version(&buffer.filled()[before..]);
        if std::mem::take(&mut self.awaits_greeting) {
            self.greeted.cancel();
        }
        Poll::Ready(result)
    }
}

impl AsyncWrite for Stream {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, data: &[u8]) -> Poll<io::Result<usize>> {
        match ready!(Pin::new(&mut self.writer).poll_write(cx, data)) {
            // A command that has failed already says why on the way to the end of its output.
            Err(_) if self.awaits_greeting => Poll::Ready(Ok(data.len())),
            result => Poll::Ready(result),
        }
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.writer).poll_flush(cx)
    }

    /// Dropping closes it. russh would report a failure here in place of the one that ended the connection.
    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
