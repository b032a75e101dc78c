//! Matches the tasks of the playbook, as it is now, with what each host has finished.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use fleetplay_context::{RunContext, Who};
use fleetplay_model::Task;
use fleetplay_transport::Ticket;
use fleetplay_value::{Error, Result};
use parking_lot::Mutex;

use super::Choices;
use super::entry::{Intent, Record, Spot};
use super::history::{History, Open, Trail};
use super::outcome;
use crate::result::TaskResult;

/// What a host does about a task.
pub enum Step {
    Run,
    /// It has finished the task, whose values were not kept.
    Again,
    /// The user has done by hand what it stopped at.
    Skip,
    Replay(Replayed),
    /// The task is new, and the host has already gone past its place.
    Pass,
}

pub struct Replayed(Box<Record>);

impl Replayed {
    pub fn result(&self, who: Who) -> TaskResult {
        outcome::restore(&self.0, who)
    }
}

pub struct Replay {
    context: RunContext,
    hosts: HashMap<String, Mutex<Queue>>,
    /// The earliest play in which a host stopped, and the tasks of it that every such host had finished.
    first_stop: u32,
    finished_by_all: HashSet<String>,
    mendable: HashSet<String>,
    rerun: Vec<String>,
    is_forced: bool,
}

struct Queue {
    /// With their positions.
    records: VecDeque<(usize, Record)>,
    open: Open,
    has_stopped: bool,
    /// The title of the task that it stopped at, if that is to be skipped.
    skips: Option<String>,
    /// The position of the record that the host's present task makes anew.
    replacing: Option<usize>,
}

impl Replay {
    /// For a run that has no past.
    pub fn empty(context: &RunContext) -> Self {
        let (hosts, first_stop, finished_by_all, mendable, rerun, is_forced) = Default::default();
        Self { context: context.clone(), hosts, first_stop, finished_by_all, mendable, rerun, is_forced }
    }

    pub fn new(context: &RunContext, history: History, choices: &Choices) -> Result<Self> {
        let Choices { rerun, skip, .. } = choices;
        let trails = || history.trails.values();
        let titles = || trails().flat_map(|trail| &trail.done).map(|record| record.at.title.as_str());
        if let Some(name) = rerun.iter().find(|name| !titles().any(|title| title == *name)) {
            return Err(Error::new(format!("--rerun: no finished task is named '{name}'")).suggesting(name, titles()));
        }
        let stops = || trails().flat_map(stops_of);
        if let Some(name) = skip.iter().find(|name| !stops().any(|title| title == *name)) {
            let why = format!("--skip-task: no host has stopped at a task named '{name}'");
            return Err(Error::new(why).suggesting(name, stops()));
        }
        for title in trails().flat_map(|trail| &trail.aftermath).collect::<BTreeSet<_>>() {
            let warning = Error::new(format!("'{title}' changed a host after its failure, and is not undone"));
            context.warn(warning.with_hint("if it took back an earlier task, repeat that one with --rerun TASK"));
        }

        let first_stop = trails().filter_map(|trail| trail.stopped_in).min().unwrap_or(u32::MAX);
        let finished = trails().filter(|trail| trail.stopped_in == Some(first_stop)).map(|trail| {
            let of_play = trail.done.iter().filter(|record| record.at.play == first_stop);
            of_play.map(|record| record.fingerprint.clone()).collect::<HashSet<_>>()
        });
        let finished_by_all = finished.reduce(|all, own| &all & &own).unwrap_or_default();
        let hosts = history.trails.into_iter().map(|(host, trail)| {
            let skips = skip.iter().find(|name| stops_of(&trail).any(|title| title == *name)).cloned();
            let records = trail.done.into_iter().enumerate().collect();
            (
                host,
                Queue { records, open: trail.open, has_stopped: trail.stopped_in.is_some(), skips, replacing: None }
                    .into(),
            )
        });
        Ok(Self {
            context: context.clone(),
            hosts: hosts.collect(),
            first_stop,
            finished_by_all,
            mendable: history.mendable,
            rerun: rerun.clone(),
            is_forced: choices.is_forced,
        })
    }

    pub fn tickets(&self) -> Vec<Ticket> {
        let of = |queue: &Mutex<Queue>| -> Vec<_> {
            queue.lock().open.intents.iter().map(|intent| intent.ticket.clone()).collect()
        };
        self.hosts.values().flat_map(of).collect()
    }

