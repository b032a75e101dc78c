//! Debian packages. While dpkg's status shows all to be as asked, no program is started.

pub(crate) mod cache;
mod deb;
pub(crate) mod dpkg;
pub(crate) mod foresee;
mod policy;
mod wanted;

use std::cell::LazyCell;

use fleetplay_pycompat::fnmatch;
use fleetplay_wire::Step;
use serde_json::json;

use self::dpkg::Status;
use self::wanted::{Version, Wanted};
use super::package_lock::{Lock, Locks};
use super::tool::{self, Tool};
use crate::forecast;
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Output, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.apt"],
    summary: "Installs, upgrades and removes Debian packages.",
    params: &[
        &[
            Param::new("name", ParamType::Strings).aliases(&["package", "pkg"]),
            Param::new("state", ParamType::Str).default("present").choices(&[
                "absent",
                "build-dep",
                "fixed",
                "latest",
                "present",
            ]),
            Param::new("deb", ParamType::Path),
            Param::new("upgrade", ParamType::Str).default("no").choices(&["dist", "full", "no", "safe", "yes"]),
            Param::new("update_cache", ParamType::Bool).aliases(&["update-cache"]),
            Param::new("cache_valid_time", ParamType::Int).default("0"),
            Param::new("purge", ParamType::Bool).default("no"),
            Param::new("default_release", ParamType::Str).aliases(&["default-release"]),
            Param::new("install_recommends", ParamType::Bool).aliases(&["install-recommends"]),
            Param::new("force", ParamType::Bool).default("no"),
            Param::new("dpkg_options", ParamType::Str).default("force-confdef,force-confold"),
            Param::new("autoremove", ParamType::Bool).default("no"),
            Param::new("autoclean", ParamType::Bool).default("no"),
            Param::new("clean", ParamType::Bool).default("no"),
            Param::new("fail_on_autoremove", ParamType::Bool).default("no"),
            Param::new("policy_rc_d", ParamType::Int),
            Param::new("only_upgrade", ParamType::Bool).default("no"),
            Param::new("force_apt_get", ParamType::Bool).default("no"),
            Param::new("allow_unauthenticated", ParamType::Bool).default("no").aliases(&["allow-unauthenticated"]),
            Param::new("allow_downgrade", ParamType::Bool).default("no").aliases(&[
                "allow-downgrade",
                "allow_downgrades",
                "allow-downgrades",
            ]),
            Param::new("allow_change_held_packages", ParamType::Bool).default("no"),
            Param::new("lock_timeout", ParamType::Int).default("60"),
            Param::new("auto_install_module_deps", ParamType::Bool).default("yes"),
        ],
        cache::RETRY_PARAMS,
    ],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.is_transaction().installs_packages().is_open_ended().foresees(),
};

const LOST_RACE: &[&str] = &["Could not get lock", "locked by another process"];
pub(super) const LOCKS: Locks = Locks {
    owner: "apt",
    all: &[
        Lock::Record("/var/lib/dpkg/lock-frontend"),
        Lock::Record("/var/lib/dpkg/lock"),
        Lock::Record("/var/cache/apt/archives/lock"),
    ],
    lost_race: LOST_RACE,
};

/// Or apt would take an unknown name with a dot in it for a regular expression.
const EXACT_NAMES: [&str; 2] = ["-o", "APT::Cmd::Pattern-Only=true"];

/// Even a simulation would write the planner's log.
const SIMULATE: [&str; 3] = ["--simulate", "-o", "Dir::Log::Planner="];

/// Boolean arguments, and their flags for apt-get.
const FLAGS: &[(&str, &str)] = &[
    ("force", "--force-yes"),
    ("autoremove", "--auto-remove"),
    ("allow_unauthenticated", "--allow-unauthenticated"),
    ("allow_downgrade", "--allow-downgrades"),
    ("allow_change_held_packages", "--allow-change-held-packages"),
    ("fail_on_autoremove", "--no-remove"),
    ("only_upgrade", "--only-upgrade"),
    ("purge", "--purge"),
];

