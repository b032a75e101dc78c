//! `--syntax-check`, `--list-hosts`, `--list-tasks` and `--list-tags`.

use std::path::PathBuf;
use std::sync::Arc;

use fleetplay_value::{Result, Value};

use super::tags::Tags;
use super::{Play, Playbook, main_tasks};
use crate::vars::World;

pub fn listing(world: &Arc<World>, paths: &[PathBuf], hosts: bool, tasks: bool, tags: bool) -> Result<String> {
    let mut text = String::new();
    for path in paths {
        let playbook = Playbook::load(path, world)?;
        text += &format!("\nplaybook: {}\n", playbook.path.display());
        if !(hosts || tasks || tags) {
            continue;
        }
        for (index, play) in playbook.plays.iter().enumerate() {
            let play_tags = play.loader.tags(&play.keywords)?;
            let scope = play.loader.static_scope(&play.keywords);
            let patterns: Value = play.keywords.value("hosts", &scope)?.unwrap_or_default().as_items().iter().collect();
            let pattern = patterns.as_items().iter().map(Value::to_string).collect::<Vec<_>>().join(",");
            let title = scope.render(&play.title()).ok().flatten().unwrap_or_else(|| play.title());
            text += &format!("\n  play #{} ({pattern}): {title}\tTAGS: [{}]\n", index + 1, joined(&play_tags, ","));
            if hosts {
                let selected = world.inventory.select(&play.pattern()?)?;
                text += &format!("    pattern: {patterns}\n    hosts ({}):\n", selected.len());
                text.extend(selected.iter().map(|host| format!("      {host}\n")));
            }
            if tasks || tags {
                text += &task_lines(play, tasks, tags)?;
            }
        }
    }
    Ok(text)
}

fn task_lines(play: &Play, tasks: bool, tags: bool) -> Result<String> {
    let mut text = if tasks { "    tasks:\n".to_owned() } else { String::new() };
    let mut all_tags = Tags::new();
    for task in main_tasks(&play.steps) {
        if !play.loader.is_selected(&task)? {
            continue;
        }
        let own_tags = play.loader.tags(&task.keywords)?;
        if tasks {
            let title = task.name.as_ref().map_or_else(|| task.action.to_string(), |name| task.title(Some(name)));
            text += &format!("      {title}\tTAGS: [{}]\n", joined(&own_tags, ", "));
        }
        all_tags.extend(own_tags);
    }
    if tags {
        text += &format!("      TASK TAGS: [{}]\n", joined(&all_tags, ", "));
    }
    Ok(text)
}

fn joined(tags: &Tags, separator: &str) -> String {
    tags.iter().map(String::as_str).collect::<Vec<_>>().join(separator)
}
