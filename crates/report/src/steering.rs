//! The wording of steering: the command to type, and an order that was taken.

use fleetplay_context::steering::{Action, Point, Steered};
use fleetplay_context::{duration, some_of};
use fleetplay_value::Text;

/// More are named only by `status`.
const HOSTS_IN_A_COMMAND: usize = 5;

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

pub fn point(point: Point) -> &'static str {
    if point == Point::Task { "the running task" } else { "this batch" }
}
