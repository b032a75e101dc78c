//! Groups. While /etc/group shows all to be as asked, no program is started.

use super::edit::Edit;
use super::read;
use super::tool::{self, Tool};
use crate::accounts::{Group, User};
use crate::builtin::files::atomic;
use crate::builtin::files::diff::Changes;
use crate::builtin::files::turn::Turn;
use crate::forecast::accounts;
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.group"],
    summary: "Adds, changes and removes a group.",
    params: &[&[
        Param::new("name", ParamType::Str).required(),
        Param::new("state", ParamType::Str).default("present").choices(&["absent", "present"]),
        Param::new("gid", ParamType::Int),
        Param::new("system", ParamType::Bool).default("no"),
        Param::new("force", ParamType::Bool).default("no"),
        Param::new("local", ParamType::Bool).default("no"),
        Param::new("non_unique", ParamType::Bool).default("no"),
        Param::new("gid_min", ParamType::Int),
        Param::new("gid_max", ParamType::Int),
    ]],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.changes_accounts().foresees(),
};

#[derive(Clone, Copy)]
enum Plan {
    Add,
    Renumber,
    Remove,
}

/// One of the shadow suite's programs, or with `local` libuser's of the same name.
pub(crate) fn account_tool<'a>(context: &'a Context, args: &Args, program: &str) -> Result<Tool<'a>> {
    Tool::new(context, &format!("{}{program}", if args.flag("local") { "l" } else { "" }))
}

/// Ansible uses BusyBox's programs on Alpine even if its `shadow` package is installed.
pub fn uses_busybox(context: &Context) -> bool {
    let has = |program| tool::find(context, program).is_some();
    has("adduser") && (!has("useradd") || read::exists("/etc/alpine-release"))
}

/// BusyBox's programs cannot be told to depart from login.defs.
pub fn refuse_with_busybox(args: &Args, names: &[&str]) -> Result<()> {
    match names.iter().find(|name| args.has(name)) {
        Some(name) => Err(Failure::new(format!("'{name}' can not be used with BusyBox's programs"))),
        None => Ok(()),
    }
}

/// One turn serves all accounts and groups, since they share their files.
pub fn take_turn(context: &Context) -> Result<Turn> {
    Turn::at(context, "/etc/passwd".as_ref())
}

/// Of an account that check mode would add or remove, Ansible's result tells nothing.
pub fn predicted(outcome: Outcome) -> Outcome {
    Outcome::new(true).with_some("diff", outcome.into_fields().remove("diff"))
}

/// Refuses what libuser's programs have no option for.
pub(crate) fn refuse_with_local(args: &Args, names: &[&str]) -> Result<()> {
    match names.iter().find(|name| args.flag("local") && args.has(name)) {
        Some(name) => Err(Failure::new(format!("'{name}' can not be used with 'local'"))),
        None => Ok(()),
    }
}

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let (name, state, gid) = (tool::operand(args.text("name"))?, args.text("state"), args.int("gid"));
    refuse_with_local(args, &["gid_min", "gid_max"])?;
    if args.flag("non_unique") && gid.is_none() {
        return Err(Failure::new("non_unique is True but all of the following are missing: gid"));
    }
    if args.flag("force") && args.flag("local") {
        return Err(Failure::new(
            "force is not a valid option for local, force=True and local=True are mutually exclusive",
        ));
    }
    let find = || {
        if args.flag("local") {
            Group::local().into_iter().find(|group| group.name == name)
        } else {
            Group::named(name)
        }
    };
    let _turn = take_turn(context)?;
    let mut found = find();
    accounts::doubt(name, found.is_none(), args.flag("system"));
    let mut changes = Changes::default();
    let plan = plan(state, gid, found.as_ref(), &mut changes);
    let mut outcome = Outcome::new(plan.is_some()).with("name", name).with("state", state);
    if let Some(plan) = plan {
        if context.diff {
            outcome.set("diff", changes.into_diff());
        }
        if !context.check_mode {
            apply(context, args, plan, name).map_err(|failure| failure.with("name", name))?;
            found = find();
        } else {
            foresee(args, plan, found.clone());
            if !matches!(plan, Plan::Renumber) {
                return Ok(predicted(outcome));
            }
        }
    }
    Ok(match found {
        Some(group) => outcome.with("system", args.flag("system")).with("gid", group.gid),
        None => outcome,
    })
}

