//! Facts that others supply: the files in `fact_path`, facter and ohai.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use fleetplay_wire::{Json, Object};
use serde_json::json;

use super::probe::{Host, side_by_side};
use crate::builtin::system::read;

pub fn facts(host: &Host) -> Json {
    let folder = host.args.path("fact_path");
    let mut names = read::names(folder);
    names.retain(|name| name.ends_with(".fact") && !name.starts_with('.'));
    let facts = side_by_side(&names, |name| {
        // As in Ansible, what went wrong takes the place of the fact.
        let fact = load(host, &folder.join(name)).unwrap_or_else(|why| {
            host.context.warn(why.clone());
            why.into()
        });
        (name.trim_end_matches(".fact").to_owned(), fact)
    });
    json!({"local": facts.into_iter().collect::<Object>()})
}

fn load(host: &Host, path: &Path) -> Result<Json, String> {
    let name = path.to_string_lossy();
    let found = path.metadata().map_err(|error| format!("Could not stat fact ({name}): {error}"))?;
    let text = if !found.is_file() {
        String::new()
    } else if found.permissions().mode() & 0o100 == 0 {
        read::text(path).unwrap_or_default()
    } else {
        let output = host.run(&[&name]).map_err(|why| format!("Failure executing fact script ({name}): {why}"))?;
        if output.timed_out {
            return Err(format!("Failure executing fact script ({name}): no answer within {}s", host.limit.as_secs()));
        }
        if output.rc != 0 {
            return Err(format!("Failure executing fact script ({name}), rc: {}, err: {}", output.rc, output.stderr));
        }
        output.stdout
    };
    if let Ok(value) = serde_json::from_str(&text) {
        return Ok(value);
    }
    let sections =
        parse_ini(&text).ok_or(format!("error loading facts as JSON or ini - please check content: {name}"))?;
    resolve(&sections)
        .ok_or(format!("error loading facts as ini - please check content: {name} (a lone % must be doubled)"))
}

type Section = (String, Vec<(String, String)>);

/// The dialect of Python's configparser: keys in lower case, `=` or `:`, and indented lines that continue a value.
fn parse_ini(text: &str) -> Option<Vec<Section>> {
    let mut sections: Vec<Section> = Vec::new();
    let mut key_indent = None;
    for line in text.lines() {
        let (content, indent) = (line.trim(), line.len() - line.trim_start().len());
        if content.is_empty() || content.starts_with(['#', ';']) {
            continue;
        }
        if key_indent.is_some_and(|key_indent| indent > key_indent) {
            sections.last_mut()?.1.last_mut()?.1.extend(["\n", content]);
        } else if let Some((name, _)) = content.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
            sections.push((name.into(), Vec::new()));
            key_indent = None;
        } else {
            let (key, value) = content.split_once(['=', ':'])?;
            sections.last_mut()?.1.push((key.trim().to_lowercase(), value.trim().into()));
            key_indent = Some(indent);
        }
    }
    Some(sections)
}

/// Gives each section the entries of `[DEFAULT]`, and fills in `%(key)s`.
fn resolve(sections: &[Section]) -> Option<Json> {
    let defaults = sections.iter().filter(|(name, _)| name == "DEFAULT").flat_map(|(_, entries)| entries);
    let mut facts = Object::new();
    for (name, own) in sections.iter().filter(|(name, _)| name != "DEFAULT") {
        let entries: Vec<_> = defaults.clone().chain(own).collect();
        let filled = entries.iter().map(|(key, value)| Some((key.clone(), interpolate(value, &entries, 10)?.into())));
        facts.insert(name.clone(), filled.collect::<Option<Object>>()?.into());
    }
    Some(facts.into())
}

fn interpolate(mut text: &str, entries: &[&(String, String)], depth: u8) -> Option<String> {
    let mut filled = String::new();
    while let Some((before, after)) = text.split_once('%') {
        filled.push_str(before);
        if let Some(rest) = after.strip_prefix('%') {
            filled.push('%');
            text = rest;
            continue;
        }
        let (key, rest) = after.strip_prefix('(')?.split_once(")s")?;
        let (_, value) = entries.iter().rfind(|(known, _)| known.eq_ignore_ascii_case(key))?;
        filled.push_str(&interpolate(value, entries, depth.checked_sub(1)?)?);
        text = rest;
    }
    Some(filled + text)
}

pub fn facter(host: &Host) -> Json {
    let ask = |program| host.ask(program, &["--puppet", "--json"]).or_else(|| host.ask(program, &["--json"]));
    prefixed("facter", ask("facter").or_else(|| ask("/opt/puppetlabs/bin/facter")))
}

pub fn ohai(host: &Host) -> Json {
    prefixed("ohai", host.ask("ohai", &[]))
}

fn prefixed(prefix: &str, answer: Option<String>) -> Json {
    let facts: Object = answer.and_then(|answer| serde_json::from_str(&answer).ok()).unwrap_or_default();
    facts.into_iter().map(|(name, value)| (format!("{prefix}_{name}"), value)).collect()
}
