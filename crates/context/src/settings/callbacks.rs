//! The callbacks of Ansible that are built in, and so need no Python.

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NativeCallbacks {
    pub stdout: StdoutCallback,
    /// In the order in which they were enabled.
    pub timings: Vec<TimingCallback>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StdoutCallback {
    #[default]
    Default,
    Yaml,
    Minimal,
    OneLine,
    Json,
    /// Somebody's plugin prints the results.
    Plugin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimingCallback {
    Timer,
    ProfileTasks,
}

impl StdoutCallback {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name.strip_prefix("ansible.builtin.").unwrap_or(name) {
            "default" => Self::Default,
            "minimal" => Self::Minimal,
            "oneline" => Self::OneLine,
            "json" | "ansible.posix.json" => Self::Json,
            "yaml" | "community.general.yaml" => Self::Yaml,
            _ => return None,
        })
    }
}

impl TimingCallback {
    pub fn named(name: &str) -> Option<Self> {
        match name.strip_prefix("ansible.posix.").or(name.strip_prefix("ansible.builtin.")).unwrap_or(name) {
            "timer" => Some(Self::Timer),
            "profile_tasks" => Some(Self::ProfileTasks),
            _ => None,
        }
    }
}
