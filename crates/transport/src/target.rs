//! Where a task runs, and as whom.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use fleetplay_context::secrets::Secrets;
use fleetplay_context::settings::SshClient;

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
    pub method: BecomeMethod,
    pub user: String,
    pub password: Option<Secret>,
    pub program: Option<String>,
    pub flags: Option<String>,
    pub chdir: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BecomeMethod {
    Sudo,
    Su,
    Doas,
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

impl BecomeMethod {
    pub fn name(self) -> &'static str {
        match self {
            Self::Sudo => "sudo",
            Self::Su => "su",
            Self::Doas => "doas",
        }
    }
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
        to.program.iter().chain(&to.flags).flat_map(|words| words.split_whitespace()).any(asks_for_it)
    }

    pub fn is_local(&self) -> bool {
        matches!(self.place, Place::Local { .. })
    }
}
