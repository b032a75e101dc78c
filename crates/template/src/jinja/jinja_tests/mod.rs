//! Jinja's and Ansible's tests: what follows `is`.

mod plain;
mod version;

use std::sync::Arc;

use fleetplay_context::compat::Behaviour;
use fleetplay_pycompat::regex as python_regex;
use fleetplay_value::{Error, Result, Text, Value, vault};

use super::args::{Args, required};
use super::environment::{Environment, PluginKind};
use super::filter_cache;
use super::filters::{builtin_name, naming};
use super::frame::Frame;
use super::item::Item;
use super::operators::{Arithmetic, Comparison, contains, equal};
use crate::filters::Arguments;

pub struct Test {
    name: Text,
    body: Option<TestBody>,
}

#[derive(Clone, Copy)]
enum TestBody {
    /// Whether a filter or a test has this name.
    Names(PluginKind),
    Defined(bool),
    /// Needs no look inside its input, and has no arguments.
    Shape(fn(&Item) -> bool),
    Compare(Comparison),
    /// Has one argument.
    Relation(fn(&Frame, &Item, &Item) -> Result<bool>),
    /// With its `match_type`, unless that is an argument.
    Pattern(Option<&'static str>),
    /// Looks at a task's result.
    Result(fn(&Frame, &Item) -> Result<bool>),
    Plain(plain::Test),
}

const TESTS: &[(&[&str], TestBody)] = &[
    (&["defined"], TestBody::Defined(true)),
    (&["undefined"], TestBody::Defined(false)),
    (&["none"], TestBody::Shape(Item::is_none)),
    (&["boolean"], TestBody::Shape(|item| matches!(item, Item::Data(Value::Bool(_))))),
    (&["true"], TestBody::Shape(|item| matches!(item, Item::Data(Value::Bool(true))))),
    (&["false"], TestBody::Shape(|item| matches!(item, Item::Data(Value::Bool(false))))),
    (&["integer"], TestBody::Shape(|item| matches!(item, Item::Data(Value::Int(_) | Value::Big(_))))),
    (&["float"], TestBody::Shape(|item| matches!(item, Item::Data(Value::Float(_))))),
    (&["number"], TestBody::Shape(|item| item.as_data().and_then(Value::number).is_some())),
    (&["string"], TestBody::Shape(is_string)),
    (&["mapping"], TestBody::Shape(Item::is_mapping)),
    (&["sequence", "iterable"], TestBody::Shape(|item| is_string(item) || item.is_list() || item.is_mapping())),
    (
        &["callable"],
        TestBody::Shape(|item| {
            matches!(item, Item::Function(_) | Item::Method(_) | Item::Joiner(_) | Item::Machine(_))
        }),
    ),
    // Nothing is ever marked as safe, since nothing is escaped by itself.
    (&["escaped"], TestBody::Shape(|_| false)),
    (&["filter"], TestBody::Names(PluginKind::Filter)),
    (&["test"], TestBody::Names(PluginKind::Test)),
    (&["vault_encrypted"], TestBody::Shape(|item| item.as_data().is_some_and(vault::is_inline_secret))),
    (&["eq", "equalto", "=="], TestBody::Compare(Comparison::Equal)),
    (&["ne", "!="], TestBody::Compare(Comparison::NotEqual)),
    (&["lt", "lessthan", "<"], TestBody::Compare(Comparison::Less)),
    (&["le", "<="], TestBody::Compare(Comparison::LessOrEqual)),
    (&["gt", "greaterthan", ">"], TestBody::Compare(Comparison::Greater)),
    (&["ge", ">="], TestBody::Compare(Comparison::GreaterOrEqual)),
    (&["in"], TestBody::Compare(Comparison::In)),
    (&["contains"], TestBody::Relation(contains)),
    (&["sameas"], TestBody::Relation(|_, item, other| Ok(is_same(item, other)))),
    (&["divisibleby"], TestBody::Relation(|frame, item, divisor| leaves(frame, item, divisor, 0))),
    (&["match"], TestBody::Pattern(Some("match"))),
    (&["search"], TestBody::Pattern(Some("search"))),
    (&["regex"], TestBody::Pattern(None)),
    (&["failed", "failure"], TestBody::Result(|frame, result| flag(frame, result, "failed"))),
    (&["succeeded", "success", "successful"], TestBody::Result(|frame, result| Ok(!flag(frame, result, "failed")?))),
    (&["unreachable"], TestBody::Result(|frame, result| flag(frame, result, "unreachable"))),
    (&["reachable"], TestBody::Result(|frame, result| Ok(!flag(frame, result, "unreachable")?))),
    (&["skipped", "skip"], TestBody::Result(|frame, result| flag(frame, result, "skipped"))),
    (&["changed", "change"], TestBody::Result(changed)),
    (&["timedout"], TestBody::Result(timed_out)),
    (&["started"], TestBody::Result(|frame, result| async_state(frame, result, "started"))),
    (&["finished"], TestBody::Result(|frame, result| async_state(frame, result, "finished"))),
];

/// A test with its arguments worked out, ready for any number of inputs.
pub type Ready<'a> = Box<dyn Fn(&Item) -> Result<bool> + 'a>;

impl Test {
    pub fn named(name: &str, environment: &Environment) -> Self {
        let short = builtin_name(name);
        let own = TESTS.iter().find(|(names, _)| names.contains(&short)).map(|(_, body)| *body);
        let body = own.or_else(|| plain::find(short).map(TestBody::Plain));
        let is_outranked = body.is_some() && environment.plugins.outranks(PluginKind::Test, name);
        Self { name: name.into(), body: if is_outranked { None } else { body } }
    }

