//! What an action plugin does with its connection: runs a command, puts a file or fetches one.
//! For `synchronize`, it also watches a process that the agent did not start.

use std::fs::{File, OpenOptions};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use fleetplay_wire::{Frame, FrameKind};

use crate::module::{Args, Command, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["fleetplay.internal.host_op"],
    summary: "Serves an action plugin's connection. Not for playbooks.",
    params: &[&[
        Param::new("run", ParamType::Str),
        Param::new("put", ParamType::Str),
        Param::new("fetch", ParamType::Str),
        Param::new("watch", ParamType::Int),
        Param::new("quiet", ParamType::Bool),
    ]],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.is_bare(),
};

/// The attachment is the file to put, or the command's standard input.
fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    if let Some(pid) = args.int("watch").filter(|pid| *pid > 1) {
        context.channel.tell(&Frame::new(FrameKind::Guest, 0).with_number(pid.unsigned_abs()).with_body("a shell"));
        while Path::new(&format!("/proc/{pid}")).exists() {
            context.go_on()?;
            std::thread::sleep(Duration::from_millis(100));
        }
        return Ok(Outcome::unchanged());
    }
    if let Some(path) = args.str("put") {
        let file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path);
        context.receive(0, &mut file.map_err(Failure::during(path))?)?;
        return Ok(Outcome::unchanged());
    }
    if let Some(path) = args.str("fetch") {
        context.send(&mut File::open(path).map_err(Failure::during(path))?)?;
        return Ok(Outcome::unchanged());
    }
    let mut command = Command { live: !args.flag("quiet"), ..Command::new(["/bin/sh", "-c", args.text("run")]) };
    if context.attachment(0).is_some() {
        context.receive(0, command.stdin.insert(Vec::new()))?;
    }
    let output = context.run(&command)?;
    Ok(Outcome::unchanged().with("rc", output.rc).with("stdout", output.stdout).with("stderr", output.stderr))
}
