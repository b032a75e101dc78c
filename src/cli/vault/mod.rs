//! `vault`: encrypting and decrypting files and values.

mod editor;
mod files;

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use clap::{ArgAction, Args, Subcommand};
use fleetplay_context::settings::Config;
use fleetplay_report::Style;
use fleetplay_value::vault::{self, Secret};
use fleetplay_value::{Error, ErrorKind, Result, Value};

use super::passwords::{Identity, VaultPasswords, load_secrets};
use crate::app::App;
use files::STANDARD_STREAM;

#[derive(Args)]
pub struct Vault {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    passwords: VaultPasswords,
    /// The id of the password to encrypt with, when there are several
    #[arg(long, global = true, value_name = "ID", help_heading = "Vault")]
    encrypt_vault_id: Option<String>,
    #[arg(short, long, global = true, hide = true, action = ArgAction::Count)]
    verbose: u8,
}

#[derive(Subcommand)]
enum Action {
    /// Write a new encrypted file in your editor
    Create {
        file: PathBuf,
        /// Start the editor even without a terminal
        #[arg(long)]
        skip_tty_check: bool,
    },
    /// Change encrypted files in your editor
    Edit {
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
    /// Print what encrypted files hold
    View {
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
    /// Encrypt files in place
    Encrypt(Conversion),
    /// Decrypt files in place
    Decrypt(Conversion),
    /// Encrypt values, to paste into YAML
    #[command(name = "encrypt_string", alias = "encrypt-string")]
    EncryptString(Strings),
    /// Change the password of encrypted files
    Rekey(Rekey),
}

#[derive(Args)]
struct Conversion {
    /// Without any, standard input is converted to standard output
    #[arg(default_value = STANDARD_STREAM)]
    files: Vec<PathBuf>,
    /// Write here in place of the file; - is standard output
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Args)]
struct Strings {
    /// Without any, or for -, the value is read from standard input
    values: Vec<String>,
    /// The variable's name, once for each value
    #[arg(short, long)]
    name: Vec<String>,
    /// The variable's name for the value from standard input
    #[arg(long, value_name = "NAME")]
    stdin_name: Option<String>,
    /// Ask for a name and a value
    #[arg(short, long, conflicts_with = "stdin_name")]
    prompt: bool,
    /// With --prompt, show the value as it is typed
    #[arg(long)]
    show_input: bool,
    /// Write to this file
    #[arg(long, value_name = "FILE", default_value = STANDARD_STREAM, hide_default_value = true)]
    output: PathBuf,
}

#[derive(Args)]
struct Rekey {
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The new password as [ID@]FILE, [ID@]SCRIPT or [ID@]prompt
    #[arg(long, value_name = "ID@SOURCE", conflicts_with = "new_vault_password_file")]
    new_vault_id: Option<String>,
    /// A file or a script that gives the new password
    #[arg(long, value_name = "FILE")]
    new_vault_password_file: Option<String>,
}

impl Vault {
    pub fn run(self, app: &mut App) -> Result<u8> {
        app.set_style(Style::FailuresOnly);
        let (app, config) = (&*app, app.context.config());
        let mut identities = self.passwords.identities(config);
        if identities.is_empty() {
            identities.push(Identity::unnamed(None, config));
        }
        let encrypts = matches!(self.action, Action::Create { .. } | Action::Encrypt(_) | Action::EncryptString(_));
        let secrets = load_secrets(&identities, encrypts, &app.context)?;
        let wanted_id = self.encrypt_vault_id.as_deref().or(config.text("DEFAULT_VAULT_ENCRYPT_IDENTITY"));
        let chosen = || choose(&secrets, wanted_id);
        match &self.action {
            Action::Create { file, skip_tty_check } => create(app, file, *skip_tty_check, chosen()?)?,
            Action::Edit { files } => {
                let secret = self.encrypt_vault_id.is_some().then(chosen).transpose()?;
                files.iter().try_for_each(|file| edit(app, file, secret))?;
            }
            Action::View { files } => files.iter().try_for_each(|file| view(app, file))?,
            Action::Encrypt(conversion) => {
                let secret = chosen()?;
                conversion.apply(app, "Encryption", |file| Ok(seal(app, &files::read_plain(file)?, secret).into()))?;
            }
            Action::Decrypt(conversion) => {
                conversion.apply(app, "Decryption", |file| Ok(files::unlock(app, file)?.plain))?
            }
            Action::EncryptString(strings) => strings.encrypt(app, chosen()?)?,
            Action::Rekey(rekey) => {
                let known = self.encrypt_vault_id.is_some().then(chosen).and_then(Result::ok);
                rekey.apply(app, known, config)?;
            }
        }
        Ok(0)
    }
}

fn choose<'a>(secrets: &'a [Secret], wanted_id: Option<&str>) -> Result<&'a Secret> {
    let ids: Value = secrets.iter().map(|secret| secret.id.as_str()).collect();
    match (wanted_id, secrets) {
        (Some(id), _) => secrets.iter().find(|secret| secret.id == id).ok_or_else(|| {
            Error::new(format!("Did not find a match for --encrypt-vault-id={id} in the known vault-ids {ids}"))
        }),
        (None, [only]) => Ok(only),
        (None, _) => Err(Error::of(ErrorKind::Options, format!("the vault ids {ids} could all be used to encrypt"))
            .with_hint("choose one with --encrypt-vault-id")),
    }
}

