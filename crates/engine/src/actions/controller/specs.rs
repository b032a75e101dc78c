//! The arguments of what has no module on the host: the controller's actions, and the statements of the language.

use fleetplay_wire::ParamType::{Bool, Dict, Int, List, Raw, Str, Strings};
use fleetplay_wire::{ModuleSpec, Param, Traits};

/// Stands for arguments of any other name.
pub const ANY_NAME: &str = "*";

const WORDS: Param = Param::new("_raw_params", Raw);
const ANY: Param = Param::new(ANY_NAME, Raw);

const OF_ROLES: &[Param] = &[
    Param::new("name", Str).aliases(&["role"]).required(),
    Param::new("tasks_from", Str).default("main"),
    Param::new("vars_from", Str).default("main"),
    Param::new("defaults_from", Str).default("main"),
    Param::new("handlers_from", Str).default("main"),
    Param::new("allow_duplicates", Bool).default("true"),
    Param::new("public", Bool),
    Param::new("rolespec_validate", Bool).default("true"),
];

macro_rules! specs {
    ($($name:literal, $summary:literal, $params:expr;)*) => {
        static ALL: &[ModuleSpec] = &[$(ModuleSpec {
            names: &[concat!("ansible.builtin.", $name)],
            summary: $summary,
            params: $params,
            lacks: &[],
            check_mode: true,
            traits: Traits::NONE,
        }),*];
    };
}

specs! {
    "add_host", "Adds a host to the inventory for the rest of the run.", &[&[
        Param::new("name", Str).aliases(&["host", "hostname"]),
        Param::new("groups", Strings).aliases(&["group", "groupname"]),
        ANY,
    ]];
    "assert", "Fails unless some conditions hold.", &[&[
        Param::new("that", Raw).required(),
        Param::new("fail_msg", Raw).aliases(&["msg"]),
        Param::new("success_msg", Raw),
        Param::new("quiet", Bool).default("false"),
    ]];
    "debug", "Prints a message, or the value of an expression.", &[&[
        Param::new("msg", Raw),
        Param::new("var", Raw),
        Param::new("verbosity", Int).default("0"),
    ]];
    "fail", "Fails the host, with a message.", &[&[Param::new("msg", Raw)]];
    "gather_facts", "Gathers facts as a play does at its start.", &[&[Param::new("parallel", Bool), ANY]];
    "group_by", "Puts the host in a group, which it makes if need be.", &[&[
        Param::new("key", Raw).required(),
        Param::new("parents", List).default("all"),
    ]];
    "import_role", "Puts a role's tasks in this place when the playbook is read.", &[OF_ROLES];
    "import_tasks", "Puts a file's tasks in this place when the playbook is read.", &[&[WORDS, Param::new("file", Str)]];
    "include_role", "Runs a role, which may be chosen during the run.", &[OF_ROLES, &[Param::new("apply", Dict)]];
    "include_tasks", "Runs a file of tasks, which may be chosen during the run.", &[&[
        WORDS,
        Param::new("file", Str),
        Param::new("apply", Dict),
    ]];
    "include_vars", "Reads variables from a file, or from the files of a folder.", &[&[
        WORDS,
        Param::new("file", Str),
        Param::new("dir", Str),
        Param::new("name", Str),
        Param::new("depth", Int).default("0"),
        Param::new("files_matching", Str),
        Param::new("ignore_files", Strings),
        Param::new("extensions", Strings).default("json,yaml,yml"),
        Param::new("ignore_unknown_extensions", Bool).default("false"),
        Param::new("hash_behaviour", Str).choices(&["replace", "merge"]),
    ]];
    "meta", "Steers the run: flush_handlers, end_host, end_play, reset_connection and their like.", &[&[WORDS]];
    "package", "Installs and removes packages, with whatever manages packages on the host.", &[&[
        Param::new("name", Raw),
        Param::new("state", Str),
        Param::new("use", Str).default("auto"),
        ANY,
    ]];
    "pause", "Waits for a time, or for an answer at the terminal.", &[&[
        Param::new("seconds", Raw),
        Param::new("minutes", Raw),
        Param::new("prompt", Raw),
        Param::new("echo", Bool).default("true"),
    ]];
    "set_fact", "Sets variables on the host for the rest of the run.", &[&[
        Param::new("cacheable", Bool).default("false"),
        ANY,
    ]];
    "set_stats", "Adds values to the run's statistics.", &[&[
        Param::new("data", Dict),
        Param::new("per_host", Raw).default("false"),
        Param::new("aggregate", Raw).default("true"),
    ]];
    "validate_argument_spec", "Checks variables against a specification, as a role's argument_specs do.", &[&[
        Param::new("argument_spec", Dict).required(),
        Param::new("provided_arguments", Dict),
        Param::new("validate_args_context", Dict),
    ]];
}

/// Takes a short name.
pub fn controller_spec(name: &str) -> Option<&'static ModuleSpec> {
    ALL.iter().find(|spec| spec.short_name() == name)
}
