//! How a run is printed.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Style {
    #[default]
    Playbook,
    Adhoc,
    /// Nothing but notices until the end, and then what would change.
    Plan,
    /// For commands whose standard output is data.
    FailuresOnly,
    /// Standard output is a callback's, so there are only notices and errors, on standard error.
    Replaced,
}

impl Style {
    /// That of a recorded run.
    pub fn of_command(command: &str) -> Self {
        match command {
            "exec" => Self::Adhoc,
            "plan" => Self::Plan,
            _ => Self::Playbook,
        }
    }
}
