//! Where bundles and notes are kept between tasks and runs: a folder that only this user can enter.

use std::fs::{self, DirBuilder, File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use nix::unistd::geteuid;
#[cfg(target_os = "linux")]
use rustix::fs::{CWD, RenameFlags, renameat_with};

use super::bundle;
use crate::module::{Context, Failure, Result};

const KEPT_UNUSED: Duration = Duration::from_secs(7 * 24 * 3600);

const SHARED: [&str; 3] = ["/var/tmp", "/tmp", "/dev/shm"];
const STORE: &str = "fleetplay-modules-";
const NOTE: &str = "note";

/// Has every bundle of the job unpacked, side by side and named by its checksum. Gives the folder of the first.
pub fn stock(context: &Context) -> Result<PathBuf> {
    let names: Vec<_> = (0..).map_while(|index| context.attachment(index)?.sha1.clone()).collect();
    let mut received = vec![Vec::new(); names.len()];
    let mut refusals = Vec::new();
    let seal = (context.is_become && !geteuid().is_root()).then(seal_name);
    'places: for (parent, name) in places(context.is_become) {
        let store = match private_folder(&parent, &name) {
            Ok(store) => store,
            Err(error) => {
                refusals.push(format!("{}: {error}", parent.join(name).display()));
                continue;
            }
        };
        for (index, name) in names.iter().enumerate() {
            if is_sealed(&store.join(name), seal.as_deref()) && mark_used(&store.join(name)).is_ok() {
                continue;
            }
            if received[index].is_empty() {
                context.receive(index, &mut received[index])?;
            }
            if let Err(error) = add(&store, name, &received[index], seal.as_deref()) {
                refusals.push(format!("{}: {error}", store.display()));
                continue 'places;
            }
        }
        if received.iter().any(|bytes| !bytes.is_empty()) {
            drop_unused(&store);
        }
        return Ok(store.join(names.first().ok_or_else(|| Failure::new("the job came without a module"))?));
    }
    Err(Failure::new(format!("there is nowhere to keep the module's files: {}", refusals.join("; "))))
}

/// What `keep_note` was given, if it is still there. It makes no folder.
pub fn note(context: &Context, name: &str) -> Option<Vec<u8>> {
    let mut made = places(context.is_become).into_iter().filter(|(parent, store)| parent.join(store).exists());
    let folder = made.find_map(|(parent, store)| private_folder(&parent, &store).ok())?.join(name);
    mark_used(&folder).and_then(|()| fs::read(folder.join(NOTE))).ok()
}

/// For what only saves time, so a host without room for it is no fault.
pub fn keep_note(context: &Context, name: &str, content: &[u8]) {
    let mut stores = places(context.is_become).into_iter();
    if let Some(store) = stores.find_map(|(parent, store)| private_folder(&parent, &store).ok()) {
        drop_unused(&store);
        let _ = private_folder(&store, name).and_then(|folder| fs::write(folder.join(NOTE), content));
    }
}

/// Each is an existing folder, and the path below it that is to be ours alone.
fn places(is_become: bool) -> Vec<(PathBuf, String)> {
    let is_mine = |home: &PathBuf| fs::metadata(home).is_ok_and(|found| found.uid() == geteuid().as_raw());
    let home = std::env::var_os("HOME").map(PathBuf::from).filter(|home| home.is_absolute()).filter(is_mine);

    let shared = SHARED.map(|top| (top.into(), format!("{STORE}{}", geteuid())));
    let home = home.map(|home| (home, ".cache/fleetplay/modules".to_owned()));
    if is_become { shared.into() } else { home.into_iter().chain(shared).collect() }
}

/// A removed user's id is given to the next, who must not run what the first has left. So a bundle counts only with
/// a file of this name in it, which that user could not know. See also find_agent.sh.
fn seal_name() -> String {
    let changed = fs::metadata("/etc/passwd").map(|found| (found.ctime(), found.ctime_nsec()));
    let (seconds, fraction) = changed.unwrap_or_default();
    format!(".accounts-{seconds}-{fraction}")
}

/// Removes the agents and modules that were kept for a user who is gone.
pub fn forget_user(id: u32) {
    for top in SHARED {
        for folder in [".fleetplay-", STORE].map(|name| Path::new(top).join(format!("{name}{id}"))) {
            if folder.symlink_metadata().is_ok_and(|found| found.is_dir() && found.uid() == id) {
                let _ = fs::remove_dir_all(folder);
            }
        }
    }
}

/// Code is run from here, so nobody else may be able to write to any step of the path.
fn private_folder(parent: &Path, name: &str) -> io::Result<PathBuf> {
    let mut path = parent.to_owned();
    for step in name.split('/') {
        path.push(step);
        let made = DirBuilder::new().mode(0o700).create(&path);
        let found = fs::symlink_metadata(&path).map_err(|error| made.err().unwrap_or(error))?;
        if !is_private(&found) {
            return Err(io::Error::other("others could write there"));
        }
    }
    Ok(path)
}

fn is_private(folder: &Metadata) -> bool {
    folder.is_dir() && folder.uid() == geteuid().as_raw() && folder.mode() & 0o022 == 0
}

fn is_sealed(bundle: &Path, seal: Option<&str>) -> bool {
    seal.is_none_or(|seal| {
        bundle.symlink_metadata().is_ok_and(|found| is_private(&found)) && bundle.join(seal).exists()
    })
}

fn mark_used(folder: &Path) -> io::Result<()> {
    let folder = File::open(folder)?;
    // On a disk that has become read-only, what is there still serves.
    let _ = folder.set_modified(SystemTime::now());
    Ok(())
}

fn add(store: &Path, name: &str, packed: &[u8], seal: Option<&str>) -> io::Result<()> {
    let draft = tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir_in(store)?;
    bundle::unpack(packed, draft.path())?;
    seal.map(|seal| File::create(draft.path().join(seal))).transpose()?;
    let place = store.join(name);
    match fs::rename(draft.path(), &place) {
        // Another job was quicker.
        Err(_) if place.is_dir() && is_sealed(&place, seal) => Ok(()),
        // In one step, since a module may be reading it. The old one then goes with the draft.
        Err(_) if seal.is_some() => on_linux!(renameat_with(CWD, draft.path(), CWD, &place, RenameFlags::EXCHANGE))
            .or_else(|_: rustix::io::Errno| fs::remove_dir_all(&place).and_then(|()| fs::rename(draft.path(), &place))),
        renamed => renamed,
    }
}

fn drop_unused(store: &Path) {
    for entry in fs::read_dir(store).into_iter().flatten().flatten() {
        let age = entry.metadata().and_then(|found| found.modified()).ok().and_then(|time| time.elapsed().ok());
        // The name goes first, so that no job finds half a bundle under it.
        let doomed = entry.path().with_extension("unused");
        if age.is_some_and(|age| age > KEPT_UNUSED) && fs::rename(entry.path(), &doomed).is_ok() {
            let _ = fs::remove_dir_all(doomed);
        }
    }
}
