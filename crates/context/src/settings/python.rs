//! Which Python is the user's. It is found without starting one.

use std::io::Read;
use std::path::{Path, PathBuf};

use fleetplay_value::path;

/// FLEETPLAY_PYTHON, else that of our own virtualenv, else the one behind a real `ansible` on PATH, else `python3`.
pub(super) fn find() -> PathBuf {
    let stated = std::env::var_os("FLEETPLAY_PYTHON").filter(|name| !name.is_empty()).map(PathBuf::from);
    let name =
        stated.or_else(beside_us).or_else(|| on_path("ansible".as_ref()).find_map(|script| python_behind(&script)));
    let name = name.unwrap_or_else(|| "python3".into());
    match name.components().count() {
        1 => on_path(&name).next().unwrap_or_else(|| name.clone()),
        _ => path::absolute(&name),
    }
}

/// `pipx install 'fleetplay[python]'` puts ansible-core there, and none of its programs on PATH.
fn beside_us() -> Option<PathBuf> {
    let program = std::env::current_exe().ok()?;
    let top = program.parent()?.parent().filter(|top| top.join("pyvenv.cfg").is_file())?;
    release_below(top).map(|_| program.with_file_name("python"))
}

fn on_path(name: &Path) -> impl Iterator<Item = PathBuf> {
    let folders: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    folders.into_iter().map(move |folder| folder.join(name)).filter(|file| file.is_file())
}

/// When the interpreter's path is long or has a space, pip puts it on the second line of a shell script.
fn python_behind(script: &Path) -> Option<PathBuf> {
    let mut start = Vec::new();
    std::fs::File::open(script).ok()?.take(1024).read_to_end(&mut start).ok()?;
    let start = String::from_utf8_lossy(start.strip_prefix(b"#!")?);
    let words = start.lines().take(2).filter_map(shlex::split).flatten();
    words
        .map(PathBuf::from)
        .find(|word| word.file_name().is_some_and(|name| name.to_string_lossy().starts_with("python")))
}

/// ansible-core's `release.py`, if it is installed below this prefix.
pub fn release_below(top: &Path) -> Option<PathBuf> {
    let pythons = top.join("lib").read_dir().ok()?.flatten();
    let pythons = pythons.filter(|python| python.file_name().to_string_lossy().starts_with("python"));
    let packages = pythons.flat_map(|python| ["site-packages", "dist-packages"].map(|name| python.path().join(name)));
    packages.map(|folder| folder.join("ansible/release.py")).find(|file| file.is_file())
}
