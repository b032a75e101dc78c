use fleetplay_pycompat::encoding::{narrow, widen};
use fleetplay_pycompat::regex::{self, Flags};

use super::attributes;
use super::edit::{self, Edit, bytes_pattern};
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Syntax, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.blockinfile"],
    summary: "Adds, updates or removes a block of lines between two markers.",
    params: &[
        edit::PARAMS,
        &[
            Param::new("state", ParamType::Str).default("present").choices(&["absent", "present"]),
            Param::new("block", ParamType::Str).default("").aliases(&["content"]),
            Param::new("marker", ParamType::Str).default("# {mark} ANSIBLE MANAGED BLOCK"),
            Param::new("marker_begin", ParamType::Str).default("BEGIN"),
            Param::new("marker_end", ParamType::Str).default("END"),
            Param::new("insertafter", ParamType::Str).syntax(Syntax::Anchor),
            Param::new("insertbefore", ParamType::Str).syntax(Syntax::Anchor),
            Param::new("create", ParamType::Bool).default("no"),
            Param::new("append_newline", ParamType::Bool).default("no"),
            Param::new("prepend_newline", ParamType::Bool).default("no"),
            edit::ENCODING,
        ],
        attributes::PARAMS,
    ],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.can_be_batched().foresees(),
};

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    args.at_most_one_of(&["insertbefore", "insertafter"])?;
    let (edit, present) = (Edit::decoded(context, args)?, args.text("state") == "present");
    if edit.before.is_none() && !args.flag("create") {
        return Err(edit.missing("Path"));
    }
    if edit.before.is_none() && !present {
        return Ok(Outcome::unchanged().with("msg", format!("File {} not present", edit.path.display())));
    }
    let after = narrow(&rewrite(&widen(edit.content()), args, present)?);
    let message = match &edit.before {
        None => "File created",
        Some(before) if *before == after => "",
        Some(_) if present && !args.text("block").is_empty() => "Block inserted",
        Some(_) => "Block removed",
    };
    let saved = edit.save(context, (!message.is_empty()).then_some(&after))?;
    let outcome = Outcome::new(saved.changed).with("msg", saved.message(message)).with("diff", edit.both_diffs(&saved));
    Ok(outcome.with_some("backup_file", saved.backup))
}

fn rewrite(content: &str, args: &Args, present: bool) -> Result<String> {
    let marker = |mark| widen(args.text("marker").replace("{mark}", args.text(mark)) + "\n");
    let (begin, end) = (marker("marker_begin"), marker("marker_end"));
    let lines = lines_of(content);
    let last = |marker: &str| lines.iter().rposition(|line| *line == marker);
    let old = match (last(&begin), last(&end)) {
        (Some(begin), Some(end)) => begin.min(end)..begin.max(end) + 1,
        _ => insertion_point(content, &lines, args).map(|point| point..point)?,
    };
    let (head, tail) = (&lines[..old.start], &lines[old.end..]);
    let mut text = head.concat();
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    let blank_beside =
        |option, line: Option<&&str>| present && args.flag(option) && line.is_some_and(|line| *line != "\n");
    if blank_beside("prepend_newline", head.last()) {
        text.push('\n');
    }
    let block = widen(args.text("block"));
    if present && !block.is_empty() {
        text += &format!("{begin}{}\n{end}", block.strip_suffix('\n').unwrap_or(&block));
    }
    if blank_beside("append_newline", tail.first()) {
        text.push('\n');
    }
    Ok(text + &tail.concat())
}

/// Each with its ending, which may be a bare carriage return.
fn lines_of(mut content: &str) -> Vec<&str> {
    let mut lines = Vec::new();
    while !content.is_empty() {
        let ending = |at: usize| at + if content[at..].starts_with("\r\n") { 2 } else { 1 };
        let (line, rest) = content.split_at(content.find(['\r', '\n']).map_or(content.len(), ending));
        lines.push(line);
        content = rest;
    }
    lines
}

/// The index of the line before which a new block goes.
fn insertion_point(content: &str, lines: &[&str], args: &Args) -> Result<usize> {
    let (anchor, after) = match (args.str("insertafter"), args.str("insertbefore")) {
        (Some("EOF"), _) | (None, None) => return Ok(lines.len()),
        (_, Some("BOF")) => return Ok(0),
        (Some(anchor), _) => (anchor, true),
        (_, Some(anchor)) => (anchor, false),
    };
    let pattern = bytes_pattern(anchor, Flags::default())?;
    let mut found = None;
    if is_multiline(anchor) {
        let span = regex::search(&pattern, content).map_err(Failure::new)?.as_ref().map(regex::span);
        found = span.map(|span| content[..if after { span.end } else { span.start }].matches('\n').count());
    } else {
        for (index, line) in lines.iter().enumerate() {
            found = regex::occurs(&pattern, line).map_err(Failure::new)?.then_some(index).or(found);
        }
    }
    Ok(found.map_or(lines.len(), |index| lines.len().min(index + usize::from(after))))
}

/// Whether the pattern starts with flags, and `m` is among them.
fn is_multiline(pattern: &str) -> bool {
    let group = pattern.strip_prefix("(?").and_then(|rest| rest.split_once(')'));
    let flags = group.filter(|(flags, _)| flags.chars().all(|flag| flag.is_ascii_alphabetic()));
    flags.is_some_and(|(flags, rest)| flags.contains('m') || is_multiline(rest))
}
