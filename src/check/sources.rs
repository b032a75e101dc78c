//! The files on the controller that a task reads.

use std::path::PathBuf;

use fleetplay_model::Task;
use fleetplay_pycompat::shlex::split_words;
use fleetplay_value::{Error, Map, Value, path};

use super::includes;

#[derive(Default)]
pub struct Sources {
    pub found: Vec<PathBuf>,
    pub missing: Vec<Error>,
    /// Its name is known only in a run.
    pub is_computed: bool,
}

/// `action` is the short name of the action that runs the task.
pub fn of(task: &Task, action: &str) -> Sources {
    let (args, mut sources) = (task.written_args(), Sources::default());
    let Some((folder, written)) = argument(action, &args, task) else { return sources };
    let names = match written.as_text().filter(|text| text.is_template()) {
        Some(template) => includes::for_each_item(task, template),
        None => vec![written.to_string().trim_end_matches('\n').to_owned()],
    };
    sources.is_computed = names.is_empty();
    let roles = task.keywords.role.iter().flat_map(|role| role.search_path());
    let bases: Vec<_> = roles.chain(task.keywords.folders.last()).chain(task.keywords.folders.first()).collect();
    for name in names {
        let relative = path::expand(&name);
        let mut candidates = bases.iter().flat_map(|base| [base.join(folder).join(&relative), base.join(&relative)]);
        match candidates.find(|candidate| candidate.exists()) {
            Some(file) => sources.found.push(path::normalise(&file)),
            // Outside the project, it may well be there only on the machine that runs the playbook.
            None if relative.is_absolute() => sources.is_computed = true,
            None => sources.missing.push(
                Error::new(format!("there is no file '{name}' on the controller"))
                    .at(written.origin())
                    .with_hint(format!("it is looked for in {folder}/, in the role and beside the playbook")),
            ),
        }
    }
    sources
}

/// The folder of a role in which the file would lie, and its name.
fn argument(action: &str, args: &Map, task: &Task) -> Option<(&'static str, Value)> {
    let says = |name, answer: bool| args.get(name).is_none_or(|value| value.to_bool() == Some(answer));
    let is_local = says("remote_src", false) && says("copy", true) && !task.keywords.has("module_defaults");
    let (folder, name) = match action {
        "script" => return Some(("files", script(args.get("_raw_params").or(args.get("cmd"))?)?)),
        "template" => ("templates", args.get("src")),
        "copy" | "unarchive" if is_local => ("files", args.get("src")),
        "include_vars" => ("vars", args.get("file").or(args.get("_raw_params"))),
        _ => return None,
    };
    Some((folder, name.filter(|name| name.is_truthy())?.clone()))
}

/// The first word of the line, if that is written out.
fn script(line: &Value) -> Option<Value> {
    let line = line.as_text()?;
    let written_out = line.split('{').next().unwrap_or_default();
    let word = split_words(written_out).ok()?.into_iter().next()?;
    let is_whole = written_out.len() == line.len() || written_out.trim_start().contains(char::is_whitespace);
    is_whole.then(|| line.derive(word).into())
}
