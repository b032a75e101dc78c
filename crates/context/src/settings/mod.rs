//! Flags, environment and ansible.cfg, settled into one value.

mod callbacks;
mod config;
mod file;
mod misspelt;
pub mod python;
mod settle;
mod table;
mod units;

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use fleetplay_value::{Map, Merge};

use crate::compat::Compat;

pub use callbacks::{NativeCallbacks, StdoutCallback, TimingCallback};
pub use config::Config;
pub(crate) use misspelt::variable as misspelt_variable;
pub use units::{parse_duration, parse_size};

#[derive(Clone)]
pub struct Settings {
    /// What the environment and ansible.cfg say, before flags.
    pub config: Arc<Config>,
    pub environment: Arc<HashMap<OsString, OsString>>,
    pub verbosity: u8,
    pub check: bool,
    pub diff: bool,
    /// The command is `plan`, which also sets `check` and `diff`.
    pub plan: bool,
    pub compat: Compat,
    /// What `ansible_version` reports in place of the level's own.
    pub stated_version: Option<String>,
    pub config_file: Option<PathBuf>,
    pub forks: usize,
    /// Empty if none were asked for.
    pub tags: Vec<String>,
    pub skip_tags: Vec<String>,
    pub limit: Option<String>,
    /// Absolute paths, and host lists such as `a,b`.
    pub inventory: Vec<String>,
    pub playbook_dir: Option<PathBuf>,
    pub extra_vars: Arc<Map>,
    pub start_at_task: Option<String>,
    pub step: bool,
    /// The run leaves its terminal once it is ready.
    pub detach: bool,
    pub on_failure: OnFailure,
    pub force_handlers: bool,
    /// Notify the handlers that an earlier run left pending.
    pub pending_handlers: bool,
    pub flush_cache: bool,
    pub any_errors_fatal: bool,
    pub task_timeout: Option<Duration>,
    pub hash_behaviour: Merge,
    pub strategy: String,
    pub gathering: Gathering,
    pub inject_facts_as_vars: bool,
    /// `None` leaves it to the way in which a role is used.
    pub private_role_vars: Option<bool>,
    pub fact_cache: Option<FactCacheSettings>,
    pub error_on_missing_handler: bool,
    pub no_log: bool,
    pub poll_interval: u64,
    pub invalid_task_attribute_failed: bool,
    pub allow_broken_conditionals: bool,
    pub ansible_managed: String,
    pub retry_files: Option<RetryFiles>,
    pub roles_path: Vec<PathBuf>,
    pub collections_path: Vec<PathBuf>,
    pub module_path: Vec<PathBuf>,
    pub module_utils_path: Vec<PathBuf>,
    pub plugin_paths: PluginPaths,
    pub connection: ConnectionSettings,
    pub limits: LimitFlags,
    pub display: DisplaySettings,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gathering {
    Implicit,
    Explicit,
    Smart,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum OnFailure {
    /// The host leaves the run, as in Ansible
    Drop,
    /// The host is held until `fleetplay steer` says retry, skip or fail
    Pause,
}

#[derive(Clone)]
pub struct FactCacheSettings {
    pub folder: PathBuf,
    pub prefix: String,
    /// `None`: entries never expire.
    pub timeout: Option<Duration>,
}

#[derive(Clone)]
pub struct RetryFiles {
    /// `None`: beside the playbook.
    pub folder: Option<PathBuf>,
}

#[derive(Clone)]
pub struct PluginPaths {
    pub filter: Vec<PathBuf>,
    pub test: Vec<PathBuf>,
    pub lookup: Vec<PathBuf>,
    pub action: Vec<PathBuf>,
    pub vars: Vec<PathBuf>,
}

/// What holds for a host unless its variables or the task's keywords say otherwise.
#[derive(Clone)]
pub struct ConnectionSettings {
    pub kind: String,
    pub user: Option<String>,
    pub port: Option<u16>,
    pub private_key: Option<PathBuf>,
    pub password: Option<String>,
    pub timeout: Duration,
    pub host_key_checking: bool,
    pub ssh_args: Option<String>,
    pub ssh_common_args: Option<String>,
    pub ssh_extra_args: Option<String>,
    pub ssh_client: SshClient,
    pub retries: u32,
    pub executable: String,
    /// `None`: find one on the host.
    pub interpreter_python: Option<String>,
    pub becomes: bool,
    pub become_method: String,
    pub become_user: Option<String>,
    pub become_password: Option<String>,
    pub become_exe: Option<String>,
    pub become_flags: Option<String>,
}

/// `None` is not stated, and zero is off.
#[derive(Clone, Default)]
pub struct LimitFlags {
    pub notice: Option<Duration>,
    pub stall: Option<Duration>,
    pub budget: Option<Duration>,
    pub reconnect: Option<Duration>,
    pub capture: Option<u64>,
    pub diagnose: Vec<String>,
    /// ansible-runner cancels a job by killing the controller, and means its tasks to end.
    pub ends_orphans: bool,
}

#[derive(Clone, Debug)]
pub struct DisplaySettings {
    pub color: bool,
    pub live: Live,
    pub output: Output,
    pub junit: Option<PathBuf>,
    pub skipped_hosts: bool,
    pub ok_hosts: bool,
    pub failed_to_stderr: bool,
    pub custom_stats: bool,
    pub deprecation_warnings: bool,
    pub one_line: bool,
    /// Settled when a run begins, since a plugin beside the playbook outranks one that is built in.
    pub callbacks: NativeCallbacks,
    /// `exec --group`
    pub folds_answers: bool,
    /// The folder of `--tree`.
    pub tree: Option<PathBuf>,
    pub diff_context: usize,
    pub check_mode_markers: bool,
    pub show_secrets: bool,
    /// The events are another process's. The files that errors point into may have changed, and their secrets are not known.
    pub is_replay: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Output {
    /// The log, and on a terminal a status area below it
    Auto,
    /// The log alone
    Plain,
    /// One JSON object for each event
    Json,
    /// `plan --json`
    #[value(skip)]
    PlanJson,
    /// `plan --markdown`
    #[value(skip)]
    PlanMarkdown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Live {
    Always,
    Auto,
    Never,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum SshClient {
    Auto,
    Builtin,
    System,
}

impl Settings {
    pub fn ansible_version(&self) -> &str {
        self.stated_version.as_deref().unwrap_or(self.compat.release.version())
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self::from(Arc::new(Config::defaults()))
    }
}

/// Whether this variable of the environment is one of the settings that are fleetplay's own.
pub fn is_own(variable: &str) -> bool {
    table::OWN.iter().any(|setting| setting.name == variable)
}

impl Live {
    pub fn named(name: &str) -> Option<Self> {
        clap::ValueEnum::from_str(name, true).ok()
    }
}

impl SshClient {
    pub fn named(name: &str) -> Option<Self> {
        clap::ValueEnum::from_str(name, true).ok()
    }
}
