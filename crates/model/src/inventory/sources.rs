//! Telling what kind of inventory each `-i` is, and reading it.

use std::path::Path;

use fancy_regex::Regex;
use fleetplay_context::compat::Behaviour;
use fleetplay_context::{RunContext, local_program};
use fleetplay_value::{Error, ErrorKind, Map, Origin, Result, Value, path, source};

use super::graph::{Graph, UNGROUPED};
use super::layers::VarsFiles;
use super::{address, constructed, ini, script, tree};
use crate::project::Project;

/// Folders beside the files of an inventory that are no inventories.
const NOT_SOURCES: [&str; 3] = ["group_vars", "host_vars", "vars_plugins"];

/// Nobody asked for it, so that it is missing is worth a word only to a play that needs hosts.
const DEFAULT_SOURCE: &str = "/etc/ansible/hosts";

pub fn is_host_list(source: &str) -> bool {
    source.contains(',') && !Path::new(source).exists()
}

pub fn read(project: &Project, sources: &[String], files: &VarsFiles) -> Result<Graph> {
    let (context, config) = (&project.context, project.context.config());
    let short_name = |name: String| name.trim_start_matches("ansible.builtin.").to_owned();
    let enabled = config.list("INVENTORY_ENABLED").into_iter().map(short_name).collect();
    let mut reader = Reader { graph: Graph::new(context)?, context, files, enabled };
    let mut any_read = false;
    for source in sources {
        any_read |= reader.source(Path::new(source))?;
    }
    if !any_read {
        let none = Error::new("No inventory was parsed, only implicit localhost is available");
        if config.flag("INVENTORY_UNPARSED_IS_FAILED") {
            return Err(none);
        } else if config.flag("INVENTORY_UNPARSED_WARNING") && sources != [DEFAULT_SOURCE] {
            context.warn(none);
        }
    }
    reader.graph.finish()?;
    Ok(reader.graph)
}

struct Reader<'a> {
    graph: Graph,
    context: &'a RunContext,
    files: &'a VarsFiles,
    enabled: Vec<String>,
}

