//! Callback plugins. Each has a process of its own and follows the run from a queue, so none can hold up the run or another.

mod choice;
mod messages;
mod plugin;
mod questions;

use std::sync::Arc;
use std::time::{Duration, Instant};

use fleetplay_context::settings::{NativeCallbacks, StdoutCallback, parse_duration};
use fleetplay_context::{Event, RunContext, TaskLimits, Wait, duration, local_program};
use fleetplay_model::Playbook;
use fleetplay_value::tagged::{self, Trust};
use fleetplay_value::{Error, Map};
use fleetplay_wire::Limit;
use tokio_util::sync::CancellationToken;

use crate::side::Side;
use choice::Role;
use messages::Messages;
use plugin::{Plugin, Standing};

/// How long the run waits to learn whether the plugin that replaces the console can be loaded.
const TIME_TO_TAKE_OVER: Duration = Duration::from_secs(5);
/// A step may take so many times `callback_wait` if the plugin is seen to work, as ARA does when it makes its database.
const IF_BUSY: u32 = 10;
const LOOK_INTERVAL: Duration = Duration::from_millis(10);
const FIRST_NOTICE: Duration = Duration::from_secs(3);
/// What is left to the plugins of a run that was interrupted.
const AFTER_INTERRUPT: Duration = Duration::from_secs(3);

/// Is told what the console is to print: at the start, and again if the plugin that replaced it is lost.
pub type SetConsole = Arc<dyn Fn(NativeCallbacks) + Send + Sync>;

/// The plugins of a run.
pub struct Callbacks {
    context: RunContext,
    plugins: Vec<Arc<Plugin>>,
}

/// Takes the run's events, which must have been masked.
pub struct CallbackFeed {
    messages: Messages,
    plugins: Vec<Arc<Plugin>>,
}

/// `None` if no plugin needs Python. `ad_hoc` has the arguments of such a command.
pub fn start(
    side: &Arc<Side>,
    playbooks: &[Playbook],
    ad_hoc: Option<&Map>,
    set_console: SetConsole,
) -> Option<(Callbacks, CallbackFeed)> {
    let context = side.at.context.clone();
    let (native, chosen) = choice::choose(&side.at, ad_hoc.is_some());
    if chosen.is_empty() {
        set_console(native);
        return None;
    }
    let plays: Arc<[_]> = playbooks.iter().flat_map(|playbook| playbook.plays.clone()).collect();
    let is_replaced = chosen.iter().any(|(_, role)| *role == Role::Stdout);
    set_console(NativeCallbacks {
        stdout: if is_replaced { StdoutCallback::Plugin } else { native.stdout },
        ..native.clone()
    });
    let plugins: Vec<_> = chosen
        .into_iter()
        .map(|(name, role)| {
            let (set_console, native) = (set_console.clone(), native.clone());
            let when_lost = move || {
                if role == Role::Stdout {
                    set_console(native.clone());
                }
            };
            let job = messages::job(&context.settings, &name, role, ad_hoc);
            Plugin::start(side, name, job, plays.clone(), Box::new(when_lost))
        })
        .collect();
    let messages = Messages::new(&context, playbooks, ad_hoc.is_some());
    let deadline = Instant::now() + TIME_TO_TAKE_OVER;
    while is_replaced && plugins[0].standing().is_some_and(|it| it.turns == 0) && Instant::now() < deadline {
        std::thread::sleep(LOOK_INTERVAL);
    }
    Some((Callbacks { context, plugins: plugins.clone() }, CallbackFeed { messages, plugins }))
}

impl CallbackFeed {
    pub fn take(&mut self, event: &Event) {
        for message in self.messages.of(event) {
            let line: Arc<str> = format!("{}\n", tagged::encode(&message.into(), Trust::Drop)).into();
            self.plugins.iter().for_each(|plugin| plugin.push(&line));
        }
    }
}

impl Callbacks {
    /// After the last event. An audit trail must be whole, so a plugin is waited for as long as it gets on.
    pub fn finish(self) {
        let stated = self.context.config().text("FLEETPLAY_CALLBACK_WAIT").and_then(|text| parse_duration(text).ok());
        let is_interrupted = self.context.cancel.is_cancelled();
        let cancel = if is_interrupted { CancellationToken::new() } else { self.context.cancel.clone() };
        let limits = TaskLimits {
            stall: stated.filter(|time| !time.is_zero()),
            timeout: is_interrupted.then_some(AFTER_INTERRUPT),
            ..TaskLimits::only_notice(Some(FIRST_NOTICE))
        };
        std::thread::scope(|threads| {
            for plugin in &self.plugins {
                threads.spawn(|| self.wait_for(plugin, &cancel, limits.clone()));
            }
        });
    }

    fn wait_for(&self, plugin: &Plugin, cancel: &CancellationToken, limits: TaskLimits) {
        plugin.close_queue();
        let notice = |what: &str, elapsed| {
            let doing = match plugin.standing() {
                None => return,
                Some(Standing { turns: 0, .. }) => "is still being loaded".into(),
                Some(Standing { unread, .. }) => format!("has {unread} events to go"),
            };
            let text = format!("the run ended {} ago, and {what} {doing}", duration(elapsed));
            self.context.warn_by_name(&plugin.name, Error::new(text));
        };
        let longest_step = limits.stall.unwrap_or_default() * IF_BUSY;
        let mut wait = Wait::telling(cancel, plugin.what(), limits, notice);
        let (mut turns, mut step_began, mut work) = (0, Instant::now(), None);
        while let Some(standing) = plugin.standing() {
            if std::mem::replace(&mut turns, standing.turns) != standing.turns {
                step_began = Instant::now();
                wait.note_progress();
            }
            let before = std::mem::replace(&mut work, standing.pid.map(local_program::work_of));
            if (work.is_none() || work != before) && step_began.elapsed() < longest_step {
                wait.note_progress();
            }
            if let Err(gave_up) = wait.check() {
                let why = match gave_up.limit {
                    Limit::Stall => Error::new(format!("it was stuck for over {}", duration(gave_up.allowed)))
                        .with_hint("raise `callback_wait` under [fleetplay] if it needs longer"),
                    _ => Error::new("the run was interrupted"),
                };
                return plugin.lose(why.during(format!(
                    "{} was ended with {} events to go",
                    plugin.what(),
                    standing.unread
                )));
            }
            std::thread::sleep(LOOK_INTERVAL);
        }
    }
}
