//! What Python's `pwd`, `grp` and `socket` learn from NSS. A static program crashes in NSS, so it asks `getent`.

use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

/// A directory server that is down must not hold a task for ever.
const DIRECTORY_LIMIT: Duration = Duration::from_secs(30);

/// What `getent` prints, unless that is nothing or it takes too long.
pub fn getent(args: &[&str]) -> Option<String> {
    let mut command = Command::new("getent");
    let mut child =
        command.args(args).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let mut pipe = child.stdout.take()?;
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut answer = Vec::new();
        sender.send(pipe.read_to_end(&mut answer).map(|_| answer))
    });
    let answer = receiver.recv_timeout(DIRECTORY_LIMIT);
    if answer.is_err() {
        child.kill().ok()?;
    }
    child.wait().ok()?;
    let answer = answer.ok()?.ok().filter(|answer| !answer.is_empty())?;
    Some(String::from_utf8_lossy(&answer).into_owned())
}
