//! File systems, in fstab and mounted.

mod mounted;

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use self::mounted::Mounted;
use super::edit::Edit;
use super::read;
use super::tool::{self, Tool};
use crate::builtin::files::atomic;
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.posix.mount", "mount"],
    summary: "Mounts and unmounts a file system, and keeps its line in fstab.",
    params: &[&[
        Param::new("path", ParamType::Path).required().aliases(&["name"]),
        Param::new("state", ParamType::Str).required().choices(&[
            "absent",
            "absent_from_fstab",
            "mounted",
            "present",
            "unmounted",
            "remounted",
            "ephemeral",
        ]),
        Param::new("src", ParamType::Path),
        Param::new("fstype", ParamType::Str),
        Param::new("opts", ParamType::Str),
        Param::new("opts_no_log", ParamType::Bool).default("no"),
        Param::new("dump", ParamType::Str).default("0"),
        Param::new("passno", ParamType::Str).default("0"),
        Param::new("boot", ParamType::Bool).default("yes"),
        Param::new("fstab", ParamType::Str),
        Param::new("backup", ParamType::Bool).default("no"),
    ]],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.is_open_ended().foresees(),
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    Mount,
    Remount,
    /// Another folder is bound there.
    Rebind,
    Unmount,
}

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let (state, path) = (args.text("state"), tool::operand(args.text("path"))?);
    let missing: Vec<_> = ["src", "fstype"].into_iter().filter(|name| !args.has(name)).collect();
    if matches!(state, "mounted" | "present" | "ephemeral") && !missing.is_empty() {
        return Err(Failure::new(format!(
            "state is {state} but all of the following are missing: {}",
            missing.join(", ")
        )));
    }
    let options = options(args);
    let mut fstab = Edit::open(context, args.str("fstab").unwrap_or("/etc/fstab"))?;
    let entry = [args.text("src"), path, args.text("fstype"), &options, args.text("dump"), args.text("passno")];
    match state {
        "mounted" | "present" => set_entry(&mut fstab.lines, entry),
        "absent" | "absent_from_fstab" => fstab.lines.retain(|line| !is_for(&fields(line), entry)),
        _ => {}
    }
    let mounted = Mounted::at(path);
    let step = step(args, mounted.as_ref(), fstab.is_changed())?;
    if let Some(old) = mounted.filter(|old| state == "mounted" && step.is_some() && old.is_other_device(entry[0])) {
        context.warn(format!("{} stays mounted on {path} until it is unmounted or the host restarts", old.source));
    }

    let mut outcome =
        Outcome::new(fstab.is_changed() || step.is_some()).with("boot", if args.flag("boot") { "yes" } else { "no" });
    for (field, value) in ["src", "name", "fstype", "opts", "dump", "passno"].into_iter().zip(entry) {
        if !value.is_empty() {
            outcome.set(field, value);
        }
    }
    outcome.set("fstab", fstab.path.to_string_lossy());
    if fstab.is_changed() && context.diff && !args.flag("opts_no_log") {
        outcome.set("diff", fstab.diff());
    }
    if fstab.is_changed() && args.flag("backup") {
        crate::forecast::files::back_up(&fstab.path);
    }
    fstab.foresee();
    let backup = if context.check_mode { None } else { apply(context, args, &fstab, step)? };
    Ok(outcome.with("backup_file", backup.unwrap_or_default()))
}

fn step(args: &Args, mounted: Option<&Mounted>, fstab_changes: bool) -> Result<Option<Step>> {
    let (state, source) = (args.text("state"), args.text("src"));
    let binds = args.text("opts").split(',').any(|option| matches!(option, "bind" | "rbind"));
    // The kernel's table names the device, not the folder.
    let identity = |path| std::fs::metadata(path).ok().map(|found| (found.dev(), found.ino()));
    let is_other = |mounted: &Mounted| match binds {
        true => identity(source) != identity(args.text("path")),
        false if mounted.source.starts_with("/dev/") => mounted.is_other_device(source),
        false => Path::new(&mounted.source) != Path::new(source),
    };
    Ok(match (state, mounted) {
        ("mounted" | "ephemeral", None) => Some(Step::Mount),
        ("mounted" | "ephemeral", Some(mounted)) if mounted.is_of_parent && !binds => Some(Step::Mount),
        ("ephemeral", Some(mounted)) if is_other(mounted) => {
            return Err(Failure::new(format!(
                "Ephemeral mount point is already mounted with a different source than the specified one: {}",
                mounted.source
            )));
        }
        ("mounted", Some(mounted)) if binds && (fstab_changes || mounted.is_of_parent) && is_other(mounted) => {
            Some(Step::Rebind)
        }
        ("mounted", Some(_)) if fstab_changes => Some(Step::Remount),
        ("ephemeral" | "remounted", _) => Some(Step::Remount),
        // What fstab does not list is not this task's to remove.
        ("absent", Some(_)) if fstab_changes => Some(Step::Unmount),
        ("unmounted", Some(_)) => Some(Step::Unmount),
        _ => None,
    })
}

