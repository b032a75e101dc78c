//! Questions to the person at the terminal.

use std::io::{self, BufRead, IsTerminal, Write};
use std::sync::Arc;

use fleetplay_context::Prompts;
use fleetplay_report::Reporter;
use fleetplay_value::{Error, Result};

pub struct TerminalPrompts(pub Arc<Reporter>);

impl Prompts for TerminalPrompts {
    fn has_terminal(&self) -> bool {
        io::stdin().is_terminal()
    }

    fn is_in_foreground(&self) -> bool {
        self.has_terminal() && nix::unistd::tcgetpgrp(io::stdin()).is_ok_and(|group| group == nix::unistd::getpgrp())
    }

    /// Without a terminal the line comes from standard input, so a script can answer.
    fn ask(&self, text: &str, hidden: bool) -> Result<String> {
        let _held = fleetplay_report::hold_status(&self.0);
        let has_terminal = io::stdin().is_terminal() || std::fs::File::open("/dev/tty").is_ok();
        let answer = if hidden && has_terminal { rpassword::prompt_password(text) } else { read_line(text) };
        answer.map_err(|error| Error::new(format!("got no answer to the prompt '{}': {error}", text.trim())))
    }
}

fn read_line(text: &str) -> io::Result<String> {
    write!(io::stderr(), "{text}")?;
    let answer = io::stdin().lock().lines().next();
    if answer.is_none() || !io::stdin().is_terminal() {
        writeln!(io::stderr())?;
    }
    answer.unwrap_or_else(|| Err(io::Error::other("the input has ended")))
}
