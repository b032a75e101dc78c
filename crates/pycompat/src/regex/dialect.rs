//! Rewrites a pattern in Python's syntax as one that means the same to fancy-regex.

use std::fmt::Write;

use super::Flags;

const ASCII_WORD: &str = "[0-9A-Za-z_]";

struct Translator<'a> {
    rest: &'a str,
    output: String,
    flags: Flags,
    /// The flags outside each open group.
    outer: Vec<Flags>,
}

enum Escaped {
    Char(char),
    Class(String),
}

pub fn translate(pattern: &str, flags: Flags) -> Result<String, String> {
    let mut translator = Translator { rest: pattern, output: String::new(), flags, outer: Vec::new() };
    if flags.ignore_case {
        translator.output.push_str("(?i)");
    }
    while let Some(c) = translator.next() {
        translator.item(c)?;
    }
    if !translator.outer.is_empty() {
        return Err("missing ), unterminated subpattern".into());
    }
    Ok(translator.output)
}

/// What `\n` and its like stand for, in patterns and in replacements.
pub fn control_character(letter: char) -> Option<char> {
    "abfnrtv".find(letter).map(|index| ['\x07', '\x08', '\x0c', '\n', '\r', '\t', '\x0b'][index])
}

/// Reads the code after a backslash if it is octal, and so no group's number: a leading zero, or three digits.
pub fn octal_escape(text: &str) -> Option<(char, &str)> {
    let length = text.bytes().take(3).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
    let code = u8::from_str_radix(&text[..length], 8).ok()?;
    (length == 3 || text.starts_with('0')).then(|| (code.into(), &text[length..]))
}

