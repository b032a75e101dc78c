//! The settings of Ansible that fleetplay knows: their names, types and defaults.

use fleetplay_value::Value;

use crate::compat::Behaviour;
use Type::{Choice, Duration, Flag, List, Number, Path, PathList, SearchPath, Size, Text};

#[derive(Clone, Copy)]
pub enum Type {
    Flag,
    Number,
    /// Kept as it was written, like `Size`.
    Duration,
    Size,
    Text,
    /// The choices, with spaces between.
    Choice(&'static str),
    List,
    Path,
    /// Paths with commas between.
    PathList,
    /// Paths with colons between.
    SearchPath,
}

pub struct Setting {
    pub name: &'static str,
    /// Without `ANSIBLE_`, which `$` in front turns off; spaces between.
    variables: &'static str,
    /// `section.key`, or a bare key of `[defaults]`; spaces between.
    keys: &'static str,
    pub kind: Type,
    /// `@home` stands for `ANSIBLE_HOME`.
    pub default: &'static str,
}

impl Setting {
    pub fn variables(&self) -> impl DoubleEndedIterator<Item = String> {
        let names = self.variables.split_whitespace();
        names.map(|name| name.strip_prefix('$').map_or_else(|| format!("ANSIBLE_{name}"), str::to_owned))
    }

    pub fn keys(&self) -> impl DoubleEndedIterator<Item = String> {
        self.keys
            .split_whitespace()
            .map(|key| if key.contains('.') { key.to_owned() } else { format!("defaults.{key}") })
    }

    pub fn key(&self) -> &'static str {
        self.keys.rsplit([' ', '.']).next().unwrap_or(self.name)
    }
}

pub fn all() -> impl Iterator<Item = &'static Setting> {
    SUPPORTED.iter().chain(OWN).chain(NOT_NEEDED).chain(UNSUPPORTED)
}

pub fn is_unsupported(name: &str, value: &Value) -> bool {
    let is_built_in = |name: &Value| matches!(name.as_str(), Some("jinja2.ext.do" | "jinja2.ext.loopcontrols"));
    match name {
        "DEFAULT_JINJA2_EXTENSIONS" => !value.as_items().iter().all(is_built_in),
        _ => UNSUPPORTED.iter().any(|setting| setting.name == name),
    }
}

const fn row(
    name: &'static str,
    variables: &'static str,
    keys: &'static str,
    kind: Type,
    default: &'static str,
) -> Setting {
    Setting { name, variables, keys, kind, default }
}

