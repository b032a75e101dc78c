//! Text on its way to the two standard streams, in order. Everything that is printed passes through here.

use std::fmt::Write;
use std::os::fd::{AsFd, BorrowedFd};

use fleetplay_context::neutralise;
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use crate::log_file::LogFile;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    Out,
    Err,
}

/// Ansible's default palette.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Color {
    Plain,
    Bold,
    Red,
    BrightRed,
    Green,
    Yellow,
    Blue,
    Purple,
    BrightPurple,
    Cyan,
    Gray,
}

impl Color {
    fn code(self) -> Option<&'static str> {
        Some(match self {
            Self::Plain => return None,
            Self::Bold => "1",
            Self::Red => "0;31",
            Self::BrightRed => "1;31",
            Self::Green => "0;32",
            Self::Yellow => "0;33",
            Self::Blue => "0;34",
            Self::Purple => "0;35",
            Self::BrightPurple => "1;35",
            Self::Cyan => "0;36",
            Self::Gray => "1;30",
        })
    }
}

#[derive(Default)]
pub struct Page {
    pub colored: bool,
    /// Standard output carries something else.
    pub drops_out: bool,
    pub log: Option<LogFile>,
    pub(super) runs: Vec<(Channel, String)>,
}

impl Page {
    /// Adds one or more lines.
    pub fn line(&mut self, channel: Channel, color: Color, text: &str) {
        for line in text.strip_suffix('\n').unwrap_or(text).split('\n') {
            self.span(channel, color, line);
            self.run(channel).push('\n');
            self.log.iter_mut().for_each(|log| log.begun.push('\n'));
        }
        self.end_entry(match color {
            Color::Red | Color::BrightRed => "ERROR",
            Color::Purple | Color::BrightPurple => "WARNING",
            _ => "INFO",
        });
    }

    /// Adds somebody's lines with their colours, and without any other control sequence.
    pub fn colored_lines(&mut self, channel: Channel, text: &str) {
        for (index, piece) in text.split('\x1b').enumerate() {
            let is_color = |(code, _): &(&str, &str)| code.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b';'));
            match piece.strip_prefix('[').and_then(|rest| rest.split_once('m')).filter(is_color) {
                _ if index == 0 => self.span(channel, Color::Plain, piece),
                Some((code, rest)) if self.colored => {
                    let _ = write!(self.run(channel), "\x1b[{code}m");
                    self.span(channel, Color::Plain, rest);
                }
                _ => self.span(channel, Color::Plain, &format!("\x1b{piece}")),
            }
        }
        if self.colored && text.contains('\x1b') {
            self.run(channel).push_str("\x1b[0m");
        }
        self.line(channel, Color::Plain, "");
    }

    fn end_entry(&mut self, level: &str) {
        if let Some(log) = &mut self.log {
            log.begun.pop();
            log.end_entry(level);
        }
    }

    /// Adds a part of a line.
    pub fn span(&mut self, channel: Channel, color: Color, text: &str) {
        let text = neutralise(text);
        self.log.iter_mut().for_each(|log| log.begun.push_str(&text));
        match color.code() {
            Some(code) if self.colored => drop(write!(self.run(channel), "\x1b[{code}m{text}\x1b[0m")),
            _ => self.run(channel).push_str(&text),
        }
    }

    /// Puts a control sequence before everything else.
    pub(super) fn prepend(&mut self, sequence: &str) {
        match self.runs.first_mut() {
            Some((Channel::Out, text)) => text.insert_str(0, sequence),
            _ => self.runs.insert(0, (Channel::Out, sequence.into())),
        }
    }

    /// The end of the text, to which anything may be added unchecked.
    pub(super) fn run(&mut self, channel: Channel) -> &mut String {
        if self.runs.last().is_none_or(|(last, _)| *last != channel) {
            self.runs.push((channel, String::new()));
        }
        let last = self.runs.len() - 1;
        &mut self.runs[last].1
    }

    pub fn is_full(&self) -> bool {
        self.runs.len() > 64 || self.runs.last().is_some_and(|(_, text)| text.len() > 64 << 10)
    }

    pub fn write_out(&mut self) {
        self.log.iter_mut().for_each(LogFile::write_out);
        for (channel, text) in self.runs.drain(..) {
            match channel {
                Channel::Out if self.drops_out => {}
                Channel::Out => write_all(std::io::stdout().as_fd(), text.as_bytes()),
                Channel::Err => write_all(std::io::stderr().as_fd(), text.as_bytes()),
            }
        }
    }
}

/// A reader that went away must not end a run halfway, so what cannot be written is let go.
pub(super) fn write_all(stream: BorrowedFd<'_>, mut bytes: &[u8]) {
    while !bytes.is_empty() {
        match nix::unistd::write(stream, bytes) {
            Ok(written @ 1..) => bytes = &bytes[written..],
            Err(Errno::EINTR) => {}
            // Another program that shares the stream has made it non-blocking.
            Err(Errno::EAGAIN) => drop(poll(&mut [PollFd::new(stream, PollFlags::POLLOUT)], PollTimeout::NONE)),
            Ok(0) | Err(_) => return,
        }
    }
}

/// The columns and rows of the terminal on standard output, if there is one.
#[allow(unsafe_code)]
pub fn terminal_size() -> Option<(usize, usize)> {
    let mut size = libc::winsize { ws_row: 0, ws_col: 0, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: this request writes one `winsize` through the pointer and keeps nothing.
    let status = unsafe { libc::ioctl(libc::STDOUT_FILENO, libc::TIOCGWINSZ, &raw mut size) };
    (status == 0).then_some((size.ws_col.into(), size.ws_row.into()))
}
