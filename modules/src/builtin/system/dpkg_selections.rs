//! What dpkg is to do with a package.

use serde_json::json;

use super::apt;
use super::tool::{self, Tool};
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.dpkg_selections"],
    summary: "Holds a Debian package at its version, or lets it go.",
    params: &[&[
        Param::new("name", ParamType::Str).required(),
        Param::new("selection", ParamType::Str).required().choices(&["install", "hold", "deinstall", "purge"]),
    ]],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE,
};

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let (name, wanted) = (tool::operand(args.text("name"))?, args.text("selection"));
    let listed = Tool::new(context, "dpkg")?.args(["--get-selections", name]).run()?.stdout;
    let unknown =
        || Failure::not_installed(format!("Failed to find package '{name}' to perform selection '{wanted}'."));
    let found = listed.split_whitespace().nth(1).ok_or_else(unknown)?;

    let changed = found != wanted;
    if changed && !context.check_mode {
        let dpkg = Tool::new(context, "dpkg")?.arg("--set-selections").input(format!("{name} {wanted}\n"));
        let output = apt::LOCKS.run(context, args, || dpkg.ask())?;
        // Of a name that it cannot use, such as a pattern, dpkg only warns.
        if output.rc != 0 || output.stderr.contains("at line 1") {
            return Err(dpkg.failure(&output));
        }
    }
    let diff =
        (changed && context.diff).then(|| json!({"before": format!("{found}\n"), "after": format!("{wanted}\n")}));
    Ok(Outcome::new(changed).with("before", found).with("after", wanted).with_some("diff", diff))
}
