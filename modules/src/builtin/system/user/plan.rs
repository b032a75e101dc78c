//! An account as it is, and what about it has to change.

use std::collections::BTreeSet;

use fleetplay_wire::Json;
use serde_json::json;

use crate::accounts::{Group, User};
use crate::builtin::files::diff::Changes;
use crate::builtin::system::read;
use crate::module::{Args, Failure, Result};

pub struct Account {
    pub user: User,
    /// The fields of its entry in the shadow database, if we may read that.
    shadow: Vec<String>,
    /// It is in /etc/passwd and known not to be in /etc/shadow, where setting an expiry will put it.
    lacks_shadow: bool,
}

impl Account {
    pub fn find(name: &str, local: bool) -> Option<Self> {
        let user = if local { User::local().into_iter().find(|user| user.name == name) } else { User::named(name) }?;
        let shadow = user.shadow();
        let lacks_shadow = shadow.is_none() && read::text("/etc/shadow").is_some() && User::local().contains(&user);
        Some(Self { user, shadow: shadow.unwrap_or_default(), lacks_shadow })
    }

    /// Anything longer than the `x` in its place is the hash itself, as with NIS.
    pub fn hash(&self) -> &str {
        match self.shadow.get(1) {
            Some(shadowed) if self.user.password.len() < 2 => shadowed,
            _ => &self.user.password,
        }
    }

    pub fn groups(&self) -> BTreeSet<String> {
        self.user.groups().into_iter().map(|group| group.name).collect()
    }

