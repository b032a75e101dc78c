//! `modules`: the reference of the native modules, made from their own tables. docs/modules.md is its output.

mod describe;

use clap::Args;
use fleetplay_engine::actions::{controller_spec, native};
use fleetplay_model::short_name;
use fleetplay_modules::builtin;
use fleetplay_value::{Error, Result};
use fleetplay_wire::{ModuleSpec, Param, ParamType};

use crate::app::App;

const INTRODUCTION: &str = "# Native modules

`fleetplay modules` prints this page. `fleetplay modules NAME` explains each argument of one module, with an example.

These modules need no Python on the controller or the host. Their arguments mean what they mean in Ansible. Any other
module runs [through the ansible-core that is installed](python.md), and `fleetplay check` says which tasks that
concerns. The modules of `fleetplay.cluster` have [a page of their own](cluster.md).
";

#[derive(Args)]
pub struct Reference {
    /// The modules to describe; without any, the whole reference is printed as Markdown
    #[arg(value_name = "MODULE")]
    names: Vec<String>,
}

impl Reference {
    pub fn run(self, app: &mut App) -> Result<u8> {
        if self.names.is_empty() {
            return app.print(page());
        }
        let describe = |name: &String| {
            let by_short_name = || all().find(|module| module.short_name() == short_name(name));
            native(name).or_else(by_short_name).map(describe::describe).ok_or_else(|| {
                let error = Error::new(format!("'{name}' is not a native module"));
                let error = error.with_hint(format!("if it is installed, `ansible-doc {name}` describes it"));
                error.suggesting(name, all().map(ModuleSpec::short_name))
            })
        };
        app.print(self.names.iter().map(describe).collect::<Result<Vec<_>>>()?.join("\n"))
    }
}

fn all() -> impl Iterator<Item = &'static ModuleSpec> {
    builtin::all().map(|module| &module.spec).chain(controller_names().into_iter().filter_map(controller_spec))
}

/// The modules that have no half on the host, or send another's.
fn controller_names() -> Vec<&'static str> {
    let names = fleetplay_engine::actions::all().map(|action| action.name);

    let mut names: Vec<_> =
        names.filter(|name| native(name).is_none()).chain(fleetplay_model::STATEMENTS.iter().copied()).collect();
    names.sort_unstable();
    names
}

fn page() -> String {
    let mut modules: Vec<_> =
        builtin::all().map(|module| &module.spec).filter(|module| !module.names[0].starts_with("fleetplay.")).collect();
    modules.sort_by_key(|module| module.short_name());
    let links: Vec<_> = modules.iter().map(|module| format!("[{0}](#{0})", module.short_name())).collect();
    let sections: Vec<_> = modules.into_iter().map(section).collect();
    format!(
        "{INTRODUCTION}\nOn the host: {}.\n\nOn the controller, or built on those: {}.\n\n{}",
        links.join(", "),
        quoted(&controller_names()),
        sections.join("\n")
    )
}

fn section(module: &ModuleSpec) -> String {
    let check_mode = if module.check_mode { "Supports check mode" } else { "Skipped in check mode" };
    let mut text =
        format!("## {}\n\n{}\n\nNames: {}. {check_mode}.\n", module.short_name(), module.summary, quoted(module.names));
    if module.params().next().is_some() {
        text += "\n| Argument | Type | Default | Also called |\n|---|---|---|---|\n";
        text.extend(module.params().filter(|param| !param.name.starts_with('_')).map(row));
    }
    if !module.lacks.is_empty() {
        text += &format!("\nA task with any of these runs through Python: {}.\n", quoted(module.lacks));
    }
    text
}

fn kind(param: &Param) -> &'static str {
    match param.kind {
        ParamType::Str if param.secret => "secret text",
        ParamType::Str => "text",
        ParamType::Path => "path",
        ParamType::Bool => "boolean",
        ParamType::Int => "integer",
        ParamType::Float => "number",
        ParamType::Strings | ParamType::List => "list",
        ParamType::Dict => "mapping",
        ParamType::Raw => "any",
    }
}

fn row(param: &Param) -> String {
    let kind = if param.choices.is_empty() { kind(param) } else { &quoted(param.choices) };
    let default = if param.required { "required".into() } else { quoted(param.default.as_slice()) };
    format!("| `{}` | {kind} | {default} | {} |\n", param.name, quoted(param.aliases))
}

fn quoted(words: &[&str]) -> String {
    let quote = |word: &&str| if word.is_empty() { "empty".into() } else { format!("`{}`", word.replace('|', "\\|")) };
    words.iter().map(quote).collect::<Vec<_>>().join(", ")
}
