//! `inventory`: the hosts and groups as the sources give them.

use clap::Args;
use fleetplay_model::inventory::Shape;
use fleetplay_model::{Faults, Inventory};
use fleetplay_report::Style;
use fleetplay_template::filters::{self, Arguments};
use fleetplay_value::{Error, ErrorKind, Map, Result, ansible_json, map};

use super::flags::{self, Loading};
use crate::app::App;

#[derive(Args)]
pub struct Show {
    /// The group at the top of --graph
    #[arg(default_value = "all")]
    group: String,
    /// Print all groups and hosts, as an inventory script does
    #[arg(long)]
    list: bool,
    /// Print the variables of one host
    #[arg(long)]
    host: Option<String>,
    /// Draw the groups and hosts as a tree
    #[arg(long)]
    graph: bool,
    /// With --graph, show variables too
    #[arg(long)]
    vars: bool,
    /// Keep the variables of groups with their groups
    #[arg(long)]
    export: bool,
    /// Print YAML in place of JSON
    #[arg(short, long, conflicts_with = "toml")]
    yaml: bool,
    /// Print TOML in place of JSON
    #[arg(long)]
    toml: bool,
    /// Write to this file
    #[arg(long, value_name = "FILE")]
    output: Option<String>,
    /// Where else to look for group_vars and host_vars, as beside a playbook
    #[arg(long, value_name = "FOLDER")]
    playbook_dir: Option<String>,
    #[command(flatten)]
    loading: Loading,
}

impl Show {
    pub fn run(self, app: &mut App) -> Result<u8> {
        let wrong = |problem| Err(Error::of(ErrorKind::Options, problem));
        match [self.list, self.host.is_some(), self.graph].iter().filter(|chosen| **chosen).count() {
            0 => return wrong("No action selected, at least one of --host, --graph or --list needs to be specified."),
            1 => {}
            _ => return wrong("only one of --host, --graph and --list can be used at a time"),
        }
        let mut settings = app.settings();
        settings.playbook_dir = self.playbook_dir.as_deref().map(flags::path).or(settings.playbook_dir);
        self.loading.settle(settings, Style::FailuresOnly, app)?;

        let inventory = Inventory::load(&app.layers(&[], Faults::Refuse).project)?;
        let hosts = inventory.select(self.host.as_deref().unwrap_or("all"))?;
        let view = inventory.view(self.export || app.context.config().flag("INVENTORY_EXPORT"));
        let (shape, format): (_, fn(Map) -> Result<String>) = match (self.yaml, self.toml) {
            (true, _) => (Shape::Nested, yaml_text),
            (_, true) => (Shape::Flat, toml_text),
            _ if self.list => (Shape::Script, |data| Ok(super::json_text(ansible_json::write(&data.into())))),
            _ => (Shape::Script, |data| Ok(super::json_text(data.to_json().into()))),
        };
        let text = match &hosts[..] {
            _ if self.graph => view.drawing(&self.group, self.vars)?,
            _ if self.list => format(view.listing(shape, &hosts)?)?,
            [host] => format(view.host(host)?)?,
            _ => return wrong("You must pass a single valid host to --host parameter"),
        };
        let Some(output) = self.output else { return app.print(text) };
        std::fs::write(flags::path(&output), text)
            .map_err(|error| Error::new(format!("cannot write '{output}': {error}")))?;
        Ok(0)
    }
}

fn yaml_text(data: Map) -> Result<String> {
    let dump = filters::find("to_nice_yaml").expect("it is one of the native filters");
    Ok(dump(&data.into(), &Arguments { positional: Vec::new(), named: map! { "indent" => 2 } })?.to_string())
}

fn toml_text(data: Map) -> Result<String> {
    toml::to_string(&data.to_json()).map_err(|error| {
        Error::new(format!("the inventory has a value that cannot be represented in TOML, such as null: {error}"))
    })
}
