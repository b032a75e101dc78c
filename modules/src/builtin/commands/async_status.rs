use std::io::ErrorKind;

use fleetplay_wire::Object;

use crate::module::async_dir;
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.async_status"],
    summary: "Reports on a task that was started with `async` and `poll: 0`, or forgets it.",
    params: &[&[
        Param::new("jid", ParamType::Str).required(),
        Param::new("mode", ParamType::Str).choices(&["status", "cleanup"]).default("status"),
        Param::new("_async_dir", ParamType::Path),
    ]],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.only_reads(),
};

fn run(_: &mut Context, args: &Args) -> Result<Outcome> {
    let id = args.text("jid");
    let file = args.str("_async_dir").map_or_else(async_dir::path, Into::into).join(id);
    let path = file.to_string_lossy();
    let mut outcome = Outcome::unchanged().with("stdout", "").with("stderr", "").with("ansible_job_id", id);
    let ended = outcome.clone().with("results_file", &*path).with("started", true).with("finished", true);
    // An id is a name. A path would make this a way to read or remove any file.
    let content =
        if id.is_empty() || id.contains('/') { Err(ErrorKind::NotFound.into()) } else { std::fs::read(&file) };
    let content = match content {
        Ok(content) => content,
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return Err(ended.fail("could not find job").if_missing(true));
        }
        Err(error) => return Err(ended.fail(format!("{path}: {error}"))),
    };
    if args.text("mode") == "cleanup" {
        std::fs::remove_file(&file).map_err(Failure::during(&path))?;
        return Ok(outcome.with("erased", &*path).with("started", false).with("finished", false));
    }
    let state: Object = match serde_json::from_slice(&content) {
        Ok(state) => state,
        Err(error) => return Err(ended.fail(format!("Could not parse job output: {error}"))),
    };
    outcome = ended;
    for (field, value) in state {
        outcome.set(&field, value);
    }
    Ok(outcome)
}
