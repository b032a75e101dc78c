//! Python packages, through the host's pip.

use std::path::{Path, PathBuf};

use fleetplay_pycompat::shlex::split_words;
use nix::sys::stat::{Mode, umask};

use super::setup::python;
use super::tool::{self, Tool};
use crate::builtin::files::attributes::text;
use crate::builtin::files::turn::Turn;
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Output, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.pip"],
    summary: "Installs and removes Python packages, also in a virtual environment.",
    params: &[&[
        Param::new("name", ParamType::Strings),
        Param::new("version", ParamType::Str),
        Param::new("requirements", ParamType::Str),
        Param::new("state", ParamType::Str).default("present").choices(&[
            "absent",
            "forcereinstall",
            "latest",
            "present",
        ]),
        Param::new("virtualenv", ParamType::Path),
        Param::new("virtualenv_command", ParamType::Path).default("virtualenv"),
        Param::new("virtualenv_python", ParamType::Str),
        Param::new("virtualenv_site_packages", ParamType::Bool).default("no"),
        Param::new("executable", ParamType::Path),
        Param::new("extra_args", ParamType::Str),
        Param::new("editable", ParamType::Bool).default("no"),
        Param::new("chdir", ParamType::Path),
        Param::new("umask", ParamType::Str),
        Param::new("break_system_packages", ParamType::Bool).default("no"),
        python::STATED,
    ]],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.is_transaction().installs_packages().is_open_ended(),
};

const OPERATORS: [char; 5] = ['<', '>', '=', '!', '~'];

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    args.at_least_one_of(&["name", "requirements"])?;
    args.at_most_one_of(&["name", "requirements"])?;
    args.at_most_one_of(&["executable", "virtualenv"])?;
    let (state, names) = (args.text("state"), requirements(args)?);
    if let Some(mask) = args.str("umask") {
        let mask = libc::mode_t::from_str_radix(mask, 8).map_err(|_| Failure::new("umask must be an octal integer"))?;
        umask(Mode::from_bits_truncate(mask));
    }
    let _turn = environment(args).map(|folder| Turn::at(context, &folder)).transpose()?;
    let missing_environment = environment(args).filter(|folder| !folder.join("bin/activate").exists());
    let created = match &missing_environment {
        Some(_) if context.check_mode => return Ok(Outcome::new(true)),
        Some(folder) => create_environment(context, args, &text(folder))?,
        None => Output::default(),
    };
    // Not sooner: roles make an empty environment in this way.
    if names.is_empty() && !args.has("requirements") {
        context.warn("No valid name or requirements file found.");
        return Ok(Outcome::unchanged());
    }
    if context.check_mode {
        return predict(context, args, &names);
    }

    // From a file or a repository, pip installs again what is there already, and says so.
    let compares = args.has("requirements") || names.iter().any(|name| name.contains('+') && name.contains("://"));
    let before = compares.then(|| frozen(context, args)).transpose()?;
    let verb: &[&str] = match state {
        "absent" => &["uninstall", "-y"],
        "latest" => &["install", "-U"],
        "forcereinstall" => &["install", "-U", "--force-reinstall"],
        _ => &["install"],
    };
    let extra = split_words(args.text("extra_args"))?;
    let editable = args.flag("editable") && state != "absent" && !extra.contains(&"-e".into());
    let named = names.iter().flat_map(|name| editable.then_some("-e").into_iter().chain([name.as_str()]));
    let tool =
        pip(context, args)?.args(verb).args(extra).args(named).option("-r", args.str("requirements")).transaction();
    let mut output = tool.ask()?;
    if output.rc != 0 {
        let why = format!("stdout: {}\n:stderr: {}", output.stdout, output.stderr);
        return Err(Failure::new(why).with("cmd", tool.command.argv.clone()));
    }
    let changed = match before {
        _ if state == "absent" => output.stdout.contains("Successfully uninstalled"),
        Some(before) => before != frozen(context, args)?,
        None => output.stdout.contains("Successfully installed"),
    };
    output.stdout.insert_str(0, &created.stdout);
    let outcome = Outcome::new(changed || missing_environment.is_some()).with("cmd", tool.command.argv.clone());
    let outcome = outcome.with("virtualenv", environment(args).map(|folder| text(&folder)));
    let echoed = ["name", "version", "state", "requirements"];
    Ok(echoed
        .iter()
        .fold(tool::with_output(outcome, &output), |outcome, name| outcome.with(name, args.raw(name).cloned())))
}

/// The names as pip takes them. A list given as one string was also split inside `a>1,<2` and `a[b,c]`.
fn requirements(args: &Args) -> Result<Vec<String>> {
    let mut names: Vec<String> = Vec::new();
    for piece in args.names("name") {
        match names.last_mut() {
            Some(last) if piece.starts_with(OPERATORS) || last.contains('[') && !last.contains(']') => {
                last.extend([",", piece])
            }
            _ => names.push(piece.into()),
        }
    }
    let Some(version) = args.str("version").filter(|version| !version.is_empty() && !names.is_empty()) else {
        return Ok(names);
    };
    match &names[..] {
        _ if args.text("state") == "latest" => Err(Failure::new("version is incompatible with state=latest")),
        [name] if name.contains(OPERATORS) => {
            Err(Failure::new("The 'version' argument conflicts with the version in the name"))
        }
        [name] => Ok(vec![format!("{name}{}{version}", if version.starts_with(OPERATORS) { "" } else { "==" })]),
        _ => Err(Failure::new("'version' argument is ambiguous when installing multiple package distributions")),
    }
}

