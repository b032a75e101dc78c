//! Finding and reading ansible.cfg.

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use fleetplay_value::{Error, ErrorKind, Origin, Result, path, source};

use super::misspelt::Named;

const NAME: &str = "ansible.cfg";

#[derive(Default)]
pub struct Entries {
    /// By `section.key`.
    pub written: HashMap<String, (String, Origin)>,
    sections: HashSet<String>,
}

impl Entries {
    /// As in Python's configparser, `[DEFAULT]` stands in every section that the file has.
    pub fn get(&self, name: &str) -> Option<&(String, Origin)> {
        let (section, key) = name.rsplit_once('.')?;
        self.written.get(name).or_else(|| self.sections.get(section).and(self.written.get(&format!("DEFAULT.{key}"))))
    }
}

/// The first that exists of `ANSIBLE_CONFIG`, `./ansible.cfg`, `~/.ansible.cfg` and `/etc/ansible/ansible.cfg`.
pub fn find(warnings: &mut Vec<Named>) -> Option<PathBuf> {
    let stated = std::env::var("ANSIBLE_CONFIG").ok().map(|path| path::absolute(&path::expand(&path)));
    let stated = stated.map(|path| if path.is_dir() { path.join(NAME) } else { path });
    if let Some(path) = stated.filter(|path| path.exists()) {
        return Some(path);
    }
    let here = path::absolute(Path::new(NAME));
    if here.exists() {
        if !Path::new(".").metadata().is_ok_and(|folder| folder.permissions().mode() & 0o002 != 0) {
            return Some(here);
        }
        let ignored = format!("ignoring {}, since it is in a world writable directory", here.display());
        let hint = "run `chmod o-w .`, or name the file in ANSIBLE_CONFIG";
        warnings.push(("world_writable".into(), Error::new(ignored).with_hint(hint)));
    }
    [path::expand("~/.ansible.cfg"), Path::new("/etc/ansible").join(NAME)].into_iter().find(|path| path.exists())
}

pub fn read(path: &Path) -> Result<Entries> {
    let text = source::read_stored(path).and_then(|data| source::decode(&data, path));
    text.and_then(|text| parse(&text, path)).map_err(|error| error.with_kind(ErrorKind::Options))
}

/// The dialect of Python's configparser: `=` or `:`, indented continuation lines, and `;` comments after a value.
fn parse(text: &str, path: &Path) -> Result<Entries> {
    let (mut entries, mut sections) = (HashMap::<_, (String, Origin)>::new(), HashSet::new());
    let mut section = None;
    let mut last: Option<(String, usize)> = None;
    for (line, origin) in source::placed_lines(text, path) {
        let broken = |problem: String| Error::new(format!("cannot read the configuration: {problem}")).at(&origin);
        let indent = line.len() - line.trim_start().len();
        let line = without_comment(line.trim());
        if line.is_empty() {
            continue;
        }
        if let Some((value, _)) = last.as_ref().filter(|last| indent > last.1).and_then(|last| entries.get_mut(&last.0))
        {
            value.extend(["\n", line]);
        } else if let Some((name, _)) = line.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
            sections.insert(name.to_owned());
            (section, last) = (Some(name), None);
        } else {
            let (key, value) = line.split_once(['=', ':']).ok_or_else(|| {
                broken("this line is neither a section nor a setting".into()).with_hint("write `name = value`")
            })?;
            let section = section.ok_or_else(|| {
                broken("a setting comes before any section".into()).with_hint("start the file with `[defaults]`")
            })?;
            let name = format!("{section}.{}", key.trim().to_lowercase());
            if entries.insert(name.clone(), (value.trim().to_owned(), origin.clone())).is_some() {
                return Err(broken(format!("`{}` is set twice in [{section}]", key.trim())).with_hint("remove one"));
            }
            last = Some((name, indent));
        }
    }
    Ok(Entries { written: entries, sections })
}

fn without_comment(line: &str) -> &str {
    if line.starts_with(['#', ';']) {
        return "";
    }
    let comment = line.match_indices(';').find(|(at, _)| line[..*at].ends_with(char::is_whitespace));
    comment.map_or(line, |(at, _)| line[..at].trim_end())
}
