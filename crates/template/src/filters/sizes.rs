//! Counts of bytes to and from the way people write them.

use fleetplay_value::{Error, Result, Value};
use num_bigint::BigInt;
use num_traits::FromPrimitive;

use super::{Arguments, Table, numbers, strings};

pub const FILTERS: Table =
    &[("filesizeformat", filesizeformat), ("human_readable", human_readable), ("human_to_bytes", human_to_bytes)];

/// For the releases that read a size loosely.
pub const LENIENT: Table = &[("human_to_bytes", loosely_to_bytes)];

/// Each is 1024 times the one before.
const UNITS: [(char, &str); 9] = [
    ('B', ""),
    ('K', "kilo"),
    ('M', "mega"),
    ('G', "giga"),
    ('T', "tera"),
    ('P', "peta"),
    ('E', "exa"),
    ('Z', "zetta"),
    ('Y', "yotta"),
];

fn not_a_size(input: &Value) -> Error {
    Error::new(format!("failed on bad input: can't interpret {} as a size", input.repr()))
}

fn filesizeformat(input: &Value, args: &Arguments) -> Result<Value> {
    let [binary] = args.bind(["binary"])?;
    let size = numbers::to_float(input).ok_or_else(|| not_a_size(input))?;
    let (base, infix) = if binary.truth_or(false) { (1024_f64, "i") } else { (1000.0, "") };
    if size < base {
        return Ok(format!("{} Byte{}", size as i64, if size == 1.0 { "" } else { "s" }).into());
    }
    let power = (1..8).find(|power| size < base.powi(power + 1)).unwrap_or(8);
    let letter = if (power, infix) == (1, "") { 'k' } else { UNITS[power as usize].0 };
    Ok(format!("{:.1} {letter}{infix}B", base * size / base.powi(power + 1)).into())
}

fn human_readable(input: &Value, args: &Arguments) -> Result<Value> {
    let [bits, unit] = args.bind(["isbits", "unit"])?;
    let size = input.number().ok_or_else(|| not_a_size(input))?;
    let power = match unit.str()? {
        Some(unit) => UNITS.iter().position(|(letter, _)| unit.to_uppercase() == letter.to_string()),
        None => (0..UNITS.len()).rfind(|power| size >= 1024_f64.powi(*power as i32)),
    };
    let name = match (power.unwrap_or(0), bits.truth_or(false)) {
        (0, bits) => if bits { "bits" } else { "Bytes" }.to_owned(),
        (power, bits) => format!("{}{}", UNITS[power].0, if bits { 'b' } else { 'B' }),
    };
    Ok(format!("{:.2} {name}", size / 1024_f64.powi(power.unwrap_or(0) as i32)).into())
}

fn human_to_bytes(input: &Value, args: &Arguments) -> Result<Value> {
    let [default_unit, bits] = args.bind(["default_unit", "isbits"])?;
    let text = strings::of(input);
    let (digits, unit) =
        text.split_at(text.find(|letter: char| !letter.is_ascii_digit() && letter != '.').unwrap_or(text.len()));
    if digits.ends_with('.') {
        return Err(not_a_size(input));
    }
    let number: f64 = digits.parse().map_err(|_| not_a_size(input))?;
    let unit = Some(unit.trim_ascii()).filter(|unit| !unit.is_empty()).or(default_unit.str()?).unwrap_or("B");

    let (symbol, word) = if bits.truth_or(false) { ('b', "bit") } else { ('B', "byte") };
    let power = UNITS.iter().position(|(letter, prefix)| {
        let is_short =
            unit.eq_ignore_ascii_case(&letter.to_string()) || *letter != 'B' && unit == format!("{letter}{symbol}");
        is_short || unit.eq_ignore_ascii_case(&format!("{prefix}{word}"))
    });
    let hint = || format!("write a unit as `M`, `M{symbol}` or `mega{word}`");
    let power = power.ok_or_else(|| not_a_size(input).with_hint(hint()))?;
    let bytes = BigInt::from_f64((number * 1024_f64.powi(power as i32)).round_ties_even());
    Ok(bytes.ok_or_else(|| not_a_size(input))?.into())
}

/// Only the first number counts, and of its unit the first letter and whether it is of bits or of bytes.
fn loosely_to_bytes(input: &Value, args: &Arguments) -> Result<Value> {
    let [_, bits] = args.bind(["default_unit", "isbits"])?;
    let (symbol, word) = if bits.truth_or(false) { ('b', "bit") } else { ('B', "byte") };
    let text = strings::of(input);
    let text = text.trim_start();
    let (digits, rest) = text.split_at(text.find(|it: char| !it.is_ascii_digit() && it != '.').unwrap_or(text.len()));
    let unit: String = rest.trim_start().chars().take_while(char::is_ascii_alphabetic).collect();
    let is_of_the_kind = unit.chars().nth(1).is_none_or(|it| it == symbol) || unit.to_lowercase().contains(word);
    if !is_of_the_kind {
        return Err(not_a_size(input).with_hint(format!("write a unit as `M`, `M{symbol}` or `mega{word}`")));
    }
    let plain = format!("{}{}", digits.trim_end_matches('.'), unit.get(..1).unwrap_or_default());
    human_to_bytes(&plain.into(), args)
}
