//! Python's arithmetic and comparisons.

use std::cmp::Ordering;

use fleetplay_value::{Error, Result, Time, Value};
use jiff::SignedDuration;
use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive, Zero};

use super::frame::Frame;
use super::item::Item;
use super::{growth, limits};
use crate::filters::format::percent;

/// Python refuses to print integers of a quarter of this size.
const MAX_INTEGER_BITS: u64 = 1 << 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
    Concat,
}

#[derive(Clone, Copy)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    NotIn,
}

impl Arithmetic {
    pub fn apply(self, frame: &Frame, left: &Item, right: &Item) -> Result<Item> {
        let (left, right) = (left.defined()?, right.defined()?);
        let count = |item: &Item| super::args::integer(Some(item)).ok().flatten();
        let is_sequence = |item: &Item| item.is_list() || item.as_str().is_some();
        let result = match (self, left.as_str(), right.as_str()) {
            (Self::Add | Self::Concat, Some(left), Some(right)) => Some(join(left, right)?),
            (Self::Concat, ..) => Some(join(&frame.text(left)?, &frame.text(right)?)?),
            (Self::Remainder, Some(template), _) => Some(Item::of(format(frame, template, right)?)),
            (Self::Add, ..) if left.is_list() && right.is_list() => {
                let count = left.len().unwrap_or(0) + right.len().unwrap_or(0);
                if let Some(joined) = growth::joined(frame, left, right) {
                    return limits::check_items(count).and(limits::charge(right.len().unwrap_or(0))).map(|()| joined);
                }
                limits::allow_items(count)?;
                let mut items = frame.unforced(left)?;
                items.extend(frame.unforced(right)?);
                Some(sequence_like(frame, left, items)?)
            }
            (Self::Multiply, ..) if is_sequence(left) => count(right).map(|n| repeat(frame, left, n)).transpose()?,
            (Self::Multiply, ..) if is_sequence(right) => count(left).map(|n| repeat(frame, right, n)).transpose()?,
            _ => match left.as_data().zip(right.as_data()) {
                Some((left, right)) => self.on_scalars(left, right)?.map(Item::Data),
                None => None,
            },
        };
        result.ok_or_else(|| self.unsupported(left, right))
    }

    fn unsupported(self, left: &Item, right: &Item) -> Error {
        let symbol = ["+", "-", "*", "/", "//", "%", "**", "~"][self as usize];
        let (a, b) = (left.type_name(), right.type_name());
        let error = Error::new(format!("unsupported operand type(s) for {symbol}: '{a}' and '{b}'"));
        match [a, b] {
            ["str", "int" | "float"] | ["int" | "float", "str"] => {
                error.with_hint("`| int` makes a number of text, and `~` joins anything as text")
            }
            _ => error,
        }
    }

    fn on_scalars(self, left: &Value, right: &Value) -> Result<Option<Value>> {
        if let (Value::Int(a), Value::Int(b)) = (left, right)
            && let Some(result) = self.on_small(*a, *b)
        {
            return Ok(Some(result.into()));
        }
        let (Some(x), Some(y)) = (left.number(), right.number()) else { return self.on_times(left, right) };
        if y == 0.0 && matches!(self, Self::Divide | Self::FloorDivide | Self::Remainder) {
            return Err(Error::new("division by zero"));
        }
        match left.to_big().zip(right.to_big()) {
            Some((a, b)) if self != Self::Divide && !(self == Self::Power && b.is_negative()) => self.on_big(a, b),
            _ => self.on_floats(x, y),
        }
        .map(Some)
    }

    fn on_small(self, a: i64, b: i64) -> Option<i64> {
        match self {
            Self::Add => a.checked_add(b),
            Self::Subtract => a.checked_sub(b),
            Self::Multiply => a.checked_mul(b),
            Self::FloorDivide if b > 0 => Some(a.div_euclid(b)),
            Self::Remainder if b > 0 => Some(a.rem_euclid(b)),
            _ => None,
        }
    }

