//! `facts`: questions to a fleet.

mod changes;
mod gather;
mod name;
mod select;
mod snapshot;
mod table;

use std::collections::HashSet;
use std::path::PathBuf;

use clap::Args;
use fleetplay_model::inventory::join_patterns;
use fleetplay_report::Style;
use fleetplay_value::{Error, ErrorKind, Map, Result, Text, Value};
use serde_json::json;

use super::flags::{self, Loading, Running};
use super::{cluster_facts, exec};
use crate::app::App;
use gather::{Fleet, Wanted};
use name::FactName;
use select::{Condition, SortKey};
use snapshot::Snapshot;
use table::Table;

#[derive(Args)]
pub struct Facts {
    /// The hosts to ask
    #[arg(default_value = "all")]
    pattern: String,
    /// A column in place of the usual ones, such as kernel, default_ipv4.gateway, packages.nginx or services.ssh
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    fact: Vec<FactName>,
    /// Only the hosts for which this holds, written as for `when`; may be repeated
    #[arg(long = "where", value_name = "CONDITION")]
    conditions: Vec<String>,
    /// One row for each value of this fact, the commonest first
    #[arg(long, value_name = "NAME", value_delimiter = ',', conflicts_with_all = ["fact", "compare", "since"])]
    group_by: Vec<FactName>,
    /// Order the rows by this fact; -NAME puts the largest first
    #[arg(long, value_name = "NAME", value_delimiter = ',', allow_hyphen_values = true)]
    #[arg(conflicts_with_all = ["compare", "since"])]
    sort: Vec<SortKey>,
    /// Show the facts in which two hosts differ
    #[arg(long, value_name = "HOST", num_args = 2, action = clap::ArgAction::Set)]
    #[arg(conflicts_with_all = ["pattern", "conditions", "since"])]
    compare: Vec<String>,
    /// Keep the facts in a file, for --since
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Show what has changed since this file was saved
    #[arg(long, value_name = "FILE")]
    since: Option<PathBuf>,
    /// Print JSON: an object of host to facts
    #[arg(long)]
    json: bool,
    /// Print the table as CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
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

/// What the flags ask, once it is known to make sense.
struct Question {
    facts: Vec<FactName>,
    conditions: Vec<Condition>,
    group_by: Vec<FactName>,
    sort: Vec<SortKey>,
    compare: Vec<String>,
    save: Option<PathBuf>,
    since: Option<Snapshot>,
    form: Form,
    cluster: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Text { names_all: bool },
    Csv,
    Json,
}

impl Facts {
    pub fn run(self, app: &mut App) -> Result<u8> {
        let only_lists = self.running.list_hosts;
        let args = exec::module_arguments(self.args.as_deref().unwrap_or_default(), false)?;
        let mut settings = self.running.settings(app, !only_lists)?;
        settings.playbook_dir = self.playbook_dir.as_deref().map(flags::path).or(settings.playbook_dir);
        // A failure has its row in the table, so one line of it will do on standard error.
        settings.display.one_line = !self.json;
        self.loading.settle(settings, Style::FailuresOnly, app)?;
        let pattern = if self.compare.is_empty() { self.pattern } else { join_patterns(self.compare.iter().cloned()) };
        if only_lists {
            return exec::list_hosts(app, &pattern);
        }

        let context = &app.context;
        let since = self.since.as_deref().map(|file| Snapshot::read(file, self.cluster)).transpose()?;
        let question = Question {
            facts: since.as_ref().map_or(Ok(self.fact.clone()), |since| since.covering(&self.fact))?,
            conditions: self.conditions.iter().map(|text| Condition::new(context, text)).collect::<Result<_>>()?,
            form: match (self.json, self.csv) {
                (true, _) => Form::Json,
                (_, true) => Form::Csv,
                _ => Form::Text { names_all: context.settings.verbosity > 0 },
            },
            group_by: self.group_by,
            sort: self.sort,
            compare: self.compare,
            save: self.save,
            cluster: self.cluster,
            since,
        };
        if let Some(file) = &question.save {
            snapshot::refuse_other_file(file)?;
        }
        let mut fleet = Fleet::gather(app, &pattern, &question.wanted(), args, question.cluster)?;
        name::warn_of_missing(&app.context, question.named(), &fleet);
        select::keep_matching(&mut fleet, &question.conditions)?;
        select::sort(&mut fleet, &question.sort);
        fleet.mask_secrets();
        let answer = question.answer(&fleet)?;
        app.print(answer)?;
        if let Some(file) = &question.save {
            let saved = Snapshot::of(&fleet, &question.facts, question.cluster, question.since.as_ref()).write(file);
            match saved {
                Ok(count) => eprintln!("Saved the facts of {} in {}", table::hosts(count), file.display()),
                Err(error) if fleet.exit_code != 0 => app.context.warn(error),
                Err(error) => return Err(error),
            }
        }
        Ok(fleet.exit_code)
    }
}

impl Question {
    /// All the facts that the flags name.
    fn named(&self) -> impl Iterator<Item = &FactName> {
        let read = self.conditions.iter().flat_map(|condition| &condition.facts);
        self.facts.iter().chain(&self.group_by).chain(self.sort.iter().map(|key| &key.name)).chain(read)
    }

