use crate::module::{Module, ModuleSpec, Param, ParamType, Traits, only_as_action};

pub static MODULE: Module = Module::new(SPEC, only_as_action);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.wait_for_connection"],
    summary: "Waits until the host can be reached and can run modules.",
    params: &[&[
        Param::new("connect_timeout", ParamType::Int).default("5"),
        Param::new("delay", ParamType::Int).default("0"),
        Param::new("sleep", ParamType::Int).default("1"),
        Param::new("timeout", ParamType::Int).default("600"),
    ]],
    lacks: &[],
    check_mode: false,
    traits: Traits::NONE.only_reads(),
};
