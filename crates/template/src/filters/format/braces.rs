//! `'{0:>8} {name!r}'.format(...)`

use fleetplay_value::{Error, Result, Value};

use super::layout::Layout;
use super::{converted, take, take_number};
use crate::filters::{Arguments, items, limits, times};

pub fn braces(template: &str, args: &Arguments) -> Result<String> {
    Fields { args, counted: 0, numbered: false }.fill(template, 0)
}

struct Fields<'a> {
    args: &'a Arguments,
    /// How many `{}` have taken the next argument.
    counted: usize,
    /// Whether any field has given a number of its own.
    numbered: bool,
}

impl Fields<'_> {
    fn fill(&mut self, template: &str, depth: u8) -> Result<String> {
        let (mut text, mut rest) = (String::new(), template);
        while let Some(at) = rest.find(['{', '}']) {
            text.push_str(&rest[..at]);
            let brace = &rest[at..=at];
            rest = &rest[at + 1..];
            if let Some(doubled) = take(&mut rest, brace) {
                text.push(doubled);
                continue;
            }
            let end = if brace == "{" { closing_brace(rest) } else { None };
            let end = end.ok_or_else(|| Error::new(format!("Single '{brace}' encountered in format string")))?;
            text.push_str(&self.field(&rest[..end], depth)?);
            limits::bytes(text.len())?;
            rest = &rest[end + 1..];
        }
        Ok(text + rest)
    }

    fn field(&mut self, field: &str, depth: u8) -> Result<String> {
        if depth > 1 {
            return Err(Error::new("the fields of the format string are nested too deeply"));
        }
        let (name, mut rest) = field.split_at(field.find(['.', '[', '!', ':']).unwrap_or(field.len()));
        let mut value = self.argument(name)?;
        while let Some(opening) = take(&mut rest, ".[") {
            let key;
            (key, rest) = match opening {
                '[' => rest.split_once(']').ok_or_else(|| Error::new("Missing ']' in format string"))?,
                _ => rest.split_at(rest.find(['.', '[', '!', ':']).unwrap_or(rest.len())),
            };
            let found = items::subscript(&value, &key.parse::<u32>().map_or_else(|_| key.into(), Value::from));
            value = found.ok_or_else(|| Error::new(format!("the value for `{{{field}}}` has no `{key}`")))?;
        }
        let malformed = || Error::new(format!("`{{{field}}}` is not a valid field of a format string"));
        if take(&mut rest, "!").is_some() {
            value = converted(&value, take(&mut rest, "sra").ok_or_else(malformed)?).into();
        }
        if take(&mut rest, ":").is_none() && !rest.is_empty() {
            return Err(malformed());
        }
        formatted(&value, &self.fill(rest, depth + 1)?)
    }

    fn argument(&mut self, name: &str) -> Result<Value> {
        let index = match name.parse::<usize>() {
            Ok(index) => {
                self.numbered = true;
                index
            }
            Err(_) if name.is_empty() => {
                self.counted += 1;
                self.counted - 1
            }
            Err(_) => {
                return self
                    .args
                    .named
                    .get(name)
                    .cloned()
                    .ok_or_else(|| Error::new(format!("no value is named '{name}'")));
            }
        };
        if self.numbered && self.counted > 0 {
            return Err(Error::new("a format string cannot mix `{}` with numbered fields"));
        }
        let value = self.args.positional.get(index).cloned();
        value.ok_or_else(|| Error::new(format!("Replacement index {index} out of range for positional args tuple")))
    }
}

fn closing_brace(text: &str) -> Option<usize> {
    let mut open = 1;
    text.bytes().position(|byte| {
        open += i32::from(byte == b'{') - i32::from(byte == b'}');
        open == 0
    })
}

/// Python's `format(value, spec)`.
fn formatted(value: &Value, spec: &str) -> Result<String> {
    match value {
        _ if spec.is_empty() => return Ok(value.to_string()),
        Value::Time(time) => return times::strftime(time, spec),
        _ => {}
    }
    let unfit = || Error::new(format!("the format `{spec}` does not apply to a value of type {}", value.type_name()));
    let (layout, kind) = parse_spec(spec, value.as_str().is_some())?.ok_or_else(unfit)?;
    let is_for_text =
        layout.sign.is_none() && !layout.alternate && layout.grouping.is_none() && layout.align != Some('=');
    match (value, value.to_big(), kind) {
        (Value::Str(text), _, None | Some('s')) if is_for_text => Ok(layout.text(text)),
        (_, Some(code), Some('c')) => layout.character(&code),
        (_, Some(_), Some('b' | 'o' | 'x' | 'X')) if layout.grouping == Some(',') => Err(unfit()),
        (_, Some(number), None | Some('b' | 'd' | 'n' | 'o' | 'x' | 'X')) => match layout.precision {
            None => Ok(layout.integer(&number, kind.unwrap_or('d'))),
            Some(_) => Err(unfit()),
        },
        (_, _, None | Some('e' | 'E' | 'f' | 'F' | 'g' | 'G' | 'n' | '%')) => {
            layout.float(value.number().ok_or_else(unfit)?, kind)
        }
        _ => Err(unfit()),
    }
}

fn parse_spec(mut rest: &str, for_text: bool) -> Result<Option<(Layout, Option<char>)>> {
    const ALIGNMENTS: &str = "<>^=";
    let mut layout = Layout::default();
    let mut letters = rest.chars();
    if let Some(fill) = letters.next()
        && letters.as_str().starts_with(|align| ALIGNMENTS.contains(align))
    {
        (layout.fill, rest) = (Some(fill), letters.as_str());
    }
    layout.align = take(&mut rest, ALIGNMENTS);
    layout.sign = take(&mut rest, "+- ");
    layout.alternate = take(&mut rest, "#").is_some();
    if take(&mut rest, "0").is_some() && layout.fill.is_none() {
        layout.fill = Some('0');
        layout.align = layout.align.or((!for_text).then_some('='));
    }
    layout.width = take_number(&mut rest)?.unwrap_or(0);
    layout.grouping = take(&mut rest, ",_");
    if take(&mut rest, ".").is_some() {
        let Some(precision) = take_number(&mut rest)? else { return Ok(None) };
        layout.precision = Some(precision);
    }
    let kind = take(&mut rest, "bcdeEfFgGnosxX%");
    Ok(rest.is_empty().then_some((layout, kind)))
}
