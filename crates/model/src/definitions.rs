//! Where a variable is defined, and how that place ranks.

use fleetplay_value::{Map, Origin, Value};

/// Numbered as in Ansible's list of precedence. A higher one wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// What keywords and settings imply.
    Implied = 1,
    RoleDefaults,
    InventoryGroup,
    InventoryAllFiles,
    PlaybookAllFiles,
    InventoryGroupFiles,
    PlaybookGroupFiles,
    InventoryHost,
    InventoryHostFiles,
    PlaybookHostFiles,
    Facts,
    PlayVars,
    Prompt,
    VarsFiles,
    RoleVars,
    TaskVars = 17,
    IncludeVars,
    Set,
    RoleParams,
    IncludeParams,
    Extra,
    /// What fleetplay itself says of the run.
    Magic,
}

impl Level {
    pub fn title(self) -> &'static str {
        match self {
            Self::Implied => "keywords and settings",
            Self::RoleDefaults => "role defaults",
            Self::InventoryGroup => "inventory group",
            Self::InventoryAllFiles | Self::InventoryGroupFiles => "inventory group_vars",
            Self::PlaybookAllFiles | Self::PlaybookGroupFiles => "playbook group_vars",
            Self::InventoryHost => "inventory host",
            Self::InventoryHostFiles => "inventory host_vars",
            Self::PlaybookHostFiles => "playbook host_vars",
            Self::Facts => "facts",
            Self::PlayVars => "play vars",
            Self::Prompt => "vars_prompt",
            Self::VarsFiles => "vars_files",
            Self::RoleVars => "role vars",
            Self::TaskVars => "block or task vars",
            Self::IncludeVars => "include_vars",
            Self::Set => "set_fact or register",
            Self::RoleParams => "role params",
            Self::IncludeParams => "include params",
            Self::Extra => "extra vars",
            Self::Magic => "built in",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    pub level: Level,
    /// The group that it is for.
    pub group: Option<String>,
    /// `None` for what a script, a plugin or a host gave.
    pub origin: Option<Origin>,
    /// As it was written.
    pub value: Value,
}

impl Definition {
    /// That of `name` among these variables.
    pub fn among(variables: &Map, name: &str, level: Level) -> Option<Self> {
        let (key, value) = variables.get_entry(name)?;
        Some(Self { level, group: None, origin: key.origin().or(value.origin()).cloned(), value: value.clone() })
    }
}
