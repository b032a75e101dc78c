//! The command line: flags become settings, and a command is run.

mod applied_plans;
mod check;
mod cluster_facts;
mod commands;
mod exec;
mod extra_vars;
mod facts;
mod flags;
mod install;
mod inventory;
mod level;
mod modules;
mod outputs;
mod passwords;
mod plan;

mod resume;
mod run;
mod runs;
mod saved_plan;
mod steer;
mod vault;
mod why;

use std::ffi::OsString;
use std::path::Path;

use clap::Parser;
use fleetplay_context::RunContext;
use fleetplay_value::Result;

use crate::app::App;
use crate::detach;
use commands::{Cli, Command};

/// The programs that the binary becomes when it is linked under their names.
const DROP_INS: [(&str, &str); 4] =
    [("ansible-playbook", "run"), ("ansible", "exec"), ("ansible-inventory", "inventory"), ("ansible-vault", "vault")];

/// Runs the command that the arguments name, and gives its exit code.
pub fn main(mut arguments: Vec<OsString>) -> u8 {
    let drop_in = drop_in();
    if let Some((_, command)) = drop_in {
        arguments.splice(..1, ["fleetplay".into(), command.into()]);
    }
    let command = match Cli::try_parse_from(arguments) {
        Ok(cli) => Some(cli.command),
        Err(asked) if asked.kind() == clap::error::ErrorKind::DisplayVersion => None,
        Err(usage) => {
            let _ = usage.print();
            return if usage.use_stderr() { 2 } else { 0 };
        }
    };
    let detaches = match &command {
        Some(Command::Run(run)) => run.steering.detach,
        Some(Command::Resume(resume)) => resume.detach,
        _ => false,
    };
    if detaches && !detach::is_child() {
        return detach::launch().unwrap_or_else(|error| {
            eprintln!("[ERROR]: cannot detach: {error}");
            1
        });
    }
    let mut app = match App::new() {
        Ok(app) => app,
        Err(error) => {
            eprintln!("[ERROR]: {error}");
            return error.exit_code();
        }
    };
    let outcome = app.load_config().and_then(|()| match command {
        Some(command) => dispatch(command, &mut app),
        None => app.print(version(drop_in.map(|(name, _)| name), &app.context)),
    });
    app.finish(outcome)
}

fn drop_in() -> Option<(&'static str, &'static str)> {
    let program = std::env::args_os().next()?;
    DROP_INS.into_iter().find(|(name, _)| Path::new(&program).file_name().is_some_and(|program| program == *name))
}

/// The arguments that follow the command's name.
fn own_arguments() -> Vec<String> {
    let skipped = if drop_in().is_some() { 1 } else { 2 };
    std::env::args_os().skip(skipped).map(|argument| argument.to_string_lossy().into_owned()).collect()
}

fn dispatch(command: Command, app: &mut App) -> Result<u8> {
    match command {
        Command::Run(run) => run.run(app, run::Purpose::Run),
        Command::Plan(plan) => plan.run(app),
        Command::Runs(list) => list.run(app),
        Command::Show(show) => show.run(app),
        Command::Report(report) => report.run(app),
        Command::Resume(resume) => resume.run(app),
        Command::Attach(attach) => attach.run(app),
        Command::Steer(steer) => steer.run(app),
        Command::Check(check) => check.run(app),
        Command::Exec(exec) => exec.run(app),
        Command::Facts(facts) => facts.run(app),
        Command::Why(why) => why.run(app),
        Command::Inventory(inventory) => inventory.run(app),
        Command::Modules(reference) => reference.run(app),
        Command::Vault(vault) => vault.run(app),
        Command::Link(link) => link.run(app),
        Command::Completions(completions) => completions.run(app),
        Command::Man(manual) => manual.run(app),
    }
}

/// Under one of Ansible's names the first line has Ansible's form, since other programs read it. ansible-lint
/// starts only if the version there is that of the ansible-core which it imports.
fn version(drop_in: Option<&str>, context: &RunContext) -> String {
    let (own, config) = (concat!("fleetplay ", env!("CARGO_PKG_VERSION")), context.config());
    let followed = level::followed_version(context);
    let heading = match drop_in {
        Some(name) => {
            let core = fleetplay_python::installed_version(context).unwrap_or_else(|_| followed.clone());
            format!("{name} [core {core}]\n  provided by = {own}\n  follows = ansible-core {followed}")
        }
        None => format!(
            "{own}\n  follows = ansible-core {followed}\n  agents = {}",
            fleetplay_agents::AGENTS.iter().map(|agent| agent.cpu).collect::<Vec<_>>().join(" ")
        ),
    };
    let file = config.file.as_deref().unwrap_or(Path::new("None")).display();
    let collections = config.list("COLLECTIONS_PATHS").join(":");
    let executable = std::env::current_exe().unwrap_or_default();
    format!(
        "{heading}\n  config file = {file}\n  ansible collection location = {collections}\n  executable location = {}\n",
        executable.display()
    )
}

/// With sorted keys and four spaces, as Ansible prints it.
fn json_text(mut json: serde_json::Value) -> String {
    json.sort_all_objects();
    indented(&json)
}

fn indented(json: &serde_json::Value) -> String {
    let mut text = Vec::new();
    let formatter = serde_json::ser::PrettyFormatter::with_indent(b"    ");
    serde::Serialize::serialize(json, &mut serde_json::Serializer::with_formatter(&mut text, formatter))
        .expect("JSON values can be written to memory");
    String::from_utf8_lossy(&text).into_owned() + "\n"
}
