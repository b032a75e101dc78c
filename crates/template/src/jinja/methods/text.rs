//! The methods of strings.

use fleetplay_value::{Error, Result, Value};

use crate::filters::format::braces;
use crate::filters::strings::{self, is_space};
use crate::filters::{Arguments, items};
use crate::jinja::limits;

pub fn call(text: &str, name: &str, args: &Arguments) -> Result<Option<Value>> {
    if let Some(result) = without_arguments(text, name) {
        return args.none().map(|()| Some(result));
    }
    Ok(Some(match name {
        "split" | "rsplit" => split(text, args, name == "rsplit")?,
        "splitlines" => strings::lines(text, args.bind(["keepends"])?[0].truth_or(false)).into_iter().collect(),
        "strip" | "lstrip" | "rstrip" => {
            let letters = args.bind(["chars"])?[0].str()?;
            let strips = |letter| letters.map_or_else(|| is_space(letter), |letters| letters.contains(letter));
            let text = if name == "rstrip" { text } else { text.trim_start_matches(strips) };
            if name == "lstrip" { text } else { text.trim_end_matches(strips) }.into()
        }
        "removeprefix" => text.strip_prefix(args.bind(["prefix"])?[0].required_str()?).unwrap_or(text).into(),
        "removesuffix" => text.strip_suffix(args.bind(["suffix"])?[0].required_str()?).unwrap_or(text).into(),
        "startswith" | "endswith" | "find" | "rfind" | "index" | "rindex" | "count" => search(text, name, args)?,
        "partition" | "rpartition" => partition(text, args, name == "rpartition")?,
        "replace" => replace(text, args)?,
        "join" => join(text, args)?,
        "format" => braces(text, args)?.into(),
        "format_map" => {
            let named = items::mapping(args.bind(["mapping"])?[0].required()?)?.clone();
            braces(text, &Arguments { positional: Vec::new(), named })?.into()
        }
        "center" | "ljust" | "rjust" | "zfill" => pad(text, name, args)?.into(),
        "expandtabs" => expand_tabs(text, args.bind(["tabsize"])?[0].int_or(8)?)?.into(),
        // Bytes and text are one type here.
        "encode" | "decode" => match args.bind(["encoding", "errors"])?[0].str_or("utf-8")?.to_lowercase().as_str() {
            "utf-8" | "utf8" | "utf_8" => text.into(),
            "ascii" | "latin-1" | "latin1" | "iso-8859-1" if text.is_ascii() => text.into(),
            other => return Err(Error::new(format!("the encoding `{other}` is not supported for this text"))),
        },
        _ => return Ok(None),
    }))
}

fn without_arguments(text: &str, name: &str) -> Option<Value> {
    let all = |test: fn(char) -> bool| !text.is_empty() && text.chars().all(test);
    Some(match name {
        "lower" => text.to_lowercase().into(),
        "casefold" => text.to_uppercase().to_lowercase().into(),
        "upper" => text.to_uppercase().into(),
        "capitalize" => strings::capitalize(text).into(),
        "title" => title(text).into(),
        "swapcase" => text.chars().map(|letter| recased(letter, letter.is_lowercase())).collect::<String>().into(),
        "isalnum" => all(char::is_alphanumeric).into(),
        "isalpha" => all(char::is_alphabetic).into(),
        "isdecimal" | "isdigit" => all(|letter| letter.is_ascii_digit()).into(),
        "isnumeric" => all(char::is_numeric).into(),
        "isspace" => all(is_space).into(),
        "isascii" => text.is_ascii().into(),
        "isprintable" => text.chars().all(|letter| letter == ' ' || !(letter.is_control() || is_space(letter))).into(),
        "isidentifier" => (all(|x| x == '_' || x.is_alphanumeric()) && !text.starts_with(char::is_numeric)).into(),
        "islower" => is_lower(text).into(),
        "isupper" => is_upper(text).into(),
        "istitle" => (text.contains(char::is_uppercase) && title(text) == text).into(),
        _ => return None,
    })
}

pub fn is_lower(text: &str) -> bool {
    text.contains(char::is_lowercase) && !text.contains(char::is_uppercase)
}

pub fn is_upper(text: &str) -> bool {
    text.contains(char::is_uppercase) && !text.contains(char::is_lowercase)
}

fn recased(letter: char, to_upper: bool) -> String {
    if to_upper { letter.to_uppercase().collect() } else { letter.to_lowercase().collect() }
}

/// Unlike in the filter of this name, a word starts after anything that has no case.
fn title(text: &str) -> String {
    let follows_letter = std::iter::once(false).chain(text.chars().map(|x| x.is_lowercase() || x.is_uppercase()));
    text.chars().zip(follows_letter).map(|(letter, follows_letter)| recased(letter, !follows_letter)).collect()
}

