//! Times to and from text, by the directives of Python and the C library.

use fleetplay_pycompat::regex as python_regex;
use fleetplay_value::{Error, Result, Time, Value};
use jiff::civil::{Date, DateTime, ISOWeekDate, Weekday};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::{Offset, TimeZone};
use jiff::{Span, Timestamp};

use super::{Arguments, Table, numbers, regex, strings};

pub const FILTERS: Table = &[("strftime", format_timestamp), ("to_datetime", to_datetime)];

pub const WITH_DATETIME_CODES: Table = &[("strftime", format_as_datetime)];

const MONTHS: &str = "january|february|march|april|may|june|july|august|september|october|november|december";
const WEEKDAYS: &str = "monday|tuesday|wednesday|thursday|friday|saturday|sunday";

fn out_of_range(error: jiff::Error) -> Error {
    Error::new(format!("no such time: {error}"))
}

/// The moment so many seconds after 1970, or else now.
pub fn moment(seconds: Option<&Value>) -> Result<Timestamp> {
    let micros = match seconds.map(numbers::to_float) {
        None => Timestamp::now().as_microsecond(),
        Some(Some(seconds)) if seconds.is_finite() => (seconds * 1e6).round() as i64,
        Some(_) => return Err(Error::new(format!("Invalid value for epoch value ({})", Value::from(seconds)))),
    };
    Timestamp::from_microsecond(micros).map_err(out_of_range)
}

fn format_as_datetime(input: &Value, args: &Arguments) -> Result<Value> {
    let [second, utc] = args.bind(["second", "utc"])?;
    let offset = utc.truth_or(false).then_some(Offset::UTC);
    let civil = offset.map_or_else(TimeZone::system, TimeZone::fixed).to_datetime(moment(second.value())?);
    strftime(&Time::DateTime(civil, offset), strings::required(input)?).map(Value::from)
}

fn format_timestamp(input: &Value, args: &Arguments) -> Result<Value> {
    let [second, utc] = args.bind(["second", "utc"])?;
    let moment = moment(second.value())?;
    let utc = utc.truth_or(false);
    let zoned = moment.to_zoned_datetime(if utc { TimeZone::UTC } else { TimeZone::system() });
    let own = |letter| match letter {
        'f' => Some("%f".to_owned()),
        'Z' if utc => Some("GMT".to_owned()),
        _ => None,
    };
    Ok(fill(strings::required(input)?, &BrokenDownTime::from(&zoned), own).into())
}

/// `datetime.strftime`
pub fn strftime(time: &Time, format: &str) -> Result<String> {
    let (time, offset) = match *time {
        Time::Date(date) => (date.into(), None),
        Time::DateTime(time, offset) => (time, offset),
        Time::Delta(_) => return Err(Error::new("a timedelta cannot be formatted as a time")),
    };
    let zoned = time.to_zoned_datetime(offset.map_or_else(TimeZone::system, TimeZone::fixed)).map_err(out_of_range)?;
    let own = |letter| match (letter, offset) {
        ('f', _) => Some(format!("{:06}", time.subsec_nanosecond() / 1000)),
        ('z' | 'Z', None) => Some(String::new()),
        ('Z', Some(Offset::UTC)) => Some("UTC".to_owned()),
        ('Z', Some(_)) => Some(zoned.strftime("UTC%:z").to_string()),
        _ => None,
    };
    Ok(fill(format, &BrokenDownTime::from(&zoned), own))
}

/// The C locale's forms of a whole date or time.
fn spelled_out(letter: char) -> Option<&'static str> {
    match letter {
        'c' => Some("%a %b %e %H:%M:%S %Y"),
        'x' => Some("%m/%d/%y"),
        'X' => Some("%H:%M:%S"),
        'r' => Some("%I:%M:%S %p"),
        _ => None,
    }
}

/// As in the C library, a directive that means nothing stays as it is.
fn fill(format: &str, time: &BrokenDownTime, own: impl Fn(char) -> Option<String>) -> String {
    let (mut text, mut rest) = (String::new(), format);
    while let Some(start) = rest.find('%') {
        let after_flags =
            rest[start + 1..].trim_start_matches(|flag: char| flag.is_ascii_digit() || "-_^#EO".contains(flag));
        let Some(letter) = after_flags.chars().next() else { break };
        let end = rest.len() - after_flags.len() + letter.len_utf8();
        let directive = &rest[start..end];
        let filled = own(letter).or_else(|| match letter {
            'y' => time.year().map(|year| format!("{:02}", year % 100)),
            'N' | 'Q' | 'q' | ':' | '.' => None,
            _ => time.to_string(spelled_out(letter).unwrap_or(&directive.replace(['E', 'O'], ""))).ok(),
        });
        text.extend([&rest[..start], filled.as_deref().unwrap_or(directive)]);
        rest = &rest[end..];
    }
    text + rest
}

fn to_datetime(input: &Value, args: &Arguments) -> Result<Value> {
    let [format] = args.bind(["format"])?;
    strptime(strings::required(input)?, format.str_or("%Y-%m-%d %H:%M:%S")?).map(Value::from)
}

