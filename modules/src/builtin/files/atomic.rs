//! Replaces a file in one step: a reader sees the old content or the new, and a failure leaves nothing behind.

use std::ffi::OsStr;
use std::fs::{File, FileTimes, Metadata, Permissions};
use std::io::{self, Read, Seek, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use fleetplay_wire::{Body, Node};
use rustix::fs::{AtFlags, CWD, XattrFlags};
use tempfile::TempPath;

use super::attributes::{Attributes, label, mode, text};
use super::diff::Changes;
use super::turn::Turn;
use super::{paths, scratch, validate};
use crate::forecast::{self, Seen};
use crate::module::{Args, Context, Failure, Result};

const ACL: &str = "system.posix_acl_access";
/// How much is copied between two looks at whether the job is being ended.
const STRETCH: u64 = 8 << 20;

/// How a file is to be written. The default keeps what the old file had.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub attributes: Attributes,
    /// A command with `%s` for the new file, which must succeed before the old one is touched.
    pub validate: Option<String>,
    pub backup: bool,
    /// A link at `dest` is written through, and the backup lies beside the link. Otherwise the link is replaced.
    pub follow: bool,
    pub model: Model,
}

/// What the new file takes after, in all that the task does not state.
#[derive(Clone, Debug, Default)]
pub enum Model {
    /// The old file, or the one that an old link led to.
    #[default]
    OldContent,
    /// The old file. A link passes on nothing.
    OldFile,
    /// Another file's times and extended attributes, and its mode if something is replaced.
    Source(PathBuf),
}

impl Options {
    /// From the shared attributes, `validate` and `backup`, as far as the module has them.
    pub fn from_args(args: &Args) -> Result<Self> {
        Ok(Self::with(Attributes::from_args(args)?, args))
    }

    pub fn with(attributes: Attributes, args: &Args) -> Self {
        let validate = args.given("validate").map(String::from);
        Self { attributes, validate, backup: args.flag("backup"), ..Self::default() }
    }
}

/// Writes `content` to `dest`, and gives the backup's name if one was made. Check mode only foresees it.
pub fn write(context: &Context, dest: &Path, content: &[u8], options: &Options) -> Result<Option<String>> {
    if context.check_mode {
        foresee(dest, forecast::files::body(content), options);
        return Ok(None);
    }
    let mut staged = Staged::new(dest, options)?;
    staged.file.write_all(content).map_err(not_written(dest))?;
    staged.commit(context)
}

/// Tells a plan what would be at `dest`.
pub fn foresee(dest: &Path, body: Body, options: &Options) {
    if !forecast::is_on() {
        return;
    }
    if options.backup {
        forecast::files::back_up(dest);
    }
    let dest = &paths::followed(dest, options.follow);
    let is_passed_over = matches!(options.model, Model::OldFile) && dest.seen_is_symlink();
    let node = match forecast::files::node_at(&paths::resolve(dest)).filter(|_| !is_passed_over) {
        Some(old) => Node { body, ..old },
        None => forecast::files::new_node(dest, body, 0o666 & !mode::umask()),
    };
    forecast::files::put(dest, options.attributes.foresee(node, false));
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
    dest: PathBuf,
    /// `dest`, before a link was followed.
    stated: &'a Path,
    options: &'a Options,
}

