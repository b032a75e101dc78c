//! What a dynamic include may stand for. Its templates are not rendered, since a lookup in them could run anything.

use std::path::{Path, PathBuf};

use fleetplay_model::{Include, Loader, Loop, Task, TaskKind};
use fleetplay_value::{Map, Text, Value, map};

pub fn targets(task: &Task, loader: &Loader) -> Vec<Include> {
    let mut written = task.written_args();
    written.remove("apply");
    let variants = match task.kind {
        TaskKind::IncludeRole => role_variants(task, written, loader),
        _ => file_variants(task, &written, loader),
    };
    let include = |args: Map| {
        let stand_in = task.with_args(args);
        Include::render(&stand_in, &loader.world.project.empty_scope(), loader).ok()
    };
    variants.into_iter().filter_map(include).collect()
}

fn is_template(value: &Value) -> bool {
    value.as_text().is_some_and(Text::is_template)
}

fn role_variants(task: &Task, mut written: Map, loader: &Loader) -> Vec<Map> {
    written.retain(|key, value| {
        !is_template(value) || key.as_str().is_some_and(|key| matches!(key, "name" | "role") || key.ends_with("_from"))
    });
    let Some((key, template)) = written.iter().find(|(_, value)| is_template(value)) else { return vec![written] };
    let with = |value: String| {
        let mut args = written.clone();
        args.insert(key, value);
        args
    };
    let mut values = for_each_item(task, &template.to_string());
    if values.is_empty() && matches!(key.as_str(), Some("name" | "role")) {
        values = matching_roles(&template.to_string(), written.get("tasks_from"), loader);
    }
    values.into_iter().map(with).filter(|args| !args.values().any(is_template)).collect()
}

/// Every role whose name fits and that has the tasks which are asked for. A name that is all template fits none.
fn matching_roles(template: &str, tasks_from: Option<&Value>, loader: &Loader) -> Vec<String> {
    let pattern = with_expressions(template.trim(), |_| Some("*".into()), glob::Pattern::escape).unwrap_or_default();
    if pattern.trim_matches(['*', '/']).is_empty() {
        return Vec::new();
    }
    let stem = tasks_from.map_or("main".into(), Value::to_string);
    let has_tasks = |role: &PathBuf| {
        ["", ".yml", ".yaml"].iter().any(|ending| role.join("tasks").join(format!("{stem}{ending}")).is_file())
    };
    let mut names = Vec::new();
    for folder in [loader.folder.join("roles")].iter().chain(&loader.world.settings().roles_path) {
        let roles = matches_below(folder, &pattern.replace("**", "*")).filter(has_tasks);
        names.extend(roles.map(|role| role.strip_prefix(folder).unwrap_or(&role).display().to_string()));
    }
    names
}

fn matches_below(folder: &Path, pattern: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let folder = PathBuf::from(glob::Pattern::escape(&folder.to_string_lossy()));
    glob::glob(&folder.join(pattern).to_string_lossy()).into_iter().flatten().flatten()
}

fn file_variants(task: &Task, written: &Map, loader: &Loader) -> Vec<Map> {
    let Some(name) = written.get("file").or(written.get("_raw_params")) else { return Vec::new() };
    if !is_template(name) {
        return vec![map! { "file" => name }];
    }
    let names = for_each_item(task, &name.to_string());
    if !names.is_empty() {
        return names.into_iter().map(|name| map! { "file" => name }).collect();
    }
    matching_files(task, &name.to_string(), loader).iter().map(|file| map! { "file" => file.as_path() }).collect()
}

/// The text for each item, if its only template is the variable of a loop over a list that is written out.
pub fn for_each_item(task: &Task, template: &str) -> Vec<String> {
    let is_plain = |looping: &&Loop| matches!(looping.lookup.as_deref(), None | Some("items" | "list"));
    let Some(looping) = task.looping.as_ref().filter(is_plain) else { return Vec::new() };
    let variable = looping.control.all("loop_var").next().and_then(Value::as_str).unwrap_or("item");
    let fill = |item: &Value| {
        let (Some(item), false) = (item.as_str(), is_template(item)) else { return None };
        with_expressions(template, |expression| (expression == variable).then(|| item.to_owned()), str::to_owned)
    };
    looping.source.as_list().and_then(|items| items.iter().map(fill).collect()).unwrap_or_default()
}

/// Every file of tasks nearby whose name fits, with anything in the place of each expression.
fn matching_files(task: &Task, template: &str, loader: &Loader) -> Vec<PathBuf> {
    let role = task.keywords.role.as_ref().map(|role| role.path.as_path());
    let fill = |expression: &str| match (expression, role) {
        ("playbook_dir", _) => Some(glob::Pattern::escape(&loader.folder.to_string_lossy())),
        ("role_path", Some(role)) => Some(glob::Pattern::escape(&role.to_string_lossy())),
        _ => Some("*".to_owned()),
    };
    let pattern = with_expressions(template.trim(), fill, glob::Pattern::escape).unwrap_or_default().replace("**", "*");
    // Outside a role, a name that is all template says nothing of where to look.
    if pattern.is_empty() || (role.is_none() && pattern.starts_with('*')) {
        return Vec::new();
    }
    let folders = task.keywords.folders.last().cloned().into_iter().chain(role.map(|role| role.join("tasks")));
    let is_play = |entry: &Value| ["hosts", "import_playbook"].iter().any(|key| entry.get(key).is_some());
    let holds_tasks = |file: &PathBuf| {
        loader
            .world
            .context()
            .load_yaml(file)
            .is_ok_and(|value| value.as_list().is_some_and(|entries| !entries.iter().any(is_play)))
    };
    folders.flat_map(|folder| matches_below(&folder, &pattern)).filter(holds_tasks).collect()
}

/// Rewrites the `{{ expressions }}` of a template and the text between them.
fn with_expressions(
    template: &str,
    expression: impl Fn(&str) -> Option<String>,
    text: fn(&str) -> String,
) -> Option<String> {
    let mut rewritten = String::new();
    let mut rest = Some(template).filter(|template| !template.contains("{%"))?;
    while let Some((before, after)) = rest.split_once("{{") {
        let inside;
        (inside, rest) = after.split_once("}}")?;
        rewritten.extend([text(before), expression(inside.trim())?]);
    }
    Some(rewritten + &text(rest))
}
