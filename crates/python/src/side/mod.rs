//! The side processes in which plugins run.
//!
//! One Python loads ansible-core and then forks a worker for each socket that it is handed. When our end of a socket
//! closes, it kills that worker and all that it started. So dropping a `Worker` is how a plugin is ended.

mod fork_server;
mod pool;
mod questions;

use std::sync::{Arc, LazyLock};

use fleetplay_context::{Wait, blocking, duration};
use fleetplay_template::Scope;
use fleetplay_value::{Error, Map, Origin, Result, Value};
use fleetplay_wire::Limit;
use parking_lot::Mutex;
use tokio::runtime::{Builder, Runtime};

use crate::installation::Installation;
use fork_server::Stage;
use pool::Pool;

pub use pool::{Heard, Worker};
pub use questions::{answer, variables_of};

pub struct Side {
    pub at: Arc<Installation>,
    fork_server: Mutex<Stage>,
    pool: Pool,
    /// These import the project's files to see which names they replace, perhaps before a task installs what they need.
    surveyors: Pool,
}

impl Side {
    pub fn new(at: &Arc<Installation>) -> Self {
        Self { at: at.clone(), fork_server: Mutex::default(), pool: Pool::default(), surveyors: Pool::default() }
    }

    /// One job for a plugin, from code that cannot await: within the task's limits, and named when it takes long.
    /// `what` names the plugin. With an `author`, text that Python trusts stays a template.
    pub fn consult(&self, what: &str, job: Map, scope: Option<&Scope>, author: Option<Origin>) -> Result<Value> {
        let mut wait = scope.map_or_else(|| Ok(Wait::here(&self.at.context, what)), |scope| scope.wait(what))?;
        let work = async {
            let mut worker = Worker::start(self, what, job).await?;
            worker.author = author;
            let end = loop {
                match worker.listen().await? {
                    Heard::Question(question) => worker.reply(answer(&question, &self.at.context, scope)).await,
                    Heard::Done(value) => break Ok(value),
                    Heard::Failed(error) => break Err(error),
                }
            };
            worker.release();
            end
        };
        block_on(wait.on(work)).map_err(|gave_up| {
            let setting = match gave_up.limit {
                Limit::Timeout => "timeout:",
                Limit::Stall => "fleetplay_stall",
                Limit::Budget => "fleetplay_budget",
                Limit::Cancelled | Limit::Orphaned => return Error::new(format!("{what} was interrupted")),
            };
            Error::new(format!("{what} gave no answer within {}, and was killed", duration(gave_up.allowed)))
                .with_hint(format!("raise `{setting}` if it needs longer"))
        })?
    }

    /// A worker outside the pool, for a job that lasts as long as the run. The caller sends it the job.
    pub fn own_worker(&self, job: &mut Map) -> std::io::Result<std::os::unix::net::UnixStream> {
        self.add_surroundings(job);
        fork_server::fork(self, false)
    }

    /// Later jobs get workers that have imported no plugin yet.
    pub fn renew_workers(&self) {
        self.pool.retire_all();
    }

    /// Has Python load ansible-core now. A fault is told to the task that needs it.
    pub fn warm_up(&self, for_actions: bool) {
        if self.at.core().is_ok() {
            let _ = fork_server::warm_up(self, for_actions);
        }
    }

    fn add_surroundings(&self, job: &mut Map) {
        let paths = |folders: Vec<std::path::PathBuf>| {
            folders
                .iter()
                .chain(&self.at.context.settings.playbook_dir)
                .map(|folder| folder.as_path())
                .collect::<Value>()
        };
        job.insert("playbook_folders", paths(self.at.search_path.playbook_folders()));
        job.insert("plugin_parents", paths(self.at.search_path.all_folders()));
        job.insert("verbosity", u32::from(self.at.context.settings.verbosity));
    }

    pub fn close(&self) {
        if let Stage::Running(running) = std::mem::replace(&mut *self.fork_server.lock(), Stage::Closed) {
            running.close();
        }
    }
}

/// Templates and inventories are synchronous, and may be used where there is no runtime.
fn block_on<T>(work: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        Builder::new_multi_thread().worker_threads(1).enable_all().build().expect("a thread can be started")
    });
    // The answer to a plugin's question may need another plugin, and so come back here.
    blocking(|| tokio::task::block_in_place(|| RUNTIME.block_on(work)))
}

#[cfg(test)]
mod tests {
    use fleetplay_context::RunContext;
    use fleetplay_model::SearchPath;

    use super::*;

    #[test]
    fn no_python_starts_after_the_end() {
        let (context, _) = RunContext::unattended(Default::default());
        let side = Side::new(&Arc::new(Installation::new(&context, &SearchPath::new(&context))));
        side.close();
        assert_eq!(fork_server::warm_up(&side, false).unwrap_err().to_string(), "the run is over");
    }
}