#[rustfmt::skip]
const SUPPORTED: &[Setting] = &[
    row("ANSIBLE_HOME", "HOME", "home", Path, "~/.ansible"),

    row("DEFAULT_FORKS", "FORKS", "forks", Number, "5"),
    row("DEFAULT_STRATEGY", "STRATEGY", "strategy", Text, "linear"),
    row("DEFAULT_GATHERING", "GATHERING", "gathering", Choice("implicit explicit smart"), "implicit"),
    row("DEFAULT_GATHER_SUBSET", "GATHER_SUBSET", "gather_subset", List, ""),
    row("DEFAULT_GATHER_TIMEOUT", "GATHER_TIMEOUT", "gather_timeout", Number, ""),
    row("DEFAULT_FACT_PATH", "FACT_PATH", "fact_path", Text, ""),
    row("DEFAULT_HASH_BEHAVIOUR", "HASH_BEHAVIOUR", "hash_behaviour", Choice("replace merge"), "replace"),
    row("DEFAULT_FORCE_HANDLERS", "FORCE_HANDLERS", "force_handlers", Flag, "no"),
    row("DEFAULT_PRIVATE_ROLE_VARS", "PRIVATE_ROLE_VARS", "private_role_vars", Flag, "no"),
    row("DEFAULT_NO_LOG", "NO_LOG", "no_log", Flag, "no"),
    row("DEFAULT_POLL_INTERVAL", "POLL_INTERVAL", "poll_interval", Number, "15"),
    row("DEFAULT_MANAGED_STR", "", "ansible_managed", Text, "Ansible managed"),
    row("DEFAULT_MODULE_NAME", "", "module_name", Text, "command"),
    row("DEFAULT_MODULE_ARGS", "MODULE_ARGS", "module_args", Text, ""),
    row("ANY_ERRORS_FATAL", "ANY_ERRORS_FATAL", "any_errors_fatal", Flag, "no"),
    row("TASK_TIMEOUT", "TASK_TIMEOUT", "task_timeout", Number, "0"),
    row("TAGS_RUN", "RUN_TAGS", "tags.run", List, ""),
    row("TAGS_SKIP", "SKIP_TAGS", "tags.skip", List, ""),
    row("INJECT_FACTS_AS_VARS", "INJECT_FACT_VARS", "inject_facts_as_vars", Flag, "yes"),
    row("ERROR_ON_MISSING_HANDLER", "ERROR_ON_MISSING_HANDLER", "error_on_missing_handler", Flag, "yes"),
    row("INVALID_TASK_ATTRIBUTE_FAILED", "INVALID_TASK_ATTRIBUTE_FAILED", "invalid_task_attribute_failed", Flag, "yes"),
    row("ALLOW_BROKEN_CONDITIONALS", "ALLOW_BROKEN_CONDITIONALS", "allow_broken_conditionals", Flag, "no"),
    row("DUPLICATE_YAML_DICT_KEY", "DUPLICATE_YAML_DICT_KEY", "duplicate_dict_key", Choice("warn error ignore"), "warn"),
    row("YAML_FILENAME_EXTENSIONS", "YAML_FILENAME_EXT", "yaml_valid_extensions", List, ".yml,.yaml,.json"),
    row("RETRY_FILES_ENABLED", "RETRY_FILES_ENABLED", "retry_files_enabled", Flag, "no"),
    row("RETRY_FILES_SAVE_PATH", "RETRY_FILES_SAVE_PATH", "retry_files_save_path", Path, ""),
    row("PLAYBOOK_DIR", "PLAYBOOK_DIR", "playbook_dir", Path, ""),
    row("CACHE_PLUGIN", "CACHE_PLUGIN", "fact_caching", Text, "memory"),
    row("CACHE_PLUGIN_CONNECTION", "CACHE_PLUGIN_CONNECTION", "fact_caching_connection", Text, ""),
    row("CACHE_PLUGIN_PREFIX", "CACHE_PLUGIN_PREFIX", "fact_caching_prefix", Text, "ansible_facts"),
    row("CACHE_PLUGIN_TIMEOUT", "CACHE_PLUGIN_TIMEOUT", "fact_caching_timeout", Number, "86400"),

    row("DEFAULT_ROLES_PATH", "ROLES_PATH", "roles_path", SearchPath, "@home/roles:/usr/share/ansible/roles:/etc/ansible/roles"),
    row("COLLECTIONS_PATHS", "COLLECTIONS_PATH", "collections_path", SearchPath, "@home/collections:/usr/share/ansible/collections"),
    row("DEFAULT_MODULE_PATH", "LIBRARY", "library", SearchPath, "@home/plugins/modules:/usr/share/ansible/plugins/modules"),
    row("DEFAULT_MODULE_UTILS_PATH", "MODULE_UTILS", "module_utils", SearchPath, "@home/plugins/module_utils:/usr/share/ansible/plugins/module_utils"),
    row("DEFAULT_FILTER_PLUGIN_PATH", "FILTER_PLUGINS", "filter_plugins", SearchPath, "@home/plugins/filter:/usr/share/ansible/plugins/filter"),
    row("DEFAULT_TEST_PLUGIN_PATH", "TEST_PLUGINS", "test_plugins", SearchPath, "@home/plugins/test:/usr/share/ansible/plugins/test"),
    row("DEFAULT_LOOKUP_PLUGIN_PATH", "LOOKUP_PLUGINS", "lookup_plugins", SearchPath, "@home/plugins/lookup:/usr/share/ansible/plugins/lookup"),
    row("DEFAULT_ACTION_PLUGIN_PATH", "ACTION_PLUGINS", "action_plugins", SearchPath, "@home/plugins/action:/usr/share/ansible/plugins/action"),
    row("DEFAULT_VARS_PLUGIN_PATH", "VARS_PLUGINS", "vars_plugins", SearchPath, "@home/plugins/vars:/usr/share/ansible/plugins/vars"),
    row("DEFAULT_INVENTORY_PLUGIN_PATH", "INVENTORY_PLUGINS", "inventory_plugins", SearchPath, "@home/plugins/inventory:/usr/share/ansible/plugins/inventory"),

    row("DEFAULT_HOST_LIST", "INVENTORY", "inventory", PathList, "/etc/ansible/hosts"),
    row("INVENTORY_ENABLED", "INVENTORY_ENABLED", "inventory.enable_plugins", List, "host_list,script,auto,yaml,ini,toml"),
    row("INVENTORY_EXPORT", "INVENTORY_EXPORT", "inventory.export", Flag, "no"),
    row("INVENTORY_IGNORE_EXTS", "INVENTORY_IGNORE", "inventory_ignore_extensions inventory.ignore_extensions", List, ".pyc,.pyo,.swp,.bak,~,.rpm,.md,.txt,.rst,.orig,.cfg,.retry"),
    row("INVENTORY_IGNORE_PATTERNS", "INVENTORY_IGNORE_REGEX", "inventory_ignore_patterns inventory.ignore_patterns", List, ""),
    row("INVENTORY_ANY_UNPARSED_IS_FAILED", "INVENTORY_ANY_UNPARSED_IS_FAILED", "inventory.any_unparsed_is_failed", Flag, "no"),
    row("INVENTORY_UNPARSED_IS_FAILED", "INVENTORY_UNPARSED_FAILED", "inventory.unparsed_is_failed", Flag, "no"),
    row("INVENTORY_UNPARSED_WARNING", "INVENTORY_UNPARSED_WARNING", "inventory.inventory_unparsed_warning", Flag, "yes"),
    row("LOCALHOST_WARNING", "LOCALHOST_WARNING", "localhost_warning", Flag, "yes"),
    row("HOST_PATTERN_MISMATCH", "HOST_PATTERN_MISMATCH", "inventory.host_pattern_mismatch", Choice("warning error ignore"), "warning"),
    row("TRANSFORM_INVALID_GROUP_CHARS", "TRANSFORM_INVALID_GROUP_CHARS", "force_valid_group_names", Choice("always never ignore silently"), "never"),
    row("VARIABLE_PRECEDENCE", "PRECEDENCE", "precedence", List, "all_inventory,groups_inventory,all_plugins_inventory,all_plugins_play,groups_plugins_inventory,groups_plugins_play"),
    row("PLAYBOOK_VARS_ROOT", "PLAYBOOK_VARS_ROOT", "playbook_vars_root", Choice("top bottom all"), "top"),
    row("INVENTORY_USE_EXTRA_VARS", "INVENTORY_USE_EXTRA_VARS", "inventory_plugins.use_extra_vars", Flag, "no"),
    row("INVENTORY_CACHE_ENABLED", "INVENTORY_CACHE", "inventory.cache", Flag, "no"),
    row("RUN_VARS_PLUGINS", "RUN_VARS_PLUGINS", "run_vars_plugins", Text, "demand"),
    row("VARIABLE_PLUGINS_ENABLED", "VARS_ENABLED", "vars_plugins_enabled", List, "host_group_vars"),

    row("DEFAULT_ASK_VAULT_PASS", "ASK_VAULT_PASS", "ask_vault_pass", Flag, "no"),
    row("DEFAULT_VAULT_PASSWORD_FILE", "VAULT_PASSWORD_FILE", "vault_password_file", Path, ""),
    row("DEFAULT_VAULT_IDENTITY", "VAULT_IDENTITY", "vault_identity", Text, "default"),
    row("DEFAULT_VAULT_IDENTITY_LIST", "VAULT_IDENTITY_LIST", "vault_identity_list", List, ""),
    row("DEFAULT_VAULT_ENCRYPT_IDENTITY", "VAULT_ENCRYPT_IDENTITY", "vault_encrypt_identity", Text, ""),
    row("DEFAULT_VAULT_ID_MATCH", "VAULT_ID_MATCH", "vault_id_match", Flag, "no"),
    row("VAULT_ENCRYPT_SALT", "VAULT_ENCRYPT_SALT", "vault_encrypt_salt", Text, ""),
    row("EDITOR", "$EDITOR EDITOR", "editor", Text, "vi"),

    row("DEFAULT_TRANSPORT", "TRANSPORT", "transport", Text, "ssh"),
    row("DEFAULT_REMOTE_USER", "REMOTE_USER", "remote_user", Text, ""),
    row("DEFAULT_REMOTE_PORT", "REMOTE_PORT", "remote_port", Number, ""),
    row("DEFAULT_PRIVATE_KEY_FILE", "PRIVATE_KEY_FILE", "private_key_file", Path, ""),
    row("DEFAULT_TIMEOUT", "TIMEOUT SSH_TIMEOUT", "timeout ssh_connection.timeout", Number, "10"),
    row("DEFAULT_ASK_PASS", "ASK_PASS", "ask_pass", Flag, "no"),
    row("CONNECTION_PASSWORD_FILE", "CONNECTION_PASSWORD_FILE", "connection_password_file", Path, ""),
    row("HOST_KEY_CHECKING", "HOST_KEY_CHECKING SSH_HOST_KEY_CHECKING", "host_key_checking ssh_connection.host_key_checking", Flag, "yes"),
    row("SSH_ARGS", "SSH_ARGS", "ssh_connection.ssh_args", Text, ""),
    row("SSH_COMMON_ARGS", "SSH_COMMON_ARGS", "ssh_connection.ssh_common_args", Text, ""),
    row("SSH_EXTRA_ARGS", "SSH_EXTRA_ARGS", "ssh_connection.ssh_extra_args", Text, ""),
    row("SSH_RETRIES", "SSH_RETRIES", "connection.retries ssh_connection.retries", Number, "0"),
    row("BECOME_ALLOW_SAME_USER", "BECOME_ALLOW_SAME_USER", "privilege_escalation.become_allow_same_user", Flag, "no"),
    row("SUDO_EXE", "SUDO_EXE", "sudo_become_plugin.executable", Text, "sudo"),
    row("SUDO_FLAGS", "SUDO_FLAGS", "sudo_become_plugin.flags", Text, "-H -S -n"),
    row("SUDO_USER", "SUDO_USER", "sudo_become_plugin.user", Text, "root"),
    row("SUDO_CHDIR", "SUDO_CHDIR", "sudo_become_plugin.chdir", Text, ""),
    row("SUDO_PASS", "SUDO_PASS", "sudo_become_plugin.password", Text, ""),
    row("SU_EXE", "SU_EXE", "su_become_plugin.executable", Text, "su"),
    row("SU_FLAGS", "SU_FLAGS", "su_become_plugin.flags", Text, ""),
    row("SU_USER", "SU_USER", "su_become_plugin.user", Text, "root"),
    row("SU_PASS", "SU_PASS", "su_become_plugin.password", Text, ""),
    row("DOAS_EXE", "DOAS_EXE", "doas_become_plugin.executable", Text, "doas"),
    row("DOAS_FLAGS", "DOAS_FLAGS", "doas_become_plugin.flags", Text, ""),
    row("DOAS_USER", "DOAS_USER", "doas_become_plugin.user", Text, ""),
    row("DOAS_PASS", "DOAS_PASS", "doas_become_plugin.password", Text, ""),
    row("BECOME_PASS", "BECOME_PASS", "", Text, ""),
    row("SSH_EXECUTABLE", "SSH_EXECUTABLE", "ssh_connection.ssh_executable", Text, "ssh"),
    row("PRIVATE_KEY", "PRIVATE_KEY", "", Text, ""),
    row("PKCS11_PROVIDER", "PKCS11_PROVIDER", "ssh_connection.pkcs11_provider", Text, ""),
    row("DEFAULT_EXECUTABLE", "EXECUTABLE", "executable", Text, "/bin/sh"),
    row("INTERPRETER_PYTHON", "PYTHON_INTERPRETER", "interpreter_python", Text, "auto"),
    row("DEFAULT_BECOME", "BECOME", "privilege_escalation.become", Flag, "no"),
    row("DEFAULT_BECOME_METHOD", "BECOME_METHOD", "privilege_escalation.become_method", Text, "sudo"),
    row("DEFAULT_BECOME_USER", "BECOME_USER", "privilege_escalation.become_user", Text, "root"),
    row("DEFAULT_BECOME_EXE", "BECOME_EXE", "privilege_escalation.become_exe", Text, ""),
    row("DEFAULT_BECOME_FLAGS", "BECOME_FLAGS", "privilege_escalation.become_flags", Text, ""),
    row("DEFAULT_BECOME_ASK_PASS", "BECOME_ASK_PASS", "privilege_escalation.become_ask_pass", Flag, "no"),
    row("BECOME_PASSWORD_FILE", "BECOME_PASSWORD_FILE", "become_password_file", Path, ""),

    row("PODMAN_EXECUTABLE", "PODMAN_EXECUTABLE", "", Text, "podman"),
    row("PODMAN_EXTRA_ARGS", "PODMAN_EXTRA_ARGS", "podman_extra_args", Text, ""),
    row("DOCKER_EXTRA_ARGS", "", "docker_connection.extra_cli_args", Text, ""),
    row("DOCKER_WORKING_DIR", "DOCKER_WORKING_DIR", "docker_connection.working_dir", Text, ""),
    row("DOCKER_PRIVILEGED", "DOCKER_PRIVILEGED", "docker_connection.privileged", Flag, "no"),
    row("CHROOT_EXE", "CHROOT_EXE", "chroot_connection.exe", Text, "chroot"),

    row("DEFAULT_STDOUT_CALLBACK", "STDOUT_CALLBACK", "stdout_callback", Text, "default"),
    row("CALLBACKS_ENABLED", "CALLBACKS_ENABLED", "callbacks_enabled", List, ""),
    row("DEFAULT_LOAD_CALLBACK_PLUGINS", "LOAD_CALLBACK_PLUGINS", "bin_ansible_callbacks", Flag, "no"),
    row("DEFAULT_CALLBACK_PLUGIN_PATH", "CALLBACK_PLUGINS", "callback_plugins", SearchPath, "@home/plugins/callback:/usr/share/ansible/plugins/callback"),
    row("CALLBACK_RESULT_FORMAT", "CALLBACK_RESULT_FORMAT", "callback_result_format", Choice("json yaml"), "json"),
    row("CALLBACK_FORMAT_PRETTY", "CALLBACK_FORMAT_PRETTY", "callback_format_pretty", Flag, ""),
    row("JSON_INDENT", "JSON_INDENT", "json_indent", Number, "4"),
    row("PROFILE_TASKS_OUTPUT_LIMIT", "$PROFILE_TASKS_TASK_OUTPUT_LIMIT", "callback_profile_tasks.task_output_limit", Text, "20"),
    row("PROFILE_TASKS_SORT_ORDER", "$PROFILE_TASKS_SORT_ORDER", "callback_profile_tasks.sort_order", Text, "descending"),
    row("PROFILE_TASKS_SUMMARY_ONLY", "$PROFILE_TASKS_SUMMARY_ONLY", "callback_profile_tasks.summary_only", Flag, "no"),
    row("DEFAULT_LOG_PATH", "LOG_PATH", "log_path", Path, ""),
    row("VERBOSE_TO_STDERR", "VERBOSE_TO_STDERR", "verbose_to_stderr", Flag, "no"),
    row("SHOW_TASK_PATH_ON_FAILURE", "SHOW_TASK_PATH_ON_FAILURE", "show_task_path_on_failure", Flag, "no"),
    row("DEFAULT_VERBOSITY", "VERBOSITY", "verbosity", Number, "0"),
    row("ANSIBLE_FORCE_COLOR", "FORCE_COLOR", "force_color", Flag, "no"),
    row("ANSIBLE_NOCOLOR", "NOCOLOR", "nocolor", Flag, "no"),
    row("DISPLAY_SKIPPED_HOSTS", "DISPLAY_SKIPPED_HOSTS", "display_skipped_hosts", Flag, "yes"),
    row("DISPLAY_OK_HOSTS", "DISPLAY_OK_HOSTS", "display_ok_hosts", Flag, "yes"),
    row("DISPLAY_FAILED_STDERR", "DISPLAY_FAILED_STDERR", "display_failed_stderr", Flag, "no"),
    row("SHOW_CUSTOM_STATS", "SHOW_CUSTOM_STATS", "show_custom_stats", Flag, "no"),
    row("CHECK_MODE_MARKERS", "CHECK_MODE_MARKERS", "check_mode_markers", Flag, "no"),
    row("DEPRECATION_WARNINGS", "DEPRECATION_WARNINGS", "deprecation_warnings", Flag, "yes"),
    row("DIFF_ALWAYS", "DIFF_ALWAYS", "diff.always", Flag, "no"),
    row("DIFF_CONTEXT", "DIFF_CONTEXT", "diff.context", Number, "3"),

    row("LOOKUP_URL_CA_PATH", "LOOKUP_URL_CA_PATH", "url_lookup.ca_path", Text, ""),
    row("LOOKUP_URL_CIPHERS", "LOOKUP_URL_CIPHERS", "url_lookup.ciphers", Text, ""),
    row("LOOKUP_URL_FOLLOW_REDIRECTS", "LOOKUP_URL_FOLLOW_REDIRECTS", "url_lookup.follow_redirects", Text, ""),
    row("LOOKUP_URL_FORCE", "LOOKUP_URL_FORCE", "url_lookup.force", Text, ""),
    row("LOOKUP_URL_FORCE_BASIC_AUTH", "LOOKUP_URL_FORCE_BASIC_AUTH", "url_lookup.force_basic_auth", Text, ""),
    row("LOOKUP_URL_AGENT", "LOOKUP_URL_AGENT", "url_lookup.agent", Text, ""),
    row("LOOKUP_URL_TIMEOUT", "LOOKUP_URL_TIMEOUT", "url_lookup.timeout", Text, ""),
    row("LOOKUP_URL_UNIX_SOCKET", "LOOKUP_URL_UNIX_SOCKET", "url_lookup.unix_socket", Text, ""),
    row("LOOKUP_URL_UNREDIR_HEADERS", "LOOKUP_URL_UNREDIR_HEADERS", "url_lookup.unredirected_headers", Text, ""),
    row("LOOKUP_URL_USE_GSSAPI", "LOOKUP_URL_USE_GSSAPI", "url_lookup.use_gssapi", Text, ""),
    row("LOOKUP_URL_USE_NETRC", "LOOKUP_URL_USE_NETRC", "url_lookup.use_netrc", Text, ""),
];

