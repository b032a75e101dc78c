//! How a task, or one item of it, ended on one host. What steers the run stands beside the fields, never among them.

pub mod fields;

use std::sync::Arc;
use std::time::Duration;

use fleetplay_context::{CutShort, Event, Finished, GaveUp, Outlook, RunContext, Status, Who};
use fleetplay_model::Include;
use fleetplay_model::inventory::NewHost;
use fleetplay_model::vars::Source;
use fleetplay_value::{Error, Map, Text, Value, map};
use fleetplay_wire::{Evidence, Fate, Limit, Missing};

use fields::says;

/// What a task asks of the run. It is granted only if the task as a whole succeeds.
#[derive(Clone)]
pub enum Effect {
    Variables {
        source: Source,
        variables: Arc<Map>,
        delegate: Option<Text>,
    },
    Notify(String),
    Group {
        name: String,
        parents: Vec<String>,
    },
    AddHost(NewHost),
    Stats(Value),
    /// With the label of the loop item.
    Include(Include, Option<Value>),
}

/// What a module or an action gave, before the task's conditions have judged it.
#[derive(Default)]
pub struct Answer {
    pub fields: Map,
    /// The fields are the point of the task, and are shown without `-v`.
    pub is_verbose: bool,
    pub is_secret: bool,
    /// The variables that it sets are facts too.
    pub is_cacheable: bool,
    /// Beyond its facts and stats, which any module may set.
    pub effects: Vec<Effect>,
}

/// Fills in what a module may leave out.
impl From<Map> for Answer {
    fn from(mut fields: Map) -> Self {
        fields::complete(&mut fields);
        // Only the controller can know that a host is out of reach.
        if says(&fields, "unreachable") {
            fields.remove("unreachable");
        }
        Self { fields, ..Self::default() }
    }
}

/// Why a module failed or skipped, as far as a plan must know.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grounds {
    /// An earlier task may supply it.
    Missing(Missing),
    /// Somebody's code gives its reasons in words alone.
    Unknown,
    /// They hold in a real run too, whatever earlier tasks do.
    Certain,
}

/// Work that a limit ended, with its output so far.
#[derive(Debug)]
pub struct Cut {
    pub limit: Limit,
    pub evidence: Evidence,
    pub fate: Fate,
    pub stdout: String,
    pub stderr: String,
}

impl Cut {
    /// For work that had no process on the host.
    pub fn on_controller(limit: Limit, elapsed: Duration) -> Self {
        let (stdout, stderr) = Default::default();
        Self { limit, evidence: Evidence { elapsed, ..Evidence::default() }, fate: Fate::Killed, stdout, stderr }
    }
}

/// What may still be running on the host after a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remains {
    Nothing,
    /// Processes that could not be killed.
    Survivors,
    /// The task itself: a transaction was spared, or the outcome is unknown.
    Work,
}

#[derive(Clone)]
pub struct TaskResult {
    pub who: Who,
    /// Follows the fields, unless the task is excused.
    pub status: Status,
    /// In Ansible's shape. Those that the status follows are changed through `set`.
    pub fields: Map,
    pub effects: Vec<Effect>,
    /// Why the controller failed the task, if it was not the module that did.
    pub error: Option<Error>,
    /// The limit that ended it, so that there is nothing for the task's conditions to judge.
    pub limit: Option<Limit>,
    pub grounds: Option<Grounds>,
    /// What the controller itself found deprecated. It has been shown, and is only for `register`.
    pub deprecations: Option<Value>,
    pub looped: bool,
    pub no_log: bool,
    pub is_verbose: bool,
    /// Many modules give a `diff` unasked. It is registered, and shown only in diff mode.
    pub shows_diff: bool,
    pub is_ignored: bool,
    /// Nothing more may be tried or excused: the user stopped the run, or a package transaction still runs.
    pub is_final: bool,
    pub remains: Remains,
    /// It was reported before the run was resumed.
    pub is_replayed: bool,
    /// A plan could not simulate it.
    pub outlook: Option<Arc<Outlook>>,
    /// A plan could not simulate it, or one of its items, so a real run may register anything.
    pub is_not_known: bool,
    /// A plan has taken its earlier tasks into account for this result, and this task for the later ones.
    pub is_foreseen: bool,
}

