//! Whether a new login would differ from the one that the agent has. Ansible starts a shell, and sudo, for each task.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use fleetplay_wire::LoginCheck;

/// What sudo, su, doas and their PAM modules read. A folder stands for its files too.
const READ_TO_BECOME: &[&str] = &[
    "/etc/authselect",
    "/etc/default/locale",
    "/etc/default/su",
    "/etc/doas.conf",
    "/etc/doas.d",
    "/etc/environment",
    "/etc/group",
    "/etc/locale.conf",
    "/etc/login.defs",
    "/etc/nsswitch.conf",
    "/etc/pam.d",
    "/etc/passwd",
    "/etc/profile",
    "/etc/security",
    "/etc/security/limits.d",
    "/etc/shadow",
    "/etc/sudo.conf",
    "/etc/sudoers",
    "/etc/sudoers.d",
];
const READ_AT_HOME_TO_BECOME: &[&str] = &[".bash_login", ".bash_profile", ".pam_environment", ".profile", ".zprofile"];

/// What sshd and the shell read for each command, also on a connection that is already open.
const READ_BY_SHELLS: &[&str] =
    &["/etc/bash.bashrc", "/etc/bashrc", "/etc/profile.d", "/etc/zsh/zshenv", "/etc/zshenv"];
const READ_AT_HOME: &[&str] =
    &[".bashrc", ".config/fish/config.fish", ".cshrc", ".ssh/environment", ".tcshrc", ".zshenv"];

/// The files that shaped a login, as they were then.
pub struct Login {
    shell: Vec<Noted>,
    accounts: Vec<Noted>,
}

type Noted = (PathBuf, Option<Version>);
/// Every change sets the inode's time, and that of a folder when a file comes or goes.
type Version = (u64, i64, i64);

impl Login {
    /// Touches homes, so it is not for a supervisor.
    pub fn note() -> Self {
        // Under `become`, the working folder is the home of the user who logged in.
        let mut homes: Vec<PathBuf> = std::env::current_dir().into_iter().collect();
        homes.extend(std::env::var_os("HOME").map(PathBuf::from));
        homes.dedup();
        let note = |common: &[&str], at_home: &[&str]| {
            let common = common.iter().flat_map(|path| with_entries(path.as_ref()));
            let at_home = homes.iter().flat_map(|home| at_home.iter().map(|name| home.join(name)));
            common.chain(at_home).map(|path| (path.clone(), version(&path))).collect()
        };
        Self { shell: note(READ_BY_SHELLS, READ_AT_HOME), accounts: note(READ_TO_BECOME, READ_AT_HOME_TO_BECOME) }
    }

    /// Touches homes too.
    pub fn is_stale(&self, check: LoginCheck) -> bool {
        let has_changed = |files: &[Noted]| files.iter().any(|(path, then)| version(path) != *then);
        check != LoginCheck::None && has_changed(&self.shell)
            || check == LoginCheck::Accounts && has_changed(&self.accounts)
    }
}

fn with_entries(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = path.read_dir().into_iter().flatten().flatten();
    [path.to_owned()].into_iter().chain(entries.map(|entry| entry.path()))
}

fn version(path: &Path) -> Option<Version> {
    path.metadata().ok().map(|found| (found.ino(), found.ctime(), found.ctime_nsec()))
}
