//! Runs the system's own programs, in a language in which their output can be read.

use std::path::PathBuf;

use fleetplay_wire::Stream;

use super::read;
use crate::module::{Command, Context, Failure, Outcome, Output, Result};

pub struct Tool<'a> {
    context: &'a Context,
    pub command: Command,
}

/// Where Ansible calls a library we run a program, which a task's own PATH must not hide.
pub fn find(context: &Context, program: &str) -> Option<PathBuf> {
    let in_folder = |folder: &str| context.which(PathBuf::from(folder).join(program).to_str()?);
    context.which(program).or_else(|| ["/usr/bin", "/bin"].into_iter().find_map(in_folder))
}

impl<'a> Tool<'a> {
    pub fn new(context: &'a Context, program: &str) -> Result<Self> {
        let missing =
            || Failure::not_installed(format!("Failed to find required executable \"{program}\" on the host's PATH"));
        let path = find(context, program).ok_or_else(missing)?;
        let installed = |name: &&str| read::exists(format!("/usr/lib/locale/{name}"));
        let locale = ["C.utf8", "C.UTF-8"].into_iter().find(installed).unwrap_or("C");
        let tool = Self { context, command: Command::new([path.to_string_lossy()]) };
        Ok(["LANG", "LC_ALL", "LANGUAGE"].into_iter().fold(tool, |tool, name| tool.env(name, locale)))
    }

    pub fn arg(self, word: impl AsRef<str>) -> Self {
        self.args([word])
    }

    pub fn args(mut self, words: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.command.argv.extend(words.into_iter().map(|word| word.as_ref().to_owned()));
        self
    }

    pub fn flag(self, flag: &str, wanted: bool) -> Self {
        self.args(wanted.then_some(flag))
    }

    pub fn option(self, flag: &str, value: Option<impl ToString>) -> Self {
        self.args(value.into_iter().flat_map(|value| [flag.to_owned(), value.to_string()]))
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.command.env.push((name.into(), value.into()));
        self
    }

    pub fn input(mut self, data: impl Into<Vec<u8>>) -> Self {
        self.command.stdin = Some(data.into());
        self
    }

    /// For a question whose answer can be done without.
    pub fn within(mut self, seconds: u64) -> Self {
        self.command.timeout = Some(std::time::Duration::from_secs(seconds));
        self
    }

    /// The user sees the output as it comes.
    pub fn live(mut self) -> Self {
        self.command.live = true;
        self
    }

    /// Live, and never cut short by a default limit. A simulation needs neither.
    pub fn transaction(mut self) -> Self {
        self.command.live = !self.context.check_mode;
        self.command.transaction = !self.context.check_mode;
        self
    }

    /// Runs it, whatever its exit code.
    pub fn ask(&self) -> Result<Output> {
        self.context.run(&self.command)
    }

    /// As `ask`, and also gives the standard output byte for byte.
    pub fn ask_bytes(&self) -> Result<(Output, Vec<u8>)> {
        let mut bytes = Vec::new();
        let output = self.context.run_watching(&self.command, &mut |stream, data| {
            if stream == Stream::Stdout {
                bytes.extend(data);
            }
        })?;
        Ok((output, bytes))
    }

    /// Runs it, and fails with its complaint unless it succeeds.
    pub fn run(&self) -> Result<Output> {
        let output = self.ask()?;
        if output.rc == 0 { Ok(output) } else { Err(self.failure(&output)) }
    }

    pub fn failure(&self, output: &Output) -> Failure {
        let silent = format!("`{}` failed with exit code {}", self.line(), output.rc);
        failure(complaint(output).unwrap_or(&silent), output).with("cmd", self.line())
    }

    pub fn line(&self) -> String {
        self.command.argv.join(" ")
    }
}

pub fn complaint(output: &Output) -> Option<&str> {
    [&output.stderr, &output.stdout].into_iter().map(String::as_str).find(|text| !text.trim().is_empty())
}

pub fn failure(message: impl Into<String>, output: &Output) -> Failure {
    with_output(Outcome::unchanged(), output).with("rc", output.rc).fail(message)
}

pub fn with_output(outcome: Outcome, output: &Output) -> Outcome {
    outcome.with("stdout", output.stdout.as_str()).with("stderr", output.stderr.as_str())
}

/// Refuses a name that a program would take for an option.
pub fn operand(name: &str) -> Result<&str> {
    if name.starts_with('-') { Err(Failure::new(format!("a name cannot start with a dash: {name}"))) } else { Ok(name) }
}
