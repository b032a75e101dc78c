//! `'%-8s %03d' % values`

use fleetplay_value::{Error, Result, Value};
use num_bigint::BigInt;
use num_traits::FromPrimitive;

use super::layout::Layout;
use super::{converted, take, take_number};
use crate::filters::limits;

/// A list stands for Python's tuple of values.
pub fn percent(template: &str, values: &Value) -> Result<String> {
    let mut unused = values.as_list().unwrap_or(std::slice::from_ref(values)).iter();
    let mut next = || unused.next().ok_or_else(|| Error::new("not enough arguments for format string"));
    let (mut text, mut rest) = (String::new(), template);
    while let Some((before, after)) = rest.split_once('%') {
        text.push_str(before);
        rest = after;
        if take(&mut rest, "%").is_some() {
            text.push('%');
            continue;
        }
        let named = take(&mut rest, "(").map(|_| take_named(&mut rest, values)).transpose()?;
        let layout = take_layout(&mut rest, &mut next)?;
        let kind = rest.chars().next().ok_or_else(|| Error::new("incomplete format"))?;
        rest = &rest[kind.len_utf8()..];
        text.push_str(&field(named.map_or_else(&mut next, Ok)?, kind, layout)?);
        limits::bytes(text.len())?;
    }
    if next().is_ok() && values.as_map().is_none() {
        return Err(Error::new("not all arguments converted during string formatting"));
    }
    Ok(text + rest)
}

fn take_named<'a>(rest: &mut &str, values: &'a Value) -> Result<&'a Value> {
    let name;
    (name, *rest) = rest.split_once(')').ok_or_else(|| Error::new("incomplete format key"))?;
    let map = values.as_map().ok_or_else(|| Error::new("format requires a mapping"))?;
    map.get(name).ok_or_else(|| Error::new(format!("no value is named '{name}'")))
}

fn take_layout<'a>(rest: &mut &str, next: &mut impl FnMut() -> Result<&'a Value>) -> Result<Layout> {
    let flags: String = std::iter::from_fn(|| take(rest, "-+ #0")).collect();
    let mut size = |rest: &mut &str| match take(rest, "*").map(|_| next()).transpose()? {
        Some(Value::Int(size)) => Ok(*size),
        Some(_) => Err(Error::new("* wants int")),
        None => Ok(take_number(rest)?.unwrap_or(0) as i64),
    };
    let width = size(rest)?;
    let precision = take(rest, ".").map(|_| limits::width(size(rest)?)).transpose()?;
    take(rest, "hlL");
    let (fill, align) = match (width < 0 || flags.contains('-'), flags.contains('0')) {
        (true, _) => (' ', '<'),
        (false, true) => ('0', '='),
        (false, false) => (' ', '>'),
    };
    Ok(Layout {
        fill: Some(fill),
        align: Some(align),
        sign: ['+', ' '].into_iter().find(|sign| flags.contains(*sign)),
        alternate: flags.contains('#'),
        width: limits::width(width.saturating_abs())?,
        grouping: None,
        precision,
    })
}

fn field(value: &Value, kind: char, mut layout: Layout) -> Result<String> {
    let needs = |what| Error::new(format!("%{kind} format: {what} is required, not {}", value.type_name()));
    if "srac".contains(kind) && layout.align == Some('=') {
        (layout.fill, layout.align) = (None, Some('>'));
    }
    match kind {
        's' | 'r' | 'a' => Ok(layout.text(&converted(value, kind))),
        'c' => match value.as_str() {
            Some(letter) if letter.chars().count() == 1 => Ok(layout.text(letter)),
            _ => layout.character(&value.to_big().ok_or_else(|| needs("an integer or a character"))?),
        },
        'd' | 'i' | 'u' => {
            let number = value.to_big().or_else(|| BigInt::from_f64(value.number()?));
            Ok(layout.integer(&number.ok_or_else(|| needs("a real number"))?, kind))
        }
        'o' | 'x' | 'X' => Ok(layout.integer(&value.to_big().ok_or_else(|| needs("an integer"))?, kind)),
        'e' | 'E' | 'f' | 'F' | 'g' | 'G' => {
            layout.float(value.number().ok_or_else(|| needs("a real number"))?, Some(kind))
        }
        _ => Err(Error::new(format!("unsupported format character '{kind}'"))),
    }
}
