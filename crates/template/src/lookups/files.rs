//! Lookups that list, read or render files on the controller.

use std::path::{Path, PathBuf};

use fleetplay_context::activity;
use fleetplay_context::compat::Behaviour;
use fleetplay_value::{Error, Result, Text, Value, source, vault};

use super::options::{Options, text_of};
use super::search::{candidates, find_file, search_path};
use crate::filters::{paths, strings};
use crate::jinja::{FileOptions, Scope};

/// The bytes of a file on the search path, decrypted if it is a vault.
pub fn read(scope: &Scope, name: &str) -> Result<Vec<u8>> {
    let path = find_file(scope, "files", name)?;
    // A named pipe or a device may never deliver.
    let stored = match path.is_file() {
        true => scope.context().read_stored(&path)?,
        false => {
            activity::begin_effect()?;
            scope.wait(format!("data from '{name}'"))?.on_thread(move || source::read_stored(&path))?
        }
    };
    if !vault::is_encrypted(&stored) {
        return Ok(stored);
    }
    let plain = scope.context().unlock(&stored).map_err(|error| error.during(name))?.plain;
    scope.context().secrets.remember_file(&plain);
    Ok(plain)
}

pub fn file(terms: &[Value], options: &Options, scope: &Scope) -> Result<Vec<Value>> {
    let contents = terms.iter().map(|term| {
        let text = strings::from_bytes(&read(scope, text_of(term)?)?);
        let text = if options.flag("lstrip", false) { text.trim_start_matches(strings::is_space) } else { &text };
        Ok(if options.flag("rstrip", true) { text.trim_end_matches(strings::is_space) } else { text }.into())
    });
    contents.collect()
}

pub fn unvault(terms: &[Value], _: &Options, scope: &Scope) -> Result<Vec<Value>> {
    terms.iter().map(|term| Ok(strings::from_bytes(&read(scope, text_of(term)?)?).into())).collect()
}

/// Each pattern gives the files of the first folder in which it matches any. Only its last part may have wildcards.
pub fn fileglob(terms: &[Value], _: &Options, scope: &Scope) -> Result<Vec<Value>> {
    let mut found = Vec::new();
    for term in terms {
        let (folder, pattern) = paths::split(text_of(term)?, &['/']);
        let folders: Vec<PathBuf> = match folder {
            "" => search_path(scope)?.into_iter().flat_map(|base| [base.join("files"), base]).collect(),
            _ => candidates(scope, "files", folder)?.into_iter().filter(|path| path.exists()).take(1).collect(),
        };
        if folders.is_empty() {
            scope.context().warn(Error::new(format!("Unable to find '{folder}' in expected paths")).at(term.origin()));
        }
        let files_in = |folder: &PathBuf| {
            paths::entries_matching(folder, pattern).into_iter().filter(|path| path.is_file()).collect()
        };
        let files: Option<Vec<_>> = folders.iter().map(files_in).find(|files: &Vec<_>| !files.is_empty());
        found.extend(files.iter().flatten().map(|path| Value::from(Path::new(path))));
    }
    Ok(found)
}

pub fn template(terms: &[Value], options: &Options, scope: &Scope) -> Result<Vec<Value>> {
    let scope = match options.get("template_vars") {
        None => scope.clone(),
        Some(more) => {
            scope.with(more.as_map().ok_or_else(|| Error::new("`template_vars` must be a dictionary"))?.clone())
        }
    };
    let is_native = scope.context().settings.compat.jinja2_native;
    let rendered = terms.iter().map(|term| {
        let name = text_of(term)?;
        let path = find_file(&scope, "templates", name).map_err(|error| {
            error.during(format_args!("the template file {name} could not be found for the lookup"))
        })?;
        let options = FileOptions {
            variable_start_string: options.text("variable_start_string"),
            variable_end_string: options.text("variable_end_string"),
            comment_start_string: options.text("comment_start_string"),
            comment_end_string: options.text("comment_end_string"),
            trim_blocks: Some(options.flag("trim_blocks", true)),
            may_be_data: options.flag("convert_data", true) && (!is_native || options.flag("jinja2_native", false)),
            given_name: Some(name.to_owned()),
            ..FileOptions::default()
        };
        Ok(match scope.evaluate_file(&path, &options)? {
            Value::Str(text) if is_native && !options.may_be_data && scope.has(Behaviour::TextAsData) => {
                Text::verbatim(text.as_str()).into()
            }
            value => value,
        })
    });
    rendered.collect()
}
