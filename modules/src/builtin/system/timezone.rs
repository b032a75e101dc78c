//! The host's time zone. The hardware clock is left to Ansible's module.

use serde_json::json;

use super::edit::Edit;
use super::read;
use super::tool::{self, Tool};
use crate::builtin::files::atomic;
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["community.general.timezone", "timezone"],
    summary: "Sets the time zone, through systemd or Debian's `tzdata`.",
    params: &[&[Param::new("name", ParamType::Str).required()]],
    lacks: &["hwclock", "rtc"],
    check_mode: true,
    traits: Traits::NONE,
};

const ZONES: &str = "/usr/share/zoneinfo/";
const LOCALTIME: &str = "/etc/localtime";

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let name = tool::operand(args.text("name"))?;
    let zone = format!("{ZONES}{name}");
    if !std::fs::read(&zone).is_ok_and(|content| content.starts_with(b"TZif")) {
        return Err(Failure::not_found(format!("given timezone \"{name}\" is not available")));
    }
    let mut file = Edit::open(context, "/etc/timezone")?;
    let by_systemd = of_systemd(context);
    if by_systemd.is_none() && tool::find(context, "dpkg-reconfigure").is_none() {
        return Err(Failure::new("the native timezone needs systemd or Debian's tzdata").for_python(true));
    }
    let before = by_systemd.clone().unwrap_or_else(|| of_files(name));

    if before != name && !context.check_mode {
        let after = if by_systemd.is_some() {
            Tool::new(context, "timedatectl")?.args(["set-timezone", name]).run()?;
            of_systemd(context).unwrap_or_default()
        } else {
            file.lines = vec![name.into()];
            file.save(context, &atomic::Options::default())?;
            Tool::new(context, "ln")?.args(["-sf", &zone, LOCALTIME]).run()?;
            Tool::new(context, "dpkg-reconfigure")?.args(["--frontend", "noninteractive", "tzdata"]).run()?;
            of_files(name)
        };
        if after != name {
            return Err(Failure::new(format!("the time zone was set to {name}, but is {after}")).with("changed", true));
        }
    }
    let msg = (before != name && !context.check_mode).then(|| format!("the time zone is now {name}"));
    Ok(Outcome::new(before != name)
        .with_some("msg", msg)
        .with("diff", json!({"before": {"name": before}, "after": {"name": name}})))
}

fn of_systemd(context: &Context) -> Option<String> {
    let status = Tool::new(context, "timedatectl").ok()?.arg("status").run().ok()?.stdout;
    Some(status.split_once("zone:")?.1.split_whitespace().next()?.into())
}

/// Gives `wanted` only if both files agree with it.
fn of_files(wanted: &str) -> String {
    let named = read::value("/etc/timezone").and_then(|text| Some(text.split_whitespace().next()?.to_owned()));
    let in_force = || match std::fs::read_link(LOCALTIME) {
        Ok(target) => Some(target.to_str()?.split_once(ZONES).filter(|_| read::exists(LOCALTIME))?.1.to_owned()),
        Err(_) => {
            (std::fs::read(LOCALTIME).ok()? == std::fs::read(format!("{ZONES}{wanted}")).ok()?).then(|| wanted.into())
        }
    };
    named.and_then(|named| if named == wanted { in_force() } else { Some(named) }).unwrap_or_else(|| "n/a".into())
}
