//! Asks the hosts for the facts that a question needs, and for no others.

use std::sync::Arc;

use fleetplay_context::secrets::{MASK, Secrets};
use fleetplay_model::World;
use fleetplay_value::{Map, Result, Text, Value, map};
use indexmap::IndexSet;

use super::name::{ALL, FactName, PACKAGES, SERVICES};
use crate::app::App;
use crate::cli::cluster_facts;

const LISTINGS: [(&str, &str); 2] =
    [(PACKAGES, "ansible.builtin.package_facts"), (SERVICES, "ansible.builtin.service_facts")];

#[derive(Default)]
pub struct Wanted {
    /// All that `setup` has.
    pub is_everything: bool,
    pub system: IndexSet<String>,
    listings: IndexSet<&'static str>,
}

impl Wanted {
    pub fn of<'a>(names: impl Iterator<Item = &'a FactName>) -> Self {
        let mut wanted = Self::default();
        for top in names.map(FactName::top) {
            match LISTINGS.iter().find(|(fact, _)| *fact == top) {
                Some((_, module)) => drop(wanted.listings.insert(module)),
                None if top == ALL => wanted.is_everything = true,
                None => drop(wanted.system.insert(top.into())),
            }
        }
        wanted
    }

    fn modules(&self, mut args: Map, cluster: bool) -> Vec<(&'static str, Map)> {
        let mut modules = Vec::new();
        if cluster {
            modules.push((cluster_facts::MODULE, std::mem::take(&mut args)));
        }
        let system: Vec<_> = self.system.iter().filter(|name| !cluster || *name != "cluster").cloned().collect();
        let is_everything = self.is_everything && !cluster;
        if !is_everything && !args.contains("filter") {
            args.insert("filter", Value::from_iter(system.iter().cloned()));
        }
        if is_everything || !system.is_empty() {
            modules.push(("ansible.builtin.setup", args));
        }
        modules.extend(self.listings.iter().map(|module| (*module, Map::new())));
        modules
    }
}

pub struct Fleet {
    pub world: Arc<World>,
    pub answered: Vec<(Text, Map)>,
    /// How many there were before any was filtered out.
    pub answers: usize,
    /// Each with its reason.
    pub failed: Vec<(Text, String)>,
    pub exit_code: u8,
}

impl Fleet {
    /// The facts are those of the results, since a host's own may have come from the fact cache.
    pub fn gather(app: &mut App, pattern: &str, wanted: &Wanted, args: Map, cluster: bool) -> Result<Self> {
        let modules = wanted.modules(args, cluster);
        let registers: Vec<_> = (0..modules.len()).map(|number| format!("_gathered_{number}")).collect();
        let task = |((module, args), name): (_, &String)| map! { module => args, "register" => name.as_str() };
        let tasks: Value = modules.into_iter().zip(&registers).map(task).collect();
        let ended = app.run_task(pattern, map! { "block" => tasks })?;

        let (world, mut answered, mut failed) = (ended.world().clone(), Vec::new(), Vec::new());
        for host in ended.hosts() {
            let learned = world.hosts.get(&host);
            let results = registers.iter().map(|name| facts_of(learned.set.get(name)));
            match results.collect::<Result<Vec<_>, _>>() {
                Ok(parts) => answered.push((host, parts.into_iter().flatten().flatten().collect())),
                Err(reason) => failed.push((host, reason)),
            }
        }
        Ok(Self { world, answers: answered.len(), answered, failed, exit_code: ended.exit_code() })
    }

    /// For when nothing more is worked out from the facts.
    pub fn mask_secrets(&mut self) {
        let context = self.world.context();
        if context.settings.display.show_secrets || context.secrets.is_empty() {
            return;
        }
        for (_, facts) in &mut self.answered {
            *facts = facts.iter().map(|(name, value)| (name, masked(value, &context.secrets))).collect();
        }
        for (_, reason) in &mut self.failed {
            *reason = context.secrets.mask(reason).into_owned();
        }
    }
}

fn facts_of(result: Option<&Value>) -> Result<Option<&Map>, String> {
    let result = result.ok_or("failed: it gave no answer")?;
    let said = || result.get("msg").map_or("no reason was given".into(), Value::to_string);
    match ["unreachable", "failed"].into_iter().find(|field| result.get(field).is_some_and(Value::is_truthy)) {
        Some(verdict) => Err(format!("{verdict}: {}", said().trim())),
        None => Ok(result.get("ansible_facts").and_then(Value::as_map)),
    }
}

fn masked(value: &Value, secrets: &Secrets) -> Value {
    match value {
        Value::Str(text) => secrets.mask(text).into_owned().into(),
        Value::List(items) => items.iter().map(|item| masked(item, secrets)).collect(),
        Value::Map(map) => map.iter().map(|(key, item)| (key, masked(item, secrets))).collect::<Map>().into(),
        _ if secrets.occur_in_value(value) => MASK.into(),
        _ => value.clone(),
    }
}
