//! Joins a run's callback plugins to its events and its terminal.

use std::sync::Arc;
use std::time::Instant;

use fleetplay_context::settings::NativeCallbacks;
use fleetplay_context::{Event, RunContext};
use fleetplay_model::Playbook;
use fleetplay_python::{CallbackFeed, Callbacks, Python};
use fleetplay_report::{Consumer, Reporter, Style, TerminalSettings};
use fleetplay_value::{Map, Result};

/// The console of one command.
pub struct Screen {
    pub context: RunContext,
    pub reporter: Arc<Reporter>,
    pub terminal: TerminalSettings,
    pub style: Style,
}

/// Masked as for the journal, since plugins store and send on what they get.
struct Feed(CallbackFeed);

impl Consumer for Feed {
    fn take(&mut self, _: Instant, event: Event) {
        self.0.take(&event);
    }
}

/// Starts the callbacks that the settings ask for. A plan, and commands that print data, have none.
pub fn start(screen: Screen, python: &Python, playbooks: &[Playbook], ad_hoc: Option<&Map>) -> Result<Option<Running>> {
    let Screen { context, reporter, terminal, style } = screen;
    if context.settings.plan || !matches!(style, Style::Playbook | Style::Adhoc) {
        return Ok(None);
    }
    let set_console = move |callbacks: NativeCallbacks| {
        let mut settings = context.settings.clone();
        settings.display.callbacks = callbacks;
        terminal.set(&context.with_settings(settings), style);
    };
    let Some((callbacks, feed)) = python.start_callbacks(playbooks, ad_hoc, Arc::new(set_console)) else {
        return Ok(None);
    };
    reporter.attach(Feed(feed))?;
    Ok(Some(Running { callbacks, reporter }))
}

pub struct Running {
    callbacks: Callbacks,
    reporter: Arc<Reporter>,
}

impl Running {
    pub fn finish(self) {
        self.reporter.flush();
        self.callbacks.finish();
    }
}
