use std::ops::Range;

use fleetplay_pycompat::encoding::{Encoding, escape_bytes, narrow, restore_bytes, widen};
use fleetplay_pycompat::regex::{self, Flags};

use super::attributes;
use super::edit::{self, Edit};
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Syntax, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.replace"],
    summary: "Replaces every match of a regular expression in a file.",
    params: &[
        edit::PARAMS,
        &[
            Param::new("regexp", ParamType::Str).required().syntax(Syntax::Pattern),
            Param::new("replace", ParamType::Str).default(""),
            Param::new("after", ParamType::Str),
            Param::new("before", ParamType::Str),
            edit::ENCODING,
        ],
        attributes::PARAMS,
    ],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.can_be_batched().foresees(),
};

enum Reading {
    As(Encoding),
    Escaped,
    Bytewise,
}

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let edit = Edit::from_args(context, args)?;
    let bytes = edit.before.as_ref().ok_or_else(|| edit.missing("Path"))?;
    let stated = Encoding::named(args.text("encoding")).map_err(Failure::new)?;
    // A file that is not what it is said to be is still edited, and the rest of it survives.
    let (reading, mut content) = match (stated.decode(bytes), stated) {
        (Some(content), _) => (Reading::As(stated), content),
        (None, Encoding::Utf8 { .. }) => (Reading::Escaped, escape_bytes(bytes)),
        (None, _) => (Reading::Bytewise, widen(bytes)),
    };
    let adapt = |text: &str| if matches!(reading, Reading::Bytewise) { widen(text) } else { text.into() };
    let outcome = Outcome::unchanged().with("rc", 0);
    let bounds = bounds_pattern(args.text("after"), args.text("before"));
    let Some(section) = section(bounds.as_deref().map(adapt), &content).map_err(Failure::new)? else {
        let message =
            format!("Pattern for before/after params did not match the given file: {}", bounds.unwrap_or_default());
        return Ok(outcome.with("msg", message));
    };
    let flags = Flags { multiline: true, ..Flags::default() };
    let (replaced, count) = regex::compile(&adapt(args.text("regexp")), flags)
        .and_then(|regex| regex::substitute(&regex, &adapt(args.text("replace")), &content[section.clone()], 0))
        .map_err(Failure::during("Unable to process replace due to error"))?;
    if replaced == content[section.clone()] {
        let saved = edit.save(context, None)?;
        return Ok(outcome.with("changed", saved.changed).with("msg", saved.message("")));
    }
    content.replace_range(section, &replaced);
    let unfit = || Failure::new(format!("the replacement cannot be written as {}", args.text("encoding")));
    let after = match reading {
        Reading::As(encoding) => encoding.encode(&content).ok_or_else(unfit)?,
        Reading::Escaped => restore_bytes(&content),
        Reading::Bytewise => narrow(&content),
    };
    let saved = edit.save(context, Some(&after))?;
    let outcome = outcome.with("changed", true).with("msg", saved.message(&format!("{count} replacements made")));
    Ok(outcome
        .with_some("diff", context.diff.then(|| edit.content_diff(&saved, "")))
        .with_some("backup_file", saved.backup))
}

fn bounds_pattern(after: &str, before: &str) -> Option<String> {
    let lazily = if after.is_empty() || before.is_empty() { "" } else { "?" };
    (!after.is_empty() || !before.is_empty()).then(|| format!("{after}(?P<subsection>.*{lazily}){before}"))
}

fn section(bounds: Option<String>, content: &str) -> std::result::Result<Option<Range<usize>>, String> {
    let Some(bounds) = bounds else { return Ok(Some(0..content.len())) };
    let regex = regex::compile(&bounds, Flags { dotall: true, ..Flags::default() })?;
    Ok(regex::search(&regex, content)?.and_then(|found| Some(found.name("subsection")?.range())))
}
