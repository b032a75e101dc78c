//! `include_vars`. What it reads stays unrendered, like any other variables that an author wrote.

use std::path::{Path, PathBuf};

use fancy_regex::Regex;
use fleetplay_model::check_name;
use fleetplay_pycompat::regex as python_regex;
use fleetplay_template::find_file;
use fleetplay_value::{Error, Map, Merge, Result, Value, map, path, source};
use fleetplay_wire::Missing;

use super::arguments::Arguments;
use crate::actions::Call;
use crate::result::{Answer, Grounds};

const FOR_FILES: &[&str] = &["file", "_raw_params"];
const FOR_FOLDERS: &[&str] =
    &["dir", "depth", "files_matching", "ignore_files", "extensions", "ignore_unknown_extensions"];

pub fn run(call: &Call) -> Result<Answer> {
    let args = Arguments::of(call)?;
    if [FOR_FILES, FOR_FOLDERS].iter().all(|names| names.iter().any(|name| args.get(name).is_some())) {
        return Err(Error::new("You are mixing file only and dir only arguments, these are incompatible"));
    }
    let merge = args.converted("hash_behaviour", "replace or merge", |value| match value.as_str()? {
        "replace" => Some(Merge::Replace),
        "merge" => Some(Merge::Deep),
        _ => None,
    })?;
    let (mut variables, mut read, mut is_secret) = (Map::new(), Vec::new(), false);
    let loaded = paths(call, &args).and_then(|paths| {
        paths.iter().try_for_each(|path| {
            variables.merge(&*fleetplay_model::files::load_vars(call.context(), path)?, Merge::Replace);
            is_secret |= source::is_vault(path);
            read.push(Value::from(path.as_path()));
            Ok(())
        })
    });
    if let Some(name) = args.get("name") {
        check_name(name)?;
        variables = map! { name => variables };
    }
    if merge == Some(Merge::Deep) {
        let mut known = Map::new();
        for name in variables.keys().filter_map(Value::as_str) {
            known.extend(call.scope.variables().get(name)?.map(|value| (name, value)));
        }
        known.merge(&variables, Merge::Deep);
        variables = known;
    }
    let mut result = map! { "changed" => false, "ansible_facts" => variables, "ansible_included_var_files" => read };

    if let Err(error) = loaded {
        let message =
            [error.origin().map(ToString::to_string), Some(error.message().into()), error.hint().map(Into::into)];
        let message = message.into_iter().flatten().collect::<Vec<_>>().join(": ");
        result.extend(map! { "failed" => true, "message" => message.as_str(), "msg" => message });
    }
    Ok(Answer { is_secret, ..result.into() })
}

fn paths(call: &Call, args: &Arguments) -> Result<Vec<PathBuf>> {
    let is_missing = |_: &Error| call.give_grounds(Grounds::Missing(Missing::Other));
    let Some(name) = args.get("dir").map(Value::to_string) else {
        let name = FOR_FILES
            .iter()
            .find_map(|name| args.get(name))
            .ok_or_else(|| Error::new("No filename was found to include."))?;
        return Ok(vec![
            find_file(&call.scope, "vars", name.to_string().trim_end_matches('\n')).inspect_err(is_missing)?,
        ]);
    };
    let keywords = &call.task.keywords;
    let within_role = keywords.role.iter().flat_map(|role| [role.path.join("vars"), role.path.clone()]);
    let candidates: Vec<_> = within_role
        .chain(keywords.folders.last().cloned())
        .map(|base| path::normalise(&base.join(path::expand_home(&name))))
        .collect();
    let folder = candidates.iter().find(|folder| folder.exists());
    let folder = folder
        .ok_or_else(|| {
            Error::new(format!(
                "{} directory does not exist",
                candidates.first().map_or(Path::new(&name), PathBuf::as_path).display()
            ))
        })
        .inspect_err(is_missing)?;
    if !folder.is_dir() {
        return Err(Error::new(format!("{} is not a directory", folder.display())));
    }
    let mut found = Vec::new();
    Selection::of(args)?.walk(folder, 1, &mut found)?;
    Ok(found)
}

/// Which files of a folder are read.
struct Selection {
    depth: i64,
    matching: Option<Regex>,
    ignored: Vec<Regex>,
    extensions: Vec<String>,
    skips_other_extensions: bool,
}

impl Selection {
    fn of(args: &Arguments) -> Result<Self> {
        let regex = |pattern: String| {
            python_regex::compile(&pattern, Default::default())
                .map_err(|why| Error::new(format!("Invalid regular expression '{pattern}': {why}")))
        };
        let ignored = args.converted("ignore_files", "a list", |value| match value {
            Value::Str(words) => Some(words.split_whitespace().map(str::to_owned).collect()),
            list => Some(list.as_list()?.iter().map(Value::to_string).collect::<Vec<_>>()),
        })?;
        let extensions = args
            .converted("extensions", "a list", |list| Some(list.as_list()?.iter().map(Value::to_string).collect()))?;
        Ok(Self {
            depth: args.int("depth")?.unwrap_or(0),
            matching: args.get("files_matching").map(|pattern| regex(pattern.to_string())).transpose()?,
            ignored: ignored
                .into_iter()
                .flatten()
                .map(|pattern| regex(format!("{pattern}$")))
                .collect::<Result<_>>()?,
            extensions: extensions.unwrap_or_else(|| ["yaml", "yml", "json"].map(String::from).into()),
            skips_other_extensions: args.flag("ignore_unknown_extensions", false)?,
        })
    }

    fn walk(&self, folder: &Path, depth: i64, found: &mut Vec<PathBuf>) -> Result<()> {
        let (folders, files): (Vec<_>, Vec<_>) =
            path::sorted_entries(folder)?.into_iter().partition(|entry| entry.is_dir());
        for file in files {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            let matches = |regex: &Regex| regex.is_match(&*name).unwrap_or(false);
            if !self.matching.as_ref().is_none_or(matches) || self.ignored.iter().any(matches) {
                continue;
            }
            match self.extensions.iter().any(|wanted| file.extension().unwrap_or_default() == wanted.as_str()) {
                true => found.push(file),
                false if self.skips_other_extensions => {}
                false => {
                    return Err(Error::new(format!(
                        "{} does not have a valid extension: {}",
                        file.display(),
                        self.extensions.join(", ")
                    )));
                }
            }
        }
        // Links to folders are followed, so a circle of them must end somewhere.
        let deepest = if self.depth > 0 { self.depth } else { 40 };
        if depth >= deepest {
            return Ok(());
        }
        folders.iter().try_for_each(|folder| self.walk(folder, depth + 1, found))
    }
}
