//! What Python's `pwd`, `grp` and `socket` learn from NSS. A static program crashes in NSS, so it asks `getent`.

use std::io::Read;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

/// A directory server that is down must not hold a task for ever.
const DIRECTORY_LIMIT: Duration = Duration::from_secs(30);
const SYSTEM_FOLDERS: [&str; 5] = ["/usr/bin", "/bin", "/usr/sbin", "/sbin", "/run/current-system/sw/bin"];

/// What `getent` prints for a key or for a whole database, unless that is nothing or it takes too long.
pub fn getent(database: &str, key: Option<&str>) -> Option<String> {
    // musl's getent takes `--` for a key, so one that looks like an option cannot be asked about.
    if key.is_some_and(|key| key.starts_with('-')) {
        return None;
    }
    ask(Command::new(system_program("getent")?).arg(database).args(key))
}

/// What `nslookup` prints, on a host that has only BusyBox and so no `getent`.
pub fn nslookup(name: &str) -> Option<String> {
    if name.starts_with('-') || system_program("getent").is_some() {
        return None;
    }
    ask(Command::new(system_program("nslookup")?).arg(name))
}

/// Python runs no program for this, so a task's own PATH must make no difference.
fn system_program(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = SYSTEM_FOLDERS.map(PathBuf::from).into_iter().chain(std::env::split_paths(&path));
    folders.map(|folder| folder.join(name)).find(|file| file.is_file())
}

fn ask(command: &mut Command) -> Option<String> {
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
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
