//! The hosts that go through a play together, and the strategy by which they do.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use fleetplay_context::RunContext;
use fleetplay_context::settings::Gathering;
use fleetplay_model::vars::TaskVars;
use fleetplay_model::{Keywords, Play, World, main_tasks, short_name};
use fleetplay_template::Scope;
use fleetplay_value::{Error, Map, Origin, Result, Text, Value, map};
use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::host::{Host, HostState, those};
use super::run::{Out, Run};
use super::walk::{self, Place, is_sought};
use crate::resume::PlayRecord;
use crate::task::PlayRun;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strategy {
    /// All hosts walk the play as one set.
    Linear,
    /// Each host walks it alone.
    Free,
    /// As `Free`, but a host keeps its fork until it is through.
    HostPinned,
}

impl Strategy {
    fn of(play: &Play, scope: &Scope) -> Result<Self> {
        let written = play.keywords.text("strategy", scope)?;
        match short_name(written.as_deref().unwrap_or(&scope.context().settings.strategy)) {
            "linear" | "mitogen_linear" => Ok(Self::Linear),
            "free" | "mitogen_free" => Ok(Self::Free),
            "host_pinned" | "mitogen_host_pinned" => Ok(Self::HostPinned),
            other => Err(Error::new(format!("the strategy `{other}` is not supported"))
                .at(play.keywords.all("strategy").next().and_then(Value::origin))
                .with_hint("use linear, free or host_pinned")),
        }
    }

    /// So that the last play's strategy is not refused after the first has changed the hosts.
    pub fn refuse_unsupported(play: &Play) -> Result<()> {
        if play.keywords.all("strategy").any(|name| name.as_text().is_some_and(Text::is_template)) {
            return Ok(());
        }
        Self::of(play, &play.loader.world.project.empty_scope()).map(drop)
    }
}

pub struct Batch {
    pub run: Arc<Run>,
    pub shared: Arc<PlayRun>,
    pub strategy: Strategy,
    /// Without those that were out before the batch began.
    pub hosts: Vec<Arc<Host>>,
    /// With them, and without the bystanders of a resume.
    pub size: usize,
    /// The hosts of all batches.
    pub all: Mutex<Value>,
    /// The same as a set, from the first `add_host` on.
    listed: Mutex<Option<std::collections::HashSet<Value>>>,
    pub max_failed_percent: Option<f64>,
    gathers: Option<bool>,
    pub has_failed_too_much: AtomicBool,
    pub ends_play: AtomicBool,
    /// `ansible_play_hosts` and its kin, until a host drops out.
    host_lists: Mutex<Option<Arc<Map>>>,
    /// By where the task was written, since hosts that walk alone each load their own copy of an include.
    throttles: Mutex<HashMap<Origin, Arc<Semaphore>>>,
}

impl Batch {
    /// `number` counts plays through the run.
    pub fn new(
        run: &Arc<Run>,
        play: &Arc<Play>,
        number: u32,
        names: &[Text],
        all: &Value,
        scope: &Scope,
    ) -> Result<Self> {
        let percent = play.keywords.text("max_fail_percentage", scope)?.map(|text| {
            let wrong =
                |_| Error::parse(format!("`max_fail_percentage` must be a number, not '{text}'")).at(&play.origin);
            text.trim().trim_end_matches('%').parse::<f64>().map_err(wrong)
        });
        Ok(Self {
            run: run.clone(),
            shared: Arc::new(PlayRun {
                services: run.services.clone(),
                play: play.clone(),
                record: run.record.of_play(number, play),
                plan: run.plan.clone(),
                held_to: run.held_to.clone(),
            }),
            strategy: Strategy::of(play, scope)?,
            hosts: names.iter().filter(|name| run.out(name).is_none()).map(Host::new).collect(),
            size: names.iter().filter(|name| !run.record.is_bystander(name)).count(),
            all: all.clone().into(),
            listed: Mutex::default(),
            max_failed_percent: percent.transpose()?,
            gathers: play.keywords.flag("gather_facts", scope)?,
            has_failed_too_much: false.into(),
            ends_play: false.into(),
            host_lists: Mutex::default(),
            throttles: Mutex::default(),
        })
    }

    pub fn play(&self) -> &Play {
        &self.shared.play
    }

    pub fn world(&self) -> &Arc<World> {
        self.run.world()
    }

    pub fn context(&self) -> &RunContext {
        self.run.context()
    }

    pub fn record(&self) -> &PlayRecord {
        &self.shared.record
    }

