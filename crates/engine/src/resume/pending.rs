//! Handlers that were notified and never ran. A later run finds the change already made and would not notify them,
//! so they are kept in a file for each command's playbooks and inventory. tests/it/resume/pending-v1.json must open.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, TryLockError};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use fleetplay_context::RunContext;
use fleetplay_context::secrets::stands_for;
use fleetplay_value::{Error, Text, Value, path, tagged};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{RunFolder, unwritable};

const LONGEST_TURN: Duration = Duration::from_secs(2);

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    version: u32,
    /// By the play's name, then by the handler's: the hosts.
    plays: BTreeMap<String, BTreeMap<String, BTreeSet<String>>>,
}

/// Other runs write the file too, so a save makes these in what it finds there.
struct Change {
    play: String,
    handler: String,
    host: String,
    is_owed: bool,
}

impl Stored {
    /// `None` if the file is damaged, or of a later release.
    fn read(path: &Path) -> Option<Self> {
        let Ok(text) = std::fs::read(path) else { return Some(Self { version: 1, ..Self::default() }) };
        serde_json::from_slice(&text).ok().filter(|stored: &Self| stored.version == 1)
    }

    /// Says whether it made a difference.
    fn apply(&mut self, Change { play, handler, host, is_owed }: &Change) -> bool {
        let handlers = self.plays.entry(play.clone()).or_default();
        if *is_owed {
            return handlers.entry(handler.clone()).or_default().insert(host.clone());
        }
        let named = handlers.iter_mut().filter(|(name, _)| stands_for(name, handler));
        named.filter_map(|(_, hosts)| hosts.take(host)).count() > 0
    }
}

pub struct PendingHandlers {
    context: RunContext,
    /// A thread is about to save.
    is_due: AtomicBool,
    path: PathBuf,
    /// With what the file has yet to learn.
    state: Mutex<(Stored, Vec<Change>)>,
}

impl PendingHandlers {
    pub fn open(context: &RunContext, folder: &RunFolder, playbooks: &[PathBuf]) -> Option<Self> {
        let playbooks = playbooks.iter().map(|path| Value::from(path::normalise(path).as_path()));
        let sources = context.settings.inventory.iter().map(|source| source.as_str().into());
        let name = tagged::digest(&playbooks.chain(sources).collect());
        let path = folder.path.parent()?.with_file_name("pending").join(name).with_extension("json");
        let Some(stored) = Stored::read(&path) else {
            context.warn(Error::new(format!("cannot read the pending handlers in '{}'", path.display())));
            return None;
        };
        Some(Self { context: context.clone(), is_due: false.into(), path, state: (stored, Vec::new()).into() })
    }

    pub fn add(&self, play: &str, handler: &str, host: &str) {
        self.change(Change {
            play: play.into(),
            handler: self.context.secrets.stand_in(handler),
            host: host.into(),
            is_owed: true,
        });
    }

    pub fn remove(&self, play: &str, handler: &str, host: &str) {
        self.change(Change { play: play.into(), handler: handler.into(), host: host.into(), is_owed: false });
    }

    fn change(&self, change: Change) {
        let (stored, unsaved) = &mut *self.state.lock();
        if stored.apply(&change) {
            unsaved.push(change);
        }
    }

    /// Each handler with its hosts, in one play or in all.
    pub fn list(&self, play: Option<&str>) -> Vec<(String, Vec<Text>)> {
        let state = self.state.lock();
        let plays = state.0.plays.iter().filter(|(name, _)| play.is_none_or(|play| play == *name));
        let handlers = plays.flat_map(|(_, handlers)| handlers).filter(|(_, hosts)| !hosts.is_empty());
        handlers.map(|(name, hosts)| (name.clone(), hosts.iter().map(|host| host.as_str().into()).collect())).collect()
    }

    /// For hosts that walk alone: a save after each one's every task would take time in the square of their number.
    pub fn save_soon(self: &Arc<Self>) {
        if !self.state.lock().1.is_empty() && !self.is_due.swap(true, Ordering::Relaxed) {
            let pending = self.clone();
            tokio::task::spawn_blocking(move || {
                let began = Instant::now();
                pending.save();
                // Saving gets a twentieth of the time, however large the file grows.
                std::thread::sleep(began.elapsed() * 20);
                pending.is_due.store(false, Ordering::Relaxed);
                pending.save_soon();
            });
        }
    }

    pub fn save(&self) {
        let unsaved = &mut self.state.lock().1;
        if !unsaved.is_empty()
            && let Err(error) = merge(&self.path, &std::mem::take(unsaved))
        {
            self.context.warn(unwritable(&self.path, &error));
        }
    }
}

fn merge(path: &Path, changes: &[Change]) -> std::io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let turn = File::open(folder)?;
    let began = Instant::now();
    // A run that is suspended in its turn must not hold up the others.
    while matches!(turn.try_lock(), Err(TryLockError::WouldBlock)) && began.elapsed() < LONGEST_TURN {
        std::thread::sleep(Duration::from_millis(2));
    }
    let mut stored = Stored::read(path).ok_or_else(|| std::io::Error::other("what is there cannot be read"))?;
    for change in changes {
        stored.apply(change);
    }
    for handlers in stored.plays.values_mut() {
        handlers.retain(|_, hosts| !hosts.is_empty());
    }
    stored.plays.retain(|_, handlers| !handlers.is_empty());
    if stored.plays.is_empty() {
        return if path.exists() { std::fs::remove_file(path) } else { Ok(()) };
    }
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&serde_json::to_vec(&stored)?)?;
    Ok(file.persist(path).map(drop)?)
}
