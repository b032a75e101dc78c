//! `why`.

use std::path::PathBuf;

use clap::Args;
use fleetplay_context::neutralise;
use fleetplay_model::{Faults, World};
use fleetplay_report::Style;
use fleetplay_value::Result;

use super::extra_vars;
use super::flags::{self, Loading, Running};
use crate::app::App;
use crate::why::Question;

#[derive(Args)]
pub struct Why {
    host: String,
    /// Its name, or a path into it such as db.port
    variable: String,
    /// Without it, only the inventory and -e count
    playbook: Option<PathBuf>,
    /// Where to look for group_vars and host_vars, when no playbook is named
    #[arg(long, value_name = "FOLDER", conflicts_with = "playbook")]
    playbook_dir: Option<String>,
    #[command(flatten)]
    loading: Loading,
    #[command(flatten)]
    running: Running,
}

impl Why {
    pub fn run(self, app: &mut App) -> Result<u8> {
        let mut settings = self.running.settings(app, false)?;
        settings.playbook_dir = self.playbook_dir.as_deref().map(flags::path).or(settings.playbook_dir);
        let typed = self.loading.extra_vars.clone();
        self.loading.settle(settings, Style::FailuresOnly, app)?;
        // A pipe has been read, and gives nothing a second time.
        let extra: Vec<_> = typed.iter().filter_map(|typed| extra_vars::parse(&app.context, typed).ok()).collect();
        // A module that is not installed is no reason to keep the answer back.
        let project = app.layers(self.playbook.as_slice(), Faults::Collect(Default::default())).project;

        let question =
            Question::new(&project.empty_scope(), &self.host, &self.variable, self.playbook.as_deref(), &extra)?;
        let answer = crate::why::answer(&World::load(&project)?, &question);
        for fault in project.faults.take() {
            app.context.warn(fault.during("this is left out"));
        }
        let (answer, context) = (answer?, &app.context);
        let answer = if context.settings.display.show_secrets { answer.into() } else { context.secrets.mask(&answer) };
        app.print(neutralise(&answer).as_bytes())
    }
}
