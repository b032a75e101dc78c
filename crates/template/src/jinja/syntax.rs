//! The settings that change how a template is read, and the `#jinja2:` header that states them.

use fleetplay_value::{Error, Result};
use minijinja::syntax::SyntaxConfig;

pub const HEADER: &str = "#jinja2:";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Syntax {
    pub block: [String; 2],
    pub variable: [String; 2],
    pub comment: [String; 2],
    pub line_statement_prefix: Option<String>,
    pub line_comment_prefix: Option<String>,
    pub trim_blocks: bool,
    pub lstrip_blocks: bool,
    pub keep_trailing_newline: bool,
    pub newline: String,
}

impl Default for Syntax {
    fn default() -> Self {
        let pair = |start: &str, end: &str| [start.to_owned(), end.to_owned()];
        Self {
            block: pair("{%", "%}"),
            variable: pair("{{", "}}"),
            comment: pair("{#", "#}"),
            line_statement_prefix: None,
            line_comment_prefix: None,
            trim_blocks: true,
            lstrip_blocks: false,
            keep_trailing_newline: false,
            newline: "\n".to_owned(),
        }
    }
}

impl Syntax {
    /// Applies the source's header, if it has one, and gives what follows it, and the faults that older releases forgive.
    pub fn take_header<'a>(&mut self, source: &'a str) -> Result<(&'a str, Vec<Error>)> {
        let Some(rest) = source.strip_prefix(HEADER) else { return Ok((source, Vec::new())) };
        let mut faults = Vec::new();
        let example = "write it as `#jinja2: lstrip_blocks: True, variable_start_string: '[%'` on a line of its own";
        let refuse = |problem: String| Error::new(format!("the #jinja2 header {problem}")).with_hint(example);
        let (header, body) = rest.split_once('\n').ok_or_else(|| refuse("is not followed by a newline".to_owned()))?;
        for setting in header.split(',') {
            let (name, value) = setting
                .split_once(':')
                .ok_or_else(|| refuse(format!("is wrong at `{}`: Missing key-value separator", setting.trim())))?;
            faults.extend(self.set(name.trim(), value.trim()).map_err(refuse)?.map(refuse));
        }
        Ok((body, faults))
    }

    fn set(&mut self, name: &str, literal: &str) -> Result<Option<String>, String> {
        let wrong = |expected| format!("needs {expected} for `{name}`, not `{literal}`");
        let mut fault = None;
        let mut flag = || {
            fault = (!matches!(literal, "True" | "False")).then(|| wrong("True or False"));
            let value = fleetplay_value::literal::parse(&literal.into());
            value.map(|value| value.is_truthy()).ok_or_else(|| wrong("True or False"))
        };
        let text = || {
            let inside = ['\'', '"'].iter().find_map(|quote| literal.strip_prefix(*quote)?.strip_suffix(*quote));
            inside.and_then(|inside| super::source::unescape(inside).ok()).ok_or_else(|| wrong("a quoted string"))
        };
        let optional = || if literal == "None" { Ok(None) } else { text().map(Some) };
        match name {
            "block_start_string" => self.block[0] = text()?,
            "block_end_string" => self.block[1] = text()?,
            "variable_start_string" => self.variable[0] = text()?,
            "variable_end_string" => self.variable[1] = text()?,
            "comment_start_string" => self.comment[0] = text()?,
            "comment_end_string" => self.comment[1] = text()?,
            "line_statement_prefix" => self.line_statement_prefix = optional()?,
            "line_comment_prefix" => self.line_comment_prefix = optional()?,
            "trim_blocks" => self.trim_blocks = flag()?,
            "lstrip_blocks" => self.lstrip_blocks = flag()?,
            "keep_trailing_newline" => self.keep_trailing_newline = flag()?,
            "newline_sequence" => self.newline = text()?,
            _ => return Ok(Some(format!("has the unknown setting `{name}`"))),
        }
        Ok(fault)
    }

    /// Whether anything in the source would be rendered.
    pub fn marks(&self, source: &str) -> bool {
        let starts = [&self.block[0], &self.variable[0], &self.comment[0]];
        source.starts_with(HEADER) || starts.iter().any(|start| source.contains(*start))
    }

    /// `backslash` is what stands for one in the source that will be parsed.
    pub fn config(&self, backslash: char) -> Result<SyntaxConfig> {
        if !matches!(self.newline.as_str(), "\n" | "\r" | "\r\n") {
            return Err(Error::new(r"newline_sequence must be one of \n, \r and \r\n"));
        }
        let masked = |text: &String| text.replace('\\', backslash.encode_utf8(&mut [0; 4]));
        let mut builder = SyntaxConfig::builder();
        builder.block_delimiters(masked(&self.block[0]), masked(&self.block[1]));
        builder.variable_delimiters(masked(&self.variable[0]), masked(&self.variable[1]));
        builder.comment_delimiters(masked(&self.comment[0]), masked(&self.comment[1]));
        if let Some(prefix) = &self.line_statement_prefix {
            builder.line_statement_prefix(masked(prefix));
        }
        if let Some(prefix) = &self.line_comment_prefix {
            builder.line_comment_prefix(masked(prefix));
        }
        builder.trim_blocks(self.trim_blocks).lstrip_blocks(self.lstrip_blocks);
        builder.keep_trailing_newline(self.keep_trailing_newline).build().map_err(|_| {
            Error::new("the delimiters of blocks, variables and comments must differ, and none may be empty")
        })
    }
}
