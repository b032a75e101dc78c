//! What dpkg's and apt's own files say is installed.

use std::cmp::Ordering;

use crate::builtin::system::read;
use crate::module::{Failure, Result};

/// One paragraph of a control file.
#[derive(Clone, Copy)]
pub struct Package<'a>(pub &'a str);

impl<'a> Package<'a> {
    pub fn field(self, name: &str) -> &'a str {
        self.0.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).unwrap_or_default().trim()
    }

    pub fn name(self) -> &'a str {
        self.field("Package")
    }

    pub fn version(self) -> &'a str {
        self.field("Version")
    }

    /// The packages that a field such as `Depends` names, with all alternatives.
    pub fn related(self, field: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.field(field).split([',', '|']).filter_map(|one| one.trim().split([' ', '(', ':']).next())
    }

    fn state(self) -> &'a str {
        self.field("Status").rsplit(' ').next().unwrap_or_default()
    }

    /// Whole and configured.
    pub fn is_installed(self) -> bool {
        matches!(self.state(), "installed" | "triggers-awaited" | "triggers-pending")
    }

    /// Perhaps only half way.
    pub fn has_files(self) -> bool {
        !matches!(self.state(), "not-installed" | "config-files")
    }

    pub fn has_configuration(self) -> bool {
        self.state() != "not-installed"
    }
}

pub struct Status(String);

impl Status {
    pub fn read() -> Result<Self> {
        let missing = || Failure::new("/var/lib/dpkg/status cannot be read: apt needs Debian or a relative of it");
        read::text("/var/lib/dpkg/status").map(super::foresee::status).map(Self).ok_or_else(missing)
    }

    pub fn all(&self) -> impl Iterator<Item = Package<'_>> {
        self.0.split("\n\n").map(Package)
    }

    /// By `name`, which is of dpkg's own architecture, or `name:architecture`.
    pub fn find(&self, name: &str) -> Option<Package<'_>> {
        let (name, architecture) = name.split_once(':').map_or((name, None), |(name, stated)| (name, Some(stated)));
        let native = || self.named("dpkg").next().map(|dpkg| dpkg.field("Architecture"));
        let architecture = architecture.filter(|stated| *stated != "any").or_else(native);
        self.named(name).find(|package| [Some("all"), architecture].contains(&Some(package.field("Architecture"))))
    }

    fn named(&self, name: &str) -> impl Iterator<Item = Package<'_>> + use<'_> {
        let heading = format!("Package: {name}\n");
        self.all().filter(move |package| package.0.starts_with(&heading))
    }
}

/// Those of `names` that apt holds to be installed only for another package's sake.
pub fn automatic<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let states = read::text("/var/lib/apt/extended_states").unwrap_or_default();
    let marked = states.split("\n\n").map(Package).filter(|package| package.field("Auto-Installed") == "1");
    let marked: Vec<_> = marked.map(Package::name).collect();
    names.into_iter().filter(|name| marked.contains(&name.split(':').next().unwrap_or_default())).collect()
}

/// The order of deb-version(7).
pub fn compare_versions(left: &str, right: &str) -> Ordering {
    fn parts(version: &str) -> [&str; 3] {
        let (epoch, rest) = version.split_once(':').unwrap_or(("", version));
        let (upstream, revision) = rest.rsplit_once('-').unwrap_or((rest, ""));
        [epoch, upstream, revision]
    }
    let orders = parts(left).into_iter().zip(parts(right)).map(|(left, right)| compare_part(left, right));
    orders.fold(Ordering::Equal, Ordering::then)
}

fn compare_part(mut left: &str, mut right: &str) -> Ordering {
    /// Takes a run of other characters and a number off the front, as something that sorts as they do.
    fn take(part: &mut &str) -> (Vec<i32>, usize, String) {
        let (text, rest) = part.split_at(part.find(|c: char| c.is_ascii_digit()).unwrap_or(part.len()));
        let (digits, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
        *part = rest;
        let weight = |byte: u8| match byte {
            b'~' => -1,
            letter if letter.is_ascii_alphabetic() => i32::from(letter),
            other => i32::from(other) + 256,
        };
        let number = digits.trim_start_matches('0');
        (text.bytes().map(weight).chain([0]).collect(), number.len(), number.into())
    }
    let mut order = Ordering::Equal;
    while order.is_eq() && !(left.is_empty() && right.is_empty()) {
        order = take(&mut left).cmp(&take(&mut right));
    }
    order
}

#[cfg(test)]
mod tests {
    use super::compare_versions;

    #[test]
    fn versions_sort_as_in_dpkg() {
        let rising = ["1.0~~", "1.0~rc1", "1.0", "1.0-1", "1.0-1+b1", "1.0a", "1.0+x", "1.0.1", "1.9", "1.10", "1:0.1"];
        for pair in rising.windows(2) {
            assert!(compare_versions(pair[0], pair[1]).is_lt(), "{pair:?}");
            assert!(compare_versions(pair[1], pair[0]).is_gt(), "{pair:?}");
        }
        assert!(compare_versions("0:1.01-0", "1.1").is_eq());
    }
}
