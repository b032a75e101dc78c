//! What the connections of a run read or ask for only once.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::path::Path;
use std::sync::Arc;

use fleetplay_value::FileCache;
use parking_lot::Mutex;
use russh::keys::PrivateKey;
use tokio::sync::OnceCell;

use super::options::Options;
use super::{config, identities, known_hosts};

#[derive(Default)]
pub struct Cache {
    pub config_files: FileCache<Arc<config::Lines>>,
    pub key_files: FileCache<Arc<identities::Content>>,
    pub known_hosts_files: FileCache<Arc<Vec<known_hosts::Line>>>,
    /// What `ssh -G` lists when nothing is configured.
    pub default_options: OnceCell<Options>,
    /// By the encrypted text. `None`: the user was asked, in vain.
    pub unlocked_keys: Mutex<BTreeMap<String, Option<Arc<PrivateKey>>>>,
    /// What the user has typed for the system's ssh, by its question.
    pub typed_passphrases: Mutex<BTreeMap<String, String>>,
}

/// `None` unless it is a regular file that can be read.
pub fn parsed<T>(files: &FileCache<Arc<T>>, path: &Path, parse: impl FnOnce(&str, &Metadata) -> T) -> Option<Arc<T>> {
    let found = path.metadata().ok().filter(Metadata::is_file)?;
    let read = || std::fs::read(path).map(|data| Arc::new(parse(&String::from_utf8_lossy(&data), &found)));
    files.get(path, (), &found, read).ok()
}
