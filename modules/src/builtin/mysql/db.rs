//! Whether a database exists.

use serde_json::json;

use super::login::{self, lacks, uncovered};
use super::session::{Session, quoted};
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["community.mysql.mysql_db", "mysql_db"],
    summary: "Creates and drops a database of a MariaDB, through its socket.",
    params: &[
        &[
            Param::new("name", ParamType::Strings).required().aliases(&["db"]),
            Param::new("state", ParamType::Str).default("present").choices(&["absent", "dump", "import", "present"]),
            Param::new("encoding", ParamType::Str),
            Param::new("collation", ParamType::Str),
        ],
        login::PARAMS,
    ],
    lacks: lacks!(
        "target" "single_transaction" "quick" "ignore_tables" "hex_blob" "force" "master_data" "skip_lock_tables"
        "dump_extra_args" "use_shell" "unsafe_login_password" "restrict_config_file" "check_implicit_admin"
        "config_overrides_defaults" "chdir" "pipefail" "sql_log_bin"
    ),
    check_mode: true,
    traits: Traits::NONE.is_open_ended(),
};

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let (names, state) = (args.names("name"), args.text("state"));
    let is_plain = |name: &&str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-$".contains(c));
    if !["absent", "present"].contains(&state) || names.is_empty() || !names.iter().all(is_plain) {
        return Err(uncovered("dumps, imports, or names with other signs than _, - and $"));
    }
    if names == ["all"] {
        return Err(Failure::new("name is not allowed to equal 'all' unless state equals import, or dump."));
    }
    let mut options = String::new();
    for (words, value) in [("CHARACTER SET", args.given("encoding")), ("COLLATE", args.given("collation"))] {
        options.extend(value.map(quoted).transpose()?.map(|value| format!(" {words} {value}")));
    }
    let mut session = Session::open(context, args, "")?;
    let mut statements = Vec::new();
    for name in &names {
        // The server knows whether case counts.
        let exists = session.run(&format!("SHOW DATABASES LIKE '{}'", name.replace('_', r"\_")))?.count > 0;
        match (exists, state) {
            (false, "present") => statements.push(format!("CREATE DATABASE `{name}`{options}")),
            (true, "absent") => statements.push(format!("DROP DATABASE `{name}`")),
            _ => {}
        }
    }
    for statement in statements.iter().filter(|_| !context.check_mode) {
        session.run(statement).map_err(|failure| failure.after(statement))?;
    }
    let diff = (context.diff && !statements.is_empty()).then(|| json!({"prepared": statements.join("\n") + "\n"}));
    let outcome = Outcome::new(!statements.is_empty()).with("db", names.join(" ")).with("db_list", names);
    Ok(outcome.with_some("executed_commands", (!context.check_mode).then_some(statements)).with_some("diff", diff))
}
