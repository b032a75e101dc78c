//! `plan`, and the check that `run --plan` starts with.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use fleetplay_context::settings::Output;
use fleetplay_context::{Event, EventSink, Status};
use fleetplay_engine::Ledger;
use fleetplay_engine::resume::RunRecord;
use fleetplay_report::Tallier;
use fleetplay_value::{Error, Origin, Result};
use parking_lot::Mutex;

use super::run::{Purpose, Run};
use super::saved_plan::{FORMAT, SavedPlan};
use crate::app::App;

#[derive(Args)]
pub struct Plan {
    /// Print the plan as JSON
    #[arg(long, conflicts_with = "output")]
    json: bool,
    /// Print the plan as Markdown, to fit a comment on a pull request
    #[arg(long, conflicts_with_all = ["output", "json"])]
    markdown: bool,
    /// Save the plan for `run --plan`
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Exit with 0 if nothing would change, 1 on a failure, 2 if something would change, 3 if that is not known
    #[arg(long)]
    detailed_exitcode: bool,
    #[command(flatten)]
    run: Run,
}

impl Plan {
    pub fn run(mut self, app: &mut App) -> Result<u8> {
        if self.json {
            self.run.outputs.output = Output::PlanJson;
        } else if self.markdown {
            self.run.outputs.output = Output::PlanMarkdown;
        }
        self.run.save = self.save.as_deref().map(fleetplay_value::path::normalise);
        if !self.detailed_exitcode {
            return self.run.run(app, Purpose::Plan);
        }
        let tallier = Tallier::default();
        app.reporter.attach(tallier.clone())?;
        let outcome = self.run.run(app, Purpose::Plan);
        let code = outcome.unwrap_or_else(|error| {
            app.context.emit(Event::Error(error));
            1
        });
        // The record keeps the code that says whether the plan itself went well.
        app.end_run(code);
        app.reporter.flush();
        let tally = tallier.tally();
        Ok(match code {
            0 if !tallier.is_complete() => 1,
            0 if tally.change > 0 => 2,
            0 if tally.may_change > 0 => 3,
            0 | fleetplay_context::INTERRUPTED => code,
            _ => 1,
        })
    }
}

/// Makes the plan, with what it is made from and finds. Inputs that differ from those of `like` stop it at once.
fn make(app: &mut App, playbooks: &[PathBuf], like: Option<&SavedPlan>) -> Result<(u8, SavedPlan, Arc<Ledger>)> {
    let (mut plan, ledger) = (SavedPlan::default(), Arc::<Ledger>::default());
    // Such as the vault's password file.
    app.context.take_files_read();
    let code = app.run_prepared(playbooks, RunRecord::default(), |loaded| {
        plan = SavedPlan::of_inputs(&loaded.world, playbooks, like)?;
        like.map_or(Ok(()), |like| like.hold_against(&plan))?;
        Ok(Some(ledger.clone()))
    })?;
    for include in ledger.unknown_includes() {
        crate::check::note_files_of(&include);
    }
    plan.complete(&app.context, &ledger);
    Ok((code, plan, ledger))
}

pub fn save(app: &mut App, playbooks: &[PathBuf], file: &Path) -> Result<u8> {
    FORMAT.refuse_other_file(file)?;
    let tallier = Tallier::default();
    app.reporter.attach(tallier.clone())?;
    let (code, plan, _) = make(app, playbooks, None)?;
    app.reporter.flush();
    if code == 0 && tallier.is_complete() {
        if tallier.tally().ran > 0 {
            let warning =
                "`run --plan` runs the tasks with `check_mode: false` twice more: to check the plan, and in the run";
            app.context.warn(Error::new(warning));
        }
        return plan.write(file).map(|()| 0);
    }
    app.context.warn(Error::new("the plan is incomplete, so it is not saved"));
    Ok(code.max(1))
}

/// Plans again, and gives what the run is held to if that comes out as `reviewed`.
pub fn confirm(app: &mut App, reviewed: &SavedPlan, playbooks: &[PathBuf]) -> Result<Arc<Ledger>> {
    super::applied_plans::refuse_if_applied(reviewed)?;
    let (context, mut settings) = (app.context.clone(), app.settings());
    (settings.plan, settings.check, settings.diff, settings.detach, settings.step) = (true, true, true, false, false);
    settings.on_failure = fleetplay_context::settings::OnFailure::Drop;
    eprintln!("Checking that the plan still holds.");
    app.context = context.with_sink(settings, Arc::new(OnlyTrouble(app.reporter.clone(), Mutex::default())));
    let made = make(app, playbooks, Some(reviewed));
    app.context = context;
    match made? {
        (0, plan, ledger) => reviewed.hold_against(&plan).map(|()| ledger),
        _ => Err(Error::new("the plan no longer holds, so nothing was run: it does not reach its end now")),
    }
}

/// Passes on what explains a wait or a failure, and names each task that really runs, once.
struct OnlyTrouble(Arc<dyn EventSink>, Mutex<HashSet<Origin>>);

impl EventSink for OnlyTrouble {
    fn emit(&self, event: Event) {
        match event {
            Event::Finished(done)
                if matches!(done.status, Status::Failed | Status::Unreachable)
                    && !done.ignored
                    && !done.rescued
                    && done.who.item.is_none() =>
            {
                let why = done.result.get("msg").map(|msg| format!(": {msg}")).unwrap_or_default();
                let failure = format!("on {}, \"{}\" would now fail{why}", done.who.host, done.who.task.name);
                self.0.emit(Event::Warning(Error::new(failure)));
            }
            Event::AttemptStarted { who, .. }
                if !who.task.check_mode && self.1.lock().insert(who.task.origin.clone()) =>
            {
                let (name, place) = (&who.task.name, crate::place::Place::from(&who.task.origin));
                let twice = format!(
                    "\"{name}\" ({place}) has `check_mode: false`, so it runs for this check, and again in the run"
                );
                self.0.emit(Event::Warning(Error::new(twice)));
            }
            Event::Notice { who, .. } | Event::Waiting { who, .. } => {
                let slow = format!("the check of the plan waits for \"{}\" on {}", who.task.name, who.host);
                self.0.emit(Event::Warning(Error::new(slow)));
            }
            Event::Error(_) | Event::Stopping => self.0.emit(event),
            _ => {}
        }
    }
}
