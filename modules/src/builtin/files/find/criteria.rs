//! Whether one file is among those that `find` looks for.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use fleetplay_pycompat::encoding::Encoding;
use fleetplay_pycompat::regex::{self, Flags, Regex};
use fleetplay_pycompat::{fnmatch, to_text};

use crate::builtin::files::attributes::{Mode, mode};
use crate::builtin::files::paths::name_of;
use crate::forecast::{Metadata, Seen};
use crate::module::{Args, Failure, Result};

const SECONDS: &[(char, i64)] = &[('s', 1), ('m', 60), ('h', 3600), ('d', 86_400), ('w', 604_800)];
const BYTES: &[(char, i64)] = &[('b', 1), ('k', 1 << 10), ('m', 1 << 20), ('g', 1 << 30), ('t', 1 << 40)];

pub struct Criteria<'a> {
    args: &'a Args,
    patterns: Vec<NamePattern<'a>>,
    excludes: Vec<NamePattern<'a>>,
    contains: Option<Regex>,
    /// At least so much, or at most so much if negative.
    age: Option<i64>,
    size: Option<i64>,
    mode: Option<u32>,
    now: i64,
}

enum NamePattern<'a> {
    Glob(&'a str),
    Regex(Regex),
}

impl NamePattern<'_> {
    fn matches(&self, name: &str) -> std::result::Result<bool, String> {
        match self {
            Self::Glob(glob) => Ok(fnmatch::matches(glob, name)),
            Self::Regex(regex) => regex::matches_start(regex, name),
        }
    }
}

impl<'a> Criteria<'a> {
    pub fn from_args(args: &'a Args) -> Result<Self> {
        let compile = |pattern: &str| regex::compile(pattern, Flags::default()).map_err(Failure::new);
        let name_pattern = |text| {
            if args.flag("use_regex") { compile(text).map(NamePattern::Regex) } else { Ok(NamePattern::Glob(text)) }
        };
        let names = |name| args.strings(name).into_iter().map(name_pattern).collect::<Result<Vec<_>>>();
        let mode = args.raw("mode").map(|mode| match mode.is_string() {
            true => Mode::parse(mode).map(|mode| mode.resolve(0, false, mode::umask())).map_err(Failure::new),
            false => Err(Failure::new(format!("argument 'mode' is not a string: quote {}", to_text(mode)))),
        });
        Ok(Self {
            args,
            patterns: names("patterns")?,
            excludes: names("excludes")?,
            contains: args.str("contains").map(compile).transpose()?,
            age: quantity(args, "age", SECONDS)?,
            size: quantity(args, "size", BYTES)?,
            mode: mode.transpose()?,
            now: jiff::Timestamp::now().as_second(),
        })
    }

    pub fn accept(&self, path: &Path, found: &Metadata) -> std::result::Result<bool, String> {
        let (name, wanted_type) = (name_of(path), self.args.text("file_type"));
        let right_type = match wanted_type {
            "file" => found.is_file(),
            "directory" => found.is_dir(),
            "link" => found.is_symlink(),
            _ => true,
        };
        let stamp = match self.args.text("age_stamp") {
            "atime" => found.atime(),
            "ctime" => found.ctime(),
            _ => found.mtime(),
        };
        let within =
            |bound: Option<i64>, value: i64| bound.is_none_or(|n| if n < 0 { value <= -n } else { value >= n });
        let has_mode =
            |mode| if self.args.flag("exact_mode") { found.mode() == mode } else { found.mode() & mode != 0 };
        let named_by = |patterns: &[NamePattern]| {
            patterns.iter().try_fold(false, |any, pattern| Ok::<_, String>(any || pattern.matches(&name)?))
        };
        Ok(right_type
            && (self.args.flag("hidden") || !name.starts_with('.'))
            && within(self.age, self.now - stamp)
            && (!found.is_file() || self.size.is_none() || within(self.size, found.size() as i64))
            && self.mode.is_none_or(has_mode)
            && (self.patterns.is_empty() || named_by(&self.patterns)?)
            && !named_by(&self.excludes)?
            && (wanted_type != "file" || self.has_content(path)?))
    }

    fn has_content(&self, path: &Path) -> std::result::Result<bool, String> {
        let Some(pattern) = &self.contains else { return Ok(true) };
        let name = self.args.str("encoding").unwrap_or("utf-8");
        let (encoding, whole) = (Encoding::named(name)?, self.args.flag("read_whole_file"));
        let Ok(mut file) = path.seen_open().map(BufReader::new) else { return Ok(false) };
        loop {
            let mut piece = Vec::new();
            let at_once = whole || matches!(encoding, Encoding::Utf16 { .. });
            let length = if at_once { file.read_to_end(&mut piece) } else { file.read_until(b'\n', &mut piece) };
            let text = encoding.decode(&piece).ok_or_else(|| {
                format!("Failed to read the file {} due to an encoding error. current encoding: {name}", path.display())
            })?;
            let text = text.replace("\r\n", "\n");
            if whole {
                return regex::occurs(pattern, &text);
            }
            if length.unwrap_or(0) == 0 {
                return Ok(false);
            }
            for line in text.split_inclusive('\n') {
                if regex::matches_start(pattern, line)? {
                    return Ok(true);
                }
            }
        }
    }
}

/// Such as `-2w` or `10m`.
fn quantity(args: &Args, name: &str, units: &[(char, i64)]) -> Result<Option<i64>> {
    let Some(text) = args.str(name) else { return Ok(None) };
    let lower = text.to_lowercase();
    let with_unit = units.iter().find_map(|(letter, factor)| Some((lower.strip_suffix(*letter)?, *factor)));
    let (number, factor) = with_unit.unwrap_or((&lower, 1));
    let quantity = number.parse::<i64>().map(|number| Some(number.saturating_mul(factor).max(-i64::MAX)));
    quantity.map_err(|_| Failure::new(format!("failed to process {name}")).with(name, text))
}