fn release(args: &Args) -> Option<&str> {
    args.str("default_release").filter(|release| !release.is_empty())
}

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let (state, upgrade) = (args.text("state"), args.text("upgrade"));
    let names = args.names("name");
    let targets = [args.has("deb"), args.has("name"), upgrade != "no"];
    if targets.iter().filter(|given| **given).count() > 1 {
        return Err(Failure::new("parameters are mutually exclusive: deb|package|upgrade"));
    }
    let has_target = args.has("deb") || !names.is_empty() || upgrade != "no";
    if args.flag("clean") {
        let tool = Tool::new(context, "apt-get")?.flag("--simulate", context.check_mode).arg("clean");
        let output = LOCKS.run(context, args, || tool.ask())?;
        if output.rc != 0 {
            return Err(tool::failure(format!("apt-get clean failed: {}", output.stderr), &output));
        }
        if !has_target {
            warn_of_unused(context, args, "clean", &["update_cache", "autoclean", "autoremove"]);
            let outcome = tool::with_output(Outcome::new(true), &output);
            return Ok(outcome.with("msg", output.stdout.as_str()).with("diff", json!({})));
        }
    }
    let updated = cache::freshen(context, args)?;
    names.iter().for_each(|name| forecast::doubt_if_named(name));
    if updated {
        forecast::note(Step::PackageLists);
    }
    if updated && !has_target || state == "latest" || upgrade != "no" {
        foresee::doubt_offers(updated);
    }
    if args.flag("autoremove") && !has_target {
        forecast::doubt_after(|step| matches!(step, Step::Package { .. }), "changes what is installed");
    }
    let outcome = match (args.str("deb"), state) {
        _ if upgrade != "no" => return upgrade_all(context, args, upgrade),
        (Some(files), "present") => return deb::install(context, args, files),
        (Some(_), _) => return Err(Failure::new("deb only supports state=present")),
        (None, "latest") if names == ["*"] => return upgrade_all(context, args, "safe"),
        (None, "latest") if names.contains(&"*") => {
            return Err(Failure::new("unable to install additional packages when upgrading all installed packages"));
        }
        _ if !has_target && cache::is_wanted(args) => {
            warn_of_unused(context, args, "update_cache", &["autoclean", "autoremove"]);
            Outcome::new(updated)
        }
        _ if !has_target && args.flag("autoclean") => return tidy(context, args, "autoclean", "Del "),
        _ if !has_target && args.flag("autoremove") => return tidy(context, args, "autoremove", "will be REMOVED"),
        (None, "absent") => return remove(context, args, &names),
        _ if !has_target => {
            if state == "fixed" {
                context.warn("state=fixed repairs only while it installs a package, and the task names none");
            }
            Outcome::new(updated)
        }
        (None, _) => install(context, args, &names)
            .inspect_err(|_| foresee::doubt_offers(updated))
            .map_err(|failure| failure.with("cache_updated", updated).with("cache_update_time", cache::updated_at()))?,
    };
    Ok(outcome.with("cache_updated", updated).with("cache_update_time", cache::updated_at()))
}

/// Without packages, Ansible's module does one chore and ends.
fn warn_of_unused(context: &Context, args: &Args, done: &str, others: &[&str]) {
    for other in others.iter().filter(|other| args.flag(other)) {
        context.warn(format!(
            "`{other}` does nothing beside `{done}` in a task without packages: give it a task of its own"
        ));
    }
}

fn dpkg_options(args: &Args) -> impl Iterator<Item = String> {
    let options = args.text("dpkg_options").split(',').map(str::trim);
    options.filter(|option| !option.is_empty()).map(|option| format!("--{option}"))
}

fn unattended<'a>(context: &'a Context, program: &str) -> Result<Tool<'a>> {
    Ok(Tool::new(context, program)?.env("DEBIAN_FRONTEND", "noninteractive").env("DEBIAN_PRIORITY", "critical"))
}

fn frontend<'a>(context: &'a Context, args: &Args, program: &str) -> Result<Tool<'a>> {
    let options = dpkg_options(args).flat_map(|option| ["-o".into(), format!("Dpkg::Options::={option}")]);
    let tool = unattended(context, program)?.arg("-y").args(options);
    Ok(tool.option("-t", release(args)).args(SIMULATE.iter().filter(|_| context.check_mode)).transaction())
}

