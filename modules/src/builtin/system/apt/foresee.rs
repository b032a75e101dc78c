//! The packages that a plan's tasks would install and remove.

use fleetplay_wire::Step;

use crate::forecast;

/// Notes the lines of `apt-get --simulate`, such as `Inst name [old] (new source [architecture])`.
pub fn simulation(stdout: &str) {
    let mut any = false;
    for line in stdout.lines() {
        let mut words = line.split(' ');
        let (Some(verb @ ("Inst" | "Remv" | "Purg")), Some(name)) = (words.next(), words.next()) else { continue };
        let version = words.find_map(|word| word.strip_prefix('(')).filter(|_| verb == "Inst").map(String::from);
        let name = name.split(':').next().unwrap_or_default().into();
        forecast::note(Step::Package { name, version, is_purged: verb == "Purg" });
        any = true;
    }
    if any {
        forecast::files::blur("/var/lib/dpkg/status");
    }
}

/// apt-get knows nothing of the earlier tasks, so it passes over the removal of what they install.
pub fn removal(name: &str, is_purged: bool) {
    forecast::note(Step::Package { name: name.into(), version: None, is_purged });
}

/// dpkg's status, as the packages of earlier tasks would leave it.
pub fn status(text: String) -> String {
    let changes = forecast::gather(|step| match step {
        Step::Package { name, version, is_purged } => Some((name.clone(), version.clone(), *is_purged)),
        _ => None,
    });
    if changes.is_empty() {
        return text;
    }
    let mut paragraphs: Vec<_> = text.split("\n\n").map(String::from).collect();
    for (name, version, is_purged) in changes {
        let heading = format!("Package: {name}\n");
        let old = paragraphs.extract_if(.., |paragraph| paragraph.starts_with(&heading)).last().unwrap_or_default();
        let state = match version {
            Some(version) => format!("install ok installed\nVersion: {version}"),
            None if !is_purged && old.contains("\nConffiles:") => "deinstall ok config-files".into(),
            None => continue,
        };
        // The first of two fields of a name counts.
        let rest = if old.is_empty() { "Architecture: all" } else { old.trim_end() };
        paragraphs.push(format!("{heading}Status: {state}\n{rest}"));
    }
    paragraphs.join("\n\n")
}

/// For a result that depends on what apt has on offer.
pub fn doubt_offers(renews_itself: bool) {
    if renews_itself {
        forecast::doubt("what `update_cache` finds");
    }
    forecast::doubt_after(|step| *step == Step::PackageLists, "renews the package lists");
}

/// For a result that depends on what else is installed.
pub fn doubt_installed() {
    forecast::doubt_after(|step| *step == Step::UnknownPackages, "installs packages that cannot be listed");
}
