//! `run` and `plan`.

use std::path::PathBuf;

use clap::Args;
use fleetplay_context::neutralise;
use fleetplay_context::settings::{self, OnFailure, Output, Settings};
use fleetplay_engine::resume::{Choices, Command, Resume, RunRecord, Stopped};
use fleetplay_model::{Faults, World, listing};
use fleetplay_report::Style;
use fleetplay_value::{Error, ErrorKind, Map, Result};

use super::applied_plans;
use super::flags::{Loading, Running};
use super::outputs::Outputs;
use super::saved_plan::SavedPlan;
use crate::app::App;

#[derive(Args)]
pub struct Run {
    #[arg(required_unless_present = "plan", value_name = "PLAYBOOK")]
    playbooks: Vec<PathBuf>,
    /// Do just what this plan from `plan --save` lists, and nothing if it no longer holds
    #[arg(long, value_name = "FILE", conflicts_with_all = ["check", "pending_handlers"])]
    plan: Option<PathBuf>,
    /// Where `plan --save` puts the plan.
    #[arg(skip)]
    pub(super) save: Option<PathBuf>,
    /// Only the tasks with these tags
    #[arg(short, long, value_delimiter = ',')]
    tags: Vec<String>,
    /// Not the tasks with these tags
    #[arg(long, value_name = "TAGS", value_delimiter = ',')]
    skip_tags: Vec<String>,
    /// Skip everything before the task of this name
    #[arg(long, value_name = "NAME")]
    start_at_task: Option<String>,
    /// Ask before each task
    #[arg(long)]
    step: bool,
    /// Run notified handlers on hosts that have failed too
    #[arg(long)]
    force_handlers: bool,
    /// The `timeout:` of tasks that state none
    #[arg(long, value_name = "TIME", value_parser = settings::parse_duration)]
    task_timeout: Option<std::time::Duration>,
    /// Also run the handlers that an earlier run notified and did not get to
    #[arg(long)]
    pending_handlers: bool,
    /// Load the playbooks, and run nothing
    #[arg(long)]
    syntax_check: bool,
    /// List the tasks, and run nothing
    #[arg(long)]
    list_tasks: bool,
    /// List the tags, and run nothing
    #[arg(long)]
    list_tags: bool,
    #[command(flatten)]
    pub(super) steering: Steering,
    #[command(flatten)]
    pub(super) outputs: Outputs,
    #[command(flatten)]
    loading: Loading,
    #[command(flatten)]
    running: Running,
}

#[derive(Args)]
pub struct Steering {
    /// Ask for what is needed, print the run's id and return; see `fleetplay attach`
    #[arg(long, conflicts_with = "step")]
    pub detach: bool,
    /// What becomes of a host that fails
    #[arg(long, value_name = "WHAT", default_value = "drop")]
    on_failure: OnFailure,
}

impl Steering {
    fn apply(self, settings: &mut Settings, purpose: Purpose) -> Result<()> {
        let why = match purpose {
            Purpose::Run if self.detach && settings.display.output == Output::Json => {
                "a detached run has no standard output for JSON"
            }
            Purpose::Plan | Purpose::List | Purpose::Check if self.detach || self.on_failure == OnFailure::Pause => {
                "--detach and --on-failure are only for a run"
            }
            _ => {
                (settings.detach, settings.on_failure) = (self.detach, self.on_failure);
                return Ok(());
            }
        };
        Err(Error::of(ErrorKind::Options, why))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Run,
    Plan,
    List,
    Check,
}

pub struct Settled {
    pub playbooks: Vec<PathBuf>,
    /// Each `-e` that is not a file, as typed and as read.
    inline: Vec<(String, Map)>,
}

impl Run {
    pub fn run(mut self, app: &mut App, purpose: Purpose) -> Result<u8> {
        let (reviewed, save) = (self.plan.take_if(|_| purpose == Purpose::Run), self.save.take());
        let reviewed = reviewed.as_deref().map(SavedPlan::read).transpose()?;
        if let Some(plan) = reviewed.as_ref().filter(|_| self.playbooks.is_empty()) {
            self.playbooks.clone_from(&plan.playbooks);
        }
        let (hosts, tasks, tags) = (self.running.list_hosts, self.list_tasks, self.list_tags);
        let only_lists = hosts || tasks || tags || self.syntax_check;
        let Settled { playbooks, inline } = self.settle(app, if only_lists { Purpose::List } else { purpose })?;
        if only_lists {
            let world = World::load(&app.layers(&playbooks, Faults::Refuse).project)?;
            return app.print(listing(&world, &playbooks, hosts, tasks, tags)?);
        }
        let held_to = reviewed.as_ref().map(|plan| super::plan::confirm(app, plan, &playbooks)).transpose()?;
        let folder = app.begin_run(if purpose == Purpose::Plan { "plan" } else { "run" }, subject(&playbooks))?;
        if let Some(file) = save {
            return super::plan::save(app, &playbooks, &file);
        }
        let resume = match &folder {
            Some(folder) if is_resumable(&app.context.settings) => {
                Resume::begin(&app.context, folder, Command::new(super::own_arguments(), &inline))
            }
            _ => None,
        };
        let mut record = resume.map(|resume| RunRecord::new(resume, folder.as_ref(), &playbooks)).unwrap_or_default();
        if let Some(plan) = &reviewed {
            applied_plans::claim(&app.context, plan, folder.as_ref().map(|folder| folder.id.as_str()))?;
            record = record.followed_by(format!("fleetplay plan {}", subject(&playbooks)));
        }
        app.run_prepared(&playbooks, record, |_| Ok(held_to))
    }

