//! Command lines as Python's `shlex` reads and writes them, which is not quite as a shell does:
//! `#` starts no comment, and a backslash joins no lines.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    TrailingBackslash,
    OpenQuote,
}

/// In Python's words.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TrailingBackslash => "No escaped character",
            Self::OpenQuote => "No closing quotation",
        })
    }
}

impl std::error::Error for Error {}

pub fn split_words(line: &str) -> Result<Vec<String>, Error> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        if quote.is_none() && matches!(character, ' ' | '\t' | '\r' | '\n') {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match (quote, character) {
            (None, '\'' | '"') => quote = Some(character),
            (Some(open), _) if open == character => quote = None,
            (None | Some('"'), '\\') => {
                let escaped = characters.next().ok_or(Error::TrailingBackslash)?;
                word.extend((quote.is_some() && !matches!(escaped, '"' | '\\')).then_some('\\'));
                word.push(escaped);
            }
            _ => word.push(character),
        }
    }
    if quote.is_some() {
        return Err(Error::OpenQuote);
    }
    words.extend(word);
    Ok(words)
}

/// One line that a shell splits into these words.
pub fn join_words(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let quote = |word: &str| {
        let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_@%+=:,./-".contains(c));
        if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r#"'"'"'"#)) }
    };
    words.into_iter().map(|word| quote(word.as_ref())).collect::<Vec<String>>().join(" ")
}
