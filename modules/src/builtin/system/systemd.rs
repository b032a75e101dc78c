//! Units of systemd.

use fleetplay_pycompat::fnmatch;
use fleetplay_wire::{Json, Object};

use super::services::{self, Report};
use super::tool::{self, Tool};
use super::unit_links::UnitLinks;
use super::{read, service};
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Output, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.systemd_service", "ansible.builtin.systemd"],
    summary: "Starts, stops, enables and masks systemd's units.",
    params: &[
        &[Param::new("name", ParamType::Str).aliases(&["service", "unit"])],
        services::PARAMS,
        &[
            Param::new("masked", ParamType::Bool),
            Param::new("force", ParamType::Bool),
            Param::new("daemon_reload", ParamType::Bool).default("no").aliases(&["daemon-reload"]),
            Param::new("daemon_reexec", ParamType::Bool).default("no").aliases(&["daemon-reexec"]),
            Param::new("scope", ParamType::Str).default("system").choices(&["system", "user", "global"]),
            Param::new("no_block", ParamType::Bool).default("no"),
        ],
    ],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.is_open_ended().foresees(),
};

fn systemctl<'a>(context: &'a Context, args: &Args, verb: &str) -> Result<Tool<'a>> {
    let scope = args.str("scope").filter(|scope| *scope != "system");
    let mut tool = Tool::new(context, "systemctl")?.args(scope.map(|scope| format!("--{scope}")));
    if std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        tool = tool.env("XDG_RUNTIME_DIR", &format!("/run/user/{}", nix::unistd::geteuid()));
    }
    Ok(tool.flag("--no-block", args.flag("no_block")).flag("--force", args.flag("force")).arg(verb))
}

/// In a chroot, or an image that is being built, there is no manager to ask.
fn is_offline(output: &Output) -> bool {
    output.stderr.contains("Running in chroot") || std::env::var("SYSTEMD_OFFLINE").is_ok_and(|value| value == "1")
}

pub(crate) fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    args.at_least_one_of(&["state", "enabled", "masked", "daemon_reload", "daemon_reexec"])?;
    let name = args.str("name").filter(|name| !name.is_empty());
    if let Some(needy) = ["state", "enabled", "masked"].into_iter().find(|needy| args.has(needy) && name.is_none()) {
        return Err(Failure::new(format!("missing parameter(s) required by '{needy}': name")));
    }
    if let Some(name) = name.filter(|name| fnmatch::has_wildcard(name)) {
        return Err(Failure::new(format!("This module does not currently support using glob patterns, as in: {name}")));
    }
    for (argument, verb) in [("daemon_reload", "daemon-reload"), ("daemon_reexec", "daemon-reexec")] {
        if args.flag(argument) && !context.check_mode {
            let output = systemctl(context, args, verb)?.ask()?;
            if output.rc != 0 && !is_offline(&output) {
                return Err(Failure::new(format!("failure {} during {verb}: {}", output.rc, output.stderr)));
            }
        }
    }
    let mut report = Report::new(name);
    report.outcome.set("status", Object::new());
    if let Some(name) = name {
        let unit = Unit::observe(context, args, name)?;
        report.outcome.set("status", unit.properties.clone());
        let links = UnitLinks::new(args.str("scope"), name);
        if args.has("enabled") || args.has("masked") {
            links.doubt_if_touched();
        }
        for verb in unit.plan(context, args, &mut report)? {
            if !context.check_mode {
                unit.apply(context, args, verb)?;
            } else if crate::forecast::is_on() {
                links.foresee(verb, unit.property("FragmentPath"));
            }
        }
    }
    Ok(report.finish(context))
}

struct Unit<'a> {
    name: &'a str,
    /// Empty if the manager does not answer.
    properties: Object,
    shown: Output,
    /// What `is-enabled` says, if it had to be asked: a word, then the lasting links that enable the unit.
    enablement: Output,
}

impl<'a> Unit<'a> {
    fn observe(context: &Context, args: &Args, name: &'a str) -> Result<Self> {
        let ask = |verb, name| systemctl(context, args, verb)?.args(["--full", "--", name]).ask();
        let shown = ask("show", name)?;
        let properties = parse_properties(&shown.stdout);
        // The manager's own idea of it can be older than the links on disk.
        let needed = args.has("enabled") || args.has("masked") || properties.is_empty();
        // `enable` takes a file's path, but `is-enabled` only the name that it is then known by.
        let enablement =
            if needed { ask("is-enabled", name.rsplit('/').next().unwrap_or(name))? } else { Output::default() };
        Ok(Self { name, properties, shown, enablement })
    }