/// What settings were once called, under their names above.
#[rustfmt::skip]
pub const FORMER_NAMES: &[(Behaviour, Setting)] = &[
    (Behaviour::CallbackWhitelist, row("CALLBACKS_ENABLED", "CALLBACK_WHITELIST", "callback_whitelist", List, "")),
    (Behaviour::CollectionsPaths, row("COLLECTIONS_PATHS", "COLLECTIONS_PATHS", "collections_paths", SearchPath, "")),
];

/// Those that can differ between hosts or tasks are also variables: the name in lower case.
#[rustfmt::skip]
pub const OWN: &[Setting] = &[
    row("FLEETPLAY_LIVE", "$FLEETPLAY_LIVE", "fleetplay.live", Choice("auto always never"), "auto"),
    row("FLEETPLAY_NOTICE", "$FLEETPLAY_NOTICE", "fleetplay.notice", Duration, ""),
    row("FLEETPLAY_STALL", "$FLEETPLAY_STALL", "fleetplay.stall", Duration, ""),
    row("FLEETPLAY_BUDGET", "$FLEETPLAY_BUDGET", "fleetplay.budget", Duration, ""),
    row("FLEETPLAY_RECONNECT", "$FLEETPLAY_RECONNECT", "fleetplay.reconnect", Duration, ""),
    row("FLEETPLAY_CAPTURE", "$FLEETPLAY_CAPTURE", "fleetplay.capture", Size, ""),
    row("FLEETPLAY_DIAGNOSE", "$FLEETPLAY_DIAGNOSE", "fleetplay.diagnose", Text, ""),
    row("FLEETPLAY_SSH", "$FLEETPLAY_SSH", "fleetplay.ssh", Choice("auto builtin system"), "auto"),
    row("FLEETPLAY_COMPAT", "$FLEETPLAY_COMPAT", "fleetplay.compat", Choice(crate::compat::CHOICES), ""),
    row("FLEETPLAY_CALLBACK_WAIT", "$FLEETPLAY_CALLBACK_WAIT", "fleetplay.callback_wait", Duration, "20"),
    row("FLEETPLAY_IGNORE_WARNINGS", "$FLEETPLAY_IGNORE_WARNINGS", "fleetplay.ignore_warnings", List, ""),
];

