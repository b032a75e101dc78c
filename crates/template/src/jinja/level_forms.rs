//! Finds, without evaluating anything, the forms in a template whose meaning depends on the level.

use fleetplay_value::{Origin, Value};

use super::expr::Expr;
use super::operators::Arithmetic;
use super::program::{Body, Dialect, Program};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LevelForm {
    NotBoolean,
    BracesInCondition,
    MayBeEmpty,
    Number,
    ShapedLikeData,
    NestedBraces,
    ChangedOmit,
    LooseHeader,
    TypeName,
    Version,
    /// These two are found in tasks, not in templates.
    FactBoolean,
    BareInclude,
}

const GIVE_NUMBERS: &[&str] = &["abs", "count", "float", "human_to_bytes", "int", "length", "pow", "round", "sum"];
const GIVE_NO_BOOLEANS: &[&str] = &[
    "difference",
    "intersect",
    "join",
    "list",
    "lower",
    "regex_findall",
    "regex_search",
    "select",
    "selectattr",
    "trim",
];
const TEXTS_OF_A_RESULT: &[&str] = &["rc", "stderr", "stderr_lines", "stdout", "stdout_lines"];

pub fn of(program: &Program) -> Vec<(LevelForm, Origin)> {
    let mut forms = Vec::from_iter(as_a_whole(program).into_iter().map(|form| (form, program.origin.clone())));
    let placed: Vec<(&Expr, &Origin)> = match &program.body {
        Body::Pieces(pieces) => pieces.iter().map(|(expr, place)| (expr, place)).collect(),
        Body::Script(script) => script.jobs.iter().map(|job| (&job.expr, &job.place)).collect(),
    };
    for (expr, place) in placed {
        expr.walk(&mut |expr| {
            forms.extend(anywhere(expr).map(|form| (form, place.clone())));
            true
        });
    }
    forms
}

fn as_a_whole(program: &Program) -> Vec<LevelForm> {
    let mut forms = program.forms.clone();
    match (program.dialect, &program.body, &program.expressions()[..]) {
        (Dialect::Expression, _, [only]) => forms.extend(is_no_boolean(only).then_some(LevelForm::NotBoolean)),
        (Dialect::Inline, Body::Pieces(_), [only]) => forms.extend(as_result(only)),
        (Dialect::Inline, _, [first, .., last]) => {
            let is_shaped = raw_text(first)
                .zip(raw_text(last))
                .is_some_and(|(first, last)| first.starts_with(['[', '{']) && last.trim_end().ends_with([']', '}']));
            forms.extend(is_shaped.then_some(LevelForm::ShapedLikeData));
        }
        _ => {}
    }
    forms
}

fn raw_text(expr: &Expr) -> Option<&str> {
    if let Expr::Constant(value) = expr { value.as_str() } else { None }
}

fn last_filter(expr: &Expr) -> Option<&str> {
    if let Expr::Filters(_, stages) = expr { Some(stages.last()?.filter.short_name()) } else { None }
}

fn is_named(expr: &Expr, wanted: &str) -> bool {
    matches!(expr, Expr::Variable { name, .. } if name.as_str() == wanted)
}

fn anywhere(expr: &Expr) -> Option<LevelForm> {
    match expr {
        Expr::Braced { template, .. } if template.contains("}}") => Some(LevelForm::NestedBraces),
        Expr::Filters(_, stages) if stages.iter().any(|stage| stage.filter.short_name() == "type_debug") => {
            Some(LevelForm::TypeName)
        }
        Expr::Filters(_, stages) => {
            let mut before_the_last = stages.iter().rev().skip(1).flat_map(|stage| &stage.arguments);
            before_the_last.any(|argument| is_named(&argument.expr, "omit")).then_some(LevelForm::ChangedOmit)
        }
        _ => is_named(expr, "ansible_version").then_some(LevelForm::Version),
    }
}

/// Of the one expression of a template.
fn as_result(expr: &Expr) -> Option<LevelForm> {
    match expr {
        Expr::Call(callee, arguments) if is_named(callee, "lookup") => {
            let names_json = |text: &str| text.contains(".json");
            arguments.iter().any(|it| raw_text(&it.expr).is_some_and(names_json)).then_some(LevelForm::ShapedLikeData)
        }
        _ if last_filter(expr) == Some("regex_search") => Some(LevelForm::MayBeEmpty),
        _ => is_number(expr).then_some(LevelForm::Number),
    }
}

fn is_number(expr: &Expr) -> bool {
    match expr {
        Expr::Constant(value) => matches!(value, Value::Int(_) | Value::Float(_)),
        Expr::Arithmetic(Arithmetic::Subtract | Arithmetic::Divide | Arithmetic::FloorDivide, _) => true,
        Expr::Arithmetic(Arithmetic::Add, pair) => pair.iter().any(is_number),
        Expr::Arithmetic(Arithmetic::Multiply, pair) => pair.iter().all(is_number),
        _ => last_filter(expr).is_some_and(|name| GIVE_NUMBERS.contains(&name)),
    }
}

fn is_no_boolean(expr: &Expr) -> bool {
    match expr {
        Expr::Constant(value) => !matches!(value, Value::Bool(_)),
        Expr::And(pair) | Expr::Or(pair) => pair.iter().any(is_no_boolean),
        Expr::Get(pair) => raw_text(&pair[1]).is_some_and(|field| TEXTS_OF_A_RESULT.contains(&field)),
        Expr::Arithmetic(..) | Expr::List(_) | Expr::Dict(_) => true,
        Expr::Filters(_, stages) if matches!(last_filter(expr), Some("default" | "d")) => {
            stages.last().is_some_and(|stage| stage.arguments.first().is_none_or(|it| is_no_boolean(&it.expr)))
        }
        _ => is_number(expr) || last_filter(expr).is_some_and(|name| GIVE_NO_BOOLEANS.contains(&name)),
    }
}
