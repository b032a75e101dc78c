//! What an unquoted scalar means in YAML 1.1, where `yes` is true and `0644` is octal.

use num_bigint::BigInt;
use num_traits::ToPrimitive;

use super::timestamp;
use crate::value::Value;

/// Python's own limit. Longer numbers stay text.
const MAX_DIGITS: usize = 4300;

/// The value of a plain scalar, or `None` if it is a string.
pub fn resolve(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Some(true.into()),
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => Some(false.into()),
        ".nan" | ".NaN" | ".NAN" => Some(f64::NAN.into()),
        _ if !text.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-' | '.')) => None,
        _ => {
            integer(text).or_else(|| float(text).map(Value::Float)).or_else(|| timestamp::parse(text).map(Value::from))
        }
    }
}

fn without_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['-', '+']).unwrap_or(text))
}

fn is_digits(text: &str, radix: u32) -> bool {
    text.chars().all(|c| c.is_digit(radix) || c == '_')
}

fn whole(digits: &str, radix: u32) -> Option<BigInt> {
    is_digits(digits, radix).then(|| BigInt::parse_bytes(digits.replace('_', "").as_bytes(), radix))?
}

/// Decimal digits, or base 60 as in `1:30`.
fn decimal(text: &str) -> Option<BigInt> {
    let mut parts = text.split(':');
    let first = whole(parts.next().filter(|first| !first.starts_with('_'))?, 10)?;
    parts.try_fold(first, |total, part| {
        let units = whole(part, 10).filter(|units| *units < 60.into() && part.len() <= 2 && !part.contains('_'))?;
        Some(total * 60 + units)
    })
}

pub fn integer(text: &str) -> Option<Value> {
    let (negative, digits) = without_sign(text);
    let size = match digits.as_bytes() {
        _ if digits.len() > MAX_DIGITS => None,
        [b'0', b'b', ..] => whole(&digits[2..], 2),
        [b'0', b'x', ..] => whole(&digits[2..], 16),
        [b'0', ..] => whole(digits, 8),
        _ => decimal(digits),
    }?;
    Some(if negative { -size } else { size }.into())
}

pub fn float(text: &str) -> Option<f64> {
    let (negative, number) = without_sign(text);
    let sign = if negative { -1.0 } else { 1.0 };
    if matches!(number, ".inf" | ".Inf" | ".INF") {
        return Some(sign * f64::INFINITY);
    }
    let (units, rest) = number.split_once('.')?;
    if units.contains(':') {
        let fraction: f64 = is_digits(rest, 10).then(|| format!("0.{}", rest.replace('_', "")))?.parse().ok()?;
        return Some(sign * (decimal(units)?.to_f64()? + fraction));
    }
    let (fraction, exponent) = rest.split_once(['e', 'E']).unwrap_or((rest, "+0"));
    let starts_well = match units {
        "" => number == text && fraction.starts_with(|c: char| c.is_ascii_digit()),
        _ => !units.starts_with('_') && is_digits(units, 10),
    };
    let signed_exponent = exponent.starts_with(['+', '-']) && !exponent.contains('_');
    (starts_well && is_digits(fraction, 10) && signed_exponent).then(|| text.replace('_', "").parse().ok())?
}
