//! The packages that a task names, and what each of them needs.

use fleetplay_pycompat::fnmatch;

use super::cache::Offer;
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

    pub fn is_installed(&self, status: &Status) -> bool {
        self.installed(status).is_some_and(|version| self.accepts(version))
    }

    /// What to hand to `apt-get install`, if anything, for one that is missing or has to be the latest.
    pub fn to_install(&self, status: &Status, offer: &Offer, only_upgrade: bool) -> Result<Option<String>> {
        let (name, installed) = (&self.name, self.installed(status));
        if only_upgrade && installed.is_none() {
            return Ok(None);
        }
        let best = match &self.version {
            Version::Like(_) => self.best_match(offer, installed),
            _ => offer.candidate.as_deref().filter(|version| self.accepts(version)),
        };
        let lacking = |spec| Err(Failure::new(format!("no available installation candidate for {name}{spec}")));
        match (&self.version, best) {
            // A pin may make the best version an older one, which apt-get refuses unless the task allows it.
            _ if self.is_installed(status) && best.is_none_or(|best| Some(best) == installed) => Ok(None),
            (Version::Any, _) => Ok(Some(name.clone())),
            (_, Some(version)) => Ok(Some(format!("{name}={version}"))),
            (Version::Like(pattern), None) => lacking(format!("={pattern}")),
            (Version::AtLeast(lowest), None) => lacking(format!(">={lowest}")),
        }
    }

    /// A stated version counts as pinned at 1001, unless the host has a pin of its own for it. apt-get would
    /// install it whatever the pins say.
    fn best_match<'a>(&self, offer: &'a Offer, installed: Option<&str>) -> Option<&'a str> {
        let ranked = offer.versions.iter().rev().map(|one| {
            let is_lifted = self.accepts(&one.version) && one.priority == one.source_priority;
            (if is_lifted { 1001 } else { one.priority }, one.version.as_str())
        });
        let is_older = |version| installed.is_some_and(|installed| dpkg::compare_versions(version, installed).is_lt());
        let allowed = ranked.filter(|(priority, version)| *priority >= if is_older(version) { 1000 } else { 1 });
        allowed
            .max_by_key(|(priority, _)| *priority)
            .map(|(_, version)| version)
            .filter(|version| self.accepts(version))
    }

    pub fn needs_removing(&self, status: &Status, purge: bool) -> bool {
        status.find(&self.name).is_some_and(|package| {
            if package.has_files() { self.accepts(package.version()) } else { purge && package.has_configuration() }
        })
    }
}

pub fn unavailable(name: &str) -> Failure {
    Failure::not_found(format!("No package matching '{name}' is available"))
}
