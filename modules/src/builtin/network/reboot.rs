use crate::module::{Module, ModuleSpec, Param, ParamType, Traits, only_as_action};

pub static MODULE: Module = Module::new(SPEC, only_as_action);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.reboot"],
    summary: "Restarts the host, and waits until it proves a new boot.",
    params: &[&[
        Param::new("pre_reboot_delay", ParamType::Int).default("0"),
        Param::new("post_reboot_delay", ParamType::Int).default("0"),
        Param::new("reboot_timeout", ParamType::Int).default("600").aliases(&["reboot_timeout_sec"]),
        Param::new("connect_timeout", ParamType::Int).aliases(&["connect_timeout_sec"]),
        Param::new("test_command", ParamType::Str).default("whoami"),
        Param::new("msg", ParamType::Str).default("Reboot initiated by Ansible"),
        Param::new("search_paths", ParamType::Strings).default("/sbin,/bin,/usr/sbin,/usr/bin,/usr/local/sbin"),
        Param::new("boot_time_command", ParamType::Str).default("cat /proc/sys/kernel/random/boot_id"),
        Param::new("reboot_command", ParamType::Str),
    ]],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE,
};
