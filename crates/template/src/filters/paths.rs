//! Filters on file names, as Python's `posixpath` and `ntpath` treat them.

use std::path::{Path, PathBuf};

use fleetplay_modules::module::expand_home;
use fleetplay_pycompat::fnmatch;
use fleetplay_value::{Error, Result, Value, path};

use super::items::pair;
use super::{Arguments, Table, strings};

pub const FILTERS: Table = &[
    ("basename", |input, args| Ok(split(only(input, args)?, &['/']).1.into())),
    ("dirname", |input, args| Ok(split(only(input, args)?, &['/']).0.into())),
    ("splitext", |input, args| Ok(splitext(only(input, args)?))),
    ("normpath", |input, args| Ok(normpath(only(input, args)?).into())),
    ("expanduser", |input, args| Ok(expand_home(only(input, args)?).into())),
    ("expandvars", |input, args| Ok(fleetplay_pycompat::path::expandvars(only(input, args)?).into())),
    ("realpath", realpath),
    ("relpath", relpath),
    ("path_join", path_join),
    ("commonpath", commonpath),
    ("fileglob", |input, args| Ok(files_matching(only(input, args)?).iter().map(PathBuf::as_path).collect())),
    ("win_basename", |input, args| Ok(split(split_drive(only(input, args)?).1, WINDOWS).1.into())),
    ("win_dirname", |input, args| {
        let (drive, path) = split_drive(only(input, args)?);
        Ok(format!("{drive}{}", split(path, WINDOWS).0).into())
    }),
    ("win_splitdrive", |input, args| only(input, args).map(split_drive).map(|(drive, path)| pair(drive, path))),
];

const WINDOWS: &[char] = &['\\', '/'];
/// Linux gives up on a path after as many.
const MOST_LINKS: usize = 40;

fn only<'a>(input: &'a Value, args: &Arguments) -> Result<&'a str> {
    args.none()?;
    strings::required(input)
}

/// The folder and the name.
pub fn split<'a>(path: &'a str, separators: &[char]) -> (&'a str, &'a str) {
    let (folder, name) = path.split_at(path.rfind(separators).map_or(0, |at| at + 1));
    (Some(folder.trim_end_matches(separators)).filter(|bare| !bare.is_empty()).unwrap_or(folder), name)
}