    fn on_big(self, a: BigInt, b: BigInt) -> Result<Value> {
        let too_large = || Error::new(format!("an integer of more than {MAX_INTEGER_BITS} bits is over the limit"));
        let remainder = || (&a % &b + &b) % &b;
        let result = match self {
            Self::Add => &a + &b,
            Self::Subtract => &a - &b,
            Self::Multiply => &a * &b,
            Self::FloorDivide => (&a - remainder()) / &b,
            Self::Remainder => remainder(),
            _ => {
                let fits = |power: &u32| a.bits().saturating_sub(1) * u64::from(*power) <= MAX_INTEGER_BITS;
                a.pow(b.to_u32().filter(fits).ok_or_else(too_large)?)
            }
        };
        limits::charge(result.bits() as usize / 8)?;
        if result.bits() > MAX_INTEGER_BITS { Err(too_large()) } else { Ok(result.into()) }
    }

    fn on_floats(self, x: f64, y: f64) -> Result<Value> {
        let remainder = || match x % y {
            rest if rest.is_zero() => 0f64.copysign(y),
            rest if (rest < 0.0) != (y < 0.0) => rest + y,
            rest => rest,
        };
        Ok(Value::Float(match self {
            Self::Add => x + y,
            Self::Subtract => x - y,
            Self::Multiply => x * y,
            Self::Divide => x / y,
            Self::FloorDivide => ((x - remainder()) / y).round(),
            Self::Remainder => remainder(),
            _ if x.is_finite() && y.is_finite() && !x.powf(y).is_finite() => {
                return Err(Error::new(format!("{x} ** {y} has no result that is a real number in range")));
            }
            _ => x.powf(y),
        }))
    }

    fn on_times(self, left: &Value, right: &Value) -> Result<Option<Value>> {
        let time = |value: &Value| if let Value::Time(time) = value { Some(**time) } else { None };
        let seconds = |seconds: f64| SignedDuration::try_from_secs_f64(seconds).ok().map(Time::Delta);
        let result = match (self, time(left), time(right)) {
            (Self::Add, Some(time), Some(Time::Delta(by))) | (Self::Add, Some(Time::Delta(by)), Some(time)) => {
                shifted(time, by)
            }
            (Self::Subtract, Some(time), Some(Time::Delta(by))) => by.checked_neg().and_then(|by| shifted(time, by)),
            (Self::Subtract, Some(later), Some(earlier)) => later.since(&earlier).map(Time::Delta),
            (Self::Divide, Some(Time::Delta(a)), Some(Time::Delta(b))) => {
                return self.on_scalars(&a.as_secs_f64().into(), &b.as_secs_f64().into());
            }
            (Self::Multiply | Self::Divide, Some(Time::Delta(delta)), None) => {
                self.on_scalars(&delta.as_secs_f64().into(), right)?.and_then(|total| seconds(total.number()?))
            }
            (Self::Multiply, None, Some(Time::Delta(_))) => return self.on_times(right, left),
            _ => None,
        };
        Ok(result.map(Value::from))
    }
}

fn shifted(time: Time, by: SignedDuration) -> Option<Time> {
    match time {
        Time::Date(date) => date.checked_add(by).ok().map(Time::Date),
        Time::DateTime(time, offset) => time.checked_add(by).ok().map(|time| Time::DateTime(time, offset)),
        Time::Delta(delta) => delta.checked_add(by).map(Time::Delta),
    }
}

fn join(left: &str, right: &str) -> Result<Item> {
    limits::allow_text(left.len() + right.len())?;
    Ok(Item::of([left, right].concat()))
}

fn sequence_like(frame: &Frame, model: &Item, items: Vec<Item>) -> Result<Item> {
    match model {
        Item::Tuple(_) => items.into_iter().map(|item| frame.force(item)).collect::<Result<_>>().map(Item::Tuple),
        _ => Ok(frame.list(items)),
    }
}

fn repeat(frame: &Frame, sequence: &Item, times: i64) -> Result<Item> {
    let times = usize::try_from(times).unwrap_or(0);
    if let Some(text) = sequence.as_str() {
        limits::allow_text(text.len().saturating_mul(times))?;
        return Ok(Item::of(text.repeat(times)));
    }
    let items = frame.unforced(sequence)?;
    let total = items.len().saturating_mul(times);
    limits::allow_items(total)?;
    sequence_like(frame, sequence, items.iter().cycle().take(total).cloned().collect())
}

