//! The fact cache. `jsonfile` is native, in Ansible's format, so that both tools can share one folder.

use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use fleetplay_context::RunContext;
use fleetplay_context::compat::Release;
use fleetplay_context::settings::FactCacheSettings;
use fleetplay_value::{Error, Map, Result, ansible_json};

use crate::project::{CacheRequest, InventoryPlugins, Project};
use serde_json::{Value as Json, json};

/// The version of the format, which Ansible puts in each file's name.
const SCHEMA: &str = "s1_";

pub enum FactCache {
    Files(JsonFiles),
    Plugin(CachePlugin),
}

impl FactCache {
    pub fn open(project: &Project) -> Result<Option<Self>> {
        let context = &project.context;
        let name = context.config().text("CACHE_PLUGIN").unwrap_or("memory").trim();
        if matches!(name.rsplit('.').next(), Some("memory" | "jsonfile")) {
            return Ok(JsonFiles::open(context)?.map(Self::Files));
        }
        let (context, plugins, has_failed) = (context.clone(), project.plugins.clone(), false.into());
        Ok(Some(Self::Plugin(CachePlugin { context, plugins, name: name.into(), has_failed })))
    }

    pub fn read(&self, host: &str) -> Option<Map> {
        match self {
            Self::Files(files) => files.read(host),
            Self::Plugin(plugin) => plugin.ask(host, CacheRequest::Read),
        }
    }

    pub fn write(&self, host: &str, facts: &Map) {
        let (Self::Files(JsonFiles { context, .. }) | Self::Plugin(CachePlugin { context, .. })) = self;
        // A plan's facts tell of what is not there yet.
        if context.settings.plan {
            return;
        }
        let mut facts = facts.clone();
        if facts.contains("module_setup") {
            facts.insert("_ansible_facts_gathered", true);
        }
        match self {
            Self::Files(files) => files.write(host, &facts),
            Self::Plugin(plugin) => drop(plugin.ask(host, CacheRequest::Write(facts))),
        }
    }

    pub fn remove(&self, host: &str) {
        match self {
            Self::Files(files) => files.remove(host),
            Self::Plugin(plugin) => drop(plugin.ask(host, CacheRequest::Remove)),
        }
    }
}

pub struct CachePlugin {
    context: RunContext,
    plugins: Arc<dyn InventoryPlugins>,
    name: String,
    /// A server that is down would cost each host the same wait.
    has_failed: AtomicBool,
}

impl CachePlugin {
    fn ask(&self, host: &str, request: CacheRequest) -> Option<Map> {
        if self.has_failed.load(Ordering::Relaxed) {
            return None;
        }
        self.plugins.cached_facts(&self.name, host, request).unwrap_or_else(|error| {
            if !self.has_failed.swap(true, Ordering::Relaxed) {
                let what = format!("the fact cache `{}` failed, and is left out of the rest of this run", self.name);
                self.context.warn_by_name("fact_caching", error.during(what));
            }
            None
        })
    }
}

pub struct JsonFiles {
    context: RunContext,
    settings: FactCacheSettings,
}

impl JsonFiles {
    fn open(context: &RunContext) -> Result<Option<Self>> {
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

    /// The format from before 2.19, which ansible-runner still has: bare facts, under the host's own name.
    fn is_plain(&self, host: &str) -> bool {
        let is_older = self.context.settings.compat.release < Release(19);
        (is_older || self.context.config().runner_artifacts.is_some()) && !self.named(SCHEMA, host).exists()
    }

    fn read(&self, host: &str) -> Option<Map> {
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

    fn write(&self, host: &str, facts: &Map) {
        let facts = Json::Object(facts.to_json());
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

    fn remove(&self, host: &str) {
        match std::fs::remove_file(self.file(host)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                self.context.warn(Error::new(format!("cannot remove {}: {error}", self.file(host).display())));
            }
            _ => {}
        }
    }
}
