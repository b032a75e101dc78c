//! Packages from files. apt-get brings what they depend on, but dpkg installs them: apt-get would make room for
//! them by removing others.

use std::path::Path;

use serde_json::json;

use super::dpkg::{self, Package, Status};
use crate::builtin::system::tool::{self, Tool};
use crate::forecast::{self, Seen};
use crate::module::{Args, Context, Failure, Outcome, Output, Result};

struct File {
    path: String,
    control: String,
}

impl File {
    /// Puts it at `place`, since apt-get takes only a full path that ends in .deb for a file.
    fn fetch(context: &Context, source: &str, place: &Path) -> Result<Self> {
        let path = place.to_string_lossy().into_owned();
        if forecast::is_on() && Path::new(source).seen_metadata().is_ok_and(|found| !found.is_real()) {
            forecast::doubt(format!("what is in {source}, which is yet to be written"));
        }
        if source.contains("://") {
            Tool::new(context, "/usr/lib/apt/apt-helper")?.args(["download-file", source, &path]).live().run()?;
        } else {
            let linked = std::fs::canonicalize(source).and_then(|real| std::os::unix::fs::symlink(real, place));
            linked.map_err(Failure::during(format!("Unable to install package: {source}")))?;
        }
        Ok(Self { control: Tool::new(context, "dpkg-deb")?.args(["--field", &path]).run()?.stdout, path })
    }

    fn package(&self) -> Package<'_> {
        Package(&self.control)
    }

    fn is_needed(&self, args: &Args, status: &Status) -> Result<bool> {
        let new = self.package();
        let old =
            status.find(&format!("{}:{}", new.name(), new.field("Architecture"))).filter(|old| old.is_installed());
        match old.map(|old| dpkg::compare_versions(old.version(), new.version())) {
            Some(order) if order.is_gt() && !args.flag("force") && !args.flag("allow_downgrade") => {
                Err(Failure::new("A later version is already installed"))
            }
            order => Ok(order.is_none_or(|order| order.is_ne())),
        }
    }
}

/// What apt-get would do to other packages for the sake of the files.
#[derive(Default)]
struct Effects {
    added: Vec<String>,
    upgraded: Vec<String>,
    removed: Vec<String>,
    simulation: Output,
}

impl Effects {
    fn of(context: &Context, args: &Args, files: &[File]) -> Result<Self> {
        let tool = super::unattended(context, "apt-get")?
            .args(super::SIMULATE)
            .args(["--no-install-recommends", "--ignore-hold", "-o", "APT::Get::AutomaticRemove=false"])
            .args(["-o", "APT::Sandbox::User=root"])
            .option("-t", super::release(args))
            .arg("install")
            .args(files.iter().map(|file| &file.path));
        let simulation = tool.ask()?;
        if simulation.rc != 0 && !args.flag("force") {
            let unmet = simulation.stdout.split_once("unmet dependencies:\n").unwrap_or_default().1;
            return Err(tool::failure(format!("Unable to install package: {unmet}{}", simulation.stderr), &simulation));
        }
        let mut effects = Self::default();
        for line in simulation.stdout.lines() {
            let [verb, name, rest] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { continue };
            match verb {
                _ if files.iter().any(|file| file.package().name() == bare(name)) => {}
                "Inst" if rest.starts_with('[') => effects.upgraded.push(name.into()),
                "Inst" => effects.added.push(name.into()),
                "Remv" | "Purg" => effects.removed.push(name.into()),
                _ => {}
            }
        }
        Ok(Self { simulation, ..effects })
    }
}

fn bare(name: &str) -> &str {
    name.split(':').next().unwrap_or_default()
}

fn named_in(files: &[File], field: &str, name: &str) -> bool {
    files.iter().any(|file| file.package().related(field).any(|related| related == bare(name)))
}

