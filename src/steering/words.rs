//! Orders as people type them, on the command line or in the menu.

use std::time::Duration;

use clap::{Args, Subcommand};
use fleetplay_context::settings::parse_duration;
use fleetplay_context::steering::{Action, Order, Point};

#[derive(Args)]
pub struct Typed {
    /// Only if the hosts are still in the task with this id, which notices and `status --json` give
    #[arg(long, global = true, value_name = "ID")]
    task: Option<u64>,
    #[command(subcommand)]
    words: Words,
}

#[derive(Subcommand)]
enum Words {
    /// Say what each host is in now, with fresh evidence
    Status {
        /// Only these hosts
        hosts: Vec<String>,
        /// Print it as JSON
        #[arg(long)]
        json: bool,
    },
    /// End the hosts' task and count it as failed, so that `rescue` runs
    Fail(Ending),
    /// End the hosts' task and count it as skipped
    Skip(Ending),
    /// End the hosts' task and start it again
    Retry(Ending),
    /// Add time to each limit of the hosts' task
    Extend {
        /// A pattern of hosts
        hosts: String,
        /// Seconds, or as in 10m
        #[arg(value_parser = parse_duration)]
        time: Duration,
    },
    /// Start nothing new until `continue`
    Pause(When),
    /// Go on after a pause, or take back a stop that has not begun
    Continue,
    /// End the run so that it can be resumed
    Stop(When),
}

#[derive(Args)]
struct Ending {
    /// Hosts or patterns
    #[arg(required = true)]
    hosts: Vec<String>,
    /// Also end a transaction, or decide about a task that may still be running
    #[arg(long)]
    force: bool,
}

#[derive(Args)]
struct When {
    /// What may finish first
    #[arg(long, default_value = "task")]
    after: Point,
}

impl Typed {
    pub fn wants_json(&self) -> bool {
        matches!(self.words, Words::Status { json: true, .. })
    }

    pub fn order(self) -> Order {
        let of = |action| Order { action, task: self.task, ..Order::default() };
        let ending =
            |action, Ending { hosts, force }| Order { hosts: Some(hosts.join(",")), is_forced: force, ..of(action) };
        match self.words {
            Words::Status { hosts, .. } => {
                Order { hosts: (!hosts.is_empty()).then(|| hosts.join(",")), ..of(Action::Status) }
            }
            Words::Fail(aim) => ending(Action::Fail, aim),
            Words::Skip(aim) => ending(Action::Skip, aim),
            Words::Retry(aim) => ending(Action::Retry, aim),
            Words::Extend { hosts, time } => Order { hosts: Some(hosts), time: Some(time), ..of(Action::Extend) },
            Words::Pause(When { after }) => Order { after: Some(after), ..of(Action::Pause) },
            Words::Continue => of(Action::Continue),
            Words::Stop(When { after }) => Order { after: Some(after), ..of(Action::Stop) },
        }
    }
}
