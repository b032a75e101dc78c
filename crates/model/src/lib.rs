//! Inventories, playbooks and variables. Loading touches no host, and finds modules and plugins through traits.
//!
//! This crate is internal to fleetplay, and offers no Rust item to users.

pub mod collections;
mod definitions;
mod fact_cache;
mod faults;
pub mod files;
pub mod inventory;
mod keywords;
mod names;
mod playbook;
mod project;
mod search_path;
pub mod vars;

pub use faults::Faults;
pub use inventory::Inventory;
pub use keywords::{Keywords, RoleUse, is_task_keyword};
pub use names::{check_name, short_name};
pub use playbook::{
    Block, HandlerId, Include, Loader, Loop, MetaAction, Play, Playbook, STATEMENTS, Step, Task, TaskKind,
    imports_playbook, listing, main_tasks,
};
pub use project::{ArgumentForm, CacheRequest, InventoryPlugins, ModuleResolver, Owner, Project};
pub use search_path::SearchPath;
pub use vars::World;
