//! Files on the controller that a task sends to a host.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use fleetplay_template::find_file;
use fleetplay_transport::Payload;
use fleetplay_value::{Error, ErrorKind, Result, Value, source};

use crate::actions::Call;

/// Looks in `files/` and the other usual places.
pub fn find_source(call: &Call, name: &Value) -> Result<PathBuf> {
    let hint = "if the file is on the host, set `remote_src: true`";
    find_file(&call.scope, "files", &name.to_string()).map_err(|error| error.at(name.origin()).with_hint(hint))
}

/// A vault is opened, in memory, unless the task says `decrypt: false`. Any other file is streamed.
pub fn payload(call: &Call, path: &Path) -> Result<Payload> {
    if !path.is_file() {
        // The usual way to empty a file. Other devices may never end.
        if path.canonicalize().is_ok_and(|path| path == Path::new("/dev/null")) {
            return Ok(Payload::Bytes(Default::default()));
        }
        return Err(Error::new(format!("'{}' is not a file", path.display())));
    }
    if !source::is_vault(path) || call.args.get("decrypt").and_then(Value::to_bool) == Some(false) {
        return Ok(Payload::File(path.into()));
    }
    let unlocked = call.context().unlock(&call.context().read_stored(path)?).map_err(|error| {
        match error.kind() == ErrorKind::NoVaultPassword {
            true => Error::new(format!("A vault password or secret must be specified to decrypt {}", path.display())),
            false => error.during(path.display()),
        }
    });
    let plain = unlocked?.plain;
    call.context().secrets.remember_file(&plain);
    Ok(Payload::Bytes(plain.into()))
}

pub fn mode_of(path: &Path) -> Result<u32> {
    Ok(path.metadata().map_err(|error| source::unreadable(path, &error))?.mode() & 0o7777)
}
