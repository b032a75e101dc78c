//! Remembers what chains of filters made of long lists.
//!
//! Every host of a play evaluates `groups.web | map('extract', hostvars, 'ip') | join(',')` to the same result, which
//! would take time in the square of their number. So each filter of a chain keeps its latest results, by the list that
//! the chain began with and the arguments up to there. A result holds until a variable that it read through `hostvars`
//! changes, and one that depended on anything else, such as a lookup or `random`, is never kept.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use fleetplay_value::{Result, Text, Value};
use parking_lot::RwLock;

use super::args::Args;
use super::expr::Stage;
use super::filters::Filter;
use super::frame::Frame;
use super::item::{Item, is_template};

const SHORTEST_LIST: usize = 16;
/// For each filter in the source. Hosts often fall into a few kinds, such as zones, with a result for each.
const MOST_RESULTS: usize = 32;

#[derive(Default)]
pub struct FilterCache(RwLock<VecDeque<Arc<Known>>>);

struct Known {
    /// The list, and then every argument. `None` is `hostvars`.
    given: Vec<Option<Value>>,
    names: Vec<Text>,
    began: Instant,
    result: Value,
}

/// What the chain that this thread is working out has depended on so far.
#[derive(Default)]
struct Watch {
    names: Vec<Text>,
    is_chancy: bool,
}

thread_local! {
    static WATCH: RefCell<Option<Watch>> = const { RefCell::new(None) };
}

pub fn note_read(name: &str) {
    WATCH.with_borrow_mut(|watch| {
        if let Some(watch) = watch
            && !watch.names.iter().any(|known| known.as_str() == name)
        {
            watch.names.push(name.into());
        }
    });
}

/// Says that what is being worked out may differ next time, although no variable has changed.
pub fn note_chance() {
    WATCH.with_borrow_mut(|watch| {
        if let Some(watch) = watch {
            watch.is_chancy = true;
        }
    });
}

pub fn is_worthwhile(frame: &Frame, input: &Item, filter: &Filter) -> bool {
    let is_long = matches!(input.outline(), Some(Value::List(items)) if items.len() >= SHORTEST_LIST);
    is_long && !frame.mutable && filter.walks_lists()
}

/// Puts `input` through the stages, each with its own `args`.
pub fn apply(frame: &Frame, input: Item, stages: &[Stage], args: &[Args]) -> Result<Item> {
    let outer = WATCH.replace(Some(Watch::default()));
    let result = apply_watched(frame, input, stages, args);
    let inner = WATCH.replace(outer).unwrap_or_default();
    for name in inner.names.iter() {
        note_read(name);
    }
    if inner.is_chancy {
        note_chance();
    }
    result
}

fn apply_watched(frame: &Frame, input: Item, stages: &[Stage], args: &[Args]) -> Result<Item> {
    // For each stage whose arguments are all data, how much of `given` leads up to it.
    let (mut given, mut ends) = (vec![input.outline().cloned()], Vec::new());
    for args in args {
        let is_data = |item: &Item| item.outline().is_some() || matches!(item, Item::Hosts(_));
        if !args.all().all(is_data) {
            break;
        }
        given.push(Some(args.positional.len().into()));
        given.extend(args.named.iter().map(|(name, _)| Some(name.into())));
        given.extend(args.all().map(|item| item.outline().cloned()));
        ends.push(given.len());
    }
    let began = Instant::now();
    let recalled = (0..ends.len()).rev().find_map(|at| Some((at, stages[at].cache.recall(frame, &given[..ends[at]])?)));
    let (first, mut item, mut checked) = match recalled {
        Some((at, known)) => {
            for name in known.names.iter() {
                note_read(name);
            }
            (at + 1, Item::Data(known.result.clone()), ends[at])
        }
        None if given.iter().take(1).flatten().all(is_plain) => {
            (0, Item::Data(given[0].clone().unwrap_or_default()), 1)
        }
        None => {
            ends.clear();
            (0, input, 0)
        }
    };
    for at in first..stages.len() {
        // A template in an argument would be rendered for this host alone.
        let end = ends.get(at).copied().filter(|end| given[checked..*end].iter().flatten().all(is_plain));
        match end {
            Some(end) if given[checked..end].contains(&None) => note_read("groups"),
            Some(_) => {}
            None => ends.clear(),
        }
        let plain_args = end.map(|_| as_data(&args[at]));
        item = stages[at].filter.apply(frame, item, plain_args.as_ref().unwrap_or(&args[at]))?;
        checked = end.unwrap_or(checked);
        let names = WATCH.with_borrow(|watch| watch.as_ref().filter(|x| !x.is_chancy).map(|x| x.names.clone()));
        if let (Some(end), Some(names), Item::Data(result)) = (end, names, &item) {
            stages[at].cache.keep(Known { given: given[..end].to_vec(), names, began, result: result.clone() });
        }
    }
    Ok(item)
}

/// For arguments that are known to hold no template.
fn as_data(args: &Args) -> Args {
    let data = |item: &Item| item.outline().cloned().map_or_else(|| item.clone(), Item::Data);
    Args {
        positional: args.positional.iter().map(data).collect(),
        named: args.named.iter().map(|(name, item)| (name.clone(), data(item))).collect(),
    }
}

impl FilterCache {
    fn recall(&self, frame: &Frame, given: &[Option<Value>]) -> Option<Arc<Known>> {
        let known = self.0.read().iter().find(|known| known.is_for(given)).cloned()?;
        let variables = frame.scope.variables();
        (!known.names.iter().any(|name| variables.changed_since(name, known.began))).then_some(known)
    }

    fn keep(&self, new: Known) {
        let mut results = self.0.write();
        results.retain(|known| !known.is_for(&new.given));
        results.truncate(MOST_RESULTS - 1);
        results.push_front(Arc::new(new));
    }
}

impl Known {
    fn is_for(&self, given: &[Option<Value>]) -> bool {
        self.given.len() == given.len()
            && self.given.iter().zip(given).all(|pair| match pair {
                (Some(a), Some(b)) => is_same(a, b),
                (a, b) => a.is_none() && b.is_none(),
            })
    }
}

/// Stricter than equality, for which `1` is `true`. Long lists and mappings go by their address.
fn is_same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::List(a), Value::List(b)) => {
            Arc::ptr_eq(a, b)
                || a.len() < SHORTEST_LIST && a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| is_same(a, b))
        }
        (Value::Map(a), Value::Map(b)) => Arc::ptr_eq(a, b),
        (Value::Str(x), Value::Str(y)) => x == y && x.origin() == y.origin(),
        (Value::Float(a), Value::Float(b)) => a.to_bits() == b.to_bits(),
        (Value::Null | Value::Omit | Value::Bool(_) | Value::Int(_), _) => a.type_name() == b.type_name() && a == b,
        _ => false,
    }
}

/// Whether there is nothing in it to render.
fn is_plain(value: &Value) -> bool {
    match value {
        Value::Str(text) => !is_template(text),
        Value::Vaulted(_) | Value::Undefined(_) | Value::NotKnownYet(_) => false,
        Value::List(items) => items.iter().all(is_plain),
        Value::Map(map) => map.iter().all(|(key, value)| is_plain(key) && is_plain(value)),
        _ => true,
    }
}
