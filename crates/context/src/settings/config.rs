//! Ansible's settings by their own names, from the environment, then ansible.cfg, then the defaults.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use fleetplay_value::{Error, ErrorKind, Origin, Result, Value, key_value, path};

use super::file::{self, Entries};
use super::misspelt::Named;
use super::table::{self, Setting, Type};
use super::{misspelt, parse_duration, parse_size};
use crate::compat::{Behaviour, Compat};

#[derive(Clone)]
pub struct Config {
    pub file: Option<PathBuf>,
    /// Where ansible-runner wants its job events, if it started this process.
    pub runner_artifacts: Option<PathBuf>,
    /// Kept until the reporter has started, which needs the settings first.
    pub warnings: Vec<Error>,
    values: HashMap<&'static str, Value>,
    stated: HashMap<&'static str, Origin>,
    by_former_names: Vec<FormerName>,
    python: OnceLock<PathBuf>,
}

/// A setting under a name that only older releases read. Whether it counts is known once the flags are.
#[derive(Clone)]
struct FormerName {
    behaviour: Behaviour,
    setting: &'static Setting,
    value: Value,
    origin: Origin,
}

impl Config {
    pub fn load() -> Result<Self> {
        let mut warnings = Vec::new();
        let file = file::find(&mut warnings);
        let entries = file.as_deref().map(file::read).transpose()?.unwrap_or_default();
        warnings.extend(misspelt::in_file(&entries).into_iter().chain(misspelt::in_environment()));
        let mut config = Self {
            file,
            runner_artifacts: runner_artifacts(),
            warnings: Vec::new(),
            values: HashMap::new(),
            stated: HashMap::new(),
            by_former_names: Vec::new(),
            python: OnceLock::new(),
        };
        for setting in table::all() {
            let default = config.default_of(setting);
            let value = match find(setting, &entries) {
                Some((text, origin)) => config.take(setting, &text, origin, &default, &mut warnings)?,
                None => default,
            };
            config.values.insert(setting.name, value);
        }
        for (behaviour, setting) in table::FORMER_NAMES {
            let Some((text, origin)) = find(setting, &entries) else { continue };
            let value = read(setting, &text, &origin)?;
            // Today's name wins, but the environment still outranks the file.
            let is_outranked = config.origin(setting.name).is_some_and(|today| today.line == 0 || origin.line > 0);
            if !is_outranked && value != *config.value(setting.name) {
                config.by_former_names.push(FormerName { behaviour: *behaviour, setting, value, origin });
            }
        }
        config.warnings = warnings.into_iter().filter_map(|(name, it)| config.unless_ignored(&name, it)).collect();
        Ok(config)
    }

    pub fn defaults() -> Self {
        let mut config = Self {
            file: None,
            runner_artifacts: None,
            warnings: Vec::new(),
            values: HashMap::new(),
            stated: HashMap::new(),
            by_former_names: Vec::new(),
            python: OnceLock::new(),
        };
        for setting in table::all() {
            config.values.insert(setting.name, config.default_of(setting));
        }
        config
    }

    fn default_of(&self, setting: &Setting) -> Value {
        let text =
            setting.default.replace("@home", self.values.get("ANSIBLE_HOME").and_then(Value::as_str).unwrap_or(""));
        match setting.kind {
            Type::List | Type::PathList | Type::SearchPath if text.is_empty() => Vec::new().into(),
            _ if text.is_empty() => Value::Null,
            kind => convert(kind, &text, Path::new("")).expect("the table's defaults have their types"),
        }
    }

    fn take(
        &mut self,
        setting: &Setting,
        text: &str,
        origin: Origin,
        default: &Value,
        warnings: &mut Vec<Named>,
    ) -> Result<Value> {
        let value = read(setting, text, &origin)?;
        self.stated.insert(setting.name, origin.clone());
        if value != *default && value.is_truthy() | default.is_truthy() && table::is_unsupported(setting.name, &value) {
            let warning = about(setting, &origin, "is not supported, and has no effect");
            warnings.push((setting.key().into(), warning));
        }
        Ok(value)
    }

    /// With the former names that this level reads. Each of the others gives a warning.
    pub(super) fn at_level(&self, level: Compat, warnings: &mut Vec<Error>) -> Option<Self> {
        let mut changed = None;
        for FormerName { behaviour, setting, value, origin } in &self.by_former_names {
            if level.has(*behaviour) {
                let config = changed.get_or_insert_with(|| self.clone());
                config.values.insert(setting.name, value.clone());
                config.stated.insert(setting.name, origin.clone());
            } else if let Some(today) = table::all().find(|today| today.name == setting.name) {
                let today = if origin.line > 0 { today.key().into() } else { today.variables().collect::<String>() };
                let warning = about(setting, origin, &format!("has no effect after {}", behaviour.until()));
                let hint = format!("rename it to `{today}`, or run with {}", behaviour.flags());
                warnings.extend(self.unless_ignored(setting.key(), warning.with_hint(hint)));
            }
        }
        changed
    }

