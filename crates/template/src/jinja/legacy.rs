//! What `--legacy` brings back of older Ansible's templating. Text from a host stays inert here too.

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
            (_, Value::List(items)) if items.iter().all(is_harmless_item) => {}
            _ => return Err(program::untrusted()),
        }
        expression += &value.to_string();
    }
    Ok(condition.derive(expression))
}

/// A number, or a word that cannot get out of the quotes that it is written in.
fn is_harmless_item(item: &Value) -> bool {
    let is_word = |text: &str| text.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-.:/".contains(letter));
    item.number().is_some() || item.as_str().is_some_and(is_word)
}

/// Text that can only ever be a constant.
fn is_plain_value(text: &str) -> bool {
    spelled_truth(text).is_some() || (!text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()))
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

/// Text that spells a Python list, dict or boolean becomes one. It is parsed, never evaluated.
pub fn as_literal(text: &str) -> Option<Value> {
    match text {
        "True" | "False" => Some((text == "True").into()),
        _ if text.starts_with(['[', '{']) => fleetplay_value::literal::parse(&text.into()),
        _ => None,
    }
}
