//! The packages that a task names, and what each of them needs.

use std::cmp::Ordering;

use fleetplay_pycompat::fnmatch;

use super::dpkg::{self, Status};
use crate::builtin::system::tool;
use crate::module::{Failure, Result};

#[derive(Clone, Debug)]
pub struct Wanted {
    pub name: String,
    pub version: Version,
}

#[derive(Clone, Debug)]
pub enum Version {
    Any,
    /// May have wildcards.
    Like(String),
    AtLeast(String),
}

impl Wanted {
    pub fn parse(text: &str) -> Result<Self> {
        let (name, version) = match (text.split_once(">="), text.split_once('=')) {
            _ if text.matches('=').count() > 1 => return Err(Failure::new(format!("invalid package spec: {text}"))),
            (Some((name, version)), _) => (name, Version::AtLeast(version.trim().into())),
            (None, Some((name, version))) => (name, Version::Like(version.trim().into())),
            (None, None) => (text, Version::Any),
        };
        // apt-get would remove `name-` instead of installing it.
        if name.ends_with('-') {
            return Err(unavailable(name));
        }
        Ok(Self { name: tool::operand(name.trim())?.into(), version })
    }

    /// One for each of `known` that the name's wildcards match.
    pub fn expand(&self, known: &[String]) -> Vec<Self> {
        let matching = known.iter().filter(|name| fnmatch::matches(&self.name, name));
        matching.map(|name| Self { name: name.clone(), version: self.version.clone() }).collect()
    }

    pub fn accepts(&self, version: &str) -> bool {
        match &self.version {
            Version::Any => true,
            Version::Like(pattern) => fnmatch::matches(pattern, version),
            Version::AtLeast(lowest) => dpkg::compare_versions(version, lowest).is_ge(),
        }
    }

    fn installed<'a>(&self, status: &'a Status) -> Option<&'a str> {
        status.find(&self.name).filter(|package| package.is_installed()).map(|package| package.version())
    }

    /// Whether only apt's lists can tell what to do.
    pub fn needs_candidate(&self, status: &Status, latest: bool) -> bool {
        let installed = self.installed(status);
        match self.version {
            Version::AtLeast(_) => latest || !installed.is_some_and(|version| self.accepts(version)),
            _ => latest && installed.is_some(),
        }
    }

    /// What to hand to `apt-get install`, if anything.
    pub fn to_install(&self, status: &Status, candidate: Option<&str>, only_upgrade: bool) -> Result<Option<String>> {
        let installed = self.installed(status);
        let candidate = candidate.filter(|version| self.accepts(version));
        let outdated = |version| candidate.is_some_and(|new| dpkg::compare_versions(new, version) == Ordering::Greater);
        match (installed, &self.version) {
            (None, _) if only_upgrade => Ok(None),
            (Some(version), _) if self.accepts(version) && !outdated(version) => Ok(None),
            (_, Version::Any) => Ok(Some(self.name.clone())),
            (_, Version::Like(pattern)) => Ok(Some(format!("{}={}", self.name, candidate.unwrap_or(pattern)))),
            (_, Version::AtLeast(lowest)) => match candidate {
                Some(version) => Ok(Some(format!("{}={version}", self.name))),
                None => Err(Failure::new(format!("no available installation candidate for {}>={lowest}", self.name))),
            },
        }
    }

    pub fn needs_removing(&self, status: &Status, purge: bool) -> bool {
        status.find(&self.name).is_some_and(|package| {
            if package.has_files() { self.accepts(package.version()) } else { purge && package.has_configuration() }
        })
    }
}

pub fn unavailable(name: &str) -> Failure {
    Failure::new(format!("No package matching '{name}' is available"))
}
