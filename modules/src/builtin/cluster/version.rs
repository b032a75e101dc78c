//! Kubernetes versions, and how far apart the parts of a cluster may be.

use std::fmt;

use crate::module::{Failure, Result};

/// Without a pre-release or a vendor's suffix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    major: u32,
    minor: u32,
    patch: u32,
}

impl Version {
    /// Reads `1.34.3`, `v1.34.3` and `v1.34.3+k3s1`.
    pub fn parse(word: &str) -> Option<Self> {
        let numbers = word.strip_prefix('v').unwrap_or(word).split(['-', '+', '~']).next()?;
        match numbers.split('.').map(|number| number.parse().ok()).collect::<Option<Vec<u32>>>()?[..] {
            [major, minor, patch] => Some(Self { major, minor, patch }),
            _ => None,
        }
    }

    /// The `version` argument of a module.
    pub(super) fn of_argument(written: &str) -> Result<Self> {
        let wrong = || Failure::new(format!("version must be a full one, such as 1.34.3, not {written:?}"));
        Self::parse(written).ok_or_else(wrong)
    }

    /// Reads a minor release, `1.34` or `v1.34`, as its first version.
    pub(super) fn parse_minor(word: &str) -> Option<Self> {
        Self::parse(&format!("{word}.0")).filter(|_| word.chars().all(|c| c.is_ascii_digit() || "v.".contains(c)))
    }

    /// By the tag of an image's name.
    pub(super) fn of_image(image: &str) -> Option<Self> {
        // A tag cannot hold a `+`, so kubeadm writes `_`.
        Self::parse(&split_tag(image).1.replace('_', "+"))
    }

    /// The first word of a program's output that is a version, as it is written there.
    pub fn word_in(text: &str) -> Option<&str> {
        text.split_whitespace().map(|word| word.trim_end_matches(',')).find(|word| Self::parse(word).is_some())
    }

    /// How many minor releases this one is after the other. Negative if it is before it.
    pub fn minors_after(self, other: Self) -> i64 {
        let rank = |version: Self| i64::from(version.major) * 1000 + i64::from(version.minor);
        rank(self) - rank(other)
    }

    /// How many minor releases a kubelet may be behind an API server of this version.
    pub fn kubelet_lag(self) -> i64 {
        if (self.major, self.minor) >= (1, 28) { 3 } else { 2 }
    }

    pub fn supports_kubelet(self, kubelet: Self) -> bool {
        (0..=self.kubelet_lag()).contains(&self.minors_after(kubelet))
    }

    /// The first version of the next minor release.
    pub(super) fn next_minor(self) -> Self {
        Self { minor: self.minor.saturating_add(1), patch: 0, ..self }
    }

    /// `1.34`
    pub(super) fn minor_release(self) -> String {
        format!("{}.{}", self.major, self.minor)
    }

    /// `1.34.3`, as packages have it.
    pub(super) fn numbers(self) -> String {
        format!("{}.{}", self.minor_release(), self.patch)
    }
}

/// An image's repository, and its tag or nothing.
pub fn split_tag(image: &str) -> (&str, &str) {
    let name = image.split('@').next().unwrap_or_default();
    name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((name, ""))
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}.{}.{}", self.major, self.minor, self.patch)
    }
}
