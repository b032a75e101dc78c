//! The user's Python and the ansible-core in it.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use fleetplay_context::compat::Release;
use fleetplay_context::settings::python;
use fleetplay_context::{TaskLimits, Wait, duration};
use fleetplay_value::{Error, Result, source};

use super::Installation;

pub const HOW_TO_GET: &str =
    "install it with `pipx install ansible-core`, or set FLEETPLAY_PYTHON to a Python that has it";
const TIME_TO_ANSWER: Duration = Duration::from_secs(30);
/// The working folder is taken off the path, since projects often have a folder named `ansible`.
const WHERE_IS_IT: &str =
    "import sys; sys.path[:] = filter(None, sys.path); import ansible.release as it; print(it.__file__)";

pub struct Core {
    /// The package `ansible`.
    pub folder: PathBuf,
    pub version: String,
}

impl Installation {
    pub fn core(&self) -> Result<&Core> {
        let found = self.core.get_or_init(|| {
            let missing = |why: String| {
                let python = self.context.config().python().display();
                Error::new(format!("it needs ansible-core on this machine, and {python} {why}")).with_hint(HOW_TO_GET)
            };
            let release = self.release_in_virtualenv().map_or_else(|| self.ask_python(), Ok).map_err(missing)?;
            let version = version_in(&release)?;
            if Release::of(&version) > Some(Release::NEWEST) {
                let newest = Release::NEWEST;
                let warning = format!("ansible-core {version} is newer than {newest}, the last that fleetplay knows");
                let hint =
                    "its modules and plugins may fail: upgrade fleetplay, or point FLEETPLAY_PYTHON at an older one";
                self.context.warn_by_name("ansible_core", Error::new(warning).with_hint(hint));
            }
            Ok(Core { folder: release.with_file_name(""), version })
        });
        found.as_ref().map_err(Error::clone)
    }

    fn ask_python(&self) -> Result<PathBuf, String> {
        let mut python = std::process::Command::new(self.context.config().python());
        python.args(["-c", WHERE_IS_IT]).stdin(Stdio::null());
        let limits = TaskLimits { timeout: Some(TIME_TO_ANSWER), ..TaskLimits::only_notice(None) };
        match Wait::new(&self.context, None, "Python", limits).on_thread(move || Ok(python.output())) {
            Ok(Ok(output)) if output.status.success() => {
                Ok(String::from_utf8_lossy(&output.stdout).lines().last().unwrap_or_default().into())
            }
            Ok(Ok(_)) => Err("does not have it".into()),
            Ok(Err(error)) => Err(format!("cannot be run: {error}")),
            Err(_) => Err(format!("did not answer within {}", duration(TIME_TO_ANSWER))),
        }
    }

    /// The usual case, which needs no process.
    fn release_in_virtualenv(&self) -> Option<PathBuf> {
        let top = self.context.config().python().parent()?.parent()?;
        if !top.join("pyvenv.cfg").is_file() || std::env::var_os("PYTHONPATH").is_some() {
            return None;
        }
        python::release_below(top)
    }

    /// Whether ansible-core lies where packages usually do. That is enough to spare a run the start of Python.
    pub fn seems_to_have_core(&self) -> bool {
        self.release_in_usual_place().is_some()
    }

    /// The series of that ansible-core.
    pub fn release_at_hand(&self) -> Option<Release> {
        *self.release_at_hand.get_or_init(|| Release::of(&version_in(&self.release_in_usual_place()?).ok()?))
    }

    fn release_in_usual_place(&self) -> Option<PathBuf> {
        let top = self.context.config().python().parent().and_then(Path::parent);
        let user = std::env::var_os("HOME").map(|home| Path::new(&home).join(".local"));
        let others = top
            .filter(|top| !top.join("pyvenv.cfg").exists())
            .into_iter()
            .flat_map(|top| [Some(top.join("local")), user.clone()]);
        top.map(Path::to_owned).into_iter().chain(others.flatten()).find_map(|top| python::release_below(&top))
    }
}

fn version_in(release: &Path) -> Result<String> {
    let text = std::fs::read_to_string(release).map_err(|error| source::unreadable(release, &error))?;
    let version = text.lines().find_map(|line| line.strip_prefix("__version__ = ")).unwrap_or_default();
    Ok(version.trim_matches(['\'', '"']).to_owned())
}