/// With the flags for those of the arguments `heeded` that are set.
fn apt_get<'a>(context: &'a Context, args: &Args, heeded: &[&str]) -> Result<Tool<'a>> {
    let flags = FLAGS.iter().filter(|(name, _)| heeded.contains(name) && args.flag(name)).map(|(_, flag)| flag);
    Ok(frontend(context, args, "apt-get")?.args(EXACT_NAMES).args(flags))
}

/// Runs a transaction, under the task's `policy_rc_d`.
fn transact(context: &Context, args: &Args, tool: &Tool) -> Result<Output> {
    let exit_code = if context.check_mode { None } else { args.int("policy_rc_d") };
    let output = LOCKS.run(context, args, || {
        // Not while the lock is another's, whose packages would be ruled by it.
        let _policy = exit_code.map(|exit_code| policy::Policy::impose(&mut context.clone(), exit_code)).transpose()?;
        tool.ask()
    })?;
    if output.rc == 0 {
        foresee::simulation(&output.stdout);
        return Ok(output);
    }
    let after = |start: &str| output.stderr.lines().find_map(|line| line.strip_prefix(start));
    if let Some(name) = after("E: Unable to locate package ") {
        return Err(wanted::unavailable(name));
    }
    if let Some([version, _, name, ..]) =
        after("E: Version '").map(|rest| rest.split('\'').collect::<Vec<_>>()).as_deref()
    {
        return Err(Failure::new(format!("no available installation candidate for {name}={version}")));
    }
    Err(tool::failure(format!("'{}' failed: {}", tool.line(), output.stderr), &output))
}

fn report(context: &Context, output: &Output) -> Outcome {
    let is_summary = |line: &&str| line.contains(" newly installed, ");
    let summary = output.stdout.lines().find(is_summary).unwrap_or_default();
    // The counts are of upgrades, installations, downgrades and removals, and last of what is left alone.
    let counts = summary.rsplit_once(" and ").unwrap_or_default().0;
    let repaired = output.stdout.contains(" not fully installed or removed.");
    let changed = repaired || counts.contains(|c: char| c.is_ascii_digit() && c != '0');
    let mut diff = json!({});
    if context.diff && changed {
        let is_preamble = |line: &&str| line.starts_with("Reading ") || line.starts_with("Building ");
        let listing = output.stdout.lines().skip_while(is_preamble).take_while(|line| !is_summary(line));
        diff["prepared"] = listing.chain([summary]).collect::<Vec<_>>().join("\n").into();
    }
    tool::with_output(Outcome::new(changed), output).with("diff", diff)
}

/// Parses the names, and replaces those with wildcards by what they match.
fn resolve(context: &Context, names: &[&str], status: &Status, among_installed: bool) -> Result<Vec<Wanted>> {
    let installed = LazyCell::new(|| status.all().map(|package| package.name().to_owned()).collect::<Vec<_>>());
    let known = LazyCell::new(|| cache::all_names(context));
    let mut all = Vec::new();
    for name in names {
        let wanted = Wanted::parse(name)?;
        if !fnmatch::has_wildcard(&wanted.name) {
            all.push(wanted);
            continue;
        }
        let mut matching = if among_installed { wanted.expand(&installed) } else { Vec::new() };
        if matching.is_empty() {
            matching = wanted.expand(known.as_ref().map_err(Failure::clone)?);
        }
        if matching.is_empty() {
            return Err(Failure::not_found(format!("No package(s) matching '{}' available", wanted.name)));
        }
        all.extend(matching);
    }
    Ok(all)
}

/// The words for `apt-get install`. It is given only names that apt knows, since it reads more into others:
/// `name-` removes, and `name/release` chooses a source.
fn missing(context: &Context, args: &Args, wanted: &[Wanted], status: &Status) -> Result<Vec<String>> {
    let unsure: Vec<_> =
        wanted.iter().filter(|one| args.text("state") == "latest" || !one.is_installed(status)).collect();
    let offers = cache::offers(context, args, &unsure.iter().map(|one| one.name.as_str()).collect::<Vec<_>>())?;
    let mut missing = Vec::new();
    for one in unsure {
        let offer = offers.get(&one.name).or_else(|| offers.get(one.name.split(':').next()?));
        let offer = offer.ok_or_else(|| wanted::unavailable(&one.name))?;
        let provider = if offer.versions.is_empty() { cache::only_provider(context, args, &one.name)? } else { None };
        // A version is the provider's only if that is installed with it.
        let stands_in = |name: &String| {
            matches!(one.version, Version::Any) || Wanted { name: name.clone(), ..one.clone() }.is_installed(status)
        };
        match provider.filter(stands_in) {
            Some(name) => missing.extend(self::missing(context, args, &[Wanted { name, ..one.clone() }], status)?),
            None => missing.extend(one.to_install(status, offer, args.flag("only_upgrade"))?),
        }
    }
    Ok(missing)
}

