//! The files that an include may come to read, for a saved plan that has not gone into it.

use std::sync::Arc;

use fleetplay_context::RunContext;
use fleetplay_engine::UnknownInclude;
use fleetplay_model::{Loader, RoleUse, Task, short_name};
use fleetplay_value::{Error, path};

use super::walk::{Visitor, walk_include};
use super::{files_below, sources};

const OF_ROLE: [&str; 9] =
    ["defaults", "files", "handlers", "library", "meta", "module_utils", "tasks", "templates", "vars"];

/// Loading a role adds to its play, so this is for when the plan has ended.
pub fn note_files_of(UnknownInclude { play, task, target }: &UnknownInclude) {
    walk_include(task, target.clone(), &play.loader, &mut Reach(play.loader.world.context()));
}

/// The files of tasks are noted as they are loaded.
struct Reach<'a>(&'a RunContext);

impl Reach<'_> {
    fn note(&self, found: &std::path::Path) {
        let files = if found.is_dir() { files_below(found) } else { vec![found.into()] };
        for file in files.iter().filter(|file| !file.iter().any(|part| part == "__pycache__")) {
            self.0.note_file_read(file);
        }
    }
}

impl Visitor for Reach<'_> {
    fn role(&mut self, role: &RoleUse) {
        for entry in path::sorted_entries(&role.path).unwrap_or_default() {
            let name = entry.file_name().unwrap_or_default().to_string_lossy();
            if OF_ROLE.contains(&&*name) || name.ends_with("_plugins") {
                self.note(&entry);
            }
        }
    }

    fn task(&mut self, task: &Arc<Task>, _: &Loader, _: bool) {
        for found in sources::of(task, short_name(&task.action)).found {
            self.note(&found);
        }
    }

    /// The run reports it, if it comes to it.
    fn unfollowed(&mut self, _: &Task, _: Option<Error>) {}
}
