//! RPM's versions, and the ways in which a task can state one.

use std::cmp::Ordering;

/// `NAME-[EPOCH:]VERSION-RELEASE.ARCH`, in parts.
#[derive(Clone, Copy)]
pub struct Package<'a> {
    pub name: &'a str,
    pub version: &'a str,
    pub arch: &'a str,
}

impl<'a> Package<'a> {
    pub fn parse(full_name: &'a str) -> Option<Self> {
        let (rest, arch) = full_name.rsplit_once('.')?;
        let (end, _) = rest.rmatch_indices('-').nth(1)?;
        Some(Self { name: &rest[..end], version: &rest[end + 1..], arch })
    }

    /// How it compares to the version in a name such as `oak-1.0` or `oak-2:1.0-3.noarch`, if that is its own name.
    pub fn compare_to_named(self, spec: &str) -> Option<Ordering> {
        let stated = spec.strip_prefix(self.name)?.strip_prefix('-')?;
        let stated = stated.strip_suffix(&format!(".{}", self.arch)).unwrap_or(stated);
        // In `java-17-openjdk` and `oak-389-tools` the number is part of another package's name.
        let is_version = stated.split('-').all(|part| part.starts_with(|c: char| c.is_ascii_digit()));
        is_version.then(|| compare(self.version, stated))
    }

    /// Whether it is what a comparison such as `oak >= 1.0` asks for.
    pub fn satisfies(self, comparison: &str) -> bool {
        let [name, operator, version] = comparison.split_whitespace().collect::<Vec<_>>()[..] else { return false };
        name == self.name
            && operator.contains(match compare(self.version, version) {
                Ordering::Less => '<',
                Ordering::Equal => '=',
                Ordering::Greater => '>',
            })
    }
}

/// Of two `[EPOCH:]VERSION[-RELEASE]`. An epoch or a release that `stated` leaves out is not compared.
pub fn compare(own: &str, stated: &str) -> Ordering {
    fn parts(version: &str) -> [Option<&str>; 3] {
        let (epoch, rest) = version.split_once(':').map_or((None, version), |(epoch, rest)| (Some(epoch), rest));
        let (version, release) =
            rest.split_once('-').map_or((rest, None), |(version, release)| (version, Some(release)));
        [epoch, Some(version), release]
    }
    let pairs = parts(own).into_iter().zip(parts(stated));
    let orders = pairs.filter_map(|(own, stated)| Some(segments(own.unwrap_or("0")).cmp(&segments(stated?))));
    orders.fold(Ordering::Equal, Ordering::then)
}

/// In the order of rpm-version(7).
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Segment<'a> {
    Tilde,
    End,
    Caret,
    Letters(&'a str),
    Number { digits: usize, value: &'a str },
}

fn segments(mut text: &str) -> Vec<Segment<'_>> {
    let mut all = Vec::new();
    while let Some(first) = text.chars().next() {
        let run = |belongs: fn(&char) -> bool| text.find(|c| !belongs(&c)).unwrap_or(text.len());
        let length = run(char::is_ascii_digit).max(run(char::is_ascii_alphabetic)).max(first.len_utf8());
        let (word, value) = (&text[..length], text[..length].trim_start_matches('0'));
        all.extend(match first {
            '~' => Some(Segment::Tilde),
            '^' => Some(Segment::Caret),
            '0'..='9' => Some(Segment::Number { digits: value.len(), value }),
            _ => first.is_ascii_alphabetic().then_some(Segment::Letters(word)),
        });
        text = &text[length..];
    }
    all.push(Segment::End);
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_sort_as_in_rpm() {
        let rising =
            ["0:1.0~rc1-1", "0:1.0-1", "0:1.0-1.el9", "0:1.0^a-1", "0:1.0a-1", "0:1.0.1-1", "0:1.10-1", "1:0.1-1"];
        for pair in rising.windows(2) {
            assert!(compare(pair[0], pair[1]).is_lt() && compare(pair[1], pair[0]).is_gt(), "{pair:?}");
        }
        assert!(compare("2:1.01-3", "1_1").is_eq());
    }

    #[test]
    fn a_version_is_told_from_the_rest_of_a_name() {
        let java = Package::parse("java-1:21.0-3.el9.x86_64").unwrap();
        assert_eq!(java.compare_to_named("java-17.0-1.x86_64"), Some(Ordering::Greater));
        assert_eq!(java.compare_to_named("java-2:17"), Some(Ordering::Less));
        assert_eq!(java.compare_to_named("java-17-openjdk"), None);
        assert!(java.satisfies("java >= 21.0") && !java.satisfies("java < 21.0") && !java.satisfies("jav > 1"));
    }
}