fn seal(app: &App, plain: &[u8], secret: &Secret) -> String {
    let salt = app.context.config().text("VAULT_ENCRYPT_SALT").map(str::as_bytes);
    vault::encrypt(plain, &secret.password, Some(&secret.id), salt)
}

/// For a person; a script gets nothing but the data.
fn announce(work: &str) {
    if std::io::stdout().is_terminal() {
        eprintln!("{work} successful");
    }
}

fn create(app: &App, file: &Path, skip_tty_check: bool, secret: &Secret) -> Result<()> {
    if file.exists() {
        return Err(Error::new(format!("'{}' exists already", file.display())).with_hint("use `edit` to change it"));
    }
    if !skip_tty_check && !std::io::stdout().is_terminal() {
        let refusal = Error::of(ErrorKind::Options, "not a tty, editor cannot be opened");
        return Err(refusal.with_hint("if your editor needs no terminal, give --skip-tty-check"));
    }
    if let Some(folder) = file.parent() {
        std::fs::create_dir_all(folder).map_err(|error| files::unwritable(file, &error))?;
    }
    files::write(app, file, seal(app, &editor::edit(app, b"", file)?, secret).as_bytes())
}

/// Without `secret` the file keeps its password and its id, and is left alone if nothing changed.
fn edit(app: &App, file: &Path, secret: Option<&Secret>) -> Result<()> {
    let before = files::unlock(app, file)?;
    let after = editor::edit(app, &before.plain, file)?;
    if after == before.plain && secret.is_none() {
        return Ok(());
    }
    let same = Secret { id: before.id.unwrap_or_default(), ..before.secret };
    files::write(app, file, seal(app, &after, secret.unwrap_or(&same)).as_bytes())
}

fn view(app: &App, file: &Path) -> Result<()> {
    let mut plain = files::unlock(app, file)?.plain;
    if !plain.ends_with(b"\n") {
        plain.push(b'\n');
    }
    app.print(plain).map(drop)
}

impl Conversion {
    /// Nothing is written unless every file can be converted.
    fn apply(&self, app: &App, work: &str, convert: impl Fn(&Path) -> Result<Vec<u8>>) -> Result<()> {
        if self.output.is_some() && self.files.len() > 1 {
            return Err(Error::of(ErrorKind::Options, "--output takes only one input file"));
        }
        let converted = self.files.iter().map(|file| convert(file)).collect::<Result<Vec<_>>>()?;
        for (file, data) in self.files.iter().zip(converted) {
            files::write(app, self.output.as_ref().unwrap_or(file), &data)?;
        }
        announce(work);
        Ok(())
    }
}

impl Strings {
    fn encrypt(&self, app: &App, secret: &Secret) -> Result<()> {
        let mut values: Vec<(Option<String>, Vec<u8>)> = Vec::new();
        let typed: Vec<_> = self.values.iter().filter(|value| *value != STANDARD_STREAM).collect();
        if self.prompt {
            let name = app.context.prompts.ask("Variable name (enter for no name): ", false)?;
            let value = app.context.prompts.ask("String to encrypt: ", !self.show_input)?;
            values.push((Some(name).filter(|name| !name.is_empty()), value.into()));
        } else if typed.is_empty() || typed.len() < self.values.len() || self.stdin_name.is_some() {
            let name = self.stdin_name.as_ref().or(if typed.is_empty() { self.name.first() } else { None });
            values.push((name.cloned(), files::read(Path::new(STANDARD_STREAM))?));
        }
        values
            .extend(typed.iter().enumerate().map(|(at, value)| (self.name.get(at).cloned(), value.as_bytes().into())));
        let mut yaml = String::new();
        for (name, value) in values {
            if value.is_empty() {
                return Err(Error::of(ErrorKind::Options, "the value to encrypt is empty"));
            }
            yaml.extend(name.map(|name| name + ": "));
            yaml += "!vault |\n";
            yaml.extend(seal(app, &value, secret).lines().map(|line| format!("          {line}\n")));
        }
        announce("Encryption");
        files::write(app, &self.output, yaml.as_bytes())
    }
}

impl Rekey {
    /// `known` is the password that `--encrypt-vault-id` chose among those given.
    fn apply(&self, app: &App, known: Option<&Secret>, config: &Config) -> Result<()> {
        let contents = self.files.iter().map(|file| files::unlock(app, file)).collect::<Result<Vec<_>>>()?;
        let read = |identity: Identity| identity.secret(true, &app.context);
        let secret = match (&self.new_vault_id, self.new_vault_password_file.as_deref(), known) {
            (Some(identity), ..) => read(Identity::parse(identity, config))?,
            (None, None, Some(known)) => known.clone(),
            (None, file, _) => read(Identity::unnamed(file, config))?,
        };
        for (file, content) in self.files.iter().zip(contents) {
            files::write(app, file, seal(app, &content.plain, &secret).as_bytes())?;
        }
        eprintln!("Rekey successful");
        Ok(())
    }
}
