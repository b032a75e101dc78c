//! Which Python is the user's. It is found without starting one.

use std::io::Read;
use std::path::{Path, PathBuf};

use fleetplay_value::path;

/// `link --force` may have replaced the first, and the package `ansible` under pipx shows only the last.
const PROGRAMS: [&str; 5] = ["ansible", "ansible-playbook", "ansible-doc", "ansible-galaxy", "ansible-community"];

/// FLEETPLAY_PYTHON, else that of our own virtualenv, else the one behind a real Ansible on PATH, else that of one
/// which pipx or uv installed, else `python3`.
pub(super) fn find() -> PathBuf {
    let stated = std::env::var_os("FLEETPLAY_PYTHON").filter(|name| !name.is_empty()).map(PathBuf::from);
    let mut scripts = PROGRAMS.into_iter().flat_map(|program| on_path(program.as_ref()));
    let behind_a_script = || scripts.find_map(|script| python_behind(&script));
    let name = stated.or_else(beside_us).or_else(behind_a_script).or_else(of_a_tool);
    let name = name.unwrap_or_else(|| "python3".into());
    match name.components().count() {
        1 => on_path(&name).next().unwrap_or_else(|| name.clone()),
        _ => path::absolute(&name),
    }
}

/// `pipx install 'fleetplay[python]'` puts ansible-core there, and none of its programs on PATH.
fn beside_us() -> Option<PathBuf> {
    in_virtualenv(std::env::current_exe().ok()?.parent()?.parent()?)
}

fn in_virtualenv(top: &Path) -> Option<PathBuf> {
    (top.join("pyvenv.cfg").is_file() && release_below(top).is_some()).then(|| top.join("bin/python"))
}

fn of_a_tool() -> Option<PathBuf> {
    let stated = |name| std::env::var_os(name).filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let local = stated("HOME").map(|home| home.join(".local"));
    let data = stated("XDG_DATA_HOME").or_else(|| Some(local.as_ref()?.join("share")));
    let places = [
        (stated("PIPX_HOME"), "venvs"),
        (stated("UV_TOOL_DIR"), ""),
        (data.clone(), "pipx/venvs"),
        (local, "pipx/venvs"),
        (data, "uv/tools"),
        (Some("/opt".into()), "pipx/venvs"),
    ];
    let folders = places.into_iter().filter_map(|(base, below)| Some(base?.join(below)));
    folders
        .flat_map(|folder| ["ansible-core", "ansible"].map(|name| folder.join(name)))
        .find_map(|top| in_virtualenv(&top))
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
    let is_python = |word: &PathBuf| word.file_name().is_some_and(|name| name.to_string_lossy().contains("python"));
    let named =
        words.map(PathBuf::from).filter(is_python).find(|word| word.components().count() == 1 || word.is_file());
    // A virtualenv that can be moved works its own path out in the shell.
    named.or_else(|| in_virtualenv(script.canonicalize().ok()?.parent()?.parent()?))
}

/// ansible-core's `release.py`, if it is installed below this prefix.
pub fn release_below(top: &Path) -> Option<PathBuf> {
    let pythons = ["lib", "lib64"].into_iter().filter_map(|name| top.join(name).read_dir().ok()).flatten().flatten();
    let pythons = pythons.filter(|python| python.file_name().to_string_lossy().starts_with("python"));
    let packages = pythons.flat_map(|python| ["site-packages", "dist-packages"].map(|name| python.path().join(name)));
    packages.map(|folder| folder.join("ansible/release.py")).find(|file| file.is_file())
}
