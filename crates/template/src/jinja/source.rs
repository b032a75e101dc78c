//! Readies source for minijinja's parser, which reads a little less than Jinja's, and other escapes than Python's.

use std::ops::Range;

use fleetplay_value::{Error, Result};
use minijinja::machinery::{Token, tokenize};
use minijinja::syntax::SyntaxConfig;

use super::syntax::Syntax;

/// The parser recurses on chains of operators and of `elif`, so their length decides how much stack it gets.
const MAX_TOKENS_IN_A_TAG: usize = 50_000;
const MAX_ELIFS: usize = 2_000;
const STACK_FOR_A_TOKEN: usize = 4 << 10;
const STACK_FOR_AN_ELIF: usize = 16 << 10;

pub struct Source {
    pub text: String,
    pub config: SyntaxConfig,
    /// What parsing it may need, in bytes.
    pub stack: usize,
    /// A character that the author did not use, which stands for each backslash so that the parser leaves it alone.
    backslash: char,
}

impl Source {
    pub fn new(written: &str, syntax: &Syntax, is_expression: bool) -> Result<Self> {
        let unused = ('\u{fdd0}'..='\u{fdef}').find(|letter| !written.contains(*letter));
        let backslash = unused.ok_or_else(|| Error::new("the template is not text"))?;
        let text = mask_backslashes(&written.replace("\r\n", "\n").replace('\r', "\n"), backslash);
        let mut source = Self { text, config: syntax.config(backslash)?, stack: 0, backslash };
        for (range, replacement) in source.survey(is_expression)?.into_iter().rev() {
            source.text.replace_range(range, replacement);
        }
        Ok(source)
    }

    /// Text outside tags, or a string inside one, with the backslashes that the author wrote.
    pub fn unmask(&self, text: &str) -> String {
        if !text.contains(self.backslash) {
            return text.to_owned();
        }
        text.replace('\\', "").replace(self.backslash, "\\")
    }

    /// Whether a newline after `{% raw %}` was trimmed just before `offset`. Jinja keeps that one.
    pub fn follows_raw_tag(&self, offset: usize) -> bool {
        let (start, end) = self.config.block_delimiters();
        let tag = self.text.get(..offset).and_then(|before| before.strip_suffix('\n')?.strip_suffix(end));
        let opening = tag.and_then(|tag| tag.trim_end().strip_suffix("raw"));
        opening.is_some_and(|opening| opening.trim_end().trim_end_matches(['-', '+']).ends_with(start))
    }

    /// Finds the edits that make the source acceptable, in order. Errors of syntax are left for the parser to word.
    fn survey(&mut self, is_expression: bool) -> Result<Vec<Edit>> {
        self.replace_odd_spaces(is_expression);
        let (mut edits, mut tag, mut elifs, mut longest) = (Vec::new(), Vec::new(), 0, 0);
        let mut open_macros = 0;
        for (token, span) in tokenize(&self.text, is_expression, self.config.clone()).map_while(Result::ok) {
            let range = span.start_offset as usize..span.end_offset as usize;
            match token {
                Token::TemplateData(_) | Token::BlockStart | Token::VariableStart => tag.clear(),
                Token::BlockEnd if disguise_block(&tag, &mut open_macros, &mut edits) => {}
                Token::BlockEnd | Token::VariableEnd => repair(&tag, matches!(token, Token::BlockEnd), &mut edits),
                _ => {
                    elifs += usize::from(matches!(token, Token::Ident("elif")));
                    tag.push((token, range));
                    longest = longest.max(tag.len());
                }
            }
            if longest > MAX_TOKENS_IN_A_TAG || elifs > MAX_ELIFS {
                return Err(Error::new(format!(
                    "the template is over the limit of {MAX_TOKENS_IN_A_TAG} tokens in one tag or {MAX_ELIFS} `elif`s"
                )));
            }
        }
        if is_expression {
            drop_unary_plus(&tag, &mut edits);
        }
        self.stack = (8 << 20) + longest * STACK_FOR_A_TOKEN + elifs * STACK_FOR_AN_ELIF;
        edits.sort_by_key(|(range, _)| (range.start, range.end));
        Ok(edits)
    }

    /// Jinja takes a no-break space between tokens, and pasted playbooks have them.
    fn replace_odd_spaces(&mut self, is_expression: bool) {
        const MAX_REPLACED: usize = 100;
        if self.text.is_ascii() {
            return;
        }
        for _ in 0..MAX_REPLACED {
            let error = tokenize(&self.text, is_expression, self.config.clone()).find_map(Result::err);
            let Some(at) = error.and_then(|error| error.range()).map(|range| range.start) else { return };
            match self.text.get(at..).and_then(|rest| rest.chars().next()) {
                Some(odd) if odd.is_whitespace() && !odd.is_ascii() => {
                    self.text.replace_range(at..at + odd.len_utf8(), " ");
                }
                _ => return,
            }
        }
    }
}

type Edit = (Range<usize>, &'static str);
type Tag<'a> = [(Token<'a>, Range<usize>)];

/// An escaped quote keeps a real backslash too, or it would end its string.
fn mask_backslashes(text: &str, mask: char) -> String {
    let mut masked = String::with_capacity(text.len());
    let mut is_escaped = false;
    for letter in text.chars() {
        if is_escaped && matches!(letter, '\'' | '"') {
            masked.push('\\');
        }
        masked.push(if letter == '\\' { mask } else { letter });
        is_escaped = letter == '\\' && !is_escaped;
    }
    masked
}

