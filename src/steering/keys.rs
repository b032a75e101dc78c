//! Enter, in the terminal of a run or one that is attached to it, opens the choices of `steer`.
//!
//! The terminal keeps its mode, so there is nothing to restore. Only a line with nothing on it is read: other
//! lines are typed ahead for the shell, or pasted, and must neither be lost nor be taken for orders.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Parser;
use fleetplay_context::steering::Order;
use fleetplay_context::{Prompts, neutralise};
use fleetplay_value::{Error, Result};
use nix::sys::termios::{FlushArg, tcflush};

use super::socket;
use super::words::Typed;
use crate::prompt::TerminalPrompts;

const LOOK_EVERY: Duration = Duration::from_millis(100);
const CHOICES: &str = "Choices: status | fail HOSTS | skip HOSTS | retry HOSTS | extend HOSTS TIME
         pause | continue | stop [--after batch] | Enter to go back";

#[derive(Parser)]
#[command(name = "steer", no_binary_name = true)]
struct Line {
    #[command(flatten)]
    typed: Typed,
}

pub fn listen(prompts: Arc<TerminalPrompts>, id: String, folder: PathBuf) -> io::Result<()> {
    let watch = move || {
        let mut unread = 0;
        loop {
            std::thread::sleep(LOOK_EVERY);
            let Some(turn) = prompts.try_turn().filter(|_| prompts.is_in_foreground()) else { continue };
            let before = std::mem::replace(&mut unread, rustix::io::ioctl_fionread(io::stdin()).unwrap_or(0));
            if unread == before + 1 {
                let (_turn, _) = (turn.with_screen(), tcflush(io::stdin(), FlushArg::TCIFLUSH));
                unread = 0;
                menu(&prompts, &id, &folder);
            }
        }
    };
    std::thread::Builder::new().name("keys".into()).spawn(watch).map(drop)
}

/// Until an order has been taken, none is given, or the run has a question.
fn menu(prompts: &TerminalPrompts, id: &str, folder: &std::path::Path) {
    let mut order = Ok(Order::default());
    loop {
        let is_last = order.as_ref().is_ok_and(|order| order.action != Order::default().action);
        let answer = order.and_then(|order| socket::send(id, folder, &order));
        let text = match &answer {
            Ok((text, _)) => text.clone(),
            Err(error) => {
                format!("{}{}", error.message(), error.hint().map(|hint| format!("\nhint: {hint}")).unwrap_or_default())
            }
        };
        let _ = writeln!(io::stderr(), "{}", neutralise(&text));
        if is_last && answer.is_ok() {
            return;
        }
        let _ = write!(io::stderr(), "{CHOICES}\nsteer> ");
        while prompts.is_in_foreground() && rustix::io::ioctl_fionread(io::stdin()) == Ok(0) {
            if prompts.has_question() {
                // What has been typed so far is no answer to it.
                let _ = (tcflush(io::stdin(), FlushArg::TCIFLUSH), writeln!(io::stderr()));
                return;
            }
            std::thread::sleep(LOOK_EVERY);
        }
        match crate::prompt::read_line("") {
            Ok(line) if !line.trim().is_empty() => order = parse(&line),
            _ => return,
        }
    }
}

fn parse(line: &str) -> Result<Order> {
    let words = shlex::split(line).ok_or_else(|| Error::new("a quote is not closed"))?;
    let parsed = Line::try_parse_from(words).map_err(|error| Error::new(error.to_string().trim_end()))?;
    Ok(parsed.typed.order())
}
