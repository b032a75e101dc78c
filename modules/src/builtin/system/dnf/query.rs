//! Questions to rpm and dnf, and their answers.

use std::collections::BTreeSet;

use fleetplay_wire::Json;
use serde_json::json;

use crate::builtin::system::tool::{self, Tool};
use crate::module::{Args, Context, Result};

const FULL_NAME: &str = "%{NAME}-%|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE}.%{ARCH}\\n";

fn rpm<'a>(context: &'a Context, args: &Args) -> Result<Tool<'a>> {
    Ok(Tool::new(context, "rpm")?.args(["--root", args.text("installroot"), "--query", "--queryformat", FULL_NAME]))
}

pub fn installed(context: &Context, args: &Args) -> Result<BTreeSet<String>> {
    Ok(rpm(context, args)?.arg("--all").run()?.stdout.lines().map(String::from).collect())
}

/// Those of `names` that are installed, then the others. Each is a package, something that one provides, or a file.
pub fn split_installed<'a>(context: &Context, args: &Args, names: &[&'a str]) -> Result<(Vec<&'a str>, Vec<&'a str>)> {
    let all_known =
        |how: &[&str], names: &[&str]| -> Result<_> { Ok(rpm(context, args)?.args(how).args(names).ask()?.rc == 0) };
    let is_file = |name: &&str| name.ends_with(".rpm");
    if names.is_empty() || (!names.iter().any(is_file) && all_known(&[], names)?) {
        return Ok((names.to_vec(), Vec::new()));
    }
    let (mut installed, mut missing) = (Vec::new(), Vec::new());
    for name in names {
        let is_installed = if is_file(name) {
            let inside = rpm(context, args)?.args(["--nosignature", "--package", name]).ask()?;
            inside.rc == 0 && all_known(&[], &[inside.stdout.trim()])?
        } else {
            all_known(&[], &[name])? || all_known(&["--whatprovides"], &[name])?
        };
        if is_installed { &mut installed } else { &mut missing }.push(*name);
    }
    Ok((installed, missing))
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
pub fn list(context: &Context, args: &Args, what: &str) -> Result<Vec<Json>> {
    if matches!(what, "repos" | "repositories") {
        let table = super::dnf(context, args)?.args(["--quiet", "repolist"]).run()?.stdout;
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
        let listing = super::dnf(context, args)?
            .args(["--quiet", "repoquery", "--queryformat", format])
            .args(query)
            .run()?
            .stdout;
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
