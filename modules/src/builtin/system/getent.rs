//! Entries of the name service's databases, as facts.

use fleetplay_wire::{Json, Object};
use serde_json::json;

use super::tool::{self, Tool};
use crate::forecast;
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.getent"],
    summary: "Looks entries up in passwd, group, hosts or another database of the name service.",
    params: &[&[
        Param::new("database", ParamType::Str).required(),
        Param::new("key", ParamType::Str),
        Param::new("service", ParamType::Str),
        Param::new("split", ParamType::Str),
        Param::new("fail_key", ParamType::Bool).default("yes"),
    ]],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.only_reads().foresees(),
};

const NOT_FOUND: &str = "One or more supplied key could not be found in the database.";

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let (database, key) = (args.text("database"), args.str("key"));
    let has_colons = matches!(database, "passwd" | "shadow" | "group" | "gshadow");
    let separator = args.str("split").or(has_colons.then_some(":"));
    if separator == Some("") {
        return Err(Failure::new("Invalid split value. The value must be a non-empty string"));
    }
    // musl's getent takes `--` for the database.
    let words = [database].into_iter().chain(key).map(tool::operand).collect::<Result<Vec<_>>>()?;
    let tool = Tool::new(context, "getent")?.option("-s", args.str("service")).args(words);
    let mut output = tool.ask()?;
    if has_colons && forecast::is_on() && matches!(output.rc, 0 | 2) {
        let is_asked = |line: &&str| key.is_none_or(|key| line.split(':').step_by(2).take(2).any(|field| field == key));
        let listing = forecast::accounts::listing(database, output.stdout.clone());
        if listing != output.stdout {
            output.stdout = listing.lines().filter(is_asked).collect::<Vec<_>>().join("\n");
            output.rc = if output.stdout.is_empty() { 2 } else { 0 };
        }
        forecast::accounts::doubt(key.unwrap_or("accounts"), key.is_none() || output.rc == 2, true);
    }
    let facts = |entries: Json| json!({format!("getent_{database}"): entries});
    match output.rc {
        0 => Ok(Outcome::unchanged().with("ansible_facts", facts(entries(&output.stdout, separator).into()))),
        1 => Err(Failure::new("Missing arguments, or database unknown.")),
        2 if args.flag("fail_key") => Err(Failure::not_found(NOT_FOUND)),
        2 => Ok(Outcome::unchanged()
            .with("ansible_facts", facts(json!({args.text("key"): null})))
            .with("msg", NOT_FOUND)),
        3 => Err(Failure::new("Enumeration not supported on this database.")),
        _ => Err(tool.failure(&output)),
    }
}

/// By their first field. A key that comes up again has a list of entries.
fn entries(text: &str, separator: Option<&str>) -> Object {
    let mut entries = Object::new();
    for line in text.lines() {
        let fields: Vec<_> =
            separator.map_or_else(|| line.split_whitespace().collect(), |mark| line.split(mark).collect());
        let Some((key, rest)) = fields.split_first() else { continue };
        match entries.get_mut(*key) {
            Some(Json::Array(several)) if several.first().is_some_and(Json::is_array) => several.push(rest.into()),
            Some(first) => *first = json!([first.take(), rest]),
            None => drop(entries.insert((*key).into(), rest.into())),
        }
    }
    entries
}
