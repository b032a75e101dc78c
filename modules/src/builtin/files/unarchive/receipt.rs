//! A note that an archive's members were all as it has them. While none of them is touched, it need not be sent again.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sha1::{Digest, Sha1};

use super::{MODULE, Survey};
use crate::builtin::foreign::store;
use crate::module::{Args, Context, Outcome, Result};

/// A second change within one tick of the file system's clock would not show.
const TICK: Duration = Duration::from_millis(20);
/// Any other option may put members elsewhere, or read more files.
const HARMLESS: [&str; 3] = ["--strip-components", "--no-same-", "-j"];

pub struct Receipt<'a> {
    context: &'a Context,
    dest: &'a Path,
    /// Stands for the archive and the task.
    name: String,
}

#[derive(Serialize, Deserialize)]
struct Note {
    handler: String,
    names: Vec<PathBuf>,
    state: String,
}

impl<'a> Receipt<'a> {
    /// `None` if there is no sending to spare, or the names in the archive are secret.
    pub fn of(context: &'a Context, args: &Args, dest: &'a Path) -> Result<Option<Self>> {
        let options = args.strings("extra_opts");
        let is_harmless =
            |option: &&str| HARMLESS.iter().any(|it| option.starts_with(it)) || option.parse::<u8>().is_ok();
        if context.attachment(0).is_none_or(|it| it.inline) || args.flag("_secret") || !options.iter().all(is_harmless)
        {
            return Ok(None);
        }
        if ["TAR_OPTIONS", "UNZIP", "UNZIPOPT"].iter().any(|more_options| std::env::var_os(more_options).is_some()) {
            return Ok(None);
        }
        let task = Outcome::unchanged().with_arguments(&MODULE.spec, args).into_fields();
        let named = format!("{} {} {task:?}", context.checksum(0, || ())?.0, dest.display());
        Ok(Some(Self { context, dest, name: format!("archive-1-{}", hex::encode(Sha1::digest(named))) }))
    }

    /// What a look at the archive would find, if that is known to be no difference.
    pub fn survey(&self) -> Option<Survey> {
        let Note { handler, names, state } = serde_json::from_slice(&store::note(self.context, &self.name)?).ok()?;
        (self.state(&names)? == state).then(|| Survey { handler, names, ..Survey::default() })
    }

    /// `differs` compares anew. It comes after the state is taken, so that no change slips in between.
    pub fn keep(&self, survey: &Survey, differs: impl FnOnce() -> Result<bool>) -> Result<()> {
        let Some(state) = self.state(&survey.names) else { return Ok(()) };
        std::thread::sleep(TICK);
        let note = Note { handler: survey.handler.clone(), names: survey.names.clone(), state };
        if let (false, Ok(note)) = (differs()?, serde_json::to_vec(&note)) {
            store::keep_note(self.context, &self.name, &note);
        }
        Ok(())
    }

    /// Changes with any member, since no program can set an inode's time of change. Also with the accounts, by which
    /// tar reads owners. `None` if a member is missing, or lies where times are whole seconds.
    fn state(&self, names: &[PathBuf]) -> Option<String> {
        let mut digest = Sha1::new();
        for accounts in ["/etc/passwd", "/etc/group"] {
            digest.update(format!("{:?}", Path::new(accounts).metadata().ok().map(|it| (it.ctime(), it.ctime_nsec()))));
        }
        for name in names {
            let found = self.dest.join(name).symlink_metadata().ok().filter(|found| found.ctime_nsec() != 0)?;
            // A folder may hold more than the archive has.
            let changed = (!found.is_dir()).then(|| (found.ctime(), found.ctime_nsec()));
            digest.update(format!("{:?}", (found.dev(), found.ino(), found.mode(), found.uid(), found.gid(), changed)));
        }
        Some(hex::encode(digest.finalize()))
    }
}