/// These tune machinery that fleetplay does not have. They are here for the `config` lookup.
#[rustfmt::skip]
const NOT_NEEDED: &[Setting] = &[
    row("ANSIBLE_PIPELINING", "PIPELINING", "pipelining connection.pipelining", Flag, "no"),
    row("ANSIBLE_NOCOWS", "NOCOWS", "nocows", Flag, "no"),
    row("ACTION_WARNINGS", "ACTION_WARNINGS", "action_warnings", Flag, "yes"),
    row("SYSTEM_WARNINGS", "SYSTEM_WARNINGS", "system_warnings", Flag, "yes"),
    row("DEFAULT_DEBUG", "DEBUG", "debug", Flag, "no"),
    row("DEFAULT_LOCAL_TMP", "LOCAL_TEMP", "local_tmp", Path, "@home/tmp"),
    row("DEFAULT_JINJA2_NATIVE", "JINJA2_NATIVE", "jinja2_native", Flag, "yes"),
    row("DEFAULT_UNDEFINED_VAR_BEHAVIOR", "ERROR_ON_UNDEFINED_VARS", "error_on_undefined_vars", Flag, "yes"),
    row("DEFAULT_MODULE_COMPRESSION", "", "module_compression", Text, "ZIP_DEFLATED"),
    row("DEFAULT_NO_TARGET_SYSLOG", "NO_TARGET_SYSLOG", "no_target_syslog", Flag, "no"),
    row("DEFAULT_STRATEGY_PLUGIN_PATH", "STRATEGY_PLUGINS", "strategy_plugins", SearchPath, "@home/plugins/strategy:/usr/share/ansible/plugins/strategy"),
    row("DEFAULT_CONNECTION_PLUGIN_PATH", "CONNECTION_PLUGINS", "connection_plugins", SearchPath, "@home/plugins/connection:/usr/share/ansible/plugins/connection"),
    row("COLOR_OK", "COLOR_OK", "colors.ok", Text, "green"),
    row("COLOR_CHANGED", "COLOR_CHANGED", "colors.changed", Text, "yellow"),
    row("COLOR_SKIP", "COLOR_SKIP", "colors.skip", Text, "cyan"),
    row("COLOR_ERROR", "COLOR_ERROR", "colors.error", Text, "red"),
];

