//! Mode, owner, group, SELinux label and inode flags: the arguments that every module that makes a file shares.

pub mod flags;
pub mod label;
pub mod mode;

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use fleetplay_wire::{Id, Node};
pub use mode::Mode;

use super::diff::Changes;
use crate::accounts::{Group, User};
use crate::forecast::{self, Metadata, Seen};
use crate::module::{Args, Context, Failure, Outcome, Param, ParamType, Result, Syntax};

pub const PARAMS: &[Param] = &[
    Param::new("mode", ParamType::Raw).syntax(Syntax::FileMode),
    Param::new("owner", ParamType::Str),
    Param::new("group", ParamType::Str),
    Param::new("seuser", ParamType::Str),
    Param::new("serole", ParamType::Str),
    Param::new("setype", ParamType::Str),
    Param::new("selevel", ParamType::Str),
    Param::new("attributes", ParamType::Str).aliases(&["attr"]),
    Param::new("unsafe_writes", ParamType::Bool),
];

/// What a task asks of a file. The default asks nothing.
#[derive(Clone, Debug, Default)]
pub struct Attributes {
    pub mode: Option<Mode>,
    pub owner: Option<Account>,
    pub group: Option<Account>,
    label: label::Request,
    flags: Option<flags::Request>,
    /// A file that cannot be replaced atomically may be overwritten in place.
    pub unsafe_writes: bool,
}

#[derive(Clone, Debug)]
pub struct Account {
    name: String,
    /// `None` if the host has no such account, which matters only once a file is to be given to it.
    pub id: Option<u32>,
}

impl Account {
    pub fn with_id(id: u32) -> Self {
        Self { name: id.to_string(), id: Some(id) }
    }

    fn find(name: Option<&str>, look_up: impl Fn(&str) -> Option<u32>) -> Option<Self> {
        name.map(|name| Self { name: name.into(), id: name.trim().parse().ok().or_else(|| look_up(name)) })
    }
}

impl Attributes {
    pub fn from_args(args: &Args) -> Result<Self> {
        Ok(Self { mode: parse_mode(args, "mode")?, ..Self::without_mode(args)? })
    }

    /// For a module that gives `mode` a meaning of its own.
    pub fn without_mode(args: &Args) -> Result<Self> {
        let by_environment = || fleetplay_pycompat::parse_bool(&std::env::var("ANSIBLE_UNSAFE_WRITES").ok()?);
        let flags = args.str("attributes").filter(|text| !text.is_empty()).map(flags::Request::parse);
        Ok(Self {
            mode: None,
            owner: Account::find(args.str("owner"), |name| Some(User::named(name)?.uid)),
            group: Account::find(args.str("group"), |name| Some(Group::named(name)?.gid)),
            label: ["seuser", "serole", "setype", "selevel"].map(|part| args.str(part).map(String::from)),
            flags: flags.transpose().map_err(Failure::new)?,
            unsafe_writes: args.bool("unsafe_writes").or_else(by_environment).unwrap_or(false),
        })
    }

    pub fn is_empty(&self) -> bool {
        let no_account = self.owner.is_none() && self.group.is_none();
        no_account && self.mode.is_none() && self.flags.is_none() && self.label.iter().all(Option::is_none)
    }

    pub fn with_mode(&self, mode: Option<Mode>) -> Self {
        Self { mode, ..self.clone() }
    }

    /// With the label that SELinux's policy gives to the path.
    pub fn with_default_label(&self) -> Self {
        Self { label: std::array::from_fn(|_| Some("_default".into())), ..self.clone() }
    }

    /// Brings `path` itself, never a link's target, into line, and says whether it was out of line.
    /// Check mode changes nothing, and takes a missing file for one that the real run would have made.
    pub fn apply(&self, context: &Context, path: &Path) -> Result<bool> {
        self.apply_noting(context, path, &mut Changes::default())
    }

    pub fn apply_noting(&self, context: &Context, path: &Path, changes: &mut Changes) -> Result<bool> {
        let found = match path.seen_symlink_metadata() {
            Err(_) if context.check_mode => return self.check_accounts(context, path).map(|()| true),
            found => found.map_err(Failure::during(path.display()))?,
        };
        let before = changes.count();
        self.apply_label(context, path, path, changes)?;
        self.apply_access(context, path, &found, changes)?;
        self.apply_flags(context, path, changes)?;
        Ok(changes.count() > before)
    }

