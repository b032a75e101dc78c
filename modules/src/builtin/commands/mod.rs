//! Modules that run programs.

pub mod async_status;
pub mod command;
pub mod ping;
pub mod raw;
pub mod script;
pub mod shell;

modules! {
    async_status command ping raw script shell
}
