//! Filters on Python's regular expressions.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use fleetplay_pycompat::regex as python_regex;
use fleetplay_pycompat::regex::{Captures, Flags, Regex};
use fleetplay_value::{Error, Result, Value};
use parking_lot::RwLock;

use super::{Arguments, Table, strings};

pub const FILTERS: Table =
    &[("regex_replace", replace), ("regex_search", search), ("regex_findall", findall), ("regex_escape", escape)];

/// Patterns built from a host's name can come in any number, so the cache starts afresh at this size.
const MOST_CACHED: usize = 2000;

pub fn compiled(pattern: &str, ignore_case: bool, multiline: bool) -> Result<Arc<Regex>> {
    type Cache = HashMap<(String, Flags), Arc<Regex>>;
    static CACHE: LazyLock<RwLock<Cache>> = LazyLock::new(RwLock::default);
    let key = (pattern.to_owned(), Flags { ignore_case, multiline, ..Flags::default() });
    if let Some(regex) = CACHE.read().get(&key) {
        return Ok(regex.clone());
    }
    let regex = Arc::new(python_regex::compile(pattern, key.1).map_err(Error::new)?);
    let mut cache = CACHE.write();
    if cache.len() >= MOST_CACHED {
        cache.clear();
    }
    cache.insert(key, regex.clone());
    Ok(regex)
}

fn replace(input: &Value, args: &Arguments) -> Result<Value> {
    let [pattern, replacement, ignore_case, multiline, count, mandatory] =
        args.bind(["pattern", "replacement", "ignorecase", "multiline", "count", "mandatory_count"])?;
    let regex = compiled(pattern.str_or("")?, ignore_case.truth_or(false), multiline.truth_or(false))?;
    let replacement = replacement.given().map_or(Ok(""), |_| replacement.required_str())?;
    let text = strings::of(input);
    let (replaced, made) = match usize::try_from(count.int_or(0)?) {
        Ok(count) => python_regex::substitute(&regex, replacement, &text, count).map_err(Error::new)?,
        Err(_) => (text.into_owned(), 0),
    };
    match mandatory.int_or(0)? {
        wanted if wanted == 0 || wanted == made as i64 => Ok(replaced.into()),
        wanted => {
            Err(Error::new(format!("'{}' should match {wanted} times, but matches {made} times", pattern.str_or("")?)))
        }
    }
}

fn search(input: &Value, args: &Arguments) -> Result<Value> {
    // Ansible passes over names that it does not know.
    let flag = |name| args.named.get(name).is_some_and(Value::is_truthy);
    let pattern =
        args.positional.first().or(args.named.get("regex")).ok_or_else(|| Error::new("argument `regex` is missing"))?;
    let regex = compiled(strings::required(pattern)?, flag("ignorecase"), flag("multiline"))?;
    let groups = args.positional.iter().skip(1).map(group_name).collect::<Result<Vec<_>>>()?;
    let text = strings::of(input);
    let Some(found) = python_regex::search(&regex, &text).map_err(Error::new)? else { return Ok(Value::Null) };
    let group = |name: &str| {
        let index = name.parse().ok().or_else(|| regex.capture_names().position(|known| known == Some(name)));
        let index =
            index.filter(|index| *index < found.len()).ok_or_else(|| Error::new(format!("no such group: {name}")))?;
        Ok(Value::from(found.get(index).map(|group| group.as_str())))
    };
    if groups.is_empty() { group("0") } else { groups.into_iter().map(group).collect() }
}

fn group_name(reference: &Value) -> Result<&str> {
    let name = reference.as_str().and_then(|reference| reference.strip_prefix('\\')).and_then(|name| {
        match name.strip_prefix("g<") {
            Some(named) => named.rsplit_once('>').map(|(name, _)| name),
            None => name.split(|letter: char| !letter.is_ascii_digit()).next(),
        }
    });
    name.filter(|name| !name.is_empty()).ok_or_else(|| {
        Error::new(format!("Unknown argument {}", reference.repr())).with_hint(r"name a group as '\1' or '\g<name>'")
    })
}

fn findall(input: &Value, args: &Arguments) -> Result<Value> {
    let [pattern, multiline, ignore_case] = args.bind(["regex", "multiline", "ignorecase"])?;
    let regex = compiled(pattern.required_str()?, ignore_case.truth_or(false), multiline.truth_or(false))?;
    let shown = |found: &Captures<str>| {
        let group = |index| Value::from(found.get(index).map_or("", |group| group.as_str()));
        if found.len() <= 2 { group(found.len() - 1) } else { (1..found.len()).map(group).collect() }
    };
    Ok(python_regex::find_all(&regex, &strings::of(input), 0).map_err(Error::new)?.iter().map(shown).collect())
}

fn escape(input: &Value, args: &Arguments) -> Result<Value> {
    let [dialect] = args.bind(["re_type"])?;
    let text = strings::of(input);
    let special = match dialect.str_or("python")? {
        "python" => return Ok(python_regex::escape(&text).into()),
        "posix_basic" => r"[].^$*\",
        "posix_extended" => r"[].^$*\+?|(){}",
        other => {
            let hint = "use python, posix_basic or posix_extended";
            return Err(Error::new(format!("Invalid regex type ({other})")).with_hint(hint));
        }
    };
    let letters = text.chars().flat_map(|letter| special.contains(letter).then_some('\\').into_iter().chain([letter]));
    Ok(letters.collect::<String>().into())
}
