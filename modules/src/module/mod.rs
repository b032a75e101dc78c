//! What a module is: a spec and one function.

mod args;
pub mod async_dir;
mod context;
mod convert;
mod expand;
mod outcome;
pub mod scraps;

pub use args::Args;
pub use context::{Capture, Output, Started};
pub(crate) use context::{Channel, Command, Context, Helper, HelperKind};
pub use expand::{expand_home, expand_path, home_of};
pub use fleetplay_wire::{ModuleSpec, Param, ParamType, Syntax, Traits};
pub use outcome::{Failure, Outcome, Result};

use fleetplay_wire::{End, Job};

use crate::accounts::{Group, User};

type Run = fn(&mut Context, &Args) -> Result<Outcome>;

pub struct Module {
    pub spec: ModuleSpec,
    run: Option<Run>,
}

/// The `run` of a module whose action does all the work, and which is listed for the sake of its parameters.
pub(crate) fn only_as_action(_: &mut Context, _: &Args) -> Result<Outcome> {
    Err(Failure::new("this module runs on the controller: use it as a task"))
}

impl Module {
    /// The controller's copy forgets `run`. Else its table of specs would hold every module's code.
    pub(crate) const fn new(spec: ModuleSpec, run: Run) -> Self {
        Self { spec, run: if cfg!(any(feature = "agent", test)) { Some(run) } else { None } }
    }

    /// Checks the job's arguments, runs the module, and gives its result in Ansible's fields.
    pub(crate) fn execute(&self, job: &Job, context: &mut Context) -> End {
        if let Some(forecast) = &job.forecast {
            crate::forecast::begin(forecast, expand_home);
        }
        let outcome = Args::check(&self.spec, &job.args).and_then(|args| {
            if job.check_mode && !self.spec.check_mode {
                let why = format!("remote module ({}) does not support check mode", self.spec.short_name());
                return Ok(Outcome::unchanged().with("skipped", true).with("msg", why));
            }
            self.run.expect("only the agent runs modules")(context, &args)
        });
        let mut end = outcome.map_or_else(End::from, End::from);
        end.add_warnings(context.warnings());
        let foreseen = crate::forecast::end(|id| Some(User::with_id(id)?.name), |id| Some(Group::with_id(id)?.name));
        if let (Some(foreseen), End::Result(fields) | End::Failure(fields, _)) = (foreseen, &mut end) {
            fields.insert(fleetplay_wire::FORESEEN.into(), serde_json::json!(foreseen));
        }
        end
    }
}