    pub fn has_records_left(&self, host: &str) -> bool {
        self.hosts.get(host).is_some_and(|queue| !queue.lock().records.is_empty())
    }

    pub fn is_at(&self, host: &str, play: u32, task: &Task) -> bool {
        let Some(queue) = self.hosts.get(host) else { return false };
        let (queue, spot) = (queue.lock(), Spot::new(host, play, task, None));
        match queue.records.iter().find(|(_, record)| record.at.play >= play) {
            Some((_, next)) => spot.covers(&next.at),
            None => queue.open.unfinished().any(|at| spot.covers(at)),
        }
    }

    /// Whether the host's next record is of this very task, and not only of one with its title.
    pub fn is_exactly_at(&self, host: &str, play: u32, task: &Task) -> bool {
        self.hosts.get(host).is_some_and(|queue| {
            let queue = queue.lock();
            let next = queue.records.iter().find(|(_, record)| record.at.play >= play);
            next.is_some_and(|(_, next)| next.at.play == play && next.fingerprint == task.fingerprint())
        })
    }

    /// Whether the host stopped in this task with something done, or is to skip it.
    pub fn has_begun(&self, host: &str, play: u32, task: &Task) -> bool {
        self.hosts.get(host).is_some_and(|queue| {
            let (queue, spot) = (queue.lock(), Spot::new(host, play, task, None));
            queue.skips.as_ref() == Some(&spot.title)
                || queue.open.unfinished().chain(&queue.open.left_running).any(|at| spot.covers(at))
        })
    }

    pub fn replaced(&self, host: &str) -> Option<usize> {
        self.hosts.get(host)?.lock().replacing
    }

    /// Whether this item has a result or a job on record.
    pub fn has_item(&self, spot: &Spot) -> bool {
        self.hosts.get(&spot.host).is_some_and(|queue| queue.lock().open.unfinished().any(|at| at == spot))
    }

    /// How many items of this task have run and have none of `keys`. It is 0 if each key is known from before.
    pub fn lost_items(&self, task: &Spot, keys: &[String]) -> usize {
        let Some(queue) = self.hosts.get(&task.host).map(Mutex::lock).filter(|queue| queue.replacing.is_none()) else {
            return 0;
        };
        let key = |spot: &Spot| spot.item.clone().filter(|_| task.covers(spot));
        let begun: HashSet<_> = queue.open.unfinished().filter_map(key).collect();
        let tried: HashSet<_> = queue.open.tried.iter().filter_map(key).collect();
        let keys: HashSet<_> = keys.iter().collect();
        match keys.iter().all(|key| begun.contains(*key) || tried.contains(*key)) {
            true => 0,
            false => begun.iter().filter(|key| !keys.contains(key)).count(),
        }
    }

