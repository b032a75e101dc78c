//! The file of `--save` and `--since`.

use std::collections::BTreeMap;
use std::path::Path;

use fleetplay_value::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

use super::changes::{self, Flat};
use super::gather::Fleet;
use super::name::{ALL, FactName};
use crate::stored::Format;

const FORMAT: Format = Format { name: "fleetplay-facts", version: 1, made_by: "fleetplay facts --save" };

#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    /// RFC 3339.
    pub time: String,
    /// What `--fact` named.
    facts: Vec<String>,
    cluster: bool,
    pub hosts: BTreeMap<String, Flat>,
}

pub fn refuse_other_file(file: &Path) -> Result<()> {
    FORMAT.refuse_other_file(file)
}

impl Snapshot {
    /// A host of the inventory that gave no answer now keeps its `earlier` one, so that its changes show later.
    pub fn of(fleet: &Fleet, names: &[FactName], cluster: bool, earlier: Option<&Self>) -> Self {
        let facts: Vec<_> = names.iter().map(FactName::to_string).collect();
        let mut hosts = BTreeMap::new();
        if let Some(earlier) = earlier.filter(|_| !fleet.answered.is_empty()) {
            hosts = earlier.hosts.clone();
            hosts.retain(|host, _| fleet.world.inventory.has_host(host));
            hosts.values_mut().for_each(|flat| flat.retain(|path, _| changes::is_asked(path, names)));
        }
        hosts.extend(fleet.answered.iter().map(|(host, facts)| (host.to_string(), changes::flatten(facts, names))));
        Self { time: jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string(), facts, cluster, hosts }
    }

    pub fn read(file: &Path, cluster: bool) -> Result<Self> {
        let saved: Self = FORMAT.read(file)?;
        if saved.cluster != cluster {
            let how = if saved.cluster { "with" } else { "without" };
            return Err(Error::of(ErrorKind::Options, format!("'{}' was saved {how} --cluster", file.display())));
        }
        Ok(saved)
    }

    /// Gives the number of its hosts.
    pub fn write(&self, file: &Path) -> Result<usize> {
        if self.hosts.is_empty() {
            return Err(Error::new(format!("there are no facts to save, so '{}' is left as it was", file.display())));
        }
        FORMAT.write(file, self, 0o600).map(|()| self.hosts.len())
    }

    pub fn names(&self) -> Vec<FactName> {
        self.facts.iter().filter_map(|name| name.parse().ok()).collect()
    }

    /// The facts to compare: those that are `asked`, which must have been saved, or else all that were.
    pub fn covering(&self, asked: &[FactName]) -> Result<Vec<FactName>> {
        let saved = self.names();
        let is_saved =
            |name: &&FactName| name.top() == ALL && saved.is_empty() || changes::is_asked(&name.to_string(), &saved);
        match asked.iter().find(|name| !is_saved(name)) {
            Some(name) => {
                Err(Error::of(ErrorKind::Options, format!("the fact `{name}` is not among those that were saved"))
                    .with_hint(format!("save it too, as in --save FILE --fact all,{name}")))
            }
            None => Ok(if asked.is_empty() { saved } else { asked.to_vec() }),
        }
    }
}
