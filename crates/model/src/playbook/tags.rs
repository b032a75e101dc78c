//! Which tasks `--tags` and `--skip-tags` select.

use std::collections::BTreeSet;

use fleetplay_context::settings::Settings;
use fleetplay_template::Scope;
use fleetplay_value::{Result, Text, Value};

use crate::keywords::Keywords;

pub type Tags = BTreeSet<String>;

/// All the tags in force. The scope is made only if one is a template.
pub fn of(keywords: &Keywords, scope: impl Fn() -> Scope) -> Result<Tags> {
    let mut tags = Tags::new();
    for written in keywords.all("tags") {
        match written {
            Value::Str(text) if !text.is_template() => tags.extend(text.split(',').map(|tag| tag.trim().to_owned())),
            _ if written.as_items().iter().any(|tag| tag.as_text().is_some_and(Text::is_template)) => {
                flatten(&scope().render(written)?.unwrap_or_default(), &mut tags);
            }
            _ => flatten(written, &mut tags),
        }
    }
    Ok(tags)
}

fn flatten(value: &Value, tags: &mut Tags) {
    match value {
        Value::Null => {}
        Value::List(items) => {
            for item in items.iter() {
                flatten(item, tags);
            }
        }
        tag => drop(tags.insert(tag.to_string())),
    }
}

pub fn are_selected(tags: &Tags, settings: &Settings) -> bool {
    let (wanted, skipped) = (&settings.tags, &settings.skip_tags);
    let names = |list: &[String], name: &str| list.iter().any(|each| each == name);
    let matches =
        |list: &[String]| tags.iter().any(|tag| list.contains(tag)) || (tags.is_empty() && names(list, "untagged"));
    let is_tagged = !tags.is_empty();

    let by_default = wanted.is_empty() || names(wanted, "all") || (is_tagged && names(wanted, "tagged"));
    let is_wanted = tags.contains("always") || matches(wanted) || (by_default && !tags.contains("never"));
    let is_skipped = match names(skipped, "all") {
        true => !tags.contains("always") || names(skipped, "always"),
        false => matches(skipped) || (is_tagged && names(skipped, "tagged")),
    };
    is_wanted && !is_skipped
}
