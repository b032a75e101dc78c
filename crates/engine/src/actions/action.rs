//! What an action is: a name, one function, and what the pipeline must know of it.

use fleetplay_model::vars::Source;
use fleetplay_value::Map;
use fleetplay_wire::Traits;
use futures::future::BoxFuture;

use super::call::{Call, NoResult};
use crate::result::Answer;

type Run = for<'a> fn(&'a Call) -> BoxFuture<'a, Result<Answer, NoResult>>;

#[derive(Clone, Copy)]
pub struct Action {
    /// Short.
    pub name: &'static str,
    pub(crate) run: Run,
    /// In place of those of the native module of this name.
    pub traits: Option<Traits>,
    pub needs_host: bool,
    /// It runs once for all hosts of a task.
    pub acts_once: bool,
    /// Its work is one module on the host, so it can be left to run there.
    pub can_detach: bool,
    /// It stands for another module, whose `module_defaults` count too and which checks the arguments.
    pub stands_in: bool,
    /// As in Ansible, arguments that it does not know are no error.
    pub ignores_others: bool,
    /// Its one-line form takes a bare word or two.
    pub takes_words: bool,
    /// It fails when the playbook says so, and is no trouble of its own.
    pub passes_judgement: bool,
    /// It waits for a person, unless it is given a time.
    pub waits_for_user: bool,
    /// What it does to the run is in no record, so a resumed run does it again.
    pub is_redone_on_resume: bool,
    /// Where the `ansible_facts` of its result go. `None` if the result is only there to be looked at.
    pub sets: Option<Source>,
    /// An argument that holds conditions, which it evaluates itself.
    pub conditions: Option<&'static str>,
    /// An argument that is an expression without braces.
    pub expression: Option<&'static str>,
    /// An argument that names a file, which it renders.
    pub template_file: Option<&'static str>,
    /// Whether it changes nothing with these arguments.
    pub only_reads_with: Option<fn(&Map) -> bool>,
    /// Whether it may change something with these arguments even in check mode, so that a plan must not try it.
    pub always_acts_with: Option<fn(&Map) -> bool>,
}

impl Action {
    pub(super) const fn on_host(name: &'static str, run: Run) -> Self {
        Self {
            name,
            run,
            traits: None,
            needs_host: true,
            acts_once: false,
            can_detach: false,
            stands_in: false,
            ignores_others: false,
            takes_words: false,
            passes_judgement: false,
            waits_for_user: false,
            is_redone_on_resume: false,
            sets: Some(Source::Facts),
            conditions: None,
            expression: None,
            template_file: None,
            only_reads_with: None,
            always_acts_with: None,
        }
    }

    pub(super) const fn on_controller(name: &'static str, run: Run) -> Self {
        Self { needs_host: false, traits: Some(Traits::NONE.only_reads()), ..Self::on_host(name, run) }
    }
}

/// An action from an `async fn` that gives a `Map` or an `Answer`.
macro_rules! on_host {
    ($name:literal, $run:path) => {
        $crate::actions::Action::on_host($name, |call| Box::pin(async move { Ok($run(call).await?.into()) }))
    };
}

/// The same from a plain `fn`.
macro_rules! on_controller {
    ($name:literal, $run:path) => {
        $crate::actions::Action::on_controller($name, |call| Box::pin(async move { Ok($run(call)?.into()) }))
    };
}

pub(super) use {on_controller, on_host};
