//! Passwords from prompts, files and scripts.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use clap::Args;
use fleetplay_context::settings::{Config, Settings};
use fleetplay_context::{RunContext, Wait, local_program};
use fleetplay_value::vault::{self, Secret};
use fleetplay_value::{Error, Result, source};

use super::flags;

#[derive(Args)]
pub struct LoginPasswords {
    /// Ask for the password of the login
    #[arg(short = 'k', long, help_heading = "Connection", conflicts_with = "connection_password_file")]
    ask_pass: bool,
    /// Read it from a file or a script; - is standard input
    #[arg(long, alias = "conn-pass-file", value_name = "FILE", help_heading = "Connection")]
    connection_password_file: Option<String>,
    /// Ask for the password of --become
    #[arg(short = 'K', long, help_heading = "Connection", conflicts_with = "become_password_file")]
    ask_become_pass: bool,
    /// Read it from a file or a script; - is standard input
    #[arg(long, alias = "become-pass-file", value_name = "FILE", help_heading = "Connection")]
    become_password_file: Option<String>,
}

impl LoginPasswords {
    pub fn apply(self, settings: &mut Settings, context: &RunContext) -> Result<()> {
        let config = context.config();
        let from_file = |flag: Option<String>, setting| {
            let file = flag.as_deref().or(config.text(setting));
            file.map(|file| login_password(file, context)).transpose()
        };
        let asks_login = self.ask_pass || config.flag("DEFAULT_ASK_PASS");
        let login = match asks_login {
            true => Some(context.prompts.ask("SSH password: ", true)?),
            false => from_file(self.connection_password_file, "CONNECTION_PASSWORD_FILE")?,
        };
        let escalation = match self.ask_become_pass || config.flag("DEFAULT_BECOME_ASK_PASS") {
            true if asks_login => {
                let answer = context.prompts.ask("BECOME password[defaults to SSH password]: ", true)?;
                if answer.is_empty() { login.clone() } else { Some(answer) }
            }
            true => Some(context.prompts.ask("BECOME password: ", true)?),
            false => from_file(self.become_password_file, "BECOME_PASSWORD_FILE")?,
        };
        let to = &mut settings.connection;
        to.password = login.filter(|password| !password.is_empty());
        to.become_password = escalation.filter(|password| !password.is_empty()).or(to.become_password.take());
        for password in to.password.iter().chain(&to.become_password) {
            context.secrets.remember(password);
        }
        Ok(())
    }
}

fn login_password(file: &str, context: &RunContext) -> Result<String> {
    let path = if file == "-" { "/dev/stdin".into() } else { flags::path(file) };
    let password = source::decode(&read_password(&path, &[], context)?, &path)?;
    if password.is_empty() { Err(Error::new(format!("the password from '{file}' is empty"))) } else { Ok(password) }
}

/// What the file holds, or what it prints if it is a program.
fn read_password(path: &Path, arguments: &[&str], context: &RunContext) -> Result<Vec<u8>> {
    if !local_program::is_program(path) {
        return Ok(context.read_bytes(path)?.trim_ascii().to_vec());
    }
    let what = format!("the password script `{}`", path.display());
    let printed = local_program::run(Command::new(path).args(arguments), Wait::here(context, what))?.stdout;
    let is_text = |byte: &u8| !matches!(byte, b'\r' | b'\n');
    let end = printed.iter().rposition(is_text).map_or(0, |last| last + 1);
    Ok(printed[printed.iter().position(is_text).unwrap_or(0)..end].to_vec())
}

#[derive(Args)]
pub struct VaultPasswords {
    /// A vault password as [ID@]FILE, [ID@]SCRIPT or [ID@]prompt; may be repeated
    #[arg(long, global = true, value_name = "ID@SOURCE", help_heading = "Vault")]
    vault_id: Vec<String>,
    /// A file or a script that gives a vault password; may be repeated
    #[arg(long, global = true, alias = "vault-pass-file", value_name = "FILE", help_heading = "Vault")]
    vault_password_file: Vec<String>,
    /// Ask for a vault password
    #[arg(short = 'J', long, global = true, alias = "ask-vault-pass", help_heading = "Vault")]
    #[arg(conflicts_with = "vault_password_file")]
    ask_vault_password: bool,
}

