//! What there is to say of one variable in one play.

use std::collections::HashSet;
use std::sync::Arc;

use fleetplay_context::secrets::MASK;
use fleetplay_model::Task;
use fleetplay_model::vars::{Definition, Foreseen, Level};
use fleetplay_modules::builtin::system::setup::fact_names;
use fleetplay_template::Read;
use fleetplay_value::{ErrorKind, Merge, Origin, Result, Subject, Value, source};
use indexmap::IndexSet;

use super::survey::Survey;
use crate::place::Place;
use crate::table::columns;

/// Without `-v`, a value in a list is cut after so many characters.
const WIDEST: usize = 60;
/// Without `-v`, so many gaps are named.
const FEW: usize = 3;
/// Built in, but not before the run has come to them.
const OF_THE_RUN: [&str; 7] = [
    "ansible_facts",
    "ansible_loop",
    "ansible_play_batch",
    "ansible_play_hosts",
    "ansible_play_hosts_all",
    "item",
    "play_hosts",
];

pub struct Explanation<'a> {
    survey: &'a Survey<'a>,
    read: &'a Read,
    /// The highest first.
    rows: Vec<Row<'a>>,
}

struct Row<'a> {
    definition: Definition,
    wins_in_play: bool,
    /// The tasks in which it wins, where another wins in the play. With what the first of them sees.
    wins_in: Option<(Vec<Arc<Task>>, &'a Foreseen)>,
    proviso: Option<String>,
}

impl<'a> Explanation<'a> {
    pub fn new(survey: &'a Survey, read: &'a Read) -> Result<Self> {
        let (name, mut this) = (&*read.variable, Self { survey, read, rows: Vec::new() });
        for (rank, definition) in survey.in_play.definitions(name)?.into_iter().enumerate() {
            this.row(definition).wins_in_play |= rank == 0;
        }
        for (tasks, seen) in &survey.stretches {
            for (rank, definition) in seen.definitions(name)?.into_iter().enumerate() {
                let row = this.row(definition);
                if rank == 0 && !row.wins_in_play {
                    row.wins_in.get_or_insert((Vec::new(), seen)).0.extend(tasks.iter().cloned());
                }
            }
        }
        for definition in survey.other_definitions(name) {
            this.row(definition);
        }
        for (definition, proviso) in later_definitions(survey, name) {
            this.row(definition).proviso.get_or_insert(proviso);
        }
        // Among the groups' levels, the configuration decides, and they have come in its order.
        let rank = |level| {
            if (Level::InventoryGroup..Level::InventoryHost).contains(&level) { Level::InventoryGroup } else { level }
        };
        this.rows.sort_by_key(|row| std::cmp::Reverse(rank(row.definition.level)));
        Ok(this)
    }

