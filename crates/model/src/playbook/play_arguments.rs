//! A play's `validate_argspec`.

use std::sync::Arc;

use fleetplay_value::{Error, Map, Origin, Result, Value, map};

use super::loader::Loader;
use super::role::without_prose;
use super::task::Task;
use crate::keywords::Keywords;

/// The task that holds the play's variables to a spec in `PLAYBOOK.meta.yml`, if the play asks for one.
pub fn validation(entry: &Map, keywords: &Keywords, loader: &Loader, origin: &Origin) -> Result<Option<Arc<Task>>> {
    let Some(written) = entry.get("validate_argspec") else { return Ok(None) };
    let (scope, context) = (loader.static_scope(keywords), loader.world.context());
    let refuse = |why: String| Error::parse(why).at(origin);
    let name = match scope.render(written)?.unwrap_or_default() {
        off if !off.is_truthy() => return Ok(None),
        Value::Bool(_) => entry
            .get("name")
            .map(|name| scope.render_lenient(name).to_string())
            .ok_or_else(|| refuse("`validate_argspec: true` goes by the play's name, and this play has none".into()))?,
        name => name.to_string(),
    };
    let endings = context.config().list("YAML_FILENAME_EXTENSIONS").into_iter().chain([String::new()]);
    let mut candidates = endings.map(|ending| origin.file.with_extension(format!("meta{ending}")));
    let file = candidates.find(|file| file.is_file()).ok_or_else(|| {
        refuse(format!("`validate_argspec` needs the file {}", origin.file.with_extension("meta.yml").display()))
    })?;
    let meta = context.load_yaml(&file)?;
    let options = meta.get("argument_specs").and_then(|specs| specs.get(&name)?.get("options"));
    let options = options
        .filter(|options| options.as_map().is_some())
        .ok_or_else(|| refuse(format!("{} has no `options` for '{name}' under `argument_specs`", file.display())))?;
    let args = map! {
        "argument_spec" => without_prose(options),
        "validate_args_context" => map! {
            "type" => "play",
            "name" => name.as_str(),
            "argument_spec_name" => name.as_str(),
            "path" => file.as_path(),
        },
    };
    let mut keywords = keywords.clone();
    if !keywords.has("tags") {
        keywords.set("tags", "always".into());
    }
    let title = format!("Validating arguments against arg spec {name}");
    Ok(Some(Task::implicit(&title, "ansible.builtin.validate_argument_spec", args, origin.clone(), keywords)))
}
