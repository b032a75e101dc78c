//! Jobs and variables in a user's crontab or in a file of /etc/cron.d.

use std::io::Write;
use std::path::Path;

use super::edit::Edit;
use super::tool::Tool;
use crate::accounts::User;
use crate::builtin::files::atomic;
use crate::builtin::files::attributes::{Attributes, Mode, text};
use crate::builtin::files::turn::Turn;
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.cron"],
    summary: "Adds, changes and removes a job or a variable in a crontab.",
    params: &[&[
        Param::new("name", ParamType::Str).required(),
        Param::new("state", ParamType::Str).default("present").choices(&["absent", "present"]),
        Param::new("job", ParamType::Str).aliases(&["value"]),
        Param::new("user", ParamType::Str),
        Param::new("cron_file", ParamType::Path),
        Param::new("minute", ParamType::Str).default("*"),
        Param::new("hour", ParamType::Str).default("*"),
        Param::new("day", ParamType::Str).default("*").aliases(&["dom"]),
        Param::new("month", ParamType::Str).default("*"),
        Param::new("weekday", ParamType::Str).default("*").aliases(&["dow"]),
        Param::new("special_time", ParamType::Str)
            .choices(&["reboot", "yearly", "annually", "monthly", "weekly", "daily", "hourly"]),
        Param::new("disabled", ParamType::Bool).default("no"),
        Param::new("env", ParamType::Bool).default("no"),
        Param::new("insertafter", ParamType::Str),
        Param::new("insertbefore", ParamType::Str),
        Param::new("backup", ParamType::Bool).default("no"),
    ]],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE,
};

/// The line above each job, by which Ansible finds it too.
const MARKER: &str = "#Ansible: ";
const TIME_FIELDS: [&str; 5] = ["minute", "hour", "day", "month", "weekday"];

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    check(context, args)?;
    let file = args.str("cron_file").filter(|name| !name.is_empty()).map(|name| Path::new("/etc/cron.d").join(name));
    let mut table = match &file {
        Some(file) => Edit::open(context, file)?,
        None => read_crontab(context, args)?,
    };
    if args.flag("env") {
        set_variable(&mut table.lines, args)?;
    } else {
        set_job(&mut table.lines, args);
    }
    // cron ignores a last line that does not end.
    let changed = table.is_changed() || !(table.before().is_empty() || table.before().ends_with(b"\n"));
    while changed && table.lines.last().is_some_and(String::is_empty) {
        table.lines.pop();
    }
    let jobs: Vec<_> = table.lines.iter().filter_map(|line| marked(line)).collect();
    let variables: Vec<_> = table.lines.iter().filter_map(|line| variable_of(line)).collect();
    let mut outcome = Outcome::new(changed).with("jobs", jobs).with("envs", variables);
    if file.is_some() {
        outcome.set("cron_file", args.text("cron_file"));
    }
    if changed && context.diff {
        outcome.set("diff", table.diff());
    }
    if !changed || context.check_mode {
        return Ok(outcome);
    }
    if args.flag("backup") {
        outcome.set("backup_file", back_up(table.before()).map_err(Failure::during("could not make a backup"))?);
    }
    match file {
        None => drop(crontab(context, args)?.arg("-").input(table.after()).run()?),
        Some(_) if table.is_blank() => {
            table.remove()?;
            outcome.set("state", "absent");
        }
        Some(_) => {
            // cron passes over a file that its group may write.
            let attributes = Attributes::default().with_mode((!table.existed()).then_some(Mode::Exact(0o644)));
            table.save(context, &atomic::Options { attributes, ..Default::default() })?;
        }
    }
    Ok(outcome)
}

fn check(context: &Context, args: &Args) -> Result<()> {
    args.at_most_one_of(&["insertafter", "insertbefore"])?;
    let (present, env, file) = (args.text("state") == "present", args.flag("env"), args.text("cron_file"));
    let faults = [
        (file == "/etc/crontab", "Will not manage /etc/crontab via cron_file, see documentation."),
        (present && !args.has("job"), "You must specify 'job' to install a new cron job or variable"),
        (
            args.has("special_time") && TIME_FIELDS.iter().any(|field| args.text(field) != "*"),
            "You cannot combine special_time with any of the time or day/date parameters.",
        ),
        (
            present && !file.is_empty() && user(args).is_none(),
            "To use cron_file=... parameter you must specify user=... as well",
        ),
        (
            present && !env && (args.has("insertafter") || args.has("insertbefore")),
            "Insertafter and insertbefore parameters are valid only with env=yes",
        ),
        (env && args.text("name").contains(' '), "Invalid name for environment variable"),
        (args.text("name").contains('\n') || job(args).contains('\n'), "name and job must not contain line breaks"),
    ];
    if let Some((_, why)) = faults.into_iter().find(|(is_at_fault, _)| *is_at_fault) {
        return Err(Failure::new(why));
    }
    let name = file.rsplit('/').next().unwrap_or_default();
    if name.contains(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c)) {
        context.warn(format!("cron may ignore {name}: a file's name should have only letters, digits, _ and -"));
    }
    Ok(())
}

