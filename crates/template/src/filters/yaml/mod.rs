//! YAML, to the letter as PyYAML writes it.

mod emitter;

use std::ffi::CStr;

use fleetplay_value::{Error, Map, Result, Time, Value, vault, yaml};
use libyaml_rs as sys;

use super::arguments::Arguments;
use super::{Table, items, strings};
use emitter::{Emitter, Event, Page};

pub const FILTERS: Table = &[
    ("to_yaml", |input, args| dump(input, args.named.clone()).map(Value::from)),
    ("to_nice_yaml", to_nice_yaml),
    ("from_yaml", from_yaml),
    ("from_yaml_all", from_yaml_all),
];

/// From 2.21 on.
pub const OPENING_VAULTS: Table = &[
    ("to_yaml", |input, args| dump(input, opening_vaults(args).named).map(Value::from)),
    ("to_nice_yaml", |input, args| to_nice_yaml(input, &opening_vaults(args))),
];

fn opening_vaults(args: &Arguments) -> Arguments {
    let mut named = Map::from_iter([("vault_behavior", "decrypt")]);
    named.extend(&args.named);
    Arguments { positional: args.positional.clone(), named }
}

fn from_yaml(input: &Value, args: &Arguments) -> Result<Value> {
    args.none()?;
    input.as_str().map_or_else(|| Ok(input.clone()), yaml::parse_inert)
}

fn from_yaml_all(input: &Value, args: &Arguments) -> Result<Value> {
    args.none()?;
    match input {
        Value::Null => Ok(Vec::new().into()),
        Value::Str(text) => yaml::parse_all_inert(text).map(Value::from),
        parsed => Ok(parsed.clone()),
    }
}

fn to_nice_yaml(input: &Value, args: &Arguments) -> Result<Value> {
    let mut options = Map::from_iter([("indent", args.positional.first().cloned().unwrap_or(Value::Int(4)))]);
    options.insert("default_flow_style", false);
    options.extend(&args.named);
    dump(input, options).map(Value::from)
}

/// PyYAML's `dump`, with its options.
pub fn dump(value: &Value, options: Map) -> Result<String> {
    write(value, options, false)
}

/// The same, with text of several lines as blocks.
pub fn dump_readable(value: &Value, options: Map) -> Result<String> {
    write(value, options, true)
}

fn write(value: &Value, options: Map, has_blocks: bool) -> Result<String> {
    let args = Arguments { positional: Vec::new(), named: options };
    // The result is text in any encoding.
    let [indent, width, flow, style, sort_keys, start, end, unicode, canonical, line_break, _, vaults] =
        args.bind([
            "indent",
            "width",
            "default_flow_style",
            "default_style",
            "sort_keys",
            "explicit_start",
            "explicit_end",
            "allow_unicode",
            "canonical",
            "line_break",
            "encoding",
            "vault_behavior",
        ])?;
    let page = Page {
        indent: indent.int_or(2)?.clamp(0, 10) as i32,
        width: width.int_or(80)?.clamp(-1, i32::MAX.into()) as i32,
        unicode: unicode.truth_or(true),
        canonical: canonical.truth_or(false),
        line_break: match line_break.str()? {
            Some("\r") => sys::YAML_CR_BREAK,
            Some("\r\n") => sys::YAML_CRLN_BREAK,
            _ => sys::YAML_LN_BREAK,
        },
    };
    let mut writer = Writer {
        emitter: Emitter::new(&page),
        flow: flow.value().map(Value::is_truthy),
        sort_keys: sort_keys.truth_or(true),
        wide_letters: Vec::new(),
        has_blocks,
        vaults: match vaults.str_or("keep_encrypted")? {
            "keep_encrypted" => Vaults::Keep,
            "decrypt" => Vaults::Open,
            "redact" => Vaults::Redact,
            "fail" => Vaults::Fail,
            _ => return Err(vaults.wrong("decrypt, keep_encrypted, redact or fail")),
        },
        style: match style.str()? {
            Some("'") => sys::YAML_SINGLE_QUOTED_SCALAR_STYLE,
            Some("\"") => sys::YAML_DOUBLE_QUOTED_SCALAR_STYLE,
            Some("|") => sys::YAML_LITERAL_SCALAR_STYLE,
            Some(">") => sys::YAML_FOLDED_SCALAR_STYLE,
            _ => sys::YAML_PLAIN_SCALAR_STYLE,
        },
    };
    writer.emitter.emit(Event::StreamStart)?;
    writer.emitter.emit(Event::DocumentStart { marked: start.truth_or(false) })?;
    writer.value(value)?;
    writer.emitter.emit(Event::DocumentEnd { marked: end.truth_or(false) })?;
    writer.emitter.emit(Event::StreamEnd)?;
    let text = writer.emitter.text();
    let mut pieces = text.splitn(writer.wide_letters.len() + 1, WIDE_LETTER_WRITTEN);
    let first = pieces.next().unwrap_or_default().to_owned();
    let rest = writer.wide_letters.iter().zip(pieces);
    Ok(rest.fold(first, |text, (letter, piece)| text + &format!("\\U{:08X}", u32::from(*letter)) + piece))
}

