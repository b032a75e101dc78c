//! Reads from a log what each host has finished, and where it stopped.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::entry::{Fleet, Intent, LogEntry, Record, Spot, Start};

pub struct History {
    /// The latest.
    pub start: Start,
    /// `None` in version 1.
    pub fleet: Option<Fleet>,
    pub environment: BTreeMap<String, String>,
    pub trails: HashMap<String, Trail>,
    /// Fingerprints of tasks that may change, though some host has finished them.
    pub mendable: HashSet<String>,
    /// `None` if the controller died.
    was_cut: Option<bool>,
    /// The latest play in which the latest start got something done.
    latest_play: Option<u32>,
}

#[derive(Default)]
pub struct Trail {
    pub done: Vec<Record>,
    pub open: Open,
    /// The play in which the host stopped short.
    pub stopped_in: Option<u32>,
    /// Tasks of `rescue` or `always` that changed the host after its failure.
    pub aftermath: Vec<String>,
    /// The title of the task that it failed.
    pub failed_at: Option<String>,
    last_play: Option<u32>,
    /// The last record is a failure whose consequence is not known yet, and this was open at it.
    unjudged: Option<Open>,
    /// The position of the latest failure, and what was open at it.
    failure: Option<(usize, Open)>,
    /// The play of a fatal failure.
    out_in: Option<u32>,
}

/// What is known of tasks that have no result.
#[derive(Default)]
pub struct Open {
    pub items: Vec<Record>,
    pub intents: Vec<Intent>,
    pub began: Vec<Spot>,
    /// These outlast the failure that is reported for them.
    pub left_running: Vec<Spot>,
    /// Items that failed.
    pub tried: Vec<Spot>,
}

impl Open {
    fn settle(&mut self, spot: &Spot) {
        self.intents.retain(|intent| !spot.covers(&intent.at));
    }

    fn end(&mut self, spot: &Spot) {
        self.settle(spot);
        self.began.retain(|began| !spot.covers(began));
    }

    pub fn unfinished(&self) -> impl Iterator<Item = &Spot> {
        let items = self.items.iter().map(|item| &item.at);
        items.chain(self.intents.iter().map(|sent| &sent.at)).chain(&self.began)
    }
}

impl History {
    pub fn of(entries: Vec<LogEntry>) -> Option<Self> {
        let mut entries = entries.into_iter();
        let Some(LogEntry::Start(start)) = entries.next() else { return None };
        let mut history = Self {
            start,
            fleet: None,
            environment: BTreeMap::new(),
            trails: HashMap::new(),
            mendable: HashSet::new(),
            was_cut: None,
            latest_play: None,
        };
        entries.for_each(|entry| history.add(entry));
        history.stop();
        Some(history)
    }

    /// Entries are not synced to disk, which would cost more than most tasks do.
    pub fn may_have_lost_its_end(&self) -> bool {
        self.was_cut.is_none() && self.start.boot != boot()
    }

    fn add(&mut self, entry: LogEntry) {
        match entry {
            LogEntry::Start(start) => {
                self.stop();
                (self.start, self.was_cut) = (start, None);
            }
            LogEntry::Fleet(fleet) => self.fleet = Some(fleet),
            LogEntry::Environment(read) => self.environment = read,
            LogEntry::Sent(intent) => {
                let open = &mut self.advance(&intent.at).open;
                open.settle(&intent.at);
                open.left_running.retain(|spot| *spot != intent.at);
                open.intents.push(intent);
            }
            LogEntry::Began(spot) => self.advance(&spot).open.began.push(spot),
            LogEntry::LeftRunning(spot) => self.advance(&spot).open.left_running.push(spot),
            LogEntry::Settled(spot) => {
                let open = &mut self.advance(&spot).open;
                open.end(&spot);
                open.tried.extend(Some(spot).filter(|spot| spot.item.is_some()));
            }
            LogEntry::Done(record) => match record.replaces {
                Some(position) => {
                    let trail = self.trails.entry(record.at.host.clone()).or_default();
                    if let Some(old) = trail.done.get_mut(position) {
                        *old = record;
                    }
                }
                None => self.advance(&record.at).finish(record),
            },
            LogEntry::Failed { host, play, fatal, gives_up } => {
                self.trails.entry(host).or_default().fail(fatal.then_some(play), gives_up)
            }
            LogEntry::Cleared(host) => self.trails.entry(host).or_default().out_in = None,
            LogEntry::Mended(fingerprint) => _ = self.mendable.insert(fingerprint),
            LogEntry::End { cut } => self.was_cut = Some(cut),
        }
    }

    fn advance(&mut self, spot: &Spot) -> &mut Trail {
        self.latest_play = self.latest_play.max(Some(spot.play));
        let trail = self.trails.entry(spot.host.clone()).or_default();
        (trail.last_play, trail.stopped_in, trail.failed_at) = (Some(spot.play), None, None);
        trail.aftermath.clear();
        trail
    }

    /// Takes each host that failed back to just before its failure.
    fn stop(&mut self) {
        let latest_play = self.latest_play.take();
        let cut_in = if self.was_cut == Some(false) { None } else { latest_play };
        for trail in self.trails.values_mut() {
            if trail.unjudged.is_some() {
                trail.fail(trail.last_play, false);
            }
            if let Some(play) = trail.out_in.take() {
                trail.stopped_in = Some(play);
                self.mendable.extend(trail.rewind());
            } else if cut_in.is_some() && trail.last_play == cut_in {
                trail.stopped_in = cut_in;
            }
        }
    }
}

impl Trail {
    fn finish(&mut self, record: Record) {
        self.open.end(&record.at);
        if !record.failed {
            self.open.left_running.retain(|spot| !record.at.covers(spot));
        }
        if record.at.item.is_some() {
            self.open.items.retain(|item| item.at != record.at);
            return self.open.items.push(record);
        }
        let items = self.open.items.extract_if(.., |item| record.at.covers(&item.at)).collect();
        self.unjudged = record.failed.then_some(Open { items, ..Open::default() });
        self.done.push(record);
    }

    fn fail(&mut self, out_in: Option<u32>, gives_up: bool) {
        let own = self.unjudged.take();
        if self.out_in.is_some() {
            return;
        }
        self.out_in = out_in;
        if !gives_up || self.failure.is_none() {
            self.failure = Some((self.done.len() - usize::from(own.is_some()), own.unwrap_or_default()));
        }
    }

    /// Gives the fingerprint of the task that failed.
    fn rewind(&mut self) -> Option<String> {
        let (position, open) = self.failure.take()?;
        self.open.items.extend(open.items);
        let dropped = self.done.split_off(position);
        let changed = dropped.iter().filter(|record| !record.failed && record.result["changed"] == true);
        self.aftermath = changed.map(|record| record.at.title.clone()).collect();
        let failed = dropped.into_iter().next().filter(|record| record.failed)?;
        self.failed_at = Some(failed.at.title);
        Some(failed.fingerprint)
    }
}

pub fn boot() -> Option<String> {
    Some(std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?.trim().to_owned())
}