fn split(text: &str, args: &Arguments, from_right: bool) -> Result<Value> {
    let [separator, most] = args.bind(["sep", "maxsplit"])?;
    let (separator, most) = (separator.str()?, most.int_or(-1)?);
    if !from_right {
        return Ok(strings::split(text, separator, most)?.into_iter().collect());
    }
    let reversed = |text: &str| text.chars().rev().collect::<String>();
    let (text, separator) = (reversed(text), separator.map(reversed));
    Ok(strings::split(&text, separator.as_deref(), most)?.into_iter().rev().map(reversed).collect())
}

fn search(text: &str, name: &str, args: &Arguments) -> Result<Value> {
    let [wanted, start, end] = args.bind(["sub", "start", "end"])?;
    let offset = |index: i64| match usize::try_from(index) {
        Ok(index) => strings::head(text, index).len(),
        Err(_) => text.char_indices().rev().nth(!index as usize).map_or(0, |(at, _)| at),
    };
    let start = start.int()?.map_or(0, offset);
    let window = text.get(start..end.int()?.map_or(text.len(), offset)).unwrap_or_default();
    let found = match name {
        "startswith" | "endswith" => {
            let fits =
                |part: &str| if name == "startswith" { window.starts_with(part) } else { window.ends_with(part) };
            let parts = wanted.required()?.as_list().unwrap_or(std::slice::from_ref(wanted.required()?));
            let parts: Option<Vec<&str>> = parts.iter().map(Value::as_str).collect();
            return Ok(parts.ok_or_else(|| wanted.wrong("a string or a tuple of them"))?.into_iter().any(fits).into());
        }
        "count" => return Ok(window.matches(wanted.required_str()?).count().into()),
        "find" | "index" => window.find(wanted.required_str()?),
        _ => window.rfind(wanted.required_str()?),
    };
    match found {
        Some(at) => Ok(text[..start + at].chars().count().into()),
        None if name.ends_with("find") => Ok(Value::Int(-1)),
        None => Err(Error::new("substring not found")),
    }
}

fn partition(text: &str, args: &Arguments, from_right: bool) -> Result<Value> {
    let separator = args.bind(["sep"])?[0].required_str()?;
    let parts = match if from_right { text.rsplit_once(separator) } else { text.split_once(separator) } {
        _ if separator.is_empty() => return Err(Error::new("empty separator")),
        Some((before, after)) => [before, separator, after],
        None if from_right => ["", "", text],
        None => [text, "", ""],
    };
    Ok(parts.into_iter().collect())
}

fn replace(text: &str, args: &Arguments) -> Result<Value> {
    let [old, new, most] = args.bind(["old", "new", "count"])?;
    let (old, new, most) =
        (old.required_str()?, new.required_str()?, most.int_or(-1)?.try_into().unwrap_or(usize::MAX));
    limits::allow_text(text.len() + text.matches(old).take(most).count().saturating_mul(new.len()))?;
    Ok(text.replacen(old, new, most).into())
}

fn join(separator: &str, args: &Arguments) -> Result<Value> {
    let items = items::iterate(args.bind(["iterable"])?[0].required()?)?;
    let parts: Vec<&str> = items.iter().map(strings::required).collect::<Result<_>>()?;
    limits::allow_text(parts.iter().map(|part| part.len() + separator.len()).sum())?;
    Ok(parts.join(separator).into())
}

fn pad(text: &str, name: &str, args: &Arguments) -> Result<String> {
    let [width, fill] = args.bind(["width", "fillchar"])?;
    let width = width.int()?.ok_or_else(|| width.wrong("an integer"))?.try_into().unwrap_or(0);
    let fill = fill.str_or(" ")?.parse().map_err(|_| fill.wrong("exactly one character"))?;
    limits::allow_text(width)?;
    let missing = width.saturating_sub(text.chars().count());
    Ok(match name {
        "center" => strings::center(text, width, fill),
        "ljust" => strings::padded(text, 0, missing, fill),
        "rjust" => strings::padded(text, missing, 0, fill),
        _ => {
            let (sign, digits) = text.split_at(usize::from(text.starts_with(['+', '-'])));
            format!("{sign}{}", strings::padded(digits, missing, 0, '0'))
        }
    })
}

fn expand_tabs(text: &str, size: i64) -> Result<String> {
    let size = usize::try_from(size).unwrap_or(0);
    limits::allow_text(text.matches('\t').count().saturating_mul(size))?;
    let (mut result, mut column) = (String::new(), 0usize);
    for letter in text.chars() {
        let width = if letter == '\t' { column.checked_rem(size).map_or(0, |used| size - used) } else { 1 };
        result.extend(std::iter::repeat_n(if letter == '\t' { ' ' } else { letter }, width));
        column = if matches!(letter, '\n' | '\r') { 0 } else { column + width };
    }
    Ok(result)
}