    /// `arguments` are those that `self` was parsed from.
    pub fn resume(mut self, app: &mut App, arguments: Vec<String>, stopped: Stopped, choices: Choices) -> Result<u8> {
        if self.plan.is_some() {
            let error =
                Error::new("a run with --plan cannot be resumed: it has changed the hosts that the plan was for");
            return Err(error.with_hint("make a new plan, which lists what is left"));
        }
        self.loading.ask_for(&app.context, &stopped.command().withheld)?;
        self.loading.limit = choices.limit.clone().or(self.loading.limit);
        let Settled { playbooks, inline } = self.settle(app, Purpose::Run)?;
        if !is_resumable(&app.context.settings) {
            return Err(Error::of(ErrorKind::Options, "a run cannot be resumed with --check or --step"));
        }
        let (settings, place) = (&app.context.settings, &stopped.command().folder);
        let what = format!(
            "Resuming {}: {} in {place}, with the inventory {}",
            stopped.id,
            subject(&playbooks),
            settings.inventory.join(", ")
        );
        eprintln!("{}", neutralise(&app.context.secrets.mask(&what)));
        let folder = app.begin_run("resume", subject(&playbooks))?;
        let resume =
            Resume::take_over(&app.context, folder.as_ref(), stopped, Command::new(arguments, &inline), choices)?;
        app.run_playbooks(&playbooks, RunRecord::new(resume, folder.as_ref(), &playbooks))
    }

    pub fn settle(self, app: &mut App, purpose: Purpose) -> Result<Settled> {
        if self.plan.is_some() {
            return Err(Error::of(ErrorKind::Options, "--plan is only for a run"));
        }
        let is_plan = purpose == Purpose::Plan;
        let mut settings = self.running.settings(app, matches!(purpose, Purpose::Run | Purpose::Plan))?;
        let trimmed = |tags: Vec<String>| tags.into_iter().map(|tag| tag.trim().to_owned());
        settings.tags.extend(trimmed(self.tags));
        if self.list_tags && settings.tags.is_empty() {
            settings.tags = vec!["all".into(), "never".into()];
        }
        settings.skip_tags.extend(trimmed(self.skip_tags));
        settings.start_at_task = self.start_at_task;
        settings.step = self.step;
        settings.task_timeout = self.task_timeout.or(settings.task_timeout);
        settings.force_handlers |= self.force_handlers;
        self.outputs.apply(&mut settings, matches!(purpose, Purpose::Run | Purpose::Plan))?;
        self.steering.apply(&mut settings, purpose)?;
        settings.pending_handlers = self.pending_handlers;
        settings.plan = is_plan;
        settings.check |= is_plan;
        settings.diff |= is_plan;

        let style = match purpose {
            Purpose::Check => Style::FailuresOnly,
            Purpose::Plan => Style::Plan,
            _ => Style::Playbook,
        };
        Ok(Settled { inline: self.loading.settle(settings, style, app)?, playbooks: self.playbooks })
    }
}

fn subject(playbooks: &[PathBuf]) -> String {
    playbooks.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>().join(" ")
}

fn is_resumable(settings: &Settings) -> bool {
    !settings.check && !settings.step
}
