//! `runs`, `show` and `report`: runs that have been recorded.

use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use clap::Args;
use fleetplay_context::duration;
use fleetplay_report::Selection;
use fleetplay_report::journal::{self, Overview};
use fleetplay_value::{Error, Result};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::json;

use crate::app::App;

const LISTED: usize = 20;

#[derive(Args)]
pub struct List {
    /// Every run, and not only the last 20
    #[arg(short, long)]
    all: bool,
    /// Print the list as JSON
    #[arg(long)]
    json: bool,
}

impl List {
    pub fn run(self, app: &mut App) -> Result<u8> {
        let overviews = journal::all()
            .into_iter()
            .rev()
            .filter_map(|(_, folder)| Overview::of(&folder).map_err(|error| app.context.warn(error)).ok());
        let runs: Vec<_> = overviews.take(if self.all { usize::MAX } else { LISTED }).collect();
        app.print(match runs.as_slice() {
            _ if self.json => super::json_text(runs.iter().map(as_json).collect()),
            [] => "No run is recorded.\n".into(),
            _ => table(&runs),
        })
    }
}

fn as_json(Overview { run, state, took, outcome }: &Overview) -> serde_json::Value {
    let mut fields = json!(**run);
    (fields["state"], fields["seconds"]) = (json!(state), json!(took.as_millis() as f64 / 1000.0));
    fields["outcome"] = json!(outcome);
    fields
}

fn table(runs: &[Overview]) -> String {
    let zone = TimeZone::system();
    let row = |Overview { run, state, took, outcome }: &Overview| {
        let started =
            run.time.parse().ok().map(|time: Timestamp| zone.to_datetime(time).strftime("%Y-%m-%d %H:%M").to_string());
        let check = if run.check_mode && run.command != "plan" { " --check" } else { "" };
        vec![
            Some(run.id.clone()),
            started,
            Some(duration(*took)),
            Some((*state).into()),
            outcome.map(|outcome| outcome.hosts.to_string()),
            outcome.map(|outcome| outcome.changed.to_string()),
            outcome.map(|outcome| (outcome.failed + outcome.unreachable).to_string()),
            Some(format!("{} {}{check}", run.command, run.subject)),
        ]
    };
    let headings = ["RUN", "STARTED", "TOOK", "STATE", "HOSTS", "CHANGED", "FAILED", "COMMAND"];
    let headings = headings.map(|heading| Some(heading.to_owned())).to_vec();
    crate::table::columns([headings].into_iter().chain(runs.iter().map(row)).collect())
}

#[derive(Args)]
pub struct Show {
    /// The run's id, or its start or end [default: the latest]
    run: Option<String>,
    /// Only this host; takes * and ?, and may be repeated
    #[arg(long, value_delimiter = ',')]
    host: Vec<String>,
    /// Only the tasks that failed or did not finish
    #[arg(long)]
    failed: bool,
    /// Go on until the run ends
    #[arg(short, long)]
    follow: bool,
}

impl Show {
    pub fn run(self, app: &mut App) -> Result<u8> {
        app.reporter.flush();
        let (_, folder) = journal::find(self.run.as_deref())?;
        let selection = Selection { hosts: self.host, only_failed: self.failed, follows: self.follow };
        fleetplay_report::show(&app.context, journal::read(&folder)?, &selection, || journal::is_running(&folder))
            .map(|()| 0)
    }
}

#[derive(Args)]
pub struct Report {
    /// The run's id, or its start or end [default: the latest]
    run: Option<String>,
    /// Where to write the page; - is standard output [default: fleetplay-RUN.html]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Report {
    pub fn run(self, app: &mut App) -> Result<u8> {
        let (id, folder) = journal::find(self.run.as_deref())?;
        let page = fleetplay_report::html_page(journal::read(&folder)?, Overview::of(&folder)?.state)?;
        let path = self.output.unwrap_or_else(|| format!("fleetplay-{id}.html").into());
        if path.as_os_str() == "-" {
            return app.print(page);
        }
        let file = std::fs::OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(&path);
        let written = file.and_then(|mut file| file.write_all(page.as_bytes()));
        written.map_err(|error| Error::new(format!("cannot write '{}': {error}", path.display())))?;
        app.print(format!("{}\n", path.display()))
    }
}
