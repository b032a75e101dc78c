//! Lists as sets. Integers come out in Python's order. That of strings differs in each run of Ansible, and here is
//! the order of first appearance.

mod table;

use fleetplay_value::{Result, Value};
use indexmap::IndexSet;

use super::{Arguments, Table, items};
use table::Integers;

pub const FILTERS: Table = &[
    ("union", |input, args| operate(input, args, UNION, Some(Integers::union))),
    ("intersect", |input, args| operate(input, args, INTERSECTION, Some(Integers::intersection))),
    ("difference", |input, args| operate(input, args, DIFFERENCE, Some(Integers::difference))),
    ("symmetric_difference", |input, args| operate(input, args, IN_ONE, Some(Integers::symmetric_difference))),
];

/// Up to 2.15, integers keep their order too.
pub const ORDERED: Table = &[
    ("union", |input, args| operate(input, args, UNION, None)),
    ("intersect", |input, args| operate(input, args, INTERSECTION, None)),
    ("difference", |input, args| operate(input, args, DIFFERENCE, None)),
    ("symmetric_difference", |input, args| operate(input, args, IN_ONE, None)),
];

type Set = IndexSet<Value, foldhash::fast::RandomState>;
type InOrder = fn(&Set, &Set) -> Value;

const UNION: InOrder = |a, b| a.union(b).collect();
const INTERSECTION: InOrder = |a, b| a.intersection(b).collect();
const DIFFERENCE: InOrder = |a, b| a.difference(b).collect();
const IN_ONE: InOrder = |a, b| a.symmetric_difference(b).collect();

fn operate(
    input: &Value,
    args: &Arguments,
    in_order: InOrder,
    as_in_python: Option<fn(&Integers, &Integers) -> Integers>,
) -> Result<Value> {
    let [other] = args.bind(["b"])?;
    let (a, b) = (items::iterate(input)?, items::iterate(other.required()?)?);
    Ok(match (as_in_python, Integers::of(&a).zip(Integers::of(&b))) {
        (Some(as_in_python), Some((a, b))) => as_in_python(&a, &b).numbers().collect(),
        _ => in_order(&a.iter().cloned().collect(), &b.iter().cloned().collect()),
    })
}
