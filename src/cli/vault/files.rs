//! Reading and replacing the files of `vault`.

use std::io::{self, IsTerminal, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use fleetplay_value::vault::{self, Unlocked};
use fleetplay_value::{Error, Result, path, source};

use crate::app::App;

/// In place of a file: standard input or output.
pub const STANDARD_STREAM: &str = "-";

pub fn read(path: &Path) -> Result<Vec<u8>> {
    if path != Path::new(STANDARD_STREAM) {
        return source::read_stored(path);
    }
    if io::stdin().is_terminal() {
        eprintln!("Reading from standard input; end with Ctrl-D.");
    }
    let mut data = Vec::new();
    io::stdin().read_to_end(&mut data).map_err(|error| source::unreadable(path, &error))?;
    Ok(data)
}

pub fn read_plain(path: &Path) -> Result<Vec<u8>> {
    let data = read(path)?;
    if vault::is_encrypted(&data) {
        return Err(Error::new(format!("{}: input is already encrypted", path.display())));
    }
    Ok(data)
}

pub fn unlock(app: &App, path: &Path) -> Result<Unlocked> {
    let data = read(path)?;
    let text = source::decode(&data, path).unwrap_or_default();
    app.context.unlock(text.as_bytes()).map_err(|error| error.during(path.display()))
}

/// Replaces the file at once, through links. It keeps its mode and owner; a new one is private.
pub fn write(app: &App, path: &Path, data: &[u8]) -> Result<()> {
    if path == Path::new(STANDARD_STREAM) {
        return app.print(data).map(drop);
    }
    replace(path, data).map_err(|error| unwritable(path, &error))
}

fn replace(path: &Path, data: &[u8]) -> io::Result<()> {
    let old = path.metadata().ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return std::fs::write(path, data);
    }
    let path = path.canonicalize().unwrap_or_else(|_| path::absolute(path));
    let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    new.write_all(data)?;
    if let Some(old) = old {
        // Only root can give a file away; anyone else's edit makes it theirs, as an editor's would.
        let _ = std::os::unix::fs::fchown(new.as_file(), Some(old.uid()), Some(old.gid()));
        new.as_file().set_permissions(old.permissions())?;
    }
    new.as_file().sync_all()?;
    new.persist(path).map(drop).map_err(|failed| failed.error)
}

pub fn unwritable(path: &Path, error: &io::Error) -> Error {
    Error::new(format!("'{}' is not writable: {error}", path.display()))
}
