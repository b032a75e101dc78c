//! Which hosts a run was for, and whether they are still the ones that a resume would reach.

use std::collections::{BTreeMap, HashSet};

use fleetplay_context::secrets::stands_for;
use fleetplay_context::{activity, some_of};
use fleetplay_model::{Playbook, Task, World};
use fleetplay_value::{Error, Result, Text};
use parking_lot::Mutex;

use super::Resume;
use super::entry::{Fleet, LogEntry};

#[derive(Default)]
pub struct Reach {
    recorded: Option<Fleet>,
    /// Hosts of the run that this resume's `--limit` leaves out. Their records are replayed, since other hosts read
    /// their variables and must not repeat their `run_once` tasks, and nothing is sent to them.
    bystanders: Mutex<HashSet<Text>>,
    /// Those of them that have come to a task which would have to be sent.
    parked: Mutex<HashSet<Text>>,
}

impl Reach {
    pub fn of(recorded: Option<Fleet>) -> Self {
        Self { recorded, ..Self::default() }
    }
}

impl Resume {
    /// Before anything is sent.
    pub(super) fn settle_fleet(&self, world: &World, playbooks: &[Playbook]) -> Result<()> {
        let hosts: HashSet<_> = world.inventory.select("all")?.into_iter().collect();
        if self.is_resumed && !self.choices.is_forced {
            let plays = playbooks.iter().flat_map(|playbook| &playbook.plays);
            let has_batches = plays.clone().any(|play| play.keywords.has("serial"));
            let patterns = plays.filter_map(|play| activity::without_effects(|| play.pattern().ok())?);
            let targets = patterns.filter_map(|pattern| world.inventory.select_unlimited(&pattern).ok()).flatten();
            let targets = targets.filter(|host| hosts.contains(host)).collect();
            if let Some(why) = self.difference(world, &targets, has_batches) {
                let hint =
                    "start anew with `fleetplay run`, leave those hosts out with --limit, or resume with --force";
                return Err(Error::new(format!("cannot resume: {why}")).with_hint(hint));
            }
        }
        if self.is_resumed {
            self.write_start();
        }
        if self.choices.limit.is_none() {
            let others = world.inventory.host_names().into_iter().filter(|host| !hosts.contains(host));
            let fleet = Fleet {
                sources: world
                    .settings()
                    .inventory
                    .iter()
                    .map(|source| self.context.secrets.stand_in(source))
                    .collect(),
                others: others.map(|host| host.to_string()).collect(),
                addresses: Some(
                    hosts.iter().filter_map(|host| Some((host.to_string(), self.address(world, host)?))).collect(),
                ),
                hosts: hosts.iter().map(Text::to_string).collect(),
            };
            self.log.defer(|| LogEntry::Fleet(fleet));
        }
        Ok(())
    }

    fn address(&self, world: &World, host: &str) -> Option<String> {
        world.inventory.written_address(host).map(|address| self.context.secrets.stand_in(&address))
    }

    fn difference(&self, world: &World, targets: &HashSet<Text>, has_batches: bool) -> Option<String> {
        let was_added = |host: &str| self.replay.knows(host) && !world.inventory.has_host(host);
        for (id, hosts) in &self.choices.later_runs {
            // Every inventory has localhost, so beside other hosts it says nothing.
            let tells = |host: &str| host != "localhost" || hosts.iter().all(|other| other.as_str() == host);
            if let Some(hosts) =
                named(hosts.iter().filter(|host| tells(host) && (targets.contains(*host) || was_added(host))))
            {
                return Some(format!("the later run {id} has taken the same playbook to {hosts}"));
            }
        }
        let (then, sources) = (self.reach.recorded.as_ref()?, &world.settings().inventory);
        let is_there = |then: &&String| sources.iter().any(|now| stands_for(then, now));
        if let Some(gone) = then.sources.iter().find(|source| !is_there(source)) {
            return Some(format!("the run's inventory was '{gone}', and is now '{}'", sources.join("', '")));
        }
        // A wrong address may be why a host failed, so only one at which something was done counts.
        let has_moved = |host: &&Text| {
            let is_same =
                |then: &BTreeMap<_, String>| match (then.get(host.as_str()), world.inventory.written_address(host)) {
                    (Some(then), Some(now)) => stands_for(then, &now),
                    (then, now) => then.is_none() && now.is_none(),
                };
            then.hosts.contains(host.as_str())
                && self.replay.has_changed(host)
                && !then.addresses.as_ref().is_none_or(is_same)
        };
        if let Some(moved) = named(targets.iter().filter(has_moved)) {
            return Some(format!("the inventory has another address for {moved}, where the run has changed something"));
        }
        // A `--limit` of the resume's own may ask for more of the old inventory, unless that would shift the batches.
        let was_there = |host: &str| {
            then.hosts.contains(host) || self.choices.limit.is_some() && !has_batches && then.others.contains(host)
        };
        let new = named(targets.iter().filter(|host| !was_there(host) && !self.replay.knows(host)))?;
        Some(format!("the run was not for {new}, where the playbook would start from its beginning"))
    }

    /// The hosts of a play, with the bystanders.
    pub(super) fn select(&self, world: &World, pattern: &str) -> Result<Vec<Text>> {
        let wanted = world.inventory.select(pattern)?;
        if self.choices.limit.is_none() {
            return Ok(wanted);
        }
        let (wanted, mut hosts): (HashSet<_>, _) =
            (wanted.into_iter().collect(), world.inventory.select_unlimited(pattern)?);
        let was_in_run = |host: &str| {
            self.replay.knows(host) || self.reach.recorded.as_ref().is_some_and(|fleet| fleet.hosts.contains(host))
        };
        hosts.retain(|host| wanted.contains(host) || was_in_run(host));
        self.reach.bystanders.lock().extend(hosts.iter().filter(|host| !wanted.contains(*host)).cloned());
        Ok(hosts)
    }

    pub(super) fn is_bystander(&self, host: &str) -> bool {
        self.choices.limit.is_some() && self.reach.bystanders.lock().contains(host)
    }

    /// Whether a bystander has nothing more to replay.
    pub(super) fn is_parked(&self, host: &str) -> bool {
        self.is_bystander(host) && (!self.has_records_left(host) || self.reach.parked.lock().contains(host))
    }

    pub(super) fn park(&self, host: &Text) {
        self.reach.parked.lock().insert(host.clone());
    }

    /// The names of the bystanders that have begun this task, or whose records could not be followed to it.
    pub(super) fn may_have_run(&self, play: u32, task: &Task) -> Option<String> {
        let (bystanders, parked) = (self.reach.bystanders.lock(), self.reach.parked.lock());
        named(bystanders.iter().filter(|host| parked.contains(*host) || self.replay.has_begun(host, play, task)))
    }
}

fn named<'a>(hosts: impl Iterator<Item = &'a Text>) -> Option<String> {
    let mut names: Vec<_> = hosts.cloned().collect();
    names.sort_unstable_by(|a, b| a.as_str().cmp(b));
    names.dedup();
    (!names.is_empty()).then(|| some_of(&names))
}
