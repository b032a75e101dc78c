//! The installed packages, as facts.

use std::collections::HashMap;

use fleetplay_wire::{Json, Object};
use serde_json::json;

use super::apt::dpkg::Status;
use super::read;
use super::tool::{self, Tool};
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.package_facts"],
    summary: "Lists the installed packages in the fact `packages`.",
    params: &[&[
        Param::new("manager", ParamType::Strings).default("auto"),
        Param::new("strategy", ParamType::Str).default("first").choices(&["first", "all"]),
    ]],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.only_reads().gathers_facts().foresees(),
};

type Lister = fn(&Context) -> Result<Vec<Json>>;

/// The names that select it, the program that shows it to be there, and how to list its packages.
const MANAGERS: &[(&[&str], &str, Lister)] = &[
    (&["apt"], "apt-cache", apt),
    (&["rpm", "dnf", "dnf5", "yum", "zypper"], "rpm", rpm),
    (&["apk"], "apk", apk),
    (&["pacman"], "pacman", pacman),
];

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    super::apt::foresee::doubt_installed();
    let mut managers: Vec<&(&[&str], &str, Lister)> = Vec::new();
    for name in args.strings("manager").into_iter().map(str::to_lowercase) {
        let named: Vec<_> =
            MANAGERS.iter().filter(|(names, ..)| name == "auto" || names.contains(&name.as_str())).collect();
        if named.is_empty() {
            return Err(Failure::new(format!("Unsupported package managers requested: {name}")));
        }
        managers.extend(named);
    }
    let (mut packages, mut asked) = (Object::new(), Vec::new());
    for &(names, program, list) in managers {
        if asked.contains(&program) || tool::find(context, program).is_none() {
            continue;
        }
        asked.push(program);
        for mut package in list(context)? {
            package["source"] = names[0].into();
            let name = package["name"].as_str().unwrap_or_default().to_owned();
            if let Json::Array(versions) = packages.entry(name).or_insert(json!([])) {
                versions.push(package);
            }
        }
        if !packages.is_empty() && args.text("strategy") == "first" {
            break;
        }
    }
    if packages.is_empty() {
        let wanted = args.strings("manager").join(", ");
        return Err(Failure::new(format!(
            "Could not detect a supported package manager from the following list: {wanted}"
        )));
    }
    Ok(Outcome::unchanged().with("ansible_facts", json!({"packages": packages})))
}

fn apt(context: &Context) -> Result<Vec<Json>> {
    let status = Status::read()?;
    let installed: Vec<_> = status.all().filter(|package| !package.name().is_empty() && package.has_files()).collect();
    let names = installed.iter().map(|package| format!("{}:{}", package.name(), package.field("Architecture")));
    let origins = origins(context, names)?;
    let describe = |package: super::apt::dpkg::Package| {
        json!({
            "name": package.name(),
            "version": package.version(),
            "arch": package.field("Architecture"),
            "category": package.field("Section"),
            "origin": origins.get(package.name()).map_or("", String::as_str),
        })
    };
    Ok(installed.into_iter().map(describe).collect())
}

/// For each package, who publishes the first source that offers its installed version.
fn origins(context: &Context, names: impl Iterator<Item = String>) -> Result<HashMap<String, String>> {
    let policy = || -> Result<_> { Ok(Tool::new(context, "apt-cache")?.arg("policy")) };
    let (of_sources, of_versions) = (policy()?, policy()?.args(names));
    let (sources, versions) = std::thread::scope(|scope| {
        let sources = scope.spawn(|| of_sources.run());
        let versions = of_versions.run();
        (sources.join().expect("the agent aborts on a panic"), versions)
    });
    let (sources, versions) = (sources?.stdout, versions?.stdout);
    // Both listings give a source as its priority and its name.
    let source = |line: &str| line.trim().split_once(' ').unwrap_or_default().1.to_owned();
    let publisher =
        |release: &str| release.split([' ', ',']).find_map(|field| field.strip_prefix("o=")).map(String::from);
    let pairs = sources.lines().zip(sources.lines().skip(1));
    let publishers: HashMap<_, _> = pairs.filter_map(|(line, next)| Some((source(line), publisher(next)?))).collect();
    let (mut origins, mut name) = (HashMap::new(), "");
    for (line, next) in versions.lines().zip(versions.lines().skip(1)) {
        if !line.starts_with(' ') {
            name = line.split(':').next().unwrap_or_default();
        } else if line.starts_with(" *** ") {
            origins.extend(publishers.get(&source(next)).map(|origin| (name.to_owned(), origin.clone())));
        }
    }
    Ok(origins)
}

fn rpm(context: &Context) -> Result<Vec<Json>> {
    let format = "%{NAME} %{EPOCH} %{VERSION} %{RELEASE} %{ARCH}\\n";
    let listing = Tool::new(context, "rpm")?.args(["-qa", "--queryformat", format]).run()?.stdout;
    let describe = |line: &str| {
        let [name, epoch, version, release, arch] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
        let [epoch, arch] = [epoch, arch].map(|field| if field == "(none)" { "None" } else { field });
        Some(json!({"name": name, "version": version, "release": release, "epoch": epoch, "arch": arch}))
    };
    Ok(listing.lines().filter_map(describe).collect())
}

fn apk(_: &Context) -> Result<Vec<Json>> {
    let describe = |paragraph: &str| {
        let field = |mark| paragraph.lines().find_map(|line| line.strip_prefix(mark));
        let (version, release) = field("V:")?.rsplit_once('-')?;
        Some(json!({"name": field("P:")?, "version": version, "release": release}))
    };
    Ok(read::text("/lib/apk/db/installed").unwrap_or_default().split("\n\n").filter_map(describe).collect())
}

fn pacman(_: &Context) -> Result<Vec<Json>> {
    let describe = |folder: String| {
        let text = read::text(format!("/var/lib/pacman/local/{folder}/desc"))?;
        let field = |name| text.split("\n\n").find_map(|part| part.strip_prefix(&format!("%{name}%\n")));
        let provides: Option<Vec<_>> =
            field("PROVIDES").map(|all| all.lines().filter_map(|one| one.split('=').next()).collect());
        Some(
            json!({"name": field("NAME")?, "version": field("VERSION")?, "arch": field("ARCH"), "url": field("URL"), "provides": provides}),
        )
    };
    Ok(read::names("/var/lib/pacman/local").into_iter().filter_map(describe).collect())
}
