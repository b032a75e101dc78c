//! The variables that describe the run itself. They outrank all others, and are worked out only when read.

use std::path::PathBuf;

use fleetplay_value::{Value, map};
use indexmap::IndexSet;

use super::TaskVars;

pub const NAMES: &[&str] = &[
    "ansible_check_mode",
    "ansible_collection_name",
    "ansible_config_file",
    "ansible_dependent_role_names",
    "ansible_diff_mode",
    "ansible_forks",
    "ansible_inventory_sources",
    "ansible_limit",
    "ansible_play_batch",
    "ansible_play_hosts",
    "ansible_play_hosts_all",
    "ansible_play_name",
    "ansible_play_role_names",
    "ansible_playbook_python",
    "ansible_role_name",
    "ansible_role_names",
    "ansible_run_tags",
    "ansible_search_path",
    "ansible_skip_tags",
    "ansible_verbosity",
    "ansible_version",
    "groups",
    "play_hosts",
    "playbook_dir",
    "role_name",
    "role_names",
    "role_path",
    "role_uuid",
];

pub fn get(name: &str, task: &TaskVars, in_play: bool) -> Option<Value> {
    let settings = task.world.settings();
    let list = |items: &[String]| items.iter().map(String::as_str).collect();
    Some(match name {
        "groups" => task.world.inventory.groups(),
        "playbook_dir" => task.play.folder.as_path().into(),
        "ansible_check_mode" => settings.check.into(),
        "ansible_diff_mode" => settings.diff.into(),
        "ansible_config_file" => settings.config_file.as_deref().into(),
        "ansible_forks" => settings.forks.into(),
        "ansible_inventory_sources" => list(&settings.inventory),
        "ansible_limit" => settings.limit.as_deref()?.into(),
        "ansible_playbook_python" => settings.config.python().into(),
        "ansible_run_tags" if settings.tags.is_empty() => ["all"].into_iter().collect(),
        "ansible_run_tags" => list(&settings.tags),
        "ansible_skip_tags" => list(&settings.skip_tags),
        "ansible_verbosity" => u32::from(settings.verbosity).into(),
        "ansible_version" => version(settings.ansible_version()),
        _ if in_play => return of_play(name, task),
        _ => return None,
    })
}

fn of_play(name: &str, task: &TaskVars) -> Option<Value> {
    let (play, role) = (&task.play, task.keywords.role.as_deref());
    Some(match name {
        "ansible_play_batch" | "ansible_play_hosts" | "ansible_play_hosts_all" => {
            task.batch.as_ref()?.get(name)?.clone()
        }
        "play_hosts" => task.batch.as_ref()?.get("ansible_play_batch")?.clone(),
        "ansible_play_name" => play.name.clone(),
        "ansible_play_role_names" | "role_names" => Value::List(play.role_names.clone()),
        "ansible_dependent_role_names" => Value::List(play.dependency_names.clone()),
        "ansible_role_names" => {
            play.dependency_names.iter().chain(play.role_names.iter()).collect::<IndexSet<_>>().into_iter().collect()
        }
        "ansible_collection_name" => role?.collection.as_deref().into(),
        "ansible_role_name" => role?.full_name().into(),
        "role_name" => role?.name.as_str().into(),
        "role_path" => role?.path.as_path().into(),
        "role_uuid" => {
            uuid::Uuid::new_v5(&uuid::Uuid::NAMESPACE_URL, role?.path.as_os_str().as_encoded_bytes()).to_string().into()
        }
        "ansible_search_path" => {
            let roles = role.into_iter().flat_map(|role| role.search_path());
            let folders: IndexSet<_> = roles.chain(task.keywords.folders.last()).chain([&play.folder]).collect();
            folders.into_iter().map(PathBuf::as_path).collect()
        }
        _ => return None,
    })
}

fn version(full: &str) -> Value {
    let part = |index| full.split('.').nth(index).and_then(|part| part.parse::<i64>().ok()).unwrap_or(0);
    map! { "string" => full, "full" => full, "major" => part(0), "minor" => part(1), "revision" => part(2) }.into()
}
