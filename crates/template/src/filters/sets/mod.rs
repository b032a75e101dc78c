//! Lists as sets. Integers come out in Python's order. That of strings differs in each run of Ansible, and here is
//! the order of first appearance.

mod table;

use fleetplay_value::{Result, Value};
use indexmap::IndexSet;

use super::{Arguments, Table, items};
use table::Integers;

pub const FILTERS: Table = &[
    ("union", |input, args| operate(input, args, |a, b| a.union(b).collect(), Integers::union)),
    ("intersect", |input, args| operate(input, args, |a, b| a.intersection(b).collect(), Integers::intersection)),
    ("difference", |input, args| operate(input, args, |a, b| a.difference(b).collect(), Integers::difference)),
    ("symmetric_difference", |input, args| {
        operate(input, args, |a, b| a.symmetric_difference(b).collect(), Integers::symmetric_difference)
    }),
];

type Set = IndexSet<Value, foldhash::fast::RandomState>;

fn operate(
    input: &Value,
    args: &Arguments,
    in_order: fn(&Set, &Set) -> Value,
    as_in_python: fn(&Integers, &Integers) -> Integers,
) -> Result<Value> {
    let [other] = args.bind(["b"])?;
    let (a, b) = (items::iterate(input)?, items::iterate(other.required()?)?);
    Ok(match Integers::of(&a).zip(Integers::of(&b)) {
        Some((a, b)) => as_in_python(&a, &b).numbers().collect(),
        None => in_order(&a.iter().cloned().collect(), &b.iter().cloned().collect()),
    })
}
