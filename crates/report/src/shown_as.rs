//! The tasks that outputs treat in a way of their own.

use fleetplay_context::TaskInfo;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShownAs {
    Ordinary,
    /// Its result is its message.
    Debug,
    /// The playbook itself decides that it fails.
    Assertion,
    /// Ad hoc, its output is printed in place of its result.
    Command,
    /// Bulky, and has the host's environment.
    GatheredFacts,
    /// Too bulky for the record.
    FactListing,
    /// The tasks that it brings speak for it.
    Include,
    /// Steers the run, and does no work on a host.
    Meta,
    /// Reports on a job that another task started.
    AsyncStatus,
}

impl ShownAs {
    /// By the name that the author wrote, since a record has no more.
    pub fn of(task: &TaskInfo) -> Self {
        match task.module() {
            "debug" => Self::Debug,
            "fail" | "assert" => Self::Assertion,
            "command" | "shell" | "raw" => Self::Command,
            "setup" | "gather_facts" => Self::GatheredFacts,
            "package_facts" | "service_facts" => Self::FactListing,
            "include" | "include_tasks" | "include_role" => Self::Include,
            "meta" => Self::Meta,
            "async_status" => Self::AsyncStatus,
            _ => Self::Ordinary,
        }
    }
}
