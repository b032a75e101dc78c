//! The arguments of a task that was not simulated, in one line for whoever reviews the plan.

use fleetplay_context::activity;
use fleetplay_context::secrets::{MASK, looks_secret};
use fleetplay_model::{TaskKind, short_name};
use fleetplay_template::Scope;
use fleetplay_value::{Map, Value};
use fleetplay_wire::Param;

use super::PlannedTask;
use crate::actions::{Call, Resolved};

/// Somebody's module has not said which of its arguments are secret, so only those that name its object are shown.
const TELLING: [&str; 11] =
    ["method", "url", "name", "path", "src", "dest", "host", "port", "state", "seconds", "minutes"];
/// They often hold keys and tokens, though no module can say so.
const OFTEN_SECRET: [&str; 4] = ["body", "headers", "stdin", "data"];
const LONGEST: usize = 100;

pub fn what_would_run(call: &Call) -> String {
    let module = call.name.rsplit('.').next().unwrap_or_default();
    command_line(&call.args).filter(|_| call.resolved.traits().runs_command).unwrap_or_else(|| {
        let args = TELLING.into_iter().filter_map(|name| Some(format!(" {name}={}", call.args.get(name)?)));
        format!("{module}{}", args.collect::<String>())
    })
}

fn command_line(args: &Map) -> Option<String> {
    let argv = args.get("argv").map(|words| words.as_items().iter().map(Value::to_string));
    let line = ["_raw_params", "cmd"].iter().find_map(|name| args.get(name)).map(Value::to_string);
    let folder = args.get("chdir").map(|folder| format!("  (in {folder})")).unwrap_or_default();
    Some(format!("{}{folder}", line.or(argv.map(fleetplay_pycompat::shlex::join_words))?.trim()))
}

impl PlannedTask<'_> {
    /// What cannot be rendered yet stands as it was written.
    pub(super) fn what_it_is_given(&self, scope: &Scope) -> String {
        let spec = self.module.and_then(Resolved::spec);
        let shows_diff = activity::without_effects(|| self.task.keywords.flag("diff", scope).ok());
        let is_open =
            self.task.kind != TaskKind::Module || spec.is_some() && matches!(shows_diff, Some(Some(None | Some(true))));
        let is_declared = |name: &str| {
            spec.iter()
                .flat_map(|spec| spec.params())
                .filter(|param| param.secret)
                .flat_map(Param::names)
                .any(|it| it == name)
        };
        let rendered = |written: &Value| match activity::without_effects(|| scope.render(written)) {
            Some(Ok(value)) => value,
            _ => Some(written.clone()),
        };
        let (written, is_command) = (self.task.written_args(), self.traits().runs_command);
        let wanted = written.iter().filter(|(name, _)| {
            name.as_str().is_some_and(|name| is_command || is_open && name != "apply" || TELLING.contains(&name))
        });
        let args: Map = wanted.filter_map(|(name, value)| Some((name, rendered(value)?))).collect();
        if let Some(line) = command_line(&args).filter(|_| is_command) {
            return line;
        }
        let shown = |(name, value): (&Value, &Value)| {
            let word = name.to_string();
            let is_vaulted = value.any_part(&mut |part| {
                matches!(part, Value::Vaulted(_)) || part.as_text().is_some_and(|text| text.ciphertext().is_some())
            });
            let is_secret =
                is_vaulted || is_declared(&word) || OFTEN_SECRET.contains(&&*word) || looks_secret(name, value);
            // Masked before it is cut, since half a secret would not be recognised.
            let text = if is_secret {
                MASK.into()
            } else {
                scope.context().secrets.mask(&value.to_string()).replace('\n', "\\n")
            };
            let text = text.char_indices().nth(LONGEST).map_or(text.clone(), |(cut, _)| format!("{}...", &text[..cut]));
            if word == "_raw_params" { format!(" {text}") } else { format!(" {word}={text}") }
        };
        format!("{}{}", short_name(&self.task.action), args.iter().map(shown).collect::<String>())
    }
}
