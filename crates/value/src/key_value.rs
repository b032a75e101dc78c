//! The one-line form of a task's arguments: `src=a dest="b c"`, and free text such as a command.

use crate::error::{Error, Result};
use crate::value::{Map, Text};

/// In a command, only these are the module's arguments; any other `a=b` belongs to the command.
const COMMAND_OPTIONS: &[&str] =
    &["creates", "removes", "chdir", "executable", "warn", "stdin", "stdin_add_newline", "strip_empty_ends"];

/// Splits `text` into arguments. What is not `key=value` goes under `_raw_params`.
pub fn parse(text: &Text, free_form: bool) -> Result<Map> {
    let mut args = Map::new();
    let mut free: Option<String> = None;
    for word in words(text).map_err(|error| error.at(text.origin()))? {
        let decoded = decode_escapes(&word);
        let kept = match split_pair(&decoded) {
            Some((key, value)) if !free_form || COMMAND_OPTIONS.contains(&key) => {
                args.insert(text.derive(key.trim()), text.derive(unquote(value.trim())));
                continue;
            }
            None if decoded.contains('=') => decoded.replace("\\=", "="),
            _ => word,
        };
        let free = free.get_or_insert_default();
        if !free.is_empty() && !free.ends_with('\n') {
            free.push(' ');
        }
        *free += &kept;
    }
    if let Some(free) = free {
        args.insert(text.derive("_raw_params"), text.derive(free));
    }
    Ok(args)
}

/// Drops one pair of quotes from around a text.
pub fn unquote(text: &str) -> &str {
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).filter(|inner| !inner.ends_with('\\')).unwrap_or(text)
}

fn split_pair(word: &str) -> Option<(&str, &str)> {
    let (at, _) = word.match_indices('=').find(|(at, _)| *at > 0 && !word[..*at].ends_with('\\'))?;
    Some((&word[..at], &word[at + 1..]))
}

/// The quote and the Jinja blocks that are open at some point of the text. Spaces inside them split nothing.
#[derive(Default)]
struct Enclosure {
    quote: Option<char>,
    blocks: [usize; 3],
}

impl Enclosure {
    const BLOCKS: [(&str, &str); 3] = [("{{", "}}"), ("{%", "%}"), ("{#", "#}")];

    fn pass(&mut self, piece: &str) {
        for (at, quote) in piece.char_indices().filter(|(_, letter)| matches!(letter, '"' | '\'')) {
            match self.quote {
                _ if piece[..at].ends_with('\\') => {}
                None => self.quote = Some(quote),
                Some(open) if open == quote => self.quote = None,
                Some(_) => {}
            }
        }
        for (depth, (start, end)) in self.blocks.iter_mut().zip(Self::BLOCKS) {
            *depth = (*depth + piece.matches(start).count()).saturating_sub(piece.matches(end).count());
        }
    }

    fn unclosed(&self) -> Option<String> {
        let block = self.blocks.iter().zip(Self::BLOCKS).find(|(depth, _)| **depth > 0);
        self.quote.map(String::from).or(block.map(|(_, (start, _))| start.to_owned()))
    }
}

/// Each word keeps the line ends and extra spaces that follow it, so that a script can be put together again.
fn words(text: &str) -> Result<Vec<String>> {
    let mut words = vec![String::new()];
    let mut enclosure = Enclosure::default();
    let mut continued = false;
    for (number, line) in text.split('\n').enumerate() {
        let mut first = true;
        if number > 0
            && !std::mem::take(&mut continued)
            && let Some(word) = words.last_mut()
        {
            word.push('\n');
        }
        for piece in line.split(' ') {
            let gap = if std::mem::take(&mut first) { "" } else { " " };
            if piece == "\\" && enclosure.quote.is_none() {
                continued = true;
                continue;
            }
            match words.last_mut() {
                Some(word) if piece.is_empty() || enclosure.unclosed().is_some() => word.extend([gap, piece]),
                _ => words.push(piece.to_owned()),
            }
            enclosure.pass(piece);
        }
    }
    if let Some(open) = enclosure.unclosed() {
        return Err(Error::parse(format!("failed at splitting arguments: an unbalanced `{open}` in: {text}"))
            .with_hint("close it, or give the arguments as a mapping, such as `cmd:` for a command"));
    }
    words.retain(|word| !word.is_empty());
    Ok(words)
}

fn decode_escapes(word: &str) -> String {
    let mut decoded = String::with_capacity(word.len());
    let mut rest = word;
    while let Some((before, after)) = rest.split_once('\\') {
        let (letter, length) = escape(after).unwrap_or(('\\', 0));
        decoded += before;
        decoded.push(letter);
        rest = &after[length..];
    }
    decoded + rest
}

