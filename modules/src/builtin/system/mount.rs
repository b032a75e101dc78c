//! File systems, in fstab and mounted.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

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
    traits: Traits::NONE.is_open_ended(),
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    Mount,
    Remount,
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
    let mut fstab = Edit::open(args.str("fstab").unwrap_or("/etc/fstab"))?;
    let entry = [args.text("src"), path, args.text("fstype"), &options, args.text("dump"), args.text("passno")];
    match state {
        "mounted" | "present" => set_entry(&mut fstab.lines, entry),
        "absent" | "absent_from_fstab" => fstab.lines.retain(|line| !is_for(&fields(line), entry)),
        _ => {}
    }
    let step = match (state, mounted_from(path)) {
        ("ephemeral", Some(source)) if is_other_source(&source, args) => {
            return Err(Failure::new(format!(
                "Ephemeral mount point is already mounted with a different source than the specified one: {source}"
            )));
        }
        ("mounted" | "ephemeral", None) => Some(Step::Mount),
        ("mounted", Some(_)) if fstab.is_changed() => Some(Step::Remount),
        ("ephemeral" | "remounted", _) => Some(Step::Remount),
        ("absent" | "unmounted", Some(_)) => Some(Step::Unmount),
        _ => None,
    };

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
    let backup = if context.check_mode { None } else { apply(context, args, &fstab, step)? };
    Ok(outcome.with("backup_file", backup.unwrap_or_default()))
}

fn options(args: &Args) -> String {
    let stated = args.str("opts").filter(|options| !options.is_empty()).unwrap_or("defaults");
    let needs_noauto = !args.flag("boot") && !stated.split(',').any(|option| option == "noauto");
    if needs_noauto { format!("{stated},noauto") } else { stated.into() }
}

fn fields(line: &str) -> Vec<String> {
    let mut fields: Vec<_> =
        line.split_whitespace().take_while(|field| !field.starts_with('#')).map(read::unescape_octal).collect();
    if fields.len() >= 4 {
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
    match lines.iter_mut().rfind(|line| is_for(&fields(line), entry)) {
        Some(known) if fields(known) == entry => {}
        Some(known) => *known = line,
        None => lines.push(line),
    }
}

fn real(path: &str) -> PathBuf {
    std::fs::canonicalize(path).unwrap_or_else(|_| path.into())
}

/// Whether `source`, from the kernel's table, is known not to be the task's.
fn is_other_source(source: &str, args: &Args) -> bool {
    let wanted = args.text("src");
    if args.text("opts").split(',').any(|option| matches!(option, "bind" | "rbind")) {
        // The table names the device, not the folder.
        let identity = |path| std::fs::metadata(path).ok().map(|found| (found.dev(), found.ino()));
        return !wanted.is_empty() && identity(wanted) != identity(args.text("path"));
    }
    let wanted = match wanted.split_once('=') {
        Some((tag, value)) => format!("/dev/disk/by-{}/{}", tag.to_lowercase(), value.trim_matches('"')),
        None => wanted.into(),
    };
    match source.starts_with("/dev/") {
        true => wanted.starts_with("/dev/") && read::exists(&wanted) && real(source) != real(&wanted),
        // Helpers for FUSE and the network may spell a source anew, so only a task that can be refused takes the risk.
        false => args.text("state") == "ephemeral" && Path::new(source) != Path::new(&wanted),
    }
}

/// The mount point itself is touched only if the kernel's table lacks it, since the mount may be dead.
fn mounted_from(path: &str) -> Option<String> {
    let table = read::text("/proc/mounts")?;
    let at = |point: &Path| {
        table.lines().map(fields).rfind(|mount| mount.get(1).is_some_and(|known| Path::new(known) == point))
    };
    at(Path::new(path)).or_else(|| at(&real(path))).map(|mut mount| mount.swap_remove(0))
}

/// Gives the name of fstab's backup, if one was made.
fn apply(context: &mut Context, args: &Args, fstab: &Edit, step: Option<Step>) -> Result<Option<String>> {
    let path = args.text("path");
    if step == Some(Step::Unmount) {
        unmount(context, path)?;
    }
    let options = atomic::Options { backup: args.flag("backup"), ..Default::default() };
    let backup = if fstab.is_changed() { fstab.save(context, &options)? } else { None };
    let done = match step {
        Some(Step::Mount) => mount(context, args),
        Some(Step::Remount) => remount(context, args),
        _ => Ok(()),
    };
    // A line that does not work could stop the next boot.
    if done.is_err() && fstab.is_changed() {
        fstab.undo(context)?;
    }
    if args.text("state") == "absent" && (fstab.is_changed() || step.is_some()) && read::exists(path) {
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

fn mount(context: &Context, args: &Args) -> Result<()> {
    let path = args.text("path");
    let tool = Tool::new(context, "mount")?;
    let tool = match args.text("state") {
        "ephemeral" => {
            tool.args(["-t", args.text("fstype")]).option("-o", args.str("opts")).args(["--", args.text("src")])
        }
        _ => tool.option("-T", args.str("fstab")),
    };
    let made: Vec<_> = Path::new(path).ancestors().take_while(|folder| !folder.exists()).collect();
    if !made.is_empty() {
        std::fs::create_dir_all(path).map_err(Failure::during(format!("Error making dir {path}")))?;
    }
    judge(tool, "mounting", path).inspect_err(|_| drop(made.iter().try_for_each(std::fs::remove_dir)))
}

fn remount(context: &Context, args: &Args) -> Result<()> {
    let path = args.text("path");
    let own_options = args.str("opts").filter(|options| args.text("state") != "mounted" && *options != "defaults");
    let options = own_options.map_or("remount".into(), |options| format!("remount,{options}"));
    // The kernel would take a new source without a word, and keep the old one mounted.
    if !mounted_from(path).is_some_and(|source| is_other_source(&source, args)) {
        match judge(
            Tool::new(context, "mount")?.args(["-o", &options]).option("-T", args.str("fstab")),
            "remounting",
            path,
        ) {
            // Mounting afresh from fstab would drop the options that the task gave.
            Err(_) if own_options.is_none() => {}
            done => return done,
        }
    }
    unmount(context, path)?;
    mount(context, args)
}
