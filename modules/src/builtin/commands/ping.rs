use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.ping"],
    summary: "Answers, to show that the host can be reached and can run modules.",
    params: &[&[Param::new("data", ParamType::Str).default("pong")]],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.only_reads(),
};

fn run(_: &mut Context, args: &Args) -> Result<Outcome> {
    match args.text("data") {
        "crash" => Err(Failure::new("Task failed: Module failed: boom")),
        data => Ok(Outcome::unchanged().with("ping", data)),
    }
}
