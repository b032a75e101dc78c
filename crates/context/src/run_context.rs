//! One run as a value. Two of them can live in one process, and share nothing.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use fleetplay_value::vault::{self, Secret, Unlocked};
use fleetplay_value::{Error, FileCache, Result, Text, Value};
use fleetplay_wire::Truncation;
use parking_lot::{Mutex, RwLock};
use tokio_util::sync::CancellationToken;

use crate::event::{Event, EventSink, Who};
use crate::secrets::Secrets;
use crate::settings::{self, Config, Settings};
use crate::{activity, no_log};

/// Ansible's exit code for an interrupted run.
pub const INTERRUPTED: u8 = 99;

/// Questions to the person who started the run.
pub trait Prompts: Send + Sync {
    fn has_terminal(&self) -> bool;

    /// A run in the background that read its terminal would be stopped by the kernel, without a word.
    fn is_in_foreground(&self) -> bool;

    /// Blocks until there is an answer.
    fn ask(&self, question: &str, hidden: bool) -> Result<String>;
}

/// Nobody is there to ask.
pub struct Unattended;

impl Prompts for Unattended {
    fn has_terminal(&self) -> bool {
        false
    }

    fn is_in_foreground(&self) -> bool {
        false
    }

    fn ask(&self, question: &str, _: bool) -> Result<String> {
        Err(Error::new(format!("nobody is there to answer '{}'", question.trim())))
    }
}

/// Clones are cheap, and stand for the same run.
#[derive(Clone)]
pub struct RunContext(Arc<Parts>);

pub struct Parts {
    pub settings: Settings,
    /// Private, so that nothing passes by `no_log`.
    events: Arc<dyn EventSink>,
    pub secrets: Arc<Secrets>,
    pub prompts: Arc<dyn Prompts>,
    /// Cancelled when the user interrupts the run, which ends the running tasks.
    pub cancel: CancellationToken,
    is_stopped: Arc<AtomicBool>,
    /// The variables of the environment that templates have read.
    environment_read: Arc<Mutex<BTreeSet<String>>>,
    /// Only in a plan.
    pub(crate) files_read: Arc<Mutex<BTreeSet<std::path::PathBuf>>>,
    vault_secrets: Arc<RwLock<Vec<Secret>>>,
    /// By their ciphertext. Deriving a key is slow by design, and every host reads the same values.
    revealed: Arc<Mutex<HashMap<Text, Text>>>,
    /// The names that have been warned of.
    misspelt: Arc<Mutex<HashSet<String>>>,
    pub(crate) yaml_files: FileCache<Value>,
}

impl Deref for RunContext {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

impl RunContext {
    pub fn new(
        settings: Settings,
        events: Arc<dyn EventSink>,
        secrets: Arc<Secrets>,
        prompts: Arc<dyn Prompts>,
        cancel: CancellationToken,
    ) -> Self {
        let (is_stopped, environment_read, vault_secrets, revealed, misspelt, yaml_files) = Default::default();
        Self(Arc::new(Parts {
            settings,
            events,
            secrets,
            prompts,
            cancel,
            is_stopped,
            environment_read,
            files_read: Arc::default(),
            vault_secrets,
            revealed,
            misspelt,
            yaml_files,
        }))
    }

    /// A run that nobody attends, and the list that its events gather in.
    pub fn unattended(settings: Settings) -> (Self, Arc<Mutex<Vec<Event>>>) {
        let events = Arc::new(Mutex::default());
        (Self::new(settings, events.clone(), Arc::default(), Arc::new(Unattended), CancellationToken::new()), events)
    }

    /// The same run with other settings. The command line needs passwords and files before it has settled them all.
    pub fn with_settings(&self, settings: Settings) -> Self {
        self.with_sink(settings, self.events.clone())
    }

    /// The same, with its events going elsewhere.
    pub fn with_sink(&self, settings: Settings, events: Arc<dyn EventSink>) -> Self {
        Self(Arc::new(Parts {
            settings,
            events,
            files_read: self.files_read.clone(),
            secrets: self.secrets.clone(),
            prompts: self.prompts.clone(),
            cancel: self.cancel.clone(),
            is_stopped: self.is_stopped.clone(),
            environment_read: self.environment_read.clone(),
            vault_secrets: self.vault_secrets.clone(),
            revealed: self.revealed.clone(),
            misspelt: self.misspelt.clone(),
            yaml_files: FileCache::default(),
        }))
    }

    /// What the environment and ansible.cfg say, for the settings that no flag changes.
    pub fn config(&self) -> &Config {
        &self.settings.config
    }

