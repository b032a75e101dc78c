//! The first of several files that exists.

use std::path::Path;

use fleetplay_context::compat::Behaviour;
use fleetplay_value::{Error, Map, Result, Value, path};

use super::options::Options;
use super::search::candidates;
use crate::jinja::{FIRST_FOUND_FOLDER, Scope};

pub fn run(terms: &[Value], options: &Options, scope: &Scope) -> Result<Vec<Value>> {
    let mut search = Search { options: options.clone(), names: Vec::new() };
    search.add(if terms.is_empty() { options.get("files").map_or(&[], Value::as_items) } else { terms })?;
    let tries_files = scope.has(Behaviour::LenientFirstFound) || scope.has(Behaviour::FirstFoundInFiles);
    let folder = options.text_or(FIRST_FOUND_FOLDER, if tries_files { "files" } else { "" });
    for name in &search.names {
        if let Some(path) = candidates(scope, &folder, name)?.iter().find(|path| path.exists()) {
            return Ok(vec![path::normalise(path).as_path().into()]);
        }
    }
    if search.options.flag("skip", false) {
        return Ok(Vec::new());
    }
    let hint = format!("looked for {}; `skip: true` allows finding nothing", search.names.join(", "));
    Err(Error::new("No file was found when using first_found.").with_hint(hint))
}

struct Search {
    /// A term that is a mapping replaces them, also for the terms after it.
    options: Options,
    names: Vec<String>,
}

impl Search {
    fn add(&mut self, terms: &[Value]) -> Result<()> {
        for term in terms {
            let files = match term {
                Value::List(inner) => {
                    self.add(inner)?;
                    continue;
                }
                Value::Map(options) => {
                    self.options = Map::clone(options).into();
                    pieces(self.options.get("files"), &[',', ';'])?
                }
                _ => pieces(Some(term), &[',', ';'])?,
            };
            let folders = pieces(self.options.get("paths"), &[',', ':', ';'])?;
            let folders = if folders.is_empty() { vec![String::new()] } else { folders };
            let paths = folders.iter().flat_map(|folder| files.iter().map(move |file| Path::new(folder).join(file)));
            self.names.extend(paths.map(|path| path.display().to_string()));
        }
        Ok(())
    }
}

fn pieces(value: Option<&Value>, separators: &[char]) -> Result<Vec<String>> {
    match value {
        None => Ok(Vec::new()),
        Some(Value::Str(text)) => Ok(text.split(separators).map(str::to_owned).collect()),
        Some(Value::List(items)) => {
            Ok(items.iter().map(|item| pieces(Some(item), separators)).collect::<Result<Vec<_>>>()?.concat())
        }
        Some(other) => {
            Err(Error::new(format!("Invalid term supplied: a file name must be a string, not '{}'", other.type_name())))
        }
    }
}