fn environment(args: &Args) -> Option<PathBuf> {
    args.str("virtualenv").filter(|folder| !folder.is_empty()).map(|folder| args.path("chdir").join(folder))
}

fn in_folder<'a>(mut tool: Tool<'a>, args: &Args) -> Tool<'a> {
    tool.command.cwd = Some(args.str("chdir").map_or_else(std::env::temp_dir, PathBuf::from));
    tool
}

fn pip<'a>(context: &'a Context, args: &Args) -> Result<Tool<'a>> {
    let tool = match (environment(args), args.str("executable")) {
        (Some(folder), _) => {
            let programs = text(&std::path::absolute(folder.join("bin")).map_err(Failure::during("virtualenv"))?);
            let path = format!("{programs}:{}", std::env::var("PATH").unwrap_or_default());
            let named = |name| Tool::new(context, &format!("{programs}/{name}"));
            named("pip3").or_else(|_| named("pip"))?.env("PATH", &path)
        }
        (None, Some(executable)) => Tool::new(context, executable)?,
        (None, None) => match python::interpreter(context, args).filter(|python| has_pip(context, python)) {
            Some(interpreter) => Tool::new(context, &text(&interpreter))?.args(["-m", "pip"]),
            None => Tool::new(context, "pip3").map_err(|_| {
                Failure::not_installed("Unable to find any of pip3 to use.  pip needs to be installed.")
            })?,
        },
    };
    let tool = in_folder(tool, args).env("PIP_NO_INPUT", "1");
    Ok(if args.flag("break_system_packages") { tool.env("PIP_BREAK_SYSTEM_PACKAGES", "1") } else { tool })
}

fn has_pip(context: &Context, python: &Path) -> bool {
    Tool::new(context, &text(python)).is_ok_and(|tool| tool.args(["-c", "import pip"]).run().is_ok())
}

fn create_environment(context: &Context, args: &Args, folder: &str) -> Result<Output> {
    let words = split_words(args.text("virtualenv_command"))?;
    let (program, rest) = words.split_first().ok_or_else(|| Failure::new("virtualenv_command is not a command"))?;
    let is_venv = program.ends_with("pyvenv") || rest.iter().any(|word| word == "venv");
    if is_venv && args.has("virtualenv_python") {
        return Err(Failure::new(
            "virtualenv_python should not be used when using the venv module or pyvenv as virtualenv_command",
        ));
    }
    let python =
        args.str("virtualenv_python").map(String::from).or_else(|| Some(text(&python::interpreter(context, args)?)));
    let folder = std::path::absolute(folder).map_err(Failure::during("virtualenv"))?;
    let tool =
        Tool::new(context, program)?.args(rest).flag("--system-site-packages", args.flag("virtualenv_site_packages"));
    in_folder(tool, args).option("-p", if is_venv { None } else { python }).arg(text(&folder)).live().run()
}

/// Prints lines of `name==version`.
fn lister<'a>(context: &'a Context, args: &Args) -> Result<Tool<'a>> {
    Ok(pip(context, args)?.args(["list", "--format=freeze"]).env("PIP_DISABLE_PIP_VERSION_CHECK", "1"))
}

fn frozen(context: &Context, args: &Args) -> Result<String> {
    Ok(lister(context, args)?.run()?.stdout)
}

fn predict(context: &Context, args: &Args, names: &[String]) -> Result<Outcome> {
    if args.has("requirements") || args.has("extra_args") || !matches!(args.text("state"), "present" | "absent") {
        return Ok(Outcome::new(true));
    }
    let tool = lister(context, args)?;
    let listed = tool.run()?;
    let changed = would_change(context, args, names, &listed.stdout)?;
    Ok(tool::with_output(Outcome::new(changed), &listed).with("cmd", tool.line()))
}

fn would_change(context: &Context, args: &Args, names: &[String], installed: &str) -> Result<bool> {
    let canonical = |name: &str| name.trim().to_lowercase().replace(['_', '.'], "-");
    for requirement in names {
        let end = requirement.find(|c| OPERATORS.contains(&c) || "[;@".contains(c)).unwrap_or(requirement.len());
        let (name, condition) = requirement.split_at(end);
        let found = installed
            .lines()
            .filter_map(|line| line.split_once("=="))
            .find(|(known, _)| canonical(known) == canonical(name));
        let is_as_asked = match (args.text("state"), found) {
            ("absent", found) => found.is_none(),
            (_, None) => false,
            (_, Some((_, version))) if condition.is_empty() || condition.strip_prefix("==") == Some(version) => true,
            _ => {
                let told = pip(context, args)?.args(["install", "--dry-run", "--no-index", requirement]).ask()?;
                told.rc == 0 && !told.stdout.contains("Would install")
            }
        };
        if !is_as_asked {
            return Ok(true);
        }
    }
    Ok(false)
}
