//! The Python that Ansible would use on this host, described from its files where they tell enough.

use std::path::{Path, PathBuf};

use fleetplay_wire::Json;
use serde_json::json;

use super::probe::Host;
use crate::builtin::foreign::Interpreter;
use crate::builtin::system::read;
use crate::module::{Args, Context, Param, ParamType};

/// An `Interpreter`, which the controller passes on.
pub const STATED: Param = Param::new("_python", ParamType::Raw);

fn wanted(args: &Args) -> Option<Interpreter> {
    serde_json::from_value(args.raw(STATED.name)?.clone()).ok()
}

pub fn interpreter(context: &Context, args: &Args) -> Option<PathBuf> {
    match wanted(args)? {
        // It may be a command line, such as `/usr/bin/env python3`.
        Interpreter::Stated(words) => context.which(words.iter().rfind(|word| !word.starts_with('-'))?),
        Interpreter::Discover { candidates, .. } => candidates.iter().find_map(|name| context.which_at_login(name)),
        Interpreter::None => None,
    }
}

/// The Python that was searched for, if the controller is to be told.
pub fn discovered(context: &Context, args: &Args) -> Option<PathBuf> {
    matches!(wanted(args)?, Interpreter::Discover { report: true, .. }).then(|| interpreter(context, args))?
}

pub struct Python {
    executable: PathBuf,
    version: [u32; 3],
}

impl Python {
    fn of(host: &Host) -> Option<&Self> {
        host.python.get_or_init(|| Self::find(host)).as_ref()
    }

    fn find(host: &Host) -> Option<Self> {
        let executable = interpreter(&host.context, &host.args)?;
        let real = executable.canonicalize().ok()?;
        let version = version_of_environment(&executable)
            .or_else(|| version_of_installation(&real))
            .or_else(|| version_as_told(host, &executable))?;
        Some(Self { executable, version })
    }
}

fn version_of_environment(executable: &Path) -> Option<[u32; 3]> {
    let settings = read::assignments(&read::text(executable.parent()?.parent()?.join("pyvenv.cfg"))?);
    numbers(settings.get("version").or(settings.get("version_info"))?)
}

/// The name gives the series, and the files of the build give the rest.
fn version_of_installation(real: &Path) -> Option<[u32; 3]> {
    let series = real.file_name()?.to_str()?.rsplit("python").next()?.trim_end_matches(char::is_alphabetic);
    let prefix = real.parent()?.parent()?;
    let after = |text: &str, mark: &str| {
        text.match_indices(&format!("{mark}{series}.")).find_map(|(at, _)| numbers(&text[at + mark.len()..]))
    };
    let in_build_settings = |lib: &str| {
        let folder = prefix.join(format!("{lib}/python{series}"));
        let mut names = read::names(&folder).into_iter().filter(|name| name.starts_with("_sysconfigdata"));
        names.find_map(|name| after(&read::text(folder.join(name))?, "-"))
    };
    read::text(prefix.join(format!("include/python{series}/patchlevel.h")))
        .and_then(|header| after(&header, "\""))
        .or_else(|| ["lib", "lib64"].into_iter().find_map(in_build_settings))
}

/// Python 2 tells it on stderr.
fn version_as_told(host: &Host, executable: &Path) -> Option<[u32; 3]> {
    let told = host.run(&[executable.to_str()?, "-V"]).ok()?;
    [told.stdout, told.stderr].iter().find_map(|text| numbers(text.strip_prefix("Python ")?))
}

fn numbers(text: &str) -> Option<[u32; 3]> {
    let mut parts = text.split(|c: char| !c.is_ascii_digit()).map(|part| part.parse().ok());
    Some([parts.next()??, parts.next()??, parts.next()??])
}

pub fn version(host: &Host) -> Json {
    let Some(Python { version: [major, minor, micro], .. }) = Python::of(host) else { return Json::Null };
    json!({"python_version": format!("{major}.{minor}.{micro}")})
}

pub fn facts(host: &Host) -> Json {
    let Some(Python { executable, version: [major, minor, micro] }) = Python::of(host) else { return Json::Null };
    json!({"python": {
        "version": {"major": major, "minor": minor, "micro": micro, "releaselevel": "final", "serial": 0},
        "version_info": [major, minor, micro, "final", 0],
        "executable": executable.to_string_lossy(),
        "has_sslcontext": true,
        "type": "cpython",
    }})
}
