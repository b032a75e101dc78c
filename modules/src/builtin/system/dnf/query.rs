//! Questions to rpm and dnf, and their answers.

use std::cell::LazyCell;
use std::cmp::Ordering;
use std::collections::BTreeSet;

use fleetplay_pycompat::fnmatch;
use fleetplay_wire::Json;
use serde_json::json;

use super::program::Dnf;
use super::version::{self, Package};
use crate::builtin::system::tool::{self, Tool};
use crate::module::{Args, Context, Failure, Result};

const FULL_NAME: &str = "%{NAME}-%|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE}.%{ARCH}\\n";

fn rpm<'a>(context: &'a Context, args: &Args) -> Result<Tool<'a>> {
    Ok(Tool::new(context, "rpm")?.args(["--root", args.text("installroot"), "--query", "--queryformat", FULL_NAME]))
}

pub fn installed(context: &Context, args: &Args) -> Result<BTreeSet<String>> {
    Ok(rpm(context, args)?.arg("--all").run()?.stdout.lines().map(String::from).collect())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Installed,
    Missing,
    /// It has a version, and a later one is installed.
    Surpassed,
    /// A group or a pattern. Only dnf can say what it stands for.
    Open,
}

pub fn is_file(name: &str) -> bool {
    name.ends_with(".rpm") || name.contains("://")
}

/// Each name is a package, a comparison, something that a package provides, or a file.
pub fn standings<'a>(context: &Context, args: &Args, names: &[&'a str]) -> Result<Vec<(&'a str, Standing)>> {
    let all_known =
        |how: &[&str], names: &[&str]| -> Result<_> { Ok(rpm(context, args)?.args(how).args(names).ask()?.rc == 0) };
    let is_open = |name: &str| name.starts_with('@') || fnmatch::has_wildcard(name);
    if names.is_empty() || (!names.iter().any(|name| is_file(name) || is_open(name)) && all_known(&[], names)?) {
        return Ok(names.iter().map(|name| (*name, Standing::Installed)).collect());
    }
    let full_names = LazyCell::new(|| installed(context, args));
    let any_installed = |test: &dyn Fn(Package) -> bool| -> Result<bool> {
        Ok(full_names.as_ref().map_err(Failure::clone)?.iter().filter_map(|name| Package::parse(name)).any(test))
    };
    let of_file = |name: &str| {
        let inside = rpm(context, args)?.args(["--nosignature", "--package", name]).ask()?.stdout;
        let Some(new) = Package::parse(inside.trim()) else { return Ok(Standing::Missing) };
        let version = if new.version.contains(':') { new.version.into() } else { format!("0:{}", new.version) };
        for (order, standing) in [(Ordering::Equal, Standing::Installed), (Ordering::Greater, Standing::Surpassed)] {
            let is_same = |old: Package| {
                old.name == new.name && (old.arch == new.arch || [old.arch, new.arch].contains(&"noarch"))
            };
            if any_installed(&|old| is_same(old) && version::compare(old.version, &version) == order)? {
                return Ok(standing);
            }
        }
        Ok(Standing::Missing)
    };
    let standing = |name: &str| -> Result<_> {
        Ok(if is_file(name) {
            return of_file(name);
        } else if is_open(name) {
            Standing::Open
        } else if name.contains(['<', '>', '=']) {
            // It may also be about something that a package provides.
            if any_installed(&|old| old.satisfies(name))? { Standing::Installed } else { Standing::Open }
        } else if all_known(&[], &[name])? || all_known(&["--whatprovides"], &[name])? {
            Standing::Installed
        } else if any_installed(&|old| old.compare_to_named(name) == Some(Ordering::Greater))? {
            Standing::Surpassed
        } else {
            Standing::Missing
        })
    };
    names.iter().map(|name| Ok((*name, standing(name)?))).collect()
}

/// The packages in the table that dnf prints before a transaction, as lines of `results`.
pub fn announced(output: &str, added: &str, installed: &BTreeSet<String>) -> Vec<String> {
    let mut replaces = false;
    let (mut results, mut cells, mut word) = (Vec::new(), Vec::new(), None);
    for line in output.lines() {
        if !line.starts_with(' ') {
            cells.clear();
            replaces = ["Upgrading", "Updating", "Downgrading"].iter().any(|heading| line.starts_with(heading));
            word = match line.split([' ', ':']).next() {
                _ if !line.ends_with(':') || line.contains("Groups") || line.contains("module profiles") => None,
                Some("Installing" | "Upgrading" | "Updating" | "Downgrading" | "Reinstalling") => Some(added),
                Some("Removing") => Some("Removed"),
                _ => None,
            };
        } else if let Some(word) = word
            && !line.trim().starts_with("replacing")
        {
            // A long row is wrapped.
            cells.extend(line.split_whitespace());
            if let [name, arch, version, _repository, _size, ..] = cells[..] {
                results.push(format!("{word}: {name}-{}.{arch}", version.trim_start_matches("0:")));
                let is_replaced =
                    |old: &&String| replaces && old.rsplitn(3, '-').nth(2) == Some(name) && old.ends_with(arch);
                results.extend(installed.iter().filter(is_replaced).map(|old| format!("Removed: {old}")));
                cells.clear();
            }
        }
    }
    results
}

/// For the argument `list`.
pub fn list(dnf: &Dnf, what: &str) -> Result<Vec<Json>> {
    let ask = |words: &[&str], more: &[String]| {
        let output = dnf.ask(|tool| tool.arg("--quiet").args(words).args(more))?;
        super::succeeded(&output).map(|()| output.stdout)
    };
    if matches!(what, "repos" | "repositories") {
        let table = ask(&["repolist"], &[])?;
        let ids = table.lines().skip(1).filter_map(|line| line.split_whitespace().next());
        return Ok(ids.map(|id| json!({"repoid": id, "state": "enabled"})).collect());
    }
    let queries = match what {
        "installed" | "available" | "upgrades" => vec![vec![format!("--{what}")]],
        "updates" => vec![vec!["--upgrades".into()]],
        name => ["--installed", "--available"]
            .map(|kind| Ok(vec![kind.into(), tool::operand(name)?.into()]))
            .into_iter()
            .collect::<Result<_>>()?,
    };
    let mut packages = Vec::new();
    for query in queries {
        let format = "%{name} %{epoch} %{version} %{release} %{arch} %{repoid}\\n";
        let listing = ask(&["repoquery", "--queryformat", format], &query)?;
        packages.extend(listing.lines().filter_map(describe));
    }
    Ok(packages)
}

fn describe(line: &str) -> Option<Json> {
    let [name, epoch, version, release, arch, repo] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
    let full_name = format!("{epoch}:{name}-{version}-{release}.{arch}");
    Some(json!({
        "name": name,
        "epoch": epoch,
        "version": version,
        "release": release,
        "arch": arch,
        "repo": repo,
        "envra": full_name,
        "nevra": full_name,
        "yumstate": if repo == "@System" { "installed" } else { "available" },
    }))
}
