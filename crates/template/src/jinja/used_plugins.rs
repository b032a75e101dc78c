//! Lists the filters, tests and lookups that a template names and that are not native.

use std::path::Path;

use fleetplay_context::compat::Behaviour;
use fleetplay_value::{Origin, Result, Text};

use super::environment::Environment;
use super::expr::{Argument, Expr, Passing};
use super::file::{FileOptions, Loaded, load_template};
use super::filters::Filter;
use super::item::is_template;
use super::jinja_tests::Test;
use super::program::{self, Dialect, Program};
use super::{LevelForm, condition, level_forms, lookup};

#[derive(Debug, Default)]
pub struct UsedPlugins {
    pub filters: Vec<String>,
    pub tests: Vec<String>,
    pub lookups: Vec<String>,
    /// What in it depends on the level.
    pub forms: Vec<(LevelForm, Origin)>,
}

/// Each of the three that are public fails if the source does not compile.
impl UsedPlugins {
    pub fn of_template(text: &Text, environment: &Environment) -> Result<Self> {
        if !is_template(text) {
            return Ok(Self::default());
        }
        Ok(Self::of(program::compiled(text, Dialect::Inline, environment)?, environment))
    }

    pub fn of_expression(text: &Text, environment: &Environment) -> Result<Self> {
        let mut found = Self::of_any_expression(text, environment)?;
        let place = text.origin().filter(|_| text.is_template());
        found.forms.extend(place.map(|place| (LevelForm::BracesInCondition, place.clone())));
        Ok(found)
    }

    fn of_any_expression(text: &Text, environment: &Environment) -> Result<Self> {
        let is_spliced = text.is_template() && environment.has(Behaviour::TemplatesInConditions);
        if text.trim().is_empty() || condition::is_wrapped(text) {
            return Self::of_template(text, environment);
        }
        match program::compiled(text, Dialect::Expression, environment) {
            Err(_) if is_spliced => Self::of_template(text, environment),
            program => Ok(Self::of(program?, environment)),
        }
    }

    pub fn of_file(path: &Path, environment: &Environment) -> Result<Self> {
        Ok(match load_template(environment, path, &FileOptions::default())? {
            Loaded::Plain(_) => Self::default(),
            Loaded::Template(program) => Self::of(&program, environment),
        })
    }

    fn of(program: &Program, environment: &Environment) -> Self {
        let mut plugins = Self { forms: level_forms::of(program), ..Self::default() };
        for expr in program.expressions() {
            expr.walk(&mut |expr| {
                plugins.note(expr, environment);
                true
            });
        }
        for names in [&mut plugins.filters, &mut plugins.tests, &mut plugins.lookups] {
            names.sort();
            names.dedup();
        }
        plugins
    }

    fn note(&mut self, expr: &Expr, environment: &Environment) {
        match expr {
            Expr::Filters(_, stages) => {
                for x in stages.iter() {
                    self.note_filter(&x.filter, &x.arguments, environment);
                }
            }
            Expr::Test(_, test, _) => self.tests.extend(test.foreign_name()),
            Expr::Call(callee, arguments) if callee.path().is_some_and(|name| lookup::FUNCTIONS.contains(&&*name)) => {
                let name = constant(arguments, 0).filter(|name| !environment.is_native_lookup(name));
                self.lookups.extend(name.map(str::to_owned));
            }
            _ => {}
        }
    }

    fn note_filter(&mut self, filter: &Filter, arguments: &[Argument], environment: &Environment) {
        self.filters.extend(filter.foreign_name());
        let test_at = match filter.short_name() {
            "select" | "reject" => 0,
            "selectattr" | "rejectattr" => 1,
            "map" => {
                if let Some(name) = constant(arguments, 0) {
                    self.note_filter(&Filter::named(name, environment), &arguments[1..], environment);
                }
                return;
            }
            _ => return,
        };
        self.tests.extend(constant(arguments, test_at).and_then(|name| Test::named(name, environment).foreign_name()));
    }
}

fn constant(arguments: &[Argument], at: usize) -> Option<&str> {
    match arguments.get(at)? {
        Argument { passing: Passing::Positional, expr: Expr::Constant(value) } => value.as_str(),
        _ => None,
    }
}