    /// One definition may be met at many places, and at two levels.
    fn row(&mut self, definition: Definition) -> &mut Row<'a> {
        let is_it = |Row { definition: known, .. }: &Row| {
            let has_line = known.origin.as_ref().is_some_and(|origin| origin.line > 0);
            known.origin == definition.origin && (has_line || *known == definition)
        };
        let at = self.rows.iter().position(is_it).unwrap_or(self.rows.len());
        if at == self.rows.len() {
            self.rows.push(Row { definition, wins_in_play: false, wins_in: None, proviso: None });
        }
        &mut self.rows[at]
    }

    /// `None` if nothing defines it.
    pub fn to_text(&self) -> Option<String> {
        let (read, Survey { host, in_play, gaps, .. }) = (self.read, self.survey);
        self.rows.first()?;
        let winner = self.rows.iter().find(|row| row.wins_in_play);
        let mut sources = Sources { of: self, lines: Vec::new(), seen: HashSet::new(), unsettled: IndexSet::new() };
        let local = self.rows.iter().filter_map(|row| Some((row, row.wins_in.as_ref()?.1)));
        for (row, seen) in winner.map(|row| (row, in_play)).into_iter().chain(local).take(FEW) {
            sources.follow(seen, part_of(&row.definition.value, read), 1);
        }
        let outranks = |row: &Row| winner.is_none_or(|winner| row.definition.level >= winner.definition.level);
        let may_change =
            !sources.unsettled.is_empty() || self.rows.iter().any(|row| row.proviso.is_some() && outranks(row));
        let mut text = match winner {
            Some(_) => {
                let doubt = if may_change { ", before any task has run" } else { "" };
                format!("On {host}{doubt}, {read} {}\n", self.verdict(in_play, read, usize::MAX))
            }
            None if self.rows.iter().any(|row| row.wins_in.is_some()) => {
                format!("On {host}, {read} is defined only in some tasks\n")
            }
            None => format!("On {host}, {read} is known only in a run\n"),
        };

        let line = |row: &Row| {
            let Definition { level, group, origin, .. } = &row.definition;
            let group = group.as_ref().map(|group| format!(" ({group})")).unwrap_or_default();
            let mark = if row.wins_in_play { '*' } else { ' ' };
            vec![
                Some(format!("{mark} {:>2} {}{group}", *level as u8, level.title())),
                origin.as_ref().map(|origin| Place::from(origin).to_string()),
                Some(self.written(&row.definition, read)),
                Some(self.remark(row, outranks(row))),
            ]
        };
        text += &columns(self.rows.iter().map(line).collect());
        if !sources.lines.is_empty() {
            text += &format!("It is made from:\n{}", sources.lines.concat());
        }
        let is_final = winner.is_some_and(|row| row.definition.level >= Level::Extra) && sources.lines.is_empty();
        let gaps: IndexSet<_> = sources.unsettled.iter().chain(gaps.iter().filter(|_| !is_final)).collect();
        if !gaps.is_empty() {
            let shown = if self.is_verbose() { gaps.len() } else { gaps.len().min(sources.unsettled.len() + FEW) };
            text += "Only a run can know:\n";
            text.extend(gaps.iter().take(shown).map(|gap| format!("  {gap}\n")));
            text.extend((gaps.len() > shown).then(|| format!("  and {} more, which -v lists\n", gaps.len() - shown)));
        }
        Some(text)
    }

    fn remark(&self, row: &Row, outranks: bool) -> String {
        let is_merged =
            self.survey.world.settings().hash_behaviour == Merge::Deep && row.definition.value.as_map().is_some();
        match (&row.wins_in, &row.proviso) {
            _ if row.wins_in_play && is_merged => "<- wins, merged with the mappings below".into(),
            _ if row.wins_in_play => "<- wins".into(),
            (Some((tasks, seen)), _) => {
                let is_plain = seen.scope().reads_of_value(&row.definition.value).is_empty() && !is_merged;
                let value = if is_plain {
                    String::new()
                } else {
                    format!(", where it {}", self.verdict(seen, self.read, WIDEST))
                };
                format!("<- wins in {}{value}", described(tasks, row.definition.level))
            }
            (_, Some(proviso)) if outranks => format!("<- would win {proviso}"),
            (_, Some(proviso)) => format!("loses even {proviso}"),
            _ => String::new(),
        }
    }

    /// What follows the name, as in `is 8080`.
    fn verdict(&self, seen: &Foreseen, read: &Read, widest: usize) -> String {
        let scope = seen.scope();
        let winner = seen.definitions(&read.variable).ok().and_then(|all| all.into_iter().next()?.origin);
        match scope.look_at(read) {
            Some(Ok(_)) if self.is_vaulted(winner.as_ref()) => format!("is {MASK}"),
            Some(Ok(value)) => format!("is {}", self.spelled(&self.survey.world.shown(&scope, read, &value), widest)),
            Some(Err(error))
                if !matches!(error.subject(), Some(Subject::Variable(_))) && self.survey.world.hides(&scope, read) =>
            {
                "cannot be had; the reason may hold a secret, and --show-secrets shows it".into()
            }
            Some(Err(error)) if error.kind() == ErrorKind::Undefined => format!("has no value yet: {error}"),
            Some(Err(error)) => format!("cannot be had: {error}"),
            None => "is known only in a run, since it takes a lookup or a plugin that may have an effect".into(),
        }
    }

    fn written(&self, Definition { value, origin, .. }: &Definition, read: &Read) -> String {
        let world = self.survey.world;
        match value {
            Value::NotKnownYet(what) => format!("({what})"),
            Value::Vaulted(_) => format!("{MASK} (vault)"),
            _ if self.is_vaulted(origin.as_ref()) => format!("{MASK} (vault)"),
            _ => self.spelled(part_of(&world.without_secrets(&(&read.variable).into(), value), read), WIDEST),
        }
    }

    fn spelled(&self, value: &Value, widest: usize) -> String {
        let text = match value {
            Value::Omit => "omit".into(),
            _ if value.as_str() == Some(MASK) => MASK.into(),
            _ => fleetplay_report::json_line(value),
        };
        match text.char_indices().nth(widest).filter(|_| !self.is_verbose()) {
            Some((cut, _)) => format!("{}...", &text[..cut]),
            None => text,
        }
    }

    /// Whether what stands there is to be hidden for being in a vault.
    fn is_vaulted(&self, origin: Option<&Origin>) -> bool {
        !self.survey.world.settings().display.show_secrets
            && origin.is_some_and(|origin| source::is_vault(&origin.file))
    }

    fn is_verbose(&self) -> bool {
        self.survey.world.settings().verbosity > 0
    }
}

