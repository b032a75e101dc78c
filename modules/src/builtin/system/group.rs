//! Groups. While /etc/group shows all to be as asked, no program is started.

use super::tool::{self, Tool};
use crate::accounts::Group;
use crate::builtin::files::diff::Changes;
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
    traits: Traits::NONE.changes_accounts(),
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
    let mut found = find();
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
        }
    }
    Ok(match found {
        Some(group) => outcome.with("system", args.flag("system")).with("gid", group.gid),
        None => outcome,
    })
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
        && args.flag("local")
        && let Some(other) = Group::local().into_iter().find(|other| Some(other.gid.into()) == gid)
    {
        return Err(Failure::new(format!("GID '{}' already exists with group '{}'", other.gid, other.name)));
    }
    let busybox = context.which("groupadd").is_none() && context.which("addgroup").is_some();
    let numbered = |program| {
        Ok::<_, Failure>(account_tool(context, args, program)?.option("-g", gid).flag("-o", args.flag("non_unique")))
    };
    let limit = |name: &str| args.int(name).map(|limit| format!("{}={limit}", name.to_uppercase()));
    let tool = match plan {
        Plan::Add if busybox => Tool::new(context, "addgroup")?.option("-g", gid).flag("-S", args.flag("system")),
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
