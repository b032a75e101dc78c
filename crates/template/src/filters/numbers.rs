//! Conversions to numbers and booleans, and arithmetic.

use fleetplay_value::{Error, Result, Time, Value};
use num_bigint::BigInt;
use num_traits::{FromPrimitive, Signed, Zero};

use super::{Arguments, Table, items, limits, strings};

pub const FILTERS: Table = &[
    ("bool", bool),
    ("int", int),
    ("float", float),
    ("abs", abs),
    ("round", round),
    ("sum", sum),
    ("log", log),
    ("pow", pow),
    ("root", root),
];

/// Python refuses longer numbers too, since reading one takes quadratic time.
const MOST_DIGITS: usize = 4300;

fn bool(input: &Value, args: &Arguments) -> Result<Value> {
    args.none()?;
    let is_yes = |text: &str| ["yes", "on", "true", "1"].iter().any(|word| text.eq_ignore_ascii_case(word));
    Ok(input.as_str().map_or_else(|| input.number() == Some(1.0), is_yes).into())
}

/// Python's `int(text, base)`. Base 0 goes by the prefix.
pub fn parse_int(text: &str, base: i64) -> Option<BigInt> {
    let text = text.trim_matches(strings::is_space);
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let stated = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => 16,
        [b'0', b'o' | b'O', ..] => 8,
        [b'0', b'b' | b'B', ..] => 2,
        _ => 0,
    };
    let (radix, digits) = match base {
        _ if stated != 0 && (base == 0 || base == stated) => {
            (stated, unsigned[2..].strip_prefix('_').unwrap_or(&unsigned[2..]))
        }
        0 if !unsigned.starts_with('0') => (10, unsigned),
        2..=36 => (base, unsigned),
        _ => return None,
    };
    let is_group = |group: &str| !group.is_empty() && group.chars().all(|digit| digit.is_digit(radix as u32));
    let is_number = digits.len() <= MOST_DIGITS && digits.split('_').all(is_group);
    let size = BigInt::parse_bytes(is_number.then_some(digits.as_bytes())?, radix as u32)?;
    Some(if text.starts_with('-') { -size } else { size })
}

/// Python's `float(value)`.
pub fn to_float(value: &Value) -> Option<f64> {
    let Some(text) = value.as_str() else { return value.number() };
    let text = text.trim_matches(strings::is_space);
    let is_digit = |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
    let groups_digits = text.match_indices('_').all(|(at, _)| is_digit(at.wrapping_sub(1)) && is_digit(at + 1));
    groups_digits.then(|| text.replace('_', "").parse().ok())?
}

fn int(input: &Value, args: &Arguments) -> Result<Value> {
    let [default, base] = args.bind(["default", "base"])?;
    let whole = match input {
        Value::Int(_) => return Ok(input.clone()),
        Value::Float(number) if number.is_infinite() => {
            return Err(Error::new("cannot convert float infinity to integer"));
        }
        Value::Str(text) => base.int_or(10).ok().and_then(|base| parse_int(text, base)),
        other => other.to_big(),
    };
    let whole = whole.or_else(|| BigInt::from_f64(to_float(input)?));
    Ok(whole.map_or_else(|| default.given().cloned().unwrap_or(Value::Int(0)), Value::from))
}

fn float(input: &Value, args: &Arguments) -> Result<Value> {
    let [default] = args.bind(["default"])?;
    Ok(to_float(input).map_or_else(|| default.given().cloned().unwrap_or(Value::Float(0.0)), Value::Float))
}

fn number(value: &Value) -> Result<f64> {
    value.number().ok_or_else(|| Error::new(format!("can only be used on numbers, not on {}", value.type_name())))
}

fn abs(input: &Value, args: &Arguments) -> Result<Value> {
    args.none()?;
    if let Value::Time(time) = input
        && let Time::Delta(delta) = **time
    {
        return Ok(Time::Delta(delta.abs()).into());
    }
    Ok(match input.to_big() {
        Some(whole) => whole.abs().into(),
        None => number(input)?.abs().into(),
    })
}