    /// The warning, with the way to switch it off by this name. `None` if the user has done so.
    pub fn unless_ignored(&self, name: &str, warning: Error) -> Option<Error> {
        let how = format!("to hide this warning, add `{name}` to `ignore_warnings` under [fleetplay]");
        let hint = warning.hint().map_or(how.clone(), |hint| format!("{hint}\n      {how}"));
        let is_ignored = self.list("FLEETPLAY_IGNORE_WARNINGS").iter().any(|listed| listed.eq_ignore_ascii_case(name));
        (!is_ignored).then(|| warning.with_hint(hint))
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.values.get(name)
    }

    /// As the `config` lookup knows it.
    pub fn lookup(&self, name: &str) -> Option<Value> {
        match name {
            "CONFIG_FILE" => Some(self.file.as_deref().into()),
            _ => self.get(name).cloned(),
        }
    }

    /// The controller's Python.
    pub fn python(&self) -> &Path {
        self.python.get_or_init(super::python::find)
    }

    /// Where the user set it; `None` if it has its default.
    pub fn origin(&self, name: &str) -> Option<&Origin> {
        self.stated.get(name)
    }

    fn value(&self, name: &str) -> &Value {
        self.get(name).unwrap_or_else(|| panic!("{name} is not in the table of settings"))
    }

    pub fn flag(&self, name: &str) -> bool {
        self.value(name).is_truthy()
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        self.value(name).to_int().and_then(|number| number.try_into().ok())
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.value(name).as_str().filter(|text| !text.is_empty())
    }

    pub fn list(&self, name: &str) -> Vec<String> {
        self.value(name).as_items().iter().map(Value::to_string).collect()
    }
}

fn runner_artifacts() -> Option<PathBuf> {
    let is_asked_for = std::env::var_os("ANSIBLE_STDOUT_CALLBACK").is_some_and(|name| name == "awx_display");
    std::env::var_os("AWX_ISOLATED_DATA_DIR").filter(|folder| is_asked_for && !folder.is_empty()).map(PathBuf::from)
}

/// Of a setting's several names, the last one that is set wins.
fn find(setting: &Setting, entries: &Entries) -> Option<(String, Origin)> {
    let from_environment = setting.variables().rev().find_map(|name| {
        Some((
            std::env::var(&name).ok().filter(|text| !text.is_empty() || !super::is_own(&name))?,
            Origin::named(&name),
        ))
    });
    from_environment.or_else(|| setting.keys().rev().find_map(|key| entries.get(&key).cloned()))
}

fn read(setting: &Setting, text: &str, origin: &Origin) -> Result<Value> {
    let place = Some(origin).filter(|origin| origin.line > 0);
    let base = place.and_then(|origin| origin.file.parent()).unwrap_or(Path::new(""));
    convert(setting.kind, if place.is_some() { key_value::unquote(text) } else { text }, base).map_err(|wanted| {
        let problem = format!("`{}` must be {wanted}, not '{text}'", spelled(setting, origin));
        let error = Error::of(ErrorKind::Options, problem).at(place);
        if text.contains(" #") { error.with_hint("a comment after a value starts with `;`") } else { error }
    })
}

/// The key in the file, or the variable of the environment.
fn spelled(setting: &Setting, origin: &Origin) -> String {
    if origin.line > 0 { setting.key().to_owned() } else { origin.to_string() }
}

fn about(setting: &Setting, origin: &Origin, problem: &str) -> Error {
    Error::new(format!("the setting `{}` {problem}", spelled(setting, origin)))
        .at(Some(origin).filter(|at| at.line > 0))
}

/// The error says what was wanted.
fn convert(kind: Type, text: &str, base: &Path) -> Result<Value, String> {
    let path = |text: &str| {
        let cwd = path::absolute(Path::new(""));
        let typed = path::expand(&text.trim().replace("{{CWD}}", &cwd.to_string_lossy()));
        Value::from(path::absolute(&base.join(typed)).as_path())
    };
    let parts = |separator| text.split(separator).map(str::trim).filter(|part| !part.is_empty());
    Ok(match kind {
        Type::Flag => Value::from(text).to_bool().unwrap_or(false).into(),
        Type::Number => Value::from(text).to_int().ok_or("a whole number")?.into(),
        Type::Text => text.into(),
        Type::Duration | Type::Size if text.is_empty() => Value::Null,
        Type::Duration => parse_duration(text).map(|_| text.into()).map_err(|_| "a time, such as 90 or 10m")?,
        Type::Size => parse_size(text).map(|_| text.into()).map_err(|_| "a size, such as 64M")?,
        Type::Choice(choices) => choices
            .split(' ')
            .find(|choice| choice.eq_ignore_ascii_case(text))
            .map(Value::from)
            .ok_or_else(|| format!("one of {}", choices.replace(' ', ", ")))?,
        Type::List => parts(',').map(key_value::unquote).collect(),
        Type::Path if text.is_empty() => Value::Null,
        Type::Path => path(text),
        Type::PathList => parts(',').map(path).collect(),
        Type::SearchPath => parts(':').map(path).collect(),
    })
}