    pub fn foreign_name(&self) -> Option<String> {
        self.body.is_none().then(|| self.name.to_string())
    }

    pub fn with<'a>(&'a self, frame: &'a Frame, args: &'a Args) -> Result<Ready<'a>> {
        let Some(body) = self.body else { return self.foreign(frame, args) };
        let name = builtin_name(&self.name);
        let blame = move |error| naming(error, format_args!("The test plugin 'ansible.builtin.{name}' failed"));
        args.require_defined()?;
        let test = prepare(body, frame, args).map_err(blame)?;
        Ok(match body {
            // Older releases open a secret only when its text is needed.
            TestBody::Defined(wanted) if frame.scope.has(Behaviour::LenientUndefined) => {
                Box::new(move |item| if matches!(item, Item::Sealed(..)) { Ok(wanted) } else { test(item) })
            }
            TestBody::Defined(_) => test,
            _ if name == "vault_encrypted" => {
                Box::new(move |item| Ok(matches!(item, Item::Sealed(..)) || test(item.defined()?)?))
            }
            _ if frame.scope.has(Behaviour::LenientUndefined)
                && (name == "sameas" || matches!(body, TestBody::Shape(_)) && name != "iterable") =>
            {
                Box::new(move |item| test(item.sound()?).map_err(blame))
            }
            _ => Box::new(move |item| test(item.defined()?).map_err(blame)),
        })
    }

    fn foreign<'a>(&'a self, frame: &'a Frame, args: &Args) -> Result<Ready<'a>> {
        let (name, args) = (&self.name, frame.arguments_for_plugin(args)?);
        let unknown = move || {
            let known = TESTS.iter().flat_map(|(names, _)| names.iter().copied()).chain(plain::names());
            Error::new(format!("No test named '{name}'.")).suggesting(name, known)
        };
        if !frame.scope.environment().plugins.exists(PluginKind::Test, name)? {
            return Err(unknown());
        }
        filter_cache::note_chance();
        Ok(Box::new(move |item| {
            let positional = [&[frame.for_plugin(item)?], &args.positional[..]].concat();
            Ok(frame
                .scope
                .call_plugin(PluginKind::Test, name, &positional, &args.named)?
                .ok_or_else(unknown)?
                .is_truthy())
        }))
    }
}

fn prepare<'a>(body: TestBody, frame: &'a Frame, args: &'a Args) -> Result<Ready<'a>> {
    let only = || match (&args.positional[..], &args.named[..]) {
        ([only], []) | ([], [(_, only)]) => Ok(only),
        _ => args.bind(["other"]).and_then(|[other]| required(other, "other")),
    };
    if matches!(body, TestBody::Defined(_) | TestBody::Shape(_) | TestBody::Result(_)) {
        args.bind([])?;
    }
    Ok(match body {
        TestBody::Defined(wanted) => Box::new(move |item| Ok(item.sound()?.is_defined() == wanted)),
        TestBody::Shape(test) => Box::new(move |item| Ok(test(item))),
        TestBody::Compare(comparison) => {
            let other = only()?;
            Box::new(move |item| comparison.holds(frame, item, other))
        }
        TestBody::Relation(test) => {
            let other = only()?;
            Box::new(move |item| test(frame, item, other))
        }
        TestBody::Pattern(match_type) => pattern(frame, &args.values(frame)?, match_type)?,
        TestBody::Result(test) => Box::new(move |item| match item.is_mapping() {
            true => test(frame, item),
            false => {
                Err(Error::new(format!("it expects a dictionary, the result of a task, not {}", item.type_name())))
            }
        }),
        TestBody::Names(kind) => Box::new(move |item| exists(kind, &frame.text(item)?, frame.scope.environment())),
        TestBody::Plain(test) => {
            let args = args.values(frame)?;
            Box::new(move |item| test(&frame.value(item)?, &args))
        }
    })
}

