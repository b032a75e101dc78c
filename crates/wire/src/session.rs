//! How a line begins. A session is one agent's life, which may span many lines.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The agent's first argument on a session's first line. The second is the session's name.
pub const SERVE: &str = "serve";
/// The same on every later line.
pub const RESUME: &str = "resume";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hello {
    /// Encrypts what an agent that has lost its line leaves on disk.
    pub key: [u8; 32],
    /// The agent is never silent for longer.
    pub beat: Duration,
    /// After this much silence the agent takes the line for broken.
    pub silence_limit: Option<Duration>,
    /// The jobs that the controller waits for, with the number of counted frames that it has of each.
    pub waiting: BTreeMap<u64, u64>,
    /// No job from this id on has been sent yet. Ids count up from 1.
    pub unsent_from: u64,
    /// Asks for `Log` frames.
    pub log: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Welcome {
    /// The jobs that the agent has, running or ended, with the number of counted frames that it no longer keeps.
    pub known: BTreeMap<u64, u64>,
    /// No job from this id on has ever been started. Of a job below it that is not known, nothing can be said.
    pub unstarted_from: u64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Want {
    pub attachment: usize,
    pub offset: u64,
    pub length: usize,
    /// Asks for the SHA-1 of the whole attachment, in hex, instead of a piece.
    pub checksum: bool,
}

/// Asks for a Python that has done its imports, and forks for each task.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WarmWish {
    pub key: WarmKey,
    /// Any module's copy will do.
    pub script: String,
    /// The address of one that did not answer.
    pub failed: Option<String>,
}

/// All that a Python has taken in by the time it forks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WarmKey {
    pub python: String,
    pub environment: BTreeMap<String, String>,
    /// Names the bundles that hold `ansible.module_utils`.
    pub libraries: String,
}

/// Where an agent runs, and as whom. It says this just before `READY`, as a word of the login's conversation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub user: u32,
    /// The inode of its working folder, which it and its sudo keep busy.
    pub folder: u64,
    /// Equal for agents that can see each other's processes, by whichever names their host is reached.
    pub machine: String,
}

impl Identity {
    pub const WORD: &str = "identity";

    pub fn announcement(&self) -> String {
        format!("<fleetplay:{} {} {} {}>", Self::WORD, self.user, self.folder, self.machine)
    }

    /// `text` follows the word.
    pub fn parse(text: &str) -> Option<Self> {
        let mut words = text.splitn(3, ' ');
        Some(Self {
            user: words.next()?.parse().ok()?,
            folder: words.next()?.parse().ok()?,
            machine: words.next()?.into(),
        })
    }
}
