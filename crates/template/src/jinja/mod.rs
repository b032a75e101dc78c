//! Jinja, as Ansible speaks it.
//!
//! Source is parsed by minijinja and lowered once. Each expression becomes an [`expr::Expr`], which has Python's
//! meaning and works on our own values. Statements stay Jinja for minijinja to run, with a helper call in the place of
//! each expression. A template without statements never enters minijinja's machine.

mod access;
mod args;
mod condition;
mod environment;
mod eval;
mod expr;
mod file;
mod filter_cache;
mod filters;
mod foreign;
mod frame;
mod globals;
mod growth;
mod hints;
mod item;
mod level;
mod level_forms;
mod limits;
mod lookup;
mod lower;
mod machine;
mod made_of_secrets;
mod methods;
mod older_forms;
mod omit;
mod operators;
mod output;

mod jinja_tests;
mod program;
mod reads;
mod scope;
mod source;
mod syntax;
mod trace;
mod used_plugins;

pub use environment::{Environment, Lookups, NoPlugins, PluginKind, Plugins};
pub use file::FileOptions;
pub use level_forms::LevelForm;
pub use lookup::{FIRST_FOUND_FOLDER, no_variable, variable_name};
pub use reads::Read;
pub use scope::{Scope, Variables};
pub use used_plugins::UsedPlugins;
