//! `exec`: one module on some hosts.

use std::time::Duration;

use clap::Args;
use fleetplay_context::neutralise;
use fleetplay_context::settings::{Config, Live};
use fleetplay_engine::actions::native;
use fleetplay_model::{Faults, Inventory, imports_playbook};
use fleetplay_report::Style;
use fleetplay_value::{Error, ErrorKind, Map, Origin, Result, Text, Value, ansible_json, key_value, map};

use super::flags::{self, Loading, Running};
use super::outputs::Outputs;
use crate::app::App;

#[derive(Args)]
pub struct Exec {
    /// The hosts to run on
    pattern: String,
    /// The module to run [default: command]
    #[arg(short, long, value_name = "MODULE")]
    module_name: Option<String>,
    /// Its arguments, as name=value or as JSON
    #[arg(short, long, allow_hyphen_values = true)]
    args: Option<String>,
    /// Run in the background, for at most this long
    #[arg(short = 'B', long, value_name = "SECONDS")]
    background: Option<u32>,
    /// With -B, how often to look at the job; 0 leaves it running [default: 15]
    #[arg(short = 'P', long, value_name = "SECONDS")]
    poll: Option<u32>,
    /// End the task after this long
    #[arg(long, value_name = "SECONDS")]
    task_timeout: Option<u32>,
    /// One line for each host
    #[arg(short, long)]
    one_line: bool,
    /// Print equal answers once, the largest group of hosts first
    #[arg(long, conflicts_with = "one_line")]
    group: bool,
    /// Also write each host's result as JSON to a file in this folder
    #[arg(short, long, value_name = "FOLDER")]
    tree: Option<String>,
    /// Where to look for group_vars, roles and library, as beside a playbook
    #[arg(long, value_name = "FOLDER")]
    playbook_dir: Option<String>,
    #[command(flatten)]
    outputs: Outputs,
    #[command(flatten)]
    loading: Loading,
    #[command(flatten)]
    running: Running,
}

impl Exec {
    pub fn run(self, app: &mut App) -> Result<u8> {
        let task = (!self.running.list_hosts).then(|| self.task(app.context.config())).transpose()?;
        let mut settings = self.running.settings(app, task.is_some())?;
        settings.playbook_dir = self.playbook_dir.as_deref().map(flags::path).or(settings.playbook_dir);
        self.outputs.apply(&mut settings, task.is_some())?;
        settings.display.one_line = self.one_line;
        settings.display.folds_answers = self.group;
        if self.group && settings.display.live == Live::Auto {
            settings.display.live = Live::Never;
        }
        settings.display.tree = self.tree.as_deref().map(flags::path);
        if let Some(seconds) = self.task_timeout {
            settings.task_timeout = (seconds > 0).then(|| Duration::from_secs(seconds.into()));
        }
        self.loading.settle(settings, Style::Adhoc, app)?;
        match task {
            Some(task) => {
                let module = task.get("action").unwrap_or(&Value::Null);
                app.begin_run("exec", format!("{} -m {module}", self.pattern))?;
                Ok(app.run_task(&self.pattern, task)?.exit_code())
            }
            None => list_hosts(app, &self.pattern),
        }
    }

    fn task(&self, config: &Config) -> Result<Map> {
        let module = self.module_name.as_deref().or(config.text("DEFAULT_MODULE_NAME")).unwrap_or("command");

        let args = self.args.as_deref().or(config.text("DEFAULT_MODULE_ARGS")).unwrap_or_default();
        let is_free_form = native(module).is_some_and(|module| module.traits.runs_command);
        if is_free_form && args.is_empty() {
            let hint = match self.pattern.ends_with(".yml") || self.pattern.ends_with(".yaml") {
                true => "to run a playbook, use `fleetplay run`",
                false => "give a command with -a, or another module with -m",
            };
            return Err(Error::of(ErrorKind::Options, format!("No argument passed to {module} module")).with_hint(hint));
        }
        if imports_playbook(module) {
            return Err(Error::of(ErrorKind::Options, format!("'{module}' is not a valid action for ad-hoc commands")));
        }
        let option = |text: &str| Text::authored(text, Origin::named("<CLI option '-m'>"));
        let mut task = map! { option("action") => option(module), "args" => module_arguments(args, is_free_form)? };
        if let Some(seconds) = self.background.filter(|seconds| *seconds > 0) {
            task.insert("async", seconds);
            task.extend(self.poll.map(|poll| ("poll", poll)));
        }
        Ok(task)
    }
}

/// What `-a` says.
pub fn module_arguments(text: &str, is_free_form: bool) -> Result<Map> {
    let origin = Origin::named("<CLI option '-a'>");
    match serde_json::from_str(text).map(|json| ansible_json::read(json, Some(&origin))) {
        Ok(Value::Map(args)) => Ok(Map::clone(&args)),
        _ => key_value::parse(&Text::authored(text, origin), is_free_form),
    }
}

pub fn list_hosts(app: &mut App, pattern: &str) -> Result<u8> {
    let hosts = Inventory::load(&app.layers(&[], Faults::Refuse).project)?.check_targets(pattern)?;
    if hosts.is_empty() {
        app.context.warn(Error::new("No hosts matched, nothing to do"));
    }
    let lines: String = hosts.iter().map(|host| format!("    {}\n", neutralise(host))).collect();
    app.print(format!("  hosts ({}):\n{lines}", hosts.len()))
}
