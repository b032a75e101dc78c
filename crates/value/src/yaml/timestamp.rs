//! YAML 1.1's dates and times: `2024-01-31`, `2024-1-31 8:00:00.5 +1`, `2024-01-31T08:00:00Z`.

use std::ops::RangeInclusive;

use jiff::civil::{self, Date};
use jiff::tz::Offset;

use crate::value::Time;

pub fn parse(text: &str) -> Option<Time> {
    let mut rest = Cursor(text);
    let year = rest.number(4..=4)?;
    let month = rest.after("-")?.number(1..=2)?;
    let day = rest.after("-")?.number(1..=2)?;
    let date = Date::new(year as i16, month as i8, day as i8).ok()?;
    if rest.0.is_empty() {
        return (text.len() == 10).then_some(Time::Date(date));
    }
    rest.0 = rest.0.strip_prefix(['T', 't']).unwrap_or(rest.0.trim_start_matches([' ', '\t']));
    let hour = rest.number(1..=2)?;
    let minute = rest.after(":")?.number(2..=2)?;
    let second = rest.after(":")?.number(2..=2)?;
    let micros: i32 = rest.after(".").map_or(Some(0), |rest| format!("{:0<6.6}", rest.digits()).parse().ok())?;
    let time = civil::Time::new(hour as i8, minute as i8, second as i8, micros * 1000).ok()?;
    let offset = match rest.0.trim_start_matches([' ', '\t']) {
        "" => None,
        "Z" => Some(Offset::UTC),
        zone => Some(offset(zone)?),
    };
    Some(Time::DateTime(date.to_datetime(time), offset))
}

fn offset(zone: &str) -> Option<Offset> {
    let mut rest = Cursor(zone.strip_prefix(['+', '-'])?);
    let hours = rest.number(1..=2)?;
    let minutes = rest.after(":").map_or(Some(0), |rest| rest.number(2..=2))?;
    let sign = if zone.starts_with('-') { -1 } else { 1 };
    if rest.0.is_empty() { Offset::from_seconds(sign * (hours * 3600 + minutes * 60)).ok() } else { None }
}

struct Cursor<'a>(&'a str);

impl Cursor<'_> {
    fn after(&mut self, mark: &str) -> Option<&mut Self> {
        self.0 = self.0.strip_prefix(mark)?;
        Some(self)
    }

    fn digits(&mut self) -> &str {
        let digits;
        (digits, self.0) = self.0.split_at(self.0.bytes().take_while(u8::is_ascii_digit).count());
        digits
    }

    fn number(&mut self, length: RangeInclusive<usize>) -> Option<i32> {
        Some(self.digits()).filter(|digits| length.contains(&digits.len()))?.parse().ok()
    }
}