/// `datetime.strptime`
pub fn strptime(text: &str, format: &str) -> Result<Time> {
    let regex = regex::compiled(&format!(r"\A{}\Z", pattern(format)?), true, false)?;
    let found = python_regex::search(&regex, text).map_err(Error::new)?;
    let found = found.ok_or_else(|| Error::new(format!("time data '{text}' does not match format '{format}'")))?;
    let field = |name: &str| found.name(name).map(|field| field.as_str().trim());
    let number = |name: &str| field(name)?.parse::<i16>().ok();
    let place = |names: &str, field: &str| {
        names.split('|').position(|name| name.starts_with(&field.to_lowercase())).map(|index| index as i16 + 1)
    };

    let year = number("Y").or(number("y").map(|year| year + if year < 69 { 2000 } else { 1900 })).unwrap_or(1900);
    let month = number("m").or_else(|| place(MONTHS, field("b").or(field("B"))?)).unwrap_or(1);
    let weekday = number("u").or(number("w")).or_else(|| place(WEEKDAYS, field("a").or(field("A"))?));
    let weekday = weekday.and_then(|day| Weekday::from_sunday_zero_offset(day as i8 % 7).ok());
    let new_year = Date::new(year, 1, 1).map_err(out_of_range)?;
    let after = |days: i16| new_year.checked_add(Span::new().days(days));
    let in_week = |week: i16, day: Weekday, first: Weekday| match week {
        0 => after(i16::from(day.since(first) - new_year.weekday().since(first))),
        _ => after(i16::from(first.since(new_year.weekday()) + day.since(first)) + (week - 1) * 7),
    };
    let date = match (number("j"), number("U"), number("W"), number("G").zip(number("V")), weekday) {
        (Some(day), ..) => after(day - 1),
        (_, Some(week), _, _, Some(day)) => in_week(week, day, Weekday::Sunday),
        (_, _, Some(week), _, Some(day)) => in_week(week, day, Weekday::Monday),
        (_, _, _, Some((year, week)), Some(day)) => ISOWeekDate::new(year, week as i8, day).map(ISOWeekDate::date),
        _ => Date::new(year, month as i8, number("d").unwrap_or(1) as i8),
    };

    let noon = if field("p").is_some_and(|half| half.eq_ignore_ascii_case("pm")) { 12 } else { 0 };
    let hour = number("H").or(number("I").map(|hour| hour % 12 + noon));
    let [hour, minute, second] = [hour, number("M"), number("S")].map(|part| part.unwrap_or(0) as i8);
    let nanoseconds = field("f").and_then(|digits| format!("{digits:0<9}").parse().ok()).unwrap_or(0);
    let time = jiff::civil::Time::new(hour, minute, second, nanoseconds).map_err(out_of_range)?;
    let offset = field("z").map(offset).transpose()?;
    Ok(Time::DateTime(DateTime::from_parts(date.map_err(out_of_range)?, time), offset))
}

fn offset(text: &str) -> Result<Offset> {
    let digits = text[1..].replace(':', "");
    let part = |at: usize| digits.get(at..at + 2).and_then(|part| part.parse::<i32>().ok()).unwrap_or(0);
    let seconds = part(0) * 3600 + part(2) * 60 + part(4);
    Offset::from_seconds(if text.starts_with('-') { -seconds } else { seconds }).map_err(out_of_range)
}

/// A regular expression with a group for each directive, named by its letter.
fn pattern(format: &str) -> Result<String> {
    let abbreviated = |names: &str| names.split('|').map(|name| &name[..3]).collect::<Vec<_>>().join("|");
    let mut pattern = String::new();
    let mut letters = format.chars().peekable();
    while let Some(letter) = letters.next() {
        if letter.is_whitespace() {
            while letters.next_if(|next| next.is_whitespace()).is_some() {}
            pattern.push_str(r"\s+");
            continue;
        }
        if letter != '%' || letters.next_if_eq(&'%').is_some() {
            pattern.push_str(&python_regex::escape(&letter.to_string()));
            continue;
        }
        let directive = letters.next().unwrap_or(' ');
        let shape = match directive {
            'c' | 'x' | 'X' => &self::pattern(&spelled_out(directive).unwrap_or_default().replace("%e", "%d"))?,
            'Y' | 'G' => "[0-9]{4}",
            'y' => "[0-9]{2}",
            'm' | 'I' => "1[0-2]|0?[1-9]",
            'd' => "3[01]|[12][0-9]|[0 ]?[1-9]",
            'j' => "36[0-6]|3[0-5][0-9]|[012]?[0-9]?[0-9]",
            'H' => "2[0-3]|[01]?[0-9]",
            'M' | 'S' => "[0-5]?[0-9]",
            'f' => "[0-9]{1,6}",
            'U' | 'W' | 'V' => "5[0-3]|[0-4]?[0-9]",
            'w' => "[0-6]",
            'u' => "[1-7]",
            'p' => "am|pm",
            'B' => MONTHS,
            'b' => &abbreviated(MONTHS),
            'A' => WEEKDAYS,
            'a' => &abbreviated(WEEKDAYS),
            'z' => "[+-][0-9]{2}(?::?[0-5][0-9]){1,2}|Z",
            'Z' => &format!("utc|gmt|{}", python_regex::escape(&jiff::ZonedDateTime::now().strftime("%Z").to_string())),
            _ => return Err(Error::new(format!("'{directive}' is a bad directive in format '{format}'"))),
        };
        pattern.push_str(&format!("(?P<{directive}>{shape})"));
    }
    Ok(pattern)
}