/// Each of these earns a warning when it is set to anything but its default.
#[rustfmt::skip]
const UNSUPPORTED: &[Setting] = &[
    row("DISPLAY_ARGS_TO_STDOUT", "DISPLAY_ARGS_TO_STDOUT", "display_args_to_stdout", Flag, "no"),
    row("SHOW_PER_HOST_START", "SHOW_PER_HOST_START", "show_per_host_start", Flag, "no"),
    row("MAX_FILE_SIZE_FOR_DIFF", "MAX_DIFF_SIZE", "max_diff_size", Number, "104448"),
    row("DEFAULT_KEEP_REMOTE_FILES", "KEEP_REMOTE_FILES", "keep_remote_files", Flag, "no"),
    row("DEFAULT_JINJA2_EXTENSIONS", "JINJA2_EXTENSIONS", "jinja2_extensions", List, ""),
    row("ALLOW_EMBEDDED_TEMPLATES", "ALLOW_EMBEDDED_TEMPLATES", "allow_embedded_templates", Flag, "yes"),
    row("ENABLE_TASK_DEBUGGER", "ENABLE_TASK_DEBUGGER", "enable_task_debugger", Flag, "no"),
    row("FACTS_MODULES", "FACTS_MODULES", "facts_modules", List, "smart"),
    row("PLUGIN_FILTERS_CFG", "", "plugin_filters_cfg", Path, ""),
    row("COLLECTIONS_SCAN_SYS_PATH", "COLLECTIONS_SCAN_SYS_PATH", "collections_scan_sys_path", Flag, "yes"),
    row("SSH_AGENT", "SSH_AGENT", "connection.ssh_agent", Text, "none"),
    row("LOG_VERBOSITY", "LOG_VERBOSITY", "log_verbosity", Number, ""),
    row("DEFAULT_ALLOW_UNSAFE_LOOKUPS", "", "allow_unsafe_lookups", Flag, "no"),
    row("ASYNC_DIR", "ASYNC_DIR", "async_dir", Text, "~/.ansible_async"),
];
