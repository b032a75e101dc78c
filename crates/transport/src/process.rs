//! A running command, here or on a host.

use std::io;
use std::pin::Pin;
use std::process::Stdio;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use fleetplay_context::neutralise;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};
use tokio::process::Command;
use tokio::sync::mpsc;
use tokio::time::timeout;

use crate::backlog::Backlog;

/// Chunks that may wait for their reader.
pub const BACKLOG: usize = 64;
const KEPT_TEXT: usize = 16 * 1024;

pub enum Chunk {
    Out(Bytes),
    Err(Bytes),
    /// 128 and the signal's number, if one ended it.
    Exit(i32),
}

/// Dropping `input` ends the command's input; dropping `output` gives the command up.
pub struct Process {
    pub input: Box<dyn AsyncWrite + Send + Unpin>,
    pub output: mpsc::Receiver<Chunk>,
    /// Only the built-in client knows it.
    pub backlog: Option<Backlog>,
}

/// What becomes of a local child that was given up.
#[derive(Clone, Copy, PartialEq)]
pub enum Abandoned {
    Killed,
    /// It sees its input end, and has work to wind up.
    LeftToEnd,
}

impl Process {
    /// In a session of its own: Ctrl-C is for the controller, which needs its lines in order to stop tasks.
    pub fn spawn(mut command: Command, abandoned: Abandoned) -> io::Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        detach(&mut command, false);
        let mut child = command.kill_on_drop(abandoned == Abandoned::Killed).spawn()?;
        let (Some(input), Some(out), Some(err)) = (child.stdin.take(), child.stdout.take(), child.stderr.take()) else {
            return Err(io::Error::other("a pipe is missing"));
        };
        Ok(Self::of_child(child, input, out, err))
    }

    pub fn of_child(
        mut child: tokio::process::Child,
        input: impl AsyncWrite + Send + Unpin + 'static,
        out: impl AsyncRead + Send + Unpin + 'static,
        err: impl AsyncRead + Send + Unpin + 'static,
    ) -> Self {
        let (sender, output) = mpsc::channel(BACKLOG);
        tokio::spawn(async move {
            let follow = async {
                let errors = forward(err, Chunk::Err, &sender);
                let ended = async {
                    forward(out, Chunk::Out, &sender).await;
                    child.wait().await
                };
                tokio::pin!(errors, ended);
                let status = tokio::select! {
                    () = &mut errors => ended.await,
                    // Something that the child left behind may hold its standard error open.
                    status = &mut ended => {
                        let _ = timeout(Duration::from_millis(100), errors).await;
                        status
                    }
                };
                let _ = sender.send(Chunk::Exit(status.map_or(255, exit_code))).await;
            };
            tokio::select! {
                () = follow => {}
                () = sender.closed() => {}
            }
        });
        Self { input: Box::new(input), output, backlog: None }
    }

    /// Standard output, standard error and the exit code of a command that says little.
    pub async fn collect(mut self) -> (String, String, i32) {
        drop(self.input);
        let (mut out, mut err, mut code) = (Vec::new(), Vec::new(), 255);
        while let Some(chunk) = self.output.recv().await {
            match chunk {
                Chunk::Out(data) => out.extend(data),
                Chunk::Err(data) => keep_tail(&mut err, &data),
                Chunk::Exit(status) => code = status,
            }
        }
        (String::from_utf8_lossy(&out).into_owned(), one_line(&err), code)
    }
}

/// With `terminal`, the child's standard input becomes its controlling terminal.
#[allow(unsafe_code)]
pub fn detach(command: &mut Command, terminal: bool) {
    // SAFETY: between fork and exec, this makes two system calls and allocates nothing.
    unsafe {
        command.pre_exec(move || {
            nix::unistd::setsid()?;
            if terminal && libc::ioctl(0, libc::TIOCSCTTY as _, 0) == -1 {
                return Err(io::Error::last_os_error());
            }
            Ok(())
        });
    }
}

fn exit_code(status: std::process::ExitStatus) -> i32 {
    use std::os::unix::process::ExitStatusExt;
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0))
}

async fn forward(mut source: impl AsyncRead + Unpin, kind: fn(Bytes) -> Chunk, sender: &mpsc::Sender<Chunk>) {
    let mut buffer = BytesMut::new();
    loop {
        if buffer.capacity() < 4096 {
            buffer.reserve(64 * 1024);
        }
        let Ok(1..) = source.read_buf(&mut buffer).await else { return };
        if sender.send(kind(buffer.split().freeze())).await.is_err() {
            return;
        }
    }
}

pub fn keep_tail(kept: &mut Vec<u8>, more: &[u8]) {
    kept.drain(..kept.len().saturating_sub(KEPT_TEXT));
    kept.extend(more);
}

/// The end of what a program said, fit for a message.
pub fn one_line(said: &[u8]) -> String {
    let text = String::from_utf8_lossy(&said[said.len().saturating_sub(1500)..]);
    neutralise(&text.replace('\r', "\n")).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A process's standard output as a stream.
pub struct Reader {
    unread: Bytes,
    output: mpsc::Receiver<Chunk>,
    pub errors: Arc<Mutex<Vec<u8>>>,
}

impl Reader {
    pub fn new(unread: Bytes, output: mpsc::Receiver<Chunk>) -> Self {
        Self { unread, output, errors: Arc::default() }
    }
}

impl AsyncRead for Reader {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        while self.unread.is_empty() {
            match ready!(self.output.poll_recv(cx)) {
                Some(Chunk::Out(data)) => self.unread = data,
                Some(Chunk::Err(data)) => keep_tail(&mut self.errors.lock(), &data),
                Some(Chunk::Exit(_)) => {}
                None => break,
            }
        }
        let count = self.unread.len().min(buffer.remaining());
        buffer.put_slice(&self.unread.split_to(count));
        Poll::Ready(Ok(()))
    }
}
