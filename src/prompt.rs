//! Questions to the person at the terminal.

use std::io::{self, BufRead, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use fleetplay_context::Prompts;
use fleetplay_report::Reporter;
use fleetplay_value::{Error, Result};
use parking_lot::{Mutex, MutexGuard};

pub struct TerminalPrompts {
    reporter: Arc<Reporter>,
    /// Is held by whoever reads the terminal.
    reading: Mutex<()>,
    /// The questions that wait for their turn.
    waiting: AtomicUsize,
}

/// The right to read the terminal.
pub struct Turn<'a> {
    reporter: &'a Reporter,
    _reading: MutexGuard<'a, ()>,
}

impl TerminalPrompts {
    pub fn new(reporter: &Arc<Reporter>) -> Self {
        Self { reporter: reporter.clone(), reading: Mutex::default(), waiting: 0.into() }
    }

    pub fn has_question(&self) -> bool {
        self.waiting.load(Ordering::Relaxed) > 0
    }

    /// `None` while a question is open.
    pub fn try_turn(&self) -> Option<Turn<'_>> {
        Some(Turn { reporter: &self.reporter, _reading: self.reading.try_lock()? })
    }
}

impl Turn<'_> {
    /// Also keeps the status area off the screen.
    pub fn with_screen(self) -> impl Sized {
        (fleetplay_report::hold_status(self.reporter), self)
    }
}

impl Prompts for TerminalPrompts {
    fn has_terminal(&self) -> bool {
        io::stdin().is_terminal()
    }

    fn is_in_foreground(&self) -> bool {
        self.has_terminal() && nix::unistd::tcgetpgrp(io::stdin()).is_ok_and(|group| group == nix::unistd::getpgrp())
    }

    /// Without a terminal the line comes from standard input, so a script can answer.
    fn ask(&self, text: &str, hidden: bool) -> Result<String> {
        self.waiting.fetch_add(1, Ordering::Relaxed);
        let _turn = Turn { reporter: &self.reporter, _reading: self.reading.lock() }.with_screen();
        self.waiting.fetch_sub(1, Ordering::Relaxed);
        let has_terminal = io::stdin().is_terminal() || std::fs::File::open("/dev/tty").is_ok();
        let answer = if hidden && has_terminal { rpassword::prompt_password(text) } else { read_line(text) };
        answer.map_err(|error| Error::new(format!("got no answer to the prompt '{}': {error}", text.trim())))
    }
}

pub fn read_line(text: &str) -> io::Result<String> {
    write!(io::stderr(), "{text}")?;
    let answer = io::stdin().lock().lines().next();
    if answer.is_none() || !io::stdin().is_terminal() {
        writeln!(io::stderr())?;
    }
    answer.unwrap_or_else(|| Err(io::Error::other("the input has ended")))
}
