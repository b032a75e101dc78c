//! RPM packages, through the host's dnf or yum. While rpm shows all to be as asked, neither is started.

mod query;

use std::collections::BTreeSet;

use fleetplay_pycompat::fnmatch;

use super::package_lock::{Lock, Locks};
use super::tool::{self, Tool};
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Output, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.dnf", "ansible.builtin.dnf5", "ansible.builtin.yum"],
    summary: "Installs, upgrades and removes RPM packages.",
    params: &[&[
        Param::new("name", ParamType::Strings).aliases(&["pkg"]),
        Param::new("state", ParamType::Str).choices(&["absent", "installed", "latest", "present", "removed"]),
        Param::new("list", ParamType::Str),
        Param::new("allow_downgrade", ParamType::Bool).default("no"),
        Param::new("allowerasing", ParamType::Bool).default("no"),
        Param::new("autoremove", ParamType::Bool).default("no"),
        Param::new("best", ParamType::Bool),
        Param::new("nobest", ParamType::Bool),
        Param::new("bugfix", ParamType::Bool).default("no"),
        Param::new("security", ParamType::Bool).default("no"),
        Param::new("cacheonly", ParamType::Bool).default("no"),
        Param::new("conf_file", ParamType::Str),
        Param::new("disable_excludes", ParamType::Str),
        Param::new("disable_gpg_check", ParamType::Bool).default("no"),
        Param::new("disable_plugin", ParamType::Strings),
        Param::new("enable_plugin", ParamType::Strings),
        Param::new("disablerepo", ParamType::Strings),
        Param::new("enablerepo", ParamType::Strings),
        Param::new("download_dir", ParamType::Str),
        Param::new("download_only", ParamType::Bool).default("no"),
        Param::new("exclude", ParamType::Strings),
        Param::new("install_repoquery", ParamType::Bool),
        Param::new("install_weak_deps", ParamType::Bool).default("yes"),
        Param::new("installroot", ParamType::Str).default("/"),
        Param::new("lock_timeout", ParamType::Int).default("30"),
        Param::new("releasever", ParamType::Str),
        Param::new("skip_broken", ParamType::Bool).default("no"),
        Param::new("sslverify", ParamType::Bool).default("yes"),
        Param::new("validate_certs", ParamType::Bool).default("yes"),
        Param::new("update_cache", ParamType::Bool).default("no").aliases(&["expire-cache"]),
        Param::new("update_only", ParamType::Bool).default("no"),
        Param::new("use_backend", ParamType::Str)
            .default("auto")
            .choices(&["auto", "dnf", "dnf4", "dnf5", "yum", "yum4"]),
        Param::new("auto_install_module_deps", ParamType::Bool).default("yes"),
    ]],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.is_transaction().installs_packages().is_open_ended(),
};

const LOCKS: Locks = Locks {
    owner: "dnf",
    all: &[
        Lock::PidFile("/var/lib/dnf/rpmdb_lock.pid"),
        Lock::PidFile("/var/cache/dnf/metadata_lock.pid"),
        Lock::PidFile("/var/cache/dnf/download_lock.pid"),
        Lock::PidFile("/var/run/yum.pid"),
    ],
    lost_race: "already locked by",
};

/// Arguments, and the options that take their values.
const OPTIONS: &[(&str, &str)] = &[
    ("conf_file", "--config"),
    ("releasever", "--releasever"),
    ("disable_excludes", "--setopt=disable_excludes"),
    ("disable_plugin", "--disableplugin"),
    ("enable_plugin", "--enableplugin"),
    ("disablerepo", "--disablerepo"),
    ("enablerepo", "--enablerepo"),
    ("exclude", "--exclude"),
];

