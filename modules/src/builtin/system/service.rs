//! Services that are scripts in /etc/init.d, under System V's init or OpenRC.

use std::time::Duration;

use fleetplay_pycompat::shlex::split_words;
use fleetplay_wire::Step;

use super::services::{self, Report};
use super::setup::managers::systemd_is_running;
use super::tool::{self, Tool};
use super::{read, systemd};
use crate::module::{Args, Context, Module, ModuleSpec, Outcome, Output, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.service"],
    summary: "Starts, stops and enables a service, with whatever manages services on the host.",
    params: &[
        &[Param::new("name", ParamType::Str).required()],
        services::PARAMS,
        &[
            Param::new("sleep", ParamType::Int),
            Param::new("pattern", ParamType::Str),
            Param::new("runlevel", ParamType::Str).default("default"),
            Param::new("arguments", ParamType::Str).default("").aliases(&["args"]),
            Param::new("use", ParamType::Str).default("auto"),
        ],
    ],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.is_open_ended().foresees(),
};

pub(crate) fn script(name: &str) -> Option<String> {
    let path = format!("/etc/init.d/{}", name.trim_end_matches(".service"));
    std::path::Path::new(&path).is_file().then_some(path)
}

/// Whether some runlevel starts it.
pub(crate) fn is_linked(name: &str) -> bool {
    let starts = |link: &String| link.starts_with('S') && link.get(3..) == Some(name);
    "S12345".chars().any(|level| read::names(format!("/etc/rc{level}.d")).iter().any(starts))
}

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    args.at_least_one_of(&["state", "enabled"])?;
    if systemd_is_running() {
        return systemd::run(context, args);
    }
    let name = tool::operand(args.text("name"))?;
    let is_its_script = |step: &Step| matches!(step, Step::File(path, _) if path.ends_with(&format!("/init.d/{name}")));
    crate::forecast::doubt_after(is_its_script, "writes its script");
    let script = script(name).ok_or_else(|| services::missing(name))?;
    let service = Service { context, args, name, script, openrc: context.which("rc-service").is_some() };
    let mut report = Report::new(Some(name));
    if let Some(wanted) = args.bool("enabled") {
        report.outcome.set("enabled", wanted);
        match (report.switch("enabled", service.is_enabled(), wanted), context.check_mode) {
            (true, false) => service.enable(wanted)?,
            (true, true) => super::unit_links::foresee_runlevels(),
            (false, _) => {}
        }
    }
    if let Some(state) = args.str("state")
        && let Some(verb) = report.state(state, service.is_running()?)
        && !context.check_mode
    {
        service.control(verb)?;
    }
    Ok(report.finish(context))
}

struct Service<'a> {
    context: &'a Context,
    args: &'a Args,
    name: &'a str,
    script: String,
    openrc: bool,
}

impl Service<'_> {
    fn tool(&self, verb: &str) -> Result<Tool<'_>> {
        let arguments = split_words(self.args.text("arguments"))?;
        // `service` gives the daemon a clean environment.
        let tool = match Tool::new(self.context, if self.openrc { "rc-service" } else { "service" }) {
            Ok(runner) => runner.arg(self.name),
            Err(_) => Tool::new(self.context, &self.script)?,
        };
        Ok(tool.arg(verb).args(arguments))
    }

    fn is_enabled(&self) -> bool {
        let in_runlevel = || read::exists(format!("/etc/runlevels/{}/{}", self.args.text("runlevel"), self.name));
        if self.openrc { in_runlevel() } else { is_linked(self.name) }
    }

    fn enable(&self, wanted: bool) -> Result<()> {
        let (name, tool) = (self.name, |program| Tool::new(self.context, program));
        if self.openrc {
            tool("rc-update")?.args([if wanted { "add" } else { "delete" }, name, self.args.text("runlevel")]).run()?;
        } else if self.context.which("update-rc.d").is_some() {
            tool("update-rc.d")?.args([name, "defaults"]).run()?;
            tool("update-rc.d")?.args([name, if wanted { "enable" } else { "disable" }]).run()?;
        } else {
            tool("chkconfig")?.args(["--add", name]).run()?;
            tool("chkconfig")?.args([name, if wanted { "on" } else { "off" }]).run()?;
        }
        Ok(())
    }

    fn is_running(&self) -> Result<bool> {
        match self.args.str("pattern").filter(|pattern| !pattern.is_empty()) {
            Some(pattern) => Ok(read::names("/proc").iter().any(|pid| {
                read::text(format!("/proc/{pid}/cmdline"))
                    .is_some_and(|words| words.replace('\0', " ").contains(pattern))
            })),
            None => Ok(says_running(&self.tool("status")?.ask()?)),
        }
    }

    fn control(&self, verb: &str) -> Result<()> {
        match self.args.int("sleep").filter(|seconds| verb == "restart" && *seconds > 0) {
            Some(seconds) => {
                self.tool("stop")?.live().run()?;
                std::thread::sleep(Duration::from_secs(seconds.unsigned_abs()));
                self.tool("start")?.live().run().map(drop)
            }
            None => self.tool(verb)?.live().run().map(drop),
        }
    }
}

/// Not every script keeps to the exit codes of LSB.
fn says_running(status: &Output) -> bool {
    let told = status.stdout.to_lowercase();
    let denies =
        told.lines().count() <= 1 && ["not running", "stopped", "dead but"].iter().any(|words| told.contains(words));
    status.rc == 0 && !denies
}
