//! Filters that pair up the items of lists.

use std::borrow::Cow;

use fleetplay_value::{Error, Result, Value};

use super::items::iterate;
use super::{Arguments, Table, limits};

pub const FILTERS: Table = &[
    ("zip", zip),
    ("zip_longest", zip_longest),
    ("product", product),
    ("permutations", |input, args| selections(input, args, true)),
    ("combinations", |input, args| selections(input, args, false)),
];

type Column<'a> = Cow<'a, [Value]>;

fn columns<'a>(input: &'a Value, args: &'a Arguments) -> Result<Vec<Column<'a>>> {
    std::iter::once(input).chain(&args.positional).map(iterate).collect()
}

fn zip(input: &Value, args: &Arguments) -> Result<Value> {
    let [strict] = args.bind_named(["strict"])?;
    let columns = columns(input, args)?;
    let shortest = columns.iter().map(|column| column.len()).min().unwrap_or(0);
    if strict.truth_or(false) && columns.iter().any(|column| column.len() != shortest) {
        return Err(Error::new("the lists differ in length"));
    }
    Ok((0..shortest).map(|row| columns.iter().map(|column| &column[row]).collect::<Value>()).collect())
}

fn zip_longest(input: &Value, args: &Arguments) -> Result<Value> {
    let [fill] = args.bind_named(["fillvalue"])?;
    Ok(side_by_side(&columns(input, args)?, &fill.value().into()).into())
}

/// One row for each item of the longest column.
pub fn side_by_side(columns: &[Column], fill: &Value) -> Vec<Value> {
    let longest = columns.iter().map(|column| column.len()).max().unwrap_or(0);
    (0..longest).map(|row| columns.iter().map(|column| column.get(row).unwrap_or(fill)).collect()).collect()
}

fn product(input: &Value, args: &Arguments) -> Result<Value> {
    let [repeat] = args.bind_named(["repeat"])?;
    let times = usize::try_from(repeat.int_or(1)?).map_err(|_| repeat.wrong("0 or more"))?;
    let columns = columns(input, args)?;
    let count = limits::items(columns.len().checked_mul(times))?;
    let repeated: Vec<Column> = columns.iter().cycle().take(count).map(|column| Cow::Borrowed(&**column)).collect();
    cartesian(&repeated).map(Value::from)
}

/// Every row that takes one item from each column. The last column changes fastest.
pub fn cartesian(columns: &[Column]) -> Result<Vec<Value>> {
    let rows = columns.iter().fold(1, |rows: usize, column| rows.saturating_mul(column.len()));
    limits::items(rows.checked_mul(columns.len()))?;
    let row = |number: usize| {
        let mut period = rows;
        let items = columns.iter().map(|column| {
            period /= column.len();
            &column[number / period % column.len()]
        });
        items.collect()
    };
    Ok((0..rows).map(row).collect())
}

fn selections(input: &Value, args: &Arguments, in_any_order: bool) -> Result<Value> {
    let [size] = args.bind(["r"])?;
    let items = iterate(input)?;
    let wanted = size.int()?.or(in_any_order.then_some(items.len() as i64));
    let size = wanted.and_then(|size| usize::try_from(size).ok()).ok_or_else(|| size.wrong("an integer, 0 or more"))?;
    let Some(left_out) = items.len().checked_sub(size) else { return Ok(Vec::new().into()) };
    let rows = match in_any_order {
        true => (left_out + 1..=items.len()).try_fold(1, usize::checked_mul),
        false => {
            (0..size.min(left_out)).try_fold(1, |rows: usize, n| Some(rows.checked_mul(items.len() - n)? / (n + 1)))
        }
    };
    limits::items(rows.and_then(|rows| rows.checked_mul(size)))?;

    let (mut rows, mut chosen, mut candidate) = (Vec::<Value>::new(), Vec::new(), 0);
    loop {
        let end = if in_any_order { items.len() } else { left_out + chosen.len() + 1 };
        if chosen.len() == size {
            rows.push(chosen.iter().map(|index: &usize| &items[*index]).collect());
        } else if let Some(index) = (candidate..end).find(|index| !in_any_order || !chosen.contains(index)) {
            chosen.push(index);
            candidate = if in_any_order { 0 } else { index + 1 };
            continue;
        }
        let Some(last) = chosen.pop() else { return Ok(rows.into()) };
        candidate = last + 1;
    }
}
