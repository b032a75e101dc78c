//! A user's home folder, and the SSH key in it.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt, lchown};
use std::path::Path;

use crate::accounts::User;
use crate::builtin::files::attributes::{label, text};
use crate::builtin::system::read;
use crate::builtin::system::setup::platform::host_name;
use crate::builtin::system::tool::Tool;
use crate::forecast::{self, Seen};
use crate::module::{Args, Context, Failure, Outcome, Output, Result};

/// Makes the home folder of a user who has none, and says whether it was missing.
pub fn provide(context: &Context, args: &Args, user: &User) -> Result<bool> {
    let home = Path::new(args.str("home").unwrap_or(&user.home));
    if !args.flag("create_home") || forecast::quietly(|| home.seen_exists()) {
        return Ok(false);
    }
    let skeleton = Path::new(args.str("skeleton").unwrap_or("/etc/skel"));
    if forecast::is_on() {
        forecast::quietly(|| super::foresee::home(context, home, skeleton, user, home_mode(args)))?;
    } else if !context.check_mode {
        let create = || {
            fs::create_dir_all(home)?;
            // Before it is filled, since new files take their label from their folder.
            if let Some(default) = label::enabled().then(|| label::default_for(context, home)).flatten() {
                let _ = label::write(home, &default);
            }
            copy_into(skeleton, home, user)?;
            fs::set_permissions(home, Permissions::from_mode(home_mode(args)))?;
            lchown(home, Some(user.uid), Some(user.gid))
        };
        create().map_err(Failure::during(format!("could not create {}", home.display())))?;
    }
    Ok(true)
}

fn home_mode(args: &Args) -> u32 {
    let definitions = read::text("/etc/login.defs").unwrap_or_default();
    let octal = |digits: &str| u32::from_str_radix(digits.trim(), 8).ok();
    let defined = |name| definitions.lines().find_map(|line| octal(line.strip_prefix(name)?));
    let umask = args.str("umask").and_then(octal).or_else(|| defined("UMASK")).unwrap_or(0o022);
    defined("HOME_MODE").unwrap_or(0o777 & !umask)
}

/// A folder is handed over only once it is filled, so that its owner cannot lay a link in our way.
fn copy_into(source: &Path, folder: &Path, user: &User) -> io::Result<()> {
    for name in read::names(source) {
        let (from, to) = (source.join(&name), folder.join(&name));
        let found = from.symlink_metadata()?;
        if found.is_symlink() {
            std::os::unix::fs::symlink(fs::read_link(&from)?, &to)?;
        } else if found.is_dir() {
            fs::create_dir(&to)?;
            copy_into(&from, &to, user)?;
            fs::set_permissions(&to, found.permissions())?;
        } else if found.is_file() {
            fs::copy(&from, &to)?;
        } else {
            continue;
        }
        lchown(&to, Some(user.uid), Some(user.gid))?;
    }
    Ok(())
}

/// Makes a key pair unless there is one, and says whether it had to.
pub fn provide_key(context: &Context, args: &Args, user: &User, outcome: &mut Outcome) -> Result<bool> {
    let default_name = format!(".ssh/id_{}", args.text("ssh_key_type"));
    let file = text(&Path::new(&user.home).join(args.str("ssh_key_file").unwrap_or(&default_name)));
    let public = format!("{file}.pub");
    let needed = args.flag("force") || ![&file, &public].iter().any(|path| Path::new(path).seen_exists());
    if needed && !context.check_mode {
        if !read::exists(&user.home) && !args.path("ssh_key_file").is_absolute() {
            return Err(Failure::not_found(format!("User {} home directory does not exist", user.name)));
        }
        generate(context, args, user, Path::new(&file))?;
    }
    if needed && forecast::is_on() {
        super::foresee::key(user, file.as_ref(), public.as_ref());
        outcome.set("ssh_key_file", file);
        return Ok(true);
    }
    let is_there = read::exists(&file);
    let told =
        if is_there { Tool::new(context, "ssh-keygen")?.args(["-l", "-f", &file]).ask()? } else { Output::default() };
    outcome.set("ssh_fingerprint", if told.rc == 0 { told.stdout.trim() } else { told.stderr.trim() });
    let key = Path::new(&public).seen_read().ok().map(|key| String::from_utf8_lossy(&key).trim().to_owned());
    outcome.set("ssh_public_key", key.filter(|key| !key.is_empty()));
    outcome.set("ssh_key_file", file);
    Ok(needed)
}

fn generate(context: &Context, args: &Args, user: &User, file: &Path) -> Result<()> {
    let failed = || Failure::during(format!("could not create {}", file.display()));
    let own = |path: &Path| lchown(path, Some(user.uid), Some(user.gid));
    let folder = file.parent().unwrap_or(file);
    if !folder.exists() {
        fs::DirBuilder::new().mode(0o700).create(folder).and_then(|()| own(folder)).map_err(failed())?;
    }
    // Made aside and moved into place, so that an old pair is whole until the new one is.
    let aside = tempfile::Builder::new().prefix(".fleetplay-").tempdir_in(folder).map_err(failed())?;
    let fresh = text(&aside.path().join("key"));
    let default_comment = format!("ansible-generated on {}", host_name());
    // Without a terminal, ssh-keygen reads the passphrase from its input, twice.
    let passphrase = format!("{0}\n{0}\n", args.text("ssh_key_passphrase"));
    Tool::new(context, "ssh-keygen")?
        .args(["-q", "-t", args.text("ssh_key_type"), "-f", &fresh])
        .args(["-C", args.str("ssh_key_comment").unwrap_or(&default_comment)])
        .option("-b", args.int("ssh_key_bits").filter(|bits| *bits > 0))
        .env("SSH_ASKPASS_REQUIRE", "never")
        .input(passphrase)
        .run()?;
    for suffix in ["", ".pub"] {
        let made = format!("{fresh}{suffix}");
        own(Path::new(&made)).and_then(|()| fs::rename(&made, format!("{}{suffix}", text(file)))).map_err(failed())?;
    }
    Ok(())
}
