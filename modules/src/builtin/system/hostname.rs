//! The host's name, now and after a reboot.

use serde_json::json;

use super::edit::Edit;
use super::read;
use super::setup::managers::systemd_is_running;
use super::setup::platform;
use super::tool::{self, Tool};
use crate::builtin::files::atomic;
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.hostname"],
    summary: "Sets the host's name.",
    params: &[&[
        Param::new("name", ParamType::Str).required(),
        Param::new("use", ParamType::Str)
            .choices(&["alpine", "debian", "generic", "openrc", "redhat", "sles", "systemd"]),
    ]],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE,
};

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let name = tool::operand(args.text("name"))?;
    if name.is_empty() || name.len() > 64 || name.contains(char::is_whitespace) {
        return Err(Failure::new(format!("a host's name must have 1 to 64 characters and no spaces: {name}")));
    }
    let (path, key, quote) = match args.text("use") {
        "redhat" => ("/etc/sysconfig/network", "HOSTNAME=", ""),
        "openrc" => ("/etc/conf.d/hostname", "hostname=", "\""),
        "sles" => ("/etc/HOSTNAME", "", ""),
        _ => ("/etc/hostname", "", ""),
    };
    let mut file = Edit::open(context, path)?;
    let place = file.lines.iter().position(|line| line.starts_with(key) && !line.starts_with('#') && !line.is_empty());
    let lasting = place.map_or("", |place| file.lines[place][key.len()..].trim().trim_matches('"')).to_owned();
    let by_systemd = matches!(args.text("use"), "systemd" | "debian") || (!args.has("use") && systemd_is_running());
    let is_alpine = args.str("use").map_or_else(|| read::exists("/etc/alpine-release"), |stated| stated == "alpine");
    // Elsewhere, as in a container, Ansible sets only the name for the next boot.
    let current = if by_systemd || is_alpine { platform::host_name() } else { lasting.clone() };
    let old = [&current, &lasting].into_iter().find(|old| *old != name);

    if old.is_some() && !context.check_mode {
        if by_systemd {
            Tool::new(context, "hostnamectl")?.args(["--pretty", "--static", "set-hostname", name]).run()?;
            Tool::new(context, "hostnamectl")?.args(["--transient", "set-hostname", name]).run()?;
        } else {
            let line = format!("{key}{quote}{name}{quote}");
            match place {
                Some(place) => file.lines[place] = line,
                None => file.lines.push(line),
            }
            file.save(context, &atomic::Options::default())?;
            if is_alpine {
                nix::unistd::sethostname(name).map_err(Failure::during("could not set the host's name"))?;
            }
        }
    }
    let fqdn = platform::full_name(&|words| {
        Some(Tool::new(context, "getent").ok()?.args(words).within(10).run().ok()?.stdout)
    });
    let facts = json!({
        "ansible_hostname": name.split('.').next(),
        "ansible_nodename": name,
        "ansible_fqdn": fqdn,
        "ansible_domain": fqdn.split_once('.').unwrap_or_default().1,
    });
    let mut outcome = Outcome::new(old.is_some()).with("name", name).with("ansible_facts", facts);
    if let Some(old) = old {
        outcome.set("diff", json!({"before": format!("hostname = {old}\n"), "after": format!("hostname = {name}\n")}));
    }
    Ok(outcome)
}
