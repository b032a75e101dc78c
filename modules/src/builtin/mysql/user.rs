//! Whether an account exists, and its password.

use fleetplay_wire::Object;

use super::login::{self, lacks, uncovered};
use super::session::{PLUGIN, Session, quoted, stored};
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["community.mysql.mysql_user", "mysql_user"],
    summary: "Creates and drops an account of a MariaDB and sets its password, through the socket.",
    params: &[
        &[
            Param::new("name", ParamType::Str).required().aliases(&["user"]),
            Param::new("host", ParamType::Str).default("localhost"),
            Param::new("host_all", ParamType::Bool).default("no"),
            Param::new("password", ParamType::Str).secret(),
            Param::new("encrypted", ParamType::Bool).default("no"),
            Param::new("update_password", ParamType::Str).default("always").choices(&[
                "always",
                "on_create",
                "on_new_username",
            ]),
            Param::new("state", ParamType::Str).default("present").choices(&["absent", "present"]),
        ],
        login::PARAMS,
    ],
    lacks: lacks!(
        "priv" "append_privs" "subtract_privs" "tls_requires" "sql_log_bin" "force_context" "check_implicit_admin"
        "plugin" "plugin_hash_string" "plugin_auth_string" "salt" "resource_limits" "session_vars" "password_expire"
        "password_expire_interval" "column_case_sensitive" "locked" "attributes"
    ),
    check_mode: true,
    traits: Traits::NONE.is_open_ended(),
};

/// Its host, its password's hash, what it requires of TLS, and whether it is a role.
type Account = [String; 4];

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let name = quoted(args.text("name"))?;
    let host = if args.flag("host_all") { "host".into() } else { quoted(&args.text("host").to_lowercase())? };
    let mut session = Session::open(context, args, "")?;
    let columns = "host, IF(authentication_string = '', password, authentication_string), ssl_type, is_role";
    let accounts = session.texts(&format!("SELECT {columns} FROM mysql.user WHERE user = {name} AND host = {host}"))?;

    let (statements, message) = plan(args, &name, &accounts)?;
    for statement in statements.iter().filter(|_| !context.check_mode) {
        session.run(statement)?;
    }
    let is_wanted = args.text("state") == "present";
    let is_new = is_wanted && accounts.is_empty();
    Ok(Outcome::new(!statements.is_empty())
        .with("user", args.text("name"))
        .with("msg", message)
        .with("password_changed", (!is_new || !context.check_mode).then_some(is_wanted && !statements.is_empty()))
        .with("attributes", (is_wanted && !is_new).then(Object::new)))
}

/// The statements to run, and Ansible's words for them.
fn plan(args: &Args, name: &str, accounts: &[Account]) -> Result<(Vec<String>, &'static str)> {
    let (is_wanted, update) = (args.text("state") == "present", args.text("update_password"));
    if accounts.iter().any(|[_, _, tls, is_role]| is_role != "N" || (is_wanted && !tls.is_empty())) {
        return Err(uncovered("roles, or accounts that require TLS"));
    }
    let each = |verb: &str, rest: &str, hosts: Vec<&str>| {
        hosts.iter().map(|host| Ok(format!("{verb} USER {name}@{}{rest}", quoted(host)?))).collect::<Result<Vec<_>>>()
    };
    if !is_wanted {
        let message = if accounts.is_empty() { "User doesn't exist" } else { "User deleted" };
        return Ok((each("DROP", "", accounts.iter().map(|[host, ..]| host.as_str()).collect())?, message));
    }
    let hash = match args.given("password") {
        Some(hash) if args.flag("encrypted") => {
            let is_hash =
                hash.strip_prefix('*').is_some_and(|digits| hex::decode(digits).is_ok_and(|hash| hash.len() == 20));
            Some(is_hash.then(|| hash.to_owned()).ok_or_else(|| uncovered("that kind of hash"))?)
        }
        password => password.map(|password| format!("*{}", hex::encode_upper(stored(password)))),
    };
    let identified = hash.as_ref().map(|hash| format!(" IDENTIFIED WITH {PLUGIN} AS '{hash}'")).unwrap_or_default();
    match accounts {
        [] if args.flag("host_all") => Err(Failure::new("host_all parameter cannot be used when adding a user")),
        [] if update == "on_new_username" => Err(uncovered("a new account with on_new_username")),
        [] => Ok((each("CREATE", &identified, vec![&args.text("host").to_lowercase()])?, "User added")),
        _ => {
            let differs = |[_, old, ..]: &&Account| update == "always" && hash.as_ref().is_some_and(|hash| hash != old);
            let hosts: Vec<_> = accounts.iter().filter(differs).map(|[host, ..]| host.as_str()).collect();
            let message = if hosts.is_empty() { "User unchanged" } else { "Password updated (new style)" };
            Ok((each("ALTER", &identified, hosts)?, message))
        }
    }
}
