//! Where a task runs, and as whom.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use fleetplay_context::secrets::Secrets;
use fleetplay_context::settings::SshClient;

use crate::become_methods::BecomeMethod;

/// Equal targets share one agent.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub place: Place,
    pub becomes: Option<Become>,
    /// The POSIX shell that starts the agent.
    pub shell: String,
    pub timeout: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Local { folder: Option<PathBuf> },
    Ssh(Login),
    Program(Program),
}

/// A program on the controller that runs a command somewhere else, as `podman exec` and `chroot` do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Program {
    /// The container, pod or folder.
    pub host: String,
    pub executable: String,
    pub arguments: Vec<String>,
    /// What follows them and the flag of `private_file`. The command is one more word, a line for `sh`.
    pub up_to_command: Vec<String>,
    pub environment: Vec<(String, String)>,
    pub private_file: Option<PrivateFile>,
    /// The command is an ordinary process of the controller, in other files.
    pub is_chroot: bool,
}

/// What must stand in no argument list and on no disk. The program gets the path of a file in memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum PrivateFile {
    AfterFlag(&'static str, Secret),
    /// The variable is a list of paths, and this is the first.
    FirstIn(&'static str, Secret),
}

/// What the user stated, before ssh_config has its say. Equal logins share one connection.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Login {
    pub host: String,
    /// As they would be given to `ssh`. Where two set one option, the first wins.
    pub arguments: Vec<String>,
    pub password: Option<Secret>,
    pub private_key: Option<Secret>,
    pub passphrase: Option<Secret>,
    pub timeout: Duration,
    pub retries: u32,
    pub client: SshClient,
    /// The system's `ssh`.
    pub program: String,
    /// `ssh_args` are Ansible's own, which keep an idle connection for a while.
    pub has_default_args: bool,
    /// It is a jump host on the way to others.
    pub is_hop: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Become {
    pub method: &'static BecomeMethod,
    pub user: String,
    pub password: Option<Secret>,
    pub program: Option<String>,
    pub flags: Option<String>,
    pub chdir: Option<String>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Secret(String);

impl Secret {
    pub fn new(text: String, secrets: &Secrets) -> Self {
        secrets.remember(&text);
        Self(text)
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("********")
    }
}

/// How long a host that has answered once may take over each later step. It may be busy with many logins.
pub fn step_limit(timeout: Duration) -> Duration {
    timeout * 3
}

impl Target {
    /// The same host, as the user who logs in.
    pub fn without_become(&self) -> Self {
        Self { becomes: None, ..self.clone() }
    }

    /// Whether becoming the user reads a profile, as under `sudo -i` or `su -`.
    pub fn has_login_shell(&self) -> bool {
        let Some(to) = &self.becomes else { return false };
        // `become_exe` may be `sudo su -`, so either method's flags count. To take one for it costs only time.
        let asks_for_it = |word: &str| match word.strip_prefix('-') {
            Some("" | "-login") => true,
            Some(letters) => !letters.starts_with('-') && letters.contains(['i', 'l']),
            None => false,
        };
        to.method.logs_in
            || to.program.iter().chain(&to.flags).flat_map(|words| words.split_whitespace()).any(asks_for_it)
    }

    pub fn is_local(&self) -> bool {
        matches!(self.place, Place::Local { .. })
    }

    /// Whether a reboot there is one of the controller.
    pub fn is_this_machine(&self) -> bool {
        matches!(self.place, Place::Local { .. } | Place::Program(Program { is_chroot: true, .. }))
    }
}