    /// Why this may have had an effect, other than by a job that can be asked for.
    pub fn take_doubt(&self, spot: &Spot) -> Option<&'static str> {
        let open = &mut self.hosts.get(&spot.host)?.lock().open;
        let take = |spots: &mut Vec<Spot>| spots.extract_if(.., |doubted| doubted == spot).count() > 0;
        match (take(&mut open.left_running), take(&mut open.began)) {
            (true, _) => Some("the task was in a transaction when the run stopped, and was left to run on"),
            (_, true) => Some("the task's action plugin was at work when the run stopped"),
            _ => None,
        }
    }

    /// Whether a task has changed the host, or may have.
    pub fn has_changed(&self, host: &str) -> bool {
        self.hosts.get(host).map(Mutex::lock).is_some_and(|queue| {
            queue.records.iter().any(|(_, record)| record.result["changed"] == true)
                || queue.open.unfinished().next().is_some()
        })
    }

    pub fn knows(&self, host: &str) -> bool {
        self.hosts.contains_key(host)
    }

    pub fn take_item(&self, spot: &Spot) -> Option<Record> {
        let mut queue = self.hosts.get(&spot.host)?.lock();
        let position = queue.open.items.iter().position(|item| item.at == *spot && queue.replacing.is_none())?;
        Some(queue.open.items.remove(position))
    }

    pub fn take_intent(&self, spot: &Spot) -> Option<Intent> {
        let intents = &mut self.hosts.get(&spot.host)?.lock().open.intents;
        Some(intents.remove(intents.iter().position(|intent| intent.at == *spot)?))
    }

    /// `is_wanted`: the host is within `--limit`. `mended` is told the fingerprint of each task whose change is accepted.
    pub fn step(
        &self,
        host: &str,
        play: u32,
        task: &Task,
        is_wanted: bool,
        mended: &mut dyn FnMut(String),
    ) -> Result<Step> {
        let Some(queue) = self.hosts.get(host) else { return Ok(Step::Run) };
        let mut queue = queue.lock();
        queue.replacing = None;
        while let Some((_, gone)) = queue.records.pop_front_if(|(_, record)| record.at.play < play) {
            self.accept_change(&gone, task, mended)?;
        }
        let title = task.written_title();
        let Some((_, next)) = queue.records.front() else {
            let skips = is_wanted && queue.skips.take_if(|skipped| *skipped == title).is_some();
            return Ok(if skips { Step::Skip } else { Step::Run });
        };
        let mut of_play = queue.records.iter().map(|(_, record)| record).take_while(|record| record.at.play == play);
        let same = of_play.position(|record| record.fingerprint == task.fingerprint());
        let Some(place) = same.or((next.at.play == play && next.at.title == title).then_some(0)) else {
            return self.pass_over(task, &queue, play);
        };
        // An equal task further on must not hide that the next one has changed.
        let place = if next.at.title == title { 0 } else { place };
        for (_, gone) in queue.records.drain(..place) {
            self.accept_change(&gone, task, mended)?;
        }
        let Some((position, record)) = queue.records.pop_front() else { return Ok(Step::Run) };
        let is_rerun = self.rerun.contains(&title);
        if !self.is_forced
            && let Some(then) = &record.within
            && outcome::included_for(task, &self.context.secrets).is_some_and(|now| now != *then)
        {
            let why =
                format!("cannot resume: {host} has finished '{title}' for another item than its include now has there");
            let hint = "if the items are only mended and keep their places, resume with --force; else restore the list";
            return Err(Error::new(why).at(&task.origin).with_hint(hint));
        }
        if record.fingerprint != task.fingerprint() && !is_rerun {
            self.accept_change(&record, task, mended)?;
        }
        if record.again || is_rerun && is_wanted {
            queue.replacing = Some(position);
            return Ok(Step::Again);
        }
        Ok(Step::Replay(Replayed(record.into())))
    }

    fn pass_over(&self, task: &Task, queue: &Queue, play: u32) -> Result<Step> {
        if let Some((_, next)) = queue.records.front().filter(|(_, next)| next.at.play == play)
            && (queue.has_stopped || self.is_frozen(next))
        {
            return Err(refusal(next, task));
        }
        let why = format!("'{}' is new, and does not run on the hosts that are past it", task.written_title());
        self.context.warn(Error::new(why).at(&task.origin));
        Ok(Step::Pass)
    }

    fn accept_change(&self, record: &Record, now: &Task, mended: &mut dyn FnMut(String)) -> Result<()> {
        if self.is_frozen(record) {
            return Err(refusal(record, now));
        }
        let why = format!("'{}' has changed, and does not run again on the hosts that finished it", record.at.title);
        self.context.warn(Error::new(why));
        mended(record.fingerprint.clone());
        Ok(())
    }

    /// Whether the task lies before every place at which a host stopped.
    fn is_frozen(&self, record: &Record) -> bool {
        let Record { at: Spot { play, .. }, fingerprint, .. } = record;
        let is_before =
            *play < self.first_stop || *play == self.first_stop && self.finished_by_all.contains(fingerprint);
        is_before && !self.mendable.contains(fingerprint)
    }
}

/// The titles of the tasks that a host was in when it stopped.
fn stops_of(trail: &Trail) -> impl Iterator<Item = &str> {
    trail.failed_at.iter().chain(trail.open.unfinished().map(|spot| &spot.title)).map(String::as_str)
}

fn refusal(finished: &Record, now: &Task) -> Error {
    let Spot { host, title, .. } = &finished.at;
    let (change, way) = match now.written_title() {
        same if same == *title => ("it has changed since".into(), ", resume with --rerun and the task's name"),
        other => (format!("'{other}' now stands in its place"), ""),
    };
    Error::new(format!("cannot resume: {host} has finished the task '{title}', and {change}"))
        .at(&now.origin)
        .with_hint(format!("undo the change{way}, or start anew with `fleetplay run`"))
}
