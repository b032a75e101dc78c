//! What lasts for a whole run: connections, counts, and which hosts are out.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};

use fleetplay_context::{Counts, Event, INTERRUPTED, RunContext, Supervisor, Unfinished, activity};
use fleetplay_model::{Play, Playbook, World};
use fleetplay_value::{Error, Map, Result, Text, Value, path};
use indexmap::IndexMap;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::actions::Services;
use crate::plan::{Ledger, Plan};
use crate::resume::RunRecord;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Out {
    Failed,
    Unreachable,
}

#[derive(Default)]
pub struct Tally {
    pub counts: Counts,
    /// Such a host takes no part in later plays.
    pub out: Option<Out>,
}

/// The batch that is under way.
#[derive(Clone, Default)]
pub struct Position {
    pub play: String,
    /// Of the whole play, in the order of its batches.
    pub hosts: Value,
    pub batch: Range<usize>,
}

pub struct Run {
    pub services: Arc<Services>,
    pub supervisor: Arc<Supervisor>,
    pub forks: Arc<Semaphore>,
    tallies: Mutex<IndexMap<Text, Tally, foldhash::fast::RandomState>>,
    /// The task of `--start-at-task` has not come yet.
    pub is_seeking: AtomicBool,
    pub is_stepping: AtomicBool,
    task_starts: AtomicU64,
    pub play_starts: AtomicU32,
    /// The names that `set_stats` has set under `no_log`.
    pub unlogged_stats: Mutex<HashSet<Value>>,
    pub record: RunRecord,
    pub unfinished: Mutex<Unfinished>,
    pub position: Mutex<Position>,
    /// Only in `fleetplay plan`.
    pub plan: Option<Arc<Plan>>,
    /// Only in `run --plan`.
    pub held_to: Option<Arc<Ledger>>,
}

impl Run {
    pub fn new(
        services: Services,
        supervisor: Arc<Supervisor>,
        record: RunRecord,
        ledger: Option<Arc<Ledger>>,
    ) -> Self {
        let settings = services.world.settings();
        Self {
            forks: Arc::new(Semaphore::new(settings.forks.clamp(1, Semaphore::MAX_PERMITS))),
            tallies: Mutex::default(),
            is_seeking: settings.start_at_task.is_some().into(),
            is_stepping: settings.step.into(),
            task_starts: AtomicU64::new(0),
            unlogged_stats: Mutex::default(),
            play_starts: AtomicU32::new(0),
            plan: settings.plan.then(|| Arc::new(Plan::new(ledger.clone()))),
            held_to: ledger.filter(|_| !settings.plan),
            services: Arc::new(services),
            supervisor,
            record,
            unfinished: Mutex::default(),
            position: Mutex::default(),
        }
    }

    pub fn world(&self) -> &Arc<World> {
        &self.services.world
    }

    pub fn context(&self) -> &RunContext {
        self.world().context()
    }

    pub async fn playbooks(self: &Arc<Self>, playbooks: &[Playbook]) -> Result<()> {
        if self.context().settings.flush_cache {
            for host in self.world().inventory.host_names().into_iter().chain(["localhost".into()]) {
                self.world().hosts.clear_facts(&host);
            }
        }
        for (number, playbook) in playbooks.iter().enumerate() {
            self.context().emit(Event::PlaybookStarted { path: playbook.path.clone(), plays: playbook.plays.len() });
            for (number, play) in playbook.plays.iter().enumerate() {
                if super::plays::run(self, play).await?.is_break() || self.context().is_stopping() {
                    self.leave_out(&playbook.plays[number + 1..]);
                    break;
                }
            }
            self.write_retry_file(playbook);
            self.recap();
            if self.exit_code() != 0 {
                for later in &playbooks[number + 1..] {
                    self.leave_out(&later.plays);
                }
                break;
            }
        }
        if let Some(name) = self.context().settings.start_at_task.as_ref()
            && self.is_seeking.load(Ordering::Relaxed)
        {
            let error = Error::new(format!("no task is named \"{name}\", so none ran"));
            self.context().emit(Event::Error(error.with_hint("--start-at-task cannot look inside dynamic includes")));
        }
        Ok(())
    }

