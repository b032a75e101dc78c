//! The `version` test. Each scheme turns a version into a list that sorts as the scheme says.

use std::cmp::Ordering;

use fleetplay_pycompat::regex as python_regex;
use fleetplay_value::{Error, Result, Value};
use num_bigint::BigInt;

use crate::filters::Arguments;

type Holds = fn(Ordering) -> bool;

const OPERATORS: &[(&[&str], Holds)] = &[
    (&["==", "=", "eq"], Ordering::is_eq),
    (&["<", "lt"], Ordering::is_lt),
    (&["<=", "le"], Ordering::is_le),
    (&[">", "gt"], Ordering::is_gt),
    (&[">=", "ge"], Ordering::is_ge),
    (&["!=", "<>", "ne"], Ordering::is_ne),
];

pub fn test(value: &Value, args: &Arguments) -> Result<bool> {
    let [other, operator, is_strict, scheme] = args.bind(["version", "operator", "strict", "version_type"])?;
    if is_strict.value().is_some() && scheme.value().is_some() {
        return Err(Error::new("Cannot specify both 'strict' and 'version_type'"));
    }
    let other = other.required()?;
    if !value.is_truthy() {
        return Err(Error::new("Input version value cannot be empty"));
    }
    if !other.is_truthy() {
        return Err(Error::new("Version parameter to compare against cannot be empty"));
    }
    let key = match scheme.str_or(if is_strict.truth_or(false) { "strict" } else { "loose" })? {
        "loose" => loose,
        "strict" => strict,
        "semver" | "semantic" => semantic,
        "pep440" => pep440,
        other => {
            let error = Error::new(format!("Invalid version type ({other})"));
            return Err(error.with_hint("use loose, strict, semver, semantic or pep440"));
        }
    };
    let operator = operator.str_or("eq")?;
    let Some((_, holds)) = OPERATORS.iter().find(|(names, _)| names.contains(&operator)) else {
        return Err(Error::new(format!("Invalid operator type ({operator})")).with_hint("use ==, !=, <, <=, > or >="));
    };
    let order = || key(&value.to_string())?.compare(&key(&other.to_string())?);
    order().map(holds).map_err(|error| error.during("Version comparison failed"))
}

fn number(digits: &str) -> Option<Value> {
    let is_number = digits.bytes().all(|digit| digit.is_ascii_digit());
    if is_number { digits.parse::<BigInt>().ok().map(Value::from) } else { None }
}

fn list<const N: usize>(parts: [Value; N]) -> Value {
    parts.into_iter().collect()
}

/// Runs of digits, of small letters, and of anything else but dots.
fn loose(version: &str) -> Result<Value> {
    let class = |letter: &char| (letter.is_ascii_digit(), letter.is_ascii_lowercase(), *letter == '.');
    let letters: Vec<char> = version.chars().collect();
    let runs = letters.chunk_by(|a, b| class(a) == class(b)).filter(|run| run[0] != '.').map(String::from_iter);
    Ok(runs.map(|run| number(&run).unwrap_or_else(|| run.into())).collect())
}

/// The groups of a pattern, empty where they took no part.
fn groups<const N: usize>(pattern: &str, version: &str, scheme: &str) -> Result<[String; N]> {
    let regex = crate::filters::regex::compiled(pattern, false, false)?;
    let found = python_regex::search(&regex, version).map_err(Error::new)?;
    let found = found.ok_or_else(|| Error::new(format!("invalid {scheme} '{version}'")))?;
    Ok(std::array::from_fn(|at| found.get(at + 1).map_or("", |group| group.as_str()).to_owned()))
}

fn or_zero(digits: &str) -> Value {
    number(digits).unwrap_or(Value::Int(0))
}

fn strict(version: &str) -> Result<Value> {
    let pattern = r"^([0-9]+)\.([0-9]+)(?:\.([0-9]+))?(?:([ab])([0-9]+))?$";
    let [major, minor, patch, stage, serial] = groups(pattern, version, "version number")?;
    Ok(list([
        or_zero(&major),
        or_zero(&minor),
        or_zero(&patch),
        stage.is_empty().into(),
        stage.into(),
        or_zero(&serial),
    ]))
}

fn semantic(version: &str) -> Result<Value> {
    let (count, label) = ("0|[1-9][0-9]*", "(?:0|[1-9][0-9]*|[0-9]*[A-Za-z-][0-9A-Za-z-]*)");
    let build = r"(?:\+[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*)?";
    let pattern = format!(r"^({count})\.({count})\.({count})(?:-({label}(?:\.{label})*))?{build}$");
    let [major, minor, patch, labels] = groups(&pattern, version, "semantic version")?;
    let label = |label: &str| list([number(label).is_none().into(), number(label).unwrap_or_else(|| label.into())]);
    let prerelease = labels.split('.').map(label).collect();
    Ok(list([or_zero(&major), or_zero(&minor), or_zero(&patch), labels.is_empty().into(), prerelease]))
}

fn pep440(version: &str) -> Result<Value> {
    let pattern = concat!(
        r"^v?(?:([0-9]+)!)?([0-9]+(?:\.[0-9]+)*)",
        r"(?:[-_.]?(alpha|a|beta|b|preview|pre|c|rc)[-_.]?([0-9]*))?",
        r"(-[0-9]+|[-_.]?(?:post|rev|r)[-_.]?[0-9]*)?",
        r"([-_.]?dev[-_.]?[0-9]*)?",
        r"(?:\+([a-z0-9]+(?:[-_.][a-z0-9]+)*))?$",
    );
    let [epoch, release, stage, serial, post, dev, local] = groups(pattern, &version.trim().to_lowercase(), "version")?;
    let mut release: Vec<Value> = release.split('.').map(or_zero).collect();
    while release.pop_if(|last| !last.is_truthy()).is_some() {}
    let stage = match stage.chars().next() {
        None if post.is_empty() && !dev.is_empty() => 0,
        Some('a') => 1,
        Some('b') => 2,
        Some(_) => 3,
        None => 4,
    };
    let count = |suffix: &str| or_zero(suffix.trim_start_matches(|letter: char| !letter.is_ascii_digit()));
    let part = |part: &str| list([number(part).is_some().into(), number(part).unwrap_or_else(|| part.into())]);
    Ok(list([
        or_zero(&epoch),
        release.into(),
        list([stage.into(), or_zero(&serial)]),
        list([(!post.is_empty()).into(), count(&post)]),
        list([dev.is_empty().into(), count(&dev)]),
        local.split_terminator(['-', '_', '.']).map(part).collect(),
    ]))
}
