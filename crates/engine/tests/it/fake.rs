//! A transport whose hosts are a function, and a run that is made with it.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use fleetplay_context::settings::Settings;
use fleetplay_context::{Event, Finished, RunContext, Status};
use fleetplay_engine::Engine;
use fleetplay_engine::actions::{Modules, NoForeignModules};
use fleetplay_engine::resume::RunRecord;
use fleetplay_model::{Faults, InventoryPlugins, Project, SearchPath};
use fleetplay_template::NoPlugins;
use fleetplay_transport::{Place, Request, Target, Ticket, Transport, Unreachable, Watch};
use fleetplay_wire::{End, Job};
use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use tokio_util::sync::CancellationToken;

type Answer = dyn Fn(&str, &Job) -> Result<Json, Unreachable> + Send + Sync;

struct FakeTransport {
    answer: Box<Answer>,
    jobs: Mutex<Vec<(String, Job)>>,
}

#[async_trait]
impl Transport for FakeTransport {
    async fn run(
        &self,
        to: &Target,
        request: Request,
        _: Watch<'_>,
        _: &CancellationToken,
    ) -> Result<End, Unreachable> {
        let Place::Ssh(login) = &to.place else { return Err(Unreachable::new("the fake has no local host")) };
        self.jobs.lock().push((login.host.clone(), request.job.clone()));
        Ok(End::Result(serde_json::from_value((self.answer)(&login.host, &request.job)?).unwrap()))
    }

    fn expect(&self, _: Vec<Ticket>) {}

    async fn attach(
        &self,
        _: &Target,
        _: &Ticket,
        _: Request,
        _: Watch<'_>,
        _: &CancellationToken,
    ) -> Result<End, Unreachable> {
        Err(Unreachable::new("the fake keeps no jobs"))
    }

    async fn tunnel(&self, _: &Target) -> Result<fleetplay_transport::Tunnel, Unreachable> {
        Err(Unreachable::new("the fake has no shell"))
    }

    async fn reset(&self, _: &Target) {}

    async fn close(&self) {}
}

/// One play for the hosts h1, h2 and h3, on which every job succeeds.
pub struct Fleet {
    pub settings: Settings,
    pub plugins: Arc<dyn InventoryPlugins>,
    answer: Box<Answer>,
}

impl Fleet {
    pub fn new() -> Self {
        let settings = Settings { inventory: vec!["h1,h2,h3".into()], ..Settings::default() };
        Self { settings, plugins: Arc::new(NoPlugins), answer: Box::new(|_, _| Ok(changed())) }
    }

    pub fn answering(self, answer: impl Fn(&str, &Job) -> Result<Json, Unreachable> + Send + Sync + 'static) -> Self {
        Self { answer: Box::new(answer), ..self }
    }

    /// `play` is the inside of a flow mapping.
    pub fn run(self, play: &str) -> Ran {
        let folder = tempfile::tempdir().unwrap();
        let playbook = folder.path().join("site.yml");
        std::fs::write(&playbook, format!("- {{hosts: all, gather_facts: false, {play}}}")).unwrap();
        let (context, events) = RunContext::unattended(self.settings);
        let transport = Arc::new(FakeTransport { answer: self.answer, jobs: Mutex::default() });
        let engine = engine(&context, folder.path(), self.plugins, transport.clone());
        let ended = engine.run(engine.load(&[playbook]).unwrap(), RunRecord::default(), |_| Ok(())).unwrap();
        Ran { exit_code: ended.exit_code(), events: events.lock().clone(), jobs: transport.jobs.lock().clone() }
    }
}

pub fn engine(
    context: &RunContext,
    folder: &Path,
    plugins: Arc<dyn InventoryPlugins>,
    transport: Arc<dyn Transport>,
) -> Engine {
    let (modules, search_path) = (Arc::new(Modules { foreign: Arc::new(NoForeignModules) }), SearchPath::new(context));
    search_path.add_playbook_folder(folder);
    let project = Arc::new(Project {
        templates: fleetplay_template::environment(context, Arc::new(NoPlugins)),
        context: context.clone(),
        modules: modules.clone(),
        faults: Faults::Refuse,
        search_path,
        plugins,
    });
    Engine::start(&project, modules, transport).unwrap()
}

pub fn changed() -> Json {
    json!({"changed": true, "rc": 0, "stdout": ""})
}

/// What a `command` task runs.
pub fn command(job: &Job) -> &str {
    job.args["_raw_params"].as_str().unwrap()
}

pub struct Ran {
    pub exit_code: u8,
    pub events: Vec<Event>,
    /// With their hosts, in the order of sending.
    pub jobs: Vec<(String, Job)>,
}

impl Ran {
    pub fn commands(&self, host: &str) -> Vec<&str> {
        self.jobs.iter().filter(|(to, _)| to == host).map(|(_, job)| command(job)).collect()
    }

    /// Of whole tasks.
    pub fn results(&self, host: &str) -> Vec<&Finished> {
        let mut results = Vec::new();
        for event in &self.events {
            if let Event::Finished(finished) = event
                && finished.who.host.as_str() == host
                && finished.who.item.is_none()
            {
                results.push(finished);
            }
        }
        results
    }

    pub fn statuses(&self, host: &str) -> Vec<Status> {
        self.results(host).iter().map(|finished| finished.status).collect()
    }

    /// Of the host's last task.
    pub fn message(&self, host: &str) -> String {
        self.results(host).last().unwrap().result.to_json()["msg"].as_str().unwrap().into()
    }
}
