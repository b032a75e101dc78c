//! `check`.

use std::path::PathBuf;

use clap::Args;
use fleetplay_context::neutralise;
use fleetplay_model::Faults;
use fleetplay_value::Result;

use super::run::{Purpose, Run};
use crate::app::{App, Layers};
use crate::check::Baseline;

#[derive(Args)]
pub struct Check {
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
    /// Also fail for likely mistakes, and for what could not be checked
    #[arg(long)]
    strict: bool,
    /// Accept the findings that this file lists
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// List today's findings in this file, and accept them
    #[arg(long, value_name = "FILE", conflicts_with = "baseline")]
    write_baseline: Option<PathBuf>,
    #[command(flatten)]
    run: Run,
}

impl Check {
    pub fn run(self, app: &mut App) -> Result<u8> {
        let playbooks = self.run.settle(app, Purpose::Check)?.playbooks;
        let Layers { project, modules, python } = app.layers(&playbooks, Faults::Collect(Default::default()));
        let (context, mut findings) = (&app.context, crate::check::playbooks(&project, &modules, &playbooks)?);
        findings.mask_secrets(context);
        findings.accept_commented(context);
        if let Some(file) = &self.write_baseline {
            findings.accept_known(Baseline::write(file, findings.remarks())?);
        }
        if let Some(file) = &self.baseline {
            findings.accept_known(Baseline::read(file)?);
        }
        python.name_unsupported();
        app.print(match self.json {
            true => super::json_text(findings.to_json()),
            false => neutralise(&findings.to_text(app.context.settings.verbosity > 0)).into_owned(),
        })?;
        Ok((findings.has_problems() || self.strict && findings.remarks().next().is_some()).into())
    }
}
