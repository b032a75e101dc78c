//! Files between a module and the controller, in constant memory.

use std::collections::{HashMap, VecDeque};
use std::io::{Read, Write};
use std::time::{Duration, Instant};

use fleetplay_wire::{Attachment, Frame, FrameKind, Want};
use sha1::{Digest, Sha1};

use super::{Context, lock};
use crate::module::{Failure, Result};

const PIECE: u64 = 128 << 10;
/// How much is asked for ahead, so that a distant controller keeps the line full.
const BYTES_AHEAD: usize = 4 << 20;
const PIECES_AHEAD: usize = 1024;
const REPORT_EVERY: Duration = Duration::from_secs(2);

/// Pieces of attachments in the order in which they will be needed. The first `asked` are on their way.
#[derive(Default)]
pub struct Plan {
    pieces: VecDeque<Want>,
    asked: usize,
    bytes_asked: usize,
    /// Of the attachments that came without one, as far as they have been asked for.
    checksums: HashMap<usize, String>,
}

impl Context {
    /// Says which attachments `receive` will be asked for next, in order. Together they then cost one round trip.
    pub fn prefetch(&self, indexes: &[usize]) {
        let mut plan = lock(&self.plan);
        for index in indexes {
            self.add_to_plan(&mut plan, *index);
        }
        self.ask_ahead(&mut plan);
    }

    /// An attachment's SHA-1. If the controller has to work it out, `meanwhile` runs while it does.
    pub fn checksum<T>(&self, index: usize, meanwhile: impl FnOnce() -> T) -> Result<(String, T)> {
        let mut plan = lock(&self.plan);
        if let Some(known) = self.offered(index)?.sha1.as_ref().or(plan.checksums.get(&index)) {
            return Ok((known.clone(), meanwhile()));
        }
        // Answers come in order, so the pieces that are on their way must be let by.
        let asked = plan.asked;
        plan.pieces.truncate(asked);
        while plan.asked > 0 {
            self.next_piece(&mut plan)?;
        }
        plan.pieces.push_back(Want { attachment: index, offset: 0, length: 0, checksum: true });
        self.ask_ahead(&mut plan);
        let done = meanwhile();
        let checksum = String::from_utf8_lossy(&granted(self.next_piece(&mut plan)?)?).into_owned();
        plan.checksums.insert(index, checksum.clone());
        Ok((checksum, done))
    }

    /// Streams an attachment into `to`, and checks its checksum if it came with one.
    pub fn receive(&self, index: usize, to: &mut dyn Write) -> Result<()> {
        let attachment = self.offered(index)?;
        let mut write = |data: &[u8]| to.write_all(data).map_err(Failure::during("writing the received file"));
        if let Some(Some(data)) = self.inline.get(index) {
            return write(data);
        }
        if attachment.size == 0 {
            return Ok(());
        }
        let mut plan = lock(&self.plan);
        let is_first = |want: &Want| (want.attachment, want.offset) == (index, 0);
        if !plan.pieces.iter().any(is_first) {
            let asked = plan.asked;
            plan.pieces.truncate(asked);
            self.add_to_plan(&mut plan, index);
        }
        while !plan.pieces.front().is_some_and(is_first) {
            self.next_piece(&mut plan)?;
        }
        let (mut sha1, mut meter) = (Sha1::new(), Meter::new(self, "received", Some(attachment.size)));
        for _ in 0..attachment.size.div_ceil(PIECE) {
            let piece = granted(self.next_piece(&mut plan)?)?;
            if attachment.sha1.is_some() {
                sha1.update(&piece);
            }
            write(&piece)?;
            meter.add(piece.len());
        }
        if attachment.sha1.as_ref().is_some_and(|known| *known != hex::encode(sha1.finalize())) {
            return Err(Failure::new("the file changed on the controller while it was being sent"));
        }
        Ok(())
    }

    /// Streams `from` to the file on the controller that the request names.
    pub fn send(&self, from: &mut dyn Read) -> Result<()> {
        let mut meter = Meter::new(self, "sent", None);
        loop {
            self.go_on()?;
            let mut piece = Vec::new();
            let read = from.take(PIECE).read_to_end(&mut piece);
            let length = read.map_err(Failure::during("reading the file to send"))?;
            // An empty piece is sent too: it creates the file.
            self.channel.tell(&Frame::new(FrameKind::Download, 0).with_body(piece));
            if (length as u64) < PIECE {
                return Ok(());
            }
            meter.add(length);
        }
    }

    /// Every attachment's content, for a job that will have no controller to ask.
    pub(crate) fn receive_all(&self) -> Result<Vec<Option<Vec<u8>>>> {
        let indexes: Vec<usize> = (0..self.attachments.len()).collect();
        self.prefetch(&indexes);
        let whole = |index| {
            let mut content = Vec::new();
            self.receive(index, &mut content).map(|()| Some(content))
        };
        indexes.into_iter().map(whole).collect()
    }

    fn offered(&self, index: usize) -> Result<&Attachment> {
        self.attachment(index).ok_or_else(|| Failure::new("the controller sent no such file"))
    }

    fn add_to_plan(&self, plan: &mut Plan, attachment: usize) {
        let is_at_hand = matches!(self.inline.get(attachment), Some(Some(_)));
        let size = if is_at_hand { 0 } else { self.attachment(attachment).map_or(0, |found| found.size) };
        let piece = |offset| Want { attachment, offset, length: PIECE.min(size - offset) as usize, checksum: false };
        plan.pieces.extend((0..size).step_by(PIECE as usize).map(piece));
    }

    fn ask_ahead(&self, plan: &mut Plan) {
        while let Some(want) = plan.pieces.get(plan.asked)
            && plan.asked < PIECES_AHEAD
            && plan.bytes_asked < BYTES_AHEAD
        {
            self.channel.tell(&Frame::new(FrameKind::Want, 0).with_json(want));
            plan.asked += 1;
            plan.bytes_asked += want.length;
        }
    }

    fn next_piece(&self, plan: &mut Plan) -> Result<Frame> {
        self.ask_ahead(plan);
        let answer = self.channel.hear()?;
        plan.asked -= 1;
        plan.bytes_asked -= plan.pieces.pop_front().map_or(0, |want| want.length);
        Ok(answer)
    }
}

fn granted(answer: Frame) -> Result<Vec<u8>> {
    if answer.kind == FrameKind::Refusal {
        Err(Failure::new(String::from_utf8_lossy(&answer.body)))
    } else {
        Ok(answer.body)
    }
}

/// Tells the user how far a long transfer has come.
struct Meter<'a> {
    context: &'a Context,
    verb: &'static str,
    total: Option<u64>,
    done: u64,
    reported: Instant,
}

impl<'a> Meter<'a> {
    fn new(context: &'a Context, verb: &'static str, total: Option<u64>) -> Self {
        Self { context, verb, total, done: 0, reported: Instant::now() }
    }

    fn add(&mut self, bytes: usize) {
        self.done += bytes as u64;
        if self.reported.elapsed() >= REPORT_EVERY {
            self.reported = Instant::now();
            let megabytes = |bytes: u64| format!("{:.1} MB", bytes as f64 / 1e6);
            let total = self.total.map(|total| format!(" of {}", megabytes(total))).unwrap_or_default();
            self.context.say(format!("{} {}{total}", self.verb, megabytes(self.done)));
        }
    }
}
