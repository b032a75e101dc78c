//! What the account programs would do, for a plan's later tasks to see.

use std::path::Path;

use fleetplay_wire::{Body, Id, Node};

use super::plan::{Account, Plan, Setting};
use crate::accounts::{Group, User};
use crate::builtin::files::attributes::{Attributes, Mode};
use crate::builtin::files::diff::Changes;
use crate::builtin::files::paths;
use crate::builtin::system::read;
use crate::forecast::{self, Seen, accounts, files};
use crate::module::{Args, Context, Result};

pub fn provide(args: &Args, plan: &Plan, found: Option<&Account>) {
    let name = args.text("name");
    let old = found.map_or_else(|| new_user(args, plan), |account| account.user.clone());
    let stated = |setting, old: &dyn ToString| plan.get(setting).map_or_else(|| old.to_string(), String::from);
    let gid = plan.get(Setting::Gid).and_then(|gid| gid.parse().ok().or_else(|| Some(Group::named(gid)?.gid)));
    let fields = [
        stated(Setting::Uid, &old.uid),
        gid.unwrap_or(old.gid).to_string(),
        stated(Setting::Comment, &old.comment),
        stated(Setting::Home, &old.home),
        stated(Setting::Shell, &old.shell),
    ];
    let hash = plan.hash.as_deref().or(found.map(Account::hash)).unwrap_or("!");
    let hash = match plan.lock {
        Some(true) => format!("!{hash}"),
        Some(false) => hash.trim_start_matches('!').into(),
        None => hash.into(),
    };
    let definitions = read::text("/etc/login.defs").unwrap_or_default();
    let days = [
        (Setting::MinimumAge, "PASS_MIN_DAYS"),
        (Setting::MaximumAge, "PASS_MAX_DAYS"),
        (Setting::Warning, "PASS_WARN_AGE"),
        (Setting::Inactive, "INACTIVE"),
        (Setting::Expiry, "EXPIRE"),
    ];
    let days = days.map(|(setting, key)| {
        let defined = || definitions.lines().find_map(|line| Some(line.strip_prefix(key)?.trim().to_owned()));
        let old = found.map(|account| account.value(setting)).or_else(|| defined().filter(|_| !args.flag("system")));
        stated(setting, &old.unwrap_or_default()).replace("-1", "")
    });
    accounts::put("passwd", name, Some(format!("{name}:x:{}", fields.join(":"))));
    accounts::put("shadow", name, Some(format!("{name}:{hash}::{}:", days.join(":"))));
    if let Some(groups) = &plan.groups {
        set_groups(name, |group| groups.contains(group));
    }
}

/// With the group of its own that it gets unless the task names one.
fn new_user(args: &Args, plan: &Plan) -> User {
    let (name, is_system) = (args.text("name"), args.flag("system"));
    let uids: Vec<_> = User::local().iter().map(|user| user.uid).collect();
    let uid = plan.get(Setting::Uid).and_then(|uid| uid.parse().ok()).unwrap_or(accounts::next_id(&uids, is_system));
    let defaults = read::assignments(&read::text("/etc/default/useradd").unwrap_or_default());
    let default = |key, otherwise: &str| defaults.get(key).map_or(otherwise.to_owned(), String::clone);
    let mut gid = default("GROUP", "").parse().unwrap_or(100);
    if !args.has("group") && Group::named(name).is_none() {
        let gids: Vec<_> = Group::local().iter().map(|group| group.gid).collect();
        gid = if gids.contains(&uid) { accounts::next_id(&gids, is_system) } else { uid };
        Group { name: name.into(), gid, members: Vec::new() }.foresee();
    }
    let (home, shell) = (format!("{}/{name}", default("HOME", "/home")), default("SHELL", "/bin/bash"));
    User { name: name.into(), password: "x".into(), uid, gid, comment: String::new(), home, shell }
}

fn set_groups(name: &str, is_member: impl Fn(&str) -> bool) {
    for mut group in Group::local() {
        let (is, wanted) = (group.members.iter().any(|member| member == name), is_member(&group.name));
        if is != wanted {
            group.members.retain(|member| member != name);
            group.members.extend(wanted.then(|| name.into()));
            group.foresee();
        }
    }
}

pub fn remove(args: &Args, user: &User) {
    accounts::put("passwd", &user.name, None);
    accounts::put("shadow", &user.name, None);
    set_groups(&user.name, |_| false);
    if Group::with_id(user.gid).is_some_and(|group| group.name == user.name && group.members.is_empty()) {
        accounts::put("group", &user.name, None);
    }
    if args.flag("remove") {
        files::remove(user.home.as_ref());
    }
}

pub fn home(context: &Context, home: &Path, skeleton: &Path, user: &User, mode: u32) -> Result<()> {
    paths::make_folders(context, home, &Attributes::default(), &mut Changes::default())?;
    let owned = |node: Node| Node { owner: Id::Number(user.uid), group: Id::Number(user.gid), ..node };
    let folder = files::new_node(home, Body::Folder, mode);
    files::put(home, owned(Attributes::default().with_mode(Some(Mode::Exact(mode))).foresee(folder, true)));
    let mut pending = forecast::quietly(|| paths::entries(skeleton)).unwrap_or_default();
    while let Some(path) = pending.pop() {
        let (Some(node), Ok(name)) = (files::node_at(&path), path.strip_prefix(skeleton)) else { continue };
        let body = match path.seen_read_link() {
            Ok(target) => Body::Link(target.to_string_lossy().into()),
            Err(_) if path.seen_is_dir() => {
                pending.extend(paths::entries(&path).unwrap_or_default());
                Body::Folder
            }
            Err(_) => path.seen_read().map_or(Body::UnknownFile, |content| files::body(&content)),
        };
        // Not shown: every new home has these.
        let copy = home.seen_resolved().join(name).to_string_lossy().into();
        forecast::note(fleetplay_wire::Step::File(copy, owned(Node { body, ..node })));
    }
    Ok(())
}

/// `usermod` moves the home, and gives the files in it to the new ids.
pub fn homes(args: &Args, old: &User, new: &User) {
    let moves = args.flag("move_home") && old.home != new.home;
    if moves {
        forecast::leave_open(&old.home);
    }
    if moves || (old.uid, old.gid) != (new.uid, new.gid) {
        forecast::leave_open(&new.home);
    }
    if old.uid != new.uid {
        forecast::leave_open(format!("/var/mail/{}", new.name));
    }
}

pub fn key(user: &User, private: &Path, public: &Path) {
    if let Some(folder) = private.parent().filter(|folder| !forecast::quietly(|| folder.seen_exists())) {
        let made = files::new_node(folder, Body::Folder, 0o700);
        files::put(folder, Node { owner: Id::Number(user.uid), group: Id::Number(user.gid), ..made });
    }
    forecast::leave_open(private);
    forecast::leave_open(public);
}
