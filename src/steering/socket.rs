//! One order and one answer, each a line of JSON.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use fleetplay_context::steering::Order;
use fleetplay_report::journal;
use fleetplay_value::{Error, Result};
use serde::{Deserialize, Serialize};

pub const FILE: &str = "steer.sock";
/// Beyond the longest that a run takes to carry out an order.
const TIME_TO_ANSWER: Duration = Duration::from_secs(40);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Done { text: String, json: serde_json::Value },
    Refused { why: String, hint: Option<String> },
}

/// The address of a socket has about 100 bytes, and the path of a folder may have more.
fn with_address<T>(folder: &Path, open: impl FnOnce(PathBuf) -> io::Result<T>) -> io::Result<T> {
    let opened = File::open(folder)?;
    let short = PathBuf::from(format!("/proc/self/fd/{}", opened.as_raw_fd()));
    open(if cfg!(target_os = "linux") { &short } else { folder }.join(FILE))
}

pub fn bind(folder: &Path) -> io::Result<UnixListener> {
    with_address(folder, UnixListener::bind)
}

/// Gives the answer as text and as JSON.
pub fn send(id: &str, folder: &Path, order: &Order) -> Result<(String, serde_json::Value)> {
    let has_ended = || Error::new(format!("the run {id} has ended, so nothing was changed"));
    let mut stream = with_address(folder, UnixStream::connect).map_err(|error| match error.kind() {
        io::ErrorKind::PermissionDenied => Error::new(format!("only its owner can steer the run {id}")),
        _ if !journal::is_running(folder) => has_ended(),
        _ => Error::new(format!(
            "the run {id} takes no orders: it is a plan or of an earlier release, is loading, or is ending"
        )),
    })?;
    let mut ask = || -> io::Result<Answer> {
        stream.set_read_timeout(Some(TIME_TO_ANSWER))?;
        stream.write_all((serde_json::to_string(order)? + "\n").as_bytes())?;
        let line = BufReader::new(&stream).lines().next().ok_or(io::ErrorKind::UnexpectedEof)??;
        Ok(serde_json::from_str(&line)?)
    };
    match ask() {
        Ok(Answer::Done { text, json }) => Ok((text, json)),
        Ok(Answer::Refused { why, hint }) => Err(hint.into_iter().fold(Error::new(why), Error::with_hint)),
        Err(error) if matches!(error.kind(), io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset) => {
            Err(Error::new(format!("the run {id} has ended before it took the order")))
        }
        Err(error) => Err(Error::new(format!("the run {id} gave no answer: {error}"))
            .with_hint("it may be suspended, and take the order when it goes on")),
    }
}