    /// Notes the hosts of plays that the run will not come to.
    pub fn leave_out(&self, plays: &[Arc<Play>]) {
        let patterns = plays.iter().filter_map(|play| activity::without_effects(|| play.pattern().ok())?);
        let hosts: Vec<_> =
            patterns.filter_map(|pattern| self.world().inventory.select_quietly(&pattern).ok()).flatten().collect();
        let (mut unfinished, tallies) = (self.unfinished.lock(), self.tallies.lock());
        let mut named: HashSet<_> = unfinished.half_way.iter().chain(&unfinished.not_started).cloned().collect();
        for host in hosts.into_iter().filter(|host| named.insert(host.clone())) {
            match tallies.get(&host) {
                Some(Tally { out: Some(_), .. }) => {}
                Some(tally) if tally.counts.changed > 0 => unfinished.half_way.push(host),
                _ => unfinished.not_started.push(host),
            }
        }
    }

    pub fn tally<T>(&self, host: &Text, change: impl FnOnce(&mut Tally) -> T) -> T {
        change(self.tallies.lock().entry(host.clone()).or_default())
    }

    pub fn out(&self, host: &str) -> Option<Out> {
        self.tallies.lock().get(host)?.out
    }

    pub fn next_task_start(&self) -> u64 {
        self.task_starts.fetch_add(1, Ordering::Relaxed)
    }

    pub fn counted_hosts(&self) -> Vec<Text> {
        let hosts = self
            .world()
            .inventory
            .host_names()
            .into_iter()
            .chain(self.tallies.lock().keys().cloned().collect::<Vec<_>>());
        hosts
            .filter(|host| self.tallies.lock().contains_key(host))
            .collect::<indexmap::IndexSet<_>>()
            .into_iter()
            .collect()
    }

    pub fn exit_code(&self) -> u8 {
        let has = |out| self.tallies.lock().values().any(|tally| tally.out == Some(out));
        match () {
            () if self.context().is_stopping() => INTERRUPTED,
            () if has(Out::Unreachable) => 4,
            () if has(Out::Failed) => 2,
            () => 0,
        }
    }

    fn recap(&self) {
        let tallies = self.tallies.lock();
        let counted =
            tallies.iter().filter(|(host, tally)| tally.counts != Counts::default() && !self.record.is_bystander(host));
        let hosts = counted.map(|(host, tally)| (host.clone(), tally.counts)).collect();
        let custom = self.world().custom_stats.lock().clone();
        let artifacts = custom.get("_run").cloned().unwrap_or_else(|| Map::new().into());
        // As in Ansible, whoever asks for the statistics gets them all.
        let (unlogged, is_asked_for) = (self.unlogged_stats.lock(), self.context().settings.display.custom_stats);
        let shown = |stats: &Value| -> Map {
            stats.as_map().into_iter().flatten().filter(|(name, _)| is_asked_for || !unlogged.contains(*name)).collect()
        };
        let custom = custom.iter().map(|(owner, stats)| (owner, shown(stats))).collect();
        self.context().emit(Event::Recap { hosts, custom, artifacts, check_mode: self.context().settings.check });
    }

    fn write_retry_file(&self, playbook: &Playbook) {
        let Some(retry_files) = &self.context().settings.retry_files else { return };
        let tallies = self.tallies.lock();
        let mut lines: Vec<_> =
            tallies.iter().filter(|(_, tally)| tally.out.is_some()).map(|(host, _)| format!("{host}\n")).collect();
        if lines.is_empty() {
            return;
        }
        lines.sort_unstable();
        let beside = path::normalise(&playbook.path).with_extension("retry");
        let file = retry_files
            .folder
            .as_ref()
            .zip(beside.file_name())
            .map_or(beside.clone(), |(folder, name)| folder.join(name));
        match file.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(&file, lines.concat()))
        {
            Ok(()) => self
                .context()
                .emit(Event::Detail { verbosity: 0, text: format!("\tto retry, use: --limit @{}", file.display()) }),
            Err(error) => {
                self.context().warn(Error::new(format!("cannot write the retry file {}: {error}", file.display())))
            }
        }
    }
}
