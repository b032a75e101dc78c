//! Lets a program on the controller, such as rsync, run one command on a host over the run's own connection.
//!
//! The program starts this same binary in place of `ssh`, which passes the command and its streams over a private socket.

use std::any::Any;
use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::ffi::OsStringExt;
use std::process::ExitCode;

use fleetplay_wire::{Decoder, Frame, FrameKind};
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::net::UnixListener;
use tokio::sync::Notify;

use crate::bootstrap::Starter;
use crate::link::Unreachable;
use crate::process::{Chunk, Process, keep_tail};
use crate::shell::{Heard, saying};

const FLAG: &str = "--as-remote-shell";
/// As `ssh` has it, for a link that failed.
const LINK_FAILED: u8 = 255;

pub struct Tunnel {
    /// The words that stand for `ssh`. A host's name and the command follow them.
    pub remote_shell: Vec<String>,
    /// Of the shell on the host, below which the command runs.
    pub pid: u32,
    process: Process,
    listener: UnixListener,
    _kept: (TempDir, Box<dyn Any + Send>),
}

impl Tunnel {
    /// `connection` is held for as long as the tunnel lasts.
    pub(crate) async fn open(starter: &Starter, connection: impl Any + Send) -> Result<Self, Unreachable> {
        // `read` takes no byte past its line, and the mark has no line break, so the streams are the command's alone.
        // As under ssh, the login shell reads the command. That of a become user may be `nologin`.
        let reader = if starter.target.becomes.is_some() { "/bin/sh" } else { "${SHELL:-/bin/sh}" };
        let script =
            format!(r#"printf %s "$({})"; IFS= read -r fp_line && "{reader}" -c "$fp_line"; exit"#, saying("$$"));
        let mut shell = starter.shell(&script).await?;
        let pid = if let Heard::Word(pid, _) = shell.hear().await { pid.parse().ok() } else { None };
        let pid = pid.ok_or_else(|| starter.line.no_shell(&shell.last_words()))?;
        let listen = move || {
            let folder = tempfile::Builder::new().prefix("fleetplay-").permissions(private()).tempdir()?;
            let socket = folder.path().join("tunnel");
            let words = [std::env::current_exe()?, FLAG.into(), socket.clone()];
            Ok(Self {
                remote_shell: words.iter().map(|word| word.display().to_string()).collect(),
                pid,
                process: shell.process,
                listener: UnixListener::bind(socket)?,
                _kept: (folder, Box::new(connection)),
            })
        };
        listen()
            .map_err(|error: io::Error| Unreachable::new(format!("cannot make a socket on the controller: {error}")))
    }

    /// Ends with the command, and gives its standard error: a program that fails does not wait for that.
    /// Dropping it ends the command's input and output.
    /// `has_worked` is for work on the host that moves no data. The program gets a few bytes, which count as progress.
    pub async fn serve(self, has_worked: &Notify) -> String {
        let Ok((program, _)) = self.listener.accept().await else { return String::new() };
        let (mut from_program, mut to_program) = program.into_split();
        let Process { mut input, mut output, .. } = self.process;
        let up = async move {
            let _ = tokio::io::copy(&mut from_program, &mut input).await;
            drop(input);
            std::future::pending().await
        };
        let down = async {
            let mut errors = Vec::new();
            loop {
                let chunk = tokio::select! {
                    chunk = output.recv() => chunk,
                    () = has_worked.notified() => Some(Chunk::Out(Default::default())),
                };
                let Some(chunk) = chunk else { break };
                let frame = match chunk {
                    Chunk::Out(data) => Frame::new(FrameKind::Stdout, 0).with_body(data),
                    Chunk::Err(data) => {
                        keep_tail(&mut errors, &data);
                        continue;
                    }
                    Chunk::Exit(code) => Frame::new(FrameKind::End, 0).with_number(code.unsigned_abs().into()),
                };
                let mut bytes = Vec::new();
                frame.encode(&mut bytes);
                let _ = to_program.write_all(&bytes).await;
            }
            String::from_utf8_lossy(&errors).into_owned()
        };
        tokio::select! { never = up => never, ended = down => ended }
    }
}

fn private() -> std::fs::Permissions {
    std::os::unix::fs::PermissionsExt::from_mode(0o700)
}

/// If a program has started this process as its remote shell, does that job.
pub fn act_as_remote_shell() -> Option<ExitCode> {
    let mut words = std::env::args_os().skip(1);
    words.next().filter(|flag| flag == FLAG)?;
    let (socket, _host) = (words.next()?, words.next()?);
    let line = words.map(OsStringExt::into_vec).collect::<Vec<_>>().join(&b' ');
    let code = relay(socket.as_ref(), line).unwrap_or_else(|error| {
        eprintln!("fleetplay: {error}");
        LINK_FAILED
    });
    Some(code.into())
}

fn relay(socket: &std::path::Path, line: Vec<u8>) -> io::Result<u8> {
    if line.contains(&b'\n') {
        return Err(io::Error::other("a path or an option for the host has a line break in it"));
    }
    // A program may hand over streams that do not block.
    for stream in [rustix::stdio::stdin(), rustix::stdio::stdout()] {
        rustix::io::ioctl_fionbio(stream, false)?;
    }
    let controller = std::os::unix::net::UnixStream::connect(socket)?;
    let mut up = controller.try_clone()?;
    up.write_all(&[&line[..], b"\n"].concat())?;
    std::thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut up);
        up.shutdown(Shutdown::Write)
    });
    let (mut decoder, mut frames, mut buffer, mut code) =
        (Decoder::default(), VecDeque::new(), vec![0; 128 << 10], None);

    // Read as a file, since the kernel counts only that among a process's I/O.
    let mut controller = std::fs::File::from(std::os::fd::OwnedFd::from(controller));
    while let Ok(length @ 1..) = controller.read(&mut buffer) {
        decoder.feed(&buffer[..length], &mut frames).map_err(|why| io::Error::other(why.to_string()))?;
        for frame in frames.drain(..) {
            match frame.kind {
                FrameKind::Stdout => io::stdout().write_all(&frame.body).and_then(|()| io::stdout().flush())?,
                _ => code = u8::try_from(frame.number).ok(),
            }
        }
    }
    code.ok_or_else(|| io::Error::other("the connection to the host was lost"))
}