    /// For a file that is about to be renamed to `dest`. Flags must wait, since some forbid the rename.
    pub(super) fn apply_staged(&self, context: &Context, staged: &Path, dest: &Path) -> Result<()> {
        let found = staged.seen_symlink_metadata().map_err(Failure::during(staged.display()))?;
        self.apply_label(context, staged, dest, &mut Changes::default())?;
        self.apply_access(context, staged, &found, &mut Changes::default())
    }

    /// Check mode only warns of an unknown account, since an earlier task may be the one to add it.
    pub fn check_accounts(&self, context: &Context, path: &Path) -> Result<()> {
        for (account, command, kind, number) in
            [(&self.owner, "chown", "user", "uid"), (&self.group, "chgrp", "group", "gid")]
        {
            let Some(Account { name, id }) = account else { continue };
            let unlisted = |id| if kind == "user" { User::with_id(id).is_none() } else { Group::with_id(id).is_none() };
            let account = match id {
                None if !context.check_mode || forecast::is_exact() => {
                    let message = format!("{command} failed: failed to look up {kind} {name}");
                    return Err(Failure::not_found(message).with("path", text(path)));
                }
                None => format!("{kind} {name}"),
                Some(id) if context.check_mode && name.parse() == Ok(*id) && unlisted(*id) => {
                    format!("{kind} with {number} {id}")
                }
                Some(_) => continue,
            };
            let warning = format!("failed to look up {account}. Create {kind} up to this point in real play");
            if !context.warnings().contains(&warning) {
                context.warn(warning);
            }
        }
        Ok(())
    }

    /// Notes how owner, group and mode differ from those found, or from those of a new file. Gives the mode to have.
    pub fn compare(&self, found: Option<&Metadata>, changes: &mut Changes) -> Option<u32> {
        let fresh = || (nix::unistd::geteuid().as_raw(), nix::unistd::getegid().as_raw(), 0o666 & !mode::umask());
        let uid = self.owner.as_ref().map(|owner| (owner, found.map_or_else(|| fresh().0, Metadata::uid)));
        let gid = self.group.as_ref().map(|group| (group, found.map_or_else(|| fresh().1, Metadata::gid)));
        for (field, stated) in [("owner", uid), ("group", gid)] {
            match stated {
                Some((Account { id: Some(id), .. }, current)) if *id != current => changes.note(field, current, *id),
                Some((Account { id: None, name }, current)) => changes.note(field, current, name.as_str()),
                _ => {}
            }
        }
        if found.is_some_and(Metadata::is_symlink) {
            return None;
        }
        let (mode, current) = (self.mode.as_ref()?, found.map_or_else(|| fresh().2, Metadata::mode));
        let mode = mode.resolve(current, found.is_some_and(Metadata::is_dir), mode::umask());
        if mode != current {
            changes.note("mode", mode::octal(current), mode::octal(mode));
        }
        Some(mode)
    }

    /// What a plan knows of a file, with these attributes given to it.
    pub fn foresee(&self, node: Node, is_folder: bool) -> Node {
        let id = |account: &Account| account.id.map_or_else(|| Id::Name(account.name.clone()), Id::Number);
        let (owner, group) = (self.owner.as_ref().map(id), self.group.as_ref().map(id));
        let stated = [(&owner, &node.owner), (&group, &node.group)];
        let is_given_away = stated.into_iter().any(|(new, old)| new.as_ref().is_some_and(|new| new != old));
        let mode = match &self.mode {
            Some(Mode::Exact(bits)) => Some(*bits),
            Some(stated) => node.mode.map(|current| stated.resolve(current, is_folder, mode::umask())),
            // `chown` clears setuid, and setgid where the group may run the file.
            None if !is_folder && is_given_away => {
                node.mode.map(|current| current & !if current & 0o010 == 0 { 0o4000 } else { 0o6000 })
            }
            None => node.mode,
        };
        Node { body: node.body, mode, owner: owner.unwrap_or(node.owner), group: group.unwrap_or(node.group) }
    }