/// Ansible's libyaml escapes what lies beyond U+FFFF, and ours does not. This is escaped to the same width.
const WIDE_LETTER: &str = "\u{fffe}wide";
const WIDE_LETTER_WRITTEN: &str = r"\uFFFEwide";

struct Writer {
    emitter: Emitter,
    /// If not stated, only collections of plain scalars go in brackets.
    flow: Option<bool>,
    sort_keys: bool,
    style: sys::yaml_scalar_style_t,
    wide_letters: Vec<char>,
    has_blocks: bool,
    vaults: Vaults,
}

/// What becomes of an inline secret.
#[derive(Clone, Copy, PartialEq)]
enum Vaults {
    Keep,
    Open,
    Redact,
    Fail,
}

impl Writer {
    fn value(&mut self, value: &Value) -> Result<()> {
        match value {
            Value::List(items) => {
                self.emitter.emit(Event::SequenceStart { flow: self.flows(items.iter()) })?;
                items.iter().try_for_each(|item| self.value(item))?;
                self.emitter.emit(Event::SequenceEnd)
            }
            Value::Map(map) => {
                self.emitter.emit(Event::MappingStart { flow: self.flows(map.keys().chain(map.values())) })?;
                // Keys that cannot be compared stay in their order.
                for (key, item) in items::entries(map, self.sort_keys).or_else(|_| items::entries(map, false))? {
                    self.value(&key)?;
                    self.value(item)?;
                }
                self.emitter.emit(Event::MappingEnd)
            }
            Value::Omit | Value::Undefined(_) | Value::NotKnownYet(_) => self.value(&value.known()?.to_string().into()),
            Value::Str(text)
                if let Some(ciphertext) = text.ciphertext()
                    && self.vaults != Vaults::Open =>
            {
                self.value(&Value::Vaulted(ciphertext.clone()))
            }
            Value::Vaulted(_) if self.vaults == Vaults::Redact => self.value(&"<redacted>".into()),
            Value::Vaulted(_) if self.vaults == Vaults::Fail => Err(Error::new("the data holds a vaulted value")),
            Value::Str(text) => {
                let is_wide = |letter: char| letter > '\u{ffff}';
                self.wide_letters.extend(text.chars().filter(|letter| is_wide(*letter)));
                self.scalar(&text.replace(is_wide, WIDE_LETTER), c"tag:yaml.org,2002:str", !looks_typed(text), true)
            }
            Value::Vaulted(ciphertext) => {
                let style = sys::YAML_LITERAL_SCALAR_STYLE;
                self.emitter.emit(Event::Scalar {
                    text: ciphertext,
                    tag: c"!vault",
                    plain: false,
                    quoted: false,
                    style,
                })
            }
            Value::Null => self.scalar("null", c"tag:yaml.org,2002:null", true, false),
            Value::Bool(flag) => self.scalar(&flag.to_string(), c"tag:yaml.org,2002:bool", true, false),
            Value::Int(_) | Value::Big(_) => self.scalar(&strings::of(value), c"tag:yaml.org,2002:int", true, false),
            Value::Float(number) => self.scalar(&float_text(*number), c"tag:yaml.org,2002:float", true, false),
            Value::Time(time) if matches!(**time, Time::Delta(_)) => Err(Error::new("cannot represent a timedelta")),
            Value::Time(time) => self.scalar(&time.to_string(), c"tag:yaml.org,2002:timestamp", true, false),
        }
    }

    fn flows<'a>(&self, mut members: impl Iterator<Item = &'a Value>) -> bool {
        let is_plain = |member: &Value| {
            self.style == sys::YAML_PLAIN_SCALAR_STYLE
                && !matches!(member, Value::List(_) | Value::Map(_))
                && (self.vaults != Vaults::Keep || !vault::is_inline_secret(member))
        };
        self.flow.unwrap_or_else(|| members.all(is_plain))
    }

    fn scalar(&mut self, text: &str, tag: &CStr, plain: bool, quoted: bool) -> Result<()> {
        let style = if self.has_blocks && text.contains('\n') { sys::YAML_LITERAL_SCALAR_STYLE } else { self.style };
        self.emitter.emit(Event::Scalar { text, tag, plain, quoted, style })
    }
}

/// Whether the text, without quotes, would be read as something other than a string.
fn looks_typed(text: &str) -> bool {
    // The first goes by shape alone, so that 2024-13-45 is quoted too.
    let is_date = text.len() == 10
        && text
            .bytes()
            .zip(b"0000-00-00")
            .all(|(byte, shape)| byte == *shape || byte.is_ascii_digit() && *shape == b'0');
    is_date || matches!(text, "<<" | "=") || yaml::resolve_plain(text).is_some()
}

/// YAML 1.1 knows a float by its point.
fn float_text(number: f64) -> String {
    let text = Value::Float(number).to_string();
    match text.find(['e', 'i', 'n']) {
        Some(at) if !text.contains('.') => {
            format!("{}{}{}", &text[..at], if number.is_finite() { ".0" } else { "." }, &text[at..])
        }
        _ => text,
    }
}