impl<'a> Staged<'a> {
    pub fn new(stated: &'a Path, options: &'a Options) -> Result<Self> {
        let dest = &paths::followed(stated, options.follow);
        let open = |folder: PathBuf| {
            let (file, name) = create_in(&folder)?;
            io::Result::Ok(Self { file, name, folder, dest: dest.clone(), stated, options })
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
        let (dest, Options { attributes, .. }) = (&self.dest, self.options);
        let _turn = Turn::at_name(context, dest)?;
        attributes.check_accounts(context, dest)?;
        let fresh_mode = match self.name {
            Some(_) => 0o666 & !mode::umask(),
            None => self.file.metadata().map_err(not_written(dest))?.mode(),
        };
        let base = self.mode_of_model().unwrap_or(fresh_mode) & 0o7777;
        let bits = attributes.mode.as_ref().map_or(base, |mode| mode.resolve(base, false, mode::umask()));
        let exact = attributes.with_mode(attributes.mode.as_ref().map(|_| mode::Mode::Exact(bits)));
        // All that takes time comes before the content has a name.
        if let Some(command) = &self.options.validate {
            validate::run(context, command, &self.file, dest, &exact)?;
        }
        let backup = (self.options.backup && dest.is_file()).then(|| backup(context, self.stated)).transpose()?;
        let default_label = (label::enabled() && !dest.exists()).then(|| label::default_for(context, dest)).flatten();
        let name = named(&self.file, self.name.take(), &self.folder).map_err(not_written(dest))?;
        self.take_after_model().map_err(not_written(dest))?;
        if let Some(default) = default_label {
            // Where the policy forbids this, the folder's label is the next best.
            let _ = label::write(&name, &default);
        }
        let in_place = self.folder != folder_of(dest);
        if !in_place {
            // FAT and its like refuse any mode. One that the task states is insisted on below.
            let _ = self.file.set_permissions(Permissions::from_mode(bits));
            exact.apply_staged(context, &name, dest).map_err(|failure| failure.with("path", text(dest)))?;
        }
        // NFS reports a failed write only here.
        nix::unistd::close(self.file).map_err(|error| not_written(dest)(error.into()))?;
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

    fn old(&self) -> Option<Metadata> {
        let is_passed_over = matches!(self.options.model, Model::OldFile) && self.dest.is_symlink();
        if is_passed_over { None } else { self.dest.metadata().ok() }
    }

    fn mode_of_model(&self) -> Option<u32> {
        match &self.options.model {
            Model::Source(source) => self.dest.symlink_metadata().and(source.metadata()).ok(),
            Model::OldContent | Model::OldFile => self.old(),
        }
        .map(|model| model.mode())
    }

    fn take_after_model(&self) -> io::Result<()> {
        let Model::Source(source) = &self.options.model else {
            return self.old().map_or(Ok(()), |old| inherit(&self.file, &self.dest, &old));
        };
        copy_attributes(&self.file, source, |name| !name.starts_with(b"security."))?;
        copy_attributes(&self.file, &self.dest, |name| name == label::ATTRIBUTE.as_bytes())?;
        // CIFS and its like refuse this to anybody but the mount's owner.
        let _ = self.file.set_times(times_of(&source.metadata()?)?);
        Ok(())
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

/// `io::copy`, which stops when the job is being ended.
pub fn copy(context: &Context, from: &File, to: &mut File) -> io::Result<()> {
    while io::copy(&mut from.take(STRETCH), to)? == STRETCH {
        context.go_on().map_err(|ended| io::Error::other(ended.message()))?;
    }
    Ok(())
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."))
}

fn create_in(folder: &Path) -> io::Result<(File, Option<TempPath>)> {
    let mut open = File::options();
    open.read(true).write(true);
    if Path::new("/proc/self/fd").exists()
        && let Ok(file) = open.clone().mode(0o666).custom_flags(on_linux!(libc::O_TMPFILE)).open(folder)
    {
        return Ok((file, None));
    }
    let (file, name) = scratch::hidden(folder, |name| open.create_new(true).mode(0o600).open(name))?;
    Ok((file, Some(name)))
}

/// A hidden name for what `create_in` gave, under which only its owner can read it.
fn named(file: &File, name: Option<TempPath>, folder: &Path) -> io::Result<TempPath> {
    if let Some(name) = name {
        return Ok(name);
    }
    file.set_permissions(Permissions::from_mode(0o600))?;
    let open_file = format!("/proc/self/fd/{}", file.as_raw_fd());
    let link = |name: &Path| Ok(rustix::fs::linkat(CWD, &open_file, CWD, name, AtFlags::SYMLINK_FOLLOW)?);
    Ok(scratch::hidden(folder, link)?.1)
}

/// Takes over the owner and the extended attributes, which hold the ACL and the label, as far as we are allowed to.
fn inherit(new: &File, old_path: &Path, old: &Metadata) -> io::Result<()> {
    let _ = fchown(new, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(new, None, Some(old.gid())));
    let _ = rustix::fs::fremovexattr(new, ACL);
    // Capabilities and signatures vouch for the old content only.
    copy_attributes(new, old_path, |name| !name.starts_with(b"security.") || name == label::ATTRIBUTE.as_bytes())
}

fn copy_attributes(new: &File, from: &Path, is_carried: impl Fn(&[u8]) -> bool) -> io::Result<()> {
    let (mut names, mut value) = (vec![0; 1 << 16], vec![0; 1 << 16]);
    let length = rustix::fs::listxattr(from, &mut names[..]).unwrap_or(0);
    let names = names[..length].split(|byte| *byte == 0).filter(|name| !name.is_empty() && is_carried(name));
    for name in names.map(OsStr::from_bytes) {
        let copied = rustix::fs::getxattr(from, name, &mut value[..])
            .and_then(|length| rustix::fs::fsetxattr(new, name, &value[..length], XattrFlags::empty()));
        if let Err(error @ (rustix::io::Errno::NOSPC | rustix::io::Errno::DQUOT)) = copied {
            return Err(error.into());
        }
    }
    Ok(())
}

fn times_of(found: &Metadata) -> io::Result<FileTimes> {
    Ok(FileTimes::new().set_accessed(found.accessed()?).set_modified(found.modified()?))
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

/// Copies a file to `NAME.PID.DATE@TIME~`, with its owner, mode and times.
pub fn backup(context: &Context, path: &Path) -> Result<String> {
    let time = crate::local_time::now().strftime("%Y-%m-%d@%H:%M:%S");
    // One worker may make several within a second.
    let mut names = (std::process::id()..).map(|number| path.with_added_extension(format!("{number}.{time}~")));
    let name = names.find(|name| name.symlink_metadata().is_err()).expect("the numbers do not end");
    let make = || {
        let original = File::open(path)?;
        let old = original.metadata()?;
        let (mut backup, hidden) = create_in(folder_of(path))?;
        copy(context, &original, &mut backup)?;
        let hidden = named(&backup, hidden, folder_of(path))?;
        inherit(&backup, path, &old)?;
        backup.set_permissions(old.permissions())?;
        backup.set_times(times_of(&old)?)?;
        hidden.persist(&name).map_err(|refusal| refusal.error)
    };
    make().map_err(Failure::during(format!("could not make a backup of {}", path.display())))?;
    Ok(text(name.as_ref()))
}
