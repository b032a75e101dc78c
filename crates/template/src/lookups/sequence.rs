//! Runs of numbers, as text: `start=0 end=8 stride=2 format=web%02d`, or `0-8/2:web%02d`.

use fleetplay_context::compat::Behaviour;
use fleetplay_value::{Error, Map, Result, Value};

use super::options::{Options, split_term};
use crate::filters::{format, limits};
use crate::jinja::Scope;

const KNOWN: &[&str] = &["start", "end", "count", "stride", "format"];

pub fn run(terms: &[Value], options: &Options, scope: &Scope) -> Result<Vec<Value>> {
    if terms.is_empty() && !options.all().is_empty() {
        return numbers(options);
    }
    let mut all = Vec::new();
    for term in terms {
        let term = term.to_string();
        let mut inline = short_form(&term).map_or_else(|| long_form(&term), Ok)?;
        if scope.has(Behaviour::SequenceBases) {
            let numbers = inline.iter().filter_map(|(name, text)| Some((name.clone(), with_base(text.as_str()?)?)));
            inline.extend(numbers.collect::<Vec<_>>());
        }
        let options = options
            .with_inline(inline, KNOWN)
            .map_err(|error| error.during("unrecognized arguments to with_sequence"))?;
        all.extend(numbers(&options)?);
    }
    Ok(all)
}

fn with_base(text: &str) -> Option<i64> {
    let bases = [("0x", 16), ("0o", 8), ("0b", 2)];
    bases.into_iter().find_map(|(prefix, base)| i64::from_str_radix(text.strip_prefix(prefix)?, base).ok())
}

fn short_form(term: &str) -> Option<Map> {
    fn cut(text: &str, mark: char) -> (&str, Option<&str>) {
        text.split_once(mark).map_or((text, None), |(before, after)| (before, Some(after)))
    }
    let (numbers, format) = cut(term, ':');
    let (range, stride) = cut(numbers, '/');
    let (start, end) = range.split_once('-').map_or((None, range), |(start, end)| (Some(start), end));
    let is_number = |text: &&str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'x');
    let parts = [("start", start), ("end", Some(end)), ("stride", stride), ("format", format)];
    let fits = [start, Some(end), stride].iter().flatten().all(is_number);
    fits.then(|| parts.into_iter().filter(|(_, part)| part.is_some()).collect())
}

fn long_form(term: &str) -> Result<Map> {
    match split_term(term)? {
        (Some(free), _) => Err(Error::new(format!("unrecognized arguments to with_sequence: {free}"))),
        (None, inline) => Ok(inline),
    }
}

fn numbers(options: &Options) -> Result<Vec<Value>> {
    let int = |name| options.int(name).map(|number| number.map(i128::from));
    let (start, stride) = (int("start")?.unwrap_or(1), int("stride")?.unwrap_or(1));
    let end = match (int("end")?, int("count")?) {
        (None, None) => return Err(Error::new("must specify count or end in with_sequence")),
        (Some(_), Some(_)) => return Err(Error::new("can't specify both count and end in with_sequence")),
        (Some(end), None) => end,
        (None, Some(0)) => return Ok(Vec::new()),
        // Counting down, this overshoots by two, as Ansible does.
        (None, Some(count)) => start + count * stride - 1,
    };
    let count = match stride {
        0 => 0,
        1.. if end < start => return Err(Error::new("to count backwards make stride negative")),
        ..0 if end > start => return Err(Error::new("to count forward don't make stride negative")),
        _ => limits::items(usize::try_from((end - start) / stride + 1).ok())?,
    };
    let layout = options.text_or("format", "%d");
    if layout.matches('%').count() != 1 {
        return Err(
            Error::new(format!("bad formatting string: {layout}")).with_hint("write one field, as in `web%02d`")
        );
    }
    let number = |index| Value::from(num_bigint::BigInt::from(start + index as i128 * stride));
    (0..count).map(|index| format::percent(&layout, &number(index)).map(Value::from)).collect()
}