impl TaskResult {
    pub fn new(who: Who, fields: Map) -> Self {
        Self {
            who,
            status: status_of(&fields, &["unreachable", "failed", "skipped", "changed"]),
            fields,
            effects: Vec::new(),
            error: None,
            limit: None,
            grounds: None,
            deprecations: None,
            looped: false,
            no_log: false,
            is_verbose: false,
            shows_diff: false,
            is_ignored: false,
            is_final: false,
            remains: Remains::Nothing,
            is_replayed: false,
            outlook: None,
            is_not_known: false,
            is_foreseen: false,
        }
    }

    pub fn of_error(who: Who, error: Error) -> Self {
        let fields = map! { "changed" => false, "failed" => true, "msg" => format!("Task failed: {error}") };
        Self { error: Some(error), ..Self::new(who, fields) }
    }

    /// Reports that a limit has ended the work.
    pub fn cut_short(context: &RunContext, who: Who, cut: Cut, allowed: Option<Duration>) -> Self {
        let fields = fields::cut_short(&cut, allowed);
        let Cut { limit, evidence, fate, .. } = cut;
        let remains = match fate {
            Fate::Killed => Remains::Nothing,
            Fate::Survived(_) => Remains::Survivors,
            Fate::LeftRunning => Remains::Work,
        };
        let is_final = limit == Limit::Cancelled || remains == Remains::Work;
        context.emit(Event::CutShort(CutShort { who: who.clone(), limit, allowed, evidence, fate }));
        let why = fields.get("msg").map(Value::to_string).unwrap_or_default();
        Self { is_final, remains, limit: Some(limit), error: Some(Error::new(why)), ..Self::new(who, fields) }
    }

    /// The same, for work on the controller.
    pub fn gave_up(context: &RunContext, who: Who, gave_up: GaveUp) -> Self {
        let (limit, allowed) = (gave_up.limit, gave_up.allowed);
        let stderr = Error::from(gave_up).to_string();
        context.emit(Event::Said { who: who.clone(), text: stderr.clone() });
        let cut = Cut { stderr, ..Cut::on_controller(limit, allowed) };
        Self::cut_short(context, who, cut, (limit != Limit::Cancelled).then_some(allowed))
    }

    /// Sets `changed` or `failed`.
    pub fn set(&mut self, field: &str, holds: bool) {
        self.fields.insert(field, holds);
        self.status = status_of(&self.fields, &["unreachable", "failed", "skipped", "changed"]);
    }

    /// Lets the task pass, although its fields go on saying `failed`.
    pub fn excuse(&mut self) {
        self.status = status_of(&self.fields, &["unreachable", "skipped", "changed"]);
    }

    pub fn is_excused(&self) -> bool {
        !self.is_bad() && says(&self.fields, "failed")
    }

    pub fn is_bad(&self) -> bool {
        matches!(self.status, Status::Failed | Status::Unreachable)
    }

    pub fn counts_against_host(&self) -> bool {
        self.is_bad() && !self.is_ignored
    }

    /// What `register` keeps.
    pub fn registered(&self) -> Value {
        match self.is_not_known {
            true => Value::NotKnownYet(self.who.task.name.as_str().into()),
            false => fields::registered(&self.fields, self.deprecations.as_ref()).into(),
        }
    }

    pub fn finished(&self) -> Finished {
        let (who, outlook) = (Who { no_log: self.no_log, ..self.who.clone() }, self.outlook.clone());
        let mut result = self.fields.clone();
        if !self.shows_diff {
            result.remove("diff");
        }
        Finished {
            who,
            status: self.status,
            result: Arc::new(result),
            looped: self.looped,
            ignored: self.is_ignored,
            rescued: false,
            outlook,
            verbose: self.is_verbose,
            error: self.error.clone(),
        }
    }
}

/// By the first of `among` that holds.
fn status_of(fields: &Map, among: &[&str]) -> Status {
    match among.iter().copied().find(|field| says(fields, field)) {
        Some("unreachable") => Status::Unreachable,
        Some("failed") => Status::Failed,
        Some("skipped") => Status::Skipped,
        Some(_) => Status::Changed,
        None => Status::Ok,
    }
}
