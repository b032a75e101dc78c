//! A configuration file that a module changes line by line.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use fleetplay_pycompat::encoding::{escape_bytes, restore_bytes};
use fleetplay_wire::Json;

use crate::builtin::files::attributes::text;
use crate::builtin::files::turn::Turn;
use crate::builtin::files::{atomic, diff};
use crate::forecast::{self, Seen};
use crate::module::{Context, Failure, Result};

pub struct Edit {
    pub path: PathBuf,
    /// `None` if there was no such file.
    before: Option<Vec<u8>>,
    /// With any carriage return, and with stand-ins for bytes that are not UTF-8, so that both are written back.
    pub lines: Vec<String>,
    _turn: Turn,
}

fn lines_of(content: &[u8]) -> Vec<String> {
    escape_bytes(content).split_terminator('\n').map(String::from).collect()
}

impl Edit {
    /// A missing file counts as empty. One that cannot be read must not, or saving would wipe it.
    pub fn open(context: &Context, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let turn = Turn::at(context, path)?;
        let before = match path.seen_read() {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            read => Some(read.map_err(Failure::during(format!("could not read {}", path.display())))?),
        };
        Ok(Self::of(path, before, turn))
    }

    /// `before` must have been read during `turn`.
    pub fn of(path: &Path, before: Option<Vec<u8>>, turn: Turn) -> Self {
        Self { path: path.into(), lines: lines_of(before.as_deref().unwrap_or_default()), before, _turn: turn }
    }

    pub fn existed(&self) -> bool {
        self.before.is_some()
    }

    pub fn before(&self) -> &[u8] {
        self.before.as_deref().unwrap_or_default()
    }

    pub fn after(&self) -> Vec<u8> {
        restore_bytes(&self.lines.iter().flat_map(|line| [line, "\n"]).collect::<String>())
    }

    pub fn is_changed(&self) -> bool {
        lines_of(self.before()) != self.lines
    }

    pub fn is_blank(&self) -> bool {
        self.lines.iter().all(|line| line.trim().is_empty())
    }

    pub fn diff(&self) -> Json {
        let name = text(&self.path);
        let old_name = if self.existed() { &name } else { "/dev/null" };
        diff::of_content(old_name, self.before(), &name, &self.after())
    }

    /// Gives the backup's name, if one was made.
    pub fn save(&self, context: &Context, options: &atomic::Options) -> Result<Option<String>> {
        atomic::write(context, &self.target(), &self.after(), options)
    }

    /// Tells a plan what `save` would do.
    pub fn foresee(&self) {
        if self.is_changed() {
            atomic::foresee(&self.path.seen_resolved(), forecast::files::body(&self.after()), &Default::default());
        }
    }

    pub fn remove(&self) -> Result<()> {
        std::fs::remove_file(&self.path).map_err(Failure::during(format!("could not remove {}", self.path.display())))
    }

    /// Puts back what was there before `save` or `remove`.
    pub fn undo(&self, context: &Context) -> Result<()> {
        match &self.before {
            Some(before) => atomic::write(context, &self.target(), before, &atomic::Options::default()).map(drop),
            None => self.remove(),
        }
    }

    /// A link is written through.
    fn target(&self) -> PathBuf {
        self.path.canonicalize().unwrap_or_else(|_| self.path.clone())
    }
}