pub fn install(context: &Context, args: &Args, sources: &str) -> Result<Outcome> {
    let folder = tempfile::tempdir().map_err(Failure::during("could not make a temporary folder"))?;
    let status = Status::read()?;
    let mut files = Vec::new();
    for (number, source) in sources.split(',').enumerate() {
        let file = File::fetch(context, source, &folder.path().join(format!("{number}.deb")))?;
        if file.is_needed(args, &status)? {
            files.push(file);
        }
    }
    if files.is_empty() {
        return Ok(tool::with_output(Outcome::unchanged(), &Output::default()).with("diff", ""));
    }

    check_architectures(context, args, &files)?;
    let effects = Effects::of(context, args, &files)?;
    let is_replaced = |name: &&String| {
        let Some(old) = status.find(name).filter(|old| !old.field("Status").starts_with("hold")) else { return false };
        old.related("Provides").chain([old.name()]).any(|name| named_in(&files, "Replaces", name))
    };
    refuse(args, "removed", effects.removed.iter().filter(|name| !is_replaced(name)))?;
    let diff = super::report(context, &effects.simulation).into_fields().remove("diff").unwrap_or(json!({}));
    let output = if context.check_mode {
        super::foresee::simulation(&effects.simulation.stdout);
        effects.simulation
    } else {
        provide_for(context, args, &files, effects)?;
        let tool = super::unattended(context, "dpkg")?.args(super::dpkg_options(args));
        let tool = tool.flag("--force-all", args.flag("force")).arg("-i").args(files.iter().map(|file| &file.path));
        super::transact(context, args, &tool.transaction())?
    };
    Ok(tool::with_output(Outcome::new(true), &output).with("diff", diff))
}

/// apt-get's simulation takes any.
fn check_architectures(context: &Context, args: &Args, files: &[File]) -> Result<()> {
    let ask = |option| Ok::<_, Failure>(Tool::new(context, "dpkg")?.arg(option).run()?.stdout);
    let known = ["all\n".into(), ask("--print-architecture")?, ask("--print-foreign-architectures")?].concat();
    let mut stated = files.iter().map(|file| file.package().field("Architecture"));
    match stated.find(|stated| !known.lines().any(|known| known == *stated)) {
        Some(wrong) if !args.flag("force") => Err(Failure::new(format!("Wrong architecture '{wrong}'"))),
        _ => Ok(()),
    }
}

fn refuse<'a>(args: &Args, fate: &str, names: impl Iterator<Item = &'a String>) -> Result<()> {
    let names: Vec<_> = names.map(|name| format!("'{name}'")).collect();
    if names.is_empty() || args.flag("force") {
        return Ok(());
    }
    Err(Failure::new(format!(
        "Conflicts with the installed package {}, which would have to be {fate}",
        names.join(", ")
    )))
}

/// Installs what the files depend on, and with `install_recommends` what they recommend.
fn provide_for(context: &Context, args: &Args, files: &[File], mut effects: Effects) -> Result<()> {
    let is_direct = |name: &&String| ["Depends", "Pre-Depends"].iter().any(|field| named_in(files, field, name));
    let mut direct: Vec<_> = effects.added.iter().chain(&effects.upgraded).filter(is_direct).cloned().collect();
    if args.flag("install_recommends") {
        let recommended: Vec<_> = files.iter().flat_map(|file| file.package().field("Recommends").split(',')).collect();
        let first_choices = recommended.iter().filter_map(|one| one.trim().split([' ', '(', '|']).next());
        let status = Status::read()?;
        let lacking =
            first_choices.filter(|name| !name.is_empty() && !status.find(name).is_some_and(Package::is_installed));
        let offers = super::cache::offers(context, args, &lacking.collect::<Vec<_>>())?;
        direct.extend(offers.into_iter().filter(|(_, offer)| offer.candidate.is_some()).map(|(name, _)| name));
    }
    if !direct.is_empty() {
        add(context, args, &direct)?;
        effects = Effects::of(context, args, files)?;
    }
    refuse(args, "upgraded", effects.upgraded.iter())?;
    // What is left stands for a virtual package.
    if effects.added.is_empty() { Ok(()) } else { add(context, args, &effects.added) }
}

fn add(context: &Context, args: &Args, names: &[String]) -> Result<()> {
    let tool =
        super::apt_get(context, args, &["allow_unauthenticated", "allow_downgrade", "allow_change_held_packages"])?;
    super::transact(context, args, &tool.args(["--no-remove", "install"]).args(names)).map(drop)
}
