//! The typed settings as the environment and ansible.cfg give them. The command line then lays its flags on top.

use std::io::IsTerminal;

use fleetplay_value::{Error, Merge, path};

use super::*;

/// A connection costs kilobytes, not a process, so Ansible's 5 is obeyed only when the user states it.
const DEFAULT_FORKS: usize = 256;

impl From<Arc<Config>> for Settings {
    fn from(shared: Arc<Config>) -> Self {
        let config = &*shared;
        let paths = |name| config.list(name).into_iter().map(PathBuf::from).collect();
        let stated_forks = config.origin("DEFAULT_FORKS").and(config.number("DEFAULT_FORKS"));
        Self {
            verbosity: config.number("DEFAULT_VERBOSITY").unwrap_or(0).try_into().unwrap_or(u8::MAX),
            environment: Arc::new(std::env::vars_os().collect()),
            check: false,
            diff: config.flag("DIFF_ALWAYS"),
            plan: false,
            compat: Compat {
                jinja2_native: config.origin("DEFAULT_JINJA2_NATIVE").is_some() && config.flag("DEFAULT_JINJA2_NATIVE"),
                ..Compat::default()
            },
            stated_version: None,
            config_file: config.file.clone(),
            forks: stated_forks.map_or(DEFAULT_FORKS, |forks| forks as usize),
            tags: config.list("TAGS_RUN"),
            skip_tags: config.list("TAGS_SKIP"),
            limit: None,
            inventory: config.list("DEFAULT_HOST_LIST"),
            playbook_dir: config.text("PLAYBOOK_DIR").map(PathBuf::from),
            extra_vars: Arc::default(),
            start_at_task: None,
            step: false,
            detach: false,
            on_failure: OnFailure::Drop,
            force_handlers: config.flag("DEFAULT_FORCE_HANDLERS"),
            pending_handlers: false,
            flush_cache: false,
            any_errors_fatal: config.flag("ANY_ERRORS_FATAL"),
            task_timeout: seconds(config, "TASK_TIMEOUT"),
            hash_behaviour: match config.text("DEFAULT_HASH_BEHAVIOUR") {
                Some("merge") => Merge::Deep,
                _ => Merge::Replace,
            },
            strategy: config.text("DEFAULT_STRATEGY").unwrap_or("linear").to_owned(),
            gathering: match config.text("DEFAULT_GATHERING") {
                Some("explicit") => Gathering::Explicit,
                Some("smart") => Gathering::Smart,
                _ => Gathering::Implicit,
            },
            inject_facts_as_vars: config.flag("INJECT_FACTS_AS_VARS"),
            private_role_vars: config
                .origin("DEFAULT_PRIVATE_ROLE_VARS")
                .map(|_| config.flag("DEFAULT_PRIVATE_ROLE_VARS")),
            fact_cache: fact_cache(config),
            error_on_missing_handler: config.flag("ERROR_ON_MISSING_HANDLER"),
            no_log: config.flag("DEFAULT_NO_LOG"),
            poll_interval: config.number("DEFAULT_POLL_INTERVAL").unwrap_or(0),
            invalid_task_attribute_failed: config.flag("INVALID_TASK_ATTRIBUTE_FAILED"),
            allow_broken_conditionals: config.flag("ALLOW_BROKEN_CONDITIONALS"),
            ansible_managed: config.text("DEFAULT_MANAGED_STR").unwrap_or_default().to_owned(),
            retry_files: config
                .flag("RETRY_FILES_ENABLED")
                .then(|| RetryFiles { folder: config.text("RETRY_FILES_SAVE_PATH").map(PathBuf::from) }),
            roles_path: paths("DEFAULT_ROLES_PATH"),
            collections_path: paths("COLLECTIONS_PATHS"),
            module_path: paths("DEFAULT_MODULE_PATH"),
            module_utils_path: paths("DEFAULT_MODULE_UTILS_PATH"),
            plugin_paths: PluginPaths {
                filter: paths("DEFAULT_FILTER_PLUGIN_PATH"),
                test: paths("DEFAULT_TEST_PLUGIN_PATH"),
                lookup: paths("DEFAULT_LOOKUP_PLUGIN_PATH"),
                action: paths("DEFAULT_ACTION_PLUGIN_PATH"),
                vars: paths("DEFAULT_VARS_PLUGIN_PATH"),
            },
            connection: connection(config),
            limits: limits(config),
            display: display(config),
            config: shared.clone(),
        }
    }
}

impl Settings {
    /// Once the level is known. Gives a warning for each former name of a setting that it does not read.
    pub fn read_former_names(&mut self) -> Vec<Error> {
        let mut warnings = Vec::new();
        if let Some(config) = self.config.at_level(self.compat, &mut warnings) {
            self.collections_path = config.list("COLLECTIONS_PATHS").into_iter().map(PathBuf::from).collect();
            self.config = Arc::new(config);
        }
        warnings
    }
}

