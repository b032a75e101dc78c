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
    /// The setting of that name, which counts only up to 2.18.
    pub jinja2_native: bool,
}

impl Default for Compat {
    fn default() -> Self {
        Self { release: Release::DEFAULT, legacy: false, jinja2_native: false }
    }
}

impl Compat {
    pub fn has(self, behaviour: Behaviour) -> bool {
        use Behaviour::*;
        let releases = behaviour.releases();
        let is_legacy = self.legacy
            && *releases.end() < Release::DEFAULT.0
            && !matches!(behaviour, OrderedSets | QuietRoleIncludes | IniFilesIgnored | GatherSettings | OlderResults);
        is_legacy || releases.contains(&self.release.0)
    }

    /// The nearest level on the other side of 2.19, which changed templating.
    pub fn across_the_divide(self) -> Self {
        let release = if self.has(Behaviour::TextAsData) { Release::DEFAULT } else { Release(Release::DEFAULT.0 - 1) };
        Self { release, legacy: false, ..self }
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
    /// `callback_whitelist` is read as `callbacks_enabled`.
    CallbackWhitelist,
    /// `include:`
    BareInclude,
    /// `union` and its kin keep the order of numbers too.
    OrderedSets,
    /// `include_role` has no `included:` line, and does not count in the recap.
    QuietRoleIncludes,
    /// `with_sequence: start=0x0f`
    SequenceBases,
    /// `'10 kB' | human_to_bytes`
    LenientSizes,
    /// `vars:` as a list of mappings.
    VarsAsList,
    /// ansible.cfg may state `gather_subset`, `gather_timeout` and `fact_path`.
    GatherSettings,
    /// A condition need not be boolean.
    TruthyConditions,
    /// `when: "{{ count }} > 1"`
    TemplatesInConditions,
    /// A template gives text for a number, and empty text for null.
    TextResults,
    /// Text that spells a list, a mapping or a boolean becomes one.
    TextAsData,
    /// A variable is rendered whole, so one undefined part makes all of it undefined.
    WholeVariables,
    /// `missing is mapping` is false, `mapping[missing]` is undefined, and `list` takes undefined items.
    LenientUndefined,
    /// `mapping.__setitem__(key, value)`
    SetItemMethod,
    /// `type_debug` names Ansible's own classes.
    OwnTypeNames,
    /// `{{ '{{ name }}' }}` is rendered again in a fact, a loop or a lookup's terms.
    NestedBraces,
    /// `omit` is a string, which filters and loops pass on.
    OmitIsText,
    /// A `#jinja2:` header takes any value as a flag, and passes over unknown names.
    LenientHeaders,
    /// `lookup('first_found')` looks in `files/`, and passes over undefined names.
    LenientFirstFound,
    /// `with_items` of a mapping goes through its keys.
    ItemsOfMapping,
    /// `with_nested` and `with_together` take a string or a number for a list of one.
    ScalarColumns,
    /// `to_nice_json` puts the key 9 before 10.
    JsonKeysByValue,
    /// `template` ends every line with `newline_sequence`, also in a file that has nothing to render.
    UniformLineEnds,
    /// A name with an undefined part is shown as it was written, and `debug` only says that a variable is not defined.
    HolesUnexplained,
    /// `collections_paths` is read as `collections_path`.
    CollectionsPaths,
    /// `set_fact` makes booleans of `yes` and `no`.
    FactBooleans,
    /// `started` and `finished` of a background job are 1 or 0, `failed_when` keeps no exception, and `debug` shows
    /// `ansible_loop_var`.
    OlderResults,
    /// An inventory folder's `.ini` files are not read.
    IniFilesIgnored,
    /// The `strftime` filter has the codes of Python's `datetime`, not those of C.
    DatetimeCodes,
    /// `to_yaml` writes an inline secret in clear.
    YamlOpensVaults,
    /// A skipped result and a loop's have `failed`, an empty loop's has `skip_reason`, and `skipped` is never false.
    NewerResults,
    /// A stated salt is not that of the password's hash, but what that is made from.
    SaltAsSeed,
    /// `lookup('first_found')` looks in `files/` again.
    FirstFoundInFiles,
    /// `group_by` keeps the spaces in its key.
    SpacesInGroups,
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
            CallbackWhitelist => 0..=14,
            BareInclude | OrderedSets => 0..=15,
            QuietRoleIncludes | SequenceBases => 0..=16,
            LenientSizes | VarsAsList | GatherSettings => 0..=17,
            TruthyConditions
            | TemplatesInConditions
            | TextResults
            | TextAsData
            | WholeVariables
            | LenientUndefined
            | SetItemMethod
            | OwnTypeNames
            | NestedBraces
            | OmitIsText
            | LenientHeaders
            | LenientFirstFound
            | ItemsOfMapping
            | ScalarColumns
            | JsonKeysByValue
            | UniformLineEnds
            | HolesUnexplained
            | CollectionsPaths
            | FactBooleans
            | OlderResults
            | IniFilesIgnored => 0..=18,
            DatetimeCodes | YamlOpensVaults | NewerResults | SaltAsSeed | FirstFoundInFiles | SpacesInGroups => {
                21..=u8::MAX
            }
        }
    }

    /// The last release that has it.
    pub fn until(self) -> Release {
        Release(*self.releases().end())
    }

    /// The flags that give an older form, for a hint.
    pub fn flags(self) -> String {
        match self.until() {
            last if last < Release::OLDEST => "--legacy".into(),
            last => format!("--compat {last} or --legacy"),
        }
    }
}
