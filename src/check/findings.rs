//! What `check` found, as text and as JSON.

use std::collections::BTreeMap;
use std::path::Path;

use fleetplay_model::Task;
use fleetplay_value::{Error, Origin, path};
use serde::Serialize;
use serde_json::json;

/// How many places the text gives for one name, without `-v`.
const FEW: usize = 3;

#[derive(Default)]
pub struct Findings {
    pub tasks: Counts,
    problems: Vec<Remark>,
    undecided: Vec<Remark>,
    /// By kind and name.
    python: BTreeMap<(&'static str, String), Vec<Place>>,
    /// By module.
    unlimited: BTreeMap<String, Vec<Place>>,
}

/// Tasks as they are written: one in a role counts once, however often the role runs.
#[derive(Default, Serialize)]
pub struct Counts {
    pub total: usize,
    pub native: usize,
    pub python: usize,
    pub undecided: usize,
    pub broken: usize,
}

#[derive(Default, PartialEq, Serialize)]
struct Place {
    file: String,
    line: u32,
}

#[derive(PartialEq, Serialize)]
struct Remark {
    message: String,
    hint: Option<String>,
    #[serde(flatten)]
    place: Place,
}

impl From<&Origin> for Place {
    fn from(origin: &Origin) -> Self {
        let file = origin.file.strip_prefix(path::absolute(Path::new(""))).unwrap_or(&origin.file);
        Self { file: file.display().to_string(), line: origin.line }
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.line == 0 { f.write_str(&self.file) } else { write!(f, "{}:{}", self.file, self.line) }
    }
}

fn add_once<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

impl Findings {
    pub fn problem(&mut self, error: Error) {
        let place = error.origin().map(Place::from).unwrap_or_default();
        add_once(&mut self.problems, Remark { message: error.to_string(), hint: error.hint().map(Into::into), place });
    }

    pub fn undecided(&mut self, task: &Task, why: &str) {
        add_once(&mut self.undecided, Remark { message: why.into(), hint: None, place: (&task.origin).into() });
    }

    pub fn needs_python(&mut self, kind: &'static str, name: &str, origin: &Origin) {
        add_once(self.python.entry((kind, name.into())).or_default(), origin.into());
    }

    pub fn unlimited(&mut self, module: &str, origin: &Origin) {
        self.unlimited.entry(module.into()).or_default().push(origin.into());
    }

    pub fn has_problems(&self) -> bool {
        !self.problems.is_empty()
    }

    pub fn to_json(&self) -> serde_json::Value {
        let python = self.python.iter().flat_map(|((kind, name), places)| {
            places
                .iter()
                .map(move |Place { file, line }| json!({ "kind": kind, "name": name, "file": file, "line": line }))
        });
        let unlimited = self.unlimited.iter().flat_map(|(module, places)| {
            places.iter().map(move |Place { file, line }| json!({ "module": module, "file": file, "line": line }))
        });
        json!({
            "tasks": self.tasks,
            "problems": self.problems,
            "undecided": self.undecided,
            "python": python.collect::<Vec<_>>(),
            "unlimited": unlimited.collect::<Vec<_>>(),
        })
    }

    pub fn to_text(&self, every_place: bool) -> String {
        let entry = |name: String, places: &Vec<Place>| {
            let shown = if every_place { places.len() } else { FEW.min(places.len()) };
            let lines: String = places[..shown].iter().map(|place| format!("    {place}\n")).collect();
            let more =
                if shown < places.len() { format!("    and {} more\n", places.len() - shown) } else { String::new() };
            format!("  {name}\n{lines}{more}")
        };
        let remark = |Remark { message, hint, place }: &Remark| {
            let hint = hint.as_ref().map(|hint| format!("    hint: {hint}\n")).unwrap_or_default();
            format!("  {place}: {message}\n{hint}")
        };
        let sections: [(&str, String); 4] = [
            (
                "No time limit of their own (--stall and --budget apply)",
                self.unlimited.iter().map(|(module, places)| entry(module.clone(), places)).collect(),
            ),
            (
                "Needs Python",
                self.python.iter().map(|((kind, name), at)| entry(format!("{kind} {name}"), at)).collect(),
            ),
            ("Not checked", self.undecided.iter().map(remark).collect()),
            ("Will not run", self.problems.iter().map(remark).collect()),
        ];
        let sections = sections.iter().filter(|(_, body)| !body.is_empty());
        sections.map(|(title, body)| format!("{title}:\n{body}\n")).collect::<String>() + &self.summary()
    }

    fn summary(&self) -> String {
        let Counts { total, native, python, .. } = self.tasks;
        // Rounded down, so that 100% means all.
        let share = (native * 100).checked_div(total).unwrap_or(100);
        let verdict = match self.problems.len() {
            0 => "Nothing is missing or unsupported.".to_owned(),
            1 => "1 problem.".to_owned(),
            count => format!("{count} problems."),
        };
        format!("Tasks: {total}. Native: {native} ({share}%). Python: {python}. {verdict}\n")
    }
}