fn split_drive(path: &str) -> (&str, &str) {
    let uniform = path.replace('/', "\\");
    let end = if uniform.starts_with(r"\\") {
        let start = if uniform.to_ascii_uppercase().starts_with(r"\\?\UNC\") { 8 } else { 2 };
        uniform[start..].match_indices('\\').nth(1).map_or(path.len(), |(at, _)| start + at)
    } else {
        path.char_indices().nth(1).filter(|(_, letter)| *letter == ':').map_or(0, |(at, _)| at + 1)
    };
    path.split_at(end)
}

fn splitext(path: &str) -> Value {
    let name = split(path, &['/']).1.trim_start_matches('.');
    let (stem, extension) = path.split_at(path.len() - name.rfind('.').map_or(0, |dot| name.len() - dot));
    pair(stem, extension)
}

fn parts(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.split('/').filter(|part| !matches!(*part, "" | "."))
}

fn normpath(path: &str) -> String {
    // POSIX leaves the meaning of exactly two leading slashes open.
    let root = ["", "/", "//"].get(path.bytes().take_while(|byte| *byte == b'/').count()).unwrap_or(&"/");
    let mut kept = Vec::new();
    for part in parts(path) {
        if part != ".." || kept.pop_if(|last| *last != "..").is_none() && root.is_empty() {
            kept.push(part);
        }
    }
    if root.is_empty() && kept.is_empty() { ".".to_owned() } else { format!("{root}{}", kept.join("/")) }
}

/// Follows links as far as the path exists.
fn realpath(input: &Value, args: &Arguments) -> Result<Value> {
    let [strict] = args.bind_named(["strict"])?;
    let path = strings::required(input)?;
    let mut real = if path.starts_with('/') { "/".into() } else { std::env::current_dir().unwrap_or_default() };
    let mut waiting: Vec<String> = parts(path).rev().map(str::to_owned).collect();
    let mut links = 0;
    while let Some(part) = waiting.pop() {
        if part == ".." {
            real.pop();
        } else if links < MOST_LINKS
            && let Ok(target) = real.join(&part).read_link()
        {
            links += 1;
            waiting.extend(parts(&target.to_string_lossy()).rev().map(str::to_owned));
            if target.is_absolute() {
                real = "/".into();
            }
        } else {
            real.push(part);
        }
    }
    if strict.truth_or(false) && !real.exists() {
        return Err(Error::new(format!("No such file or directory: '{path}'")));
    }
    Ok(real.as_path().into())
}

fn relpath(input: &Value, args: &Arguments) -> Result<Value> {
    let [start] = args.bind(["start"])?;
    let path = Some(strings::required(input)?)
        .filter(|path| !path.is_empty())
        .ok_or_else(|| Error::new("no path specified"))?;
    let [path, start] = [path, start.str_or(".")?].map(|path| path::absolute(Path::new(path)));
    let shared = path.iter().zip(&start).take_while(|(a, b)| a == b).count();
    let relative: PathBuf = start.iter().skip(shared).map(|_| "..".as_ref()).chain(path.iter().skip(shared)).collect();
    Ok(if relative.as_os_str().is_empty() { ".".into() } else { relative.as_path().into() })
}

fn path_join(input: &Value, args: &Arguments) -> Result<Value> {
    args.none()?;
    if !matches!(input, Value::List(_) | Value::Str(_)) || input.as_items().is_empty() {
        return Err(Error::new(format!("expects string or sequence of strings, got {}", input.repr())));
    }
    Ok(input.as_items().iter().map(strings::required).collect::<Result<PathBuf>>()?.as_path().into())
}

fn commonpath(input: &Value, args: &Arguments) -> Result<Value> {
    args.none()?;
    let paths =
        input.as_list().ok_or_else(|| Error::new(format!("|commonpath expects a list, got {}", input.type_name())))?;
    let paths = paths.iter().map(strings::required).collect::<Result<Vec<_>>>()?;
    let first = paths.first().ok_or_else(|| Error::new("needs at least one path"))?;
    if paths.iter().any(|path| path.starts_with('/') != first.starts_with('/')) {
        return Err(Error::new("Can't mix absolute and relative paths"));
    }
    let shared = paths.iter().map(|path| parts(path).zip(parts(first)).take_while(|(a, b)| a == b).count()).min();
    let root = if first.starts_with('/') { "/" } else { "" };
    Ok(format!("{root}{}", parts(first).take(shared.unwrap_or(0)).collect::<Vec<_>>().join("/")).into())
}

/// The files that Python's `glob` finds, in the order of their names and spelled as the pattern spells them.
fn files_matching(pattern: &str) -> Vec<PathBuf> {
    let mut found = vec![PathBuf::from(if pattern.starts_with('/') { "/" } else { "" })];
    for part in pattern.trim_start_matches('/').split('/') {
        found = found.iter().flat_map(|folder| entries_matching(folder, part)).collect();
    }
    found.retain(|path| path.is_file());
    found
}

pub fn entries_matching(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    if !fnmatch::has_wildcard(pattern) {
        return vec![folder.join(pattern)];
    }
    let names = Path::new(".").join(folder).read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
    let is_wanted =
        |name: &str| fnmatch::matches(pattern, name) && (pattern.starts_with('.') || !name.starts_with('.'));
    let mut paths: Vec<_> =
        names.filter(|name| is_wanted(&name.to_string_lossy())).map(|name| folder.join(name)).collect();
    paths.sort();
    paths
}
