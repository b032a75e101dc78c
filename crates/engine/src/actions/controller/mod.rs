//! Actions that run on the controller alone.

mod argument_spec;
pub mod arguments;
mod gather_facts;
mod include_vars;
mod inventory;
mod messages;
mod pause;
pub mod specs;
mod variables;

use fleetplay_model::vars::Source;
use fleetplay_wire::Traits;

use super::Action;
use super::action::{on_controller, on_host};

pub static ALL: &[Action] = &[
    Action {
        acts_once: true,
        takes_words: true,
        is_redone_on_resume: true,
        traits: Some(Traits::NONE),
        ..on_controller!("add_host", inventory::add_host)
    },
    Action { passes_judgement: true, conditions: Some("that"), ..on_controller!("assert", messages::assert) },
    Action { sets: None, expression: Some("var"), ..on_controller!("debug", messages::debug) },
    Action { passes_judgement: true, ..on_controller!("fail", messages::fail) },
    Action { takes_words: true, traits: Some(Traits::NONE), ..on_controller!("group_by", inventory::group_by) },
    Action {
        takes_words: true,
        is_redone_on_resume: true,
        sets: Some(Source::IncludeVars),
        ..on_controller!("include_vars", include_vars::run)
    },
    Action { takes_words: true, sets: Some(Source::Set), ..on_controller!("set_fact", variables::set_fact) },
    on_controller!("set_stats", variables::set_stats),
    on_controller!("validate_argument_spec", argument_spec::run),
    Action {
        can_detach: true,
        stands_in: true,
        traits: Some(Traits::NONE.only_reads().gathers_facts()),
        ..on_host!("gather_facts", gather_facts::run)
    },
    Action {
        acts_once: true,
        waits_for_user: true,
        ..Action::on_controller("pause", |call| Box::pin(async move { Ok(pause::run(call).await?.into()) }))
    },
];
