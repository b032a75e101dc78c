//! The attributes and methods of dates, times and durations.

use fleetplay_value::{Error, Result, Time, Value, yaml};
use jiff::Span;
use jiff::civil::{Date, DateTime};
use jiff::fmt::temporal::Pieces;
use jiff::tz::{Offset, TimeZone};

use crate::filters::Arguments;
use crate::filters::times::{self, strftime, strptime};

const FIRST_DAY: Date = Date::constant(1, 1, 1);
const FIELDS: [&str; 7] = ["year", "month", "day", "hour", "minute", "second", "microsecond"];

fn fields(time: DateTime) -> [i64; 7] {
    let [month, day, hour, minute, second] =
        [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(i64::from);
    [time.year().into(), month, day, hour, minute, second, (time.subsec_nanosecond() / 1000).into()]
}

pub fn attribute(time: &Time, name: &str) -> Option<Value> {
    let at = FIELDS.iter().position(|field| *field == name);
    Some(Value::Int(match (*time, name) {
        (Time::DateTime(_, offset), "tzinfo") => return Some(zone_name(offset)),
        (Time::Date(date), _) => fields(date.into())[at.filter(|at| *at < 3)?],
        (Time::DateTime(time, _), _) => fields(time)[at?],
        (Time::Delta(delta), "days") => Time::split(delta).0,
        (Time::Delta(delta), "seconds") => Time::split(delta).1,
        (Time::Delta(delta), "microseconds") => Time::split(delta).2,
        _ => return None,
    }))
}

/// A zone is its name, which is also what Python prints for one.
fn zone_name(offset: Option<Offset>) -> Value {
    offset.and_then(|offset| strftime(&Time::DateTime(DateTime::ZERO, Some(offset)), "%Z").ok()).into()
}

fn zone_named(name: &Value) -> Result<Option<Offset>> {
    let offset =
        name.as_str().and_then(|name| name.strip_prefix("UTC")).and_then(|hours| {
            match yaml::parse_timestamp(&format!("2000-01-01T00:00:00{}", if hours.is_empty() { "Z" } else { hours }))?
            {
                Time::DateTime(_, offset) => offset,
                _ => None,
            }
        });
    match offset {
        None if !name.is_null() => Err(Error::new(format!("{} is not the `tzinfo` of a time", name.repr()))),
        _ => Ok(offset),
    }
}

/// The place of a name in the tuple that `isocalendar` or `timetuple` gives, which their lengths tell apart.
pub fn tuple_field(length: usize, name: &str) -> Option<usize> {
    const OF_TIMETUPLE: &[&str] =
        &["tm_year", "tm_mon", "tm_mday", "tm_hour", "tm_min", "tm_sec", "tm_wday", "tm_yday", "tm_isdst"];
    let names = [&["year", "week", "weekday"][..], OF_TIMETUPLE].into_iter().find(|names| names.len() == length)?;
    names.iter().position(|field| *field == name)
}

/// The methods of the class, which templates reach through any date or time, as in `now().fromtimestamp(0)`.
fn construct(name: &str, args: &Arguments) -> Result<Option<Time>> {
    let in_zone = |seconds: Option<&Value>, zone: Option<&Value>| {
        let offset = zone_named(zone.unwrap_or(&Value::Null))?;
        let civil = offset.map_or_else(TimeZone::system, TimeZone::fixed).to_datetime(times::moment(seconds)?);
        Ok::<_, Error>(Time::DateTime(civil, offset))
    };
    let in_utc = |seconds| times::moment(seconds).map(|moment| Time::DateTime(Offset::UTC.to_datetime(moment), None));
    Ok(Some(match name {
        "strptime" => {
            let [text, format] = args.bind(["date_string", "format"])?;
            strptime(text.required_str()?, format.required_str()?)?
        }
        "fromisoformat" => from_iso_format(args.bind(["date_string"])?[0].required_str()?)?,
        "fromtimestamp" => {
            let [seconds, zone] = args.bind(["timestamp", "tz"])?;
            in_zone(Some(seconds.required()?), zone.value())?
        }
        "now" | "today" => in_zone(None, args.bind(["tz"])?[0].value())?,
        "utcfromtimestamp" => in_utc(Some(args.bind(["timestamp"])?[0].required()?))?,
        "utcnow" => args.none().and_then(|()| in_utc(None))?,
        "fromordinal" => {
            let days = Span::new().try_days(args.bind(["ordinal"])?[0].int_or(0)?.saturating_sub(1));
            let date = days.and_then(|days| FIRST_DAY.checked_add(days)).map_err(out_of_range)?;
            Time::DateTime(date.into(), None)
        }
        _ => return Ok(None),
    }))
}

fn from_iso_format(text: &str) -> Result<Time> {
    let pieces = Pieces::parse(text).map_err(|_| Error::new(format!("Invalid isoformat string: '{text}'")))?;
    let clock = pieces.time().unwrap_or_default();
    Ok(Time::DateTime(pieces.date().to_datetime(clock), pieces.to_numeric_offset()))
}

pub fn call(time: &Time, name: &str, args: &Arguments) -> Result<Option<Value>> {
    let (civil, offset) = match *time {
        Time::Delta(delta) => return Ok((name == "total_seconds").then(|| delta.as_secs_f64().into())),
        Time::Date(date) => (date.into(), None),
        Time::DateTime(civil, offset) => (civil, offset),
    };
    match (construct(name, args)?, time) {
        (Some(Time::DateTime(made, _)), Time::Date(_)) => return Ok(Some(Time::Date(made.date()).into())),
        (Some(made), _) => return Ok(Some(made.into())),
        (None, _) => {}
    }
    let moment = || offset.map_or_else(TimeZone::system, TimeZone::fixed).to_timestamp(civil).map_err(out_of_range);
    Ok(Some(match name {
        "strftime" => strftime(time, args.bind(["format"])?[0].required_str()?)?.into(),
        "tzname" => zone_name(offset),
        "utcoffset" => offset.map(|offset| Time::Delta(offset.duration_since(Offset::UTC))).into(),
        "time" => Time::DateTime(civil, None).iso().rsplit('T').next().into(),
        "timetuple" => {
            let days = [civil.weekday().to_monday_zero_offset().into(), civil.day_of_year().into(), -1];
            fields(civil)[..6].iter().copied().chain(days).collect()
        }
        "isoformat" => iso_format(time, args)?.into(),
        "ctime" => strftime(time, "%a %b %e %H:%M:%S %Y")?.into(),
        "date" => Time::Date(civil.date()).into(),
        "weekday" => i64::from(civil.weekday().to_monday_zero_offset()).into(),
        "isoweekday" => i64::from(civil.weekday().to_monday_one_offset()).into(),
        "isocalendar" => {
            let week = civil.date().iso_week_date();
            [week.year(), week.week().into(), week.weekday().to_monday_one_offset().into()]
                .map(i64::from)
                .into_iter()
                .collect()
        }
        "toordinal" => (civil.date().duration_since(FIRST_DAY).as_hours() / 24 + 1).into(),
        "timestamp" => (moment()?.as_microsecond() as f64 / 1e6).into(),
        "astimezone" => {
            let stated = zone_named(args.bind(["tz"])?[0].value().unwrap_or(&Value::Null))?;
            let zone = stated.unwrap_or(TimeZone::system().to_offset(moment()?));
            Time::DateTime(zone.to_datetime(moment()?), Some(zone)).into()
        }
        "replace" => {
            let mut rest = Arguments { positional: args.positional.clone(), named: args.named.clone() };
            let offset = rest.named.remove("tzinfo").map_or(Ok(offset), |name| zone_named(&name))?;
            match (time, replaced(civil, &rest)?) {
                (Time::Date(_), new) => Time::Date(new.date()).into(),
                (_, new) => Time::DateTime(new, offset).into(),
            }
        }
        _ => return Ok(None),
    }))
}

fn out_of_range(error: impl ToString) -> Error {
    Error::new(error.to_string())
}

fn iso_format(time: &Time, args: &Arguments) -> Result<String> {
    let [separator, precision] = args.bind(["sep", "timespec"])?;
    let Time::DateTime(civil, _) = *time else { return Ok(time.iso()) };
    let micros = civil.subsec_nanosecond() / 1000;
    let clock = format!("{}.{micros:06}", civil.strftime("%H:%M:%S"));
    let length = match precision.str_or("auto")? {
        "hours" => 2,
        "minutes" => 5,
        "seconds" => 8,
        "auto" if micros == 0 => 8,
        "milliseconds" => 12,
        "auto" | "microseconds" => 15,
        _ => return Err(precision.wrong("the name of a unit")),
    };
    let zone = time.iso().split_off(Time::DateTime(civil, None).iso().len());
    Ok(format!("{}{}{}{zone}", civil.date(), separator.str_or("T")?, &clock[..length]))
}

fn replaced(civil: DateTime, args: &Arguments) -> Result<DateTime> {
    let mut new = fields(civil);
    for (field, argument) in new.iter_mut().zip(args.bind(FIELDS)?) {
        *field = argument.int_or(*field)?;
    }
    let small = |at: usize| i8::try_from(new[at]).map_err(out_of_range);
    let year = new[0].try_into().map_err(out_of_range)?;
    let nanos = new[6].saturating_mul(1000).try_into().map_err(out_of_range)?;
    DateTime::new(year, small(1)?, small(2)?, small(3)?, small(4)?, small(5)?, nanos).map_err(out_of_range)
}
