//! Small JSON files that one command writes for a later one. Each names its format and version.

use std::fs::Permissions;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use fleetplay_value::{Error, Origin, Result, path, source};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

pub struct Format {
    pub name: &'static str,
    pub version: u64,
    /// The command that writes it.
    pub made_by: &'static str,
}

#[derive(Serialize)]
struct Labelled<'a, T> {
    format: &'a str,
    version: u64,
    #[serde(flatten)]
    body: &'a T,
}

impl Format {
    pub fn read<T: DeserializeOwned>(&self, file: &Path) -> Result<T> {
        let (text, name) = (text_of(file)?, file.display());
        let damaged = |error: serde_json::Error| {
            let place = Origin { file: file.into(), line: error.line() as u32, column: error.column() as u32 };
            Error::parse(format!("'{name}' is damaged, or is no file of `{}`: {error}", self.made_by)).at(&place)
        };
        let json: Json = serde_json::from_str(&text).map_err(damaged)?;
        if json["format"] != self.name {
            return Err(Error::parse(format!("'{name}' is no file of `{}`", self.made_by)));
        }
        if json["version"] != self.version {
            let (found, own) = (&json["version"], self.version);
            let error =
                Error::parse(format!("'{name}' has version {found} of its format, and this release reads {own}"));
            return Err(error.with_hint("read it with the release that wrote it, or a later one"));
        }
        serde_json::from_str(&text).map_err(damaged)
    }

    /// A slip of the hand must not cost a playbook.
    pub fn refuse_other_file(&self, file: &Path) -> Result<()> {
        let is_ours = || {
            text_of(file).is_ok_and(|text| match serde_json::from_str::<Json>(&text) {
                Ok(json) => json["format"] == self.name,
                // One that is damaged still starts as it was written.
                Err(_) => text
                    .split_whitespace()
                    .take(3)
                    .collect::<String>()
                    .starts_with(&format!("{{\"format\":\"{}\"", self.name)),
            })
        };
        match file.metadata() {
            Ok(found) if !found.is_file() || found.len() > 0 && !is_ours() => {
                let error = Error::new(format!("'{}' is there, and is no file of `{}`", file.display(), self.made_by));
                Err(error.with_hint("name another file, or remove this one"))
            }
            _ => Ok(()),
        }
    }

    /// Whole, or not at all.
    pub fn write(&self, file: &Path, body: &impl Serialize, mode: u32) -> Result<()> {
        let write = || -> std::io::Result<()> {
            let file = file.canonicalize().unwrap_or_else(|_| path::absolute(file));
            let text = serde_json::to_string_pretty(&Labelled { format: self.name, version: self.version, body })?;
            let folder = file.parent().unwrap_or(Path::new("/"));
            let mut new = tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder)?;
            writeln!(new, "{text}")?;
            new.persist(&file)?;
            Ok(())
        };
        write().map_err(|error| Error::new(format!("cannot write '{}': {error}", file.display())))
    }
}

fn text_of(file: &Path) -> Result<String> {
    source::decode(&source::read_stored(file)?, file)
}
