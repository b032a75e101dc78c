//! What a callback may ask about the run. It is answered as things stand now, which may be later than its event.

use std::sync::Arc;

use fleetplay_context::RunContext;
use fleetplay_model::vars::TaskVars;
use fleetplay_model::{Play, main_tasks};
use fleetplay_value::{Error, Map, Result, Value, map};

use super::messages::described_task;
use crate::side;

pub fn answer(question: &Value, context: &RunContext, plays: &[Arc<Play>]) -> Result<Value> {
    let text = |name| question.get(name).and_then(Value::as_text);
    let number = question.get("play").and_then(Value::to_int).unwrap_or(1) as usize;
    let play = plays.get(number.wrapping_sub(1)).ok_or_else(|| Error::new("there is no such play"))?;
    let inventory = &play.loader.world.inventory;
    let hosts =
        || Ok::<Value, Error>(inventory.select_quietly(text("pattern").map_or("all", |it| it))?.iter().collect());
    match text("about").map_or("", |about| about) {
        "hosts" => hosts(),
        "groups" => Ok(inventory.groups()),
        "extra_variables" => Ok(context.settings.extra_vars.clone().into()),
        "inventory_variables" => {
            let layers = inventory.variables(text("host").map_or("", |host| host))?;
            Ok(layers.iter().flat_map(|layer| layer.iter()).collect::<Map>().into())
        }
        "tasks" => {
            let tasks = main_tasks(&play.steps).into_iter().map(|task| {
                let written = task.for_callbacks(task.name.as_deref());
                described_task(context, &task.written_title(), &task.action, &task.origin, &written)
            });
            Ok(tasks.collect())
        }
        about => {
            let of_play = if about == "variables" && text("pattern").is_some() { hosts()? } else { Vec::new().into() };
            let lists = map! { "ansible_play_hosts_all" => &of_play, "ansible_play_hosts" => &of_play, "ansible_play_batch" => &of_play };
            let vars = TaskVars::new(&play.loader.world, &play.loader.vars.read(), &play.keywords, Some(lists.into()));
            let scope = match text("host").filter(|_| about == "variables") {
                Some(host) => vars.for_host(host)?,
                None => vars.without_host(),
            };
            side::answer(&question.as_map().cloned().unwrap_or_default(), context, Some(&scope))
        }
    }
}
