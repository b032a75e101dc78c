//! Values from an INI or Java properties file, read by the rules of Python's `configparser`.

use fleetplay_pycompat::regex as python_regex;
use fleetplay_value::{Error, Map, Result, Value};
use indexmap::IndexMap;

use super::files;
use super::options::{Options, text_of};
use crate::filters::encodings::Encoding;
use crate::filters::{limits, regex};
use crate::jinja::Scope;

const KNOWN: &[&str] =
    &["type", "file", "section", "re", "encoding", "default", "case_sensitive", "allow_no_value", "interpolation"];
/// The section whose keys all others inherit.
const INHERITED: &str = "DEFAULT";
const DEEPEST_REFERENCE: u8 = 10;

/// A key may stand alone, without a value.
type Section = IndexMap<String, Option<String>>;

pub fn run(terms: &[Value], options: &Options, scope: &Scope) -> Result<Vec<Value>> {
    let mut found = Vec::new();
    for term in terms {
        let (key, inline) = split_term(text_of(term)?);
        let options = options.with_inline(inline, KNOWN)?;
        let key =
            key.ok_or_else(|| Error::new("No key to look up was provided as first term within string inline options"))?;
        found.extend(look_up(&key, &options, scope)?);
    }
    Ok(found)
}

/// Here a key and a value may have spaces without quotes: each runs until the next known `name=`.
fn split_term(term: &str) -> (Option<String>, Map) {
    let mut parts: Vec<String> = Vec::new();
    for word in term.split_whitespace() {
        match parts.last_mut() {
            Some(part) if !KNOWN.iter().any(|name| word.contains(&format!("{name}="))) => part.extend([" ", word]),
            _ => parts.push(word.to_owned()),
        }
    }
    let inline = parts.iter().filter_map(|part| part.split_once('=')).collect();
    (parts.into_iter().find(|part| !part.contains('=')), inline)
}

fn look_up(key: &str, options: &Options, scope: &Scope) -> Result<Vec<Value>> {
    let name = options.text_or("file", "ansible.ini");
    let text = Encoding::named(&options.text_or("encoding", "utf-8"))?.decode(&files::read(scope, &name)?)?;
    let rules = Rules {
        case_sensitive: options.flag("case_sensitive", false),
        allow_no_value: options.flag("allow_no_value", false) || options.flag("allow_none", false),
    };
    let is_properties = options.text_or("type", "ini") == "properties";
    let wanted = if is_properties { "java_properties".to_owned() } else { options.text_or("section", "global") };
    let mut sections = rules.parse(&text, &name, is_properties.then_some(&wanted))?;
    let mut section = sections.swap_remove(INHERITED).unwrap_or_default();
    if wanted != INHERITED {
        section.extend(
            sections.swap_remove(&wanted).ok_or_else(|| Error::new(format!("No section '{wanted}' in {name}")))?,
        );
    }

    let expanded = |value: &str| match options.flag("interpolation", true) {
        true => rules.interpolate(value, &section, 1).map(Value::from),
        false => Ok(value.into()),
    };
    if !options.flag("re", false) {
        return match section.get(&rules.key(key)) {
            Some(value) => value.as_deref().map(expanded).into_iter().collect(),
            None => Ok(options.get("default").map_or_else(|| vec!["".into()], |default| default.as_items().to_vec())),
        };
    }
    let (pattern, mut found) = (regex::compiled(key, false, false)?, Vec::new());
    for (key, value) in &section {
        if python_regex::matches_start(&pattern, key).map_err(Error::new)? {
            found.push(expanded(value.as_deref().unwrap_or_default())?);
        }
    }
    Ok(found)
}

struct Rules {
    case_sensitive: bool,
    allow_no_value: bool,
}

impl Rules {
    fn key(&self, written: &str) -> String {
        if self.case_sensitive { written.to_owned() } else { written.to_lowercase() }
    }

    /// A properties file has no headers, so its keys go into the section `implied`.
    fn parse(&self, text: &str, file: &str, implied: Option<&String>) -> Result<IndexMap<String, Section>> {
        let mut sections: IndexMap<String, Section> =
            implied.map(|name| (name.clone(), Section::new())).into_iter().collect();
        let mut current = implied.map(|_| 0);
        // The indentation of the last key, while deeper lines may continue its value.
        let mut open_at = None;
        for (line, number) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
            let fault = |what: &str| Error::new(format!("{what} in '{file}', line {number}"));
            let (content, indent) = (line.trim(), line.len() - line.trim_start().len());
            if content.starts_with(['#', ';']) {
                continue;
            }
            if content.is_empty() || open_at.is_some_and(|key_indent| indent > key_indent) {
                if open_at.is_some()
                    && let Some((_, Some(value))) = current.and_then(|at| sections[at].last_mut())
                {
                    value.extend(["\n", content]);
                }
                continue;
            }
            if let Some((name, _)) = content.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
                if name != INHERITED && sections.contains_key(name) {
                    return Err(fault("Duplicate section"));
                }
                sections.entry(name.to_owned()).or_default();
                (current, open_at) = (sections.get_index_of(name), None);
                continue;
            }
            let section = &mut sections[current.ok_or_else(|| fault("A key before any section header"))?];
            let (key, value) = match content.split_once(['=', ':']) {
                Some((key, value)) if !key.is_empty() => (key.trim_end(), Some(value.trim_start().to_owned())),
                None if self.allow_no_value => (content, None),
                _ => {
                    return Err(
                        fault("A line that is not `key = value`").with_hint("allow_no_value=true permits bare keys")
                    );
                }
            };
            if section.insert(self.key(key), value).is_some() {
                return Err(fault("Duplicate option"));
            }
            open_at = Some(indent);
        }
        for value in sections.values_mut().flat_map(Section::values_mut).flatten() {
            value.truncate(value.trim_end().len());
        }
        Ok(sections)
    }

    /// Fills in `%(key)s`.
    fn interpolate(&self, mut rest: &str, section: &Section, depth: u8) -> Result<String> {
        let fault = |what: &str| Error::new(what).with_hint("interpolation=false leaves `%` as it is");
        let mut filled = String::new();
        while let Some((before, after)) = rest.split_once('%') {
            filled.push_str(before);
            if let Some(after) = after.strip_prefix('%') {
                filled.push('%');
                rest = after;
                continue;
            }
            let reference = after.strip_prefix('(').and_then(|after| after.split_once(")s"));
            let key;
            (key, rest) = reference.ok_or_else(|| fault("'%' must be followed by '%' or '(key)s'"))?;
            if depth > DEEPEST_REFERENCE {
                return Err(fault(&format!("the references to '{key}' go round in a circle")));
            }
            let value = section.get(&self.key(key)).and_then(Option::as_deref);
            let value = value.ok_or_else(|| fault(&format!("a value refers to the key '{key}', which is missing")))?;
            filled.push_str(&self.interpolate(value, section, depth + 1)?);
            limits::bytes(filled.len())?;
        }
        Ok(filled + rest)
    }
}
