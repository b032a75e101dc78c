//! Python's `date`, `datetime` and `timedelta`, which come from YAML timestamps, `now()` and `to_datetime`.

use std::cmp::Ordering;
use std::fmt;

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;

const MICROS_A_DAY: i128 = 86_400_000_000;

#[derive(Clone, Copy, Debug)]
pub enum Time {
    Date(Date),
    DateTime(DateTime, Option<Offset>),
    Delta(SignedDuration),
}

impl Time {
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Date(_) => "date",
            Self::DateTime(..) => "datetime",
            Self::Delta(_) => "timedelta",
        }
    }

    /// Python's `isoformat()`.
    pub fn iso(&self) -> String {
        match self {
            Self::DateTime(..) => self.to_string().replacen(' ', "T", 1),
            _ => self.to_string(),
        }
    }

    /// `self - earlier`, if the two are of one kind. A time with a zone and one without are not.
    pub fn since(&self, earlier: &Self) -> Option<SignedDuration> {
        match (self, earlier) {
            (Self::Date(a), Self::Date(b)) => Some(a.duration_since(*b)),
            (Self::DateTime(a, None), Self::DateTime(b, None)) => Some(a.duration_since(*b)),
            (Self::DateTime(a, Some(here)), Self::DateTime(b, Some(there))) => {
                Some(a.duration_since(*b) - here.duration_since(*there))
            }
            (Self::Delta(a), Self::Delta(b)) => a.checked_sub(*b),
            _ => None,
        }
    }

    pub(super) fn compare(&self, other: &Self) -> Option<Ordering> {
        self.since(other).map(|gap| gap.cmp(&SignedDuration::ZERO))
    }

    /// The `days`, `seconds` and `microseconds` of a duration, of which only the first may be negative.
    pub fn split(delta: SignedDuration) -> (i64, i64, i64) {
        let rest = delta.as_micros().rem_euclid(MICROS_A_DAY) as i64;
        (delta.as_micros().div_euclid(MICROS_A_DAY) as i64, rest / 1_000_000, rest % 1_000_000)
    }
}

/// Python's `str()`.
impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fraction = |micros: i64| if micros == 0 { String::new() } else { format!(".{micros:06}") };
        match self {
            Self::Date(date) => write!(f, "{date}"),
            Self::DateTime(time, offset) => {
                let micros = i64::from(time.subsec_nanosecond() / 1000);
                write!(f, "{}{}", time.strftime("%Y-%m-%d %H:%M:%S"), fraction(micros))?;
                let Some(offset) = offset else { return Ok(()) };
                let minutes = offset.seconds().abs() / 60;
                write!(f, "{}{:02}:{:02}", if offset.is_negative() { '-' } else { '+' }, minutes / 60, minutes % 60)
            }
            Self::Delta(delta) => {
                let (days, seconds, micros) = Self::split(*delta);
                if days != 0 {
                    write!(f, "{days} day{}, ", if days.abs() == 1 { "" } else { "s" })?;
                }
                write!(f, "{}:{:02}:{:02}{}", seconds / 3600, seconds / 60 % 60, seconds % 60, fraction(micros))
            }
        }
    }
}