impl<'a> Translator<'a> {
    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn digits(&mut self, most: usize, radix: u32) -> &'a str {
        let digits;
        (digits, self.rest) =
            self.rest.split_at(self.rest.chars().take(most).take_while(|c| c.is_digit(radix)).count());
        digits
    }

    fn through(&mut self, end: char) -> Result<&'a str, String> {
        let inside;
        (inside, self.rest) = self.rest.split_once(end).ok_or(format!("missing {end}"))?;
        Ok(inside)
    }

    fn emit(&mut self, text: impl std::fmt::Display) {
        let _ = write!(self.output, "{text}");
    }

    fn literal(&mut self, c: char) {
        if c.is_ascii() && !c.is_ascii_alphanumeric() {
            self.emit(format_args!("\\x{:02x}", c as u32));
        } else {
            self.output.push(c);
        }
    }

    fn item(&mut self, c: char) -> Result<(), String> {
        match c {
            '\\' => self.escape()?,
            '[' => self.class()?,
            '(' => self.group()?,
            ')' => {
                self.flags = self.outer.pop().ok_or("unbalanced parenthesis")?;
                self.emit(')');
            }
            '{' => self.brace(),
            '^' if self.flags.multiline => self.emit("(?m:^)"),
            '$' if self.flags.multiline => self.emit("(?m:$)"),
            '$' => self.emit(r"(?=\n?\z)"),
            '.' if self.flags.dotall => self.emit("(?s:.)"),
            '^' | '.' | '|' | '*' | '+' | '?' => self.emit(c),
            '#' if self.flags.verbose => self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest),
            _ if self.flags.verbose && c.is_ascii_whitespace() => {}
            _ => self.literal(c),
        }
        Ok(())
    }

    /// A brace that starts no well-formed repeat is an ordinary character.
    fn brace(&mut self) {
        let start = self.rest;
        let least = self.digits(usize::MAX, 10);
        let most = self.eat(",").then(|| self.digits(usize::MAX, 10));
        match (self.eat("}"), least, most) {
            (true, "", Some(most)) => self.emit(format_args!("{{0,{most}}}")),
            (true, _, Some(most)) => self.emit(format_args!("{{{least},{most}}}")),
            (true, _, None) if !least.is_empty() => self.emit(format_args!("{{{least}}}")),
            _ => {
                self.rest = start;
                self.literal('{');
            }
        }
    }

    fn group(&mut self) -> Result<(), String> {
        let outside = self.flags;
        if !self.eat("?") {
            self.emit('(');
        } else if let Some(kind) = [":", "=", "!", "<=", "<!", ">"].into_iter().find(|kind| self.eat(kind)) {
            self.emit(format_args!("(?{kind}"));
        } else if self.eat("P<") {
            let name = self.through('>')?;
            self.emit(format_args!("(?P<{name}>"));
        } else if self.eat("P=") {
            let name = self.through(')')?;
            self.emit(format_args!("(?P={name})"));
            return Ok(());
        } else if self.eat("#") {
            return self.through(')').map(drop);
        } else if self.eat("(") {
            match self.through(')')? {
                number if number.parse::<usize>().is_ok() => self.emit(format_args!("(?({number})")),
                name => self.emit(format_args!("(?(<{name}>)")),
            }
        } else if !self.inline_flags()? {
            return Ok(());
        }
        self.outer.push(outside);
        Ok(())
    }

    /// Says whether the flags open a group, as in `(?i:`, or stand alone, as in `(?i)`.
    fn inline_flags(&mut self) -> Result<bool, String> {
        let mut on = true;
        loop {
            match self.next().ok_or("missing -, : or )")? {
                '-' => on = false,
                'i' => self.flags.ignore_case = on,
                'm' => self.flags.multiline = on,
                's' => self.flags.dotall = on,
                'x' => self.flags.verbose = on,
                'a' | 'L' => self.flags.ascii = true,
                'u' => self.flags.ascii = false,
                end @ (':' | ')') => {
                    let sign = if self.flags.ignore_case { "" } else { "-" };
                    self.emit(format_args!("(?{sign}i{end}"));
                    return Ok(end == ':');
                }
                other => return Err(format!("unknown extension ?{other}")),
            }
        }
    }

    fn escape(&mut self) -> Result<(), String> {
        let w = ASCII_WORD;
        if let Some((c, rest)) = octal_escape(self.rest) {
            self.rest = rest;
            self.literal(c);
        } else if self.rest.starts_with(|c: char| c.is_ascii_digit()) {
            let group = self.digits(2, 10);
            self.emit(format_args!("(?:\\{group})"));
        } else if self.eat("Z") || self.eat("z") {
            self.emit(r"\z");
        } else if self.flags.ascii && self.eat("b") {
            self.emit(format_args!("(?:(?<={w})(?!{w})|(?<!{w})(?={w}))"));
        } else if self.flags.ascii && self.eat("B") {
            self.emit(format_args!("(?:(?<={w})(?={w})|(?<!{w})(?!{w}))"));
        } else if let Some(anchor) = ["A", "b", "B"].into_iter().find(|anchor| self.eat(anchor)) {
            self.emit(format_args!("\\{anchor}"));
        } else {
            let escaped = self.escaped()?;
            self.member(escaped);
        }
        Ok(())
    }

    /// The escapes that may also stand inside a class.
    fn escaped(&mut self) -> Result<Escaped, String> {
        if let Ok(code) = u8::from_str_radix(self.digits(3, 8), 8) {
            return Ok(Escaped::Char(code.into()));
        }
        let c = self.next().ok_or("bad escape (end of pattern)")?;
        let members = match c.to_ascii_lowercase() {
            'd' => "0-9",
            'w' => "0-9A-Za-z_",
            's' => r"\t-\r\x20",
            _ => return self.escaped_character(c).map(Escaped::Char),
        };
        Ok(Escaped::Class(match (self.flags.ascii, c.is_ascii_uppercase()) {
            (false, _) => format!("\\{c}"),
            (true, false) => format!("[{members}]"),
            (true, true) => format!("[^{members}]"),
        }))
    }

    fn escaped_character(&mut self, c: char) -> Result<char, String> {
        let length = match c {
            'x' => 2,
            'u' => 4,
            'U' => 8,
            _ if c.is_ascii_alphanumeric() => return control_character(c).ok_or(format!("bad escape \\{c}")),
            _ => return Ok(c),
        };
        let digits = self.digits(length, 16);
        let code = if digits.len() == length { u32::from_str_radix(digits, 16).ok() } else { None };
        code.and_then(char::from_u32).ok_or(format!("incomplete escape \\{c}{digits}"))
    }

    fn member(&mut self, member: Escaped) {
        match member {
            Escaped::Char(c) => self.literal(c),
            Escaped::Class(class) => self.emit(class),
        }
    }

    /// Python has no nested classes and no set operations, so `[`, `&&` and `~~` are ordinary members.
    fn class(&mut self) -> Result<(), String> {
        let opening = if self.eat("^") { "[^" } else { "[" };
        self.emit(opening);
        loop {
            let first = self.class_member()?;
            if !self.rest.starts_with("-]") && self.eat("-") {
                match (first, self.class_member()?) {
                    (Escaped::Char(low), Escaped::Char(high)) if low <= high => {
                        self.literal(low);
                        self.emit('-');
                        self.literal(high);
                    }
                    _ => return Err("bad character range".into()),
                }
            } else {
                self.member(first);
            }
            if self.eat("]") {
                self.emit(']');
                return Ok(());
            }
        }
    }

    fn class_member(&mut self) -> Result<Escaped, String> {
        match self.next().ok_or("unterminated character set")? {
            '\\' => self.escaped(),
            c => Ok(Escaped::Char(c)),
        }
    }
}
