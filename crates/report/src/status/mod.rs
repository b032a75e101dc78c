//! The status area under the log on a terminal.
//!
//! The cursor rests at the area's top, so one "erase below" removes it however a resize has rewrapped its lines.

mod layout;
mod progress;
mod suspend;

use std::io::IsTerminal;
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use fleetplay_context::settings::Output;
use fleetplay_context::settings::Settings;
use fleetplay_context::{Event, RunContext};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use crate::page::{Channel, Page, terminal_size, write_all};
use crate::reporter::Reporter;
use progress::Progress;

/// Erases from the second column: from the screen's first cell, tmux would move the area into the scrollback.
const ERASE: &str = "\r\x1b[K\x1b[C\x1b[J\r";
const NO_WRAP: &str = "\x1b[?7l";
const WRAP: &str = "\x1b[?7h";
const REFRESH: Duration = Duration::from_millis(90);
/// A run that is over sooner shows none.
const DELAY: Duration = Duration::from_millis(500);

// A process has one terminal, and a signal handler must reach these.
static IS_DRAWN: AtomicBool = AtomicBool::new(false);
static HOLDS: AtomicUsize = AtomicUsize::new(0);

/// Keeps the area off the screen while somebody else uses the terminal.
pub struct Hold;

pub fn hold(reporter: &Reporter) -> Hold {
    HOLDS.fetch_add(1, Ordering::SeqCst);
    reporter.flush();
    Hold
}

impl Drop for Hold {
    fn drop(&mut self) {
        HOLDS.fetch_sub(1, Ordering::SeqCst);
    }
}

/// For a process that leaves at once, and so cannot wait for a blocked terminal.
pub fn abandon() {
    HOLDS.fetch_add(1, Ordering::SeqCst);
    let stdout = std::io::stdout();
    let is_ready = poll(&mut [PollFd::new(stdout.as_fd(), PollFlags::POLLOUT)], PollTimeout::ZERO) == Ok(1);
    if is_ready && IS_DRAWN.load(Ordering::SeqCst) {
        write_all(stdout.as_fd(), ERASE.as_bytes());
    }
}

#[derive(Default)]
pub struct StatusArea {
    /// From the start of a run that has a terminal.
    progress: Option<Progress>,
    /// As it was last drawn, and when it was laid out.
    frame: String,
    laid_out: Option<Instant>,
}

impl StatusArea {
    pub fn take(&mut self, at: Instant, event: &Event, context: &RunContext) {
        match event {
            Event::RunStarted(run) if is_wanted(&context.settings) => {
                suspend::erase_before_stopping();
                let takes_keys = run.steerable && takes_keys(&context.settings);
                self.progress = Some(Progress { takes_keys, ..Progress::new(at, context) });
            }
            Event::RunEnded { .. } => self.progress = None,
            _ if let Some(progress) = &mut self.progress => progress.take(at, event),
            _ => {}
        }
    }

    pub fn has_timers(&self) -> bool {
        self.progress.is_some()
    }

    /// Makes way for the page's text.
    pub fn erase(&mut self, page: &mut Page) {
        if IS_DRAWN.swap(false, Ordering::SeqCst) {
            page.prepend(ERASE);
        }
    }

    /// Puts the area under the page's text.
    pub fn draw(&mut self, now: Instant, page: &mut Page) {
        let is_free = HOLDS.load(Ordering::SeqCst) == 0;
        let Some(progress) = self.progress.as_ref().filter(|progress| is_free && progress.is_in_play()) else {
            return self.erase(page);
        };
        let mut has_changed = false;
        if self.laid_out.is_none_or(|last| now >= last + REFRESH) {
            let size = if now >= progress.began + DELAY && is_in_foreground() { terminal_size() } else { None };
            let frame = size.map(|size| frame(progress, now, size, page.colored)).unwrap_or_default();
            has_changed = frame != self.frame;
            (self.frame, self.laid_out) = (frame, Some(now));
        }
        if has_changed || !page.runs.is_empty() || !IS_DRAWN.load(Ordering::SeqCst) {
            self.erase(page);
            if !self.frame.is_empty() {
                page.run(Channel::Out).push_str(&self.frame);
                IS_DRAWN.store(true, Ordering::SeqCst);
            }
        }
    }
}

fn frame(progress: &Progress, now: Instant, (columns, rows): (usize, usize), colored: bool) -> String {
    let lines = layout::lines(progress, now, columns, rows);
    if lines.is_empty() {
        return String::new();
    }
    let mut page = Page { colored, ..Page::default() };
    // Terminals differ on how wide some letters are, and a line that wrapped would leave the cursor in the wrong place.
    page.run(Channel::Out).push_str(NO_WRAP);
    for line in &lines {
        page.run(Channel::Out).push('\n');
        for (color, text) in line {
            page.span(Channel::Out, *color, text);
        }
    }
    format!("{}{WRAP}\x1b[{}A\r", page.run(Channel::Out), lines.len())
}

/// Whether somebody both sees the run and can type to it.
pub fn takes_keys(settings: &Settings) -> bool {
    is_wanted(settings) && std::io::stdin().is_terminal()
}

fn is_wanted(settings: &Settings) -> bool {
    let variable = |name| std::env::var(name).unwrap_or_default();
    settings.display.output == Output::Auto
        && !settings.detach
        && std::io::stdout().is_terminal()
        && !matches!(variable("TERM").as_str(), "" | "dumb")
        && matches!(variable("CI").as_str(), "" | "0" | "false")
}

fn is_in_foreground() -> bool {
    nix::unistd::tcgetpgrp(std::io::stdout()).is_ok_and(|group| group == nix::unistd::getpgrp())
}
