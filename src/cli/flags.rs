//! The flags that several commands share, and how they are laid over the settings.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use clap::{ArgAction, Args};
use fleetplay_context::compat::Wanted;
use fleetplay_context::settings::{self, Live, Settings};
use fleetplay_context::{Event, RunContext};
use fleetplay_report::Style;
use fleetplay_value::{Error, ErrorKind, Map, Result};

use super::passwords::{LoginPasswords, VaultPasswords};
use super::{extra_vars, level};
use crate::app::App;

/// What every command that reads an inventory takes.
#[derive(Args)]
pub struct Loading {
    /// An inventory file, folder or script, or hosts with commas; may be repeated
    #[arg(short, long, alias = "inventory-file", value_name = "SOURCE")]
    inventory: Vec<String>,
    /// Only the hosts that also match this pattern; @FILE reads it from a file
    #[arg(short, long, value_name = "PATTERN")]
    pub limit: Option<String>,
    /// Variables as name=value, as YAML or JSON, or from @FILE; may be repeated
    #[arg(short, long, value_name = "VARS")]
    pub extra_vars: Vec<String>,
    /// Follow this release of ansible-core, from 2.14 to 2.22, or the one that is `installed` [default: 2.19]
    #[arg(long, value_name = "RELEASE", value_parser = level::parse)]
    compat: Option<Wanted>,
    /// Forget the cached facts of the inventory's hosts
    #[arg(long)]
    flush_cache: bool,
    /// Show more; may be repeated
    #[arg(short, long, action = ArgAction::Count)]
    verbose: u8,
    #[command(flatten)]
    vault: VaultPasswords,
    #[command(flatten)]
    limits: Limits,
}

impl Loading {
    /// Each `-e` that is not a file, as typed and as read.
    fn inline_variables(&self, context: &RunContext) -> Vec<(String, Map)> {
        let inline = self.extra_vars.iter().filter(|typed| !typed.starts_with('@'));
        inline.filter_map(|typed| Some((typed.clone(), extra_vars::parse(context, typed).ok()?))).collect()
    }

    /// Asks for those of these variables that no `-e` gives.
    pub fn ask_for(&mut self, context: &RunContext, names: &[String]) -> Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        let given = self.inline_variables(context);
        for name in names.iter().filter(|name| !given.iter().any(|(_, variables)| variables.contains(name))) {
            if !context.prompts.has_terminal() {
                let error =
                    Error::of(ErrorKind::Options, format!("`{name}` looked like a secret, so its value was not kept"));
                return Err(error.with_hint(format!("give it again, as in `fleetplay resume -e {name}=VALUE`")));
            }
            let answer = context.prompts.ask(&format!("The value of {name}: "), true)?;
            self.extra_vars.push(serde_json::json!({ name: answer }).to_string());
        }
        Ok(())
    }

    /// The last step before a command works: `settings` become those of the run.
    /// Gives each `-e` that is not a file, as typed and as read.
    pub fn settle(self, mut settings: Settings, style: Style, app: &mut App) -> Result<Vec<(String, Map)>> {
        if !self.inventory.is_empty() {
            settings.inventory = self.inventory.iter().map(|source| inventory_source(source)).collect();
        }
        settings.limit = self.limit;
        settings.flush_cache = self.flush_cache;
        settings.verbosity = settings.verbosity.saturating_add(self.verbose);
        self.limits.apply(&mut settings);
        level::settle(self.compat, &mut settings, &app.context)?;
        app.settle(settings.clone());
        app.set_style(style);
        self.vault.load(&app.context)?;
        let (all, inline) = extra_vars::read(&app.context, &self.extra_vars)?;
        settings.extra_vars = Arc::new(all);
        app.settle(settings);
        if style != Style::FailuresOnly {
            let text = match &app.context.config().file {
                Some(file) => format!("Using {} as config file", file.display()),
                None => "No config file found; using defaults".into(),
            };
            app.context.emit(Event::Detail { verbosity: 1, text });
        }
        Ok(inline)
    }
}

fn inventory_source(typed: &str) -> String {
    if typed.contains(',') && !Path::new(typed).exists() {
        return typed.to_owned();
    }
    path(typed).to_string_lossy().into_owned()
}

pub fn path(typed: &str) -> PathBuf {
    fleetplay_value::path::absolute(&fleetplay_value::path::expand(typed))
}

/// What every command that runs tasks takes.
#[derive(Args)]
pub struct Running {
    /// How many hosts run at once [default: 256]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    forks: Option<u32>,
    /// Change nothing, and predict what would change
    #[arg(short = 'C', long)]
    check: bool,
    /// Show how files change
    #[arg(short = 'D', long)]
    diff: bool,
    /// More folders with modules, with colons between
    #[arg(short = 'M', long, value_name = "PATH")]
    module_path: Vec<String>,
    /// List the hosts that match, and run nothing
    #[arg(long)]
    pub list_hosts: bool,
    /// When to show a task's output as it comes; auto is after a second [default: auto]
    #[arg(long, value_name = "WHEN")]
    live: Option<Live>,
    /// Let debug tasks show vault values, which are otherwise masked
    #[arg(long)]
    show_secrets: bool,
    /// Template as Ansible 2.18 did, and accept older forms such as include: and sudo:
    #[arg(long)]
    legacy: bool,
    /// The version that the variable ansible_version reports
    #[arg(long, value_name = "X.Y.Z", value_parser = version)]
    ansible_version: Option<String>,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    passwords: LoginPasswords,
}