fn install(context: &Context, args: &Args, names: &[&str]) -> Result<Outcome> {
    let (state, status) = (args.text("state"), Status::read()?);
    let wanted = resolve(context, names, &status, false)?;
    let missing = match state {
        "build-dep" => names.iter().map(|name| (*name).to_owned()).collect(),
        _ => missing(context, args, &wanted, &status)?,
    };
    let mut outcome = Outcome::unchanged();
    if !missing.is_empty() {
        let heeded: Vec<_> = FLAGS.iter().map(|(name, _)| *name).filter(|name| *name != "purge").collect();
        let recommends = args.bool("install_recommends").map(|wanted| format!("APT::Install-Recommends={wanted}"));
        let tool = apt_get(context, args, &heeded)?
            .option("-o", recommends)
            .flag("--fix-broken", state == "fixed")
            .arg(if state == "build-dep" { state } else { "install" })
            .args(&missing);
        outcome = report(context, &transact(context, args, &tool)?);
        foresee::doubt_installed();
        let is_removed =
            |step: &Step| matches!(step, Step::Package { name, version: None, .. } if missing.contains(name));
        forecast::doubt_after(is_removed, "removes it first");
    }
    // What a task asks for by name must survive a later autoremove.
    let automatic = dpkg::automatic(wanted.iter().map(|one| one.name.as_str()));
    if !automatic.is_empty() && !context.check_mode && state != "build-dep" {
        Tool::new(context, "apt-mark")?.arg("manual").args(automatic).run()?;
    }
    Ok(outcome)
}

fn remove(context: &Context, args: &Args, names: &[&str]) -> Result<Outcome> {
    let (status, purge) = (Status::read()?, args.flag("purge"));
    let mut wanted = resolve(context, names, &status, true)?;
    wanted.retain(|one| one.needs_removing(&status, purge));
    if wanted.is_empty() {
        foresee::doubt_installed();
        return Ok(Outcome::unchanged());
    }
    if let Some(one) = wanted.iter().find(|one| matches!(one.version, Version::AtLeast(_))) {
        return Err(Failure::new(format!("state=absent does not take `>=`: name {} alone, or with `=`", one.name)));
    }
    let tool = apt_get(context, args, &["force", "purge", "autoremove", "allow_change_held_packages"])?;
    let tool = tool.arg("remove").args(wanted.iter().map(|one| &one.name));
    let output = transact(context, args, &tool)?;
    wanted.iter().for_each(|one| foresee::removal(&one.name, purge));
    Ok(report(context, &output).with("changed", true))
}

fn tidy(context: &Context, args: &Args, verb: &str, sign_of_change: &str) -> Result<Outcome> {
    let output = transact(context, args, &apt_get(context, args, &["force", "purge"])?.arg(verb))?;
    Ok(report(context, &output).with("changed", output.stdout.contains(sign_of_change)))
}

fn upgrade_all(context: &Context, args: &Args, kind: &str) -> Result<Outcome> {
    let tool = if kind != "dist" && !args.flag("force_apt_get") && tool::find(context, "aptitude").is_some() {
        frontend(context, args, "aptitude")?
            .flag("--allow-untrusted", args.flag("force") || args.flag("allow_unauthenticated"))
            .arg(if kind == "full" { "full-upgrade" } else { "safe-upgrade" })
    } else {
        let verb: &[&str] =
            if matches!(kind, "dist" | "full") { &["dist-upgrade"] } else { &["upgrade", "--with-new-pkgs"] };
        let heeded = ["force", "autoremove", "fail_on_autoremove", "allow_unauthenticated", "allow_downgrade"];
        apt_get(context, args, &heeded)?.args(verb)
    };
    let output = transact(context, args, &tool)?;
    Ok(report(context, &output).with("msg", output.stdout.as_str()))
}
