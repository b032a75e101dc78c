//! Where a run's events go, besides the journal.

use clap::Args;
use fleetplay_context::settings::{Output, Settings};
use fleetplay_value::{Error, ErrorKind, Result};

use super::flags;

#[derive(Args)]
pub struct Outputs {
    /// What standard output carries
    #[arg(long, value_name = "FORM", default_value = "auto")]
    pub output: Output,
    /// Also write each task's result on each host to this file, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<String>,
}

impl Outputs {
    /// `runs` is false for a listing or a check.
    pub fn apply(&self, settings: &mut Settings, runs: bool) -> Result<()> {
        if !runs
            && (self.junit.is_some() || matches!(self.output, Output::Json | Output::PlanJson | Output::PlanMarkdown))
        {
            return Err(Error::of(
                ErrorKind::Options,
                "nothing is run, so there are no results to give as JSON or JUnit",
            ));
        }
        settings.display.output = self.output;
        settings.display.junit = self.junit.as_deref().map(flags::path);
        Ok(())
    }
}