/// The filter as which a `block` within a macro gets past the parser: `{% filter __block | NAME %}`.
pub const BLOCK_IN_MACRO: &str = "__block";

/// Says whether the tag was one of such a block.
fn disguise_block(tag: &Tag, open_macros: &mut usize, edits: &mut Vec<Edit>) -> bool {
    let [(Token::Ident(keyword), range), rest @ ..] = tag else { return false };
    let (replacement, kept) = match *keyword {
        "macro" | "call" | "endmacro" | "endcall" => {
            *open_macros = open_macros.saturating_add_signed(if keyword.starts_with("end") { -1 } else { 1 });
            return false;
        }
        "block" if *open_macros > 0 => ("filter __block |", 1),
        "endblock" if *open_macros > 0 => ("endfilter", 0),
        _ => return false,
    };
    edits.push((range.clone(), replacement));
    edits.extend(rest.iter().skip(kept).map(|(_, range)| (range.clone(), "")));
    true
}

fn repair(tag: &Tag, is_statement: bool, edits: &mut Vec<Edit>) {
    drop_unary_plus(tag, edits);
    if !is_statement {
        return bracket_tuple(tag, edits);
    }
    let [(Token::Ident(keyword), keyword_range), rest @ ..] = tag else { return };
    let rest = match rest {
        // Python's habit, which Jinja forgives.
        [rest @ .., (Token::Colon, colon)] => {
            edits.push((colon.clone(), ""));
            rest
        }
        _ => rest,
    };
    match *keyword {
        // minijinja's `do` takes only a call.
        "do" => edits.push((keyword_range.clone(), "set __done =")),
        "for" => {
            let is_word =
                |at: &usize, words: &[&str]| matches!(rest[*at].0, Token::Ident(word) if words.contains(&word));
            let Some(start) = outermost(rest).find(|at| is_word(at, &["in"])) else { return };
            let end = outermost(rest).find(|at| *at > start + 1 && is_word(at, &["if", "recursive"]));
            bracket_tuple(&rest[start + 1..end.unwrap_or(rest.len())], edits);
        }
        _ => {}
    }
}

/// The positions of the tokens that are in no brackets.
fn outermost(tokens: &Tag) -> impl Iterator<Item = usize> {
    let mut depth = 0;
    (0..tokens.len()).filter(move |at| {
        match tokens[*at].0 {
            Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => depth += 1,
            Token::ParenClose | Token::BracketClose | Token::BraceClose => depth -= 1,
            _ => {}
        }
        depth == 0
    })
}

/// `a, b` becomes `(a, b)`.
fn bracket_tuple(tokens: &Tag, edits: &mut Vec<Edit>) {
    if let [(_, first), .., (_, last)] = tokens
        && outermost(tokens).any(|at| matches!(tokens[at].0, Token::Comma))
    {
        edits.extend([(first.start..first.start, "("), (last.end..last.end, ")")]);
    }
}

/// `+x` becomes `--x`, which also is only for numbers.
fn drop_unary_plus(tokens: &Tag, edits: &mut Vec<Edit>) {
    let ends_operand = |token: &Token| match token {
        Token::Ident(word) => !matches!(*word, "and" | "or" | "not" | "in" | "if" | "elif" | "else"),
        Token::Str(_) | Token::String(_) | Token::Int(_) | Token::Int128(_) | Token::Float(_) => true,
        _ => matches!(token, Token::ParenClose | Token::BracketClose | Token::BraceClose),
    };
    for (at, (token, range)) in tokens.iter().enumerate() {
        if matches!(token, Token::Plus) && !at.checked_sub(1).is_some_and(|before| ends_operand(&tokens[before].0)) {
            edits.push((range.clone(), " - -"));
        }
    }
}

/// Python's escapes in a string. One that Python does not know stays as it is.
pub fn unescape(text: &str) -> Result<String> {
    let mut result = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        result.push_str(before);
        let Some(letter) = after.chars().next() else { return Ok(result + "\\") };
        rest = &after[letter.len_utf8()..];
        match letter {
            '\n' => {}
            '\\' | '\'' | '"' => result.push(letter),
            '0'..='7' => {
                let length = after.bytes().take(3).take_while(|digit| (b'0'..=b'7').contains(digit)).count();
                result.extend(u32::from_str_radix(&after[..length], 8).ok().and_then(char::from_u32));
                rest = &after[length..];
            }
            'x' | 'u' | 'U' => {
                let length = [('x', 2), ('u', 4)].iter().find(|known| known.0 == letter).map_or(8, |known| known.1);
                let code = rest.get(..length).and_then(|digits| u32::from_str_radix(digits, 16).ok());
                let broken = || Error::new(format!("`\\{letter}` must be followed by {length} hexadecimal digits"));
                result.push(code.and_then(char::from_u32).ok_or_else(broken)?);
                rest = &rest[length..];
            }
            _ => match "abfnrtv".find(letter) {
                Some(at) => result.push(['\x07', '\x08', '\x0c', '\n', '\r', '\t', '\x0b'][at]),
                None => result.extend(['\\', letter]),
            },
        }
    }
    Ok(result + rest)
}
