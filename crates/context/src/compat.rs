//! Which release of ansible-core a run follows, and what depends on that.

use std::fmt;
use std::ops::RangeInclusive;

/// A series of ansible-core: `Release(16)` is 2.16.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release(pub u8);

/// The last version of each series that `--compat` takes, which `ansible_version` reports.
const VERSIONS: [&str; 9] =
    ["2.14.18", "2.15.13", "2.16.20", "2.17.14", "2.18.19", "2.19.15", "2.20.10", "2.21.6", "2.22.0"];

/// What `--compat` takes, with spaces between.
pub const CHOICES: &str = "2.14 2.15 2.16 2.17 2.18 2.19 2.20 2.21 2.22 installed";

impl Release {
    pub const OLDEST: Self = Self(14);
    pub const DEFAULT: Self = Self(19);
    pub const NEWEST: Self = Self(22);

    /// Of a version such as `2.16` or `2.22.0rc1`.
    pub fn of(version: &str) -> Option<Self> {
        let mut numbers = version.split('.').map(|part| part.parse::<u8>().ok());
        match (numbers.next()??, numbers.next()??) {
            (2, minor) => Some(Self(minor)),
            (major, _) => Some(Self(if major < 2 { 0 } else { u8::MAX })),
        }
    }

    /// The nearest one that fleetplay can follow.
    pub fn nearest_known(self) -> Self {
        self.clamp(Self::OLDEST, Self::NEWEST)
    }

    pub fn version(self) -> &'static str {
        VERSIONS[usize::from(self.nearest_known().0 - Self::OLDEST.0)]
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "2.{}", self.0)
    }
}

/// What the user asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    Release(Release),
    /// That of the ansible-core on this machine.
    Installed,
}

impl Wanted {
    /// One of `CHOICES`.
    pub fn named(name: &str) -> Option<Self> {
        CHOICES
            .split(' ')
            .any(|choice| choice == name)
            .then(|| Release::of(name).map_or(Self::Installed, Self::Release))
    }
}

/// The level of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Compat {
    pub release: Release,
    /// `--legacy`: the templating of 2.18, and every older form.
    pub legacy: bool,
}

impl Default for Compat {
    fn default() -> Self {
        Self { release: Release::DEFAULT, legacy: false }
    }
}

impl Compat {
    pub fn has(self, behaviour: Behaviour) -> bool {
        let releases = behaviour.releases();
        releases.contains(&self.release.0) || (self.legacy && *releases.end() < Release::DEFAULT.0)
    }
}

/// What only some releases do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Behaviour {
    /// `sudo:`, `always_run:`, `static:`, `private:`, and keywords on an include that pass to its tasks.
    RetiredKeywords,
    /// `result | changed`
    TestsAsFilters,
    /// `mapping.iteritems()`
    Python2Methods,
    /// `with_items: packages`
    BareLoopVariables,
    /// `when: flag` is false if `flag` is the text `false`.
    SpelledTruth,
    /// Words without a name reach any module.
    RawParamsForAnyModule,
    /// `warn:` of `command` and `shell`.
    CommandWarn,
    /// `include:`
    BareInclude,
    /// `vars:` as a list of mappings.
    VarsAsList,
    /// A condition need not be boolean.
    TruthyConditions,
    /// `when: "{{ count }} > 1"`
    TemplatesInConditions,
    /// A template gives text, and text that spells a list, a mapping or a boolean becomes one.
    TextTemplates,
    /// `omit` is a string, which filters pass on.
    OmitIsText,
    /// `lookup('first_found')` looks in `files/`, and passes over undefined names.
    LenientFirstFound,
    /// `set_fact` makes booleans of `yes` and `no`.
    FactBooleans,
}

impl Behaviour {
    /// The series of Ansible 2 that have it.
    fn releases(self) -> RangeInclusive<u8> {
        use Behaviour::*;
        match self {
            RetiredKeywords
            | TestsAsFilters
            | Python2Methods
            | BareLoopVariables
            | SpelledTruth
            | RawParamsForAnyModule => 0..=8,
            CommandWarn => 0..=13,
            BareInclude => 0..=15,
            VarsAsList => 0..=17,
            TruthyConditions
            | TemplatesInConditions
            | TextTemplates
            | OmitIsText
            | LenientFirstFound
            | FactBooleans => 0..=18,
        }
    }

    /// The flags that give it, for a hint.
    pub fn flags(self) -> String {
        match Release(*self.releases().end()) {
            last if last < Release::OLDEST => "--legacy".into(),
            last if last < Release::DEFAULT => format!("--compat {last} or --legacy"),
            last => format!("--compat {}", last.nearest_known()),
        }
    }
}
