//! The standard streams: the log, the status area under it, and ansible-runner's marks around it.

use std::sync::Arc;
use std::time::Instant;

use fleetplay_context::{Event, RunContext};
use parking_lot::Mutex;

use crate::awx::Runner;
use crate::console::{Console, Options};
use crate::consumer::{Consumer, Masking};
use crate::status::StatusArea;
use crate::style::Style;

/// What the terminal goes by. It is there before the flags are read, to show what goes wrong with them.
#[derive(Clone)]
pub struct TerminalSettings(Arc<Mutex<(RunContext, Style)>>);

impl TerminalSettings {
    pub fn new(context: &RunContext) -> Self {
        Self(Arc::new(Mutex::new((context.clone(), Style::default()))))
    }

    pub fn set(&self, context: &RunContext, style: Style) {
        *self.0.lock() = (context.clone(), style);
    }
}

pub struct Terminal {
    settings: TerminalSettings,
    console: Console,
    status: StatusArea,
    runner: Option<Runner>,
}

impl Terminal {
    pub fn new(settings: &TerminalSettings) -> Self {
        let (context, style) = settings.0.lock().clone();
        let console = Console::new(Options::of(&context, style));
        Self { settings: settings.clone(), console, status: StatusArea::default(), runner: None }
    }

    fn frame(&mut self) {
        if let Some(runner) = &mut self.runner {
            runner.frame(&mut self.console.page);
        }
    }
}

impl Consumer for Terminal {
    fn begin_batch(&mut self) -> Masking {
        let (context, style) = self.settings.0.lock().clone();
        self.console.configure(Options::of(&context, style));
        if self.runner.is_none() {
            self.runner = context.config().runner_artifacts.as_deref().map(Runner::new);
        }
        Masking::for_user(&context.settings, style)
    }

    fn take(&mut self, at: Instant, event: Event) {
        let options = &self.console.options;
        match &mut self.runner {
            Some(runner) => runner.hear(at, &event, options.style),
            None => self.status.take(at, &event, &options.context),
        }
        self.console.show(at, event);
        self.frame();
        if self.console.page.is_full() {
            self.status.erase(&mut self.console.page);
            self.console.page.write_out();
        }
    }

    fn write_out(&mut self, now: Instant, is_flush: bool) {
        self.console.tick(now);
        if is_flush {
            self.console.release_gathered();
        }
        self.frame();
        self.status.draw(now, &mut self.console.page);
        self.console.page.write_out();
    }

    fn has_timers(&self) -> bool {
        self.console.has_timers() || self.status.has_timers()
    }
}
