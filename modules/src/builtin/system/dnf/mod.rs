//! RPM packages, through the host's dnf 4 or yum 3. While rpm shows all to be as asked, neither is started.

mod program;
mod query;
mod version;

use std::collections::BTreeSet;

use self::program::{Dnf, Verb};
use self::query::Standing;
use super::tool;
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

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let names = program::values(args, "name").map(tool::operand).collect::<Result<Vec<_>>>()?;
    let state = match args.str("state") {
        Some("absent" | "removed") => "absent",
        None if args.flag("autoremove") => "absent",
        Some("latest") => "latest",
        _ => "present",
    };
    check(args, state, &names)?;
    let done = |message: &str, results: Vec<String>| {
        Outcome::new(!results.is_empty()).with("msg", message).with("results", results).with("rc", 0)
    };
    if let Some(what) = args.str("list") {
        let packages = query::list(&Dnf::find(context, args)?, what)?;
        return Ok(Outcome::unchanged().with("msg", "").with("results", packages));
    }
    let steps = plan(args, state, &query::standings(context, args, &names)?);
    // Any step renews the cache by itself.
    if steps.is_empty() && args.flag("update_cache") {
        if !context.check_mode {
            succeeded(&Dnf::find(context, args)?.ask(|tool| tool.arg("makecache").live())?)?;
        }
        return Ok(done(if names.is_empty() { "Cache updated" } else { "Nothing to do" }, Vec::new()));
    }
    let mut results = Vec::new();
    if !steps.is_empty() {
        let dnf = Dnf::find(context, args)?;
        for (verb, names) in steps {
            results.extend(transact(context, args, &dnf, verb, names)?);
        }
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

fn check(args: &Args, state: &str, names: &[&str]) -> Result<()> {
    args.at_most_one_of(&["name", "list"])?;
    args.at_most_one_of(&["best", "nobest"])?;
    let has_spaces =
        |name: &&str| name.contains(' ') && !name.contains(['@', '<', '>', '=', '(']) && !query::is_file(name);
    let why = if names.iter().any(has_spaces) {
        "a name has a space in it: give several packages as a list, or with commas between them"
    } else if args.flag("autoremove") && state != "absent" {
        "Autoremove should be used alone or with state=absent"
    } else if state == "absent" && names.iter().any(|name| query::is_file(name)) {
        "Cannot remove paths -- please specify package name."
    } else {
        return Ok(());
    };
    Err(Failure::new(why))
}

/// The transactions, each with its packages.
fn plan<'a>(args: &Args, state: &str, names: &[(&'a str, Standing)]) -> Vec<(Verb, Vec<&'a str>)> {
    if state == "latest" && matches!(names, [("*", _)]) {
        return vec![(Verb::Upgrade, Vec::new())];
    }
    let verbs = |name: &str, standing| -> &[Verb] {
        let (only_upgrades, is_file) = (args.flag("update_only"), query::is_file(name));
        match (state, standing) {
            ("absent", Standing::Installed | Standing::Open) => &[Verb::Remove],
            ("absent", _) => &[],
            (_, Standing::Installed) if is_file => &[],
            (_, Standing::Missing) if is_file && only_upgrades => &[Verb::Upgrade],
            (_, Standing::Installed | Standing::Open) if only_upgrades => &[Verb::Upgrade],
            _ if only_upgrades => &[],
            (_, Standing::Surpassed) if args.flag("allow_downgrade") => &[Verb::Downgrade],
            ("latest", Standing::Installed) => &[Verb::Upgrade],
            (_, Standing::Installed | Standing::Surpassed) => &[],
            ("latest", Standing::Open) => &[Verb::Install, Verb::Upgrade],
            (_, Standing::Missing | Standing::Open) => &[Verb::Install],
        }
    };
    let step = |verb| {
        let taken = names.iter().filter(|(name, standing)| verbs(name, *standing).contains(&verb));
        (verb, taken.map(|(name, _)| *name).collect::<Vec<_>>())
    };
    let mut steps = Vec::from([Verb::Install, Verb::Downgrade, Verb::Upgrade, Verb::Remove].map(step));
    steps.retain(|(_, names)| !names.is_empty());
    steps.extend(args.flag("autoremove").then(|| (Verb::Autoremove, Vec::new())));
    steps
}

/// rpm may be unable to read a package at a URL, and dnf goes back to an older version without being asked to.
fn without_downgrades<'a>(dnf: &Dnf, names: Vec<&'a str>) -> Result<Vec<&'a str>> {
    let mut kept = Vec::new();
    for name in names {
        if !name.contains("://") || !dnf.transaction(Verb::Install, &[name], true)?.stdout.contains("\nDowngrading:") {
            kept.push(name);
        }
    }
    Ok(kept)
}

/// Gives the lines of `results`.
fn transact(context: &Context, args: &Args, dnf: &Dnf, verb: Verb, mut names: Vec<&str>) -> Result<Vec<String>> {
    if verb == Verb::Install && !args.flag("allow_downgrade") {
        names = without_downgrades(dnf, names)?;
        if names.is_empty() {
            return Ok(Vec::new());
        }
    }
    let downloads = args.flag("download_only");
    let simulate = context.check_mode || (downloads && matches!(verb, Verb::Remove | Verb::Autoremove));
    if simulate || downloads {
        let output = dnf.transaction(verb, &names, simulate)?;
        let results = match downloads {
            true => query::announced(&output.stdout, "Downloaded", &BTreeSet::new()),
            false => query::announced(&output.stdout, "Installed", &query::installed(context, args)?),
        };
        // Saying no makes dnf exit with 1.
        return if simulate && !results.is_empty() { Ok(results) } else { succeeded(&output).map(|()| results) };
    }
    let before = query::installed(context, args)?;
    succeeded(&dnf.transaction(verb, &names, false)?)?;
    let after = query::installed(context, args)?;
    let lines = |word: &str, only_in: &BTreeSet<String>, other| {
        only_in.difference(other).map(|name| format!("{word}: {name}")).collect::<Vec<_>>()
    };
    Ok([lines("Installed", &after, &before), lines("Removed", &before, &after)].concat())
}

fn succeeded(output: &Output) -> Result<()> {
    if output.rc == 0 || output.stderr.contains("No packages marked for upgrade") {
        return Ok(());
    }
    let unmatched = output.stdout.lines().chain(output.stderr.lines()).filter_map(|line| {
        let by_yum = || line.strip_prefix("No package ")?.strip_suffix(" available.");
        line.strip_prefix("No match for argument: ").or_else(by_yum)
    });
    let failures: Vec<_> = unmatched.map(|name| format!("No package {name} available.")).collect();
    let failure: Failure = match tool::complaint(output) {
        Some(why) if failures.is_empty() => tool::failure(why.trim(), output),
        _ => tool::failure("Failed to install some of the specified packages", output),
    };
    Err(failure.if_missing(!failures.is_empty()).with("failures", failures).with("results", Vec::<String>::new()))
}
