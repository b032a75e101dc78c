//! All that is known of what an unsimulated task reads and changes: the words of its arguments.

use std::path::Path;

use fleetplay_value::{Map, Value};
use fleetplay_wire::{Body, Step};

use super::implied;
use crate::actions::HostForecast;

/// Arguments that say what a module works on.
const OBJECTS: [&str; 8] = ["dest", "path", "name", "pkg", "package", "destfile", "creates", "removes"];
const COMMAND_LINES: [&str; 4] = ["_raw_params", "cmd", "argv", "chdir"];

pub fn is_telling(argument: &str) -> bool {
    OBJECTS.contains(&argument) || COMMAND_LINES.contains(&argument)
}

fn texts<'a>(args: &'a Map, names: &'a [&str]) -> impl Iterator<Item = &'a str> {
    names.iter().filter_map(|name| args.get(name)).flat_map(Value::as_items).filter_map(Value::as_str)
}

/// What the task works on, to tell one use of it from another.
pub fn object(args: &Map) -> String {
    texts(args, &OBJECTS).chain(texts(args, &COMMAND_LINES)).collect::<Vec<_>>().join(" ")
}

/// The paths and names that it may change.
pub fn changed(module: &str, args: &Map) -> Vec<String> {
    [named(args, 1), implied::paths(module, args)].concat()
}

/// Without the first `skipped` words of a command line.
fn named(args: &Map, skipped: usize) -> Vec<String> {
    let is_between = |c: char| c.is_whitespace() || ";|&<>()'\"`=,".contains(c);
    let in_line = texts(args, &COMMAND_LINES).flat_map(|line| line.split(is_between));
    let words =
        in_line.filter(|word| !word.is_empty() && !word.starts_with('-')).skip(skipped).chain(texts(args, &OBJECTS));
    // A pattern may mean anything in its folder.
    let fixed = |word: &'_ str| match word.find(['*', '?', '[', '{', '$']) {
        Some(at) => word[..word[..at].rfind('/').unwrap_or(0)].to_owned(),
        None => word.to_owned(),
    };
    let is_kernels = |word: &String| ["/dev", "/proc", "/sys"].iter().any(|top| Path::new(word).starts_with(top));
    words.map(fixed).filter(|word| !word.is_empty() && !is_kernels(word)).collect()
}

/// Those, a command's program, and any other path that it is given.
pub fn read(module: &str, args: &Map) -> Vec<String> {
    let others = args.iter().filter(|(name, _)| !name.as_str().is_some_and(is_telling));
    let paths =
        others.filter_map(|(_, value)| value.as_str()).filter(|value| value.starts_with('/') && value.len() > 1);
    named(args, 0).into_iter().chain(paths.map(String::from)).chain(implied::paths(module, args)).collect()
}

/// Why a task that has looked at the host as it is may have been misled. The words follow "depends on".
pub fn doubt(forecast: &HostForecast, words: &[String]) -> Option<String> {
    words.iter().find_map(|word| {
        let word_path = Path::new(word.trim_start_matches("~/").trim_start_matches("./"));
        let is_below = |path: &str| Path::new(path).ancestors().any(|above| above.ends_with(word_path));
        let is_within = |path: &str| match word_path.is_absolute() {
            true => is_below(path),
            false => Path::new(path).ends_with(word_path),
        };
        let is_above = |path: &str| path.len() > 1 && word_path.starts_with(path);
        let task = forecast.latest(|step| match step {
            Step::File(path, node) => is_within(path) || matches!(node.body, Body::Link(_)) && is_above(path),
            Step::Removed(path) | Step::Named(path) | Step::HardLinked(path) => is_within(path) || is_above(path),
            Step::Account { name, .. } | Step::Package { name, .. } | Step::Service { name, .. } => name == word,
            Step::PackageLists | Step::UnknownPackages | Step::Unsimulated => false,
        })?;
        Some(format!("\"{task}\", which may change {word}"))
    })
}