fn dnf<'a>(context: &'a Context, args: &Args) -> Result<Tool<'a>> {
    let programs: &[&str] = if args.text("use_backend") == "dnf5" { &["dnf5"] } else { &["dnf", "dnf5", "yum"] };
    let mut tool =
        Tool::new(context, programs.iter().find(|name| context.which(name).is_some()).unwrap_or(&programs[0]))?;
    for (name, option) in OPTIONS {
        let values =
            args.str(name).into_iter().chain(args.strings(name)).map(str::trim).filter(|value| !value.is_empty());
        let option =
            if *name == "disable_excludes" && context.which("dnf5").is_none() { "--disableexcludes" } else { option };
        tool = tool.args(values.map(|value| format!("{option}={value}")));
    }
    let best = args.bool("best").or(args.bool("nobest").map(|nobest| !nobest));
    Ok(tool
        .arg("--setopt=exit_on_lock=1")
        .arg(format!("--setopt=clean_requirements_on_remove={}", u8::from(args.flag("autoremove"))))
        .args(best.map(|best| format!("--setopt=best={}", u8::from(best))))
        .args(Some(args.text("installroot")).filter(|root| *root != "/").map(|root| format!("--installroot={root}")))
        .flag("--setopt=install_weak_deps=0", !args.flag("install_weak_deps"))
        .flag("--setopt=sslverify=0", !args.flag("sslverify") || !args.flag("validate_certs"))
        .flag("--setopt=metadata_expire=0", args.flag("update_cache"))
        .flag("--setopt=localpkg_gpgcheck=1", !args.flag("disable_gpg_check"))
        .flag("--nogpgcheck", args.flag("disable_gpg_check"))
        .flag("--cacheonly", args.flag("cacheonly")))
}

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    args.at_most_one_of(&["name", "list"])?;
    args.at_most_one_of(&["best", "nobest"])?;
    let done = |message: &str, results: Vec<String>| {
        Outcome::new(!results.is_empty()).with("msg", message).with("results", results).with("rc", 0)
    };
    if let Some(what) = args.str("list") {
        return Ok(Outcome::unchanged().with("msg", "").with("results", query::list(context, args, what)?));
    }
    let names = args
        .strings("name")
        .into_iter()
        .flat_map(|names| names.split(','))
        .map(str::trim)
        .filter(|name| !name.is_empty());
    let names = names.map(tool::operand).collect::<Result<Vec<_>>>()?;
    let steps = plan(context, args, &names)?;
    // Any step renews the cache by itself.
    if steps.is_empty() && args.flag("update_cache") {
        if !context.check_mode {
            let tool = dnf(context, args)?.arg("makecache").live();
            succeeded(LOCKS.run(context, args, || tool.ask())?)?;
        }
        return Ok(done(if names.is_empty() { "Cache updated" } else { "Nothing to do" }, Vec::new()));
    }
    let mut results = Vec::new();
    for (verb, names) in steps {
        results.extend(transact(context, args, verb, &names, context.check_mode)?);
    }
    let message = match (results.is_empty(), context.check_mode) {
        (true, _) => "Nothing to do",
        (false, true) => "Check mode: No changes made, but would have if not in check mode",
        (false, false) => "",
    };
    let diff = serde_json::json!({"prepared": results.join("\n")});
    let shows_diff = context.diff && !results.is_empty();
    Ok(if shows_diff { done(message, results).with("diff", diff) } else { done(message, results) })
}

/// Only dnf can say what a group, a pattern or a comparison stands for.
fn is_open(name: &&str) -> bool {
    name.starts_with('@') || fnmatch::has_wildcard(name) || name.contains(['<', '>', '='])
}

/// dnf's verbs, each with its packages.
fn plan<'a>(context: &Context, args: &Args, names: &[&'a str]) -> Result<Vec<(&'static str, Vec<&'a str>)>> {
    let state = args.str("state").unwrap_or(if args.flag("autoremove") { "absent" } else { "present" });
    let upgrade = if args.flag("security") || args.flag("bugfix") { "upgrade-minimal" } else { "upgrade" };
    if state == "latest" && names == ["*"] {
        return Ok(vec![(upgrade, Vec::new())]);
    }
    let (open, exact): (Vec<&str>, Vec<&str>) = names.iter().copied().partition(is_open);
    let (installed, mut missing) = query::split_installed(context, args, &exact)?;
    let mut steps = match state {
        "absent" | "removed" => vec![("remove", [installed, open].concat())],
        "latest" if args.flag("update_only") => vec![(upgrade, [installed, open].concat())],
        _ => {
            if !args.flag("allow_downgrade") {
                missing = without_downgrades(context, args, missing)?;
            }
            let upgraded = if state == "latest" { [installed, open.clone()].concat() } else { Vec::new() };
            vec![("install", [missing, open].concat()), (upgrade, upgraded)]
        }
    };
    steps.retain(|(_, names)| !names.is_empty());
    if names.is_empty() && args.flag("autoremove") {
        steps.push(("autoremove", Vec::new()));
    }
    Ok(steps)
}

