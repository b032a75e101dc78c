//! A file and a line, as answers name them.

use std::path::Path;

use fleetplay_value::{Origin, path};
use serde::Serialize;

/// From the current folder, if the file is below it.
#[derive(Clone, Default, PartialEq, Serialize)]
pub struct Place {
    pub file: String,
    pub line: u32,
}

impl From<&Origin> for Place {
    fn from(origin: &Origin) -> Self {
        let file = origin.file.strip_prefix(path::absolute(Path::new(""))).unwrap_or(&origin.file);
        Self { file: file.display().to_string(), line: origin.line }
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.line == 0 { f.write_str(&self.file) } else { write!(f, "{}:{}", self.file, self.line) }
    }
}
