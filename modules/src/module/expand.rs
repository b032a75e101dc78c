//! `~` and `$NAME` in paths.

use fleetplay_pycompat::path::{expanduser, expandvars};

use crate::accounts::User;

/// Variables first, then the home folder. What is not known stays as it was written.
pub fn expand_path(path: &str) -> String {
    expand_home(&expandvars(path))
}

/// `~` and `~user`.
pub fn expand_home(path: &str) -> String {
    expanduser(path, home_of)
}

/// The home folder of this user, or of the one that we run as.
pub fn home_of(name: Option<&str>) -> Option<String> {
    name.map_or_else(User::current, User::named).map(|user| user.home)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_names_are_expanded_and_others_stay() {
        let (name, home) = (env!("CARGO_PKG_NAME"), User::named("root").unwrap().home);
        assert_eq!(expand_path("~root/$CARGO_PKG_NAME.${CARGO_PKG_NAME}x"), format!("{home}/{name}.{name}x"));
        for path in ["$", "a$/$$", "${", "${}", "$FLEETPLAY_UNSET/${A=B}", "a/~", "~no such user/x"] {
            assert_eq!(expand_path(path), path);
        }
    }
}
