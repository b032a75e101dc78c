//! The user who runs the controller.

use std::path::PathBuf;
use std::sync::LazyLock;

use nix::unistd::{User, geteuid};

/// A process has one user, and asking for it may go over the network.
static USER: LazyLock<Option<User>> = LazyLock::new(|| User::from_uid(geteuid()).ok().flatten());

pub fn name() -> Option<&'static str> {
    USER.as_ref().map(|user| user.name.as_str())
}

/// The home that OpenSSH uses, whatever `$HOME` says.
pub fn home() -> PathBuf {
    USER.as_ref().map(|user| user.dir.clone()).or_else(std::env::home_dir).unwrap_or_else(|| "/".into())
}

pub fn expand_home(path: &str) -> PathBuf {
    // OpenSSH does not heed `$HOME`, so the user is named.
    match path.strip_prefix('~').zip(name()) {
        Some((rest, name)) if rest.is_empty() || rest.starts_with('/') => {
            fleetplay_value::path::expand_home(&format!("~{name}{rest}"))
        }
        _ => fleetplay_value::path::expand_home(path),
    }
}
