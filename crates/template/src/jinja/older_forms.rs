//! Conditions and loops as older releases read them. Text from a host stays inert here too.

use fleetplay_value::{Origin, Result, Text, Value};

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

/// The expression that a condition such as `{{ count }} > 1` stands for. Only an author's text becomes code in it.
/// Other text may be a constant, or complete a name as in `ansible_{{ interface }}`, which the `vars` lookup can do too.
pub fn spliced(condition: &Text, scope: &Scope) -> Result<Text> {
    if program::compiled(condition, Dialect::Expression, scope.environment()).is_ok() {
        return Ok(condition.clone());
    }
    let Body::Pieces(pieces) = &program::compiled(condition, Dialect::Inline, scope.environment())?.body else {
        return Err(program::untrusted());
    };
    let frame = Frame::new(scope, false);
    let mut expression = String::new();
    for (at, (piece, _)) in pieces.iter().enumerate() {
        let value = frame.value(&Evaluator { frame: &frame, machine: None }.eval(piece)?)?;
        match (piece, &value) {
            (Expr::Constant(_), _) | (_, Value::Null | Value::Bool(_) | Value::Int(_) | Value::Float(_)) => {}
            (_, Value::Str(text)) if text.origin().is_some() || is_plain_value(text) => {}
            (_, Value::Str(text)) if text.chars().all(is_in_name) && touches_a_name(pieces, at) => {}
            (_, Value::Str(text)) if stays_in_quotes(&expression, text) => {}
            (_, Value::List(_) | Value::Map(_)) if !value.any_part(&mut |part| !is_harmless_part(part)) => {}
            _ => return Err(program::untrusted()),
        }
        expression += &value.to_string();
    }
    Ok(condition.derive(expression))
}

pub fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// Whether the author wrote a part of a name, or the dot before a key, right beside this piece.
fn touches_a_name(pieces: &[(Expr, Origin)], at: usize) -> bool {
    let written = |at: usize| match pieces.get(at) {
        Some((Expr::Constant(text), _)) => text.as_str().unwrap_or_default(),
        _ => "",
    };
    written(at.wrapping_sub(1)).ends_with(|last| is_in_name(last) || last == '.')
        || written(at + 1).starts_with(is_in_name)
}

/// Whether `before` ends within a plain quoted string, which `text` can neither end nor make a template of.
fn stays_in_quotes(before: &str, text: &str) -> bool {
    let mut open = None;
    for letter in before.chars().filter(|letter| matches!(letter, '\'' | '"')) {
        open = if open == Some(letter) { None } else { open.or(Some(letter)) };
    }
    let is_plain = |text: &str| !text.contains(['\\', '{']);
    open.is_some() && is_plain(before) && is_plain(text) && !text.contains(['\'', '"'])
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
