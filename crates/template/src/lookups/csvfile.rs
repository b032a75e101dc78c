//! A field from the row of a CSV file that has a given key.

use fleetplay_value::{Error, Result, Value};

use super::files;
use super::options::{Options, split_term, text_of};
use crate::filters::encodings::Encoding;
use crate::jinja::Scope;

const KNOWN: &[&str] = &["col", "keycol", "default", "delimiter", "file", "encoding"];

pub fn run(terms: &[Value], options: &Options, scope: &Scope) -> Result<Vec<Value>> {
    let no_key = || Error::new("Search key is required but was not found");
    if terms.is_empty() {
        return Err(no_key());
    }
    let mut found = Vec::new();
    for term in terms {
        let (key, inline) = split_term(text_of(term)?)?;
        let (key, options) = (key.ok_or_else(no_key)?, options.with_inline(inline, KNOWN)?);
        match field(&key, &options, scope)? {
            Some(field) => found.push(field),
            None => found.extend_from_slice(options.get("default").map_or(&[], Value::as_items)),
        }
    }
    Ok(found)
}

fn field(key: &str, options: &Options, scope: &Scope) -> Result<Option<Value>> {
    let (key_column, column) = (options.int("keycol")?.unwrap_or(0), options.int("col")?.unwrap_or(1));
    let delimiter = match options.text_or("delimiter", "TAB").as_bytes() {
        b"TAB" | br"\t" => b'\t',
        [byte] => *byte,
        _ => return Err(Error::new("the delimiter must be TAB or one ASCII character")),
    };
    let name = options.text_or("file", "ansible.csv");
    let text = Encoding::named(&options.text_or("encoding", "utf-8"))?.decode(&files::read(scope, &name)?)?;
    let reader =
        csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
    for row in reader.into_records() {
        let row = row.map_err(|error| Error::new(format!("{name}: {error}")))?;
        let cell = |column: i64| {
            let index = usize::try_from(if column < 0 { column + row.len() as i64 } else { column });
            let line = row.position().map_or(0, csv::Position::line);
            index
                .ok()
                .and_then(|index| row.get(index))
                .ok_or_else(|| Error::new(format!("{name}:{line} has no column {column}")))
        };
        if cell(key_column)? == key {
            return Ok(Some(cell(column)?.into()));
        }
    }
    Ok(None)
}
