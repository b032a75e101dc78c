//! The variables that one host would see at each place of a play.

use std::sync::Arc;

use fleetplay_model::vars::{Definition, Foreseen, Level, PlayVars, TaskVars};
use fleetplay_model::{Keywords, Loader, Play, RoleUse, Task, World};
use fleetplay_value::{Error, Map, Result, Text, path};

use super::Question;
use super::later::{self, Later};
use crate::check::{Visitor, walk};
use crate::place::Place;

pub struct Survey<'a> {
    pub world: &'a Arc<World>,
    pub host: &'a Text,
    /// Outside any role, block or task.
    pub in_play: Foreseen,
    /// Tasks that follow each other and see the same.
    pub stretches: Vec<(Vec<Arc<Task>>, Foreseen)>,
    /// Sets of variables that a later one of their level may have replaced.
    others: Vec<(Level, Arc<Map>)>,
    /// Of this play and those before it.
    pub later: Vec<Later>,
    /// What cannot be looked into before a run.
    pub gaps: Vec<String>,
    fault: Option<Error>,
}

impl<'a> Survey<'a> {
    pub fn of_inventory(world: &'a Arc<World>, question: &'a Question) -> Result<Self> {
        let folder = path::absolute(world.settings().playbook_dir.as_deref().unwrap_or("".as_ref()));
        Self::new(world, question, &PlayVars::new(&folder, Arc::default()), &Keywords::default())
    }

    pub fn of_play(world: &'a Arc<World>, question: &'a Question, play: &Play, earlier: &[Later]) -> Result<Self> {
        let mut survey = Self::new(world, question, &play.loader.vars.read(), &play.keywords)?;
        survey.later.extend(earlier.iter().filter(|later| later.outlives_play()).cloned());
        survey.later.extend(play.prompts.iter().filter_map(later::of_prompt));
        walk(play, &mut survey);
        survey.fault.take().map_or(Ok(survey), Err)
    }

    fn new(world: &'a Arc<World>, question: &'a Question, vars: &PlayVars, keywords: &Keywords) -> Result<Self> {
        let in_play = TaskVars::new(world, vars, keywords, None).foresee(&question.host)?;
        let place = |entry: &fleetplay_value::Value| entry.origin().map(Place::from).unwrap_or_default();
        let gaps = in_play.unread_files.iter().map(|entry| format!("{}: which vars file {entry} names", place(entry)));
        let others = question.extra.iter().map(|vars| (Level::Extra, Arc::new(vars.clone()))).collect();
        let (gaps, host, (stretches, later, fault)) = (gaps.collect(), &question.host, Default::default());
        Ok(Self { world, host, in_play, stretches, others, later, gaps, fault })
    }

    /// What a play for other hosts may still do to this one.
    pub fn for_other_hosts(self) -> impl Iterator<Item = Later> + use<> {
        self.later.into_iter().filter(|later| later.level == Level::InventoryHost)
    }

    pub fn names(&self) -> Vec<Text> {
        let everywhere = [&self.in_play].into_iter().chain(self.stretches.iter().map(|(_, seen)| seen));
        everywhere.flat_map(|seen| seen.scope().names()).collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    /// The latest first.
    pub fn other_definitions(&self, name: &str) -> impl Iterator<Item = Definition> {
        self.others.iter().rev().filter_map(move |(level, variables)| Definition::among(variables, name, *level))
    }

    fn add_task(&mut self, task: &Arc<Task>, loader: &Loader) -> Result<()> {
        let sees_the_same = |other: &Arc<Task>| {
            let (one, other) = (&task.keywords, &other.keywords);
            Arc::ptr_eq(&one.vars, &other.vars)
                && Arc::ptr_eq(&one.include_params, &other.include_params)
                && one.role.as_ref().map(Arc::as_ptr) == other.role.as_ref().map(Arc::as_ptr)
        };
        let seen = TaskVars::new(self.world, &loader.vars.read(), &task.keywords, None).foresee(self.host)?;
        self.later.extend(later::of_task(task, &seen.scope(), &mut self.gaps));
        match self.stretches.last_mut() {
            Some((tasks, _)) if sees_the_same(&tasks[0]) => tasks.push(task.clone()),
            _ => self.stretches.push((vec![task.clone()], seen)),
        }
        Ok(())
    }
}

impl Visitor for Survey<'_> {
    fn role(&mut self, role: &RoleUse) {
        let context = self.world.context();
        for (folder, level, merged) in
            [("defaults", Level::RoleDefaults, &role.defaults), ("vars", Level::RoleVars, &role.vars)]
        {
            // A file that the role did read has been read without fault.
            let files = context.vars_files(&role.path.join(folder).join("main"), true).ok().flatten();
            let each = files.into_iter().flatten().filter_map(|file| context.load_mapping(&file).ok());
            self.others.extend(each.map(Arc::new).chain([merged.clone()]).map(|variables| (level, variables)));
        }
        self.others.push((Level::RoleParams, role.params.clone()));
    }

    fn task(&mut self, task: &Arc<Task>, loader: &Loader, _: bool) {
        if let Err(error) = self.add_task(task, loader) {
            self.fault.get_or_insert(error);
        }
    }

    fn unfollowed(&mut self, task: &Task, why: Option<Error>) {
        let why = why.map(|error| format!(" ({error})")).unwrap_or_default();
        self.gaps.push(format!("{}: what this includes{why}", Place::from(&task.origin)));
    }
}
