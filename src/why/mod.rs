//! Answers "where does this value come from?" without connecting to a host.

mod explanation;
mod later;
mod question;
mod survey;

use std::sync::Arc;

use fleetplay_context::activity::Activity;
use fleetplay_model::{Playbook, World};
use fleetplay_value::{Error, Result, Text};
use indexmap::IndexMap;

use crate::place::Place;
use explanation::Explanation;
use survey::Survey;

pub use question::Question;

/// No lookup runs a command, writes a file or calls a plugin for it.
pub fn answer(world: &Arc<World>, question: &Question) -> Result<String> {
    let (activity, mut answer) = (Activity::new(&world.context().cancel, None), Ok(String::new()));
    activity.forbid_effects();
    activity.enter(|| answer = explain(world, question));
    answer
}

fn explain(world: &Arc<World>, question: &Question) -> Result<String> {
    let Question { host, read, .. } = question;
    if !world.inventory.has_host(host) {
        let error = Error::new(format!("the inventory has no host '{host}'")).with_hint("name the inventory with -i");
        return Err(error.suggesting(host, world.inventory.host_names().iter().map(Text::as_str)));
    }
    let Some(path) = question.playbook else {
        let survey = Survey::of_inventory(world, question)?;
        let text = Explanation::new(&survey, read)?.to_text();
        let hint = "plays and roles count only when a playbook is named";
        return text.ok_or_else(|| undefined(question, &survey.names(), hint));
    };

    // Plays of which the same is to be said are told together.
    let (mut answers, mut names): (IndexMap<Option<String>, Vec<String>>, Vec<Text>) = Default::default();
    let mut later = Vec::new();
    for play in Playbook::load(path, world)?.plays {
        world.inventory.set_playbook_folder(&play.loader.folder);
        let proviso = match play.pattern().and_then(|pattern| world.inventory.select_unlimited(&pattern)) {
            Ok(hosts) if hosts.contains(host) => "",
            Ok(hosts) if !hosts.is_empty() || !later.iter().any(later::Later::changes_groups) => {
                later.extend(Survey::of_play(world, question, &play, &[])?.for_other_hosts());
                continue;
            }
            _ => ", if the run gives it this host",
        };
        let survey = Survey::of_play(world, question, &play, &later)?;
        let title = format!("\"{}\" ({}{proviso})", play.title(), Place::from(&play.origin));
        answers.entry(Explanation::new(&survey, read)?.to_text()).or_default().push(title);
        names.extend(survey.names());
        later = survey.later;
    }
    if answers.is_empty() {
        let error = Error::new(format!("no play of {} is for {host}", path.display()));
        return Err(error.with_hint("leave the playbook out to see what the inventory gives the host"));
    }
    if answers.keys().all(Option::is_none) {
        return Err(undefined(question, &names, "a module may still return it as a fact"));
    }
    let section = |(text, titles): (Option<String>, Vec<String>)| {
        let text = text.unwrap_or_else(|| format!("{read} is undefined on {host}\n"));
        format!("In the play{} {}:\n{text}", if titles.len() == 1 { "" } else { "s" }, titles.join(", "))
    };
    Ok(answers.into_iter().map(section).collect::<Vec<_>>().join("\n"))
}

fn undefined(Question { host, read, is_built_in, .. }: &Question, known: &[Text], hint: &str) -> Error {
    let error = Error::new(format!("nothing defines `{}` for {host}", read.variable)).with_hint(hint);
    if *is_built_in {
        return error
            .with_hint(format!("in a template, `{}` is then the built-in function of that name", read.variable));
    }
    error.suggesting(&read.variable, known.iter().map(Text::as_str))
}
