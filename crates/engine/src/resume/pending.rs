//! Handlers that were notified and never ran. A later run finds the change already made and would not notify them,
//! so they are kept in a file for each command's playbooks and inventory. tests/it/resume/pending-v1.json must open.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use fleetplay_context::RunContext;
use fleetplay_context::secrets::stands_for;
use fleetplay_value::{Error, Text, Value, path, tagged};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{RunFolder, unwritable};

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    version: u32,
    /// By the play's name, then by the handler's: the hosts.
    plays: BTreeMap<String, BTreeMap<String, BTreeSet<String>>>,
}

pub struct PendingHandlers {
    context: RunContext,
    /// A thread is about to save.
    is_due: AtomicBool,
    path: PathBuf,
    /// With whether the file is behind.
    state: Mutex<(Stored, bool)>,
}

impl PendingHandlers {
    pub fn open(context: &RunContext, folder: &RunFolder, playbooks: &[PathBuf]) -> Option<Self> {
        let playbooks = playbooks.iter().map(|path| Value::from(path::normalise(path).as_path()));
        let sources = context.settings.inventory.iter().map(|source| source.as_str().into());
        let name = tagged::digest(&playbooks.chain(sources).collect());
        let path = folder.path.parent()?.with_file_name("pending").join(name).with_extension("json");
        let stored = match std::fs::read(&path).map(|text| serde_json::from_slice::<Stored>(&text)) {
            Ok(Ok(stored)) if stored.version == 1 => stored,
            Ok(_) => {
                context.warn(Error::new(format!("cannot read the pending handlers in '{}'", path.display())));
                return None;
            }
            Err(_) => Stored { version: 1, ..Stored::default() },
        };
        Some(Self { context: context.clone(), is_due: false.into(), path, state: (stored, false).into() })
    }

    pub fn add(&self, play: &str, handler: &str, host: &str) {
        let (stored, is_behind) = &mut *self.state.lock();
        let handler = self.context.secrets.stand_in(handler);
        *is_behind |= stored.plays.entry(play.into()).or_default().entry(handler).or_default().insert(host.into());
    }

    pub fn remove(&self, play: &str, handler: &str, host: &str) {
        let (stored, is_behind) = &mut *self.state.lock();
        for (name, hosts) in stored.plays.get_mut(play).into_iter().flatten() {
            *is_behind |= stands_for(name, handler) && hosts.remove(host);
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
        if self.state.lock().1 && !self.is_due.swap(true, Ordering::Relaxed) {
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
        let (stored, is_behind) = &mut *self.state.lock();
        if !std::mem::take(is_behind) {
            return;
        }
        for handlers in stored.plays.values_mut() {
            handlers.retain(|_, hosts| !hosts.is_empty());
        }
        stored.plays.retain(|_, handlers| !handlers.is_empty());
        if stored.plays.is_empty() {
            let _ = std::fs::remove_file(&self.path);
        } else if let Err(error) = replace(&self.path, stored) {
            self.context.warn(unwritable(&self.path, &error));
        }
    }
}

fn replace(path: &Path, stored: &Stored) -> std::io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&serde_json::to_vec(stored)?)?;
    Ok(file.persist(path).map(drop)?)
}
