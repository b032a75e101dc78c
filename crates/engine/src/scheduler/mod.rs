//! Takes hosts through plays: batches, strategies, blocks, includes and handlers.

mod batch;
mod commit;
mod fan_out;
mod handlers;
mod host;
mod includes;
mod meta;
mod orders;
mod plays;
mod prompts;
mod run;
mod serial;
mod walk;

pub use batch::Strategy;
pub use orders::{Reply, Steerer};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use fleetplay_context::activity::Activity;
use fleetplay_context::{Event, Supervisor};
use fleetplay_model::{Playbook, Project, World};
use fleetplay_transport::Transport;
use fleetplay_value::{Error, Map, Origin, Result, Text, map, path};
use tokio::runtime::{Builder, Runtime};

use crate::actions::{Modules, Services};
use crate::plan::Ledger;
use crate::resume::RunRecord;
use crate::steering::Steering;
use run::Run;

/// A login's futures are large in a debug build. Pages that are never touched cost nothing.
const IO_STACK_SIZE: usize = 16 << 20;

/// The threads of one run, and what it works with.
pub struct Engine {
    project: Arc<Project>,
    modules: Arc<Modules>,
    transport: Arc<dyn Transport>,
    supervisor: Arc<Supervisor>,
    /// Serves connections and timers, and does nothing that takes long. `None` only while it is dropped.
    io: Option<Runtime>,
}

/// An inventory, and playbooks that are ready to run on it.
pub struct Loaded {
    pub world: Arc<World>,
    pub playbooks: Vec<Playbook>,
    /// A plan fills it, and a run is held to it.
    pub ledger: Option<Arc<Ledger>>,
}

pub struct Ended(Arc<Run>);

impl Engine {
    pub fn start(project: &Arc<Project>, modules: Arc<Modules>, transport: Arc<dyn Transport>) -> Result<Self> {
        let no_threads = |error| Error::new(format!("cannot start the threads of the run: {error}"));
        let io = Builder::new_multi_thread().enable_all().thread_name("io").thread_stack_size(IO_STACK_SIZE).build();
        let io = io.map_err(no_threads)?;
        let supervisor = Arc::new(Supervisor::start(&project.context, io.handle().clone()).map_err(no_threads)?);
        Ok(Self { project: project.clone(), modules, transport, supervisor, io: Some(io) })
    }

    pub fn load(&self, paths: &[PathBuf]) -> Result<Loaded> {
        let (project, paths) = (self.project.clone(), paths.to_vec());
        self.supervised(async move {
            let world = World::load(&project)?;
            let playbooks: Vec<_> = paths.iter().map(|path| Playbook::load(path, &world)).collect::<Result<_>>()?;
            let plays = playbooks.iter().flat_map(|playbook| &playbook.plays);
            world.inventory.check_plays(plays.flat_map(|play| play.keywords.entries("hosts")))?;
            Ok(Loaded { world, playbooks, ledger: None })
        })
    }

    /// The one play of an ad hoc command.
    pub fn load_task(&self, pattern: &str, task: Map) -> Result<Loaded> {
        let project = self.project.clone();
        let play = map! {
            "name" => "Ansible Ad-Hoc",
            "hosts" => Text::authored(pattern, Origin::named("<host pattern>")),
            "gather_facts" => false,
            "tags" => "always",
            "tasks" => vec![task.into()],
        };
        self.supervised(async move {
            let world = World::load(&project)?;
            let folder = path::normalise(world.settings().playbook_dir.as_deref().unwrap_or(".".as_ref()));
            let playbook = Playbook::of_one(&play, &folder, &world)?;
            if world.inventory.check_targets(&playbook.plays[0].pattern()?)?.is_empty() {
                project.context.warn(Error::new("No hosts matched, nothing to do"));
            }
            Ok(Loaded { world, playbooks: vec![playbook], ledger: None })
        })
    }

    /// `on_ready` is called when nothing is left to ask or to refuse, before the first play.
    pub fn run(
        &self,
        Loaded { world, playbooks, ledger }: Loaded,
        record: RunRecord,
        on_ready: impl FnOnce(Steerer) -> Result<()>,
    ) -> Result<Ended> {
        for play in playbooks.iter().flat_map(|playbook| &playbook.plays) {
            Strategy::refuse_unsupported(play)?;
        }
        if world.settings().detach {
            for play in playbooks.iter().flat_map(|playbook| &playbook.plays) {
                let play = play.clone();
                self.supervised(async move { prompts::ask_variables(&play).await })?;
            }
        }
        record.begin(&world, &playbooks)?;
        self.transport.expect(record.tickets());
        let (modules, transport) = (self.modules.clone(), self.transport.clone());
        let services = Services {
            steering: Steering::new(world.context()),
            world,
            modules,
            transport,
            delegated_vars: OnceLock::new(),
        };
        let run = Arc::new(Run::new(services, self.supervisor.clone(), record, ledger));
        on_ready(Steerer(run.clone()))?;
        let walker = run.clone();
        let ended = self.supervised(async move { walker.playbooks(&playbooks).await });
        run.record.end(ended.is_ok().then(|| run.exit_code()), std::mem::take(&mut run.unfinished.lock()));
        self.block_on(self.transport.close());
        match ended {
            // Whatever else went wrong, the exit code is that of a stopped run.
            Err(error) if run.context().is_stopping() => run.context().emit(Event::Error(error)),
            ended => ended?,
        }
        Ok(Ended(run))
    }

    fn supervised<T: Send + 'static>(&self, work: impl Future<Output = Result<T>> + Send + 'static) -> Result<T> {
        self.block_on(self.supervisor.spawn(Activity::new(&self.project.context.cancel, None), work))?
    }

    fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.io.as_ref().expect("it is there until the drop").block_on(work)
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        // Not a plain drop, which would wait: a prompt that was interrupted still holds its thread.
        if let Some(io) = self.io.take() {
            io.shutdown_background();
        }
    }
}

impl Ended {
    pub fn exit_code(&self) -> u8 {
        self.0.exit_code()
    }

    /// With what the hosts have told.
    pub fn world(&self) -> &Arc<World> {
        self.0.world()
    }

    /// Those that took part, in the inventory's order.
    pub fn hosts(&self) -> Vec<Text> {
        self.0.counted_hosts()
    }
}
