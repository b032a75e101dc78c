//! Starts the module's process. Its arguments stay in memory: on stdin, or in a file that has no name on any disk.

use std::fs::File;

use std::path::Path;

use nix::unistd::{AccessFlags, access};
use serde_json::json;

use super::{DISCOVERED, Interpreter, Order, Style, answer, live, store, warm};
use crate::module::{Args, Command, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};
use crate::process::memory_file;

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["fleetplay.internal.foreign"],
    summary: "Runs a module that is not native. Not for playbooks.",
    params: &[&[Param::new("order", ParamType::Raw).required()]],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.runs_command(),
};

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let order = serde_json::from_value::<Order>(args.raw("order").cloned().unwrap_or_default());
    let order = order.map_err(Failure::during("reading the order"))?;
    let file = store::stock(context)?.join(&order.file);
    let mut command = Command::new(interpreter(context, &order.interpreter)?);
    command.argv.extend(order.interpreter_args);
    let program = command.argv.first().cloned();
    let mut unshown = Vec::new();
    let output = match order.style {
        Style::Python(name) => {
            command.argv.extend([file.to_string_lossy().into_owned(), name]);
            command.stdin = Some(order.input.into_bytes());
            let output;
            (output, unshown) =
                live::run(context, command, |command| match warm::start(context, command, &order.libraries) {
                    Some(started) => context.follow(command, started),
                    None => context.run(command),
                })?;
            output
        }
        Style::ArgumentFile => {
            let input = in_memory(order.input.as_bytes())?;
            let copy = (program.is_none() && access(&file, AccessFlags::X_OK).is_err()).then(|| runnable_copy(&file));
            let copy = copy.transpose()?;
            command.argv.push(copy.as_ref().map_or_else(|| file.to_string_lossy().into_owned(), memory_file::path));
            command.argv.push(memory_file::path(&input));
            context.run(&command)?
        }
        Style::Inlined => {
            let script = in_memory(order.input.as_bytes())?;
            command.argv.push(memory_file::path(&script));
            context.run(&command)?
        }
        Style::StoreOnly => return Ok(Outcome::unchanged()),
    };
    let mut result = answer::read(&output);
    if result.get("failed") == Some(&true.into()) {
        live::show(context, unshown);
    }
    // Under `async`, and only there, Ansible hands on what the module printed to stderr.
    if !output.stderr.is_empty() && std::env::var_os(crate::module::async_dir::VARIABLE).is_some() {
        result.entry("stderr").or_insert(output.stderr.as_str().into());
    }
    if let Interpreter::Discover { report: true, .. } = order.interpreter
        && let Some(facts) = result.entry("ansible_facts").or_insert(json!({})).as_object_mut()
    {
        facts.insert(DISCOVERED.into(), program.into());
    }
    Ok(result.into_iter().fold(Outcome::unchanged(), |outcome, (field, value)| outcome.with(&field, value)))
}

fn interpreter(context: &Context, wanted: &Interpreter) -> Result<Vec<String>> {
    let not_found =
        |message: String| Failure::new(message).with("rc", 127).with("module_stdout", "").with("module_stderr", "");
    match wanted {
        Interpreter::None => Ok(Vec::new()),
        Interpreter::Stated(words) => match words.first() {
            Some(program) if !Path::new(program).is_file() && context.which(program).is_none() => {
                Err(not_found(format!("The module interpreter '{program}' was not found.")))
            }
            _ => Ok(words.clone()),
        },
        Interpreter::Discover { candidates, .. } => {
            match candidates.iter().find_map(|name| context.which_at_login(name)) {
                Some(python) => Ok(vec![python.to_string_lossy().into_owned()]),
                None => Err(not_found(format!(
                    "This module needs Python, and the host has none of {}. Install it, or set ansible_python_interpreter.",
                    candidates.join(", ")
                ))),
            }
        }
    }
}

fn in_memory(content: &[u8]) -> Result<File> {
    memory_file::of(content).map_err(Failure::during("making a file in memory"))
}

/// For a binary that lies on a `noexec` mount.
fn runnable_copy(file: &Path) -> Result<File> {
    in_memory(&std::fs::read(file).map_err(Failure::during(file.display()))?)
}
