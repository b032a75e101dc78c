//! Changes to one option, within the lines of one section.

use fleetplay_pycompat::encoding::widen;

use crate::module::Args;

/// What an edit did, for the result. `None` if it did nothing.
pub type Change = Option<&'static str>;

const BLANKS: [char; 2] = [' ', '\t'];

/// A line that sets some option, or would if it were no comment.
pub struct Setting<'a> {
    is_active: bool,
    has_equals: bool,
    pub value: &'a str,
}

impl<'a> Setting<'a> {
    pub fn parse(line: &'a str, option: &str) -> Option<Self> {
        let line = line.trim_start_matches(BLANKS);
        let uncommented = if option.starts_with(['#', ';']) { None } else { line.strip_prefix(['#', ';']) };
        let rest =
            uncommented.unwrap_or(line).trim_start_matches(BLANKS).strip_prefix(option)?.trim_start_matches(BLANKS);
        let value = rest.strip_prefix('=').or(rest.is_empty().then_some(""))?;
        Some(Self {
            is_active: uncommented.is_none(),
            has_equals: !rest.is_empty(),
            value: value.trim_start_matches(BLANKS),
        })
    }
}

pub struct Wish {
    pub option: String,
    pub values: Vec<String>,
    pub exclusive: bool,
    pub allow_no_value: bool,
    equals: &'static str,
    ignore_spaces: bool,
    modify_inactive: bool,
}

impl Wish {
    pub fn from_args(args: &Args) -> Self {
        let mut values = Vec::new();
        for value in args.str("value").into_iter().chain(args.strings("values")).map(widen) {
            if !values.contains(&value) {
                values.push(value);
            }
        }
        Self {
            option: widen(args.text("option")),
            values,
            exclusive: args.flag("exclusive"),
            allow_no_value: args.flag("allow_no_value"),
            equals: if args.flag("no_extra_spaces") { "=" } else { " = " },
            ignore_spaces: args.flag("ignore_spaces"),
            modify_inactive: args.flag("modify_inactive_option"),
        }
    }

    pub fn line(&self, option: &str, value: &str) -> String {
        format!("{option}{}{value}", self.equals)
    }

    fn setting<'a>(&self, line: &'a str) -> Option<Setting<'a>> {
        Setting::parse(line, &self.option).filter(|setting| setting.is_active || self.modify_inactive)
    }

    /// Lines that have a wanted value keep their place. If the option is exclusive, its other lines take the other values or go.
    pub fn set(&self, lines: &mut Vec<String>) -> Change {
        if self.option.is_empty() {
            return None;
        }
        let before = lines.clone();
        let mut missing: Vec<Option<&str>> = self.values.iter().map(|value| Some(value.as_str())).collect();
        missing.extend(self.values.is_empty().then_some(None));
        let mut spare = Vec::new();
        for (index, line) in before.iter().enumerate() {
            let Some(old) = self.setting(line) else { continue };
            match missing.iter().position(|value| value.is_none_or(|value| value == old.value)) {
                Some(found) => {
                    let value = missing.remove(found).filter(|value| !value.is_empty() || !self.allow_no_value);
                    if !(self.ignore_spaces && old.is_active && old.has_equals && value.is_some()) {
                        lines[index] = self.written(value);
                    }
                }
                None => spare.push(index),
            }
        }
        if self.exclusive && !self.allow_no_value {
            let surplus = spare.split_off(spare.len().min(missing.len()));
            for index in spare {
                lines[index] = self.written(missing.remove(0));
            }
            for index in surplus.into_iter().rev() {
                lines.remove(index);
            }
        }
        if missing.is_empty() {
            return if *lines == before { None } else { Some("option changed") };
        }
        let is_content = |line: &String| line.trim_start_matches(BLANKS).starts_with(|c| !matches!(c, '#' | ';'));
        let end = lines.iter().rposition(is_content).map_or(0, |last| last + 1);
        lines.splice(end..end, missing.into_iter().map(|value| self.written(value)));
        Some("option added")
    }

    fn written(&self, value: Option<&str>) -> String {
        value.map_or_else(|| self.option.clone(), |value| self.line(&self.option, value))
    }

    pub fn unset(&self, lines: &mut Vec<String>) -> Change {
        let count = lines.len();
        let goes =
            |old: Setting| old.is_active && (self.exclusive || self.values.iter().any(|value| value == old.value));
        lines.retain(|line| !Setting::parse(line, &self.option).is_some_and(goes));
        if lines.len() == count { None } else { Some("option changed") }
    }
}