fn exists(kind: PluginKind, name: &str, environment: &Environment) -> Result<bool> {
    let foreign = match kind {
        PluginKind::Filter => super::filters::Filter::named(name, environment).foreign_name(),
        _ => Test::named(name, environment).foreign_name(),
    };
    foreign.map_or(Ok(true), |name| environment.plugins.exists(kind, &name))
}

type Matcher = Box<dyn Fn(&str) -> Result<bool, String>>;

fn pattern<'a>(frame: &'a Frame, args: &Arguments, fixed_type: Option<&str>) -> Result<Ready<'a>> {
    let [pattern, ignore_case, multiline, match_type] =
        args.bind(["pattern", "ignorecase", "multiline", "match_type"])?;
    let (pattern, match_type) = (pattern.str_or("")?, fixed_type.map_or_else(|| match_type.str_or("search"), Ok)?);
    let (ignore_case, multiline) = (ignore_case.truth_or(false), multiline.truth_or(false));
    let compile = |pattern: &str| crate::filters::regex::compiled(pattern, ignore_case, multiline);
    let is_literal = !ignore_case && !pattern.contains(|letter| r"\.^$*+?()[]{}|".contains(letter));
    let literal = pattern.to_owned();
    let matches: Matcher = match match_type {
        "search" if is_literal => Box::new(move |text| Ok(text.contains(&literal))),
        "match" if is_literal => Box::new(move |text| Ok(text.starts_with(&literal))),
        "search" => compile(pattern).map(|regex| Box::new(move |text: &str| python_regex::occurs(&regex, text)))?,
        "match" => {
            compile(pattern).map(|regex| Box::new(move |text: &str| python_regex::matches_start(&regex, text)))?
        }
        "fullmatch" => {
            let regex = compile(&whole(pattern))?;
            Box::new(move |text| python_regex::occurs(&regex, text))
        }
        other => return Err(Error::new(format!("match_type must be search, match or fullmatch, not `{other}`"))),
    };
    Ok(Box::new(move |item| match item.as_str() {
        Some(text) => matches(text).map_err(Error::new),
        None => matches(&frame.text(item)?).map_err(Error::new),
    }))
}

/// The pattern anchored at both ends, with its leading flags still in front.
fn whole(pattern: &str) -> String {
    let flags = pattern.strip_prefix("(?").and_then(|rest| rest.split_once(')'));
    match flags.filter(|(flags, _)| flags.bytes().all(|flag| flag.is_ascii_alphabetic())) {
        Some((flags, rest)) => format!(r"(?{flags})\A(?:{rest})\Z"),
        None => format!(r"\A(?:{pattern})\Z"),
    }
}

fn is_string(item: &Item) -> bool {
    matches!(item, Item::Data(Value::Str(_)))
}

fn is_same(item: &Item, other: &Item) -> bool {
    match (item, other, item.outline().zip(other.outline())) {
        (Item::List(a), Item::List(b), _) => a.is(b),
        (Item::Dict(a), Item::Dict(b), _) => a.is(b),
        (_, _, Some((Value::List(a), Value::List(b)))) => Arc::ptr_eq(a, b),
        (_, _, Some((Value::Map(a), Value::Map(b)))) => Arc::ptr_eq(a, b),
        (_, _, Some((a, b))) => a.type_name() == b.type_name() && a == b,
        _ => false,
    }
}

fn leaves(frame: &Frame, dividend: &Item, divisor: &Item, remainder: i64) -> Result<bool> {
    equal(frame, &Arithmetic::Remainder.apply(frame, dividend, divisor)?, &Item::of(remainder))
}

fn flag(frame: &Frame, result: &Item, name: &str) -> Result<bool> {
    frame.entry(result, &name.into())?.map_or(Ok(false), |flag| flag.truth())
}

fn changed(frame: &Frame, result: &Item) -> Result<bool> {
    let items = match frame.entry(result, &"results".into())? {
        Some(items) if items.is_list() && !frame.has_key(result, &"changed".into())? => frame.iterate(&items)?,
        _ => return flag(frame, result, "changed"),
    };
    items.iter().try_fold(false, |any, item| Ok(any || flag(frame, item, "changed")?))
}

fn timed_out(frame: &Frame, result: &Item) -> Result<bool> {
    frame.entry(result, &"timedout".into())?.map_or(Ok(false), |details| flag(frame, &details, "period"))
}

/// A task that did not run in the background has both started and finished.
fn async_state(frame: &Frame, result: &Item, state: &str) -> Result<bool> {
    frame.entry(result, &state.into())?.map_or_else(
        || {
            frame
                .scope
                .context()
                .warn(Error::new(format!("The '{state}' test expects an async task, and was given another.")));
            Ok(true)
        },
        |flag| flag.truth(),
    )
}
