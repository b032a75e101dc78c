//! `resume`.

use std::os::unix::process::CommandExt;

use clap::{Args, Parser};
use fleetplay_engine::resume::{Choices, RunFolder, Stopped, Unknown};
use fleetplay_report::journal;
use fleetplay_value::{Error, ErrorKind, Result};

use super::commands::{Cli, Command};
use crate::app::App;

#[derive(Args)]
pub struct Resume {
    /// A run's id, or its start or end [default: the latest that ran playbooks]
    run: Option<String>,
    /// Run the finished task of this name again; may be repeated
    #[arg(long, value_name = "TASK")]
    rerun: Vec<String>,
    /// Run a task again if its outcome cannot be learned
    #[arg(long, conflicts_with = "skip_unknown")]
    rerun_unknown: bool,
    /// Take a task as done if its outcome cannot be learned
    #[arg(long)]
    skip_unknown: bool,
    /// Only these hosts, this time; the others can be resumed later
    #[arg(short, long, value_name = "PATTERN")]
    limit: Option<String>,
    /// More variables, as for `run`; may be repeated
    #[arg(short, long, value_name = "VARS")]
    extra_vars: Vec<String>,
    /// More flags of `run`
    #[arg(last = true, value_name = "FLAG")]
    flags: Vec<String>,
}

impl Resume {
    pub fn run(self, app: &mut App) -> Result<u8> {
        let stopped = Stopped::open(&app.context, &find(self.run.as_deref())?)?;
        enter_surroundings(stopped.command())?;
        let mut arguments = stopped.command().arguments.clone();
        let more = self.extra_vars.into_iter().map(|vars| format!("--extra-vars={vars}")).chain(self.flags);
        let end_of_flags = arguments.iter().position(|argument| argument == "--").unwrap_or(arguments.len());
        arguments.splice(end_of_flags..end_of_flags, more);

        let parsed = Cli::try_parse_from(["fleetplay", "run"].into_iter().chain(arguments.iter().map(String::as_str)));
        let wrong = |error: clap::Error| Error::of(ErrorKind::Options, error.to_string().trim_start_matches("error: "));
        let Command::Run(run) = parsed.map_err(wrong)?.command else { return Err(Error::new("not a run")) };
        let unknown = match (self.rerun_unknown, self.skip_unknown) {
            (true, _) => Unknown::Rerun,
            (_, true) => Unknown::Skip,
            _ => Unknown::Stop,
        };
        run.resume(app, arguments, stopped, Choices { rerun: self.rerun, unknown, limit: self.limit })
    }
}

/// The run of this id, or else the latest that ran playbooks.
fn find(wanted: Option<&str>) -> Result<RunFolder> {
    let latest =
        || journal::all().into_iter().rfind(|(_, folder)| folder.join(fleetplay_engine::resume::FILE).exists());
    let (id, path) = match wanted {
        Some(_) => journal::find(wanted)?,
        None => latest().ok_or_else(|| Error::new("there is no run to resume"))?,
    };
    Ok(RunFolder { id, path })
}

/// Settings are read from the folder and the environment at the start, so this process starts anew if they differ.
fn enter_surroundings(command: &fleetplay_engine::resume::Command) -> Result<()> {
    let unset = || command.environment.iter().filter(|(name, _)| std::env::var_os(name).is_none());
    let failed = |error| Error::new(format!("cannot go back to the run's folder '{}': {error}", command.folder));
    let folder = std::fs::canonicalize(&command.folder).map_err(failed)?;
    if unset().next().is_none() && std::env::current_dir().is_ok_and(|current| current == folder) {
        return Ok(());
    }
    let mut again = std::process::Command::new(std::env::current_exe().map_err(failed)?);
    Err(failed(again.arg0("fleetplay").args(std::env::args_os().skip(1)).envs(unset()).current_dir(folder).exec()))
}
