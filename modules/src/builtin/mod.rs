//! The native modules: one file each, and one line in the table of its family.

use fleetplay_wire::ModuleName;

use crate::module::Module;

macro_rules! modules {
    ($($name:ident)*) => {
        pub static ALL: &[&$crate::module::Module] = &[$(&$name::MODULE),*];
    };
}

#[cfg(test)]
mod argument_names;
pub mod cluster;
pub mod commands;
pub mod files;
pub mod foreign;
pub mod mysql;
pub mod network;
pub mod system;

pub fn all() -> impl Iterator<Item = &'static Module> {
    [commands::ALL, files::ALL, system::ALL, network::ALL, mysql::ALL, cluster::ALL, foreign::ALL]
        .into_iter()
        .flatten()
        .copied()
}

/// Finds a module by any of its names.
pub fn find(name: &ModuleName) -> Option<&'static Module> {
    all().find(|module| module.spec.is_named(name))
}
