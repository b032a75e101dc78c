//! The usual causes of something undefined, and of a block that does not parse.

use std::sync::Arc;

use fleetplay_modules::builtin::system::setup::fact_names;
use fleetplay_value::{Error, Map, Value, closest};
use minijinja::machinery::{Token, tokenize};

use super::Scope;
use super::item::Item;
use super::source::Source;

/// Facts that a module other than `setup` gives.
const LISTINGS: [(&str, &str); 2] = [("packages", "package_facts"), ("services", "service_facts")];

/// Adds to the error of an attribute that `item` lacks.
pub fn for_attribute(error: Error, scope: &Scope, item: &Item, key: &Value) -> Error {
    let hint = match (item, item.outline(), key.as_str()) {
        (Item::Host(host), _, Some(name)) => for_variable(host, name)
            .map(|_| "that host has no such fact yet: gather its facts in an earlier play, without --limit".into()),
        (_, Some(Value::Map(map)), Some(name)) if map.contains("changed") => for_result(map, name),
        (_, Some(Value::Map(map)), Some(name)) => match facts(scope) {
            Some(facts) if Arc::ptr_eq(&facts, map) => for_fact(map, name).or_else(|| {
                let mut known: Vec<&str> = fact_names().collect();
                known.extend(map.keys().filter_map(Value::as_str));
                let meant = closest(name.strip_prefix("ansible_").unwrap_or(name), known)?;
                Some(format!("did you mean `{meant}`?"))
            }),
            _ => None,
        },
        _ => None,
    };
    hint.into_iter().fold(error, Error::with_hint)
}

/// If the variable would have been a fact.
pub fn for_variable(scope: &Scope, name: &str) -> Option<String> {
    let (facts, short) = (facts(scope)?, name.strip_prefix("ansible_")?);
    match facts.contains(short) {
        true => Some(format!("facts are no variables under this configuration: write `ansible_facts.{short}`")),
        false => for_fact(&facts, short),
    }
}

fn facts(scope: &Scope) -> Option<Arc<Map>> {
    match scope.variables().get("ansible_facts") {
        Ok(Some(Value::Map(facts))) => Some(facts),
        _ => None,
    }
}

fn for_fact(facts: &Map, name: &str) -> Option<String> {
    if let Some((_, module)) = LISTINGS.iter().find(|(fact, _)| *fact == name) {
        return Some(format!("this fact has not been gathered: add a `{module}:` task before this one"));
    }
    fact_names().find(|known| *known == name)?;
    Some(match facts.contains("module_setup") {
        true => "this fact is not among those gathered: see whether `gather_subset` leaves it out".into(),
        false => "facts have not been gathered: set `gather_facts: true` on the play, or run `setup:` first".into(),
    })
}

fn for_result(result: &Map, field: &str) -> Option<String> {
    if result.get("skipped").is_some_and(Value::is_truthy) {
        let why = result.get("false_condition").map(|condition| format!(" by `when: {condition}`"));
        return Some(format!(
            "the task that registered this was skipped{}, so it has no `{field}`: test it with `is not skipped`, or add \
             `| default(...)`",
            why.unwrap_or_default()
        ));
    }
    let is_of_items = result.get("results")?.as_items().iter().any(|item| item.get(field).is_some());
    is_of_items.then(|| format!("the task that registered this has a loop: each item's `{field}` is under `.results`"))
}

/// Tags that open a block whatever follows them.
const BLOCKS: [&str; 8] = ["autoescape", "block", "call", "filter", "for", "if", "macro", "with"];

/// A tag that lacks its other half.
pub struct Unmatched {
    pub problem: String,
    pub hint: String,
    pub line: u16,
    pub column: u16,
}

/// The first one, among the tags that begin at or before `limit`, where the parser gave up.
pub fn unmatched_tag(source: &Source, limit: Option<usize>) -> Option<Unmatched> {
    let tokens: Vec<_> = tokenize(&source.text, false, source.config.clone()).collect::<Result<_, _>>().ok()?;
    let mut open: Vec<(&str, minijinja::machinery::Span)> = Vec::new();
    let unclosed = |(tag, span): (&str, minijinja::machinery::Span), found: &str| Unmatched {
        problem: format!("this `{tag}` has no `end{tag}` before {found}"),
        hint: format!("close it with `{{% end{tag} %}}`"),
        line: span.start_line,
        column: span.start_col,
    };
    for (at, pair) in tokens.windows(2).enumerate() {
        let [(Token::BlockStart, _), (Token::Ident(tag), span)] = pair else { continue };
        if limit.is_some_and(|limit| span.start_offset as usize > limit) {
            return None;
        }
        let mut rest = tokens[at..].iter().take_while(|(token, _)| !matches!(token, Token::BlockEnd));
        if BLOCKS.contains(tag) || *tag == "set" && !rest.any(|(token, _)| matches!(token, Token::Assign)) {
            open.push((tag, *span));
        } else if let Some(closed) = tag.strip_prefix("end").filter(|tag| BLOCKS.contains(tag) || *tag == "set") {
            match open.pop() {
                Some((innermost, _)) if innermost == closed => {}
                Some(innermost) => return Some(unclosed(innermost, &format!("the `{tag}` that follows"))),
                None => {
                    let (problem, hint) = (format!("this `{tag}` has no `{closed}` to close"), "remove it".into());
                    return Some(Unmatched { problem, hint, line: span.start_line, column: span.start_col });
                }
            }
        }
    }
    open.pop().filter(|_| limit.is_none()).map(|innermost| unclosed(innermost, "the end of the template"))
}
