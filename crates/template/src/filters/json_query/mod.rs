//! `json_query`. The jmespath crate would sort the keys of every mapping, whose order results here depend on.

mod functions;
mod syntax;

use fleetplay_value::{Error, Map, Result, Value};

use super::{Arguments, items, limits};
use syntax::Query;

pub fn json_query(input: &Value, args: &Arguments) -> Result<Value> {
    let [expression] = args.bind(["expr"])?;
    evaluate(&syntax::parse(expression.required_str()?)?, input)
}

fn is_number(value: &Value) -> bool {
    matches!(value, Value::Int(_) | Value::Big(_) | Value::Float(_))
}

/// Unlike in Python, zero is true.
fn is_true(value: &Value) -> bool {
    is_number(value) || value.is_truthy()
}

fn evaluate(query: &Query, current: &Value) -> Result<Value> {
    Ok(match (query, current) {
        (Query::Current, _) => current.clone(),
        (Query::Literal(value), _) => value.clone(),
        (Query::Then(first, second), _) => evaluate(second, &evaluate(first, current)?)?,
        (Query::Not(inner), _) => (!is_true(&evaluate(inner, current)?)).into(),
        (Query::Binary(operator, left, right), _) => match (*operator, evaluate(left, current)?) {
            ("||", left) if is_true(&left) => left,
            ("&&", left) if !is_true(&left) => left,
            ("||" | "&&", _) => evaluate(right, current)?,
            (_, left) => compare(operator, &left, &evaluate(right, current)?)?,
        },
        (Query::Call(name, arguments), _) => functions::call(name, arguments, current)?,
        (Query::Reference(_), _) => {
            return Err(Error::new("`&` belongs in the arguments of sort_by, min_by, max_by or map"));
        }
        (_, Value::Null) => Value::Null,
        (Query::List(members), _) => members.iter().map(|member| evaluate(member, current)).collect::<Result<_>>()?,
        (Query::Map(entries), _) => {
            entries.iter().map(|(name, member)| Ok((name, evaluate(member, current)?))).collect::<Result<Map>>()?.into()
        }
        (Query::Field(name), Value::Map(map)) => map.get_by(name).into(),
        (Query::Values, Value::Map(map)) => map.values().collect(),
        (Query::Index(index), Value::List(_)) => items::subscript(current, &Value::Int(*index)).into(),
        (Query::Slice(_) | Query::Flatten | Query::Keep(_) | Query::Each(_), Value::List(items)) => {
            over_list(query, items)?
        }
        _ => Value::Null,
    })
}

fn over_list(query: &Query, items: &[Value]) -> Result<Value> {
    if let Query::Slice(bounds) = query {
        return slice(items, *bounds);
    }
    let mut results = Vec::new();
    for item in items {
        match query {
            Query::Flatten => results.extend_from_slice(item.as_list().unwrap_or(std::slice::from_ref(item))),
            Query::Keep(condition) => results.extend(is_true(&evaluate(condition, item)?).then(|| item.clone())),
            Query::Each(each) => results.extend(Some(evaluate(each, item)?).filter(|result| !result.is_null())),
            _ => return Ok(Value::Null),
        }
        limits::items(results.len())?;
    }
    Ok(results.into())
}

fn slice(items: &[Value], [start, stop, step]: [Option<i64>; 3]) -> Result<Value> {
    let (length, step) = (items.len() as i64, step.unwrap_or(1));
    let within = |index: i64, least: i64| (if index < 0 { index + length } else { index }).clamp(least, least + length);
    let range = |from: i64, to: i64| items.get(from as usize..to as usize).unwrap_or_default().iter();
    let stride = step.unsigned_abs() as usize;
    match step {
        0 => Err(Error::new("slice step cannot be zero")),
        1.. => Ok(range(start.map_or(0, |at| within(at, 0)), stop.map_or(length, |at| within(at, 0)))
            .step_by(stride)
            .collect()),
        _ => {
            let after = |at: i64| within(at, -1) + 1;
            Ok(range(stop.map_or(0, after), start.map_or(length, after)).rev().step_by(stride).collect())
        }
    }
}

fn compare(operator: &str, left: &Value, right: &Value) -> Result<Value> {
    if matches!(operator, "==" | "!=") {
        let is_equal = left == right && is_number(left) == is_number(right);
        return Ok((is_equal == (operator == "==")).into());
    }
    if ![left, right].iter().all(|side| is_number(side) || side.as_str().is_some()) {
        return Ok(Value::Null);
    }
    let order = left.compare(right)?;
    Ok((order.is_lt() && operator.starts_with('<')
        || order.is_gt() && operator.starts_with('>')
        || order.is_eq() && operator.ends_with('='))
    .into())
}
