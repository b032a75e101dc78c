//! The wording of steering: the command to type, and an order that was taken.

use fleetplay_context::steering::{Action, Point, Steered};
use fleetplay_context::{duration, some_of};
use fleetplay_value::Text;

/// The others come up in the next notice. A pattern could hit hosts that are at work.
const HOSTS_IN_A_COMMAND: usize = 50;

pub fn command(run: &str, task: u64, action: &str, hosts: &[Text]) -> String {
    let names = shlex::try_join(hosts.iter().take(HOSTS_IN_A_COMMAND).map(Text::as_str));
    format!("fleetplay steer --run {run} --task {task} {action} {}", names.unwrap_or("HOSTS".into()))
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