    fn property(&self, name: &str) -> Option<&str> {
        self.properties.get(name).and_then(Json::as_str)
    }

    fn exists(&self) -> bool {
        let known = match self.property("LoadState") {
            Some(state) => state != "not-found",
            None => !matches!(self.enablement.stdout.trim(), "" | "not-found"),
        };
        known || service::script(self.name).is_some() || (self.name.starts_with('/') && read::exists(self.name))
    }

    /// One that is enabled only until the next boot, or could be through another, counts only if it has such links.
    fn is_enabled(&self) -> bool {
        self.enablement.rc == 0 && !matches!(self.enablement.stdout.trim(), "enabled-runtime" | "indirect" | "alias")
    }

    /// The verbs for systemctl, in order.
    fn plan(&self, context: &Context, args: &Args, report: &mut Report) -> Result<Vec<&'static str>> {
        let unreachable = self.properties.is_empty() && !is_offline(&self.shown);
        if unreachable && args.has("state") {
            let why = tool::complaint(&self.shown).unwrap_or_default().trim();
            return Err(Failure::new(format!("Service is in unknown state: {why}")).with("status", Object::new()));
        }
        if let Some(error) = self.property("LoadError")
            && !matches!(self.property("LoadState"), Some("masked" | "not-found"))
        {
            return Err(Failure::new(format!("Error loading unit file '{}': {error}", self.name)));
        }
        if (args.has("enabled") || args.has("state")) && !self.exists() && !report.is_foreseen() {
            return Err(services::missing(self.name));
        }
        let mut verbs = Vec::new();
        if let Some(wanted) = args.bool("masked")
            && report.switch("masked", self.enablement.stdout.lines().next() == Some("masked"), wanted)
        {
            verbs.push(if wanted { "mask" } else { "unmask" });
        }
        if let Some(wanted) = args.bool("enabled") {
            report.outcome.set("enabled", wanted);
            // A mask hides the links that enable the unit, and they come back into force with `unmask`.
            let is_enabled = self.is_enabled() && verbs != ["mask"];
            if report.switch("enabled", is_enabled, wanted) || verbs == ["unmask"] {
                verbs.push(if wanted { "enable" } else { "disable" });
            }
        }
        match (args.str("state"), self.property("ActiveState")) {
            (Some(state), Some(active)) => {
                let running = matches!(active, "active" | "activating" | "reloading");
                verbs.extend(report.state(state, running || (state == "stopped" && active == "deactivating")));
            }
            (Some(state), None) => {
                report.outcome.set("state", state);
                context.warn("systemd is offline or this is a chroot, so the unit's state is left as it is");
            }
            (None, _) => {}
        }
        Ok(verbs)
    }

    fn apply(&self, context: &Context, args: &Args, verb: &str) -> Result<()> {
        let name = self.name;
        context.doing(format!("systemd, to {verb} {name}"));
        let output = systemctl(context, args, verb)?.args(["--", name]).ask()?;
        context.doing("");
        let why = tool::complaint(&output).unwrap_or_default();
        match verb {
            _ if output.rc == 0 => Ok(()),
            "mask" | "unmask" => Err(Failure::new(format!("Failed to {verb} the service ({name}): {why}"))),
            _ => {
                Err(Failure::new(format!("Unable to {verb} service {name}: {why}"))
                    .with("journal", self.journal(context)))
            }
        }
    }

    /// systemctl only says where to look for the cause, so the failure brings it along.
    fn journal(&self, context: &Context) -> Vec<String> {
        let Ok(tool) = Tool::new(context, "journalctl") else { return Vec::new() };
        let output =
            tool.within(5).args(["--quiet", "--lines=10", "--output=cat", &format!("--unit={}", self.name)]).ask();
        output.unwrap_or_default().stdout.lines().map(String::from).collect()
    }
}

/// `Name=value` lines, of which only a command in braces may go on over several.
fn parse_properties(text: &str) -> Object {
    let mut properties = Object::new();
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        let Some((name, value)) = line.split_once('=') else { continue };
        let mut value = value.trim().to_owned();
        while name.starts_with("Exec") && value.starts_with('{') && !value.trim_end().ends_with('}') {
            let Some(more) = lines.next() else { break };
            value.extend(["\n", more]);
        }
        properties.insert(name.into(), value.into());
    }
    properties
}
