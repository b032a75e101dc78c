//! Answers to the questions that Debian's packages ask.

use fleetplay_pycompat::to_text;
use fleetplay_wire::{Json, Object};
use serde_json::json;

use super::tool::{self, Tool};
use crate::builtin::files::turn::Turn;
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const TYPES: &[&str] =
    &["boolean", "error", "multiselect", "note", "password", "seen", "select", "string", "text", "title"];

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.debconf"],
    summary: "Answers a question of a Debian package, or lists the answers.",
    params: &[&[
        Param::new("name", ParamType::Str).required().aliases(&["pkg"]),
        Param::new("question", ParamType::Str).aliases(&["selection", "setting"]),
        Param::new("vtype", ParamType::Str).choices(TYPES),
        Param::new("value", ParamType::Raw).aliases(&["answer"]),
        Param::new("unseen", ParamType::Bool).default("no"),
    ]],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE,
};

/// What debconf-show prints for a password.
const OMITTED: &str = "(password omitted)";

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let (name, kind) = (tool::operand(args.text("name"))?, args.text("vtype"));
    if args.has("question") != args.has("vtype") || args.has("question") != args.has("value") {
        return Err(Failure::new("parameters are required together: question, vtype, value"));
    }
    let _turn = Turn::at(context, "/var/cache/debconf".as_ref())?;
    let listed = Tool::new(context, "debconf-show")?.arg(name).run()?.stdout;
    let answer = |(question, value): (&str, &str)| (question.trim_matches(['*', ' ']).into(), value.trim().into());
    let before: Object = listed.lines().filter_map(|line| line.split_once(':')).map(answer).collect();
    let unchanged = Outcome::unchanged().with("msg", "").with("current", before.clone());
    let (Some(question), Some(value)) = (args.str("question"), args.raw("value")) else { return Ok(unchanged) };

    let wanted = spell(kind, value)?;
    let line = format!("{name} {question} {kind} {wanted}");
    if line.trim_end().contains('\n') || [name, question].iter().any(|word| word.split_whitespace().count() != 1) {
        return Err(Failure::new("name and question must be one word each, and value one line"));
    }
    let old = before.get(question).and_then(Json::as_str);
    let is_answered = match (old, kind) {
        (None, _) => false,
        (Some(_), "password") => password(context, name, question)? == wanted,
        (Some(old), "boolean") => old.to_lowercase() == wanted,
        (Some(old), "multiselect") => sorted(old.split(',').map(str::trim)) == wanted,
        (Some(old), _) => old == wanted,
    };
    if is_answered {
        return Ok(unchanged);
    }
    if !context.check_mode {
        let setter = Tool::new(context, "debconf-set-selections")?.flag("-u", args.flag("unseen"));
        setter.input(line + "\n").run()?;
    }
    let shown = if kind == "password" { OMITTED } else { &wanted };
    let mut after = before.clone();
    after.insert(question.into(), shown.into());
    Ok(Outcome::new(true)
        .with("msg", "")
        .with("current", json!({question: shown}))
        .with("previous", json!({question: old.unwrap_or_default()}))
        .with_some("diff", context.diff.then(|| json!({"before": before, "after": after}))))
}

fn spell(kind: &str, value: &Json) -> Result<String> {
    match (kind, value) {
        ("boolean" | "seen", _) => Ok(to_text(value).to_lowercase()),
        ("multiselect", Json::Array(items)) if items.iter().all(Json::is_string) => {
            Ok(sorted(items.iter().filter_map(Json::as_str)))
        }
        (_, Json::Array(_) | Json::Object(_)) => {
            Err(Failure::new("value must be text, or for a multiselect a list of texts").for_python(true))
        }
        _ => Ok(to_text(value)),
    }
}

fn sorted<'a>(items: impl Iterator<Item = &'a str>) -> String {
    let mut items: Vec<_> = items.collect();
    items.sort_unstable();
    items.join(", ")
}

fn password(context: &Context, name: &str, question: &str) -> Result<String> {
    // The output has every password on the host, so it stays out of a failure.
    let all = Tool::new(context, "debconf-get-selections")?.ask()?;
    if all.rc != 0 {
        return Err(Failure::new(format!("Failed to get the value '{question}' from '{name}': {}", all.stderr)));
    }
    let start = format!("{name}\t{question}\tpassword\t");
    Ok(all.stdout.lines().find_map(|line| line.strip_prefix(&start)).unwrap_or_default().into())
}
