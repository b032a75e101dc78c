//! Runs git so that it can never ask a question.

use std::io::Write;
use std::path::{Path, PathBuf};

use fleetplay_http::masked;

use crate::builtin::files::attributes::text;
use crate::builtin::files::paths::resolve;
use crate::builtin::files::scratch::Private;
use crate::module::{Args, Command, Context, Failure, Output, Result};

pub struct Git<'a> {
    context: &'a Context,
    program: String,
    env: Vec<(String, String)>,
    folder: PathBuf,
    _ssh_wrapper: Option<Private>,
}

impl<'a> Git<'a> {
    pub fn new(context: &'a Context, args: &Args, folder: &Path) -> Result<Self> {
        let program = args.given("executable").map(String::from).or_else(|| Some(text(&context.which("git")?)));
        let program = program.ok_or_else(|| Failure::not_installed("Failed to find required executable \"git\""))?;
        let mut env = vec![("GIT_TERMINAL_PROMPT".into(), "0".into()), ("LC_ALL".into(), "C".into())];
        // Otherwise even `status` writes the index, which check mode must leave alone.
        env.push(("GIT_OPTIONAL_LOCKS".into(), "0".into()));
        // Otherwise git takes a damaged checkout for a part of the repository around it, and changes that one.
        env.extend(resolve(folder).parent().map(|above| ("GIT_CEILING_DIRECTORIES".into(), text(above))));
        let mut git = Self { context, program, env, folder: folder.into(), _ssh_wrapper: None };
        if let Some(command) = ssh_command(args) {
            git.use_ssh(command)?;
        }
        Ok(git)
    }

    /// Before version 2.3 git ignores GIT_SSH_COMMAND, and takes only a program without arguments.
    fn use_ssh(&mut self, command: String) -> Result<()> {
        let version = self.ask(&["--version"])?;
        if !["1.", "2.0.", "2.1.", "2.2."].iter().any(|old| version.starts_with(&format!("git version {old}"))) {
            self.env.push(("GIT_SSH_COMMAND".into(), command));
            return Ok(());
        }
        let wrapper = Private::new("wrapper", "ssh".as_ref(), true, |file| {
            writeln!(file, "#!/bin/sh\n{command} \"$@\"").map_err(Failure::during("writing"))
        })?;
        self.env.push(("GIT_SSH".into(), text(&wrapper.path)));
        self._ssh_wrapper = Some(wrapper);
        Ok(())
    }

    pub fn output(&self, words: &[&str]) -> Result<Output> {
        self.run(words, self.folder.is_dir(), false)
    }

    /// For what only reads.
    pub fn ask(&self, words: &[&str]) -> Result<String> {
        Ok(self.output(words)?.stdout.trim_end().into())
    }

    /// Check mode leaves it out.
    pub fn change(&self, words: &[&str]) -> Result<()> {
        if self.context.check_mode { Ok(()) } else { self.run(words, true, true).map(drop) }
    }

    pub fn clone_with(&self, options: &[String]) -> Result<()> {
        let words: Vec<&str> = ["clone"].into_iter().chain(options.iter().map(String::as_str)).collect();
        self.run(&words, false, true).map(drop)
    }

    fn run(&self, words: &[&str], inside: bool, live: bool) -> Result<Output> {
        let command = Command::new([self.program.as_str()].iter().chain(words));
        let cwd = inside.then(|| self.folder.clone());
        let output = self.context.run(&Command { env: self.env.clone(), cwd, live, ..command })?;
        if output.rc == 0 {
            return Ok(output);
        }
        let shown = words.iter().map(|word| masked(word)).collect::<Vec<_>>().join(" ");
        let failure = Failure::new(output.stderr.trim_end()).with("cmd", format!("{} {shown}", self.program));
        Err(failure.with("rc", output.rc).with("stdout", output.stdout).with("stderr", output.stderr))
    }
}

/// `None` if the task has no wishes, so that the user's own `core.sshCommand` counts. Without a terminal, ssh cannot ask.
fn ssh_command(args: &Args) -> Option<String> {
    let quote = |word: &str| fleetplay_pycompat::shlex::join_words([word]);
    let options: Vec<String> = [
        args.given("ssh_opts").map(String::from),
        args.flag("accept_hostkey").then(|| "-o StrictHostKeyChecking=no".into()),
        args.flag("accept_newhostkey").then(|| "-o StrictHostKeyChecking=accept-new".into()),
        args.given("key_file").map(|key| format!("-i {} -o IdentitiesOnly=yes", quote(key))),
    ]
    .into_iter()
    .flatten()
    .collect();
    let ssh = std::env::var("GIT_SSH_COMMAND").or_else(|_| std::env::var("GIT_SSH").map(|program| quote(&program)));
    (!options.is_empty()).then(|| format!("{} {} -o BatchMode=yes", ssh.as_deref().unwrap_or("ssh"), options.join(" ")))
}
