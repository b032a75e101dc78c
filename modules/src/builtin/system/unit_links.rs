//! The links by which a service is enabled or masked, as far as a plan must know them.

use std::path::{Path, PathBuf};

use fleetplay_wire::{Body, Node, Step};

use super::{read, service};
use crate::forecast::{self, Seen};

/// The keys of `[Install]` that name other units, with the ending of those units' folders of links.
const DEPENDENCIES: [(&str, &str); 3] = [("WantedBy", ".wants"), ("RequiredBy", ".requires"), ("UpheldBy", ".upholds")];
/// Where unit files lie that have not been asked about.
const VENDORS: [&str; 2] = ["/usr/lib/systemd/system", "/lib/systemd/system"];

pub struct UnitLinks {
    /// Where `systemctl` puts them.
    folder: PathBuf,
    name: String,
}

fn holds_links(folder: &Path) -> bool {
    DEPENDENCIES.iter().any(|(_, ending)| folder.to_string_lossy().ends_with(ending))
}

impl UnitLinks {
    pub fn new(scope: Option<&str>, name: &str) -> Self {
        let folder = match scope {
            Some("user") => std::env::home_dir().unwrap_or_default().join(".config/systemd/user"),
            Some("global") => "/etc/systemd/user".into(),
            _ => "/etc/systemd/system".into(),
        };
        let (name, kinds) =
            (name.rsplit('/').next().unwrap_or(name), "service socket timer path target mount automount swap slice");
        let has_kind = name.rsplit_once('.').is_some_and(|(_, kind)| kinds.split(' ').any(|known| known == kind));
        Self { folder, name: if has_kind { name.into() } else { format!("{name}.service") } }
    }

    /// `systemctl` answers by the links that are there now.
    pub fn doubt_if_touched(&self) {
        let is_own = |path: &str| Path::new(path).starts_with(&self.folder) && Path::new(path).ends_with(&self.name);
        let touches = |step: &Step| match step {
            Step::File(path, Node { body: Body::Link(_), .. }) | Step::Removed(path) => is_own(path),
            _ => false,
        };
        forecast::doubt_after(touches, &format!("links or removes {}", self.name));
    }

    /// Leaves open the paths that `verb` may link or unlink. `file` is the unit's, if systemd knows one.
    pub fn foresee(&self, verb: &str, file: Option<&str>) {
        if matches!(verb, "mask" | "unmask") {
            forecast::leave_open(self.folder.join(&self.name));
        } else if matches!(verb, "enable" | "disable") {
            self.foresee_installed(&self.name, file, &mut Vec::new());
            if service::script(&self.name).is_some() {
                foresee_runlevels();
            }
        }
    }

    fn foresee_installed(&self, name: &str, file: Option<&str>, seen: &mut Vec<String>) {
        if seen.iter().any(|known| known == name) {
            return;
        }
        seen.push(name.into());
        let elsewhere = file.map(PathBuf::from).into_iter().chain(VENDORS.map(|folder| Path::new(folder).join(name)));
        let mut places = [self.folder.join(name)].into_iter().chain(elsewhere);
        let text =
            forecast::without_doubt(|| places.find_map(|place| place.seen_read().ok().filter(|text| !text.is_empty())));
        let text = String::from_utf8_lossy(&text.unwrap_or_default()).into_owned();
        let listed = |wanted: &'static str| {
            let lines =
                text.lines().filter_map(|line| line.split_once('=')).filter(move |(key, _)| key.trim() == wanted);
            lines.flat_map(|(_, units)| units.split_whitespace())
        };
        for (key, ending) in DEPENDENCIES {
            for folder in listed(key).map(|unit| self.folder.join(format!("{unit}{ending}"))) {
                forecast::leave_open(if folder.exists() { folder.join(name) } else { folder });
            }
        }
        let folders = read::names(&self.folder).into_iter().map(|entry| self.folder.join(entry));
        let present = folders.filter(|folder| holds_links(folder)).map(|folder| folder.join(name));
        let aliases = listed("Alias").map(|alias| self.folder.join(alias));
        present.filter(|link| link.is_symlink()).chain(aliases).for_each(forecast::leave_open);
        for other in listed("Also") {
            self.foresee_installed(other, None, seen);
        }
    }
}

/// For a script in /etc/init.d.
pub fn foresee_runlevels() {
    for level in "S0123456".chars() {
        forecast::leave_open(format!("/etc/rc{level}.d"));
    }
    forecast::leave_open("/etc/runlevels");
}