    fn apply_access(&self, context: &Context, path: &Path, found: &Metadata, changes: &mut Changes) -> Result<()> {
        self.check_accounts(context, path)?;
        let (before, mode) = (changes.count(), self.compare(Some(found), changes));
        if context.check_mode {
            if let Some(node) = (changes.count() > before).then(|| forecast::files::node_at(path)).flatten() {
                forecast::files::put(path, self.foresee(node, found.is_dir()));
            }
            return Ok(());
        }
        let other_than = |current, account: &Option<Account>| account.as_ref()?.id.filter(|id| *id != current);
        let (uid, gid) = (other_than(found.uid(), &self.owner), other_than(found.gid(), &self.group));
        let current = found.mode();
        let new_owner = uid.is_some() || gid.is_some();
        if new_owner {
            let command = if uid.is_some() { "chown" } else { "chgrp" };
            std::os::unix::fs::lchown(path, uid, gid).map_err(refused(command, path))?;
        }
        // A new owner clears the set-id bits, so a stated mode is then set again.
        if let Some(mode) = mode.filter(|mode| *mode != current || new_owner) {
            std::fs::set_permissions(path, Permissions::from_mode(mode)).map_err(refused("chmod", path))?;
        }
        Ok(())
    }

    fn apply_label(&self, context: &Context, path: &Path, known_as: &Path, changes: &mut Changes) -> Result<()> {
        if self.label.iter().all(Option::is_none) || !label::enabled() || label::is_fixed(path) {
            return Ok(());
        }
        let Some(current) = label::read(path) else { return Ok(()) };
        let wants_default = self.label.iter().flatten().any(|part| part == "_default");
        let default = wants_default.then(|| label::default_for(context, known_as)).flatten();
        let wanted = label::resolve(&self.label, &current, default.as_deref());
        if wanted != current {
            let parts = |label: &str| label.splitn(4, ':').map(String::from).collect::<Vec<_>>();
            changes.note("secontext", parts(&current), parts(&wanted));
            if !context.check_mode {
                label::write(path, &wanted).map_err(refused("setting the SELinux label", known_as))?;
            }
        }
        Ok(())
    }

    pub(super) fn apply_flags(&self, context: &Context, path: &Path, changes: &mut Changes) -> Result<()> {
        let Some(request) = self.flags else { return Ok(()) };
        if path.seen_is_symlink() {
            return Ok(());
        }
        let is_foreseen = path.seen_symlink_metadata().is_ok_and(|found| !found.is_real()) && !path.exists();
        let current = if is_foreseen { 0 } else { flags::read(path).map_err(refused("chattr", path))? };
        let wanted = request.resolve(current);
        if wanted != current {
            changes.note("attributes", flags::letters(current), flags::letters(wanted));
            if !context.check_mode {
                flags::write(path, wanted).map_err(refused("chattr", path))?;
            }
        }
        Ok(())
    }
}

fn refused<'a>(command: &'a str, path: &'a Path) -> impl FnOnce(std::io::Error) -> Failure + 'a {
    move |error| Failure::new(format!("{command} failed: {error}")).with("path", text(path))
}

pub fn parse_mode(args: &Args, name: &str) -> Result<Option<Mode>> {
    let stated = args.raw(name).filter(|mode| *mode != "");
    let details = |mode| format!("bad symbolic permission for mode: {}", fleetplay_pycompat::to_text(mode));
    stated.map(|mode| Mode::parse(mode).map_err(|why| Failure::new(why).with("details", details(mode)))).transpose()
}

/// A path as a result's field.
pub fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// Adds the fields that tell what is at `path` now, if anything is: `owner`, `mode`, `size` and so on.
pub fn describe(outcome: Outcome, path: &Path) -> Outcome {
    forecast::quietly(|| with_description(outcome, path))
}

fn with_description(outcome: Outcome, path: &Path) -> Outcome {
    let Some(found) = path.seen_symlink_metadata().ok().filter(|found| !found.is_symlink() || path.seen_exists())
    else {
        return outcome;
    };
    let mut outcome = outcome
        .with("uid", found.uid())
        .with("gid", found.gid())
        .with("owner", User::with_id(found.uid()).map_or_else(|| found.uid().to_string(), |user| user.name))
        .with("group", Group::with_id(found.gid()).map_or_else(|| found.gid().to_string(), |group| group.name))
        .with("mode", mode::octal(found.mode()))
        .with("state", found.state());
    if let Some(label) = label::enabled().then(|| label::read(path)).flatten() {
        outcome.set("secontext", label);
    }
    outcome.with("size", found.size())
}
