use super::command;
use crate::module::{Module, ModuleSpec, Traits};

pub static MODULE: Module = Module::new(SPEC, |context, args| command::run(context, args, true));

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.shell"],
    summary: "Runs a command line in a shell.",
    params: &[command::SHARED],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.runs_command().is_open_ended().foresees(),
};
