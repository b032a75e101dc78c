//! Frames over descriptors that never block, so that no peer can hold up a deadline.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use fleetplay_wire::{Decoder, Frame, Outbox};
use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;

pub struct Line {
    input: OwnedFd,
    /// A socket is its own output.
    output: Option<OwnedFd>,
    decoder: Decoder,
    outbox: Outbox,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Heard {
    Something,
    Nothing,
    Closed,
}

impl Line {
    pub fn pipes(input: OwnedFd, output: OwnedFd) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&output, true)?;
        Self::new(input, Some(output))
    }

    pub fn socket(socket: UnixStream) -> io::Result<Self> {
        Self::new(socket.into(), None)
    }

    fn new(input: OwnedFd, output: Option<OwnedFd>) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&input, true)?;
        Ok(Self { input, output, decoder: Decoder::default(), outbox: Outbox::default() })
    }

    pub fn readable(&self) -> PollFd<'_> {
        PollFd::new(&self.input, PollFlags::IN)
    }

    /// Nothing, while there is nothing to write.
    pub fn writable(&self) -> Option<PollFd<'_>> {
        self.is_backed_up().then(|| PollFd::new(self.output.as_ref().unwrap_or(&self.input), PollFlags::OUT))
    }

    pub fn is_backed_up(&self) -> bool {
        !self.outbox.unsent().is_empty()
    }

    /// Reads once, as much as `buffer` has room for.
    pub fn read(&mut self, buffer: &mut Vec<u8>, frames: &mut Vec<Frame>) -> Heard {
        buffer.clear();
        match rustix::io::read(&self.input, spare_capacity(buffer)) {
            Ok(1..) if self.decoder.feed(buffer, frames).is_ok() => Heard::Something,
            Err(Errno::AGAIN | Errno::INTR) => Heard::Nothing,
            _ => Heard::Closed,
        }
    }

    pub fn queue(&mut self, frame: &Frame) {
        self.outbox.push(frame);
    }

    /// Writes what the peer will take now.
    pub fn flush(&mut self) -> io::Result<()> {
        while self.is_backed_up() {
            match rustix::io::write(self.output.as_ref().unwrap_or(&self.input), self.outbox.unsent()) {
                Ok(written) => self.outbox.advance(written),
                Err(Errno::AGAIN | Errno::INTR) => break,
                Err(error) => {
                    self.outbox = Outbox::default();
                    return Err(error.into());
                }
            }
        }
        Ok(())
    }

    /// For a socket: the peer reads end of file, and can still write.
    pub fn stop_sending(&mut self) {
        self.outbox = Outbox::default();
        let _ = rustix::net::shutdown(&self.input, rustix::net::Shutdown::Write);
    }
}