fn foresee(args: &Args, plan: Plan, found: Option<Group>) {
    let name = args.text("name");
    if matches!(plan, Plan::Remove) {
        return accounts::put("group", name, None);
    }
    let next =
        || accounts::next_id(&Group::local().iter().map(|group| group.gid).collect::<Vec<_>>(), args.flag("system"));
    let gid = args.int("gid").and_then(|gid| gid.try_into().ok()).unwrap_or_else(next);
    // `groupmod` takes along the users whose primary group it is.
    let old = found.as_ref().map(|group| group.gid);
    for user in User::local().into_iter().filter(|user| Some(user.gid) == old) {
        let User { name, password, uid, comment, home, shell, .. } = user;
        accounts::put("passwd", &name, Some(format!("{name}:{password}:{uid}:{gid}:{comment}:{home}:{shell}")));
    }
    Group { name: name.into(), gid, members: found.map(|group| group.members).unwrap_or_default() }.foresee();
}

fn plan(state: &str, gid: Option<i64>, found: Option<&Group>, changes: &mut Changes) -> Option<Plan> {
    match (state, found) {
        ("present", Some(group)) => {
            changes.note("gid", group.gid, gid.filter(|gid| *gid != i64::from(group.gid))?);
            Some(Plan::Renumber)
        }
        ("absent", None) => None,
        (_, found) => {
            changes.note("state", if found.is_some() { "present" } else { "absent" }, state);
            Some(if found.is_some() { Plan::Remove } else { Plan::Add })
        }
    }
}

fn apply(context: &Context, args: &Args, plan: Plan, name: &str) -> Result<()> {
    let gid = args.int("gid");
    if !matches!(plan, Plan::Remove)
        && (args.flag("local") || uses_busybox(context))
        && let Some(other) = Group::local().into_iter().find(|other| Some(other.gid.into()) == gid)
    {
        return Err(Failure::new(format!("GID '{}' already exists with group '{}'", other.gid, other.name)));
    }
    let busybox = uses_busybox(context);
    let numbered = |program| {
        Ok::<_, Failure>(account_tool(context, args, program)?.option("-g", gid).flag("-o", args.flag("non_unique")))
    };
    let limit = |name: &str| args.int(name).map(|limit| format!("{}={limit}", name.to_uppercase()));
    let tool = match plan {
        Plan::Add if busybox => {
            refuse_with_busybox(args, &["gid_min", "gid_max"])?;
            Tool::new(context, "addgroup")?.option("-g", gid).flag("-S", args.flag("system"))
        }
        Plan::Renumber if busybox => return renumber_by_hand(context, name, gid.unwrap_or_default()),
        Plan::Remove if busybox => Tool::new(context, "delgroup")?,
        Plan::Add => numbered("groupadd")?
            .flag("-r", args.flag("system"))
            .option("-K", limit("gid_min"))
            .option("-K", limit("gid_max")),
        Plan::Renumber => numbered("groupmod")?,
        Plan::Remove => account_tool(context, args, "groupdel")?.flag("-f", args.flag("force")),
    };
    tool.arg(name).run().map(drop)
}

/// BusyBox has no program for this.
fn renumber_by_hand(context: &Context, name: &str, gid: i64) -> Result<()> {
    let mut file = Edit::open(context, "/etc/group")?;
    for line in &mut file.lines {
        if let [known, password, _, members] = line.splitn(4, ':').collect::<Vec<_>>()[..]
            && known == name
        {
            *line = format!("{name}:{password}:{gid}:{members}");
        }
    }
    if !file.is_changed() {
        return Err(Failure::new(format!("the group {name} is not in /etc/group")));
    }
    file.save(context, &atomic::Options::default()).map(drop)
}
