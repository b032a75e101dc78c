use crate::module::{Args, Command, Context, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.raw"],
    summary: "Runs a command line in a shell, and keeps its output as it is.",
    params: &[&[Param::new("_raw_params", ParamType::Str).required(), Param::new("executable", ParamType::Str)]],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.runs_command().is_open_ended().is_bare(),
};

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    if context.check_mode {
        return Ok(Outcome::unchanged().with("skipped", true));
    }
    // `executable=` with nothing after it asks for the login shell.
    let login_shell = || if args.has("executable") { std::env::var("SHELL").ok() } else { None };
    let shell = args.str("executable").filter(|shell| !shell.is_empty()).map(String::from).or_else(login_shell);
    in_shell(context, shell.as_deref().unwrap_or("/bin/sh"), args.text("_raw_params"))
}

pub(super) fn in_shell(context: &Context, shell: &str, line: &str) -> Result<Outcome> {
    let output = context.run(&Command { live: true, ..Command::new([shell, "-c", line]) })?;
    let outcome = Outcome::new(true).with("rc", output.rc).with("stdout", output.stdout).with("stderr", output.stderr);
    if output.rc == 0 { Ok(outcome) } else { Err(outcome.fail("non-zero return code")) }
}
