//! Answers as rows, and rows as text, CSV or JSON.

use fleetplay_context::{neutralise, some_of};
use fleetplay_value::{Map, Text, Value};
use indexmap::IndexMap;

use super::gather::Fleet;
use super::name::FactName;
use super::{Form, fact};
use crate::table::columns;

type Cell = fn(&Map) -> Option<String>;

/// All that the usual columns read.
pub const USUAL_FACTS: [&str; 11] = [
    "distribution",
    "distribution_version",
    "kernel",
    "architecture",
    "processor_vcpus",
    "memtotal_mb",
    "default_ipv4",
    "default_ipv6",
    "all_ipv4_addresses",
    "env",
    "uptime_seconds",
];

const USUAL_COLUMNS: [(&str, Cell); 7] = [
    ("system", |facts| Some(format!("{} {}", fact(facts, "distribution")?, fact(facts, "distribution_version")?))),
    ("kernel", |facts| fact(facts, "kernel").map(Value::to_string)),
    ("arch", |facts| fact(facts, "architecture").map(Value::to_string)),
    ("cpus", |facts| fact(facts, "processor_vcpus").map(Value::to_string)),
    ("memory", |facts| Some(format!("{:.1} GiB", fact(facts, "memtotal_mb")?.to_float()? / 1024.0))),
    ("address", |facts| {
        let routed = ["default_ipv4.address", "default_ipv6.address", "all_ipv4_addresses.0"];
        let reached_at = || Some(fact(facts, "env.SSH_CONNECTION")?.as_str()?.split(' ').nth(2)?.to_owned());
        routed.iter().find_map(|name| fact(facts, name)).map(Value::to_string).or_else(reached_at)
    }),
    ("uptime", |facts| {
        let minutes = fact(facts, "uptime_seconds")?.to_int()? / 60;
        Some(match (minutes / 1440, minutes / 60 % 24) {
            (0, 0) => format!("{minutes}m"),
            (0, hours) => format!("{hours}h {}m", minutes % 60),
            (days, hours) => format!("{days}d {hours}h"),
        })
    }),
];

/// A cell that is null has no value.
#[derive(Default)]
pub struct Table {
    pub headings: Vec<String>,
    pub rows: Vec<Vec<Value>>,
    /// Stands in the place of the rows, for people.
    pub note: Option<String>,
}

/// Those of a table for people are in capitals.
pub fn headings<T: ToString>(names: impl IntoIterator<Item = T>, form: Form) -> Vec<String> {
    let names = names.into_iter().map(|name| name.to_string());
    names.map(|name| if matches!(form, Form::Text { .. }) { name.to_uppercase() } else { name }).collect()
}

pub fn hosts(count: usize) -> String {
    format!("{count} host{}", if count == 1 { "" } else { "s" })
}

/// A group of hosts as one cell.
pub fn host_list(names: &[Text], form: Form) -> Value {
    match form {
        Form::Text { names_all: false } => some_of(names).into(),
        Form::Json => names.iter().collect(),
        _ => names.iter().map(Text::as_str).collect::<Vec<_>>().join(", ").into(),
    }
}

pub fn of_hosts(fleet: &Fleet, has_usual: bool, chosen: &[&FactName], form: Form) -> Table {
    let usual = if has_usual { &USUAL_COLUMNS[..] } else { &[] };
    let names = ["host"].into_iter().chain(usual.iter().map(|(name, _)| *name)).map(String::from);
    let row = |(host, facts): &(Text, Map)| {
        let usual = usual.iter().map(|(_, cell)| cell(facts).into());
        [host.into()].into_iter().chain(usual).chain(chosen.iter().map(|name| name.cell(facts).into())).collect()
    };
    let headings = headings(names.chain(chosen.iter().map(|name| name.heading.clone())), form);
    Table { headings, rows: fleet.answered.iter().map(row).collect(), note: None }
}

/// The largest group first, unless the hosts `are_sorted`.
pub fn of_groups(fleet: &Fleet, by: &[FactName], are_sorted: bool, form: Form) -> Table {
    let mut groups: IndexMap<Vec<Value>, Vec<Text>> = IndexMap::new();
    for (host, facts) in &fleet.answered {
        groups.entry(by.iter().map(|name| name.cell(facts).into()).collect()).or_default().push(host.clone());
    }
    if !are_sorted {
        groups.sort_by(|_, one, _, other| other.len().cmp(&one.len()));
    }
    let row =
        |(values, hosts): (Vec<Value>, Vec<Text>)| [values, vec![hosts.len().into(), host_list(&hosts, form)]].concat();
    let names = by.iter().map(|name| name.heading.clone()).chain(["count".into(), "hosts".into()]);
    Table { headings: headings(names, form), rows: groups.into_iter().map(row).collect(), note: None }
}

impl Table {
    /// The hosts that `failed` get a row each, with the reason across the columns.
    pub fn to_text(&self, failed: &[(Text, String)]) -> String {
        let mut rows = vec![self.headings.iter().cloned().map(Some).collect::<Vec<_>>()];
        rows.extend(self.rows.iter().map(|row| row.iter().map(text_of).collect()));
        if self.rows.is_empty() {
            rows.clear();
        }
        rows.extend(failed.iter().map(|(host, reason)| vec![Some(host.to_string()), Some(reason.clone())]));
        self.note.iter().map(|note| format!("{}\n", neutralise(note))).collect::<String>() + &columns(rows)
    }

    /// The last column has the reason why a host has no facts.
    pub fn to_csv(&self, failed: &[(Text, String)]) -> String {
        let mut rows: Vec<Vec<Value>> =
            vec![self.headings.iter().map(|name| name.as_str().into()).chain(["error".into()]).collect()];
        rows.extend(self.rows.iter().map(|row| [&row[..], &[Value::Null]].concat()));
        let host_at = self.headings.iter().position(|name| name == "host" || name == "hosts").unwrap_or(0);
        for (host, reason) in failed {
            let mut row = vec![Value::Null; self.headings.len()];
            row[host_at] = host.into();
            rows.push([row, vec![reason.as_str().into()]].concat());
        }
        // Quotes keep a cell whole also where a spreadsheet splits at semicolons.
        let mut csv = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Always).from_writer(Vec::new());
        for row in rows {
            csv.write_record(row.iter().map(spreadsheet_text)).expect("rows of one length can be written to memory");
        }
        String::from_utf8_lossy(&csv.into_inner().unwrap_or_default()).into_owned()
    }

    /// An object for each row.
    pub fn to_json(&self) -> serde_json::Value {
        let object = |row: &Vec<Value>| -> serde_json::Value {
            self.headings.iter().zip(row).map(|(name, cell)| (name, cell.to_json())).collect()
        };
        self.rows.iter().map(object).collect()
    }
}

fn text_of(cell: &Value) -> Option<String> {
    (!cell.is_null()).then(|| cell.to_string())
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
fn spreadsheet_text(cell: &Value) -> String {
    let text = neutralise(&text_of(cell).unwrap_or_default()).into_owned();
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if (is_formula || text.starts_with(['\t', '\n'])) && cell.number().is_none() { format!("'{text}") } else { text }
}
