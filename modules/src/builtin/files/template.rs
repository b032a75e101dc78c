use super::attributes;
use crate::module::{Module, ModuleSpec, Param, ParamType, Traits, only_as_action};

/// What only the rendering needs. The rest is handed to `copy`.
pub const RENDERING: &[Param] = &[
    Param::new("block_start_string", ParamType::Str),
    Param::new("block_end_string", ParamType::Str),
    Param::new("variable_start_string", ParamType::Str),
    Param::new("variable_end_string", ParamType::Str),
    Param::new("comment_start_string", ParamType::Str),
    Param::new("comment_end_string", ParamType::Str),
    Param::new("trim_blocks", ParamType::Bool).default("yes"),
    Param::new("lstrip_blocks", ParamType::Bool).default("no"),
    Param::new("newline_sequence", ParamType::Str).default(r"\n"),
    Param::new("output_encoding", ParamType::Str).default("utf-8"),
];

pub static MODULE: Module = Module::new(SPEC, only_as_action);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.template"],
    summary: "Renders a Jinja template on the controller, and puts the result on the host.",
    params: &[
        &[
            Param::new("src", ParamType::Path).required(),
            Param::new("dest", ParamType::Path).required(),
            Param::new("force", ParamType::Bool).default("yes"),
            Param::new("follow", ParamType::Bool).default("no"),
            Param::new("backup", ParamType::Bool).default("no"),
            Param::new("validate", ParamType::Str),
        ],
        RENDERING,
        attributes::PARAMS,
    ],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.can_be_batched().foresees(),
};
