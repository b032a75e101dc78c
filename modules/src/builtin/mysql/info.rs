//! A server's version and settings.

use fleetplay_wire::{Json, Object};
use serde_json::json;

use super::login::{self, lacks, uncovered};
use super::session::Session;
use crate::module::{Args, Context, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["community.mysql.mysql_info", "mysql_info"],
    summary: "Tells the `version` and `settings` of a MariaDB, through its socket.",
    params: &[&[Param::new("filter", ParamType::Strings), Param::new("login_db", ParamType::Str)], login::PARAMS],
    lacks: lacks!("exclude_fields" "return_empty_dbs"),
    check_mode: true,
    traits: Traits::NONE.only_reads(),
};

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let wanted = args.names("filter");
    if wanted.is_empty() || !wanted.iter().all(|part| ["version", "settings"].contains(part)) {
        return Err(uncovered("any filter but version and settings"));
    }
    let variables = Session::open(context, args, args.text("login_db"))?.texts("SHOW GLOBAL VARIABLES")?;
    let settings: Object = variables.into_iter().map(|[name, value]| (name, typed(&value))).collect();
    let full = settings.get("version").and_then(Json::as_str).unwrap_or_default();
    let (numbers, suffix) = full.split_once('-').unwrap_or((full, ""));
    let number = |at| numbers.split('.').nth(at).map(typed);
    let version = json!({"major": number(0), "minor": number(1), "release": number(2), "suffix": suffix, "full": full});
    Ok(Outcome::unchanged()
        .with("server_engine", "MariaDB")
        .with("connector_name", "fleetplay")
        .with("connector_version", env!("CARGO_PKG_VERSION"))
        .with_some("version", wanted.contains(&"version").then_some(version))
        .with_some("settings", wanted.contains(&"settings").then_some(settings)))
}

fn typed(text: &str) -> Json {
    text.parse::<i64>().map(Json::from).or(text.parse::<u64>().map(Json::from)).unwrap_or_else(|_| text.into())
}