/// Ansible adds `noauto` even if it is there, and a line that it wrote must not count as changed.
fn options(args: &Args) -> String {
    let stated = args.str("opts").filter(|options| !options.is_empty()).unwrap_or("defaults");
    if args.flag("boot") { stated.into() } else { format!("{stated},noauto") }
}

fn fields(line: &str) -> Vec<String> {
    let mut fields: Vec<_> =
        line.split_whitespace().take_while(|field| !field.starts_with('#')).map(read::unescape_octal).collect();
    if matches!(fields.len(), 4 | 5) {
        fields.resize(6, "0".into());
    }
    fields
}

/// Swap has no mount point, so its source tells it from others.
fn is_for(fields: &[String], [source, path, ..]: [&str; 6]) -> bool {
    fields.len() == 6 && fields[1] == path && (fields[2] != "swap" || source.is_empty() || fields[0] == source)
}

fn set_entry(lines: &mut Vec<String>, entry: [&str; 6]) {
    let escape =
        |field: &str| field.replace('\\', "\\134").replace(' ', "\\040").replace('\t', "\\011").replace('\n', "\\012");
    let line = entry.map(escape).join(" ");
    if !lines.iter().any(|known| is_for(&fields(known), entry)) {
        lines.push(line.clone());
    }
    for known in lines.iter_mut().filter(|known| is_for(&fields(known), entry) && fields(known) != entry) {
        known.clone_from(&line);
    }
}

/// Gives the name of fstab's backup, if one was made.
fn apply(context: &mut Context, args: &Args, fstab: &Edit, step: Option<Step>) -> Result<Option<String>> {
    let path = args.text("path");
    if step == Some(Step::Rebind) && !read::exists(args.text("src")) {
        return Err(Failure::not_found(format!("Error mounting {path}: {} does not exist", args.text("src"))));
    }
    if step == Some(Step::Unmount) {
        unmount(context, path)?;
    }
    let options = atomic::Options { backup: args.flag("backup"), ..Default::default() };
    let backup = if fstab.is_changed() { fstab.save(context, &options)? } else { None };
    let done = match step {
        Some(Step::Mount) => mount(context, args),
        Some(Step::Remount) => remount(context, args),
        Some(Step::Rebind) => unmount(context, path).and_then(|()| mount(context, args)),
        _ => Ok(()),
    };
    // A line that does not work could stop the next boot.
    if done.is_err() && fstab.is_changed() {
        fstab.undo(context)?;
        if step == Some(Step::Rebind) && Mounted::at(path).is_none() && mount(context, args).is_err() {
            context.warn(format!("{path} was unmounted, and could not be mounted again"));
        }
    }
    if args.text("state") == "absent" && fstab.is_changed() && read::exists(path) {
        std::fs::remove_dir(path).map_err(Failure::during(format!("Error rmdir {path}")))?;
    }
    done.map(|()| backup)
}

fn judge(tool: Tool, doing: &str, path: &str) -> Result<()> {
    let output = tool.arg(path).ask()?;
    if output.rc == 0 {
        Ok(())
    } else {
        Err(Failure::new(format!("Error {doing} {path}: {}{}", output.stdout, output.stderr)))
    }
}

fn unmount(context: &Context, path: &str) -> Result<()> {
    judge(Tool::new(context, "umount")?, "unmounting", path)
}

/// The options that do not come from fstab.
fn own_options(args: &Args) -> Option<&str> {
    args.str("opts").filter(|options| args.text("state") != "mounted" && !matches!(*options, "" | "defaults"))
}

/// Given a source, `mount` does not read fstab.
fn with_source<'a>(tool: Tool<'a>, args: &Args) -> Tool<'a> {
    match args.text("state") {
        "ephemeral" => tool.args(["-t", args.text("fstype"), "--", args.text("src")]),
        _ => tool.option("-T", args.str("fstab")),
    }
}

fn mount(context: &Context, args: &Args) -> Result<()> {
    let path = args.text("path");
    let tool = with_source(Tool::new(context, "mount")?.option("-o", own_options(args)), args);
    let made: Vec<_> = Path::new(path).ancestors().take_while(|folder| !folder.exists()).collect();
    if !made.is_empty() {
        std::fs::create_dir_all(path).map_err(Failure::during(format!("Error making dir {path}")))?;
    }
    judge(tool, "mounting", path).inspect_err(|_| drop(made.iter().try_for_each(std::fs::remove_dir)))
}

fn remount(context: &Context, args: &Args) -> Result<()> {
    let path = args.text("path");
    let options = own_options(args).map_or("remount".into(), |options| format!("remount,{options}"));
    match judge(with_source(Tool::new(context, "mount")?.args(["-o", &options]), args), "remounting", path) {
        // Mounting afresh from fstab would drop the options that the task gave.
        Err(_) if own_options(args).is_none() => unmount(context, path).and_then(|()| mount(context, args)),
        done => done,
    }
}