/// The variables that a value is made from, and those that they are made from.
struct Sources<'a> {
    of: &'a Explanation<'a>,
    lines: Vec<String>,
    seen: HashSet<Read>,
    /// Those that a run may set.
    unsettled: IndexSet<String>,
}

impl Sources<'_> {
    fn follow(&mut self, seen: &Foreseen, written: &Value, depth: usize) {
        let reads = seen.scope().reads_of_value(written);
        for read in reads.iter().cloned() {
            let path = self.of.survey.world.path_of(&seen.scope(), &read, &reads);
            if !self.seen.insert(read.clone()) {
                continue;
            }
            let winner = seen.definitions(&read.variable).ok().and_then(|all| all.into_iter().next());
            let is_open = |later: &Definition| winner.as_ref().is_none_or(|winner| later.level >= winner.level);
            let later = later_definitions(self.of.survey, &read.variable).find(|(later, _)| is_open(later));
            let later = later.or_else(|| (&*read.variable == "ansible_facts").then(as_fact));
            if let Some((later, proviso)) = &later {
                self.unsettled.insert(format!("{path}: {} {proviso}", whence(later)));
            }
            let indent = "  ".repeat(depth);
            let Some(winner) = winner.filter(|winner| winner.level != Level::Facts || later.is_none()) else {
                let said = match &*read.variable {
                    _ if read.is_everything() => "is read whole, or by a computed name".into(),
                    "hostvars" | "vars" => self.of.verdict(seen, &read, WIDEST),
                    _ if later.is_some() => "is known only in a run".into(),
                    _ => "is undefined".into(),
                };
                self.lines.push(format!("{indent}{path} {said}\n"));
                continue;
            };
            let part = part_of(&winner.value, &read);
            let is_made = !seen.scope().reads_of_value(part).is_empty();
            let form = if is_made { format!(": {}", self.of.written(&winner, &read)) } else { String::new() };
            self.lines.push(format!(
                "{indent}{path} {} ({}{form})\n",
                self.of.verdict(seen, &read, WIDEST),
                whence(&winner)
            ));
            self.follow(seen, part, depth + 1);
        }
    }
}

fn whence(Definition { level, origin, .. }: &Definition) -> String {
    origin.iter().fold(level.title().into(), |title, origin| format!("{title}, {}", Place::from(origin)))
}

/// The latest first, each with its proviso.
fn later_definitions<'a>(survey: &'a Survey, name: &'a str) -> impl Iterator<Item = (Definition, String)> {
    let is_fact = name.strip_prefix("ansible_").is_some_and(|short| fact_names().any(|fact| fact == short));
    let built_in = OF_THE_RUN.contains(&name).then(|| (unknown(Level::Magic, "a run's own"), "in a run".into()));
    let of_tasks = survey.later.iter().rev();
    let of_tasks = of_tasks.filter_map(move |later| {
        Some((Definition::among(&later.variables, name, later.level)?, later.proviso.clone()))
    });
    of_tasks.chain((is_fact || name == "ansible_facts").then(as_fact).or(built_in))
}

fn as_fact() -> (Definition, String) {
    (unknown(Level::Facts, "what the host says"), "once they are gathered".into())
}

fn unknown(level: Level, what: &str) -> Definition {
    Definition { level, group: None, origin: None, value: Value::NotKnownYet(what.into()) }
}

/// As far as the read's keys lead in what was written.
fn part_of<'a>(written: &'a Value, read: &Read) -> &'a Value {
    let step = |value: &'a Value, key: &Value| {
        let element = || value.as_list()?.get(usize::try_from(key.to_int()?).ok()?);
        value.as_map().and_then(|map| map.get_by(key)).or_else(element).ok_or(value)
    };
    read.keys.iter().try_fold(written, step).unwrap_or_else(|reached| reached)
}

fn described(tasks: &[Arc<Task>], level: Level) -> String {
    let roles: Option<IndexSet<_>> = tasks.iter().map(|task| Some(task.keywords.role.as_ref()?.full_name())).collect();
    match roles.filter(|_| matches!(level, Level::RoleDefaults | Level::RoleVars | Level::RoleParams)) {
        Some(roles) if roles.len() == 1 => format!("the role {}", roles[0]),
        Some(roles) => format!("the role {} and {} more", roles[0], roles.len() - 1),
        None if tasks.len() == 1 => format!("\"{}\"", tasks[0].written_title()),
        None => format!("\"{}\" and {} more", tasks[0].written_title(), tasks.len() - 1),
    }
}
