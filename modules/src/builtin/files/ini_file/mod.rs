mod section;

use fleetplay_pycompat::encoding::{narrow, widen};
use fleetplay_pycompat::to_text;
use fleetplay_wire::Json;

use super::atomic::{self, Options, folder_of};
use super::attributes::{self, Attributes, describe, text};
use super::diff::Changes;
use super::edit::Edit;
use super::paths::{followed, make_folders};
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};
use section::{Change, Setting, Wish};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["community.general.ini_file", "ini_file"],
    summary: "Sets or removes an option or a section of an INI file, and leaves the rest as it is.",
    params: &[
        &[
            Param::new("path", ParamType::Path).required().aliases(&["dest"]),
            Param::new("section", ParamType::Str),
            Param::new("section_has_values", ParamType::List),
            Param::new("option", ParamType::Str),
            Param::new("value", ParamType::Str),
            Param::new("values", ParamType::Strings),
            Param::new("state", ParamType::Str).default("present").choices(&["absent", "present"]),
            Param::new("exclusive", ParamType::Bool).default("yes"),
            Param::new("no_extra_spaces", ParamType::Bool).default("no"),
            Param::new("ignore_spaces", ParamType::Bool).default("no"),
            Param::new("allow_no_value", ParamType::Bool).default("no"),
            Param::new("modify_inactive_option", ParamType::Bool).default("yes"),
            Param::new("create", ParamType::Bool).default("yes"),
            Param::new("follow", ParamType::Bool).default("no"),
            Param::new("backup", ParamType::Bool).default("no"),
        ],
        attributes::PARAMS,
    ],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.foresees(),
};

/// An option that a section must have, with one of these values if any are given.
struct Condition {
    option: String,
    values: Vec<String>,
}

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    args.at_most_one_of(&["value", "values"])?;
    let (wish, present) = (Wish::from_args(args), args.text("state") == "present");
    if present && !args.has("value") && wish.values.is_empty() && !args.flag("allow_no_value") {
        return Err(Failure::new("Parameter 'value(s)' must be defined if state=present and allow_no_value=False."));
    }
    let (path, options) = (followed(args.path("path"), args.flag("follow")), Options::from_args(args)?);
    let edit = Edit::open(context, &path, options.clone())?;
    if edit.before.is_none() && !args.flag("create") {
        return Err(Failure::not_found(format!("Destination {} does not exist!", path.display())).with("rc", 257));
    }
    let before = widen(edit.content().strip_prefix(b"\xef\xbb\xbf").unwrap_or(edit.content()))
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    let mut lines: Vec<String> = before.lines().map(String::from).collect();
    if lines.is_empty() {
        lines.push(String::new());
    }
    let change = rewrite(&mut lines, &widen(args.text("section")), &conditions(args)?, &wish, present);
    let differs = change.is_some() || !before.is_empty() && !before.ends_with('\n');
    let after = narrow(&lines.iter().flat_map(|line| [line, "\n"]).collect::<String>());
    let mut outcome = Outcome::new(differs).with("msg", change.unwrap_or("OK")).with("path", args.text("path"));
    if !differs && edit.before.is_some() {
        outcome.set("changed", options.attributes.apply(context, &path)?);
    } else if differs {
        // Unlike the other editors, this one replaces a link that it is not told to follow.
        make_folders(context, folder_of(&path), &Attributes::default(), &mut Changes::default())?;
        let backup = atomic::write(context, &path, &after, &options)?;
        outcome = outcome
            .with_some("backup_file", (options.backup && !context.check_mode).then(|| backup.unwrap_or_default()));
    }
    let shown = |content| if context.diff { String::from_utf8_lossy(content) } else { "".into() };
    let header = format!("{} (content)", text(&path));
    let diff = serde_json::json!({
        "before": shown(edit.content()),
        "after": shown(if differs { &after } else { edit.content() }),
        "before_header": header,
        "after_header": header,
    });
    Ok(describe(outcome.with("diff", diff), args.path("path")))
}

fn conditions(args: &Args) -> Result<Vec<Condition>> {
    let condition = |stated: &Json| {
        let option = stated.get("option").ok_or_else(|| Failure::new("each of section_has_values needs an option"))?;
        let values = stated["values"]
            .as_array()
            .into_iter()
            .flatten()
            .chain([&stated["value"]])
            .filter(|value| !value.is_null());
        Ok(Condition { option: widen(to_text(option)), values: values.map(|value| widen(to_text(value))).collect() })
    };
    args.raw("section_has_values").and_then(Json::as_array).into_iter().flatten().map(condition).collect()
}

/// The section without a name is what comes before the first header.
fn rewrite(lines: &mut Vec<String>, name: &str, conditions: &[Condition], wish: &Wish, present: bool) -> Change {
    let is_header = |line: &String| line.starts_with('[');
    let names_it = |line: &str| {
        let after = line.strip_prefix('[').and_then(|rest| rest.trim_start().strip_prefix(name.trim()));
        after.is_some_and(|after| after.trim_start().starts_with(']'))
    };
    let starts = (0..=lines.len()).filter(|start| match start.checked_sub(1) {
        None => name.is_empty(),
        Some(header) => !name.is_empty() && names_it(&lines[header]),
    });
    let mut bodies = starts
        .map(|start| start..lines[start..].iter().position(is_header).map_or(lines.len(), |length| start + length));
    let meets = |body: &[String], Condition { option, values }: &Condition| {
        let mut settings = body.iter().filter_map(|line| Setting::parse(line, option));
        settings.any(|setting| values.is_empty() || values.iter().any(|value| value == setting.value))
    };
    match bodies.find(|body| conditions.iter().all(|condition| meets(&lines[body.clone()], condition))) {
        Some(body) if !present && wish.option.is_empty() => {
            match lines.drain(body.start.saturating_sub(1)..body.end).count() {
                0 => None,
                _ => Some("section removed"),
            }
        }
        Some(body) => {
            let mut edited = lines[body.clone()].to_vec();
            let change = if present { wish.set(&mut edited) } else { wish.unset(&mut edited) };
            lines.splice(body, edited);
            change
        }
        // There can be no second one without a name.
        None if present && name.is_empty() => rewrite(lines, name, &[], wish, present),
        None if present => {
            lines.push(format!("[{name}]"));
            add_section(lines, conditions, wish)
        }
        None => None,
    }
}

fn add_section(lines: &mut Vec<String>, conditions: &[Condition], wish: &Wish) -> Change {
    let mut values = wish.values.clone();
    for Condition { option, values: needed } in conditions {
        if *option == wish.option && !wish.exclusive {
            values.extend(needed.iter().filter(|value| !wish.values.contains(value)).cloned());
        } else if *option != wish.option {
            lines.extend(needed.iter().map(|value| wish.line(option, value)));
            lines.extend((needed.is_empty() && wish.allow_no_value).then(|| option.clone()));
        }
    }
    if wish.option.is_empty() {
        return Some("only section added");
    }
    lines.extend(values.iter().map(|value| wish.line(&wish.option, value)));
    lines.extend(values.is_empty().then(|| wish.option.clone()));
    Some("section and option added")
}