/// Asked to install an older version, dnf goes back to it, which a task has to allow.
fn without_downgrades<'a>(context: &Context, args: &Args, names: Vec<&'a str>) -> Result<Vec<&'a str>> {
    let mut kept = Vec::new();
    for name in names {
        let has_version = name.split('-').skip(1).any(|part| part.starts_with(|c: char| c.is_ascii_digit()));
        if !has_version || !transaction(context, args, "install", &[name], true)?.stdout.contains("\nDowngrading:") {
            kept.push(name);
        }
    }
    Ok(kept)
}

fn transaction(context: &Context, args: &Args, verb: &str, names: &[&str], simulate: bool) -> Result<Output> {
    let adds = !verb.ends_with("remove");
    let downloads = adds && args.flag("download_only");
    // With `best`, which Red Hat turns on, `install` also upgrades what is there already.
    let spares_installed = verb == "install" && names.iter().any(is_open) && !args.has("best") && !args.has("nobest");
    let tool = dnf(context, args)?
        .flag("--setopt=best=0", spares_installed)
        .args([if simulate { "--assumeno" } else { "--assumeyes" }, verb])
        .flag("--allowerasing", adds && args.flag("allowerasing"))
        .flag("--skip-broken", adds && args.flag("skip_broken"))
        .flag("--security", verb.starts_with("upgrade") && args.flag("security"))
        .flag("--bugfix", verb.starts_with("upgrade") && args.flag("bugfix"))
        .flag("--downloadonly", downloads)
        .option("--destdir", if downloads { args.str("download_dir") } else { None })
        .args(names);
    let tool = if simulate { tool } else { tool.transaction() };
    LOCKS.run(context, args, || tool.ask())
}

/// Gives the lines of `results`.
fn transact(context: &Context, args: &Args, verb: &str, names: &[&str], simulate: bool) -> Result<Vec<String>> {
    if simulate || args.flag("download_only") {
        let output = transaction(context, args, verb, names, simulate)?;
        let results = match args.flag("download_only") {
            true => query::announced(&output.stdout, "Downloaded", &BTreeSet::new()),
            false => query::announced(&output.stdout, "Installed", &query::installed(context, args)?),
        };
        // Saying no makes dnf exit with 1.
        return if simulate && !results.is_empty() { Ok(results) } else { succeeded(output).map(|()| results) };
    }
    let before = query::installed(context, args)?;
    succeeded(transaction(context, args, verb, names, false)?)?;
    let after = query::installed(context, args)?;
    let lines = |word: &str, only_in: &BTreeSet<String>, other| {
        only_in.difference(other).map(|name| format!("{word}: {name}")).collect::<Vec<_>>()
    };
    Ok([lines("Installed", &after, &before), lines("Removed", &before, &after)].concat())
}

fn succeeded(output: Output) -> Result<()> {
    if output.rc == 0 || output.stderr.contains("No packages marked for upgrade") {
        return Ok(());
    }
    let unmatched = output
        .stdout
        .lines()
        .chain(output.stderr.lines())
        .filter_map(|line| line.strip_prefix("No match for argument: "));
    let failures: Vec<_> = unmatched.map(|name| format!("No package {name} available.")).collect();
    let failure: Failure = match tool::complaint(&output) {
        Some(why) if failures.is_empty() => tool::failure(why.trim(), &output),
        _ => tool::failure("Failed to install some of the specified packages", &output),
    };
    Err(failure.with("failures", failures).with("results", Vec::<String>::new()))
}
