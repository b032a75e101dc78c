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
}
