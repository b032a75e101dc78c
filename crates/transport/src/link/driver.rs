//! The task that moves a session's bytes, notices a dead line, and dials a new one.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use fleetplay_wire::{Decoder, Frame, FrameKind, RESUME};
use tokio::io::{AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep};

use super::session::{Order, Session};
use super::{Dial, Duplex};

/// How often jobs that wait for a line are looked after.
const REVIEW: Duration = Duration::from_millis(200);
const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// An idle link holds little cache: there may be thousands.
const SMALL_READ: usize = 4 << 10;
const LARGE_READ: usize = 128 << 10;

pub struct Driver {
    pub dial: Arc<dyn Dial>,
    pub session: Session,
    pub orders: UnboundedReceiver<Order>,
}

impl Driver {
    pub async fn run(mut self, first: Option<Duplex>) {
        let mut pause = Duration::ZERO;
        let mut next = if first.is_some() { first } else { self.redial(&mut pause).await };
        while let Some(line) = next {
            let cause = self.serve(line).await;
            tracing::debug!("line ended: {cause}");
            if !self.session.is_down() {
                pause = Duration::ZERO;
            }
            self.session.lose_line(cause);
            next = self.redial(&mut pause).await;
        }
    }

    /// Until the line is lost, and then says how.
    async fn serve(&mut self, Duplex { mut reader, mut writer }: Duplex) -> String {
        let timeout = self.dial.timeout().max(Duration::from_secs(1));
        let (beat, silence_limit) = (timeout / 2, timeout * 2);
        // An agent that waited on a local controller would take Ctrl-Z for a lost line.
        self.session.greet(beat, self.dial.can_drop().then_some(silence_limit));
        let (mut decoder, mut buffer, mut frames) = (Decoder::default(), vec![0; SMALL_READ], Vec::new());
        let (mut heard, mut spoke, mut unflushed) = (Instant::now(), Instant::now(), false);
        let mut timer = std::pin::pin!(sleep(REVIEW));
        while !(self.session.closing && self.session.is_down()) {
            let unsent = self.session.outbox.unsent();
            tokio::select! {
                order = self.orders.recv(), if !self.session.closing => self.obey(order),
                written = push(&mut writer, unsent), if unflushed || !unsent.is_empty() => match written {
                    Ok(written) => {
                        self.session.outbox.advance(written);
                        (spoke, unflushed) = (Instant::now(), written > 0);
                    }
                    Err(error) => return format!("the connection broke ({error})"),
                },
                read = reader.read(&mut buffer) => {
                    let length = match read {
                        Ok(0) => break,
                        Ok(length) => length,
                        Err(error) => return format!("the connection broke ({error})"),
                    };
                    heard = Instant::now();
                    let fed = decoder.feed(&buffer[..length], &mut frames);
                    if let Err(garbled) = frames.drain(..).try_for_each(|frame| self.session.hear(frame)).and(fed) {
                        return format!("the host sent {garbled}");
                    }
                    if length == buffer.len() {
                        buffer.resize(LARGE_READ.min(length * 2), 0);
                    }
                }
                () = &mut timer => {
                    // Time that this process spent stopped, as by Ctrl-Z, was not the host's silence.
                    if timer.deadline().elapsed() > beat {
                        heard = heard.max(Instant::now() + beat - silence_limit);
                    }
                    if heard.elapsed() >= silence_limit {
                        return format!("the connection was silent for {}s", silence_limit.as_secs());
                    }
                    if spoke.elapsed() >= beat {
                        self.session.send(&Frame::new(FrameKind::Beat, 0));
                        spoke = Instant::now();
                    }
                    self.session.review();
                    let next = if self.session.is_down() { Instant::now() + REVIEW } else { spoke + beat };
                    timer.as_mut().reset(next.min(heard + silence_limit));
                }
            }
        }
        "the connection was closed".into()
    }

    fn obey(&mut self, order: Option<Order>) {
        self.session.obey(order.unwrap_or(Order::Close));
    }

    /// Dials for as long as a job waits. Gives nothing once the link is closed.
    async fn redial(&mut self, pause: &mut Duration) -> Option<Duplex> {
        let (dial, args) = (self.dial.clone(), [RESUME.into(), self.session.name.clone()]);
        while !self.session.closing {
            if !self.session.has_jobs() {
                let order = self.orders.recv().await;
                self.obey(order);
                *pause = Duration::ZERO;
                continue;
            }
            let wait = std::mem::replace(pause, (*pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE));
            let mut attempt = std::pin::pin!(async {
                sleep(wait).await;
                dial.dial(&args).await
            });
            let mut reviews = tokio::time::interval(REVIEW);
            while self.session.has_jobs() && !self.session.closing {
                tokio::select! {
                    dialled = &mut attempt => match dialled {
                        Ok(line) => return Some(line),
                        Err(refusal) => {
                            self.session.note_refusal(refusal);
                            self.session.review();
                            break;
                        }
                    },
                    order = self.orders.recv() => self.obey(order),
                    _ = reviews.tick() => self.session.review(),
                }
            }
        }
        None
    }
}

/// Writes some of `bytes`, or flushes if there are none. Cancelling it loses nothing.
async fn push(writer: &mut (impl AsyncWrite + Unpin), bytes: &[u8]) -> io::Result<usize> {
    if bytes.is_empty() {
        return writer.flush().await.map(|()| 0);
    }
    match writer.write(bytes).await? {
        0 => Err(io::ErrorKind::WriteZero.into()),
        written => Ok(written),
    }
}
