//! One module, for reading in a terminal.

use fleetplay_engine::actions::ANY_NAME;
use fleetplay_wire::{ModuleSpec, Param};

const GUIDE: &str = include_str!("guide.txt");
const WIDTH: usize = 79;

/// The rest of a section's first line, and its other lines.
fn section(name: &str) -> Option<(&'static str, &'static str)> {
    let text = GUIDE.split_once(&format!("\n[{name}]"))?.1.split("\n\n").next()?;
    Some(text.split_once('\n').unwrap_or((text, "")))
}

fn meaning(section_name: &str, param: &Param) -> Option<&'static str> {
    section(section_name)?.1.lines().find_map(|line| line.strip_prefix(param.name)?.strip_prefix("  "))
}

pub fn describe(module: &ModuleSpec) -> String {
    let (name, is_ours) = (module.short_name(), module.names[0].starts_with("fleetplay."));
    let mut text = format!("{}\n{}", module.names[0], wrapped(module.summary, 2));
    if !module.check_mode {
        text += "  Check mode skips it.\n";
    }
    if module.names.len() > 1 {
        text += &wrapped(&format!("Also called {}.", module.names[1..].join(", ")), 2);
    }
    let mut params: Vec<_> = module.params().filter(|param| !param.name.starts_with('_')).collect();
    params.sort_by_key(|param| !param.required);
    if !params.is_empty() {
        text += "\nArguments:\n";
    }
    for param in params {
        text += &wrapped(&heading(param), 2);
        // In a module that the guide lacks, a common name may mean something else.
        let shared = || meaning("*", param).filter(|_| !is_ours && section(name).is_some());
        text.extend(meaning(name, param).or_else(shared).map(|meaning| wrapped(meaning, 6)));
    }
    if !module.lacks.is_empty() {
        text += "\n";
        text += &wrapped(&format!("A task with any of these runs through Python: {}.", module.lacks.join(", ")), 0);
    }
    text + "\nExample:\n" + &example(module, if is_ours { module.names[0] } else { name })
}

fn heading(param: &Param) -> String {
    if param.name == ANY_NAME {
        return "...".into();
    }
    let kind = if param.choices.is_empty() { super::kind(param).into() } else { param.choices.join(" | ") };
    let default = param.default.filter(|default| !default.is_empty()).map(|default| format!("default {default}"));
    let aliases = (!param.aliases.is_empty()).then(|| format!("also called {}", param.aliases.join(", ")));
    let notes = [param.required.then(|| "required".into()), Some(kind), default, aliases];
    format!("{} ({})", param.name, notes.into_iter().flatten().collect::<Vec<_>>().join("; "))
}

/// A module that the guide lacks is shown with the arguments that it needs.
fn example(module: &ModuleSpec, name: &str) -> String {
    let needed = || module.params().filter(|param| param.required).map(|it| format!("{0}: \"{{{{ {0} }}}}\"", it.name));
    let lines: Vec<_> = match section(module.short_name()).map(|(example, _)| example.trim()) {
        Some(words) if !words.is_empty() && !words.contains(": ") => return format!("  - {name}: {words}\n"),
        Some(lines) => lines.split_terminator(" | ").map(String::from).collect(),
        None => needed().collect(),
    };
    lines.iter().fold(format!("  - {name}:\n"), |text, line| format!("{text}      {line}\n"))
}

fn wrapped(text: &str, indent: usize) -> String {
    let mut lines = vec![" ".repeat(indent)];
    for word in text.split(' ') {
        if lines.last().is_some_and(|line| line.len() + word.len() > WIDTH && !line.trim().is_empty()) {
            lines.push(" ".repeat(indent));
        }
        lines.last_mut().into_iter().for_each(|line| line.extend([word, " "]));
    }
    lines.iter().map(|line| format!("{}\n", line.trim_end())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_guide_tells_only_of_arguments_that_there_are() {
        for module in crate::cli::modules::all() {
            let lines = section(module.short_name()).map_or("", |(_, lines)| lines).lines();
            for name in lines.filter_map(|line| line.split(' ').next()) {
                assert!(module.params().any(|param| param.name == name), "{} {name}", module.short_name());
            }
        }
    }
}
