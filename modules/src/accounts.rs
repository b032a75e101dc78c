//! Users and groups, by name or id.
//!
//! A static binary crashes in NSS, so the local files are read first, and `getent` is asked about the rest.

use fleetplay_pycompat::getent;

use crate::forecast;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct User {
    pub name: String,
    /// Usually `x`: the hash is in the shadow file.
    pub password: String,
    pub uid: u32,
    pub gid: u32,
    pub comment: String,
    pub home: String,
    pub shell: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    pub name: String,
    pub gid: u32,
    pub members: Vec<String>,
}

impl User {
    pub fn named(name: &str) -> Option<Self> {
        find("passwd", name, Self::parse, |user| user.name == name)
    }

    pub fn with_id(uid: u32) -> Option<Self> {
        find("passwd", &uid.to_string(), Self::parse, |user| user.uid == uid)
    }

    /// The effective user of this process.
    pub fn current() -> Option<Self> {
        Self::with_id(nix::unistd::geteuid().as_raw())
    }

    /// The users in /etc/passwd.
    pub fn local() -> Vec<Self> {
        read_local("passwd").lines().filter_map(Self::parse).collect()
    }

    /// The groups that list this user as a member. The primary group is among them only if it does so too.
    pub fn groups(&self) -> Vec<Group> {
        let listed = if has_directory("group") { getent("group", None) } else { None };
        let listed = listed.map_or_else(|| read_local("group"), |listed| forecast::accounts::listing("group", listed));
        listed.lines().filter_map(Group::parse).filter(|group| group.members.contains(&self.name)).collect()
    }

    /// The fields of its entry in the shadow database, if there is one and we may read it.
    pub fn shadow(&self) -> Option<Vec<String>> {
        let fields = |line: &str| Some(line.split(':').map(String::from).collect::<Vec<_>>());
        find("shadow", &self.name, fields, |fields| fields[0] == self.name)
    }

    fn parse(line: &str) -> Option<Self> {
        let [name, password, uid, gid, comment, home, shell] = line.splitn(7, ':').collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(Self {
            name: name.into(),
            password: password.into(),
            uid: uid.parse().ok()?,
            gid: gid.parse().ok()?,
            comment: comment.into(),
            home: home.into(),
            shell: shell.into(),
        })
    }
}

impl Group {
    pub fn named(name: &str) -> Option<Self> {
        find("group", name, Self::parse, |group| group.name == name)
    }

    pub fn with_id(gid: u32) -> Option<Self> {
        find("group", &gid.to_string(), Self::parse, |group| group.gid == gid)
    }

    /// Tells a plan that the group would be so.
    pub fn foresee(&self) {
        let line = format!("{}:x:{}:{}", self.name, self.gid, self.members.join(","));
        forecast::accounts::put("group", &self.name, Some(line));
    }

    /// The groups in /etc/group.
    pub fn local() -> Vec<Self> {
        read_local("group").lines().filter_map(Self::parse).collect()
    }

    fn parse(line: &str) -> Option<Self> {
        let [name, _, gid, members] = line.splitn(4, ':').collect::<Vec<_>>()[..] else { return None };
        let members = members.split(',').filter(|member| !member.is_empty()).map(String::from).collect();
        Some(Self { name: name.into(), gid: gid.parse().ok()?, members })
    }
}

fn find<T>(database: &str, key: &str, parse: fn(&str) -> Option<T>, wanted: impl Fn(&T) -> bool) -> Option<T> {
    let search = |text: String| text.lines().filter(|line| !line.starts_with('#')).filter_map(parse).find(&wanted);
    search(read_local(database)).or_else(|| {
        // A directory may answer under another spelling (`Alice` as `alice@corp`), but a number is never a name.
        let is_current =
            |answer: &String| !forecast::accounts::is_outdated(database, answer.split(':').next().unwrap_or_default());
        let answer = getent(database, Some(key)).filter(is_current)?;
        if key.parse::<u32>().is_ok() { search(answer) } else { answer.lines().find_map(parse) }
    })
}

fn read_local(database: &str) -> String {
    let stored = std::fs::read(format!("/etc/{database}")).unwrap_or_default();
    forecast::accounts::listing(database, String::from_utf8_lossy(&stored).into_owned())
}

/// Whether listing `database` can give members that the local file lacks.
fn has_directory(database: &str) -> bool {
    let switch = std::fs::read_to_string("/etc/nsswitch.conf").unwrap_or_default();
    let sources = switch.lines().find_map(|line| line.trim().strip_prefix(database)?.strip_prefix(':'));
    let mut sources = sources.unwrap_or_default().split_whitespace().take_while(|word| !word.starts_with('#'));
    sources.any(|source| !matches!(source, "files" | "systemd") && !source.starts_with('['))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn root_is_found_by_name_and_by_id() {
        assert_eq!(User::named("root").map(|user| user.uid), Some(0));
        assert_eq!(User::with_id(0).map(|user| user.name).as_deref(), Some("root"));
        assert_eq!(Group::with_id(0), Group::named("root"));
    }

    #[test]
    fn a_number_is_not_a_name() {
        assert_eq!(User::named("0"), None);
        assert_eq!(Group::named("0"), None);
    }

    #[test]
    fn broken_and_nis_lines_are_skipped() {
        assert_eq!(User::parse("+::::::"), None);
        assert_eq!(User::parse("short:x:1"), None);
        assert_eq!(Group::parse("ops:x:7:").map(|group| group.members), Some(vec![]));
    }
}
