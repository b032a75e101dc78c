//! In a plan, a module sees the host as the earlier tasks would have left it, and adds what it would do itself.
//!
//! The state belongs to the process, since a worker runs one job at a time, and paths and accounts are looked up from
//! places that have no `Context`. Outside a plan there is none: reads go straight to the host, and notes are
//! dropped.

pub mod accounts;
pub mod files;
mod metadata;
mod seen;
mod tree;

use std::sync::{Mutex, PoisonError};

use fleetplay_wire::{Body, Forecast, Foreseen, Step};

pub use metadata::Metadata;
pub use seen::Seen;

static STATE: Mutex<Option<State>> = Mutex::new(None);

#[derive(Default)]
struct State {
    /// Those of earlier tasks, then the job's own.
    steps: Forecast,
    earlier: usize,
    tree: tree::Tree,
    /// Each path that the job changes, with its attributes before.
    before: indexmap::IndexMap<std::path::PathBuf, Option<files::Summary>>,
    foreseen: Foreseen,
    replaces_whole: bool,
}

fn with<T>(work: impl FnOnce(&mut State) -> T) -> Option<T> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner).as_mut().map(work)
}

/// The name of a user or of a group, by its id.
pub type NameOf = fn(u32) -> Option<String>;

pub fn begin(forecast: &Forecast, expand_home: fn(&str) -> String) {
    let mut state = State { earlier: forecast.len(), ..State::default() };
    state.foreseen.paths = Some(Vec::new());
    for (task, step) in forecast {
        let step = match step {
            Step::Named(word) => Step::Named(expand_home(word)),
            other => other.clone(),
        };
        state.push(task.clone(), step);
    }
    *STATE.lock().unwrap_or_else(PoisonError::into_inner) = Some(state);
}

pub fn end(user: NameOf, group: NameOf) -> Option<Foreseen> {
    let diffs = quietly(|| files::diffs(user, group));
    let mut state = STATE.lock().unwrap_or_else(PoisonError::into_inner).take()?;
    let mut steps: Vec<_> = state.steps.drain(state.earlier..).map(|(_, step)| step).collect();
    for step in steps.iter_mut().filter(|_| state.foreseen.doubt.is_some()) {
        if let Step::File(_, node) = step
            && matches!(node.body, Body::File { .. })
        {
            node.body = Body::UnknownFile;
        }
    }
    Some(Foreseen { steps, diffs, ..state.foreseen })
}

impl State {
    fn push(&mut self, task: String, step: Step) {
        self.tree.index(self.steps.len(), &step);
        self.steps.push((task, step));
    }

    fn doubt(&mut self, why: String) {
        self.foreseen.doubt.get_or_insert(why);
    }
}

pub fn is_on() -> bool {
    with(|_| ()).is_some()
}

/// Whether this is a plan in which nothing can come unforeseen, so that what is missing is missing in the run too.
pub fn is_exact() -> bool {
    is_on() && latest(Step::is_open_ended).is_none()
}

pub fn note(step: Step) {
    with(|state| state.push(String::new(), step));
}

/// `why` follows "depends on".
pub fn doubt(why: impl Into<String>) {
    with(|state| state.doubt(why.into()));
}

/// Doubts the result if an earlier task has such a step. `which` says what that task may do.
pub fn doubt_after(is_such: impl Fn(&Step) -> bool, which: &str) {
    if let Some(task) = latest(is_such) {
        doubt(format!("\"{task}\", which {which}"));
    }
}

/// Doubts the result if a task that was not simulated names this account, service or package.
pub fn doubt_if_named(name: &str) {
    doubt_after(|step| matches!(step, Step::Named(word) if word == name), &format!("names {name}"));
}

/// For what is only told, and decides nothing.
pub fn quietly<T>(work: impl FnOnce() -> T) -> T {
    let needed_text = with(|state| state.foreseen.needs_text);
    let done = without_doubt(work);
    with(|state| state.foreseen.needs_text = needed_text.unwrap_or_default());
    done
}

/// For what decides only what the job adds to the forecast, and not its own result.
pub fn without_doubt<T>(work: impl FnOnce() -> T) -> T {
    let before = with(|state| state.foreseen.doubt.clone());
    let done = work();
    with(|state| state.foreseen.doubt = before.flatten());
    done
}

/// The job changes its file whether or not a package has brought one, so that possibility is no doubt.
pub fn replaces_whole() {
    with(|state| state.replaces_whole = true);
}

/// The files that the job is about hold what a vault holds.
pub fn keep_secret() {
    with(|state| state.foreseen.is_secret = true);
}

/// For a path at or below which the job changes what it cannot foresee.
pub fn leave_open(path: impl AsRef<std::path::Path>) {
    if let Some(located) = with(|state| state.locate(path.as_ref(), false)) {
        note(Step::Named(located.to_string_lossy().into()));
    }
}

/// The name of the latest earlier task that has such a step.
pub fn latest(is_such: impl Fn(&Step) -> bool) -> Option<String> {
    with(|state| state.steps[..state.earlier].iter().rfind(|(_, step)| is_such(step)).map(|(task, _)| task.clone()))?
}

/// What `pick` makes of the steps so far, in order. It must not itself look at the host.
pub fn gather<T>(pick: impl Fn(&Step) -> Option<T>) -> Vec<T> {
    with(|state| state.steps.iter().filter_map(|(_, step)| pick(step)).collect()).unwrap_or_default()
}

/// Whether a step installs a package that may be the source of a thing of this name, as `postgresql-15` is of `postgres`.
fn installs_namesake(step: &Step, name: &str) -> bool {
    let name = name.trim_start_matches(['_', '.']).to_lowercase();
    match step {
        Step::Package { name: package, version: Some(_), .. } => {
            let stem = package.split(['-', '.', ':']).next().unwrap_or_default();
            name.len() > 2 && package.contains(&name) || stem.len() > 2 && name.contains(stem)
        }
        other => *other == Step::UnknownPackages,
    }
}
