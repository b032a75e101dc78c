//! The controller's half of the modules that reach other machines, or wait for them.

mod probe;
mod reboot;
mod uri;
mod wait_for_connection;

use super::Action;

use super::action::on_host;

pub static ALL: &[Action] = &[
    on_host!("reboot", reboot::run),
    Action { can_detach: true, only_reads_with: Some(uri::only_reads), ..on_host!("uri", uri::run) },
    on_host!("wait_for_connection", wait_for_connection::run),
];
