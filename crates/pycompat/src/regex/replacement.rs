//! The replacement text of `re.sub`, with its `\1`, `\g<name>` and `\n`.

use super::dialect::{control_character, octal_escape};
use super::{Captures, Regex};

pub struct Replacement(Vec<Piece>);

enum Piece {
    Text(String),
    Group(usize),
}

impl Replacement {
    pub fn parse(template: &str, regex: &Regex) -> Result<Self, String> {
        let mut pieces = Vec::new();
        let mut rest = template;
        while let Some((text, escaped)) = rest.split_once('\\') {
            let piece;
            (piece, rest) = escape(escaped, regex).map_err(|why| format!("invalid replacement '{template}': {why}"))?;
            pieces.extend([Piece::Text(text.into()), piece]);
        }
        pieces.push(Piece::Text(rest.into()));
        Ok(Self(pieces))
    }

    /// A group that took no part in the match stands for nothing.
    pub fn expand(&self, captures: &Captures<str>) -> String {
        let pieces = self.0.iter().map(|piece| match piece {
            Piece::Text(text) => text.as_str(),
            Piece::Group(index) => captures.get(*index).map_or("", |group| group.as_str()),
        });
        pieces.collect()
    }
}

fn escape<'a>(text: &'a str, regex: &Regex) -> Result<(Piece, &'a str), String> {
    if let Some((c, rest)) = octal_escape(text) {
        return Ok((Piece::Text(c.into()), rest));
    }
    let first = text.chars().next().ok_or("bad escape (end of pattern)")?;
    let after = &text[first.len_utf8()..];
    let (name, rest) = match first {
        'g' => after.strip_prefix('<').and_then(|name| name.split_once('>')).ok_or("missing <name> after \\g")?,
        '1'..='9' => text.split_at(text.bytes().take(2).take_while(u8::is_ascii_digit).count()),
        '\\' => return Ok((Piece::Text(first.into()), after)),
        'a'..='z' | 'A'..='Z' => {
            let c = control_character(first).ok_or(format!("bad escape \\{first}"))?;
            return Ok((Piece::Text(c.into()), after));
        }
        _ => return Ok((Piece::Text(format!("\\{first}")), after)),
    };
    let index = name.parse().ok().or_else(|| regex.capture_names().position(|known| known == Some(name)));
    let index = index.filter(|index| *index < regex.captures_len());
    Ok((Piece::Group(index.ok_or(format!("invalid group reference {name}"))?), rest))
}
