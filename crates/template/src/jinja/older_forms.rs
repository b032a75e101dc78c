//! Conditions and loops as older releases read them. Text from a host stays inert here too.

use fleetplay_value::{Result, Text, Value};

use super::Scope;
use super::eval::Evaluator;
use super::expr::Expr;
use super::frame::Frame;
use super::item::Item;
use super::program::{self, Body, Dialect};

/// Older Ansible evaluated a variable's text when it stood alone, so `-e flag=false` was false.
pub fn spelled_truth(text: &str) -> Option<bool> {
    match text.trim() {
        "true" | "True" => Some(true),
        "false" | "False" | "0" => Some(false),
        _ => None,
    }
}

/// The expression that a condition such as `{{ count }} > 1` stands for. Only an author's text is spliced into it.
pub fn spliced(condition: &Text, scope: &Scope) -> Result<Text> {
    if program::compiled(condition, Dialect::Expression, scope.environment()).is_ok() {
        return Ok(condition.clone());
    }
    let Body::Pieces(pieces) = &program::compiled(condition, Dialect::Inline, scope.environment())?.body else {
        return Err(program::untrusted());
    };
    let frame = Frame::new(scope, false);
    let mut expression = String::new();
    for (piece, _) in pieces {
        let value = frame.value(&Evaluator { frame: &frame, machine: None }.eval(piece)?)?;
        match (piece, &value) {
            (Expr::Constant(_), _) | (_, Value::Null | Value::Bool(_) | Value::Int(_) | Value::Float(_)) => {}
            (_, Value::Str(text)) if text.origin().is_some() || is_plain_value(text) => {}
            (_, Value::List(_) | Value::Map(_)) if !value.any_part(&mut |part| !is_harmless_part(part)) => {}
            _ => return Err(program::untrusted()),
        }
        expression += &value.to_string();
    }
    Ok(condition.derive(expression))
}

/// Anything but a stranger's text that could get out of the quotes that it is written in.
fn is_harmless_part(part: &Value) -> bool {
    let is_word = |text: &str| text.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-.:/".contains(letter));
    part.as_text().is_none_or(|text| is_word(text) || (text.origin().is_some() && !text.is_template()))
}

/// Text that can only ever be a constant.
fn is_plain_value(text: &str) -> bool {
    let is_number =
        text.bytes().all(|byte| byte.is_ascii_digit() || b"-.".contains(&byte)) && text.parse::<f64>().is_ok();
    spelled_truth(text).is_some() || is_number
}

/// What `with_items: packages` meant, if `terms` is the bare name of a variable or a path into one.
pub fn bare_variable(terms: &Value, scope: &Scope) -> Result<Option<Item>> {
    let Some(text) = terms.as_text().filter(|text| text.origin().is_some() && !text.is_template()) else {
        return Ok(None);
    };
    let name = text.split(['.', '[', '|']).next().unwrap_or_default().trim();
    if !text.contains('|') && scope.variables().get(name)?.is_none() && name != "hostvars" {
        return Ok(None);
    }
    program::compiled(text, Dialect::Expression, scope.environment())
        .ok()
        .map(|_| scope.run_expression(text))
        .transpose()
}
