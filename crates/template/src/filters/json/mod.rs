//! JSON, to the letter as Python's `json` writes and reads it.

mod read;
mod write;

pub use read::{parse, parse_start};
pub use write::dumps;

use fleetplay_pycompat::json::{SortKeys, Style};
use fleetplay_value::{Error, Result, Value};

use super::{Arguments, Table, limits, strings};

pub const FILTERS: Table = &[
    ("to_json", |input, args| to_json(input, args, SortKeys::AsText)),
    ("to_nice_json", |input, args| to_nice_json(input, args, SortKeys::AsText)),
    ("tojson", tojson),
    ("from_json", from_json),
];

/// Up to 2.18.
pub const WITH_KEYS_BY_VALUE: Table = &[
    ("to_json", |input, args| to_json(input, args, SortKeys::ByValue)),
    ("to_nice_json", |input, args| to_nice_json(input, args, SortKeys::ByValue)),
];

fn margin(indent: Option<&Value>) -> Result<Option<String>> {
    match indent {
        None | Some(Value::Null) => Ok(None),
        Some(Value::Int(width)) => Ok(Some(" ".repeat(limits::width(*width)?))),
        Some(text) => Ok(Some(strings::required(text)?.to_owned())),
    }
}

fn check_profile(profile: Option<&str>) -> Result<()> {
    match profile {
        None | Some("tagless" | "legacy") => Ok(()),
        Some(other) => {
            Err(Error::new(format!("the profile `{other}` is not supported")).with_hint("use tagless or legacy"))
        }
    }
}

fn to_json(input: &Value, args: &Arguments, order: SortKeys) -> Result<Value> {
    // Vault values are open by the time that a filter sees them, and values hold no cycles.
    let [profile, _, _, indent, sort_keys, separators, ascii, allow_nan, _, _] = args.bind([
        "profile",
        "vault_to_text",
        "preprocess_unsafe",
        "indent",
        "sort_keys",
        "separators",
        "ensure_ascii",
        "allow_nan",
        "skipkeys",
        "check_circular",
    ])?;
    check_profile(profile.str()?)?;
    let margin = margin(indent.value())?;
    let pair = separators.value().map(super::items::iterate).transpose()?;
    let style = Style {
        indent: margin.as_deref(),
        separators: match pair.as_deref() {
            None => None,
            Some([Value::Str(comma), Value::Str(colon)]) => Some((comma.as_str(), colon.as_str())),
            Some(_) => return Err(separators.wrong("a pair of strings")),
        },
        sort_keys: if sort_keys.truth_or(false) { order } else { SortKeys::No },
        ensure_ascii: ascii.truth_or(true),
        allow_nan: allow_nan.truth_or(true),
        ..Style::DEFAULT
    };
    dumps(input, style).map(Value::from)
}

fn to_nice_json(input: &Value, args: &Arguments, order: SortKeys) -> Result<Value> {
    let (own, mut named) = args.split(["indent", "sort_keys"]);
    let [indent, sort_keys] = own.bind(["indent", "sort_keys"])?;
    named.insert("indent", indent.given().cloned().unwrap_or(Value::Int(4)));
    named.insert("sort_keys", sort_keys.truth_or(true));
    named.insert("separators", super::items::pair(",", ": "));
    to_json(input, &Arguments { positional: Vec::new(), named }, order)
}

/// Jinja's own, whose result is safe inside HTML.
fn tojson(input: &Value, args: &Arguments) -> Result<Value> {
    let [indent] = args.bind(["indent"])?;
    let margin = margin(indent.value())?;
    let text = dumps(input, Style { indent: margin.as_deref(), sort_keys: SortKeys::ByValue, ..Style::DEFAULT })?;
    Ok(text.replace('<', r"\u003c").replace('>', r"\u003e").replace('&', r"\u0026").replace('\'', r"\u0027").into())
}

fn from_json(input: &Value, args: &Arguments) -> Result<Value> {
    let [profile, strict] = args.bind(["profile", "strict"])?;
    check_profile(profile.str()?)?;
    parse(strings::required(input)?, strict.truth_or(true))
}
