//! The unit of everything that is said on a line: a fixed header, then raw bytes.

use std::fmt;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Stream;

/// No frame's body is longer. It bounds what a broken peer can make the other side hold.
pub const MAX_BODY: usize = 512 << 20;
const HEADER: usize = 1 + 8 + 8 + 4;

/// A job's `Stdout`, `Stderr`, `Notice`, `Truncated`, `Download` and `End` are counted by both sides, and the agent keeps each
/// until it is acknowledged. That is how a new line takes up exactly where a broken one stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameKind {
    /// The controller's first frame on every line: a `Hello`.
    Hello,
    /// The agent's answer: a `Welcome`.
    Welcome,
    /// Shows that the line is alive.
    Beat,
    /// Ends all jobs, and then the agent.
    Close,
    /// `number` bytes of `Job`, followed by its inline attachments.
    Start,
    Cancel,
    /// The controller has dealt with the job's first `number` counted frames.
    Ack,
    /// A `Want`: the job asks for part of an attachment.
    Want,
    /// Answers the oldest open `Want`.
    Piece,
    /// Answers the oldest open `Want` with the reason why it cannot be met.
    Refusal,
    /// Output. With a `number`, it stands for so many bytes that were dropped here.
    Stdout,
    Stderr,
    /// An `Evidence`.
    Notice,
    /// Part of the file that the job sends to the controller.
    Download,
    /// An `End`. From a worker to its agent, `number` is 1 if it waits for another `Start`.
    End,
    /// From a worker to its agent: what the module waits on.
    Doing,
    /// From a worker to its agent: a package transaction begins (`number` 1) or ends.
    Transaction,
    /// A line of text for the debug log, if `Hello` asked for it. Job 0 is the session. It is not counted, so a line
    /// that breaks may lose it, and it may name a job that the controller has forgotten.
    Log,
    /// A `Truncation`.
    Truncated,
    /// A `Steer`.
    Steer,
    /// Answers a `Steer` with a `Sighting`. It is not counted.
    Sighting,
    /// From a worker to its agent: a `WarmWish`. A `Piece` answers with the server's address, or a `Refusal`.
    WarmPython,
    /// From a worker to its agent: the process `number` and all below it are the job's. The body is their command line.
    Guest,
}

impl FrameKind {
    /// In the order of their codes.
    pub const ALL: [Self; 23] = {
        use FrameKind::*;
        [
            Hello,
            Welcome,
            Beat,
            Close,
            Start,
            Cancel,
            Ack,
            Want,
            Piece,
            Refusal,
            Stdout,
            Stderr,
            Notice,
            Download,
            End,
            Doing,
            Transaction,
            Log,
            Truncated,
            Steer,
            Sighting,
            WarmPython,
            Guest,
        ]
    };

    pub fn of(stream: Stream) -> Self {
        match stream {
            Stream::Stdout => Self::Stdout,
            Stream::Stderr => Self::Stderr,
        }
    }

    pub fn is_output(self) -> bool {
        matches!(self, Self::Stdout | Self::Stderr)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    pub kind: FrameKind,
    pub job: u64,
    pub number: u64,
    pub body: Vec<u8>,
}

/// Bytes that no agent or controller would send.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Garbled(String);

impl fmt::Display for Garbled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "unreadable data ({})", self.0)
    }
}

impl Frame {
    pub fn new(kind: FrameKind, job: u64) -> Self {
        Self { kind, job, number: 0, body: Vec::new() }
    }

    pub fn with_number(self, number: u64) -> Self {
        Self { number, ..self }
    }

    pub fn with_body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self }
    }

    pub fn with_json(self, value: &impl Serialize) -> Self {
        self.with_body(serde_json::to_vec(value).expect("wire types have only text for keys"))
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Garbled> {
        serde_json::from_slice(&self.body).map_err(|error| Garbled(error.to_string()))
    }

    /// The bytes that it takes on a line.
    pub fn size(&self) -> usize {
        HEADER + self.body.len()
    }

    pub fn encode(&self, into: &mut Vec<u8>) {
        into.reserve(self.size());
        into.push(self.kind as u8);
        into.extend_from_slice(&self.job.to_le_bytes());
        into.extend_from_slice(&self.number.to_le_bytes());
        into.extend_from_slice(&u32::try_from(self.body.len()).unwrap_or(u32::MAX).to_le_bytes());
        into.extend_from_slice(&self.body);
    }
}

/// Finds the frames in bytes that arrive cut anywhere.
#[derive(Debug, Default)]
pub struct Decoder {
    header: Vec<u8>,
    /// The frame whose body is arriving, and how long that will be.
    open: Option<(Frame, usize)>,
}

impl Decoder {
    /// Adds the frames that `bytes` complete to `frames`. After an error the line is of no more use.
    pub fn feed(&mut self, mut bytes: &[u8], frames: &mut impl Extend<Frame>) -> Result<(), Garbled> {
        loop {
            let Some((frame, length)) = &mut self.open else {
                if !fill(&mut self.header, HEADER, &mut bytes) {
                    return Ok(());
                }
                self.open = Some(read_header(&self.header)?);
                self.header.clear();
                continue;
            };
            if !fill(&mut frame.body, *length, &mut bytes) {
                return Ok(());
            }
            frames.extend(self.open.take().map(|(frame, _)| frame));
        }
    }
}

fn fill(buffer: &mut Vec<u8>, length: usize, bytes: &mut &[u8]) -> bool {
    let (taken, rest) = bytes.split_at(bytes.len().min(length - buffer.len()));
    buffer.extend_from_slice(taken);
    *bytes = rest;
    buffer.len() == length
}

fn read_header(header: &[u8]) -> Result<(Frame, usize), Garbled> {
    let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |sum, byte| sum << 8 | u64::from(*byte));
    let kind =
        FrameKind::ALL.get(usize::from(header[0])).ok_or_else(|| Garbled(format!("frame type {}", header[0])))?;
    let length = number(&header[17..]) as usize;
    if length > MAX_BODY {
        return Err(Garbled(format!("a frame of {length} bytes")));
    }
    // Room for a piece of a file, which would otherwise be copied each time it grew.
    let body = Vec::with_capacity(length.min(256 << 10));
    Ok((Frame::new(*kind, number(&header[1..9])).with_number(number(&header[9..17])).with_body(body), length))
}

/// Encoded frames that a line has not taken yet.
#[derive(Debug, Default)]
pub struct Outbox {
    bytes: Vec<u8>,
    written: usize,
}

impl Outbox {
    const ROOMY: usize = 256 << 10;

    pub fn push(&mut self, frame: &Frame) {
        frame.encode(&mut self.bytes);
    }

    pub fn unsent(&self) -> &[u8] {
        &self.bytes[self.written..]
    }

    pub fn advance(&mut self, written: usize) {
        self.written += written;
        if self.written == self.bytes.len() {
            self.bytes.clear();
            self.bytes.shrink_to(Self::ROOMY);
            self.written = 0;
        } else if self.written > Self::ROOMY.max(self.bytes.len() / 2) {
            self.bytes.drain(..self.written);
            self.written = 0;
        }
    }
}