impl Running {
    /// `connects` is false for a listing, which asks for no password.
    pub fn settings(self, app: &App, connects: bool) -> Result<Settings> {
        let mut settings = app.settings();
        settings.forks = self.forks.map_or(settings.forks, |forks| forks as usize);
        settings.check = self.check;
        settings.diff |= self.diff;
        settings.module_path.splice(..0, self.module_path.iter().rev().flat_map(|paths| paths.split(':')).map(path));
        settings.display.live = self.live.unwrap_or(settings.display.live);
        settings.display.show_secrets = self.show_secrets;
        settings.compat.legacy = self.legacy;
        settings.stated_version = self.ansible_version;
        self.connection.apply(&mut settings, &app.context);
        if connects {
            self.passwords.apply(&mut settings, &app.context)?;
        }
        Ok(settings)
    }
}

fn version(typed: &str) -> Result<String, &'static str> {
    let parts: Vec<_> = typed.split('.').collect();
    match parts.len() {
        _ if parts.iter().any(|part| part.parse::<u32>().is_err()) => Err("write it as in 2.4 or 2.9.27"),
        2 => Ok(format!("{typed}.0")),
        3 | 4 => Ok(typed.to_owned()),
        _ => Err("write it as in 2.4 or 2.9.27"),
    }
}

#[derive(Args)]
#[command(next_help_heading = "Connection")]
struct Connection {
    /// Log in as this user
    #[arg(short, long)]
    user: Option<String>,
    /// Log in with this key
    #[arg(long, alias = "key-file", value_name = "FILE")]
    private_key: Option<String>,
    /// The kind of connection, such as ssh or local
    #[arg(short, long, value_name = "KIND")]
    connection: Option<String>,
    /// How long to wait for a host to answer [default: 10]
    #[arg(short = 'T', long, value_name = "SECONDS", value_parser = duration)]
    timeout: Option<Duration>,
    /// Options of ssh, such as '-J bastion'
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    ssh_common_args: Option<String>,
    /// More options of ssh
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    ssh_extra_args: Option<String>,
    /// The SSH client; auto takes the system's only where the built-in one cannot do
    #[arg(long, value_name = "CLIENT")]
    ssh: Option<settings::SshClient>,
    #[arg(long, hide = true, allow_hyphen_values = true)]
    scp_extra_args: Option<String>,
    #[arg(long, hide = true, allow_hyphen_values = true)]
    sftp_extra_args: Option<String>,
    /// Run tasks as another user
    #[arg(short = 'b', long = "become")]
    becomes: bool,
    /// How to become that user [default: sudo]
    #[arg(long, value_name = "METHOD")]
    become_method: Option<String>,
    /// Whom to become [default: root]
    #[arg(long, value_name = "USER")]
    become_user: Option<String>,
}

impl Connection {
    fn apply(self, settings: &mut Settings, context: &RunContext) {
        let to = &mut settings.connection;
        to.user = self.user.or(to.user.take());
        to.private_key = self.private_key.as_deref().map(path).or(to.private_key.take());
        to.kind = self.connection.unwrap_or(to.kind.clone());
        to.timeout = self.timeout.filter(|timeout| !timeout.is_zero()).unwrap_or(to.timeout);
        to.ssh_common_args = self.ssh_common_args.or(to.ssh_common_args.take());
        to.ssh_extra_args = self.ssh_extra_args.or(to.ssh_extra_args.take());
        to.ssh_client = self.ssh.unwrap_or(to.ssh_client);
        to.becomes |= self.becomes;
        to.become_method = self.become_method.unwrap_or(to.become_method.clone());
        to.become_user = self.become_user.or(to.become_user.take());
        for (program, given) in [("scp", self.scp_extra_args), ("sftp", self.sftp_extra_args)] {
            if given.is_some() {
                let unused = format!("--{program}-extra-args has no effect, since fleetplay never runs {program}");
                context.warn(Error::new(unused).with_hint("give options of the connection in --ssh-common-args"));
            }
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Limits (seconds, or as in 10m; 0 turns one off)")]
struct Limits {
    /// Name a task that is still running after this long [default: 30s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    notice: Option<Duration>,
    /// End a task that shows no output, CPU or I/O for this long [default: 30m]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    stall: Option<Duration>,
    /// End a task after this long, over all its retries and items [default: 6h]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    budget: Option<Duration>,
    /// How long to try to get back to a task after its link drops [default: 120s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    reconnect: Option<Duration>,
    /// How much of each output stream a task registers, as in 64M
    #[arg(long, value_name = "SIZE", value_parser = size)]
    capture: Option<u64>,
    /// A shell command to run on a host when a task fails there; may be repeated
    #[arg(long, value_name = "COMMAND")]
    diagnose: Vec<String>,
}

impl Limits {
    fn apply(self, settings: &mut Settings) {
        let to = &mut settings.limits;
        to.notice = self.notice.or(to.notice);
        to.stall = self.stall.or(to.stall);
        to.budget = self.budget.or(to.budget);
        to.reconnect = self.reconnect.or(to.reconnect);
        to.capture = self.capture.or(to.capture);
        if !self.diagnose.is_empty() {
            to.diagnose = self.diagnose;
        }
    }
}

fn duration(typed: &str) -> Result<Duration, String> {
    settings::parse_duration(typed).map_err(advice)
}

fn size(typed: &str) -> Result<u64, String> {
    settings::parse_size(typed).map_err(advice)
}

/// clap has already said which value of which flag is wrong.
fn advice(error: Error) -> String {
    error.hint().unwrap_or(error.message()).to_owned()
}
