//! `check`.

use clap::Args;
use fleetplay_context::neutralise;
use fleetplay_model::Faults;
use fleetplay_value::Result;

use super::run::{Purpose, Run};
use crate::app::{App, Layers};

#[derive(Args)]
pub struct Check {
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    run: Run,
}

impl Check {
    pub fn run(self, app: &mut App) -> Result<u8> {
        let playbooks = self.run.settle(app, Purpose::Check)?.playbooks;
        let Layers { project, modules, python } = app.layers(&playbooks, Faults::Collect(Default::default()));
        let findings = crate::check::playbooks(&project, &modules, &playbooks)?;
        python.name_unsupported();
        app.print(match self.json {
            true => super::json_text(findings.to_json()),
            false => neutralise(&findings.to_text(app.context.settings.verbosity > 0)).into_owned(),
        })?;
        Ok(findings.has_problems().into())
    }
}
