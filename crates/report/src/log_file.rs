//! `log_path`: what is printed, added to a file in the form of Ansible's log.

use std::fmt::Write as _;
use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;

use fleetplay_context::RunContext;
use fleetplay_value::Error;

pub struct LogFile {
    context: RunContext,
    path: String,
    /// Opened for the first entry.
    file: Option<io::Result<File>>,
    /// What stands between an entry's time and its level.
    process: String,
    /// The entry so far.
    pub begun: String,
    entries: String,
}

impl LogFile {
    pub fn of(context: &RunContext) -> Option<Self> {
        let path = context.config().text("DEFAULT_LOG_PATH")?.to_owned();
        let user = ["LOGNAME", "USER"].iter().find_map(|name| std::env::var(name).ok());
        let user = user.unwrap_or_else(|| nix::unistd::getuid().to_string());
        let process = format!("p={} u={user} n=ansible", std::process::id());
        Some(Self { context: context.clone(), path, file: None, process, begun: String::new(), entries: String::new() })
    }

    pub fn end_entry(&mut self, level: &str) {
        let text = std::mem::take(&mut self.begun);
        // Also under --show-secrets, which is for the screen.
        let text = self.context.secrets.mask(text.trim_start_matches('\n'));
        if !text.is_empty() {
            let time = jiff::ZonedDateTime::now().strftime("%Y-%m-%d %H:%M:%S,%3f");
            let _ = writeln!(self.entries, "{time} {} {level}| {text}", self.process);
        }
    }

    pub fn write_out(&mut self) {
        let entries = std::mem::take(&mut self.entries);
        if entries.is_empty() || matches!(self.file, Some(Err(_))) {
            return;
        }
        // Without a reader, a named pipe would hold the terminal up for ever.
        let open = || OpenOptions::new().append(true).create(true).custom_flags(libc::O_NONBLOCK).open(&self.path);
        let file = self.file.take().unwrap_or_else(open);
        if let Err(error) =
            self.file.insert(file.and_then(|mut file| file.write_all(entries.as_bytes()).map(|()| file)))
        {
            let warning = Error::new(format!("cannot write the log {}: {error}", self.path));
            self.context.warn_by_name(
                "log_path",
                warning.at(self.context.config().origin("DEFAULT_LOG_PATH").filter(|at| at.line > 0)),
            );
        }
    }
}