    /// Gives the number of hosts that dropped out.
    pub async fn run(&self) -> Result<usize> {
        if self.run.is_seeking.load(Ordering::Relaxed)
            && !main_tasks(&self.play().steps).iter().any(|task| is_sought(task, &self.context().settings))
        {
            return Ok(0);
        }
        // As in Ansible, only the first batch starts at that task. The others are yet to go through the whole play.
        let place = Place {
            is_seeking: Arc::new(self.run.is_seeking.swap(false, Ordering::Relaxed).into()),
            ..Place::default()
        };
        let names: Vec<_> = self.hosts.iter().map(|host| &host.name).collect();
        for (index, handler) in self.record().take_over_owed(&names) {
            self.hosts[index].progress.lock().notifications.push(handler);
        }
        if self.strategy == Strategy::Linear {
            self.walk_play(&self.hosts, &place).await?;
        } else {
            self.walk_apart(&place).await?;
        }
        for host in those(&self.hosts, |host| host.is(HostState::Failed) && !host.progress.lock().is_cleared) {
            self.drop_out(&host, Out::Failed);
        }
        let own = self.hosts.iter().filter(|host| !self.run.record.is_bystander(&host.name));
        let (lost, through): (Vec<_>, Vec<_>) = own.partition(|host| self.run.out(&host.name).is_some());
        let has_not_failed =
            |host: &Host| self.run.tally(&host.name, |tally| tally.counts.failed + tally.counts.unreachable == 0);
        let cut_off =
            lost.iter().chain(through.iter().filter(|host| self.context().is_stopping() && !host.is(HostState::Gone)));
        self.run
            .unfinished
            .lock()
            .half_way
            .extend(cut_off.filter(|host| has_not_failed(host)).map(|host| host.name.clone()));
        if !self.context().is_stopping() {
            for host in through {
                self.record().note_paid(&host.name, None);
            }
        }
        Ok(lost.len())
    }

    async fn walk_apart(&self, place: &Place) -> Result<()> {
        if self.max_failed_percent.is_some() {
            let why = "max_fail_percentage has no effect unless the strategy is linear";
            self.context().warn(Error::new(why).at(&self.play().origin));
        }
        let at_once =
            if self.strategy == Strategy::HostPinned { self.context().settings.forks } else { self.hosts.len() };
        let slots = Semaphore::new(at_once.clamp(1, Semaphore::MAX_PERMITS));
        let mut walks: Vec<BoxFuture<_>> = Vec::new();
        for host in &self.hosts {
            let slots = &slots;
            walks.push(Box::pin(async move {
                let _slot = slots.acquire().await;
                self.walk_play(std::slice::from_ref(host), &place.apart()).await
            }));
        }
        futures::future::try_join_all(walks).await.map(drop)
    }

    async fn walk_play(&self, hosts: &[Arc<Host>], place: &Place) -> Result<()> {
        let needs_facts = |host: &Host| match self.context().settings.gathering {
            // The fact cache has changed since the host's first time here.
            _ if self.record().is_replaying(&host.name) => {
                self.record().is_recorded_next(&host.name, &self.play().gather_facts)
            }
            Gathering::Implicit => self.gathers != Some(false),
            Gathering::Explicit => self.gathers == Some(true),
            Gathering::Smart => self.gathers != Some(false) && !self.world().hosts.has_gathered(&host.name),
        };
        walk::task(self, &self.play().gather_facts, &those(hosts, needs_facts), &Place::default()).await?;
        walk::steps(self, &self.play().steps, hosts, place).await
    }

    pub fn drop_out(&self, host: &Host, why: Out) {
        self.run.tally(&host.name, |tally| tally.out = tally.out.filter(|out| *out == Out::Unreachable).or(Some(why)));
        self.forget_host_lists();
    }

    /// As in Ansible, an added host is among `ansible_play_hosts`, though it runs none of this play's tasks.
    pub fn list_added_host(&self, name: Value) {
        let mut all = self.all.lock();
        if let Value::List(all) = &mut *all
            && self.listed.lock().get_or_insert_with(|| all.iter().cloned().collect()).insert(name.clone())
        {
            Arc::make_mut(all).push(name);
        }
        drop(all);
        self.forget_host_lists();
    }

    pub fn forget_host_lists(&self) {
        *self.host_lists.lock() = None;
    }

    pub fn vars(&self, keywords: &Keywords) -> Arc<TaskVars> {
        let list = || {
            let is_in = |name: &str| self.run.out(name).is_none();
            let ended = |host: &&Arc<Host>| host.is(HostState::Gone);
            let ended: std::collections::HashSet<&str> =
                self.hosts.iter().filter(ended).map(|host| host.name.as_str()).collect();
            let is_in = |name: &str| is_in(name) && !ended.contains(name);
            let all = self.all.lock().clone();
            Arc::new(map! {
                "ansible_play_hosts_all" => &all,
                "ansible_play_hosts" => all.as_items().iter().filter(|name| name.as_str().is_some_and(is_in)).collect::<Value>(),
                "ansible_play_batch" => self.hosts.iter().map(|host| &host.name).filter(|name| is_in(name)).collect::<Value>(),
            })
        };
        let lists = self.host_lists.lock().get_or_insert_with(list).clone();
        TaskVars::new(self.world(), &self.play().loader.vars.read(), keywords, Some(lists))
    }

    pub fn throttle(&self, origin: &Origin, at_once: usize) -> Arc<Semaphore> {
        let new = || Arc::new(Semaphore::new(at_once.min(Semaphore::MAX_PERMITS)));
        if self.strategy == Strategy::Linear {
            return new();
        }
        self.throttles.lock().entry(origin.clone()).or_insert_with(new).clone()
    }
}
