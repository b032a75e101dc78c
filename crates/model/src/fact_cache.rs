//! Ansible's `jsonfile` fact cache, in its format, so that both tools can share one folder.

use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use fleetplay_context::RunContext;
use fleetplay_context::settings::FactCacheSettings;
use fleetplay_value::{Error, Map, Result, ansible_json};
use serde_json::{Value as Json, json};

/// The version of the format, which Ansible puts in each file's name.
const SCHEMA: &str = "s1_";

pub struct FactCache {
    context: RunContext,
    settings: FactCacheSettings,
}

impl FactCache {
    pub fn open(context: &RunContext) -> Result<Option<Self>> {
        let Some(settings) = &context.settings.fact_cache else { return Ok(None) };
        std::fs::create_dir_all(&settings.folder).map_err(|error| {
            Error::new(format!("cannot make the fact cache {}: {error}", settings.folder.display()))
        })?;
        Ok(Some(Self { context: context.clone(), settings: settings.clone() }))
    }

    fn file(&self, host: &str) -> PathBuf {
        self.named(if self.is_plain(host) { "" } else { SCHEMA }, host)
    }

    fn named(&self, schema: &str, host: &str) -> PathBuf {
        self.settings.folder.join(format!("{}{schema}{}", self.settings.prefix, host.replace('/', "%2F")))
    }

    /// ansible-runner writes and reads the format from before 2.19: bare facts, under the host's own name.
    fn is_plain(&self, host: &str) -> bool {
        self.context.config().runner_artifacts.is_some() && !self.named(SCHEMA, host).exists()
    }

    pub fn read(&self, host: &str) -> Option<Map> {
        let file = self.file(host);
        let age = file.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
        if self.settings.timeout.is_some_and(|timeout| age > timeout) {
            return None;
        }
        let parse = || -> io::Result<Json> {
            let stored: Json = serde_json::from_slice(&std::fs::read(&file)?)?;
            Ok(stored["__payload__"].as_str().map_or(Ok(stored.clone()), serde_json::from_str)?)
        };
        let facts = parse().and_then(|facts| {
            ansible_json::read_cached(facts).as_map().cloned().ok_or(io::Error::other("not a mapping"))
        });
        facts
            .map_err(|error| {
                self.context.warn(Error::new(format!("ignoring the cached facts in {}: {error}", file.display())))
            })
            .ok()
    }

    pub fn write(&self, host: &str, facts: &Map) {
        let mut facts = facts.to_json();
        if facts.contains_key("module_setup") {
            facts.insert("_ansible_facts_gathered".into(), true.into());
        }
        let facts = Json::Object(facts);
        let stored = if self.is_plain(host) { facts } else { json!({ "__payload__": facts.to_string() }) };
        let replace = || -> io::Result<()> {
            let mut file = tempfile::NamedTempFile::new_in(&self.settings.folder)?;
            file.write_all(stored.to_string().as_bytes())?;
            file.as_file().set_permissions(PermissionsExt::from_mode(0o644))?;
            file.persist(self.file(host)).map(drop).map_err(|failure| failure.error)
        };
        if let Err(error) = replace() {
            self.context.warn(Error::new(format!(
                "cannot write to the fact cache {}: {error}",
                self.settings.folder.display()
            )));
        }
    }

    pub fn remove(&self, host: &str) {
        match std::fs::remove_file(self.file(host)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                self.context.warn(Error::new(format!("cannot remove {}: {error}", self.file(host).display())));
            }
            _ => {}
        }
    }
}