/// Where a vault password comes from.
pub struct Identity {
    id: String,
    /// A path, or `None` for a prompt.
    file: Option<String>,
}

impl Identity {
    /// From `[ID@]SOURCE`.
    pub fn parse(text: &str, config: &Config) -> Self {
        let (id, source) = text.split_once('@').unwrap_or(("", text));
        let mut identity = Self::unnamed(Some(source).filter(|source| *source != "prompt"), config);
        if !id.is_empty() {
            id.clone_into(&mut identity.id);
        }
        identity
    }

    pub fn unnamed(file: Option<&str>, config: &Config) -> Self {
        let id = config.text("DEFAULT_VAULT_IDENTITY").unwrap_or(vault::DEFAULT_ID);
        Self { id: id.to_owned(), file: file.map(str::to_owned) }
    }

    /// A password that `is_new` is asked for twice.
    pub fn secret(&self, is_new: bool, context: &RunContext) -> Result<Secret> {
        let password = match self.file.as_deref().map(flags::path) {
            Some(path) if path.file_stem().is_some_and(|stem| stem.as_bytes().ends_with(b"-client")) => {
                read_password(&path, &["--vault-id", &self.id], context)?
            }
            Some(path) => read_password(&path, &[], context)?,
            None => self.ask(is_new, context)?.trim().into(),
        };
        if password.is_empty() {
            return Err(Error::new("Invalid vault password was provided: it is empty"));
        }
        Ok(Secret { id: self.id.clone(), password })
    }

    fn ask(&self, is_new: bool, context: &RunContext) -> Result<String> {
        let id = if self.id == vault::DEFAULT_ID { String::new() } else { format!(" ({})", self.id) };
        if !is_new {
            return context.prompts.ask(&format!("Vault password{id}: "), true);
        }
        let password = context.prompts.ask(&format!("New Vault password{id}: "), true)?;
        if password != context.prompts.ask(&format!("Confirm New Vault password{id}: "), true)? {
            return Err(Error::new("Passwords do not match"));
        }
        Ok(password)
    }
}

impl VaultPasswords {
    pub fn identities(&self, config: &Config) -> Vec<Identity> {
        let named = config.list("DEFAULT_VAULT_IDENTITY_LIST").into_iter().chain(self.vault_id.iter().cloned());
        let files =
            self.vault_password_file.iter().map(String::as_str).chain(config.text("DEFAULT_VAULT_PASSWORD_FILE"));
        let asks = self.ask_vault_password || config.flag("DEFAULT_ASK_VAULT_PASS");
        let unnamed = files.map(Some).chain(asks.then_some(None)).map(|file| Identity::unnamed(file, config));
        named.map(|text| Identity::parse(&text, config)).chain(unnamed).collect()
    }

    pub fn load(&self, context: &RunContext) -> Result<()> {
        load_secrets(&self.identities(context.config()), false, context).map(drop)
    }
}

/// Makes the passwords known to the run. One that cannot be read is only a warning if another can.
pub fn load_secrets(identities: &[Identity], are_new: bool, context: &RunContext) -> Result<Vec<Secret>> {
    let (mut secrets, mut failures) = (Vec::new(), Vec::new());
    for identity in identities {
        match identity.secret(are_new, context) {
            Ok(secret) => {
                // At once, since the next password's file may be a vault itself.
                context.add_vault_secret(secret.clone());
                secrets.push(secret);
            }
            Err(error) if identity.file.is_none() => return Err(error),
            Err(error) => failures.push(error.during(format!("Error getting vault password file ({})", identity.id))),
        }
    }
    let fatal = if secrets.is_empty() { failures.pop() } else { None };
    for failure in failures {
        context.warn(failure);
    }
    fatal.map_or(Ok(secrets), Err)
}