/// `None` for zero.
fn seconds(config: &Config, name: &str) -> Option<Duration> {
    config.number(name).filter(|seconds| *seconds > 0).map(|seconds| Duration::from_secs(seconds.min(u32::MAX.into())))
}

fn limits(config: &Config) -> LimitFlags {
    let time = |name| config.text(name).and_then(|text| parse_duration(text).ok());
    let commands = config.text("FLEETPLAY_DIAGNOSE").unwrap_or_default().lines().filter(|line| !line.is_empty());
    LimitFlags {
        notice: time("FLEETPLAY_NOTICE"),
        stall: time("FLEETPLAY_STALL"),
        budget: time("FLEETPLAY_BUDGET"),
        reconnect: time("FLEETPLAY_RECONNECT"),
        capture: config.text("FLEETPLAY_CAPTURE").and_then(|text| parse_size(text).ok()),
        ends_orphans: config.runner_artifacts.is_some(),
        diagnose: commands.map(String::from).collect(),
    }
}

fn fact_cache(config: &Config) -> Option<FactCacheSettings> {
    config.text("CACHE_PLUGIN").filter(|plugin| plugin.rsplit('.').next() == Some("jsonfile"))?;
    let folder = path::expand(config.text("CACHE_PLUGIN_CONNECTION")?);
    let base = config.origin("CACHE_PLUGIN_CONNECTION").and_then(|origin| origin.file.parent());
    let stated_prefix = config.origin("CACHE_PLUGIN_PREFIX").and(config.text("CACHE_PLUGIN_PREFIX"));
    Some(FactCacheSettings {
        folder: path::absolute(&base?.join(folder)),
        prefix: stated_prefix.unwrap_or_default().to_owned(),
        timeout: seconds(config, "CACHE_PLUGIN_TIMEOUT"),
    })
}

fn connection(config: &Config) -> ConnectionSettings {
    let text = |name| config.text(name).map(str::to_owned);
    ConnectionSettings {
        kind: text("DEFAULT_TRANSPORT").unwrap_or_else(|| "ssh".into()),
        user: text("DEFAULT_REMOTE_USER"),
        port: config.number("DEFAULT_REMOTE_PORT").and_then(|port| port.try_into().ok()),
        private_key: text("DEFAULT_PRIVATE_KEY_FILE").map(PathBuf::from),
        password: None,
        timeout: seconds(config, "DEFAULT_TIMEOUT").unwrap_or(Duration::from_secs(10)),
        host_key_checking: config.flag("HOST_KEY_CHECKING"),
        ssh_args: text("SSH_ARGS"),
        ssh_common_args: text("SSH_COMMON_ARGS"),
        ssh_extra_args: text("SSH_EXTRA_ARGS"),
        ssh_client: config.text("FLEETPLAY_SSH").and_then(SshClient::named).unwrap_or(SshClient::Auto),
        retries: config.number("SSH_RETRIES").unwrap_or(0).try_into().unwrap_or(u32::MAX),
        executable: text("DEFAULT_EXECUTABLE").unwrap_or_else(|| "/bin/sh".into()),
        interpreter_python: text("INTERPRETER_PYTHON").filter(|python| !python.starts_with("auto")),
        becomes: config.flag("DEFAULT_BECOME"),
        become_method: text("DEFAULT_BECOME_METHOD").unwrap_or_else(|| "sudo".into()),
        become_user: config.origin("DEFAULT_BECOME_USER").and(text("DEFAULT_BECOME_USER")),
        become_password: text("BECOME_PASS"),
        become_exe: text("DEFAULT_BECOME_EXE"),
        become_flags: text("DEFAULT_BECOME_FLAGS"),
    }
}

fn display(config: &Config) -> DisplaySettings {
    let no_color = config.flag("ANSIBLE_NOCOLOR")
        || std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
        || std::env::var_os("TERM").is_some_and(|terminal| terminal == "dumb");
    DisplaySettings {
        color: config.flag("ANSIBLE_FORCE_COLOR") || (!no_color && std::io::stdout().is_terminal()),
        live: config.text("FLEETPLAY_LIVE").and_then(Live::named).unwrap_or(Live::Auto),
        output: Output::Auto,
        junit: None,
        skipped_hosts: config.flag("DISPLAY_SKIPPED_HOSTS"),
        ok_hosts: config.flag("DISPLAY_OK_HOSTS"),
        failed_to_stderr: config.flag("DISPLAY_FAILED_STDERR"),
        custom_stats: config.flag("SHOW_CUSTOM_STATS"),
        deprecation_warnings: config.flag("DEPRECATION_WARNINGS"),
        one_line: false,
        callbacks: NativeCallbacks::default(),
        folds_answers: false,
        tree: None,
        check_mode_markers: config.flag("CHECK_MODE_MARKERS"),
        show_secrets: false,
        is_replay: false,
        diff_context: config.number("DIFF_CONTEXT").unwrap_or(0) as usize,
    }
}
