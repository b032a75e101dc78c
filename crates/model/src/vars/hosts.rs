//! What tasks have learned about each host, or set on it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use fleetplay_value::{Map, Merge, Result, Text};
use parking_lot::RwLock;

use super::facts;
use crate::fact_cache::FactCache;
use crate::project::Project;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Facts,
    IncludeVars,
    /// `set_fact` and `register`.
    Set,
}

#[derive(Clone, Default)]
pub struct Learned {
    /// As modules returned them.
    pub facts: Arc<Map>,
    pub namespaced: Arc<Map>,
    pub included: Arc<Map>,
    pub set: Arc<Map>,
}

pub struct Hosts {
    learned: RwLock<HashMap<Text, Arc<Learned>, foldhash::fast::RandomState>>,
    cache: Option<FactCache>,
    merge: Merge,
    changes: RwLock<Changes>,
    /// The names that a task under `no_log` has set, on whichever host.
    unlogged: RwLock<HashSet<Text>>,
}

/// When variables last changed, on whichever host. Templates share results between hosts until then.
#[derive(Default)]
struct Changes {
    facts: Option<Instant>,
    others: HashMap<Text, Instant, foldhash::fast::RandomState>,
}

impl Changes {
    fn note(&mut self, source: Source, variables: &Map) {
        let now = Instant::now();
        match source {
            Source::Facts => self.facts = Some(now),
            _ => self.others.extend(variables.keys().filter_map(|name| Some((name.as_text()?.clone(), now)))),
        }
    }
}

impl Hosts {
    pub(super) fn new(project: &Project) -> Result<Self> {
        Ok(Self {
            learned: RwLock::default(),
            cache: FactCache::open(project)?,
            merge: project.context.settings.hash_behaviour,
            changes: RwLock::default(),
            unlogged: RwLock::default(),
        })
    }

    pub fn get(&self, host: &str) -> Arc<Learned> {
        if let Some(learned) = self.learned.read().get(host) {
            return learned.clone();
        }
        let facts = self.cache.as_ref().and_then(|cache| cache.read(host)).unwrap_or_default();
        let learned =
            Learned { namespaced: facts::namespaced(&facts).into(), facts: facts.into(), ..Learned::default() };
        self.learned.write().entry(host.into()).or_insert_with(|| Arc::new(learned)).clone()
    }

    fn change(&self, host: &str, change: impl FnOnce(&mut Learned)) {
        drop(self.get(host));
        if let Some(learned) = self.learned.write().get_mut(host) {
            change(Arc::make_mut(learned));
        }
    }

    pub fn add(&self, host: &str, source: Source, variables: &Map) {
        self.change(host, |learned| match source {
            Source::Set => Arc::make_mut(&mut learned.set).extend(variables),
            Source::IncludeVars => self.merge.lay_over(&mut learned.included, variables),
            Source::Facts => {
                Arc::make_mut(&mut learned.facts).extend(variables);
                Arc::make_mut(&mut learned.namespaced).extend(facts::namespaced(variables));
            }
        });
        self.changes.write().note(source, variables);
        if let (Source::Facts, Some(cache)) = (source, &self.cache) {
            cache.write(host, &self.get(host).facts);
        }
    }

    pub fn note_unlogged(&self, variables: &Map) {
        self.unlogged.write().extend(variables.keys().filter_map(|name| name.as_text().cloned()));
    }

    pub(super) fn is_unlogged(&self, name: &str) -> bool {
        self.unlogged.read().contains(name)
    }

    pub fn clear_facts(&self, host: &str) {
        self.change(host, |learned| (learned.facts, learned.namespaced) = Default::default());
        self.changes.write().note(Source::Facts, &Map::new());
        if let Some(cache) = &self.cache {
            cache.remove(host);
        }
    }

    pub fn changed_since(&self, name: &str, then: Instant) -> bool {
        let changes = self.changes.read();
        changes.facts.max(changes.others.get(name).copied()) >= Some(then)
    }

    pub fn has_gathered(&self, host: &str) -> bool {
        let facts = &self.get(host).facts;
        facts.contains("module_setup") || facts.contains("_ansible_facts_gathered")
    }
}
