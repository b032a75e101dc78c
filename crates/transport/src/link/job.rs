//! The controller's side of one job: its frames become progress, pieces of files, and at last its end.

use std::fs::File;
use std::io::{self, Write};
use std::sync::{Arc, Weak};
use std::time::Duration;

use fleetplay_modules::module::Failure;
use fleetplay_wire::{End, Evidence, Fate, Frame, FrameKind, Limit, Sighting, Steer, Stream, Want};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::request::{Checksums, about};
use super::session::{News, Order};
use super::{Cause, Progress, Request, Unreachable, Watch};

/// Longer than an agent takes to end a tree that cannot be killed.
pub const ENDING: Duration = Duration::from_secs(8);
/// Well below the agent's window, so that it never has to wait.
const ACKNOWLEDGE_EVERY: usize = 256 << 10;

pub struct Job<'a> {
    pub id: u64,
    pub request: Request,
    pub orders: &'a UnboundedSender<Order>,
    pub checksums: &'a Checksums,
    pub watch: Watch<'a>,
    pub download: Option<File>,
}

/// A failed task on a host that is still reachable.
pub fn failed(why: impl ToString) -> End {
    Failure::new(why.to_string()).into()
}

pub fn never_started() -> End {
    let (stdout, stderr) = Default::default();
    End::CutShort { limit: Limit::Cancelled, evidence: Evidence::default(), fate: Fate::Killed, stdout, stderr }
}

/// Reaches a job for as long as somebody waits for its end.
#[derive(Clone, Debug)]
pub struct JobHandle {
    id: u64,
    orders: Weak<UnboundedSender<Order>>,
}

impl JobHandle {
    pub fn is_over(&self) -> bool {
        self.orders.strong_count() == 0
    }

    /// Takes effect at once. The answer is an error if the job has ended, and never comes while the line is down.
    pub fn steer(&self, steer: Steer) -> oneshot::Receiver<Sighting> {
        let (onlooker, sighting) = oneshot::channel();
        if let Some(orders) = self.orders.upgrade() {
            let _ = orders.send(Order::Steer(self.id, steer, onlooker));
        }
        sighting
    }
}

impl Job<'_> {
    pub async fn follow(
        mut self,
        mut news: UnboundedReceiver<News>,
        cancel: &CancellationToken,
    ) -> Result<End, Unreachable> {
        let (id, orders) = (self.id, Arc::new(self.orders.clone()));
        (self.watch)(Progress::Following(JobHandle { id, orders: Arc::downgrade(&orders) }));
        let given_up = async {
            cancel.cancelled().await;
            let _ = orders.send(Order::Cancel(id));
            tokio::time::sleep(ENDING).await;
        };
        let unknown = |why: &str| Unreachable::of(Cause::OutcomeUnknown, format!("outcome unknown: {why}"));
        tokio::select! {
            end = self.listen(&mut news) => end.unwrap_or_else(|| Err(unknown("the connection was closed"))),
            () = given_up => Err(unknown("the host did not confirm that it has ended the task")),
        }
    }

    async fn listen(&mut self, news: &mut UnboundedReceiver<News>) -> Option<Result<End, Unreachable>> {
        let (mut heard, mut unacknowledged) = (0, 0);
        loop {
            let (frame, count) = match news.recv().await? {
                News::Frame(frame, count) => (frame, count),
                News::Lost(why) => return Some(Err(why)),
                News::Waiting(what, elapsed) => {
                    (self.watch)(Progress::Waiting { what, elapsed });
                    continue;
                }
                News::Wanted(want, line) => {
                    let _ = self.orders.send(Order::Answer(self.answer(want).await, line));
                    continue;
                }
            };
            heard += 1;
            if heard != count && self.request.download.is_some() {
                return Some(Ok(failed("the start of the file went to a run that has ended: fetch it again")));
            }
            unacknowledged += frame.size();
            match frame.kind {
                FrameKind::Stdout | FrameKind::Stderr => {
                    let stream = if frame.kind == FrameKind::Stdout { Stream::Stdout } else { Stream::Stderr };
                    (self.watch)(match frame.number {
                        0 => Progress::Output(stream, frame.body),
                        // The host's word is not trusted with a sum that could overflow.
                        bytes => Progress::Dropped(stream, bytes.min(u32::MAX.into()) as usize),
                    });
                }
                FrameKind::Notice => {
                    if let Ok(evidence) = frame.json() {
                        (self.watch)(Progress::Notice(evidence));
                    }
                }
                FrameKind::Truncated => {
                    if let Ok(truncation) = frame.json() {
                        (self.watch)(Progress::Truncated(truncation));
                    }
                }
                FrameKind::Download => {
                    if let Err(error) = self.store(&frame.body) {
                        return Some(Ok(failed(error)));
                    }
                }
                _ => return Some(Ok(frame.json().unwrap_or_else(|why| failed(format!("the task's result is {why}"))))),
            }
            if unacknowledged >= ACKNOWLEDGE_EVERY {
                unacknowledged = 0;
                let _ = self.orders.send(Order::Acknowledge(self.id, count));
            }
        }
    }

    async fn answer(&self, want: Want) -> Frame {
        let answer = match self.request.payloads.get(want.attachment) {
            Some(payload) => payload.answer(want, self.checksums).await,
            None => Err(io::Error::other("no such attachment")),
        };
        match answer {
            Ok(piece) => Frame::new(FrameKind::Piece, self.id).with_body(piece),
            Err(error) => Frame::new(FrameKind::Refusal, self.id).with_body(error.to_string()),
        }
    }

    fn store(&mut self, piece: &[u8]) -> io::Result<()> {
        let path = self.request.download.as_ref().ok_or_else(|| io::Error::other("the host sent a file unasked"))?;
        let file = match &mut self.download {
            Some(file) => file,
            none => none.insert(File::create(path).map_err(|error| about(path, &error))?),
        };
        file.write_all(piece).map_err(|error| about(path, &error))
    }
}

impl Drop for Job<'_> {
    fn drop(&mut self) {
        let _ = self.orders.send(Order::Forget(self.id));
    }
}
