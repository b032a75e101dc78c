//! What `check` found, as text and as JSON.

use std::collections::BTreeMap;
use std::path::Path;

use fleetplay_context::RunContext;
use fleetplay_model::Task;
use fleetplay_template::LevelForm;
use fleetplay_value::{Error, Origin};
use serde::Serialize;
use serde_json::json;

use super::accepted::{self, Baseline, Known};
use super::levels;
use crate::place::Place;

/// How many places the text gives for one name, without `-v`.
const FEW: usize = 3;

#[derive(Default)]
pub struct Findings {
    pub tasks: Counts,
    problems: Vec<Remark>,
    /// What runs, but hardly as it was meant, and what fails only in some runs.
    warnings: Vec<Remark>,
    undecided: Vec<Remark>,
    accepted: Vec<Remark>,
    /// The entries of the baseline that nothing matches any more.
    outdated: Vec<Known>,
    /// By kind and name.
    python: BTreeMap<(&'static str, String), Vec<Place>>,
    by_level: BTreeMap<LevelForm, Vec<Place>>,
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

#[derive(PartialEq, Serialize)]
pub struct Remark {
    pub message: String,
    hint: Option<String>,
    #[serde(flatten)]
    pub place: Place,
}

fn add_once<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

impl Findings {
    pub fn problem(&mut self, error: Error) {
        self.fault(error, true);
    }

    /// One that is not sure to fail the run is a warning.
    pub fn fault(&mut self, error: Error, is_fatal: bool) {
        let place = error.origin().map(Place::from).unwrap_or_default();
        let remark = Remark { message: error.to_string(), hint: error.hint().map(Into::into), place };
        add_once(if is_fatal { &mut self.problems } else { &mut self.warnings }, remark);
    }

    /// Those that are not accepted.
    pub fn remarks(&self) -> impl Iterator<Item = &Remark> {
        self.problems.iter().chain(&self.warnings).chain(&self.undecided)
    }

    pub fn mask_secrets(&mut self, context: &RunContext) {
        for remark in self.problems.iter_mut().chain(&mut self.warnings).chain(&mut self.undecided) {
            remark.message = context.secrets.mask(&remark.message).into_owned();
            remark.hint = remark.hint.as_ref().map(|hint| context.secrets.mask(hint).into_owned());
        }
    }

    pub fn accept_commented(&mut self, context: &RunContext) {
        self.accept(|Remark { place, .. }| {
            context.read_text(Path::new(&place.file)).is_ok_and(|text| accepted::by_comment(&text, place.line))
        });
    }

    pub fn accept_known(&mut self, mut baseline: Baseline) {
        self.accept(|remark| baseline.take(remark));
        self.outdated = baseline.findings;
    }

    fn accept(&mut self, mut is_known: impl FnMut(&Remark) -> bool) {
        for list in [&mut self.problems, &mut self.warnings, &mut self.undecided] {
            self.accepted.extend(list.extract_if(.., |remark| is_known(remark)));
        }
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

    pub fn depends_on_level(&mut self, form: LevelForm, origin: &Origin) {
        add_once(self.by_level.entry(form).or_default(), origin.into());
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
        let by_level = self.by_level.iter().flat_map(|(form, places)| {
            let [form, message, hint] = levels::explain(*form);
            places.iter().map(move |Place { file, line }| {
                json!({ "form": form, "message": message, "hint": hint, "file": file, "line": line })
            })
        });
        json!({
            "compat": by_level.collect::<Vec<_>>(),
            "tasks": self.tasks,
            "problems": self.problems,
            "warnings": self.warnings,
            "undecided": self.undecided,
            "accepted": self.accepted,
            "outdated": self.outdated,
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
        let outdated = |Known { file, message }: &Known| format!("  {file}: {message}\n");
        let by_level = self.by_level.iter().map(|(form, places)| {
            let [_, message, hint] = levels::explain(*form);
            entry(format!("{message}: {hint}"), places)
        });
        let sections: [(&str, String); 8] = [
            ("Depends on --compat", by_level.collect()),
            (
                "No time limit of their own (--stall and --budget apply)",
                self.unlimited.iter().map(|(module, places)| entry(module.clone(), places)).collect(),
            ),
            (
                "Needs Python",
                self.python.iter().map(|((kind, name), at)| entry(format!("{kind} {name}"), at)).collect(),
            ),
            ("Accepted", self.accepted.iter().filter(|_| every_place).map(remark).collect()),
            ("In the baseline, and no longer found", self.outdated.iter().map(outdated).collect()),
            ("Not checked", self.undecided.iter().map(remark).collect()),
            ("Likely mistakes", self.warnings.iter().map(remark).collect()),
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
            0 if !self.warnings.is_empty() || !self.accepted.is_empty() => "No problems.".to_owned(),
            0 if !self.undecided.is_empty() => "Nothing is missing or unsupported in what was checked.".to_owned(),
            0 => "Nothing is missing or unsupported.".to_owned(),
            1 => "1 problem.".to_owned(),
            count => format!("{count} problems."),
        };
        let others =
            [("Likely mistakes", &self.warnings), ("Not checked", &self.undecided), ("Accepted", &self.accepted)];
        let others = others.iter().filter(|(_, list)| !list.is_empty());
        let others: String = others.map(|(title, list)| format!(" {title}: {}.", list.len())).collect();
        format!("Tasks: {total}. Native: {native} ({share}%). Python: {python}. {verdict}{others}\n")
    }
}
