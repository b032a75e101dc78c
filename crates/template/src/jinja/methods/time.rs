//! The attributes and methods of dates, times and durations.

use fleetplay_value::{Error, Result, Time, Value};
use jiff::civil::{Date, DateTime};
use jiff::tz::{Offset, TimeZone};

use crate::filters::Arguments;
use crate::filters::times::{strftime, strptime};

const FIELDS: [&str; 7] = ["year", "month", "day", "hour", "minute", "second", "microsecond"];

fn fields(time: DateTime) -> [i64; 7] {
    let [month, day, hour, minute, second] =
        [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(i64::from);
    [time.year().into(), month, day, hour, minute, second, (time.subsec_nanosecond() / 1000).into()]
}

pub fn attribute(time: &Time, name: &str) -> Option<Value> {
    let at = FIELDS.iter().position(|field| *field == name);
    Some(Value::Int(match (*time, name) {
        (Time::Date(date), _) => fields(date.into())[at.filter(|at| *at < 3)?],
        (Time::DateTime(time, _), _) => fields(time)[at?],
        (Time::Delta(delta), "days") => Time::split(delta).0,
        (Time::Delta(delta), "seconds") => Time::split(delta).1,
        (Time::Delta(delta), "microseconds") => Time::split(delta).2,
        _ => return None,
    }))
}

pub fn call(time: &Time, name: &str, args: &Arguments) -> Result<Option<Value>> {
    let (civil, offset) = match *time {
        Time::Delta(delta) => return Ok((name == "total_seconds").then(|| delta.as_secs_f64().into())),
        Time::Date(date) => (date.into(), None),
        Time::DateTime(civil, offset) => (civil, offset),
    };
    let moment = || offset.map_or_else(TimeZone::system, TimeZone::fixed).to_timestamp(civil).map_err(out_of_range);
    Ok(Some(match name {
        "strftime" => strftime(time, args.bind(["format"])?[0].required_str()?)?.into(),
        "strptime" => {
            let [text, format] = args.bind(["date_string", "format"])?;
            strptime(text.required_str()?, format.required_str()?)?.into()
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
        "toordinal" => (civil.date().duration_since(Date::constant(1, 1, 1)).as_hours() / 24 + 1).into(),
        "timestamp" => (moment()?.as_microsecond() as f64 / 1e6).into(),
        "astimezone" => {
            args.none()?;
            let local: Offset = TimeZone::system().to_offset(moment()?);
            Time::DateTime(local.to_datetime(moment()?), Some(local)).into()
        }
        "replace" => match (time, replaced(civil, args)?) {
            (Time::Date(_), new) => Time::Date(new.date()).into(),
            (_, new) => Time::DateTime(new, offset).into(),
        },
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
