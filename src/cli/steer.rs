//! `attach` and `steer`: a run that is under way, from another terminal.

use std::path::{Path, PathBuf};

use clap::Args;
use fleetplay_context::{INTERRUPTED, neutralise};
use fleetplay_report::{Style, journal};
use fleetplay_value::{Error, Result};

use crate::app::App;
use crate::signals;
use crate::steering::socket;
use crate::steering::words::Typed;

#[derive(Args)]
pub struct Steer {
    /// The run's id, or its start or end [default: this folder's]
    #[arg(long, global = true)]
    run: Option<String>,
    #[command(flatten)]
    typed: Typed,
}

impl Steer {
    pub fn run(self, app: &mut App) -> Result<u8> {
        let (id, folder) = find(self.run.as_deref(), "--run RUN")?;
        let run = journal::read(&folder)?.run;
        if std::env::current_dir().is_ok_and(|here| here != Path::new(&run.folder)) {
            eprintln!("{}", neutralise(&format!("The run {id} is of {} in {}.", run.subject, run.folder)));
        }
        let wants_json = self.typed.wants_json();
        let (text, mut json) = socket::send(&id, &folder, &self.typed.order())?;
        if !wants_json {
            return app.print(format!("{}\n", neutralise(&text)));
        }
        json["run"] = id.into();
        app.print(super::json_text(json))
    }
}

#[derive(Args)]
pub struct Attach {
    /// The run's id, or its start or end [default: this folder's]
    run: Option<String>,
}

impl Attach {
    pub fn run(self, app: &mut App) -> Result<u8> {
        let (id, folder) = find(self.run.as_deref(), "its id")?;
        let (reader, mut settings) = (journal::read(&folder)?, app.settings());
        (settings.verbosity, settings.check) = (reader.run.verbosity, reader.run.check_mode);
        settings.display.is_replay = true;
        app.settle(settings);
        app.set_style(Style::of_command(&reader.run.command));
        signals::listen(&app.context, None);
        if reader.run.steerable {
            app.listen_for_keys(&id, &folder);
        }
        if let Some(code) =
            fleetplay_report::attach(&app.context, &app.reporter, reader, || journal::is_running(&folder))?
        {
            return Ok(code);
        }
        // For good, since no event of the run will take the area away.
        std::mem::forget(fleetplay_report::hold_status(&app.reporter));
        if !app.context.is_stopping() {
            let error = Error::new(format!("the run {id} was killed, or could no longer be recorded"));
            return Err(error.with_hint(format!("`fleetplay resume {id}` goes on with it")));
        }
        app.context.warn(Error::new(format!("the run goes on; `fleetplay attach {id}` comes back to it")));
        Ok(INTERRUPTED)
    }
}

/// This folder's run that is under way, or else its latest. Another folder's only if nothing ever ran here.
fn find(wanted: Option<&str>, way: &str) -> Result<(String, PathBuf)> {
    if wanted.is_some() {
        return journal::find(wanted);
    }
    let (all, here) = (journal::all(), std::env::current_dir().unwrap_or_default());
    let is_own = |(_, folder): &&(String, PathBuf)| {
        journal::read(folder).is_ok_and(|reader| Path::new(&reader.run.folder) == here)
    };
    let (own, others): (Vec<_>, Vec<_>) =
        all.iter().filter(|(_, folder)| journal::is_running(folder)).partition(is_own);
    let latest = all.iter().rev().find(is_own).filter(|_| own.is_empty());
    match (latest, if own.is_empty() { &others[..] } else { &own[..] }) {
        (Some(run), _) | (None, &[run]) => Ok(run.clone()),
        (None, []) => journal::find(None),
        (None, several) => {
            let ids: Vec<_> = several.iter().map(|(id, _)| id.as_str()).collect();
            Err(Error::new(format!("several runs are under way: {}", ids.join(", ")))
                .with_hint(format!("name one with {way}")))
        }
    }
}