    /// Nothing new starts from now on. What is running goes on to its end.
    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::Relaxed);
    }

    pub fn is_stopping(&self) -> bool {
        self.is_stopped.load(Ordering::Relaxed) || self.cancel.is_cancelled()
    }

    /// A variable of the environment, on which the run depends from now on.
    pub fn read_environment(&self, name: &str) -> Option<&OsStr> {
        self.environment_read.lock().insert(name.into());
        self.settings.environment.get(OsStr::new(name)).map(AsRef::as_ref)
    }

    /// All of their names, if there are more than `known`.
    pub fn environment_read_beyond(&self, known: usize) -> Option<BTreeSet<String>> {
        Some(self.environment_read.lock()).filter(|names| names.len() > known).map(|names| names.clone())
    }

    pub fn emit(&self, event: Event) {
        if let Some(event) = no_log::censor(event, activity::who) {
            self.send(event);
        }
    }

    /// What a connection waits for is nothing of the task's, so it is told under `no_log` too.
    pub fn tell_of_link(&self, who: &Who, what: String, elapsed: Duration) {
        self.send(Event::Waiting { who: no_log::without_item(who), what, elapsed });
    }

    /// For a task under `no_log`, whose own warning of it is hidden with its result.
    pub fn warn_of_truncation(&self, who: &Who, truncation: Truncation) {
        let warning = Error::new(truncation.to_string()).during(format_args!("\"{}\" on {}", who.task.name, who.host));
        self.send(Event::Warning(warning));
    }

    /// Waits while the outputs are far behind.
    pub async fn backpressure(&self) {
        self.events.backpressure().await;
    }

    fn send(&self, event: Event) {
        // The result of abandoned work has been reported, and nothing of it may follow that.
        if !activity::is_abandoned() {
            self.events.emit(event);
        }
    }

    pub fn warn(&self, warning: Error) {
        self.emit(Event::Warning(warning));
    }

    /// A warning that comes with every run, and which `ignore_warnings` can therefore switch off.
    pub fn warn_by_name(&self, name: &str, warning: Error) {
        if let Some(warning) = self.config().unless_ignored(name, warning) {
            self.warn(warning);
        }
    }

    pub fn deprecate(&self, warning: Error) {
        activity::note_deprecation(warning.message());
        self.emit(Event::Deprecation(warning));
    }

    /// A line that is shown at `-v` times `verbosity` and above, and only then made.
    pub fn detail(&self, verbosity: u8, text: impl FnOnce() -> String) {
        if self.settings.verbosity >= verbosity {
            self.emit(Event::Detail { verbosity, text: text() });
        }
    }

    /// Asks on a thread of its own, so that the caller can stop waiting.
    pub async fn ask(&self, question: String, hidden: bool) -> Result<String> {
        let prompts = self.prompts.clone();
        let answer = tokio::task::spawn_blocking(move || prompts.ask(&question, hidden)).await;
        answer.map_err(|fault| Error::new(fault.to_string()))?
    }

    pub fn add_vault_secret(&self, secret: Secret) {
        self.vault_secrets.write().push(secret);
    }

    /// Decrypts a vault with whichever of the run's passwords fits.
    pub fn unlock(&self, data: &[u8]) -> Result<Unlocked> {
        let config = self.config();
        let (id, must_match) = (config.text("DEFAULT_VAULT_IDENTITY"), config.flag("DEFAULT_VAULT_ID_MATCH"));
        vault::unlock(data, &self.vault_secrets.read(), id, must_match)
    }

    /// For every variable as it is read: masks it if it is a password, and warns if it is nearly one of ours.
    pub fn note_variable(&self, name: &Value, value: &Value) {
        self.secrets.remember_if_password(name, value);
        if let Some(warning) = name.as_str().and_then(settings::misspelt_variable)
            && self.misspelt.lock().insert(name.to_string())
        {
            self.warn(warning.at(name.origin()));
        }
    }

    /// Opens the inline vaults in a value, since a host may print one before any template has read it.
    /// One that does not open is an error only to a template that reads it.
    pub fn note_vaults(&self, value: &Value) {
        value.any_part(&mut |part| {
            if let Value::Vaulted(ciphertext) = part {
                let _ = self.reveal(ciphertext);
            }
            false
        });
    }

    /// The text of an inline `!vault`. It is inert, and masked in the output from now on.
    pub fn reveal(&self, ciphertext: &Text) -> Result<Text> {
        let mut revealed = self.revealed.lock();
        if let Some(plain) = revealed.get(ciphertext) {
            return Ok(plain.clone());
        }
        let unlocked = self.unlock(ciphertext.as_bytes()).map_err(|error| error.at(ciphertext.origin()))?;
        let plain = String::from_utf8(unlocked.plain)
            .map_err(|_| Error::new("the vaulted value is not UTF-8 text").at(ciphertext.origin()))?;
        self.secrets.remember_values(&plain.as_str().into());
        Ok(revealed.entry(ciphertext.inert()).or_insert(Text::revealed(plain, ciphertext)).clone())
    }
}
