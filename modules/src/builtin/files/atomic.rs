//! Replaces a file in one step: a reader sees the old content or the new, and a failure leaves nothing behind.

use std::ffi::OsStr;
use std::fs::{File, Metadata, Permissions};
use std::io::{self, Seek, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, XattrFlags};
use tempfile::{NamedTempFile, TempPath};

use super::attributes::{Attributes, label, mode, text};
use super::diff::Changes;
use super::turn::Turn;
use crate::module::{Args, Command, Context, Failure, Result};

const ACL: &str = "system.posix_acl_access";

/// How a file is to be written. The default keeps what the old file had.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub attributes: Attributes,
    /// A command with `%s` for the new file, which must succeed before the old one is touched.
    pub validate: Option<String>,
    pub backup: bool,
}

impl Options {
    /// From the shared attributes, `validate` and `backup`, as far as the module has them.
    pub fn from_args(args: &Args) -> Result<Self> {
        Ok(Self::with(Attributes::from_args(args)?, args))
    }

    pub fn with(attributes: Attributes, args: &Args) -> Self {
        let validate = args.str("validate").filter(|command| !command.is_empty()).map(String::from);
        Self { attributes, validate, backup: args.flag("backup") }
    }
}

/// Writes `content` to `dest`, and gives the backup's name if one was made. Check mode is the caller's business.
pub fn write(context: &Context, dest: &Path, content: &[u8], options: &Options) -> Result<Option<String>> {
    let mut staged = Staged::new(dest, options)?;
    staged.file.write_all(content).map_err(not_written(dest))?;
    staged.commit(context)
}

pub fn not_written(dest: &Path) -> impl FnOnce(io::Error) -> Failure {
    Failure::during(format!("could not write {}", dest.display()))
}

/// New content on its way to `dest`. Dropping it discards the content.
pub struct Staged<'a> {
    pub file: File,
    /// Where the file system allows, there is no name until the content is whole, so that even a kill leaves no scraps.
    name: Option<TempPath>,
    folder: PathBuf,
    dest: &'a Path,
    options: &'a Options,
}

