//! Holds the source against the layers that docs/architecture.md draws.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::read_to_string;
use std::path::{Path, PathBuf};

use fancy_regex::Regex;

use crate::support::in_repository;

/// Each name, and the names that it uses.
type Graph = BTreeMap<String, BTreeSet<String>>;

fn glob(pattern: PathBuf) -> Vec<PathBuf> {
    glob::glob(pattern.to_str().unwrap()).unwrap().map(Result::unwrap).collect()
}

fn captures(pattern: &str, text: &str) -> Vec<Vec<String>> {
    let pattern = Regex::new(pattern).unwrap();
    let found = pattern.captures_iter(text).map(Result::unwrap);
    found.map(|groups| groups.iter().skip(1).flatten().map(|group| group.as_str().into()).collect()).collect()
}

fn words(text: &str) -> Vec<String> {
    let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    words.filter(|word| !word.is_empty()).map(String::from).collect()
}

fn library_folders() -> Vec<PathBuf> {
    [glob(in_repository("crates/*")), vec![in_repository("modules")]].concat()
}

#[test]
fn the_crates_use_what_the_architecture_says_and_only_those_above_them() {
    let mut real = Graph::new();
    for folder in library_folders() {
        let manifest = read_to_string(folder.join("Cargo.toml")).unwrap();
        let used = captures(r"(?m)^fleetplay-(\w+)", manifest.split("[dev-dependencies]").next().unwrap()).concat();
        real.insert(folder.file_name().unwrap().to_str().unwrap().into(), used.into_iter().collect());
    }
    let mut drawn = Graph::new();
    for row in captures(r"(?m)^(\w+) +->([ \w]*)$", &read_to_string(in_repository("docs/architecture.md")).unwrap()) {
        let used = BTreeSet::from_iter(words(&row[1]));
        assert!(used.iter().all(|name| drawn.contains_key(name)), "{} uses a crate below it", row[0]);
        drawn.insert(row[0].clone(), used);
    }
    assert_eq!(real, drawn);
}

/// The first name of each path that follows `prefix`, as `a` and `c` in `crate::{a::b, c}`.
fn first_names(code: &str, prefix: &str) -> Vec<String> {
    let (innermost, mut names) = (Regex::new(r"::\{[^{}]*\}").unwrap(), Vec::new());
    for found in captures(&format!(r"(?<![\w:]){prefix}(\w+|\{{[^;]*\}})"), code) {
        let mut group = found[0].clone();
        while innermost.is_match(&group).unwrap() {
            group = innermost.replace_all(&group, "").into();
        }
        names.extend(group.split(',').filter_map(|path| words(path).into_iter().next()));
    }
    names
}

/// Between a crate's top-level modules. A name that the root exports again counts for the module that defines it.
fn imports(source: &Path) -> Graph {
    let root = read_to_string(source.join("lib.rs")).or_else(|_| read_to_string(source.join("main.rs"))).unwrap();
    let modules = captures(r"mod (\w+);", &root).concat();
    let mut homes = BTreeMap::new();
    for export in captures(r"use (\w+)::([^;]*);", &root).iter().filter(|export| modules.contains(&export[0])) {
        homes.extend(words(&export[1]).into_iter().map(|name| (name, export[0].clone())));
    }
    homes.extend(modules.iter().map(|module| (module.clone(), module.clone())));

    let mut graph = Graph::new();
    for file in glob(source.join("**/*.rs")) {
        let mut path = words(file.strip_prefix(source).unwrap().with_extension("").to_str().unwrap());
        path.retain(|part| part != "mod");
        let text = read_to_string(&file).unwrap();
        let code = text.split("\nmod tests {").next().unwrap();
        let names = [first_names(code, "crate::"), first_names(code, &"super::".repeat(path.len()))].concat();
        let used = names.iter().filter_map(|name| homes.get(name)).filter(|home| **home != path[0]);
        graph.entry(path[0].clone()).or_default().extend(used.cloned());
    }
    graph
}

/// What is left once every module that uses none of the rest, or that none of the rest uses, is taken away.
fn cycles(mut graph: Graph) -> Vec<String> {
    loop {
        let before = graph.clone();
        graph.retain(|name, used| {
            used.iter().any(|other| before.contains_key(other)) && before.values().any(|used| used.contains(name))
        });
        if graph.len() == before.len() {
            return graph.into_keys().collect();
        }
    }
}

#[test]
fn the_top_level_modules_of_a_crate_form_no_cycle() {
    for folder in library_folders().into_iter().chain([in_repository("")]) {
        assert_eq!(cycles(imports(&folder.join("src"))), [""; 0], "in {}", folder.display());
    }
}

#[test]
fn a_cycle_is_found_however_it_is_written() {
    let source = crate::support::Project::new()
        .file("lib.rs", "mod a; mod b; mod c; mod d; mod e; pub use c::{C, Other};")
        .file("a.rs", "use super::b::B;")
        .file("b/mod.rs", "mod inner;")
        .file("b/inner.rs", "use crate::{d::{x, y}, C};")
        .file("c.rs", "fn f() { crate::a::g() }")
        .file("d.rs", "")
        .file("e.rs", "use crate::a;");
    assert_eq!(cycles(imports(source.folder())), ["a", "b", "c"]);
}
