//! Host patterns: `web:db`, `web,&live,!web3`, `web*`, `~web\d+`, `web[0:2]`.

use std::path::Path;

use fancy_regex::Regex;
use fleetplay_context::RunContext;
use fleetplay_pycompat::fnmatch;
use fleetplay_value::{Error, Result};

use super::address;
use super::graph::{Graph, HostId, Set};

/// What to do about a term that matches no group and no host.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Mismatch {
    Report,
    Ignore,
}

/// The terms of a pattern. Colons and spaces separate them only if no comma does.
pub fn split(pattern: &str) -> Vec<String> {
    let mut in_brackets = false;
    let ends_term = |letter: char| {
        in_brackets = letter == '[' || (in_brackets && letter != ']');
        !in_brackets && (letter == ':' || letter.is_whitespace())
    };
    let terms: Vec<_> = match pattern {
        _ if pattern.contains(',') || address::is_address(pattern) => pattern.split(',').collect(),
        _ => pattern.split(ends_term).collect(),
    };
    terms.into_iter().map(str::trim).filter(|term| !term.is_empty()).map(str::to_owned).collect()
}

/// One pattern that means what a list of patterns means.
pub fn join<T: AsRef<str>>(patterns: impl IntoIterator<Item = T>) -> String {
    patterns.into_iter().flat_map(|pattern| split(pattern.as_ref())).map(|term| term + ",").collect()
}

/// The terms of `--limit`, where `@file` stands for the lines of the file.
pub fn limit_terms(context: &RunContext, limit: &str) -> Result<Vec<String>> {
    let mut terms = Vec::new();
    for term in split(limit) {
        let Some(path) = term.strip_prefix('@').map(Path::new) else {
            terms.push(term);
            continue;
        };
        if path.is_dir() {
            return Err(Error::new(format!("the limit '{term}' must be a file, not a folder")));
        }
        let text = context.read_text(path).map_err(|error| error.during("--limit"))?;
        let lines = text.split(['\n', '\r']).map(str::trim);
        terms.extend(lines.filter(|line| !line.is_empty()).map(str::to_owned));
    }
    Ok(terms)
}

/// Unites the plain terms, or takes `all` if there is none; then applies those with `&`, then those with `!`.
pub fn evaluate(graph: &Graph, terms: &[String], mismatch: Mismatch) -> Result<Vec<HostId>> {
    let mut plain: Vec<_> = terms.iter().map(String::as_str).filter(|term| !term.starts_with(['&', '!'])).collect();
    if plain.is_empty() {
        plain.push("all");
    }
    let mut hosts = Set::default();
    for term in plain {
        match graph.listed_host(term) {
            Some(host) => hosts.extend([host]),
            None => hosts.extend(term_hosts(graph, term, mismatch)?),
        }
    }
    for (sign, kept) in [('&', true), ('!', false)] {
        for term in terms.iter().filter_map(|term| term.strip_prefix(sign)) {
            let matched = term_hosts(graph, term, mismatch)?;
            hosts.retain(|host| matched.contains(host) == kept);
        }
    }
    Ok(hosts.into_iter().collect())
}

enum Subscript {
    Index(isize),
    /// Both ends count.
    Slice(usize, usize),
}

fn split_subscript(term: &str) -> Option<(&str, Subscript)> {
    let (name, inside) = term.strip_suffix(']')?.rsplit_once('[')?;
    let subscript = match (inside.parse(), inside.split_once([':', '-'])) {
        _ if name.is_empty() || name.starts_with('~') => return None,
        (Ok(index), _) => Subscript::Index(index),
        (_, Some((first, ""))) => Subscript::Slice(first.parse().ok()?, usize::MAX),
        (_, Some((first, last))) => Subscript::Slice(first.parse().ok()?, last.parse().ok()?),
        _ => return None,
    };
    Some((name, subscript))
}

fn term_hosts(graph: &Graph, term: &str, mismatch: Mismatch) -> Result<Set<HostId>> {
    let Some((name, subscript)) = split_subscript(term) else { return named_hosts(graph, term, mismatch) };
    let hosts = named_hosts(graph, name, mismatch)?;
    match subscript {
        _ if hosts.is_empty() => Ok(hosts),
        Subscript::Slice(first, last) => Ok(hosts.into_iter().take(last.saturating_add(1)).skip(first).collect()),
        Subscript::Index(index) => {
            let at = if index < 0 { hosts.len().checked_add_signed(index) } else { Some(index.unsigned_abs()) };
            let host = at.and_then(|at| hosts.get_index(at)).ok_or_else(|| {
                Error::new(format!("No hosts matched the subscripted pattern '{term}'"))
                    .with_hint(format!("'{name}' has {} hosts, counted from 0", hosts.len()))
            })?;
            Ok([*host].into_iter().collect())
        }
    }
}

fn named_hosts(graph: &Graph, name: &str, mismatch: Mismatch) -> Result<Set<HostId>> {
    let (groups, hosts): (Vec<_>, Vec<_>) = match matcher(name)? {
        Some(matches) => (
            graph.group_ids().filter(|group| matches(&graph.group(*group).name)).collect(),
            graph.listed_hosts().filter(|host| matches(&graph.host(*host).name)).collect(),
        ),
        None => {
            let group = graph.find_group(name);
            let host = if group.is_none() || name.contains('.') { graph.find_host(name) } else { None };
            (group.into_iter().collect(), host.into_iter().collect())
        }
    };
    if groups.is_empty() && hosts.is_empty() && mismatch == Mismatch::Report {
        let unmatched = Error::new(format!("Could not match supplied host pattern, ignoring: {name}"))
            .suggesting(name, graph.group_ids().map(|group| graph.group(group).name.as_str()));
        match graph.context.config().text("HOST_PATTERN_MISMATCH") {
            Some("error") => return Err(unmatched),
            Some("ignore") => {}
            _ => graph.context.warn(unmatched),
        }
    }
    Ok(groups.into_iter().flat_map(|group| graph.hosts_below(group)).chain(hosts).collect())
}

type Matcher = Box<dyn Fn(&str) -> bool>;

/// `None` for a plain name, which needs no search.
fn matcher(name: &str) -> Result<Option<Matcher>> {
    if let Some(expression) = name.strip_prefix('~') {
        let regex = Regex::new(&format!("^(?:{expression})"))
            .map_err(|error| Error::new(format!("Invalid host list pattern: {name}: {error}")))?;
        return Ok(Some(Box::new(move |name| regex.is_match(name).unwrap_or(false))));
    }
    if !fnmatch::has_wildcard(name) {
        return Ok(None);
    }
    let pattern = name.to_owned();
    Ok(Some(Box::new(move |name| fnmatch::matches(&pattern, name))))
}
