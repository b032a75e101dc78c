//! `resume`.

use std::env;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use clap::{Args, Parser};
use fleetplay_context::{Event, RunContext, RunInfo, neutralise};
use fleetplay_engine::resume::{Choices, FILE, RunFolder, Stopped, Unknown};
use fleetplay_report::journal;
use fleetplay_value::{Error, ErrorKind, Result, Text, path};

use super::commands::{Cli, Command};
use crate::app::App;

/// These say which hosts and tasks a run is about, so the shell of the resume has no say in them.
const DECISIVE: [&str; 4] = ["ANSIBLE_CONFIG", "ANSIBLE_INVENTORY", "ANSIBLE_RUN_TAGS", "ANSIBLE_SKIP_TAGS"];

#[derive(Args)]
pub struct Resume {
    /// A run's id, or its start or end [default: the latest that ran playbooks in this folder]
    run: Option<String>,
    /// Run the finished task of this name again; may be repeated
    #[arg(long, value_name = "TASK")]
    rerun: Vec<String>,
    /// Pass over the task of this name on the hosts that stopped at it; may be repeated
    #[arg(long, value_name = "TASK")]
    skip_task: Vec<String>,
    /// Go on though a later run has been there, or the hosts, the environment or an include's items have changed
    #[arg(long)]
    force: bool,
    /// Run a task again if its outcome cannot be learned
    #[arg(long, conflicts_with = "skip_unknown")]
    rerun_unknown: bool,
    /// Take a task as done if its outcome cannot be learned
    #[arg(long)]
    skip_unknown: bool,
    /// Only these hosts, this time; the others can be resumed later
    #[arg(short, long, value_name = "PATTERN")]
    limit: Option<String>,
    /// Print the new run's id and return, as for `run`
    #[arg(long)]
    pub detach: bool,
    /// More variables, as for `run`; may be repeated
    #[arg(short, long, value_name = "VARS")]
    extra_vars: Vec<String>,
    /// More flags of `run`
    #[arg(last = true, value_name = "FLAG")]
    flags: Vec<String>,
}

impl Resume {
    pub fn run(self, app: &mut App) -> Result<u8> {
        if self.flags.iter().any(|flag| flag == "--detach") {
            return Err(Error::of(ErrorKind::Options, "give --detach before the `--`"));
        }
        let folder = find(self.run.as_deref(), &app.context)?;
        let stopped = Stopped::open(&app.context, &folder)?;
        enter_surroundings(stopped.command())?;
        for (name, _) in
            stopped.command().environment.iter().filter(|(name, value)| env::var(name).as_ref() != Ok(value))
        {
            app.context.warn(Error::new(format!("{name} is not what it was in the run; this shell's value counts")));
        }
        let mut arguments = stopped.command().arguments.clone();
        let more = self.extra_vars.into_iter().map(|vars| format!("--extra-vars={vars}")).chain(self.flags);
        let end_of_flags = arguments.iter().position(|argument| argument == "--").unwrap_or(arguments.len());
        arguments.splice(end_of_flags..end_of_flags, more);

        let parsed = Cli::try_parse_from(["fleetplay", "run"].into_iter().chain(arguments.iter().map(String::as_str)));
        let wrong = |error: clap::Error| Error::of(ErrorKind::Options, error.to_string().trim_start_matches("error: "));
        let Command::Run(mut run) = parsed.map_err(wrong)?.command else { return Err(Error::new("not a run")) };
        run.steering.detach = self.detach;
        let unknown = match (self.rerun_unknown, self.skip_unknown) {
            (true, _) => Unknown::Rerun,
            (_, true) => Unknown::Skip,
            _ => Unknown::Stop,
        };
        let (rerun, skip, limit, later_runs) = (self.rerun, self.skip_task, self.limit, later_runs(&folder));
        run.resume(app, arguments, stopped, Choices { rerun, skip, unknown, is_forced: self.force, later_runs, limit })
    }
}

/// The run of this id, or else the latest that ran playbooks here, or else anywhere.
fn find(wanted: Option<&str>, context: &RunContext) -> Result<RunFolder> {
    if wanted.is_some() {
        return journal::find(wanted).map(|(id, path)| RunFolder { id, path });
    }
    let runs = journal::all().into_iter().rev().map(|(id, path)| RunFolder { id, path });
    let runs: Vec<_> = runs.filter(|run| run.path.join(FILE).exists()).collect();
    let place = |run: &RunFolder| Some(PathBuf::from(&journal::read(&run.path).ok()?.run.folder));
    let here = env::current_dir().ok();
    if let Some(own) = runs.iter().find(|run| place(run) == here) {
        return Ok(own.clone());
    }
    let other = runs.first().ok_or_else(|| Error::new("there is no run to resume"))?;
    if let Some(place) = place(other).filter(|_| context.prompts.has_terminal()) {
        let question = format!("Nothing ran in this folder. Resume {} of {}? [y/N] ", other.id, place.display());
        if !["y", "yes"].contains(&context.prompts.ask(&neutralise(&question), false)?.trim().to_lowercase().as_str()) {
            return Err(Error::new("nothing was resumed").with_hint("`fleetplay runs` lists the runs"));
        }
    }
    Ok(other.clone())
}

/// The runs that have taken one of the same playbooks to hosts since this one began.
fn later_runs(run: &RunFolder) -> Vec<(String, Vec<Text>)> {
    let playbooks = |run: &RunInfo| -> Vec<_> {
        run.subject.split(' ').map(|name| path::normalise(&Path::new(&run.folder).join(name))).collect()
    };
    let own = journal::read(&run.path).map(|reader| playbooks(&reader.run)).unwrap_or_default();
    // A run and its resumptions share one file.
    let file = |folder: &Path| folder.join(FILE).metadata().ok().map(|file| file.ino());
    let is_same = |(_, folder): &(String, PathBuf)| file(folder) == file(&run.path);
    let later = journal::all().into_iter().skip_while(|run| !is_same(run)).filter(|run| !is_same(run));
    let with_hosts = |(id, folder): (String, PathBuf)| {
        let mut reader = journal::read(&folder).ok()?;
        playbooks(&reader.run).iter().find(|playbook| !reader.run.check_mode && own.contains(playbook))?;
        let events = std::iter::from_fn(|| reader.read().ok()?);
        let hosts =
            events.flat_map(|read| if let Event::BatchStarted(batch) = read.event { batch.hosts } else { Vec::new() });
        Some((id, hosts.collect()))
    };
    later.filter_map(with_hosts).collect()
}

/// Settings are read from the folder and the environment at the start, so this process starts anew if they differ.
fn enter_surroundings(command: &fleetplay_engine::resume::Command) -> Result<()> {
    let is_wrong = |name: &&str| env::var(name).ok().as_ref() != command.environment.get(*name);
    let wrong: Vec<_> = DECISIVE.into_iter().filter(is_wrong).collect();
    let unset =
        || command.environment.iter().filter(|(name, _)| env::var_os(name).is_none() || wrong.contains(&name.as_str()));
    let failed = |error| Error::new(format!("cannot go back to the run's folder '{}': {error}", command.folder));
    let folder = std::fs::canonicalize(&command.folder).map_err(failed)?;
    if wrong.is_empty() && unset().next().is_none() && env::current_dir().is_ok_and(|current| current == folder) {
        return Ok(());
    }
    let mut again = std::process::Command::new(env::current_exe().map_err(failed)?);
    for name in &wrong {
        again.env_remove(name);
    }
    Err(failed(again.arg0("fleetplay").args(env::args_os().skip(1)).envs(unset()).current_dir(folder).exec()))
}