impl<'a> Staged<'a> {
    /// A link at `dest` is itself replaced: resolve it first to write through it.
    pub fn new(dest: &'a Path, options: &'a Options) -> Result<Self> {
        let open = |folder: PathBuf| {
            let (file, name) = create_in(&folder, dest)?;
            io::Result::Ok(Self { file, name, folder, dest, options })
        };
        let folder = folder_of(dest);
        match open(folder.into()) {
            Err(_) if options.attributes.unsafe_writes && dest.exists() => {
                open(std::env::temp_dir()).map_err(not_written(dest))
            }
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                Err(Failure::new(format!("Destination {} not writable", folder.display())))
            }
            opened => opened.map_err(not_written(dest)),
        }
    }

    /// Validates, backs up and replaces. Gives the backup's name if one was made.
    pub fn commit(mut self, context: &Context) -> Result<Option<String>> {
        let (dest, Options { attributes, validate, backup: wants_backup }) = (self.dest, self.options);
        let _turn = Turn::at_name(context, dest)?;
        let old = dest.symlink_metadata().ok().filter(|old| !old.is_symlink());
        let fresh_mode = match self.name {
            Some(_) => 0o666 & !mode::umask(),
            None => self.file.metadata().map_err(not_written(dest))?.mode(),
        };
        let name = self.give_name().map_err(not_written(dest))?;
        if let Some(old) = &old {
            inherit(&self.file, dest, old).map_err(not_written(dest))?;
        } else if let Some(default) = label::enabled().then(|| label::default_for(context, dest)).flatten() {
            // Where the policy forbids this, the folder's label is the next best.
            let _ = label::write(&name, &default);
        }
        // The stated mode goes on at once, so that the content is never more readable than it is meant to be.
        let base = old.as_ref().map_or(fresh_mode, Metadata::mode) & 0o7777;
        let bits = attributes.mode.as_ref().map_or(base, |mode| mode.resolve(base, false, mode::umask()));
        let in_place = self.folder != folder_of(dest);
        if !in_place {
            // FAT and its like refuse any mode. One that the task states is insisted on below.
            let _ = self.file.set_permissions(Permissions::from_mode(bits));
            let exact = attributes.with_mode(attributes.mode.as_ref().map(|_| mode::Mode::Exact(bits)));
            exact.apply_staged(context, &name, dest).map_err(|failure| failure.with("path", text(dest)))?;
        }
        // A validator may be the new file itself, which cannot run while it is open for writing.
        nix::unistd::close(self.file).map_err(|error| not_written(dest)(error.into()))?;
        if let Some(command) = validate {
            run_validator(context, command, &name)?;
        }
        let backup = (*wants_backup && dest.exists()).then(|| backup(dest)).transpose()?;
        let renamed = if in_place { Err(name) } else { rename(name, dest, attributes.unsafe_writes)? };
        match renamed {
            Ok(()) => attributes.apply_flags(context, dest, &mut Changes::default())?,
            Err(name) => {
                overwrite(&name, dest).map_err(not_written(dest))?;
                attributes.apply(context, dest)?;
            }
        }
        Ok(backup)
    }

    /// The content so far, from its start.
    pub fn reread(&mut self) -> io::Result<&File> {
        self.file.rewind()?;
        Ok(&self.file)
    }

    fn give_name(&mut self) -> io::Result<TempPath> {
        if let Some(name) = self.name.take() {
            return Ok(name);
        }
        self.file.set_permissions(Permissions::from_mode(0o600))?;
        let open_file = format!("/proc/self/fd/{}", self.file.as_raw_fd());
        let link = |name: &Path| Ok(rustix::fs::linkat(CWD, &open_file, CWD, name, AtFlags::SYMLINK_FOLLOW)?);
        Ok(temporary(&self.folder, self.dest, link)?.1)
    }
}

/// Its errors name the file.
impl Write for Staged<'_> {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        self.file.write(data).map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", self.dest.display())))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// For what is only needed during the job. /tmp is often small, and held in memory.
pub fn scratch_file() -> Result<NamedTempFile> {
    let create = |folder: PathBuf| tempfile::Builder::new().prefix(".fleetplay-").tempfile_in(folder);
    let stated = std::env::var_os("TMPDIR").map_or_else(|| "/var/tmp".into(), PathBuf::from);
    create(stated).or_else(|_| create("/tmp".into())).map_err(Failure::during("could not make a temporary file"))
}

/// The job's only attachment, as a file that lasts as long as the name.
pub fn receive_to_file(context: &Context) -> Result<TempPath> {
    let mut file = scratch_file()?;
    context.receive(0, &mut file)?;
    Ok(file.into_temp_path())
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."))
}

