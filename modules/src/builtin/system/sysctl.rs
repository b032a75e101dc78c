//! Settings of the kernel, in a file and in force.

use std::io::Write;

use fleetplay_pycompat::parse_bool;

use super::edit::Edit;
use super::read;
use super::tool::Tool;
use crate::builtin::files::atomic;
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.posix.sysctl", "sysctl"],
    summary: "Sets a parameter of the kernel.",
    params: &[&[
        Param::new("name", ParamType::Str).required().aliases(&["key"]),
        Param::new("value", ParamType::Str).aliases(&["val"]),
        Param::new("state", ParamType::Str).default("present").choices(&["present", "absent"]),
        Param::new("sysctl_file", ParamType::Path).default("/etc/sysctl.conf"),
        Param::new("sysctl_set", ParamType::Bool).default("no"),
        Param::new("reload", ParamType::Bool).default("yes"),
        Param::new("ignoreerrors", ParamType::Bool).default("no"),
    ]],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.foresees(),
};

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let name = args.text("name").trim();
    let wanted = wanted_value(args)?;
    if name.is_empty() || name.contains(['\n', '=']) || name.contains("..") {
        return Err(Failure::new(format!("not the name of a kernel parameter: '{name}'")));
    }
    let mut file = Edit::open(context, args.path("sysctl_file"))?;
    let stated =
        file.lines.iter().filter_map(|line| setting(line)).rfind(|(key, _)| *key == name).map(|(_, value)| value);
    let file_is_wrong = stated != wanted;
    let differs = |wanted: &&str| {
        !read::text(in_proc(name)).is_some_and(|now| now.split_whitespace().eq(wanted.split_whitespace()))
    };
    let to_set = if args.flag("reload") || args.flag("sysctl_set") { wanted.filter(differs) } else { None };

    let mut outcome = Outcome::new(file_is_wrong || to_set.is_some());
    if file_is_wrong {
        file.lines = rewritten(&file.lines, name, wanted);
        if context.diff {
            outcome.set("diff", file.diff());
        }
    }
    if context.check_mode {
        file.foresee();
        return Ok(outcome);
    }
    if args.flag("sysctl_set")
        && let Some(value) = to_set
    {
        match std::fs::File::options()
            .write(true)
            .open(in_proc(name))
            .and_then(|mut file| file.write_all(value.as_bytes()))
        {
            Err(error) if args.flag("ignoreerrors") && error.kind() == std::io::ErrorKind::NotFound => {}
            written => written.map_err(Failure::during(format!("setting {name} failed")))?,
        }
    }
    if file_is_wrong {
        file.save(context, &atomic::Options::default())?;
    }
    if args.flag("reload") && (file_is_wrong || to_set.is_some()) {
        let output = Tool::new(context, "sysctl")?
            .flag("-e", args.flag("ignoreerrors"))
            .args(["-p", args.text("sysctl_file")])
            .ask()?;
        // It may exit with 0 although the kernel refused a value.
        if output.rc != 0 || output.stderr.contains("sysctl: setting key") {
            return Err(Failure::new(format!("Failed to reload sysctl: {}{}", output.stdout, output.stderr)));
        }
    }
    Ok(outcome)
}

fn wanted_value(args: &Args) -> Result<Option<&str>> {
    match args.str("value").map(str::trim) {
        _ if args.text("state") == "absent" => Ok(None),
        None => Err(Failure::new("state is present but all of the following are missing: value")),
        Some("") => Err(Failure::new("value cannot be blank")),
        Some(value) if value.contains('\n') => Err(Failure::new("value must not contain line breaks")),
        Some(value) => Ok(Some(parse_bool(value).map_or(value, |flag| if flag { "1" } else { "0" }))),
    }
}

/// Dots and slashes change places, unless the first separator is a slash.
fn in_proc(name: &str) -> String {
    let is_path = name.chars().find(|c| "./".contains(*c)) == Some('/');
    let swapped = || name.split('.').map(|part| part.replace('/', ".")).collect::<Vec<_>>().join("/");
    format!("/proc/sys/{}", if is_path { name.into() } else { swapped() })
}

fn setting(line: &str) -> Option<(&str, &str)> {
    if line.trim().starts_with(['#', ';']) {
        return None;
    }
    let (key, value) = line.split_once('=')?;
    Some((key.trim(), value.trim()))
}

/// In Ansible's layout, `key=value`. The parameter keeps its first place and loses the others.
fn rewritten(lines: &[String], name: &str, value: Option<&str>) -> Vec<String> {
    let mut own = value.map(|value| format!("{name}={value}"));
    let mut kept: Vec<_> = lines
        .iter()
        .filter_map(|line| match setting(line) {
            Some((key, _)) if key == name => own.take(),
            Some((key, value)) => Some(format!("{key}={value}")),
            None => Some(line.trim().into()),
        })
        .collect();
    kept.extend(own);
    kept
}
