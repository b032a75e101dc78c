//! Finds filters by name and hands them their input, rendered no further than they need it.

mod own;
mod plain;
mod secrets;
mod stand_ins;

use std::fmt;

use fleetplay_context::activity;
use fleetplay_context::compat::Behaviour;
use fleetplay_value::{Error, ErrorKind, Result, Text, Value};

use super::args::Args;
use super::environment::{Environment, PluginKind};
use super::frame::Frame;
use super::item::Item;
use super::jinja_tests::Test;
use super::made_of_secrets::Held;
use super::output::VERBATIM_FILTERS;
use super::{filter_cache, limits};
use crate::filters::{self, Arguments};
use plain::{Depth, Need};

pub use stand_ins::StandIns;

pub struct Filter {
    name: Text,
    body: FilterBody,
    /// Whether the same input may give another result.
    is_chancy: bool,
}

const CHANCY: &[&str] =
    &["fileglob", "mask_secrets", "password_hash", "random", "realpath", "shuffle", "strftime", "vault"];

enum FilterBody {
    Own(own::Filter),
    /// One that is also called with an undefined input or argument.
    Tolerant(own::Filter),
    Plain(filters::Filter, Need),
    /// `result | failed`, under `--legacy`.
    Test(Test),
    Foreign,
}

/// A builtin's name without its collection.
pub fn builtin_name(name: &str) -> &str {
    ["ansible.builtin.", "ansible.legacy."].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name)
}

/// Says who failed, unless the error comes from a template that was rendered on the way.
pub fn naming(error: Error, who: fmt::Arguments) -> Error {
    let is_own = error.kind() != ErrorKind::Undefined && error.origin().is_none() && !limits::ends_the_render(&error);
    if is_own { error.during(who) } else { error }
}

impl Filter {
    pub fn named(name: &str, environment: &Environment) -> Self {
        let short = builtin_name(name);
        let own = || own::find(own::STRICT, short).map(FilterBody::Own);
        let plain = || {
            filters::find_at(name, environment.context.settings.compat)
                .map(|filter| FilterBody::Plain(filter, Need::of(short)))
        };
        let test =
            || Some(Test::named(name, environment)).filter(|test| test.foreign_name().is_none()).map(FilterBody::Test);
        let legacy = || environment.has(Behaviour::TestsAsFilters).then(test).flatten();
        let native =
            own::find(own::TOLERANT, short).map(FilterBody::Tolerant).or_else(own).or_else(plain).or_else(legacy);
        let body = native.filter(|_| !environment.plugins.outranks(PluginKind::Filter, name));
        let is_chancy = body.is_none() || CHANCY.contains(&short);

        Self { name: name.into(), body: body.unwrap_or(FilterBody::Foreign), is_chancy }
    }

    pub fn short_name(&self) -> &str {
        builtin_name(&self.name)
    }

    pub fn foreign_name(&self) -> Option<String> {
        matches!(self.body, FilterBody::Foreign).then(|| self.name.to_string())
    }

    /// Whether it takes time in proportion to the length of a list.
    pub fn walks_lists(&self) -> bool {
        match self.body {
            FilterBody::Own(_) => true,
            FilterBody::Plain(_, need) => !matches!(need.depth, Depth::Shortcut(_)),
            _ => self.short_name() == "map",
        }
    }

    pub fn apply(&self, frame: &Frame, input: Item, args: &Args) -> Result<Item> {
        Held::by(frame, &input).pass_on(frame, args, self.result(frame, input, args))
    }

    fn result(&self, frame: &Frame, input: Item, args: &Args) -> Result<Item> {
        activity::check()?;
        if self.is_chancy {
            filter_cache::note_chance();
        }
        let input = match input {
            Item::Sealed(ciphertext, _) if self.short_name() == "unvault" => Item::Data(Value::Vaulted(ciphertext)),
            // The plugin says whether it takes an undefined input.
            Item::Undefined(ref error) if error.kind() == ErrorKind::Undefined && self.is_plugin(frame) => input,
            Item::Undefined(_) | Item::Sealed(..) if !matches!(self.body, FilterBody::Tolerant(_)) => return Ok(input),
            Item::Undefined(ref error) if error.kind() == ErrorKind::NotKnownYet => return Ok(input),
            _ if input.sound().is_err() && self.short_name() != "type_debug" => return Ok(input),
            _ => input,
        };
        let result = match &self.body {
            FilterBody::Tolerant(filter) => filter(frame, input, args),
            FilterBody::Foreign if self.is_plugin(frame) => {
                return Item::caught(self.apply_foreign(frame, &input, args));
            }
            _ if let Err(error) = args.require_defined() => return Ok(Item::Undefined(error)),
            FilterBody::Own(filter) => filter(frame, input, args),
            FilterBody::Plain(filter, need) => plain::apply(frame, *filter, *need, input, args),
            FilterBody::Test(test) => test.with(frame, args).and_then(|test| test(&input)).map(Item::of),
            FilterBody::Foreign => return Item::caught(self.apply_foreign(frame, &input, args)),
        };
        let result = result.map(|item| match item.as_str() {
            Some(text) if frame.scope.has(Behaviour::TextAsData) && VERBATIM_FILTERS.contains(&self.short_name()) => {
                Item::of(Text::verbatim(text))
            }
            _ => item,
        });
        Item::caught(result.map_err(|error| {
            let collection = if self.name.contains('.') { "" } else { "ansible.builtin." };
            naming(error, format_args!("The filter plugin '{collection}{}' failed", self.name))
        }))
    }

    fn is_plugin(&self, frame: &Frame) -> bool {
        matches!(self.body, FilterBody::Foreign)
            && frame.scope.environment().plugins.exists(PluginKind::Filter, &self.name).unwrap_or(false)
    }

    fn apply_foreign(&self, frame: &Frame, input: &Item, args: &Args) -> Result<Item> {
        let name = &self.name;
        let Arguments { mut positional, named } = frame.arguments_for_plugin(args)?;
        positional.insert(0, frame.for_plugin(input)?);
        if let Some(result) = frame.scope.call_plugin(PluginKind::Filter, name, &positional, &named)? {
            return frame.plugin_result(result);
        }
        let error = Error::new(format!("No filter named '{name}'."));
        if Test::named(name, frame.scope.environment()).foreign_name().is_none() {
            return Err(error.with_hint(format!("it is a test: write `is {name}`, or run with --legacy")));
        }
        Err(error.suggesting(name, own::names().chain(filters::names())))
    }
}
