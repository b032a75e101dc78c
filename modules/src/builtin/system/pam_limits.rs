//! A line of limits.conf.

use super::edit::Edit;
use crate::builtin::files::atomic;
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const ITEMS: &[&str] = &[
    "core",
    "data",
    "fsize",
    "memlock",
    "nofile",
    "rss",
    "stack",
    "cpu",
    "nproc",
    "as",
    "maxlogins",
    "maxsyslogins",
    "priority",
    "locks",
    "sigpending",
    "msgqueue",
    "nice",
    "rtprio",
    "chroot",
];

const SPEC: ModuleSpec = ModuleSpec {
    names: &["community.general.pam_limits", "pam_limits"],
    summary: "Sets a limit that PAM gives to logins.",
    params: &[&[
        Param::new("domain", ParamType::Str).required(),
        Param::new("limit_type", ParamType::Str).required().choices(&["hard", "soft", "-"]),
        Param::new("limit_item", ParamType::Str).required().choices(ITEMS),
        Param::new("value", ParamType::Str).required(),
        Param::new("use_min", ParamType::Bool).default("no"),
        Param::new("use_max", ParamType::Bool).default("no"),
        Param::new("comment", ParamType::Str).default(""),
        Param::new("dest", ParamType::Str).default("/etc/security/limits.conf"),
        Param::new("backup", ParamType::Bool).default("no"),
    ]],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.can_be_batched(),
};

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let dest = args.path("dest");
    if !atomic::folder_of(dest).is_dir() {
        return Err(Failure::not_found(format!("directory {} does not exist", atomic::folder_of(dest).display())));
    }
    let mut file = Edit::open(context, dest)?;
    let line = settle(&mut file.lines, args)?;
    // Ansible makes the backup also when nothing changes, and a later task may want its name.
    let options = atomic::Options { backup: args.flag("backup"), ..Default::default() };
    let is_saved = !context.check_mode && (file.is_changed() || options.backup);
    let backup = if is_saved { file.save(context, &options)? } else { None };
    let outcome = Outcome::new(file.is_changed()).with("msg", line + "\n").with_some("backup_file", backup);
    Ok(outcome.with_some("diff", (context.diff && file.is_changed()).then(|| file.diff())))
}

/// Gives the line that has the limit afterwards.
fn settle(lines: &mut Vec<String>, args: &Args) -> Result<String> {
    let key = [args.text("domain"), args.text("limit_type"), args.text("limit_item")];
    let (value, comment) = (args.text("value"), args.text("comment"));
    if args.flag("use_min") && args.flag("use_max") {
        return Err(Failure::new("Cannot use use_min and use_max at the same time."));
    }
    if key[0].split_whitespace().count() != 1 || key[0].contains(['#', '\n']) || comment.trim_end().contains('\n') {
        return Err(Failure::new("domain must be one word without a #, and comment one line"));
    }
    let wanted = size(key[2], value)?;
    let written = |old_comment: &str| match if comment.is_empty() { old_comment } else { comment }.trim_end() {
        "" => format!("{}\t{value}", key.join("\t")),
        comment => format!("{}\t{value}\t#{comment}", key.join("\t")),
    };
    let mut settled = None;
    for (index, line) in lines.iter_mut().enumerate() {
        let (fields, old_comment) = line.split_once('#').unwrap_or((line, ""));
        let [domain, kind, item, old] = fields.split_whitespace().collect::<Vec<_>>()[..] else { continue };
        let place = || format!("Invalid configuration found in {}:{}", args.text("dest"), index + 1);
        let found = size(item, old).map_err(|failure| failure.after(place()))?;
        if [domain, kind, item] == key {
            let is_enough = (args.flag("use_min") && found <= wanted) || (args.flag("use_max") && found >= wanted);
            if old != value && !is_enough {
                *line = written(old_comment);
            }
            settled = Some(line.clone());
        }
    }
    lines.extend(settled.is_none().then(|| written("")));
    Ok(settled.unwrap_or_else(|| written("")))
}

/// A valid value, in a form that can be compared.
fn size(item: &str, value: &str) -> Result<i128> {
    let (size, valid) = match (item, value) {
        ("nice" | "priority", _) => (value.parse().ok().filter(|size| (-20..=19).contains(size)), "-20 to 19"),
        (_, "unlimited" | "infinity" | "-1") => (Some(i128::MAX), ""),
        _ => (value.parse().ok().filter(|size| *size >= 0), "0 or more, unlimited, infinity or -1"),
    };
    size.ok_or_else(|| Failure::new(format!("Value of '{value}' for item '{item}' is invalid. It must be {valid}")))
}
