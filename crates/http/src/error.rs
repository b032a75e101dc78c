//! Why a request has no answer.

use std::{fmt, io};

use fleetplay_pycompat::strerror;

#[derive(Debug)]
pub struct Error {
    /// In the words that playbooks look for.
    pub message: String,
    /// This client lacks something that Python's may have, and asking again does nothing twice.
    pub is_for_python: bool,
    /// A file that it names is not there.
    pub is_missing: bool,
}

/// Inside an `io::Error`: what this client cannot do. It is raised before the request is written.
#[derive(Debug)]
struct Lacking(String);

pub(super) fn lacking(what: impl Into<String>) -> io::Error {
    io::Error::other(Lacking(what.into()))
}

impl fmt::Display for Lacking {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Lacking {}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl From<String> for Error {
    fn from(message: String) -> Self {
        Self { message, is_for_python: false, is_missing: false }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::WouldBlock {
            return String::from("Connection failure: timed out").into();
        }
        let is_for_python = error.get_ref().is_some_and(|inner| inner.is::<Lacking>());
        Self {
            message: format!("Request failed: <urlopen error {}>", reason(&error)),
            is_for_python,
            is_missing: error.kind() == io::ErrorKind::NotFound,
        }
    }
}

pub(super) fn reason(error: &io::Error) -> String {
    match (error.kind(), error.raw_os_error(), error.get_ref().and_then(|inner| inner.downcast_ref())) {
        (io::ErrorKind::TimedOut, ..) => "timed out".into(),
        (_, Some(number), _) => format!("[Errno {number}] {}", strerror(error)),
        (.., Some(rustls::Error::InvalidCertificate(why))) => {
            format!("[SSL: CERTIFICATE_VERIFY_FAILED] certificate verify failed: {why}")
        }
        _ => error.to_string(),
    }
}
