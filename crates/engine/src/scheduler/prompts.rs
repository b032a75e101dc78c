//! Questions to the person who started the run: `vars_prompt` and `--step`.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use fleetplay_context::{Event, RunContext};
use fleetplay_model::Play;
use fleetplay_value::{Error, Result, Text, Value, map};

use super::run::Run;

/// `None` if the run was interrupted instead.
async fn ask(context: &RunContext, question: String, hidden: bool) -> Result<Option<String>> {
    context.cancel.run_until_cancelled(context.ask(question, hidden)).await.transpose()
}

pub async fn ask_variables(play: &Play) -> Result<()> {
    let context = play.loader.world.context();
    for written in &play.prompts {
        let entry = play.loader.static_scope(&play.keywords).render(written)?.unwrap_or_default();
        let name = entry.get("name").unwrap_or(&Value::Null).to_string();
        if context.settings.extra_vars.contains(&name) {
            continue;
        }
        let flag = |name: &str| entry.get(name).and_then(Value::to_bool);
        let (hidden, default) =
            (flag("private").unwrap_or(true), entry.get("default").filter(|default| !default.is_null()));
        let question = entry.get("prompt").map_or(name.clone(), Value::to_string);
        let question = default.map_or_else(|| format!("{question}: "), |default| format!("{question} [{default}]: "));
        let answer = ask_confirmed(context, question, hidden, flag("confirm") == Some(true)).await?;
        if let Some(answer) = &answer
            && hidden
        {
            context.secrets.remember(answer);
        }
        let answer = match (answer, default) {
            (Some(answer), default) if !answer.is_empty() || default.is_none() => answer,
            (_, default) => default.unwrap_or(&Value::Null).to_string(),
        };
        let value = match entry.get("encrypt").filter(|scheme| scheme.is_truthy()) {
            Some(scheme) => hashed(answer, scheme, &entry).map_err(|error| error.at(written.origin()))?,
            None if flag("unsafe") == Some(true) => answer.into(),
            None => Text::authored(answer, play.origin.clone()).into(),
        };
        Arc::make_mut(&mut play.loader.vars.write().vars).insert(name, value);
    }
    Ok(())
}

async fn ask_confirmed(context: &RunContext, question: String, hidden: bool, confirm: bool) -> Result<Option<String>> {
    if !context.prompts.has_terminal() {
        context.warn(Error::new("there is no terminal to ask at, so `vars_prompt` takes its defaults"));
        return Ok(None);
    }
    loop {
        let answer = ask(context, question.clone(), hidden).await?;
        if !confirm || answer.is_none() || ask(context, format!("confirm {question}"), hidden).await? == answer {
            return Ok(answer);
        }
        context.emit(Event::Detail { verbosity: 0, text: "The two answers differ. Once more:".into() });
    }
}

fn hashed(answer: String, scheme: &Value, entry: &Value) -> Result<Value> {
    let hash = fleetplay_template::filters::find("password_hash")
        .ok_or_else(|| Error::new("this build cannot hash passwords"))?;
    let named = map! { "hashtype" => scheme, "salt" => entry.get("salt"), "salt_size" => entry.get("salt_size") };
    hash(&answer.into(), &fleetplay_template::filters::Arguments { positional: Vec::new(), named })
}

/// Whether the task may run, which under `--step` is for the user to say.
pub async fn may_step_into(run: &Run, title: &str) -> Result<bool> {
    let context = run.context();
    if !run.is_stepping.load(Ordering::Relaxed) {
        return Ok(true);
    }
    let answer = ask(context, format!("Perform task: TASK: {title} (N)o/(y)es/(c)ontinue: "), false).await?;
    let answer = answer.unwrap_or_default().trim().to_lowercase();
    let goes_on = ["c", "continue"].contains(&answer.as_str());
    run.is_stepping.store(!goes_on, Ordering::Relaxed);
    Ok(goes_on || ["y", "yes"].contains(&answer.as_str()))
}