fn format(frame: &Frame, template: &str, operand: &Item) -> Result<String> {
    match (operand, frame.value(operand)?) {
        (Item::Tuple(_), values) => percent(template, &values),
        // A list is one value, but what a filter such as `zip` made was a tuple in Python.
        (_, list @ Value::List(_)) => {
            percent(template, &vec![list.clone()].into()).or_else(|_| percent(template, &list))
        }
        (_, value) => percent(template, &value),
    }
}

pub fn negate(item: &Item) -> Result<Item> {
    let negated = match item.defined()?.as_data() {
        Some(Value::Float(number)) => Some(Value::Float(-number)),
        Some(value) => Arithmetic::Multiply.on_scalars(value, &Value::Int(-1))?,
        None => None,
    };
    negated.map(Item::Data).ok_or_else(|| Error::new(format!("bad operand type for unary -: '{}'", item.type_name())))
}

impl Comparison {
    pub fn holds(self, frame: &Frame, left: &Item, right: &Item) -> Result<bool> {
        let order = |sign| order(sign, &frame.value(left)?, &frame.value(right)?);
        match self {
            Self::Equal => equal(frame, left, right),
            Self::NotEqual => equal(frame, left, right).map(|equal| !equal),
            Self::Less => order("<").map(Ordering::is_lt),
            Self::LessOrEqual => order("<=").map(Ordering::is_le),
            Self::Greater => order(">").map(Ordering::is_gt),
            Self::GreaterOrEqual => order(">=").map(Ordering::is_ge),
            Self::In => contains(frame, right, left),
            Self::NotIn => contains(frame, right, left).map(|found| !found),
        }
    }
}

fn order(sign: &str, left: &Value, right: &Value) -> Result<Ordering> {
    let has_text = || [left, right].iter().any(|side| side.as_items().iter().any(|item| item.as_str().is_some()));
    left.compare_for(sign, right).map_err(|error| match has_text() {
        true => error.with_hint("`| int` makes a number of text, and the `version` test compares versions"),
        false => error,
    })
}

pub fn equal(frame: &Frame, left: &Item, right: &Item) -> Result<bool> {
    match (left.defined()?, right.defined()?) {
        (Item::Data(left), Item::Data(right)) => Ok(left == right),
        // What tells containers apart without a look inside spares rendering them.
        _ if left.is_mapping() != right.is_mapping() || left.is_list() != right.is_list() => Ok(false),
        _ if left.len() != right.len() || left.is_defined() != right.is_defined() => Ok(false),
        _ => Ok(frame.value(left)? == frame.value(right)?),
    }
}

pub fn contains(frame: &Frame, container: &Item, wanted: &Item) -> Result<bool> {
    if let Some(text) = container.as_str() {
        return match wanted.defined()?.as_str() {
            Some(part) => Ok(text.contains(part)),
            None => {
                Err(Error::new(format!("'in <string>' requires string as left operand, not {}", wanted.type_name())))
            }
        };
    }
    if container.is_mapping() {
        return frame.has_key(container, &frame.key(wanted)?);
    }
    Ok(find(frame, container, wanted)?.is_some())
}

/// Where `wanted` first is in a list. What comes after it is not rendered.
pub fn find(frame: &Frame, list: &Item, wanted: &Item) -> Result<Option<usize>> {
    let Some(Value::List(values)) = list.outline() else {
        for (at, item) in frame.iterate(list)?.iter().enumerate() {
            if equal(frame, item, wanted)? {
                return Ok(Some(at));
            }
        }
        return Ok(None);
    };
    limits::charge(values.len())?;
    for (at, value) in values.iter().enumerate() {
        let is_equal = match (value, wanted) {
            (Value::Str(text), Item::Data(wanted)) if !super::item::is_template(text) => value == wanted,
            _ => equal(frame, &frame.force(list.child(value))?, wanted)?,
        };
        if is_equal {
            return Ok(Some(at));
        }
    }
    Ok(None)
}
