//! Hands a filter on plain values its input, rendered no further than it needs it.

use fleetplay_context::RunContext;
use fleetplay_value::{Error, Map, Result, Value};

use super::{StandIns, own};
use crate::filters::{Arguments, Filter};
use crate::jinja::args::Args;
use crate::jinja::frame::{Frame, Holes, without_omitted};
use crate::jinja::item::Item;
use crate::jinja::{growth, limits};

/// How much of its input a filter looks at.
#[derive(Clone, Copy)]
pub struct Need {
    pub depth: Depth,
    /// Of a mapping it sees only the keys.
    iterates: bool,
    /// What it has to do with the run, which a filter on plain values does not know.
    aftermath: Option<Aftermath>,
}

/// Is given the filter's input and its result, and gives the result that counts.
type Aftermath = fn(&RunContext, &Value, Value) -> Value;

#[derive(Clone, Copy)]
pub enum Depth {
    Everything,
    /// It moves containers about without looking into them.
    Children,
    /// Like `Children`, but those of a list may be mappings to open.
    Layers,
    /// It looks at what its arguments name, and passes on the rest.
    Named,
    /// Like `Named` if it is given an `attribute`, and otherwise everything.
    Attribute,
    /// Everything, and `omit` has no spelling in its output.
    Serialisable,
    /// So little that this function does it for what is not plain data.
    Shortcut(own::Shortcut),
}

impl Need {
    pub fn of(filter: &str) -> Self {
        let (depth, iterates) = match filter {
            "reverse" | "zip" | "zip_longest" | "product" | "batch" | "slice" | "shuffle" => (Depth::Children, true),
            "dict2items" | "random" => (Depth::Children, false),
            "combine" => (Depth::Layers, false),
            "sort" | "groupby" | "flatten" => (Depth::Named, true),
            "dictsort" | "items2dict" | "subelements" | "rekey_on_member" => (Depth::Named, false),
            "unique" | "min" | "max" | "sum" | "join" => (Depth::Attribute, true),
            "union" | "intersect" | "difference" | "symmetric_difference" => (Depth::Everything, true),
            "to_json" | "to_nice_json" | "tojson" | "to_yaml" | "to_nice_yaml" => (Depth::Serialisable, false),
            _ => (own::shortcut(filter).map_or(Depth::Everything, Depth::Shortcut), false),
        };
        let aftermath: Option<Aftermath> = match filter {
            "unvault" => Some(|context, input, plain| {
                if *input != plain {
                    context.secrets.remember_values(&plain);
                }
                plain
            }),
            "from_yaml" | "from_yaml_all" => Some(|context, _, parsed| {
                context.secrets.remember_passwords(&parsed);
                parsed
            }),
            "b64encode" | "quote" | "to_json" | "to_nice_json" | "tojson" | "urlencode" => {
                Some(|context, input, text| {
                    context.secrets.follow_encoding(input, text.as_str().unwrap_or_default());
                    text
                })
            }
            "to_yaml" | "to_nice_yaml" => Some(|context, input, text| {
                context.secrets.follow_folding(input, text.as_str().unwrap_or_default());
                text
            }),
            _ => None,
        };
        Self { depth, iterates, aftermath }
    }
}

pub fn apply(frame: &Frame, filter: Filter, need: Need, input: Item, args: &Args) -> Result<Item> {
    let is_data = |item: &Item| matches!(item, Item::Data(_));
    let keys = (need.iterates && input.is_mapping()).then(|| input.keys()).flatten();
    let input = keys.map_or(input, Item::of);
    let is_opaque = match need.depth {
        Depth::Shortcut(shortcut) if !is_data(&input) && args.all().next().is_none() => return shortcut(frame, &input),
        _ if is_data(&input) && args.all().all(is_data) => return on_everything(frame, filter, need, &input, args),
        Depth::Children | Depth::Layers => args.named.is_empty(),
        Depth::Named => false,
        Depth::Attribute if args.named.iter().any(|(name, _)| name.as_str() == "attribute") => false,
        _ => return on_everything(frame, filter, need, &input, args),
    };
    let mut holes = Holes::Defer((!matches!(need.depth, Depth::Layers)).then(|| StandIns::for_call(args)));
    let mut settle = |item: &Item| partly_settled(frame, item, is_opaque, &mut holes);
    let (input, positional) = (settle(&input)?, args.positional.iter().map(settle).collect::<Result<_>>()?);
    let named = args.named.iter().map(|(name, item)| Ok((name, frame.value(item)?))).collect::<Result<_>>()?;
    let result = charged(filter(&input, &Arguments { positional, named })?)?;
    let restored = if let Holes::Defer(Some(stand_ins)) = &holes { stand_ins.restore(frame, &result) } else { None };
    restored.map_or_else(|| frame.force(Item::lazy(&result, &frame.scope)), Ok)
}

fn on_everything(frame: &Frame, filter: Filter, need: Need, input: &Item, args: &Args) -> Result<Item> {
    let value = frame.value(input)?;
    if matches!(need.depth, Depth::Serialisable)
        && !without_omitted(value.clone())?.is_some_and(|x| is_same(&x, &value))
    {
        return Err(Error::new("`omit` cannot be written out"));
    }
    let result = charged(filter(&value, &args.values(frame)?)?)?;
    Ok(Item::Data(match need.aftermath {
        Some(aftermath) => aftermath(frame.scope.context(), &value, result),
        None => result,
    }))
}

/// Whether pruning had nothing to do, in which case it made no copy.
fn is_same(pruned: &Value, original: &Value) -> bool {
    match (pruned, original) {
        (Value::List(a), Value::List(b)) => std::sync::Arc::ptr_eq(a, b),
        (Value::Map(a), Value::Map(b)) => std::sync::Arc::ptr_eq(a, b),
        _ => true,
    }
}

/// The container's own children must be defined. Below them templates remain, to be rendered in the frame's scope:
/// all of them if `is_opaque`, and otherwise those that fail.
fn partly_settled(frame: &Frame, item: &Item, is_opaque: bool, holes: &mut Holes) -> Result<Value> {
    let mut settle = |child: &Item| match child.defined()? {
        Item::Lazy(value, scope) if is_opaque && scope.is(&frame.scope) => Ok(value.clone()),
        _ => frame.settle(child, holes),
    };
    match item {
        Item::Data(value) => Ok(value.clone()),
        Item::Lazy(value, _) if growth::is_plain(value) => {
            limits::charge(value.as_map().map_or_else(|| value.as_items().len(), Map::len)).map(|()| value.clone())
        }
        Item::Host(_) | Item::Variables(_) => frame.settle(item, &mut Holes::Defer(None)),
        _ if item.is_list() => frame.iterate(item)?.iter().map(settle).collect(),
        _ if item.is_mapping() => {
            let entries = frame.entries(item)?.into_iter().map(|(key, child)| Ok((key, settle(&child)?)));
            entries.collect::<Result<Map>>().map(Value::from)
        }
        _ => frame.value(item),
    }
}

fn charged(result: Value) -> Result<Value> {
    match &result {
        Value::Str(text) => limits::allow_text(text.len())?,
        Value::List(items) => limits::allow_items(items.len())?,
        _ => {}
    }
    Ok(result)
}
