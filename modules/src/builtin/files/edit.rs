//! What the modules that edit a file's text share: reading it, writing it back, and reporting both.

use std::io::ErrorKind;
use std::path::Path;

use fleetplay_pycompat::encoding::{Encoding, widen};
use fleetplay_pycompat::regex::{self, Flags, Regex};
use fleetplay_wire::Json;
use serde_json::json;

use super::atomic::{self, Options};
use super::attributes::Attributes;
use super::diff::Changes;
use super::paths;
use super::turn::Turn;
use crate::forecast::Seen;
use crate::module::{Args, Context, Failure, Param, ParamType, Result};

pub const PARAMS: &[Param] = &[
    Param::new("path", ParamType::Path).required().aliases(&["dest", "destfile", "name"]),
    Param::new("backup", ParamType::Bool).default("no"),
    Param::new("validate", ParamType::Str),
];

pub const ENCODING: Param = Param::new("encoding", ParamType::Str).default("utf-8");

pub struct Edit<'a> {
    pub path: &'a Path,
    /// `None` if there is no file yet.
    pub before: Option<Vec<u8>>,
    /// That of the file, where `before` and the new content are its text in UTF-8.
    encoding: Option<Encoding>,
    options: Options,
    _turn: Turn,
}

pub struct Saved {
    pub changed: bool,
    pub backup: Option<String>,
    content_changed: bool,
    attributes: Changes,
    content_diff: Json,
}

impl<'a> Edit<'a> {
    pub fn from_args(context: &Context, args: &'a Args) -> Result<Self> {
        Self::open(context, args.path("path"), Options::from_args(args)?)
    }

    /// For a module that takes `ENCODING`, and works on UTF-8.
    pub fn decoded(context: &Context, args: &'a Args) -> Result<Self> {
        let (name, mut edit) = (args.text("encoding"), Self::from_args(context, args)?);
        let encoding = Encoding::named(name).map_err(Failure::new)?;
        if !matches!(encoding, Encoding::Utf8 { marked: false }) {
            let (path, before) = (edit.path, edit.before.take());
            let unfit = || Failure::new(format!("{} is not in {name}", path.display()));
            edit.before =
                before.map(|bytes| encoding.decode(&bytes).map(String::into_bytes).ok_or_else(unfit)).transpose()?;
            edit.encoding = Some(encoding);
        }
        Ok(edit)
    }

    /// No other job changes the file until this is dropped.
    pub fn open(context: &Context, path: &'a Path, options: Options) -> Result<Self> {
        let _turn = Turn::at(context, path)?;
        let before = match path.seen_read() {
            Ok(content) => Some(content),
            Err(error) if error.kind() == ErrorKind::IsADirectory => {
                return Err(Failure::new(format!("Path {} is a directory !", path.display())).with("rc", 256));
            }
            Err(_) if !path.seen_exists() => None,
            Err(error) => return Err(Failure::new(format!("could not read {}: {error}", path.display()))),
        };
        Ok(Self { path, before, encoding: None, options, _turn })
    }

    /// The failure for a file that must be there, which the module calls `noun`.
    pub fn missing(&self, noun: &str) -> Failure {
        Failure::not_found(format!("{noun} {} does not exist !", self.path.display())).with("rc", 257)
    }

    pub fn content(&self) -> &[u8] {
        self.before.as_deref().unwrap_or_default()
    }

    /// Writes the new content, if there is any, through a link, and brings the attributes into line.
    pub fn save(&self, context: &Context, after: Option<&[u8]>) -> Result<Saved> {
        let (path, wanted) = (self.path, &self.options.attributes);
        let (mut attributes, mut backup) = (Changes::default(), None);
        if let Some(after) = after {
            let unfit = || Failure::new("the new text has a character that the file's `encoding` lacks");
            let encode = |encoding: Encoding| encoding.encode(&String::from_utf8_lossy(after)).ok_or_else(unfit);
            let encoded = self.encoding.map(encode).transpose()?;
            wanted.check_accounts(context, path)?;
            wanted.compare(path.seen_symlink_metadata().ok().as_ref(), &mut attributes);
            paths::make_folders(context, atomic::folder_of(path), &Attributes::default(), &mut Changes::default())?;
            backup = self.write(context, encoded.as_deref().unwrap_or(after))?;
        }
        if after.map_or(self.before.is_some(), |_| path.seen_is_symlink()) {
            wanted.apply_noting(context, path, &mut attributes)?;
        }
        let shown = |content| if context.diff { String::from_utf8_lossy(content) } else { "".into() };
        let sides = json!({"before": shown(self.content()), "after": shown(after.unwrap_or(self.content()))});
        let (content_changed, content_diff) = (after.is_some(), self.with_headers(sides, " (content)"));
        Ok(Saved {
            changed: content_changed || attributes.count() > 0,
            backup,
            content_changed,
            attributes,
            content_diff,
        })
    }

    fn write(&self, context: &Context, content: &[u8]) -> Result<Option<String>> {
        if !self.path.seen_is_symlink() {
            return atomic::write(context, self.path, content, &self.options);
        }
        // As in Ansible, the attributes are then the link's and not its target's.
        let mut options = Options { attributes: Attributes::default(), follow: true, ..self.options.clone() };
        options.attributes.unsafe_writes = self.options.attributes.unsafe_writes;
        atomic::write(context, self.path, content, &options)
    }

    fn with_headers(&self, mut diff: Json, suffix: &str) -> Json {
        for header in ["before_header", "after_header"] {
            diff[header] = format!("{}{suffix}", self.path.display()).into();
        }
        diff
    }

    /// The diff of the content, then that of the attributes.
    pub fn both_diffs(&self, saved: &Saved) -> Json {
        let attributes = if saved.attributes.count() > 0 { saved.attributes.clone().into_diff() } else { json!({}) };
        json!([saved.content_diff, self.with_headers(attributes, " (file attributes)")])
    }

    /// The diff of the content, with this after the path in its headers.
    pub fn content_diff(&self, saved: &Saved, suffix: &str) -> Json {
        self.with_headers(saved.content_diff.clone(), suffix)
    }
}

impl Saved {
    /// `about_content`, followed by what happened to the attributes.
    pub fn message(&self, about_content: &str) -> String {
        const ATTRIBUTES: &str = "ownership, perms or SE linux context changed";
        match (self.content_changed, self.attributes.count()) {
            (_, 0) => about_content.into(),
            (true, _) => format!("{about_content} and {ATTRIBUTES}"),
            (false, _) => ATTRIBUTES.into(),
        }
    }
}

/// A pattern for content that went through `widen`, which then matches as Python's patterns of bytes do.
pub fn bytes_pattern(pattern: &str, flags: Flags) -> Result<Regex> {
    regex::compile(&widen(pattern), Flags { ascii: true, ..flags }).map_err(Failure::new)
}
