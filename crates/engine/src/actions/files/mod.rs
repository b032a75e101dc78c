//! The controller's half of the modules that move files.

mod assemble;
mod copy;
mod fetch;
mod sources;
mod synchronize;
mod template;
mod unarchive;

use fleetplay_wire::Traits;

use super::Action;
use super::action::on_host;

pub use sources::{find_source, payload};

pub static ALL: &[Action] = &[
    on_host!("assemble", assemble::run),
    on_host!("copy", copy::run),
    // Its module only reads the host, but the action writes on the controller.
    Action { traits: Some(Traits::NONE), ignores_others: true, ..on_host!("fetch", fetch::run) },
    Action { always_acts_with: Some(synchronize::does_more_than_rsync), ..on_host!("synchronize", synchronize::run) },
    Action { template_file: Some("src"), ..on_host!("template", template::run) },
    on_host!("unarchive", unarchive::run),
];
