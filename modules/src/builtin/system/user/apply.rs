//! Carries a plan out, with the shadow suite's programs, libuser's or BusyBox's.

use std::path::Path;

use super::plan::{Account, Plan, Setting};
use crate::accounts::Group;
use crate::builtin::system::group::{account_tool, refuse_with_busybox, uses_busybox};
use crate::builtin::system::tool::Tool;
use crate::module::{Args, Context, Failure, Outcome, Result};

fn run_noting(tool: &Tool, outcome: &mut Outcome) -> Result<()> {
    let output = tool.run()?;
    for (field, text) in [("stdout", output.stdout), ("stderr", output.stderr)] {
        if !text.is_empty() {
            outcome.set(field, text);
        }
    }
    Ok(())
}

pub fn remove(context: &Context, args: &Args, outcome: &mut Outcome) -> Result<()> {
    let tool = if uses_busybox(context) {
        Tool::new(context, "deluser")?.flag("--remove-home", args.flag("remove"))
    } else {
        let tool = account_tool(context, args, "userdel")?;
        tool.flag("-f", args.flag("force") && !args.flag("local")).flag("-r", args.flag("remove"))
    };
    run_noting(&tool.arg(args.text("name")), outcome)
}

pub fn carry_out(
    context: &Context,
    args: &Args,
    plan: &Plan,
    found: Option<&Account>,
    outcome: &mut Outcome,
) -> Result<()> {
    let (name, busybox) = (args.text("name"), uses_busybox(context));
    let one_by_one = busybox || args.flag("local");
    if let Some(parent) = plan.get(Setting::Home).and_then(|home| Path::new(home).parent())
        && args.flag("create_home")
    {
        std::fs::create_dir_all(parent).map_err(Failure::during(format!("could not create {}", parent.display())))?;
    }
    let mut options = basics(args, plan);
    if !one_by_one && let Some(groups) = &plan.groups {
        // `usermod` refuses a directory's groups, so those that the user stays in are not named.
        let kept = if args.flag("append") { found.map(Account::groups) } else { None };
        let named: Vec<_> =
            groups.iter().filter(|group| !kept.iter().any(|kept| kept.contains(*group))).cloned().collect();
        options.extend(kept.map(|_| "-a".into()).into_iter().chain(["-G".into(), named.join(",")]));
    }
    match (found, plan.lock) {
        (None, _) if busybox => run_noting(&busybox_adduser(context, args, plan)?.arg(name), outcome)?,
        (None, _) => run_noting(&useradd(context, args)?.args(options).arg(name), outcome)?,
        (Some(_), None) if options.is_empty() => {}
        (Some(_), Some(lock)) if busybox && options.is_empty() => {
            run_noting(&Tool::new(context, "passwd")?.args([if lock { "-l" } else { "-u" }, name]), outcome)?;
        }
        (Some(_), lock) => {
            let moves = args.flag("move_home") && plan.get(Setting::Home).is_some();
            let tool = account_tool(context, args, "usermod")?.args(options).flag("-m", moves);
            run_noting(&tool.args(lock.map(|lock| if lock { "-L" } else { "-U" })).arg(name), outcome)?;
        }
    }
    if one_by_one {
        change_memberships(context, name, plan, found, busybox)?;
    }
    if let Some(hash) = &plan.hash {
        // Not `usermod -p`: anybody on the host can read a program's arguments.
        Tool::new(context, "chpasswd")?.arg("-e").input(format!("{name}:{hash}\n")).run()?;
    }
    let ageing = [
        ("-m", Setting::MinimumAge),
        ("-M", Setting::MaximumAge),
        ("-W", Setting::Warning),
        ("-I", Setting::Inactive),
        ("-E", Setting::Expiry),
    ];
    // A new account may have these values by default, and BusyBox has no `chage`.
    let now = Account::find(name, args.flag("local"));
    let differs =
        |(_, setting): &(_, Setting)| plan.get(*setting) != now.as_ref().map(|now| now.value(*setting)).as_deref();
    let ageing = options_for(plan, &Vec::from_iter(ageing.into_iter().filter(differs)));
    if !ageing.is_empty() {
        account_tool(context, args, "chage")?.args(ageing).arg(name).run()?;
    }
    Ok(())
}

fn options_for(plan: &Plan, flags: &[(&str, Setting)]) -> Vec<String> {
    flags.iter().filter_map(|(flag, setting)| Some([*flag, plan.get(*setting)?])).flatten().map(String::from).collect()
}

/// The options that adding and changing have in common.
fn basics(args: &Args, plan: &Plan) -> Vec<String> {
    let flags = [
        ("-u", Setting::Uid),
        ("-g", Setting::Gid),
        ("-c", Setting::Comment),
        ("-d", Setting::Home),
        ("-s", Setting::Shell),
    ];
    let mut options = options_for(plan, &flags);
    if args.flag("non_unique") && plan.get(Setting::Uid).is_some() {
        options.push("-o".into());
    }
    options
}

fn useradd<'a>(context: &'a Context, args: &Args) -> Result<Tool<'a>> {
    let (local, create_home) = (args.flag("local"), args.flag("create_home"));
    let name_is_taken = !args.has("group") && Group::named(args.text("name")).is_some();
    let mut tool = account_tool(context, args, "useradd")?
        .flag(if local { "-n" } else { "-N" }, name_is_taken)
        .flag("-m", create_home && !local)
        .flag("-M", !create_home)
        .flag("-r", args.flag("system"))
        .option("-k", if create_home { args.str("skeleton") } else { None })
        .option("-Z", args.str("seuser"));
    for name in ["umask", "uid_min", "uid_max"] {
        tool = tool.option(
            "-K",
            args.raw(name).map(|value| format!("{}={}", name.to_uppercase(), fleetplay_pycompat::to_text(value))),
        );
    }
    Ok(tool)
}

fn busybox_adduser<'a>(context: &'a Context, args: &Args, plan: &Plan) -> Result<Tool<'a>> {
    refuse_with_busybox(args, &["umask", "uid_min", "uid_max"])?;
    let group = plan.get(Setting::Gid).and_then(|gid| Group::with_id(gid.parse().ok()?));
    let flags = [("-u", Setting::Uid), ("-g", Setting::Comment), ("-h", Setting::Home), ("-s", Setting::Shell)];
    let tool = Tool::new(context, "adduser")?.arg("-D").args(options_for(plan, &flags));
    let tool = tool.option("-G", group.map(|group| group.name)).option("-k", args.str("skeleton"));
    Ok(tool.flag("-H", !args.flag("create_home")).flag("-S", args.flag("system")))
}

fn change_memberships(
    context: &Context,
    name: &str,
    plan: &Plan,
    found: Option<&Account>,
    busybox: bool,
) -> Result<()> {
    let Some(wanted) = &plan.groups else { return Ok(()) };
    for group in wanted.symmetric_difference(&found.map(Account::groups).unwrap_or_default()) {
        let tool = match (busybox, wanted.contains(group)) {
            (true, joins) => Tool::new(context, if joins { "addgroup" } else { "delgroup" })?,
            (false, joins) => Tool::new(context, "lgroupmod")?.arg(if joins { "-M" } else { "-m" }),
        };
        tool.args([name, group]).run()?;
    }
    Ok(())
}