/// The character that the text after a backslash stands for, and how many bytes say so. Python's escapes but octal.
pub fn escape(after: &str) -> Option<(char, usize)> {
    let hexadecimal = |count: usize| {
        let digits = after.get(1..=count).filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()))?;
        Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, count + 1))
    };
    let letter = match after.chars().next()? {
        'x' => return hexadecimal(2),
        'u' => return hexadecimal(4),
        'U' => return hexadecimal(8),
        'a' => '\x07',
        'b' => '\x08',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        same @ ('\\' | '\'' | '"') => same,
        _ => return None,
    };
    Some((letter, 1))
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;
    use crate::origin::Origin;
    use crate::value::Value;

    fn parsed(text: &str, free_form: bool) -> String {
        Value::from(parse(&text.into(), free_form).unwrap()).to_string()
    }

    #[test]
    fn splits_as_ansible_does() {
        for (text, free_form, expected) in [
            ("a=1 b=\"x y\" c='z'", false, "{'a': '1', 'b': 'x y', 'c': 'z'}"),
            ("echo  a=b   c chdir=/tmp", false, "{'a': 'b', 'chdir': '/tmp', '_raw_params': 'echo  c'}"),
            ("echo  a=b   c chdir=/tmp", true, "{'chdir': '/tmp', '_raw_params': 'echo  a=b   c'}"),
            ("a={{ x | f(1) }}  c", false, "{'a': '{{ x | f(1) }}', '_raw_params': 'c'}"),
            (r#"a=x\ny b=\"q c\=d"#, false, r#"{'a': 'x\ny', 'b': '"q', '_raw_params': 'c=d'}"#),
            (r"a=\x41\u00e9\101\d", false, r"{'a': 'Aé\\101\\d'}"),
            ("echo a\n  b \\\n c creates=x\nd\n", true, r"{'creates': 'x', '_raw_params': 'echo a\n  b c d\n'}"),
            ("echo \"a  \n  b\"  c", true, r#"{'_raw_params': 'echo "a  \n  b"  c'}"#),
            ("echo {{ a\n b }} c", true, r"{'_raw_params': 'echo {{ a\n b }} c'}"),
            (" lead  two ", true, "{'_raw_params': 'lead  two '}"),
            ("=a b= c", false, "{'b': '', '_raw_params': '=a c'}"),
            ("", true, "{}"),
        ] {
            assert_eq!(parsed(text, free_form), expected, "{text:?}");
        }
    }

    #[test]
    fn names_what_is_left_open() {
        for (text, open) in [("echo it's", "`'`"), ("a={{ x", "`{{`"), ("echo ${#a}", "`{#`")] {
            assert!(parse(&text.into(), true).unwrap_err().message().contains(open));
        }
    }

    #[test]
    fn keeps_trust_as_it_was() {
        let template = |text: Text| parse(&text, false).unwrap().get("a").unwrap().as_text().unwrap().is_template();
        assert!(template(Text::authored("a={{ x }}", Origin::named("test"))));
        assert!(!template("a={{ x }}".into()));
    }

    #[test]
    fn quoted_values_come_back_whole() {
        let mut random = StdRng::seed_from_u64(1);
        let pieces = ["a", " ", "  ", "=", "'", "\n", "é", "{{ x }}", "#", "chdir=/"];
        for _ in 0..2000 {
            let mut value = || (0..6).map(|_| *pieces.choose(&mut random).unwrap()).collect::<String>();
            let wanted: Map = (0..3).map(|index| (format!("k{index}"), value())).collect();
            let line: String = wanted.iter().map(|(key, value)| format!("{key}=\"{value}\" ")).collect();
            assert_eq!(parse(&line.as_str().into(), false).unwrap(), wanted, "{line:?}");
        }
    }

    #[test]
    fn a_command_without_options_loses_no_word() {
        let mut random = StdRng::seed_from_u64(2);
        let pieces = ["a", " ", "=", "'", "\"", "\n", "é", "{{", "}}", "{%", "%}", "\\d"];
        for _ in 0..5000 {
            let line: String = (0..10).map(|_| *pieces.choose(&mut random).unwrap()).collect();
            let Ok(args) = parse(&line.as_str().into(), true) else { continue };
            let kept = args.get("_raw_params").and_then(Value::as_str).unwrap_or_default();
            assert!(kept.split_whitespace().eq(line.split_whitespace()), "{line:?} gave {kept:?}");
        }
    }
}
