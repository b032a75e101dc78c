//! The wording of steering: the command to type, an order that was taken, and the answer to `status`.

use std::fmt::Write;

use fleetplay_context::steering::{Action, Course, HostStage, HostStanding, Point, Standing, Steered, Work};
use fleetplay_context::{RunContext, duration, some_of};
use fleetplay_value::Text;
use serde_json::{Value as Json, json};

use crate::console::evidence;
use crate::redactor::Redactor;
use crate::stream::{Evidence, Seconds};

/// More are named only by `status`.
const HOSTS_IN_A_COMMAND: usize = 5;
const SHOWN_IN_FULL: usize = 20;

pub fn command(run: &str, task: u64, action: &str, hosts: &[Text]) -> String {
    let names = hosts.iter().map(Text::as_str).collect::<Vec<_>>().join(",");
    let names = if hosts.len() <= HOSTS_IN_A_COMMAND { &names } else { "all" };
    format!("fleetplay steer --run {run} --task {task} {action} {}", shlex::try_quote(names).unwrap_or("HOSTS".into()))
}

/// `None` for one that changes nothing.
pub fn taken(Steered { action, hosts, time, after, is_forced }: &Steered) -> Option<String> {
    let (hosts, after) = (some_of(hosts), point(after.unwrap_or_default()));
    let order = match action {
        Action::Status => return None,
        Action::Fail => format!("fail {hosts}"),
        Action::Skip => format!("skip {hosts}"),
        Action::Retry => format!("retry {hosts}"),
        Action::Extend => format!("extend {hosts} by {}", duration(time.unwrap_or_default())),
        Action::Pause => format!("pause after {after}"),
        Action::Continue => "continue".into(),
        Action::Stop => format!("stop after {after}"),
        Action::HangUp => format!("stop after {after}, since the terminal has hung up"),
    };
    Some(format!("steered: {order}{}", if *is_forced { " (forced)" } else { "" }))
}

fn point(point: Point) -> &'static str {
    if point == Point::Task { "the running task" } else { "this batch" }
}

/// The answer to `status`, masked.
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
