//! `plan`.

use clap::Args;
use fleetplay_context::Event;
use fleetplay_report::Tallier;
use fleetplay_value::Result;

use super::run::{Purpose, Run};
use crate::app::App;

#[derive(Args)]
pub struct Plan {
    /// Print the plan as JSON
    #[arg(long, conflicts_with = "output")]
    json: bool,
    /// Exit with 0 if nothing would change, 1 on a failure, 2 if something would change, 3 if that is not known
    #[arg(long)]
    detailed_exitcode: bool,
    #[command(flatten)]
    run: Run,
}

impl Plan {
    pub fn run(mut self, app: &mut App) -> Result<u8> {
        if self.json {
            self.run.outputs.output = fleetplay_context::settings::Output::PlanJson;
        }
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
            0 if tally.change > 0 => 2,
            0 if tally.may_change > 0 => 3,
            0 | fleetplay_context::INTERRUPTED => code,
            _ => 1,
        })
    }
}
