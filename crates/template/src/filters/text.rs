//! Filters on strings.

use fleetplay_value::{Error, Result, Value};

use super::{Arguments, Table, format, limits, strings};

pub const FILTERS: Table = &[
    ("lower", |input, args| args.none().map(|()| strings::of(input).to_lowercase().into())),
    ("upper", |input, args| args.none().map(|()| strings::of(input).to_uppercase().into())),
    ("capitalize", |input, args| args.none().map(|()| strings::capitalize(&strings::of(input)).into())),
    ("title", title),
    ("string", string),
    ("center", center),
    ("trim", trim),
    ("replace", replace),
    ("indent", indent),
    ("split", split),
    ("truncate", truncate),
    ("wordcount", wordcount),
    ("format", format),
    ("quote", quote),
    ("comment", comment),
];

pub fn string(input: &Value, args: &Arguments) -> Result<Value> {
    args.none()?;
    Ok(input.as_text().map_or_else(|| input.to_string().into(), |text| text.inert().into()))
}

fn title(input: &Value, args: &Arguments) -> Result<Value> {
    args.none()?;
    let text = strings::of(input);
    let words = text.split_inclusive(|letter| strings::is_space(letter) || "-({[<".contains(letter));
    Ok(words.map(strings::capitalize).collect::<String>().into())
}

fn center(input: &Value, args: &Arguments) -> Result<Value> {
    let [width] = args.bind(["width"])?;
    Ok(strings::center(&strings::of(input), limits::width(width.int_or(80)?)?, ' ').into())
}

fn trim(input: &Value, args: &Arguments) -> Result<Value> {
    let [letters] = args.bind(["chars"])?;
    let letters = letters.str()?;
    let goes = |letter| letters.map_or_else(|| strings::is_space(letter), |letters| letters.contains(letter));
    Ok(strings::of(input).trim_matches(goes).into())
}

fn replace(input: &Value, args: &Arguments) -> Result<Value> {
    let [old, new, count] = args.bind(["old", "new", "count"])?;
    let (text, old, new) = (strings::of(input), strings::of(old.required()?), strings::of(new.required()?));
    let count = usize::try_from(count.int_or(-1)?).unwrap_or(usize::MAX);
    if new.len() > old.len() {
        limits::bytes(text.matches(&*old).take(count).count().checked_mul(new.len()))?;
    }
    Ok(text.replacen(&*old, &new, count).into())
}

fn indent(input: &Value, args: &Arguments) -> Result<Value> {
    let [width, first, blank] = args.bind(["width", "first", "blank"])?;
    let margin = match width.given().and_then(Value::as_str) {
        Some(margin) => margin.to_owned(),
        None => " ".repeat(limits::width(width.int_or(4)?)?),
    };
    // The added end makes a final line break count as the start of an empty line.
    let text = format!("{}\n", strings::required(input)?);
    let lines = strings::lines(&text, false);
    let mut indented = String::with_capacity(text.len() + limits::bytes(lines.len().checked_mul(margin.len()))?);
    for (number, line) in lines.into_iter().enumerate() {
        if number > 0 {
            indented.push('\n');
        }
        if if number == 0 { first.truth_or(false) } else { !line.is_empty() || blank.truth_or(false) } {
            indented.push_str(&margin);
        }
        indented.push_str(line);
    }
    Ok(indented.into())
}

fn split(input: &Value, args: &Arguments) -> Result<Value> {
    let [separator, most] = args.bind(["sep", "maxsplit"])?;
    Ok(strings::split(strings::required(input)?, separator.str()?, most.int_or(-1)?)?.into_iter().collect())
}

fn truncate(input: &Value, args: &Arguments) -> Result<Value> {
    let [length, cut_words, end, leeway] = args.bind(["length", "killwords", "end", "leeway"])?;
    let (length, end, leeway) = (length.int_or(255)?, end.str_or("...")?, leeway.int_or(5)?);
    let room = usize::try_from(length.saturating_sub(end.chars().count() as i64))
        .map_err(|_| Error::new(format!("a length of {length} leaves no room for `{end}`")))?;
    if leeway < 0 {
        return Err(Error::new("the leeway cannot be negative"));
    }
    if super::lists::count(input)? as i64 <= length.saturating_add(leeway) {
        return Ok(input.clone());
    }
    let kept = strings::head(strings::required(input)?, room);
    let kept = if cut_words.truth_or(false) { kept } else { kept.rsplit_once(' ').map_or(kept, |(words, _)| words) };
    Ok(format!("{kept}{end}").into())
}

fn wordcount(input: &Value, args: &Arguments) -> Result<Value> {
    args.none()?;
    let text = strings::of(input);
    Ok(text
        .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .filter(|word| !word.is_empty())
        .count()
        .into())
}

fn format(input: &Value, args: &Arguments) -> Result<Value> {
    let values = match (args.positional.is_empty(), args.named.is_empty()) {
        (false, false) => return Err(Error::new("takes positional or named arguments, but not both")),
        (true, false) => args.named.clone().into(),
        (_, true) => args.positional.clone().into(),
    };
    Ok(format::percent(&strings::of(input), &values)?.into())
}

fn quote(input: &Value, args: &Arguments) -> Result<Value> {
    args.none()?;
    let text = if input.is_null() { "".into() } else { strings::of(input) };
    let is_plain =
        !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_@%+=:,./-".contains(&byte));
    Ok(if is_plain { text.as_ref().into() } else { format!("'{}'", text.replace('\'', r#"'"'"'"#)).into() })
}

fn comment(input: &Value, args: &Arguments) -> Result<Value> {
    // Ansible passes over names that it does not know.
    let option = |name| args.named.get(name).map(strings::required).transpose();
    let style = args.positional.first().or(args.named.get("style")).map_or(Ok("plain"), strings::required)?;
    let (beginning, decoration, end) = match style {
        "plain" => ("", "# ", ""),
        "erlang" => ("", "% ", ""),
        "c" => ("", "// ", ""),
        "cblock" => ("/*", " * ", " */"),
        "xml" => ("<!--", " - ", "-->"),
        _ => {
            return Err(Error::new(format!("Invalid style `{style}`")).with_hint("use plain, erlang, c, cblock or xml"));
        }
    };
    let (beginning, end) = (option("beginning")?.unwrap_or(beginning), option("end")?.unwrap_or(end));
    let (decoration, newline) = (option("decoration")?.unwrap_or(decoration), option("newline")?.unwrap_or("\n"));
    let bare = decoration.trim_end();
    let repeated = |line: String, name: &str| -> Result<String> {
        let count = args.named.get(name).map_or(Some(1), Value::to_int);
        let count = limits::width(count.ok_or_else(|| Error::new(format!("argument `{name}` must be an integer")))?)?;
        limits::bytes(count.checked_mul(line.len()))?;
        Ok(line.repeat(count))
    };

    let mut block = if beginning.is_empty() { String::new() } else { format!("{beginning}{newline}") };
    block += &match option("prefix")?.unwrap_or(bare) {
        "" => String::new(),
        prefix if prefix == newline => repeated(newline.to_owned(), "prefix_count")?,
        prefix => repeated(format!("{prefix}{newline}"), "prefix_count")?,
    };
    let body = format!("{decoration}{}", strings::required(input)?.replace(newline, &format!("{newline}{decoration}")));
    block += &body.replace(&format!("{decoration}{newline}"), &format!("{bare}{newline}"));
    block += &repeated(format!("{newline}{}", option("postfix")?.unwrap_or(bare)), "postfix_count")?;
    if !end.is_empty() {
        block.extend([newline, end]);
    }
    Ok(block.into())
}