    pub fn value(&self, setting: Setting) -> String {
        let days =
            |field: usize| self.shadow.get(field).filter(|days| !days.is_empty()).cloned().unwrap_or("-1".into());
        match setting {
            Setting::Uid => self.user.uid.to_string(),
            Setting::Gid => self.user.gid.to_string(),
            Setting::Comment => self.user.comment.clone(),
            Setting::Home => self.user.home.clone(),
            Setting::Shell => self.user.shell.clone(),
            Setting::MinimumAge => days(3),
            Setting::MaximumAge => days(4),
            Setting::Warning => days(5),
            Setting::Inactive => days(6),
            Setting::Expiry if self.lacks_shadow => String::new(),
            Setting::Expiry => days(7),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    Uid,
    Gid,
    Comment,
    Home,
    Shell,
    MinimumAge,
    MaximumAge,
    Warning,
    Inactive,
    /// In days since 1970.
    Expiry,
}

const ARGUMENTS: [(Setting, &str); 10] = [
    (Setting::Uid, "uid"),
    (Setting::Gid, "group"),
    (Setting::Comment, "comment"),
    (Setting::Home, "home"),
    (Setting::Shell, "shell"),
    (Setting::MinimumAge, "password_expire_min"),
    (Setting::MaximumAge, "password_expire_max"),
    (Setting::Warning, "password_expire_warn"),
    (Setting::Inactive, "password_expire_account_disable"),
    (Setting::Expiry, "expires"),
];

/// Only what differs from the account as it is.
#[derive(Default)]
pub struct Plan {
    settings: Vec<(Setting, &'static str, String)>,
    /// All the supplementary groups that the user is to be in.
    pub groups: Option<BTreeSet<String>>,
    /// With the `!` of a lock, if it is to have one.
    pub hash: Option<String>,
    pub lock: Option<bool>,
}

impl Plan {
    pub fn new(args: &Args, found: Option<&Account>) -> Result<Self> {
        Self::decide(args, found, &|name| {
            let group = name.parse().ok().and_then(Group::with_id).or_else(|| Group::named(name));
            let group = group.ok_or_else(|| Failure::not_found(format!("Group {name} does not exist")))?;
            Ok((group.name, group.gid.to_string()))
        })
    }

    /// For a new user, taking the groups on trust.
    pub fn preview(args: &Args) -> Self {
        Self::decide(args, None, &|name| Ok((name.into(), name.into()))).unwrap_or_default()
    }

    /// `group` gives a group's name and id from either.
    fn decide(args: &Args, found: Option<&Account>, group: &dyn Fn(&str) -> Result<(String, String)>) -> Result<Self> {
        let mut plan = Self::default();
        for (setting, argument) in ARGUMENTS {
            let Some(stated) = args.raw(argument).map(fleetplay_pycompat::to_text) else { continue };
            let wanted = match setting {
                Setting::Gid => group(&stated)?.1,
                Setting::Expiry => (args.float(argument).unwrap_or(-1.0) / 86_400.0).floor().max(-1.0).to_string(),
                _ => stated,
            };
            if found.is_none_or(|account| account.value(setting) != wanted) {
                plan.settings.push((setting, argument, wanted));
            }
        }
        if args.has("groups") {
            let current = found.map(Account::groups).unwrap_or_default();
            let mut wanted = if args.flag("append") { current.clone() } else { BTreeSet::new() };
            let stated = args.strings("groups").into_iter().flat_map(|names| names.split(',')).map(str::trim);
            for name in stated.filter(|name| !name.is_empty()) {
                wanted.insert(group(name)?.0);
            }
            plan.groups = (wanted != current).then_some(wanted);
        }
        let lock = args.bool("password_lock");
        let differs = |hash: &&str| {
            let stale = |account: &Account| account.hash().trim_start_matches('!') != hash.trim_start_matches('!');
            found.is_none_or(|account| args.text("update_password") == "always" && stale(account))
        };
        match args.str("password").filter(differs) {
            Some(hash) => plan.hash = Some(format!("{}{hash}", if lock == Some(true) { "!" } else { "" })),
            None => {
                plan.lock = lock.filter(|lock| found.is_some_and(|account| account.hash().starts_with('!') != *lock))
            }
        }
        Ok(plan)
    }

    /// Takes out what BusyBox's programs cannot do, and gives the names of those arguments.
    pub fn fit_to_busybox(&mut self, args: &Args, found: Option<&Account>) -> Vec<&'static str> {
        let is_beyond = |(setting, ..): &mut (Setting, _, _)| match setting {
            Setting::Inactive | Setting::Expiry => true,
            Setting::MinimumAge | Setting::MaximumAge | Setting::Warning => false,
            _ => found.is_some(),
        };
        let beyond = self.settings.extract_if(.., is_beyond).map(|(_, argument, _)| argument).collect();
        let Some(account) = found else { return beyond };
        if let (Some(wanted), Some(primary)) = (&mut self.groups, Group::with_id(account.user.gid)) {
            let current = account.groups();
            wanted.remove(&primary.name);
            wanted.extend(current.get(&primary.name).cloned());
            self.groups.take_if(|wanted| *wanted == current);
        }
        // There the `!` in front of a hash counts too, unless the task speaks of the lock.
        if !args.has("password_lock") && args.text("update_password") == "always" {
            self.hash = args.str("password").filter(|hash| *hash != account.hash()).map(String::from);
        }
        beyond
    }

    pub fn get(&self, setting: Setting) -> Option<&str> {
        self.settings.iter().find(|(known, ..)| *known == setting).map(|(.., value)| value.as_str())
    }

    pub fn is_empty(&self) -> bool {
        self.settings.is_empty() && self.groups.is_none() && self.hash.is_none() && self.lock.is_none()
    }

    pub fn diff(&self, found: Option<&Account>) -> Json {
        let mut changes = Changes::default();
        if found.is_none() {
            changes.note("state", "absent", "present");
        }
        for (setting, argument, value) in &self.settings {
            changes.note(argument, found.map(|account| account.value(*setting)), value.as_str());
        }
        if let Some(groups) = &self.groups {
            changes.note("groups", json!(found.map(Account::groups)), json!(groups));
        }
        if self.hash.is_some() {
            changes.note("password", found.map(|_| "(the old one)"), "(a new one)");
        }
        if let Some(lock) = self.lock {
            changes.note("password_lock", !lock, lock);
        }
        changes.into_diff()
    }
}
