//! The saved plans that have been applied from this machine. Commands leave no trace by which a plan could tell.

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use fleetplay_context::RunContext;
use fleetplay_report::journal;
use fleetplay_value::{Error, Result};

use super::saved_plan::SavedPlan;

/// It holds the id of the run.
fn note_of(plan: &SavedPlan) -> Option<PathBuf> {
    Some(journal::runs_folder().ok()?.with_file_name("applied").join(plan.id()))
}

pub fn refuse_if_applied(plan: &SavedPlan) -> Result<()> {
    let Some(run) = note_of(plan).and_then(|note| std::fs::read_to_string(note).ok()) else { return Ok(()) };
    Err(Error::new(format!("this plan has been applied by the run {}, so nothing was run", run.trim()))
        .with_hint("make a new plan, which lists what is left"))
}

/// Of two runs that start together, one fails here.
pub fn claim(context: &RunContext, plan: &SavedPlan, run: Option<&str>) -> Result<()> {
    let create = |(note, run): (PathBuf, &str)| {
        DirBuilder::new().recursive(true).mode(0o700).create(note.parent().unwrap_or(&note))?;
        writeln!(File::create_new(note)?, "{run}")
    };
    let why = match note_of(plan).zip(run).map(create) {
        Some(Ok(())) => return Ok(()),
        Some(Err(error)) if error.kind() == io::ErrorKind::AlreadyExists => {
            refuse_if_applied(plan).map(|()| error.to_string())?
        }
        Some(Err(error)) => error.to_string(),
        None => "the run is not recorded".into(),
    };
    context.warn(Error::new(format!("nothing will keep this plan from being applied again: {why}")));
    Ok(())
}
