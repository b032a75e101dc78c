//! The answer to `steer status`, as text and as JSON.

use std::fmt::Write;

use fleetplay_context::steering::{Course, HostStage, HostStanding, Standing, Work};
use fleetplay_context::{RunContext, duration, some_of};
use serde_json::{Value as Json, json};

use crate::console::evidence;
use crate::redactor::Redactor;
use crate::steering::point;
use crate::stream::{Evidence, Seconds};

const SHOWN_IN_FULL: usize = 20;

/// Masked.
pub struct Standings(Standing);

impl Standings {
    pub fn new(context: &RunContext, mut standing: Standing) -> Self {
        let mut redactor = Redactor::default();
        redactor.configure(Some(context.secrets.clone()), false);
        redactor.standing(&mut standing);
        Self(standing)
    }

    pub fn text(&self) -> String {
        let Standing { play, course, hosts } = &self.0;
        let is_busy = hosts.iter().any(|host| host.state == HostStage::Running);
        let mut text = match *course {
            Course::Go => format!("PLAY [{play}]"),
            Course::Pause(_) if !is_busy => format!("PLAY [{play}] is paused"),
            Course::Pause(after) => format!("PLAY [{play}] pauses after {}", point(after)),
            Course::Stop(after) => format!("PLAY [{play}] stops after {}", point(after)),
        };
        let (mut busy, mut others): (Vec<_>, Vec<_>) = hosts.iter().partition(|host| host.work.is_some());
        busy.sort_by_key(|host| (host.state, std::cmp::Reverse(host.work.as_ref().map(|work| work.elapsed))));
        others.extend(busy.drain(SHOWN_IN_FULL.min(busy.len())..));
        for HostStanding { host, state, work } in busy {
            let Some(Work { who, elapsed, waiting_for, sighting }) = work else { continue };
            let _ = write!(text, "\n{}: [{host}] \"{}\" for {}", label(*state), who.task.name, duration(*elapsed));
            if let Some(left) = sighting.time_left {
                let _ = write!(text, ", {} until its nearest limit", duration(left));
            }
            text.extend(sighting.evidence.as_ref().map(evidence::details));
            text.extend(waiting_for.as_ref().map(|what| format!("\n  waiting for {what}")));
            text.extend(sighting.in_transaction.then_some("\n  in a transaction"));
        }
        others.sort_by_key(|host| host.state);
        for alike in others.chunk_by(|a, b| a.state == b.state) {
            let names: Vec<_> = alike.iter().map(|host| host.host.clone()).collect();
            let _ = write!(text, "\n{}: {}", label(alike[0].state), some_of(&names));
        }
        text
    }

    pub fn json(&self) -> Json {
        let Standing { play, course, hosts } = &self.0;
        let (course, after) = match course {
            Course::Go => ("go", None),
            Course::Pause(after) => ("pause", Some(after)),
            Course::Stop(after) => ("stop", Some(after)),
        };
        let host = |HostStanding { host, state, work }: &HostStanding| {
            let task = work.as_ref().map(|Work { who, elapsed, waiting_for, sighting }| {
                json!({
                    "id": who.task.id, "name": who.task.name, "elapsed": Seconds(*elapsed),
                    "time_left": sighting.time_left.map(Seconds), "waiting_for": waiting_for,
                    "in_transaction": sighting.in_transaction, "evidence": sighting.evidence.as_ref().map(Evidence::from),
                })
            });
            json!({ "host": host.as_str(), "state": state, "task": task })
        };
        json!({ "play": play, "course": course, "after": after, "hosts": hosts.iter().map(host).collect::<Json>() })
    }
}

fn label(state: HostStage) -> &'static str {
    match state {
        HostStage::Held => "held",
        HostStage::Running => "running",
        HostStage::Waiting => "waiting for their next task",
        HostStage::Failed => "failed",
        HostStage::Unreachable => "unreachable",
        HostStage::Done => "done with this play",
        HostStage::NotStarted => "not started",
    }
}
