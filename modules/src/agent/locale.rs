//! Gives a job the locale that it would have below Ansible's Python: one that exists, and reads UTF-8.
//!
//! The host's locale files are not for our own C library, which may be of another version, so only their names are read.

use std::env;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::process::os;

const LOCALES: &str = "/usr/lib/locale";
const CATEGORIES: [&str; 12] = [
    "LC_ADDRESS",
    "LC_COLLATE",
    "LC_CTYPE",
    "LC_IDENTIFICATION",
    "LC_MEASUREMENT",
    "LC_MESSAGES",
    "LC_MONETARY",
    "LC_NAME",
    "LC_NUMERIC",
    "LC_PAPER",
    "LC_TELEPHONE",
    "LC_TIME",
];

/// Only for a process with one thread.
pub fn settle() -> io::Result<()> {
    // musl takes any name, and reads UTF-8 without one.
    if !Path::new(LOCALES).is_dir() || stated("LOCPATH").or(stated("LOCALE_ARCHIVE")).is_some() {
        return Ok(());
    }
    // Python does this as it starts (PEP 538).
    let characters = in_force("LC_CTYPE");
    let may_coerce = stated("LC_ALL").is_none() && stated("PYTHONCOERCECLOCALE").is_none_or(|it| it != "0");
    if may_coerce && (is_built_in(&characters) || !exists(&characters)) && exists("C.UTF-8") {
        os::set_variable("LC_CTYPE", "C.UTF-8")?;
    }
    let mut named = CATEGORIES.map(in_force).to_vec();
    named.dedup();
    if !named.iter().all(|name| exists(name)) {
        let best = ["C.utf8", "en_US.utf8"].into_iter().find(|name| exists(name)).unwrap_or("C");
        for variable in ["LANG", "LC_ALL", "LC_MESSAGES"] {
            os::set_variable(variable, best)?;
        }
    }
    Ok(())
}

fn stated(variable: &str) -> Option<String> {
    env::var(variable).ok().filter(|value| !value.is_empty())
}

fn in_force(category: &str) -> String {
    ["LC_ALL", category, "LANG"].into_iter().find_map(stated).unwrap_or_else(|| "C".into())
}

fn is_built_in(name: &str) -> bool {
    matches!(name, "C" | "POSIX")
}

fn exists(name: &str) -> bool {
    let stored = as_stored(name);
    let has_folder = |name: &str| Path::new(LOCALES).join(name).join("LC_CTYPE").exists();
    // The folder `en_IN` serves `en_IN.UTF-8`.
    let bare = stored.strip_suffix(".utf8").unwrap_or(name);
    is_built_in(name) || [&stored, name, bare].into_iter().any(has_folder) || is_archived(&stored).unwrap_or(false)
}

/// `de_DE.UTF-8@euro` is stored as `de_DE.utf8@euro`.
fn as_stored(name: &str) -> String {
    let Some((language, rest)) = name.split_once('.') else { return name.into() };
    let (encoding, modifier) = rest.split_at(rest.find('@').unwrap_or(rest.len()));
    format!("{language}.{}{modifier}", encoding.to_ascii_lowercase().replace(['-', '_'], ""))
}

/// The sixth and seventh words of the archive say where its names are. The whole may have 200 MB.
fn is_archived(name: &str) -> io::Result<bool> {
    let archive = File::open(Path::new(LOCALES).join("locale-archive"))?;
    let word = |index: u64| {
        let mut bytes = [0; 4];
        archive.read_exact_at(&mut bytes, index * 4).map(|()| u32::from_ne_bytes(bytes))
    };
    let mut names = vec![0; word(6)?.min(1 << 20) as usize];
    archive.read_exact_at(&mut names, word(5)?.into())?;
    Ok(names.split(|byte| *byte == 0).any(|known| known == name.as_bytes()))
}
