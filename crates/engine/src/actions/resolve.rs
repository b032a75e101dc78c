//! Which code a module's name stands for.

use std::sync::Arc;

use fleetplay_context::compat::Behaviour;
use fleetplay_context::settings::Settings;
use fleetplay_model::vars::Source;
use fleetplay_model::{ArgumentForm, ModuleResolver, STATEMENTS, collections, short_name};
use fleetplay_modules::builtin;
use fleetplay_value::{Error, Map, Result};
use fleetplay_wire::{ModuleName, ModuleSpec, Traits};

use super::action::Action;
use super::call::{Call, NoResult};
use super::foreign::{Foreign, ForeignModules};
use super::without_agent;
use crate::result::Answer;

pub struct Modules {
    pub foreign: Arc<dyn ForeignModules>,
}

#[derive(Clone)]
pub enum Resolved {
    /// With the native module of its name, if there is one.
    Action(&'static Action, Option<&'static ModuleSpec>),
    Native(&'static ModuleSpec),
    Foreign(Arc<Foreign>),
}

/// The native module that has this among its names.
pub fn native(name: &str) -> Option<&'static ModuleSpec> {
    builtin::find(&ModuleName::new(name)).map(|module| &module.spec)
}

/// The short names of our actions and modules.
pub fn native_names() -> impl Iterator<Item = &'static str> {
    super::all().map(|action| action.name).chain(builtin::all().map(|module| module.spec.short_name()))
}

impl Modules {
    /// The user's own code comes first, then ours, then whatever else is installed.
    pub fn resolve(&self, name: &str, collections: &[String]) -> Result<Resolved> {
        if let Some(own) = self.foreign.find_own(name, collections)? {
            return Ok(Resolved::Foreign(own));
        }
        match Resolved::ours(name, collections) {
            Some(ours) => Ok(ours),
            None => self.foreign.find(name, collections)?.map(Resolved::Foreign).ok_or_else(|| unknown(name)),
        }
    }
}

impl ModuleResolver for Modules {
    fn argument_form(&self, name: &str, collections: &[String]) -> Result<ArgumentForm> {
        Ok(match self.resolve(name, collections)? {
            // A project's own `command` is written as ours is.
            Resolved::Foreign(own) if own.argument_form == ArgumentForm::Pairs => {
                Resolved::ours(name, &[]).map_or(ArgumentForm::Pairs, |ours| ours.argument_form())
            }
            resolved => resolved.argument_form(),
        })
    }
}

pub(super) fn unknown(name: &str) -> Error {
    let error = Error::parse(format!("couldn't resolve module/action '{name}'"));
    match collections::split(short_name(name)) {
        Some((collection, _)) => {
            error.with_hint(format!("check the name, or run `ansible-galaxy collection install {collection}`"))
        }
        None => error
            .with_hint("check the name, or put the module in library/")
            .suggesting(short_name(name), native_names().chain(STATEMENTS.iter().copied())),
    }
}

impl Resolved {
    fn ours(name: &str, collections: &[String]) -> Option<Self> {
        let in_collection = |collection: &String| native(&format!("{collection}.{name}"));
        let module = native(name).or_else(|| collections.iter().find_map(in_collection));
        let action = super::find(module.map_or(short_name(name), |module| module.short_name()));
        action.map(|action| Self::Action(action, module)).or(module.map(Self::Native))
    }

    pub(crate) async fn run(&self, call: &Call) -> Result<Answer, NoResult> {
        match self {
            Self::Action(action, _) => without_agent::redo_task(call, self.full_name(), (action.run)(call).await).await,
            Self::Native(module) => call.native(module, &call.args).await.map(Answer::from),
            Self::Foreign(foreign) => {
                if let Some(intents) =
                    call.intents.as_ref().filter(|_| foreign.action.is_some() && !foreign.traits.only_reads)
                    && let Some(fields) = intents.begin_plugin().map_err(NoResult::Unreachable)?
                {
                    return Ok(fields.into());
                }
                call.foreign().run(foreign, call).await
            }
        }
    }

    /// The name by which `module_defaults` know it.
    pub fn full_name(&self) -> &str {
        match self {
            Self::Action(_, Some(module)) | Self::Native(module) => module.names[0],
            Self::Action(action, None) => action.name,
            Self::Foreign(foreign) => &foreign.full_name,
        }
    }

    /// Our action that needs no host, if this is one.
    pub fn local_action(&self) -> Option<&'static Action> {
        self.action().filter(|action| !action.needs_host)
    }

    /// Only our own actions may steer the run.
    pub fn action(&self) -> Option<&'static Action> {
        match self {
            Self::Action(action, _) => Some(action),
            _ => None,
        }
    }

    pub fn spec(&self) -> Option<&'static ModuleSpec> {
        match self {
            Self::Action(_, module) => *module,
            Self::Native(module) => Some(module),
            Self::Foreign(_) => None,
        }
    }

    pub fn traits(&self) -> Traits {
        match self {
            Self::Foreign(foreign) => foreign.traits,
            Self::Action(Action { traits: Some(traits), .. }, _) => *traits,
            _ => self.spec().map_or(Traits::NONE, |module| module.traits),
        }
    }

    /// Whether this is one of our actions, and `holds` of it.
    pub fn is(&self, holds: impl FnOnce(&Action) -> bool) -> bool {
        self.action().is_some_and(holds)
    }

    pub(crate) fn acts_once(&self) -> bool {
        matches!(self, Self::Foreign(foreign) if foreign.acts_once) || self.is(|action| action.acts_once)
    }

    /// Where the `ansible_facts` of its result go.
    pub(crate) fn sets(&self) -> Option<Source> {
        self.action().map_or(Some(Source::Facts), |action| action.sets)
    }

    fn argument_form(&self) -> ArgumentForm {
        match self {
            Self::Foreign(foreign) => foreign.argument_form,
            _ if self.traits().runs_command => ArgumentForm::CommandLine,
            _ if self.is(|action| action.takes_words) => ArgumentForm::BareWords,
            _ => ArgumentForm::Pairs,
        }
    }

    /// Under `--legacy`. `warn` only silenced warnings that no longer exist.
    pub fn drop_retired_arguments(&self, args: &mut Map, settings: &Settings) {
        if settings.compat.has(Behaviour::CommandWarn) && self.argument_form() == ArgumentForm::CommandLine {
            args.remove("warn");
        }
    }
}
