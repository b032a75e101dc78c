//! Statements of the task's own.

use std::time::Instant;

use fleetplay_wire::{Json, Object};

use super::login::{self, lacks, uncovered};
use super::session::{Answer, Session, lossy};
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["community.mysql.mysql_query", "mysql_query"],
    summary: "Runs statements on a MariaDB, through its socket.",
    params: &[
        &[
            Param::new("query", ParamType::Raw).required(),
            Param::new("login_db", ParamType::Str),
            Param::new("single_transaction", ParamType::Bool).default("no"),
        ],
        login::PARAMS,
    ],
    lacks: lacks!("positional_args" "named_args" "session_vars"),
    check_mode: false,
    traits: Traits::NONE.is_open_ended(),
};

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let stated =
        args.raw("query").map_or(&[][..], |query| query.as_array().map_or(std::slice::from_ref(query), Vec::as_slice));
    let statements = stated.iter().map(Json::as_str).collect::<Option<Vec<_>>>();
    let statements = statements.ok_or_else(|| Failure::new("query must be a string or a list of strings"))?;
    // Only some of Python's drivers allow these.
    let needs_driver =
        |text: &&str| text.trim_end().trim_end_matches(';').contains(';') || start(text).starts_with("LOAD");
    if statements.iter().any(needs_driver) {
        return Err(uncovered("LOAD, or a semicolon inside a query"));
    }
    let mut session = Session::open(context, args, args.text("login_db"))?;
    if args.flag("single_transaction") {
        session.run("SET autocommit = 0")?;
    }
    let (mut changed, mut results, mut counts, mut times) = (false, Vec::new(), Vec::new(), Vec::new());
    for statement in &statements {
        let started = Instant::now();
        // The server rolls back an open transaction when the session ends.
        let answer =
            session.run(statement).map_err(|failure| failure.after(format!("Cannot execute SQL '{statement}'")))?;
        times.push(started.elapsed().as_micros() as f64 / 1000.0);
        changed |= counts_as_change(statement, answer.count);
        counts.push(answer.count);
        results.push(rows(&answer));
    }
    if args.flag("single_transaction") {
        session.run("COMMIT")?;
    }
    let outcome = Outcome::new(changed).with("executed_queries", statements).with("query_result", results);
    Ok(outcome.with("rowcount", counts).with("execution_time_ms", times))
}

fn start(statement: &str) -> String {
    statement.trim_start().chars().take(8).collect::<String>().to_uppercase()
}

/// As Ansible judges it: by the first word.
fn counts_as_change(statement: &str, rows: u64) -> bool {
    let is_one_of = |verbs: &[&str]| verbs.iter().any(|verb| start(statement).contains(verb));
    is_one_of(&["CREATE", "DROP", "ALTER", "RENAME", "TRUNCATE"])
        || (rows > 0 && is_one_of(&["INSERT", "UPDATE", "DELETE", "REPLACE"]))
}

fn rows(answer: &Answer) -> Vec<Object> {
    let fields = |row: &Vec<Option<Vec<u8>>>| {
        let mut fields = Object::new();
        for (column, cell) in answer.columns.iter().zip(row) {
            let table = if fields.contains_key(&column.name) { format!("{}.", column.table) } else { String::new() };
            fields.insert(table + &column.name, cell.as_deref().map(|cell| typed(column.kind, lossy(cell))).into());
        }
        fields
    };
    answer.rows.iter().map(fields).collect()
}

fn typed(kind: u64, text: String) -> Json {
    match kind {
        // The integers, and YEAR.
        1..=3 | 8 | 9 | 13 => text.parse::<i64>().map(Json::from).or(text.parse::<u64>().map(Json::from)).ok(),
        // FLOAT and DOUBLE.
        4 | 5 => text.parse::<f64>().ok().map(Json::from),
        // TIMESTAMP and DATETIME, as Python writes them.
        7 | 12 => text
            .parse::<jiff::civil::DateTime>()
            .ok()
            .map(|time| if time.subsec_nanosecond() == 0 { format!("{time:.0}") } else { format!("{time:.6}") }.into()),
        _ => None,
    }
    .unwrap_or(text.into())
}
