//! Files that are only needed during a job, and that go when it ends.

use std::ffi::OsStr;
use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::StatVfsMountFlags;
use tempfile::{NamedTempFile, TempDir, TempPath};

use crate::module::{Context, Failure, Result, expand_home, scraps};

const PREFIX: &str = ".fleetplay-";

/// /tmp is often small, and held in memory.
pub fn file() -> Result<NamedTempFile> {
    let create = |folder: PathBuf| tempfile::Builder::new().prefix(PREFIX).tempfile_in(folder);
    let stated = std::env::var_os("TMPDIR").map_or_else(|| "/var/tmp".into(), PathBuf::from);
    let file = create(stated).or_else(|_| create("/tmp".into()));
    file.inspect(|file| scraps::note(file.path())).map_err(Failure::during("could not make a temporary file"))
}

/// The job's only attachment, as a file that lasts as long as the name.
pub fn received(context: &Context) -> Result<TempPath> {
    let mut file = file()?;
    context.receive(0, &mut file)?;
    Ok(file.into_temp_path())
}

/// Makes something under a hidden name in `folder`, to be renamed from there.
pub fn hidden<T>(folder: &Path, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<(T, TempPath)> {
    let made = tempfile::Builder::new().prefix(PREFIX).make_in(folder, make)?;
    scraps::note(made.path());
    Ok(made.into_parts())
}

/// A file under a name of the caller's choice, in a folder that only this user can enter.
pub struct Private {
    pub path: PathBuf,
    _folder: TempDir,
}

impl Private {
    /// Tries one temporary folder after another, so `fill` may be called again. `what` names the file in a failure.
    pub fn new(
        what: &str,
        name: &OsStr,
        is_executed: bool,
        mut fill: impl FnMut(&mut File) -> Result<()>,
    ) -> Result<Self> {
        let mut attempt = |base: &Path| -> std::result::Result<_, Box<dyn std::error::Error>> {
            if is_executed && rustix::fs::statvfs(base)?.f_flag.contains(on_linux!(StatVfsMountFlags::NOEXEC)) {
                return Err("mounted noexec".into());
            }
            let private = Permissions::from_mode(0o700);
            let prefix = format!("fleetplay-{what}-");
            let folder = tempfile::Builder::new().prefix(&prefix).permissions(private.clone()).tempdir_in(base)?;
            scraps::note(folder.path());
            let path = std::path::absolute(folder.path().join(name))?;
            let mut file = File::create(&path)?;
            file.set_permissions(private)?;
            fill(&mut file).map_err(|failure| failure.message().to_owned())?;
            Ok(Self { path, _folder: folder })
        };
        let mut causes = Vec::new();
        for base in [std::env::temp_dir(), "/var/tmp".into(), "/dev/shm".into(), expand_home("~").into()] {
            match attempt(&base) {
                Ok(placed) => return Ok(placed),
                Err(cause) => causes.push(format!("{}: {cause}", base.display())),
            }
        }
        Err(Failure::new(format!("there is no place for the {what} on this host ({})", causes.join("; "))))
    }
}
