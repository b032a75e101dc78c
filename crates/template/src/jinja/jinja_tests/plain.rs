//! Tests on plain values.

use std::collections::HashSet;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use fleetplay_value::{Error, Result, Value, source};

use crate::filters::items::{hashable, iterate};
use crate::filters::{Arguments, strings};
use crate::jinja::methods::text::{is_lower, is_upper};

pub type Test = fn(&Value, &Arguments) -> Result<bool>;

const TESTS: &[(&[&str], Test)] = &[
    (&["odd"], |value, _| parity(value).map(|rest| rest == 1.0)),
    (&["even"], |value, _| parity(value).map(|rest| rest == 0.0)),
    (&["lower"], |value, _| Ok(is_lower(&value.to_string()))),
    (&["upper"], |value, _| Ok(is_upper(&value.to_string()))),
    (&["truthy"], truthy),
    (&["falsy"], |value, args| truthy(value, args).map(|truth| !truth)),
    (&["any"], |value, _| Ok(iterate(value)?.iter().any(Value::is_truthy))),
    (&["all"], |value, _| Ok(iterate(value)?.iter().all(Value::is_truthy))),
    (&["nan", "isnan"], |value, _| Ok(matches!(value, Value::Float(number) if number.is_nan()))),
    (&["subset", "issubset"], |value, args| Ok(set(value)?.is_subset(&set(args.bind(["b"])?[0].required()?)?))),
    (&["superset", "issuperset"], |value, args| Ok(set(value)?.is_superset(&set(args.bind(["b"])?[0].required()?)?))),
    (&["version", "version_compare"], super::version::test),
    (&["abs", "is_abs"], |value, _| Ok(path(value)?.is_absolute())),
    (&["directory", "is_dir"], |value, _| Ok(path(value)?.is_dir())),
    (&["file", "is_file"], |value, _| Ok(path(value)?.is_file())),
    (&["link", "is_link"], |value, _| Ok(path(value)?.is_symlink())),
    (&["exists"], |value, _| Ok(path(value)?.exists())),
    (&["link_exists"], |value, _| Ok(path(value)?.symlink_metadata().is_ok())),
    (&["same_file", "is_same_file"], same_file),
    (&["mount", "is_mount"], |value, _| Ok(is_mount(path(value)?))),
    (&["vaulted_file"], vaulted_file),
    (&["uri"], |value, args| Ok(scheme_and_rest(value, args)?.is_some())),
    (&["url"], url),
    (&["urn"], |value, _| Ok(scheme_and_rest(value, &Arguments::default())?.is_some_and(|parts| parts.0 == "urn"))),
];

pub fn find(name: &str) -> Option<Test> {
    TESTS.iter().find(|(names, _)| names.contains(&name)).map(|(_, test)| *test)
}

pub fn names<'a>() -> impl Iterator<Item = &'a str> {
    TESTS.iter().flat_map(|(names, _)| names.iter().copied())
}

fn parity(value: &Value) -> Result<f64> {
    match (value.to_big(), value.number()) {
        (Some(integer), _) => Ok(f64::from(integer.bit(0))),
        (None, Some(number)) => Ok(number.rem_euclid(2.0)),
        _ => Err(Error::new(format!("it needs a number, not {}", value.type_name()))),
    }
}

fn truthy(value: &Value, args: &Arguments) -> Result<bool> {
    let [convert] = args.bind(["convert_bool"])?;
    Ok(match value.to_bool() {
        Some(spelled) if convert.truth_or(false) => spelled,
        _ => value.is_truthy(),
    })
}

fn set(value: &Value) -> Result<HashSet<Value>> {
    iterate(value)?.iter().cloned().map(hashable).collect()
}

fn path(value: &Value) -> Result<&Path> {
    crate::jinja::filter_cache::note_chance();
    strings::required(value).map(Path::new)
}

fn same_file(value: &Value, args: &Arguments) -> Result<bool> {
    let identity = |value| {
        let path = path(value)?;
        path.metadata().map(|file| (file.dev(), file.ino())).map_err(|error| source::unreadable(path, &error))
    };
    Ok(identity(value)? == identity(args.bind(["f2"])?[0].required()?)?)
}

fn is_mount(path: &Path) -> bool {
    let (Ok(here), Ok(parent)) = (path.symlink_metadata(), path.join("..").metadata()) else { return false };
    !here.is_symlink() && (here.dev() != parent.dev() || here.ino() == parent.ino())
}

fn vaulted_file(value: &Value, _: &Arguments) -> Result<bool> {
    const MARK: &[u8] = b"$ANSIBLE_VAULT";
    let path = path(value)?;
    let unreadable = |error| source::unreadable(path, &error);
    // Opening a pipe would wait for a writer.
    if !path.metadata().map_err(unreadable)?.is_file() {
        return Ok(false);
    }
    let mut start = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MARK.len() as u64).read_to_end(&mut start))
        .map_err(unreadable)?;
    Ok(start == MARK)
}

/// `None` if the value is no text, or its scheme is not one of `schemes`. Text without a scheme has an empty one.
fn scheme_and_rest<'a>(value: &'a Value, args: &Arguments) -> Result<Option<(String, &'a str)>> {
    let [schemes] = args.bind(["schemes"])?;
    let Some(text) = value.as_str().map(str::trim_start) else { return Ok(None) };
    let is_scheme = |scheme: &str| {
        scheme.starts_with(|first: char| first.is_ascii_alphabetic())
            && scheme.chars().all(|letter| letter.is_ascii_alphanumeric() || "+-.".contains(letter))
    };
    let (scheme, rest) = text.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", text));
    let scheme = scheme.to_lowercase();
    let allowed = schemes.value().map_or(&[][..], Value::as_items);
    Ok((allowed.is_empty() || allowed.contains(&scheme.as_str().into())).then_some((scheme, rest)))
}

fn url(value: &Value, args: &Arguments) -> Result<bool> {
    let has_host =
        |rest: &str| rest.strip_prefix("//").is_some_and(|x| !x.is_empty() && !x.starts_with(['/', '?', '#']));
    Ok(scheme_and_rest(value, args)?.is_some_and(|(scheme, rest)| scheme == "file" || has_host(rest)))
}
