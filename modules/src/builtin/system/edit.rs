//! A configuration file that a module changes line by line.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use fleetplay_wire::Json;

use crate::builtin::files::attributes::text;
use crate::builtin::files::{atomic, diff};
use crate::module::{Context, Failure, Result};

pub struct Edit {
    pub path: PathBuf,
    /// `None` if there was no such file.
    before: Option<String>,
    pub lines: Vec<String>,
}

impl Edit {
    /// A missing file counts as empty. One that cannot be read must not, or saving would wipe it.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        match std::fs::read_to_string(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::of(path, None)),
            read => {
                Ok(Self::of(path, Some(read.map_err(Failure::during(format!("could not read {}", path.display())))?)))
            }
        }
    }

    pub fn of(path: &Path, before: Option<String>) -> Self {
        Self {
            path: path.into(),
            lines: before.iter().flat_map(|text| text.lines()).map(String::from).collect(),
            before,
        }
    }

    pub fn existed(&self) -> bool {
        self.before.is_some()
    }

    pub fn before(&self) -> &str {
        self.before.as_deref().unwrap_or_default()
    }

    pub fn after(&self) -> String {
        self.lines.iter().flat_map(|line| [line, "\n"]).collect()
    }

    pub fn is_changed(&self) -> bool {
        !self.before().lines().eq(self.after().lines())
    }

    pub fn is_blank(&self) -> bool {
        self.lines.iter().all(|line| line.trim().is_empty())
    }

    pub fn diff(&self) -> Json {
        let name = text(&self.path);
        let old_name = if self.existed() { &name } else { "/dev/null" };
        diff::of_content(old_name, self.before().as_bytes(), &name, self.after().as_bytes())
    }

    /// Gives the backup's name, if one was made.
    pub fn save(&self, context: &mut Context, options: &atomic::Options) -> Result<Option<String>> {
        atomic::write(context, &self.target(), self.after().as_bytes(), options)
    }

    pub fn remove(&self) -> Result<()> {
        std::fs::remove_file(&self.path).map_err(Failure::during(format!("could not remove {}", self.path.display())))
    }

    /// Puts back what was there before `save` or `remove`.
    pub fn undo(&self, context: &mut Context) -> Result<()> {
        match &self.before {
            Some(before) => {
                atomic::write(context, &self.target(), before.as_bytes(), &atomic::Options::default()).map(drop)
            }
            None => self.remove(),
        }
    }

    /// A link is written through.
    fn target(&self) -> PathBuf {
        self.path.canonicalize().unwrap_or_else(|_| self.path.clone())
    }
}
