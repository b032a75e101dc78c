//! User accounts. While /etc/passwd, /etc/shadow and /etc/group show all to be as asked, no program is started.

mod apply;
mod foresee;
mod home;
mod plan;

use self::plan::{Account, Plan};
use super::{group, tool};
use crate::builtin::foreign::store;
use crate::forecast;
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.user"],
    summary: "Adds, changes and removes a user account.",
    params: &[
        &[
            Param::new("name", ParamType::Str).required().aliases(&["user"]),
            Param::new("state", ParamType::Str).default("present").choices(&["absent", "present"]),
            Param::new("uid", ParamType::Int),
            Param::new("uid_min", ParamType::Int),
            Param::new("uid_max", ParamType::Int),
            Param::new("non_unique", ParamType::Bool).default("no"),
            Param::new("group", ParamType::Str),
            Param::new("groups", ParamType::Strings),
            Param::new("append", ParamType::Bool).default("no"),
            Param::new("comment", ParamType::Str),
            Param::new("home", ParamType::Path),
            Param::new("create_home", ParamType::Bool).default("yes").aliases(&["createhome"]),
            Param::new("move_home", ParamType::Bool).default("no"),
            Param::new("skeleton", ParamType::Str),
            Param::new("umask", ParamType::Str),
            Param::new("shell", ParamType::Path),
            Param::new("system", ParamType::Bool).default("no"),
            Param::new("seuser", ParamType::Str),
            Param::new("local", ParamType::Bool),
            Param::new("force", ParamType::Bool).default("no"),
            Param::new("remove", ParamType::Bool).default("no"),
            Param::new("password", ParamType::Str).secret(),
            Param::new("update_password", ParamType::Str).default("always").choices(&["always", "on_create"]),
            Param::new("password_lock", ParamType::Bool),
            Param::new("expires", ParamType::Float),
            Param::new("password_expire_min", ParamType::Int),
            Param::new("password_expire_max", ParamType::Int),
            Param::new("password_expire_warn", ParamType::Int),
            Param::new("password_expire_account_disable", ParamType::Int),
            Param::new("generate_ssh_key", ParamType::Bool),
            Param::new("ssh_key_type", ParamType::Str).default("rsa"),
            Param::new("ssh_key_bits", ParamType::Int),
            Param::new("ssh_key_file", ParamType::Path),
            Param::new("ssh_key_comment", ParamType::Str),
            Param::new("ssh_key_passphrase", ParamType::Str).secret(),
        ],
        // These mean something only on macOS, the BSDs and Solaris.
        &[
            Param::new("hidden", ParamType::Bool),
            Param::new("login_class", ParamType::Str),
            Param::new("profile", ParamType::Str),
            Param::new("authorization", ParamType::Str),
            Param::new("role", ParamType::Str),
        ],
    ],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.changes_accounts().foresees(),
};

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let (name, state) = (tool::operand(args.text("name"))?, args.text("state"));
    check(context, args)?;
    let _turn = group::take_turn(context)?;
    let found = Account::find(name, args.flag("local"));
    forecast::accounts::doubt(name, found.is_none(), args.flag("system"));
    let outcome = Outcome::unchanged().with("name", name).with("state", state);
    let result = match (state, found) {
        ("absent", None) => Ok(outcome),
        ("absent", Some(found)) => remove(context, args, &found, outcome),
        (_, found) => provide(context, args, found, outcome),
    };
    result.map_err(|failure| failure.with("name", name))
}

fn check(context: &Context, args: &Args) -> Result<()> {
    group::refuse_with_local(args, &["umask", "uid_min", "uid_max"])?;
    if args.flag("append") && !args.has("groups") {
        context.warn("'append' is set, but no 'groups' are specified. Use 'groups' to name the groups to add");
    }
    let Some(password) = args.str("password") else { return Ok(()) };
    if password.contains([':', '\n']) {
        return Err(Failure::new(
            "password cannot contain a colon or a line break: it must be a hash, as from password_hash",
        ));
    }
    if !looks_hashed(password.trim_start_matches(['!', '*'])) {
        context.warn("The input password appears not to have been hashed. Pass it through the password_hash filter");
    }
    Ok(())
}