    fn wanted(&self) -> Wanted {
        let is_whole = self.save.is_some() || self.since.is_some() || !self.compare.is_empty();
        let is_whole = self.facts.is_empty() && (is_whole || self.form == Form::Json && self.group_by.is_empty());
        let mut wanted = Wanted::of(self.named());
        wanted.is_everything |= is_whole || self.conditions.iter().any(|condition| condition.may_read_any);
        if self.facts.is_empty() && self.group_by.is_empty() && !self.cluster {
            let has_usual_columns = self.conditions.iter().all(|condition| condition.facts.is_empty());
            wanted.system.extend(table::USUAL_FACTS.iter().filter(|_| has_usual_columns).map(|name| name.to_string()));
        }
        wanted
    }

    fn answer(&self, fleet: &Fleet) -> Result<String> {
        let table = match (&self.since, &self.compare[..]) {
            (Some(since), _) => changes::since(since, fleet, &self.facts, self.form),
            (_, [one, other]) => changes::between([one, other], fleet, &self.facts, self.form)?,
            _ if !self.group_by.is_empty() => table::of_groups(fleet, &self.group_by, !self.sort.is_empty(), self.form),
            _ if self.form == Form::Json => return Ok(self.facts_as_json(fleet)),
            _ if self.save.is_some() && self.form != Form::Csv => Table::default(),
            _ if self.cluster && self.facts.is_empty() => return self.cluster_table(fleet),
            _ => self.table_of_hosts(fleet),
        };
        Ok(match self.form {
            Form::Text { .. } => table.to_text(&fleet.failed),
            Form::Csv => table.to_csv(&fleet.failed),
            Form::Json => super::json_text(table.to_json()),
        })
    }

    /// Without `--fact`, a condition's own facts are the columns.
    fn table_of_hosts(&self, fleet: &Fleet) -> Table {
        let mut chosen: Vec<_> = self.facts.iter().collect();
        let has_usual = chosen.is_empty() && self.conditions.iter().all(|condition| condition.facts.is_empty());
        if chosen.is_empty() {
            let is_brief = |name: &&FactName| {
                let mut values = fleet.answered.iter().filter_map(|(_, facts)| name.cell(facts));
                values.all(|value| !value.any_part(&mut |part| part.as_map().is_some()))
            };
            let mut shown: HashSet<String> = has_usual.then(|| "kernel".to_owned()).into_iter().collect();
            chosen.extend(self.named().filter(is_brief).filter(|name| shown.insert(name.to_string())));
        }
        let mut table = table::of_hosts(fleet, has_usual, &chosen, self.form);
        if fleet.answered.is_empty() && fleet.answers > 0 {
            table.note = Some(format!("None of the {} that answered matches.", table::hosts(fleet.answers)));
        }
        table
    }

    fn cluster_table(&self, fleet: &Fleet) -> Result<String> {
        if self.form == Form::Csv {
            let error = Error::of(ErrorKind::Options, "with --cluster, --csv needs the columns to be named");
            return Err(error.with_hint("add some, as in --fact cluster.versions.kubelet"));
        }
        let nodes = if fleet.answered.is_empty() { String::new() } else { cluster_facts::table(&fleet.answered) };
        Ok(nodes + &Table::default().to_text(&fleet.failed))
    }

    /// With `--fact`, each host has a part of what it has without.
    fn facts_as_json(&self, fleet: &Fleet) -> String {
        let of_host = |(host, facts): &(Text, Map)| {
            let mut json =
                json!(if self.facts.is_empty() { facts.to_json() } else { name::pick(facts, &self.facts).to_json() });
            json.sort_all_objects();
            (host.to_string(), json)
        };
        let mut all: serde_json::Map<_, _> = fleet.answered.iter().map(of_host).collect();
        if self.sort.is_empty() {
            all.sort_keys();
        }
        super::indented(&all.into())
    }
}

/// A fact by a path such as `default_ipv4.address`, with or without `ansible_`.
pub(super) fn fact<'a>(facts: &'a Map, path: &str) -> Option<&'a Value> {
    path.parse::<FactName>().ok()?.find(facts)
}
