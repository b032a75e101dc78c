//! The locales that Debian's locale-gen makes.

use super::edit::Edit;
use super::read;
use super::tool::Tool;
use crate::builtin::files::atomic;
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["community.general.locale_gen", "locale_gen"],
    summary: "Makes and removes locales, through /etc/locale.gen.",
    params: &[&[
        Param::new("name", ParamType::Strings).required(),
        Param::new("state", ParamType::Str).default("present").choices(&["absent", "present"]),
    ]],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE,
};

const SUPPORTED: &str = "/usr/share/i18n/SUPPORTED";

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let (names, is_wanted) = (args.names("name"), args.text("state") == "present");
    let mut file = Edit::open(context, "/etc/locale.gen")?;
    let (true, Some(supported)) = (file.existed(), read::text(SUPPORTED)) else {
        let why = format!("/etc/locale.gen or {SUPPORTED} is missing. Is the package \"locales\" installed?");
        return Err(Failure::new(why).for_python(true));
    };
    let list = || Ok::<_, Failure>(Tool::new(context, "locale")?.arg("-a").run()?.stdout);
    let before = list()?;
    let exists = |name: &str| is_among(&before, name);
    let offered = |name: &str| supported.lines().find(|line| name_in(line) == Some(name));
    if let Some(name) = names.iter().find(|name| offered(name).is_none() && !exists(name)) {
        return Err(Failure::new(format!(
            "The following locales you have entered are not available on your system: {name}"
        )));
    }

    let mut changed = names.iter().any(|name| exists(name) != is_wanted);
    for name in names.iter().filter(|_| changed) {
        settle(&mut file.lines, name, is_wanted, offered(name));
    }
    if changed && !context.check_mode {
        file.save(context, &atomic::Options::default())?;
        Tool::new(context, "locale-gen")?.live().run()?;
        // It exits with 0 also if it could not make one, and cannot remove those that come with libc.
        let after = list()?;
        changed = file.is_changed() || after != before;
        if let Some(name) = names.iter().find(|name| is_wanted && !is_among(&after, name)) {
            return Err(Failure::new(format!("locale-gen did not make {name}")).with("changed", changed));
        }
    }
    let diff = (context.diff && file.is_changed()).then(|| file.diff());
    let outcome = Outcome::new(changed).with("name", names).with("ubuntu_mode", false);
    Ok(outcome.with("mechanism", "glibc").with_some("diff", diff))
}

fn is_among(listed: &str, name: &str) -> bool {
    listed.lines().any(|known| normal(known) == normal(name))
}

/// As `locale -a` spells it: `en_US.UTF-8` is `en_US.utf8`.
fn normal(name: &str) -> String {
    let (language, charset) = name.split_once('.').unwrap_or((name, ""));
    format!("{language}.{}", charset.replace('-', "").to_lowercase())
}

/// Of a line with a locale and its character set, be it commented out or not.
fn name_in(line: &str) -> Option<&str> {
    Some(line.trim_start_matches('#').trim().split_once([' ', '\t'])?.0)
}

fn settle(lines: &mut Vec<String>, name: &str, is_wanted: bool, offered: Option<&str>) {
    let mut is_listed = false;
    for line in lines.iter_mut().filter(|line| name_in(line) == Some(name)) {
        *line = format!("{}{}", if is_wanted { "" } else { "# " }, line.trim_start_matches('#').trim_start());
        is_listed = true;
    }
    lines.extend(offered.filter(|_| is_wanted && !is_listed).map(String::from));
}