/// See crypt(5).
fn looks_hashed(password: &str) -> bool {
    match password.split('$').collect::<Vec<_>>()[..] {
        [plain] => matches!(plain.len(), 0 | 13),
        [.., sum] if sum.contains(|c: char| !c.is_ascii_alphanumeric() && !"./=".contains(c)) => false,
        ["", "1", _, sum] => sum.len() == 22,
        ["", "5", .., sum] => sum.len() == 43,
        ["", "6", .., sum] => sum.len() == 86,
        ["", _, _, _, ..] => true,
        _ => false,
    }
}

fn remove(context: &Context, args: &Args, found: &Account, mut outcome: Outcome) -> Result<Outcome> {
    if context.diff {
        outcome.set("diff", serde_json::json!({"before": {"state": "present"}, "after": {"state": "absent"}}));
    }
    if context.check_mode {
        if forecast::is_on() {
            foresee::remove(args, &found.user);
            if args.flag("remove") {
                outcome
                    .set("diff", serde_json::json!({"prepared": format!("removes the user, and {}", found.user.home)}));
            }
        }
        return Ok(group::predicted(outcome));
    }
    apply::remove(context, args, &mut outcome)?;
    if found.user.uid != 0 {
        store::forget_user(found.user.uid);
    }
    Ok(outcome.with("changed", true).with("force", args.flag("force")).with("remove", args.flag("remove")))
}

fn provide(context: &Context, args: &Args, found: Option<Account>, mut outcome: Outcome) -> Result<Outcome> {
    let name = args.text("name");
    // In check mode an earlier task may be about to make the groups of a new user.
    let trusts = found.is_none() && context.check_mode && !forecast::is_exact();
    let mut plan = if trusts { Plan::preview(args) } else { Plan::new(args, found.as_ref())? };
    if group::uses_busybox(context) {
        for argument in plan.fit_to_busybox(args, found.as_ref()) {
            context.warn(format!("`{argument}` is not applied to {name}: BusyBox's programs cannot change it"));
        }
    }
    let is_new = found.is_none();
    let mut changed = is_new || !plan.is_empty();
    if changed && context.diff {
        outcome.set("diff", plan.diff(found.as_ref()));
    }
    let old = found.as_ref().filter(|_| forecast::is_on()).map(|account| account.user.clone());
    let account = match found {
        found if changed && forecast::is_on() => {
            foresee::provide(args, &plan, found.as_ref());
            let Some(account) = Account::find(name, true) else { return Ok(group::predicted(outcome)) };
            account
        }
        None if context.check_mode => return Ok(group::predicted(outcome)),
        Some(account) if context.check_mode || !changed => account,
        found => {
            apply::carry_out(context, args, &plan, found.as_ref(), &mut outcome)?;
            let gone = || Failure::new(format!("failed to look up the user {name} after changing it"));
            Account::find(name, args.flag("local")).ok_or_else(gone)?
        }
    };
    for field in if is_new { ["system", "create_home"] } else { ["append", "move_home"] } {
        outcome.set(field, args.flag(field));
    }
    if args.has("password") {
        outcome.set("password", "NOT_LOGGING_PASSWORD");
    }
    if args.has("groups") {
        outcome.set("groups", args.strings("groups").join(","));
    }
    let user = &account.user;
    changed |= home::provide(context, args, user)?;
    if args.flag("generate_ssh_key") {
        changed |= home::provide_key(context, args, user, &mut outcome)?;
    }
    if let Some(old) = &old {
        foresee::homes(args, old, user);
    }
    // Accounts that come unforeseen take the next free ids.
    let ids = Some((user.uid, user.gid)).filter(|_| !is_new || !forecast::is_on() || forecast::is_exact());
    let outcome = outcome
        .with("changed", changed)
        .with_some("uid", ids.map(|ids| ids.0))
        .with_some("group", ids.map(|ids| ids.1));
    Ok(outcome
        .with("comment", user.comment.as_str())
        .with("home", user.home.as_str())
        .with("shell", user.shell.as_str()))
}
