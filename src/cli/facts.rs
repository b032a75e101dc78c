//! `facts`: what a fleet is made of, at a glance.

use clap::Args;
use fleetplay_context::neutralise;
use fleetplay_report::Style;
use fleetplay_value::{Map, Result, Text, Value, map};
use unicode_width::UnicodeWidthStr;

use super::flags::{self, Loading, Running};
use super::{cluster_facts, exec};
use crate::app::App;

#[derive(Args)]
pub struct Facts {
    /// The hosts to ask
    #[arg(default_value = "all")]
    pattern: String,
    /// Print all facts, as an object of host to facts
    #[arg(long, conflicts_with = "fact")]
    json: bool,
    /// A column in place of the usual ones, such as kernel or default_ipv4.gateway; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    fact: Vec<String>,
    /// Kubernetes and OpenShift facts in place of the system's, with version skew marked
    #[arg(long)]
    cluster: bool,
    /// Arguments of the module, such as gather_subset=min, or with --cluster timeout=30
    #[arg(short, long)]
    args: Option<String>,
    /// Where to look for group_vars and host_vars, as beside a playbook
    #[arg(long, value_name = "FOLDER")]
    playbook_dir: Option<String>,
    #[command(flatten)]
    loading: Loading,
    #[command(flatten)]
    running: Running,
}

type Cell = fn(&Map) -> Option<String>;

const COLUMNS: [(&str, Cell); 7] = [
    ("SYSTEM", |facts| Some(format!("{} {}", fact(facts, "distribution")?, fact(facts, "distribution_version")?))),
    ("KERNEL", |facts| fact(facts, "kernel").map(Value::to_string)),
    ("ARCH", |facts| fact(facts, "architecture").map(Value::to_string)),
    ("CPUS", |facts| fact(facts, "processor_vcpus").map(Value::to_string)),
    ("MEMORY", |facts| Some(format!("{:.1} GiB", fact(facts, "memtotal_mb")?.to_float()? / 1024.0))),
    ("ADDRESS", |facts| {
        let routed = ["default_ipv4.address", "default_ipv6.address", "all_ipv4_addresses.0"];
        let reached_at = || Some(fact(facts, "env.SSH_CONNECTION")?.as_str()?.split(' ').nth(2)?.to_owned());
        routed.iter().find_map(|name| fact(facts, name)).map(Value::to_string).or_else(reached_at)
    }),
    ("UPTIME", |facts| {
        let minutes = fact(facts, "uptime_seconds")?.to_int()? / 60;
        Some(match (minutes / 1440, minutes / 60 % 24) {
            (0, 0) => format!("{minutes}m"),
            (0, hours) => format!("{hours}h {}m", minutes % 60),
            (days, hours) => format!("{days}d {hours}h"),
        })
    }),
];

impl Facts {
    pub fn run(self, app: &mut App) -> Result<u8> {
        let only_lists = self.running.list_hosts;
        let args = exec::module_arguments(self.args.as_deref().unwrap_or_default(), false)?;
        let mut settings = self.running.settings(app, !only_lists)?;
        settings.playbook_dir = self.playbook_dir.as_deref().map(flags::path).or(settings.playbook_dir);
        self.loading.settle(settings, Style::FailuresOnly, app)?;
        if only_lists {
            return exec::list_hosts(app, &self.pattern);
        }
        let module = if self.cluster { cluster_facts::MODULE } else { "ansible.builtin.setup" };
        let ended = app.run_task(&self.pattern, map! { module => args })?;
        let (fleet, code) = (ended.facts(), ended.exit_code());
        if self.json {
            app.print(super::json_text(Map::from_iter(fleet).to_json().into()))?;
        } else if !fleet.is_empty() {
            let is_cluster_table = self.cluster && self.fact.is_empty();
            app.print(if is_cluster_table { cluster_facts::table(&fleet) } else { table(&fleet, &self.fact) })?;
        }
        Ok(code)
    }
}

/// A fact by a path such as `default_ipv4.address`, with or without `ansible_`.
pub(super) fn fact<'a>(facts: &'a Map, path: &str) -> Option<&'a Value> {
    let mut steps = path.split('.');
    let name = steps.next()?;
    let top = facts.get(&format!("ansible_{name}")).or_else(|| facts.get(name))?;
    steps.try_fold(top, |value, step| value.get(step).or_else(|| value.as_list()?.get(step.parse::<usize>().ok()?)))
}

fn table(fleet: &[(Text, Map)], chosen: &[String]) -> String {
    let headings: Vec<_> = match chosen {
        [] => COLUMNS.iter().map(|(heading, _)| (*heading).to_owned()).collect(),
        _ => chosen.iter().map(|name| name.to_uppercase()).collect(),
    };
    let mut rows = vec![["HOST".to_owned()].into_iter().chain(headings).map(Some).collect()];
    for (host, facts) in fleet {
        let cells: Vec<_> = match chosen {
            [] => COLUMNS.iter().map(|(_, cell)| cell(facts)).collect(),
            _ => chosen.iter().map(|name| fact(facts, name).map(Value::to_string)).collect(),
        };
        rows.push([Some(host.to_string())].into_iter().chain(cells).collect());
    }
    columns(rows)
}

pub(super) fn columns(rows: Vec<Vec<Option<String>>>) -> String {
    let shown = |cell: Option<String>| cell.map_or("-".into(), |cell| neutralise(&cell).replace(['\n', '\t'], " "));
    let rows: Vec<Vec<String>> = rows.into_iter().map(|row| row.into_iter().map(shown).collect()).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
    let line = |row: &Vec<String>| {
        let padded =
            row.iter().zip(&widths).map(|(cell, width)| format!("{cell}{}", " ".repeat(width + 2 - cell.width())));
        padded.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