fn user(args: &Args) -> Option<&str> {
    args.str("user").filter(|name| !name.is_empty())
}

fn crontab<'a>(context: &'a Context, args: &Args) -> Result<Tool<'a>> {
    let is_other = |name: &&str| User::current().is_none_or(|user| user.name != *name);
    Ok(Tool::new(context, "crontab")?.option("-u", user(args).filter(is_other)))
}

fn read_crontab(context: &Context, args: &Args) -> Result<Edit> {
    let owner = user(args).map(String::from).or_else(|| Some(User::current()?.name)).unwrap_or_default();
    let turn = Turn::at(context, &Path::new("/var/spool/cron/crontabs").join(owner))?;
    let tool = crontab(context, args)?.arg("-l");
    let (output, table) = tool.ask_bytes()?;
    // 1 means that there is none yet, or no such user, which in check mode an earlier task may be about to change.
    if !matches!(output.rc, 0 | 1) {
        return Err(tool.failure(&output));
    }
    let title = user(args).map_or("crontab".into(), |user| format!("crontab for user \"{user}\""));
    Ok(Edit::of(Path::new(&title), Some(table), turn))
}

fn back_up(content: &[u8]) -> std::io::Result<String> {
    let (mut file, path) = tempfile::Builder::new().prefix("crontab").tempfile()?.keep()?;
    file.write_all(content)?;
    Ok(text(&path))
}

fn job(args: &Args) -> &str {
    args.text("job").trim_matches(['\r', '\n'])
}

fn set_job(lines: &mut Vec<String>, args: &Args) {
    let time =
        args.str("special_time").map_or(TIME_FIELDS.map(|field| args.text(field)).join(" "), |time| format!("@{time}"));
    let user = if args.text("cron_file").is_empty() { String::new() } else { format!("{} ", args.text("user")) };
    let line = format!("{}{time} {user}{}", if args.flag("disabled") { "#" } else { "" }, job(args));
    let name = args.text("name");
    let entry = (args.text("state") == "present").then(|| [format!("{MARKER}{name}"), line.clone()]);

    let (mut at, mut is_known) = (0, false);
    while at < lines.len() {
        let place = at..lines.len().min(at + 2);
        // A marker on the last line has no job to remove.
        if marked(&lines[at]) != Some(name) || (entry.is_none() && place.len() < 2) {
            at += 1;
            continue;
        }
        is_known = true;
        lines.splice(place, entry.clone().into_iter().flatten());
        at += entry.iter().flatten().count();
    }
    if let Some(entry) = entry
        && !is_known
    {
        // The same job, written by hand, is taken over.
        let is_unmarked =
            |at: &usize| lines[*at] == line && at.checked_sub(1).is_none_or(|above| marked(&lines[above]).is_none());
        let place = (0..lines.len()).find(is_unmarked).map_or(lines.len()..lines.len(), |at| at..at + 1);
        lines.splice(place, entry);
    }
}

/// The name of the job on the next line.
fn marked(line: &str) -> Option<&str> {
    line.trim_end_matches('\r').strip_prefix(MARKER)
}

fn variable_of(line: &str) -> Option<&str> {
    line.split_once('=').map(|(name, _)| name).filter(|name| !name.is_empty() && !name.contains(char::is_whitespace))
}

fn set_variable(lines: &mut Vec<String>, args: &Args) -> Result<()> {
    let name = args.text("name");
    if args.text("state") == "absent" {
        lines.retain(|line| variable_of(line) != Some(name));
        return Ok(());
    }
    let line = format!("{name}=\"{}\"", job(args));
    let find = |name| lines.iter().position(|line| variable_of(line) == Some(name));
    match (find(name), args.str("insertafter").or(args.str("insertbefore"))) {
        (Some(at), _) => lines[at] = line,
        (None, None) => lines.insert(0, line),
        (None, Some(other)) => {
            let at = find(other).ok_or_else(|| Failure::not_found(format!("Variable named '{other}' not found.")))?;
            lines.insert(at + usize::from(args.has("insertafter")), line);
        }
    }
    Ok(())
}
