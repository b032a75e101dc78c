//! Starts Python while the first logins are under way, if the playbooks name a plugin.
//!
//! It imports no plugin and asks Python nothing: an earlier task may yet install what a plugin needs.

use std::sync::Arc;

use fleetplay_engine::actions::{Modules, Resolved};
use fleetplay_model::{Playbook, Task, TaskKind, main_tasks};
use fleetplay_template::{Environment, NoPlugins, PluginKind, Plugins, Scope, UsedPlugins};
use fleetplay_value::{Map, Result, Value};

use crate::Python;
use crate::installation::Memo;

impl Python {
    /// Looks at the tasks that are loaded, and at the variables of their plays and roles, on a thread of its own.
    pub fn start_early(self: &Arc<Self>, playbooks: &[Playbook]) {
        let plays: Vec<_> = playbooks.iter().flat_map(|playbook| &playbook.plays).cloned().collect();
        let python = self.clone();
        let look = move || {
            let guess = Arc::new(Guess { python: python.clone(), rivalled: Default::default() });
            let environment = fleetplay_template::environment(&python.runner.side.at.context, guess);
            let tasks: Vec<_> = plays.iter().flat_map(|play| main_tasks(&play.steps)).collect();
            let has_action = tasks.iter().any(|task| python.is_action_plugin(task));
            let layers = plays.iter().flat_map(|play| {
                let vars = play.loader.vars.read();
                [&vars.vars, &vars.role_defaults, &vars.role_vars].map(|layer| Value::from(layer.clone()))
            });
            let mut written = tasks.iter().flat_map(|task| rendered_parts(task)).chain(layers);
            if has_action || written.any(|value| python.names_plugin(&value, &environment)) {
                python.runner.side.warm_up(has_action);
            }
        };
        // Without the thread, Python starts when it is needed.
        let _ = std::thread::Builder::new().name("early start".into()).stack_size(8 << 20).spawn(look);
    }

    fn is_action_plugin(self: &Arc<Self>, task: &Task) -> bool {
        let resolve = || Modules { foreign: self.clone() }.resolve(&task.action, &task.keywords.collections());
        task.kind == TaskKind::Module
            && !task.action.is_template()
            && matches!(resolve(), Ok(Resolved::Foreign(foreign)) if foreign.action.is_some())
    }

    fn names_plugin(&self, value: &Value, environment: &Environment) -> bool {
        value.any_part(&mut |part| {
            // A copy, since a text keeps what it was compiled to, and a later include may bring more plugins.
            let text = part.as_text().filter(|text| text.is_template() && text.contains(['|', '(']));
            let used = text.and_then(|text| UsedPlugins::of_template(&text.derive(text.as_str()), environment).ok());
            let UsedPlugins { filters, tests, lookups, .. } = used.unwrap_or_default();
            let kinds = [(PluginKind::Filter, filters), (PluginKind::Test, tests), (PluginKind::Lookup, lookups)];
            kinds.iter().any(|(kind, names)| names.iter().any(|name| self.plugins.could_exist(*kind, name)))
        })
    }
}

/// Takes a native name for a plugin wherever Python would have to be asked.
struct Guess {
    python: Arc<Python>,
    /// One for each kind.
    rivalled: [Memo<bool>; 3],
}

impl Plugins for Guess {
    fn outranks(&self, kind: PluginKind, name: &str) -> bool {
        let Python { runner, plugins, .. } = &*self.python;
        self.rivalled[kind as usize].get(&runner.side.at, name, || plugins.rival(kind, name).is_some())
    }

    fn exists(&self, kind: PluginKind, name: &str) -> Result<bool> {
        Ok(self.python.plugins.could_exist(kind, name))
    }

    fn call(&self, kind: PluginKind, name: &str, args: &[Value], options: &Map, scope: &Scope) -> Result<Value> {
        NoPlugins.call(kind, name, args, options, scope)
    }
}

fn rendered_parts(task: &Task) -> impl Iterator<Item = Value> {
    let looped = task.looping.iter().map(|looping| looping.source.clone());
    task.args.iter().cloned().chain(looped).chain([task.keywords.vars.clone().into()])
}