fn round(input: &Value, args: &Arguments) -> Result<Value> {
    let [precision, method] = args.bind(["precision", "method"])?;
    // A float has no digits beyond these places.
    let (value, places) = (number(input)?, precision.int_or(0)?.clamp(-400, 400) as i32);
    let scale = to_float(&format!("1e{places}").into()).unwrap_or(1.0);
    let unit = || BigInt::from(10).pow(places.unsigned_abs());
    Ok(match (method.str_or("common")?, input.to_big()) {
        ("common", Some(whole)) if places >= 0 => whole.into(),
        ("common", Some(whole)) => nearest_multiple(&whole, &unit(), false).into(),
        ("common", None) if precision.given().is_some_and(Value::is_null) => {
            BigInt::from_f64(value.round_ties_even()).into()
        }
        // Formatting rounds the exact binary value, as Python does.
        ("common", None) if places >= 0 => to_float(&format!("{value:.0$}", places as usize).into()).into(),
        ("common", None) => {
            let rounded = BigInt::from_f64(value).map(|whole| nearest_multiple(&whole, &unit(), value.fract() != 0.0));
            Value::from(rounded).number().unwrap_or(value).copysign(value).into()
        }
        ("ceil", _) => (((value * scale).ceil() + 0.0) / scale).into(),
        ("floor", _) => (((value * scale).floor() + 0.0) / scale).into(),
        _ => return Err(Error::new("method must be common, ceil or floor")),
    })
}

/// A tie goes to the even multiple, unless a fraction was cut from `whole`.
fn nearest_multiple(whole: &BigInt, unit: &BigInt, has_fraction: bool) -> BigInt {
    let (count, twice_rest) = (whole.abs() / unit, whole.abs() % unit * 2);
    let up = twice_rest > *unit || twice_rest == *unit && (has_fraction || !(&count % 2u8).is_zero());
    (count + u8::from(up)) * unit * whole.signum()
}

fn sum(input: &Value, args: &Arguments) -> Result<Value> {
    let [attribute, start] = args.bind(["attribute", "start"])?;
    let mut total = start.given().cloned().unwrap_or(Value::Int(0));
    for item in items::iterate(input)?.iter() {
        total = add(total, &items::required_attribute(item, attribute.value())?)?;
    }
    Ok(total)
}

fn add(total: Value, more: &Value) -> Result<Value> {
    match (total, more) {
        (Value::Int(total), Value::Int(more)) if total.checked_add(*more).is_some() => Ok((total + more).into()),
        (Value::List(mut total), Value::List(more)) => {
            limits::items(total.len() + more.len())?;
            std::sync::Arc::make_mut(&mut total).extend_from_slice(more);
            Ok(Value::List(total))
        }
        (total, more) => {
            let whole = total.to_big().zip(more.to_big()).map(|(total, more)| Value::from(total + more));
            let sum = whole.or_else(|| Some((total.number()? + more.number()?).into()));
            sum.ok_or_else(|| {
                Error::new(format!(
                    "unsupported operand type(s) for +: '{}' and '{}'",
                    total.type_name(),
                    more.type_name()
                ))
            })
        }
    }
}

/// Python's `math` raises an error where Rust gives an infinity or NaN.
fn in_domain(result: f64, input: f64) -> Result<Value> {
    if result.is_finite() || !input.is_finite() { Ok(result.into()) } else { Err(Error::new("math domain error")) }
}

fn log(input: &Value, args: &Arguments) -> Result<Value> {
    let [base] = args.bind(["base"])?;
    let value = number(input)?;
    let result = match base.given().map(number).transpose()? {
        None => value.ln(),
        Some(10.0) => value.log10(),
        Some(..=0.0) => f64::NAN,
        Some(base) => value.ln() / base.ln(),
    };
    in_domain(result, value)
}

fn pow(input: &Value, args: &Arguments) -> Result<Value> {
    let [exponent] = args.bind(["y"])?;
    let value = number(input)?;
    in_domain(value.powf(number(exponent.required()?)?), value)
}

fn root(input: &Value, args: &Arguments) -> Result<Value> {
    let [base] = args.bind(["base"])?;
    let value = number(input)?;
    let result = match base.given().map_or(Some(2.0), to_float).ok_or_else(|| base.wrong("a number"))? {
        2.0 => value.sqrt(),
        0.0 => f64::NAN,
        base => value.powf(1.0 / base),
    };
    in_domain(result, value)
}
