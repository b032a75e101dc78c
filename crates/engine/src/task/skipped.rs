//! The result of a task whose `when` does not hold.

use fleetplay_context::CONDITION_READ;
use fleetplay_model::World;
use fleetplay_template::Scope;
use fleetplay_value::{ErrorKind, Map, Value};

use crate::result::fields;

/// With `-v` it also tells what the condition read, as pairs of a path and its value, or a path alone if undefined.
pub fn skipped_by(condition: &Value, world: &World, scope: &Scope) -> Map {
    let mut result = fields::skipped_by(condition);
    let Some(text) = condition.as_text().filter(|_| world.settings().verbosity > 0) else { return result };
    let (reads, mut seen) = (scope.reads_of_condition(text).unwrap_or_default(), Vec::new());
    for read in reads.iter().filter(|read| !read.is_everything()) {
        let path = world.path_of(scope, read, &reads).into();
        match scope.look_at(read) {
            Some(Ok(value)) => seen.push(Value::from(vec![path, world.shown(scope, read, &value)])),
            Some(Err(error)) if error.kind() == ErrorKind::Undefined => seen.push(vec![path].into()),
            _ => {}
        }
    }
    result.insert(CONDITION_READ, seen);
    result
}