/// Makes something under a hidden name that ends like `dest`, since validators go by the extension.
pub fn temporary<T>(folder: &Path, dest: &Path, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<(T, TempPath)> {
    let extension = dest.extension().and_then(OsStr::to_str).filter(|extension| extension.len() < 32);
    let suffix = extension.map(|extension| format!(".{extension}")).unwrap_or_default();
    Ok(tempfile::Builder::new().prefix(".fleetplay-").suffix(&suffix).make_in(folder, make)?.into_parts())
}

fn create_in(folder: &Path, dest: &Path) -> io::Result<(File, Option<TempPath>)> {
    let mut open = File::options();
    open.read(true).write(true);
    if Path::new("/proc/self/fd").exists()
        && let Ok(file) = open.clone().mode(0o666).custom_flags(on_linux!(libc::O_TMPFILE)).open(folder)
    {
        return Ok((file, None));
    }
    let (file, name) = temporary(folder, dest, |name| open.create_new(true).mode(0o600).open(name))?;
    Ok((file, Some(name)))
}

/// Takes over the owner and the extended attributes, which hold the ACL and the label, as far as we are allowed to.
fn inherit(new: &File, old_path: &Path, old: &Metadata) -> io::Result<()> {
    let _ = fchown(new, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(new, None, Some(old.gid())));
    let _ = rustix::fs::fremovexattr(new, ACL);
    let (mut names, mut value) = (vec![0; 1 << 16], vec![0; 1 << 16]);
    let length = rustix::fs::listxattr(old_path, &mut names[..]).unwrap_or(0);
    // Capabilities and signatures vouch for the old content only.
    let carried = |name: &&[u8]| !name.is_empty() && (!name.starts_with(b"security.") || *name == b"security.selinux");
    for name in names[..length].split(|byte| *byte == 0).filter(carried).map(OsStr::from_bytes) {
        let copied = rustix::fs::getxattr(old_path, name, &mut value[..])
            .and_then(|length| rustix::fs::fsetxattr(new, name, &value[..length], XattrFlags::empty()));
        if let Err(error @ (rustix::io::Errno::NOSPC | rustix::io::Errno::DQUOT)) = copied {
            return Err(error.into());
        }
    }
    Ok(())
}

/// Hands the name back if the file has to be overwritten instead, as a bind mount must.
fn rename(name: TempPath, dest: &Path, unsafe_writes: bool) -> Result<std::result::Result<(), TempPath>> {
    match name.persist(dest) {
        Ok(()) => Ok(Ok(())),
        Err(refusal) if unsafe_writes => Ok(Err(refusal.path)),
        Err(refusal) => {
            let busy = refusal.error.kind() == io::ErrorKind::ResourceBusy;
            let hint = if busy { ". If it is a mount point, set unsafe_writes to overwrite it in place" } else { "" };
            Err(Failure::new(format!("could not replace {}: {}{hint}", dest.display(), refusal.error)))
        }
    }
}

fn overwrite(source: &Path, dest: &Path) -> io::Result<u64> {
    io::copy(&mut File::open(source)?, &mut File::create(dest)?)
}

fn run_validator(context: &Context, command: &str, path: &Path) -> Result<()> {
    if !command.contains("%s") {
        return Err(Failure::new(format!("validate must contain %s: {command}")));
    }
    let words = fleetplay_pycompat::shlex::split_words(command).map_err(Failure::during("validate"))?;
    let fill = |word: &String| {
        let parts = word.split("%%").map(|part| crate::module::expand_path(part).replace("%s", &text(path)));
        parts.collect::<Vec<_>>().join("%")
    };
    let output = context.run(&Command::new(words.iter().map(fill)))?;
    if output.rc == 0 {
        return Ok(());
    }
    let failure = Failure::new("failed to validate").with("exit_status", output.rc);
    Err(failure.with("stdout", output.stdout).with("stderr", output.stderr))
}

/// Copies a file to `NAME.PID.DATE@TIME~`, with its owner, mode and times.
pub fn backup(path: &Path) -> Result<String> {
    let time = jiff::ZonedDateTime::now().strftime("%Y-%m-%d@%H:%M:%S");
    let name = format!("{}.{}.{time}~", path.display(), std::process::id());
    let copy = || {
        let mut original = File::open(path)?;
        let old = original.metadata()?;
        let (mut copy, temporary) = temporary(folder_of(path), path, |name| {
            File::options().write(true).create_new(true).mode(0o600).open(name)
        })?;
        io::copy(&mut original, &mut copy)?;
        inherit(&copy, path, &old)?;
        copy.set_permissions(old.permissions())?;
        copy.set_times(std::fs::FileTimes::new().set_accessed(old.accessed()?).set_modified(old.modified()?))?;
        temporary.persist(&name).map_err(|refusal| refusal.error)
    };
    copy().map_err(Failure::during(format!("could not make a backup of {}", path.display())))?;
    Ok(name)
}
