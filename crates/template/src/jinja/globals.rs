//! The functions that every template has.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use fleetplay_value::{Error, Result, Time, Value};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::args::{Args, integer};
use super::frame::Frame;
use super::item::{Entries, Item, Shared};
use super::{filter_cache, filters, limits, lookup};

pub struct Global(&'static str, fn(&Frame, Args) -> Result<Item>);

static GLOBALS: &[Global] = &[
    Global("lookup", lookup::lookup),
    Global("query", lookup::query),
    Global("q", lookup::query),
    Global("range", range),
    Global("dict", |frame, args| Ok(frame.dict(entries_of(frame, &args)?))),
    Global("namespace", |frame, args| Ok(Item::Namespace(Shared::new(entries_of(frame, &args)?)))),
    Global("now", now),
    Global("undef", undef),
    Global("cycler", cycler),
    Global("joiner", joiner),
    Global("lipsum", |frame, args| crate::filters::random::lipsum(&args.values(frame)?).map(Item::of)),
];

pub fn find(name: &str) -> Option<&'static Global> {
    GLOBALS.iter().find(|global| global.0 == name)
}

impl Global {
    pub fn call(&self, frame: &Frame, args: Args) -> Result<Item> {
        if !matches!(self.0, "range" | "dict" | "namespace") {
            filter_cache::note_chance();
        }
        if lookup::FUNCTIONS.contains(&self.0) {
            return self.1(frame, args);
        }
        args.require_defined()?;
        self.1(frame, args).map_err(|error| filters::naming(error, format_args!("{}()", self.0)))
    }
}

fn range(_: &Frame, args: Args) -> Result<Item> {
    let [first, second, step] = args.bind(["start", "stop", "step"])?.map(integer);
    let (start, stop, step) = match (first?, second?, step?.unwrap_or(1)) {
        (_, _, 0) => return Err(Error::new("the step cannot be zero")),
        (Some(start), Some(stop), step) => (start, stop, step),
        (Some(stop), None, step) => (0, stop, step),
        _ => return Err(Error::new("needs at least one number")),
    };
    let (start, span, step) = (i128::from(start), i128::from(stop) - i128::from(start), i128::from(step));
    let count = ((span + step - step.signum()) / step).max(0);
    limits::allow_items(usize::try_from(count).unwrap_or(usize::MAX))?;
    Ok(Item::Data((0..count).map(|at| (start + at * step) as i64).collect()))
}

/// What Python's `dict()` and `update()` make of their arguments.
pub fn entries_of(frame: &Frame, args: &Args) -> Result<Entries> {
    let mut entries = match &args.positional[..] {
        [] => Entries::default(),
        [mapping] if mapping.is_mapping() => frame.unforced_entries(mapping)?,
        [pairs] => {
            let entry = |pair: &Item| match &frame.iterate(pair)?[..] {
                [key, value] => Ok((frame.key(key)?, value.clone())),
                other => Err(Error::new(format!("needs pairs, but an item has {} parts", other.len()))),
            };
            frame.iterate(pairs)?.iter().map(entry).collect::<Result<_>>()?
        }
        many => return Err(Error::new(format!("takes at most 1 positional argument, but {} were given", many.len()))),
    };
    entries.extend(args.named.iter().map(|(name, item)| (name.into(), item.clone())));
    Ok(entries)
}

fn now(frame: &Frame, args: Args) -> Result<Item> {
    let args = args.values(frame)?;
    let [utc, format] = args.bind(["utc", "fmt"])?;
    let zone = if utc.truth_or(false) { TimeZone::UTC } else { TimeZone::system() };
    let time = clock_time(Timestamp::now(), &zone);
    match format.str()?.filter(|format| !format.is_empty()) {
        Some(format) => crate::filters::times::strftime(&time, format).map(Item::of),
        None => Ok(Item::of(time)),
    }
}

/// Python's times have microseconds, and by default no zone.
pub fn clock_time(moment: Timestamp, zone: &TimeZone) -> Time {
    let moment = Timestamp::from_microsecond(moment.as_microsecond()).unwrap_or(moment);
    Time::DateTime(zone.to_datetime(moment), None)
}

fn undef(_: &Frame, args: Args) -> Result<Item> {
    Ok(Item::undefined(match args.bind(["hint"])? {
        [None | Some(Item::Data(Value::Null))] => "Mandatory variable has not been overridden".to_owned(),
        [Some(Item::Data(Value::Str(hint)))] => hint.to_string(),
        [Some(other)] => return Err(Error::new(format!("the hint must be a string, not {}", other.type_name()))),
    }))
}

fn cycler(_: &Frame, args: Args) -> Result<Item> {
    if args.positional.is_empty() {
        return Err(Error::new("needs at least one item"));
    }
    Ok(Item::Cycler(Arc::new((args.positional, AtomicUsize::new(0)))))
}

fn joiner(frame: &Frame, args: Args) -> Result<Item> {
    let [separator] = args.bind(["sep"])?;
    let separator = separator.map_or(Ok(", ".into()), |separator| frame.value(separator))?;
    Ok(Item::Joiner(Arc::new((Item::Data(separator), AtomicBool::new(false)))))
}

pub fn join_next((separator, is_used): &(Item, AtomicBool)) -> Item {
    if is_used.swap(true, Ordering::Relaxed) { separator.clone() } else { Item::of("") }
}