impl Reader<'_> {
    fn enables(&self, plugin: &str) -> bool {
        self.enabled.iter().any(|name| name == plugin)
    }

    /// Says whether anything was read.
    fn source(&mut self, path: &Path) -> Result<bool> {
        const STRICT: &str = "INVENTORY_ANY_UNPARSED_IS_FAILED";
        let config = self.context.config();
        self.graph.set_source(Some(path));
        let name = path.to_string_lossy();
        let outcome = match path {
            _ if path.is_dir() => Ok(self.folder(path)?),
            _ if is_host_list(&name) => self.host_list(&name),
            _ if path.exists() => self.file(path),
            _ => Ok(false),
        };
        match outcome.map_err(|error| error.at(&Origin::named(&name))) {
            Ok(true) => return Ok(true),
            Ok(false) => {}
            // Going on with half an inventory, as Ansible does, takes asking for.
            Err(error) if config.origin(STRICT).is_some() && !config.flag(STRICT) => self.context.warn(error),
            Err(error) => return Err(error.during("cannot read the inventory")),
        }
        let mut unread = Error::new(format!("Unable to parse {name} as an inventory source"));
        if !path.exists() {
            unread = unread.with_hint("there is no such file; a list of hosts needs a comma, as in `-i web1,`");
        }
        if config.flag(STRICT) {
            return Err(unread);
        } else if path.exists() || name != DEFAULT_SOURCE {
            self.context.warn(unread);
        }
        Ok(false)
    }

    fn folder(&mut self, path: &Path) -> Result<bool> {
        let config = self.context.config();
        let mut endings = config.list("INVENTORY_IGNORE_EXTS");
        if config.origin("INVENTORY_IGNORE_EXTS").is_none()
            && self.context.settings.compat.has(Behaviour::IniFilesIgnored)
        {
            endings.push(".ini".into());
        }
        let compile = |pattern: String| {
            Regex::new(&pattern).map_err(|error| Error::of(ErrorKind::Options, format!("ignore_patterns: {error}")))
        };
        let patterns = config.list("INVENTORY_IGNORE_PATTERNS").into_iter().map(compile).collect::<Result<Vec<_>>>()?;
        let mut any_read = false;
        for entry in path::sorted_entries(path)? {
            let name = entry.file_name().unwrap_or_default().to_string_lossy();
            let ignored = name.starts_with('.')
                || NOT_SOURCES.contains(&&*name)
                || endings.iter().any(|ending| name.ends_with(ending))
                || patterns.iter().any(|pattern| pattern.is_match(&*name).unwrap_or(false));
            match ignored {
                true => {}
                false if is_stray(&entry) && config.origin("INVENTORY_ANY_UNPARSED_IS_FAILED").is_none() => {
                    any_read |= self.source(&entry).unwrap_or_else(|error| {
                        self.context.warn(
                            error.with_hint("it is passed over; `ignore_extensions` in ansible.cfg silences this"),
                        );
                        false
                    });
                }
                false => any_read |= self.source(&entry)?,
            }
        }
        Ok(any_read)
    }

    fn host_list(&mut self, list: &str) -> Result<bool> {
        let has_ranges = self.enables("advanced_host_list");
        if !has_ranges && !self.enables("host_list") {
            return Ok(false);
        }
        for entry in list.split(',').map(str::trim).filter(|entry| !entry.is_empty()) {
            let (name, port) = address::split_port(entry);
            for name in if has_ranges { address::expand(name)?.0 } else { vec![name.to_owned()] } {
                if self.graph.listed_host(&name).is_none() {
                    let host = self.graph.add_host(&name, port)?;
                    self.graph.add_member(UNGROUPED, host);
                }
            }
        }
        Ok(true)
    }

    fn file(&mut self, path: &Path) -> Result<bool> {
        if self.enables("script") && local_program::is_program(path) {
            return script::read(&mut self.graph, path).map(|()| true);
        }
        let (text, was_vaulted) =
            self.context.unlock_text(source::decode_commented(&self.context.read_stored(path)?, path)?, path)?;
        let text = &text;
        let extension = path.extension().map(|extension| format!(".{}", extension.to_string_lossy()));
        if extension.as_deref() == Some(".toml") {
            return if self.enables("toml") {
                tree::read_toml(&mut self.graph, text, path).map(|()| true)
            } else {
                Ok(false)
            };
        }
        let first_line = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
        let looks_like_yaml = first_line
            .is_some_and(|line| line.starts_with(['-', '{', '%']) || line.ends_with(':') || line.contains(": "));
        let may_be_yaml = match &extension {
            Some(extension) if extension == ".config" => text.contains("plugin"),
            Some(extension) => self.context.config().list("YAML_FILENAME_EXTENSIONS").contains(extension),
            None => looks_like_yaml,
        };
        let mut yaml_error = None;
        if may_be_yaml {
            match fleetplay_value::yaml::parse_authored(text, path.into(), self.context) {
                Ok(Value::Map(top)) if extension.is_some() || is_inventory(&top) => {
                    if was_vaulted {
                        self.context.secrets.remember_values(&top.clone().into());
                    }
                    return self.mapping(&top, path);
                }
                Ok(Value::Null) => return Ok(self.enables("yaml") || self.enables("ini")),
                Ok(other) => {
                    let wrong = Error::parse(format!("it must be a mapping of groups, not a {}", other.type_name()));
                    yaml_error = Some(wrong.at(other.origin()).with_hint("start with `all:`, and `hosts:` under it"));
                }
                Err(error) => yaml_error = Some(error),
            }
        }
        if was_vaulted {
            remember_assigned(self.context, text);
        }
        // Ansible reads INI under any name.
        let as_ini =
            if self.enables("ini") { ini::read(&mut self.graph, text, path).map(|()| true) } else { Ok(false) };
        match (as_ini, yaml_error) {
            (Ok(false) | Err(_), Some(error)) if !first_line.is_some_and(|line| line.starts_with('[')) => Err(error),
            (as_ini, _) => as_ini,
        }
    }

    fn mapping(&mut self, top: &Map, path: &Path) -> Result<bool> {
        let Some(plugin) = top.get("plugin").and_then(Value::as_text) else {
            return if self.enables("yaml") { tree::read(&mut self.graph, top).map(|()| true) } else { Ok(false) };
        };
        match plugin.trim_start_matches("ansible.builtin.") {
            name if !self.enables("auto") && !self.enables(name) => return Ok(false),
            "constructed" => constructed::apply(&mut self.graph, top, self.files)?,
            _ => {
                let project = &self.files.project;
                let listing = project
                    .plugins
                    .list(plugin, path, &project.extra_scope())
                    .map_err(|error| error.at(plugin.origin()))?;
                script::add_listing(&mut self.graph, &listing)?;
            }
        }
        Ok(true)
    }
}

/// A file that gives no sign of being an inventory, such as a key. A fault in any other stops the run, since half an
/// inventory would leave hosts out.
fn is_stray(file: &Path) -> bool {
    const ENDINGS: [&str; 7] = ["yml", "yaml", "json", "toml", "ini", "config", "py"];
    let has_other_ending = file.extension().is_some_and(|ending| !ENDINGS.iter().any(|known| ending == *known));
    let has_section = |bytes: Vec<u8>| {
        let is_section = |line: &str| line.starts_with('[') && line.trim_end().ends_with(']');
        fleetplay_value::vault::is_encrypted(&bytes) || String::from_utf8_lossy(&bytes).lines().any(is_section)
    };
    let is_named_so = file.file_stem().is_some_and(|stem| ["hosts", "inventory"].iter().any(|name| stem == *name));
    has_other_ending
        && !is_named_so
        && file.is_file()
        && !local_program::is_program(file)
        && !std::fs::read(file).is_ok_and(has_section)
}

/// A line of INI such as `web motd="note: new"` is a YAML mapping too.
fn is_inventory(top: &Map) -> bool {
    top.is_empty() || top.contains("plugin") || top.values().any(|body| matches!(body, Value::Map(_) | Value::Null))
}

/// The values of an INI inventory: those beside a host, and those on lines of their own.
fn remember_assigned(context: &RunContext, text: &str) {
    for line in text.lines() {
        for assignment in
            fleetplay_pycompat::shlex::split_words(line).unwrap_or_default().iter().map(String::as_str).chain([line])
        {
            if let Some((name, value)) = assignment.split_once('=')
                && !name.trim().contains(' ')
            {
                context.secrets.remember_values(&value.trim().trim_matches(['"', '\'']).into());
            }
        }
    }
}
