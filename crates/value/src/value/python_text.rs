//! Values as Python writes them, which is what users see in rendered text.

use std::fmt::{self, Write};

use fleetplay_pycompat::repr;

use super::{Time, Value};

/// Python's `str()`.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Str(text) | Self::Vaulted(text) => f.write_str(text),
            Self::Time(time) => write!(f, "{time}"),
            other => write_repr(other, f),
        }
    }
}

impl Value {
    /// Python's `repr()`.
    pub fn repr(&self) -> impl fmt::Display {
        fmt::from_fn(move |f| write_repr(self, f))
    }
}

fn write_repr(value: &Value, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let comma = |index: usize| if index == 0 { "" } else { ", " };
    match value {
        Value::Null => f.write_str("None"),
        Value::Omit => f.write_str("<<Omit>>"),
        Value::Undefined(_) => f.write_str("<<Undefined>>"),
        Value::NotKnownYet(_) => f.write_str("<<Not known yet>>"),
        Value::Bool(flag) => f.write_str(if *flag { "True" } else { "False" }),
        Value::Int(number) => write!(f, "{number}"),
        Value::Big(number) => write!(f, "{number}"),
        Value::Time(time) => write_time(time, f),
        Value::Float(number) => write!(f, "{}", repr::float(*number)),
        Value::Str(text) | Value::Vaulted(text) => write!(f, "{}", repr::string(text)),
        Value::List(items) => {
            f.write_char('[')?;
            for (index, item) in items.iter().enumerate() {
                write!(f, "{}{}", comma(index), item.repr())?;
            }
            f.write_char(']')
        }
        Value::Map(map) => {
            f.write_char('{')?;
            for (index, (key, item)) in map.iter().enumerate() {
                write!(f, "{}{}: {}", comma(index), key.repr(), item.repr())?;
            }
            f.write_char('}')
        }
    }
}

fn write_time(time: &Time, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    write!(f, "datetime.{}(", time.type_name())?;
    match time {
        Time::Date(date) => write!(f, "{}, {}, {}", date.year(), date.month(), date.day())?,
        Time::DateTime(time, offset) => {
            write!(f, "{}, {}, {}, {}, {}", time.year(), time.month(), time.day(), time.hour(), time.minute())?;
            match (time.second(), time.subsec_nanosecond() / 1000) {
                (0, 0) => {}
                (second, 0) => write!(f, ", {second}")?,
                (second, micros) => write!(f, ", {second}, {micros}")?,
            }
            match offset.map(|offset| offset.duration_since(jiff::tz::Offset::UTC)) {
                None => {}
                Some(gap) if gap.is_zero() => f.write_str(", tzinfo=datetime.timezone.utc")?,
                Some(gap) => write!(f, ", tzinfo=datetime.timezone({})", Value::from(Time::Delta(gap)).repr())?,
            }
        }
        Time::Delta(delta) => {
            let (days, seconds, micros) = Time::split(*delta);
            let parts = [("days", days), ("seconds", seconds), ("microseconds", micros)];
            let parts: Vec<_> =
                parts.iter().filter(|part| part.1 != 0).map(|(name, n)| format!("{name}={n}")).collect();
            f.write_str(&if parts.is_empty() { "0".to_owned() } else { parts.join(", ") })?;
        }
    }
    f.write_char(')')
}
