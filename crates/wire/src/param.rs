//! A module's parameters, as data: they check its arguments and make its reference.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParamType {
    Str,
    /// A string in which `~` and `$NAME` are expanded.
    Path,
    Bool,
    Int,
    Float,
    /// A list of strings, or one string that is split at commas.
    Strings,
    List,
    Dict,
    /// Passed as it was given.
    Raw,
}

/// What a value must be beyond its type. The module parses it; `check` does so early if it is written out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// A regular expression.
    Pattern,
    /// One that says where to insert, so a removal does not read it.
    Anchor,
    FileMode,
}

#[derive(Clone, Copy, Debug)]
pub struct Param {
    pub name: &'static str,
    pub kind: ParamType,
    pub aliases: &'static [&'static str],
    pub required: bool,
    /// Converted like a value that the user wrote.
    pub default: Option<&'static str>,
    pub choices: &'static [&'static str],
    /// Masked wherever the value would be shown.
    pub secret: bool,
    pub syntax: Option<Syntax>,
}

impl Param {
    pub const fn new(name: &'static str, kind: ParamType) -> Self {
        Self { name, kind, aliases: &[], required: false, default: None, choices: &[], secret: false, syntax: None }
    }

    pub const fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    pub const fn required(self) -> Self {
        Self { required: true, ..self }
    }

    pub const fn default(self, default: &'static str) -> Self {
        Self { default: Some(default), ..self }
    }

    pub const fn choices(self, choices: &'static [&'static str]) -> Self {
        Self { choices, ..self }
    }

    pub const fn secret(self) -> Self {
        Self { secret: true, ..self }
    }

    pub const fn syntax(self, syntax: Syntax) -> Self {
        Self { syntax: Some(syntax), ..self }
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        std::iter::once(self.name).chain(self.aliases.iter().copied())
    }
}
