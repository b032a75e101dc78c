//! What in a project means one thing up to ansible-core 2.18 and another from 2.19 on: the porting guide.

use fleetplay_model::{Task, short_name};
use fleetplay_template::LevelForm;
use fleetplay_value::Value;

use super::Findings;

/// Those forms of a task that are not in its templates.
pub fn judge(task: &Task, findings: &mut Findings) {
    let is_spelled = |value: &Value| {
        value.as_str().is_some_and(|text| ["true", "false", "yes", "no"].contains(&&*text.to_lowercase()))
    };
    match short_name(&task.action) {
        "include" => findings.depends_on_level(LevelForm::BareInclude, &task.origin),
        "set_fact" if task.written_args().values().any(is_spelled) => {
            findings.depends_on_level(LevelForm::FactBoolean, &task.origin);
        }
        _ => {}
    }
}

/// Its name in JSON, what differs, and the form that means the same at every level.
pub fn explain(form: LevelForm) -> [&'static str; 3] {
    match form {
        LevelForm::NotBoolean => [
            "not-boolean",
            "a condition that is not boolean fails from 2.19",
            "end it with a comparison or `is truthy`",
        ],
        LevelForm::BracesInCondition => {
            ["braces-in-condition", "most `{{ }}` inside a condition fail from 2.19", "write `name` for `{{ name }}`"]
        }
        LevelForm::MayBeEmpty => [
            "may-be-empty",
            "a template that gives nothing is '' up to 2.18, and null from 2.19",
            "add `{% else %}{{ '' }}`, or `| default('', true)`",
        ],
        LevelForm::Number => {
            ["number", "a computed number is text up to 2.18", "add `| int` or `| string` where it is read"]
        }
        LevelForm::ShapedLikeData => [
            "shaped-like-data",
            "text that spells a list or a mapping becomes one only up to 2.18",
            "build it in one expression, or read it with `from_yaml`",
        ],
        LevelForm::NestedBraces => [
            "nested-braces",
            "`{{ }}` in a quoted string is rendered in a fact, a loop or a lookup only up to 2.18",
            "join the parts with `~`; mark text that must keep its braces `!unsafe`",
        ],
        LevelForm::ChangedOmit => {
            ["changed-omit", "`omit` outlasts a filter only up to 2.18", "put `default(omit)` last"]
        }
        LevelForm::LooseHeader => {
            ["loose-header", "this `#jinja2:` header fails from 2.19", "write True and False without quotes"]
        }
        LevelForm::TypeName => {
            ["type-name", "`type_debug` names other types for text up to 2.18", "use a test, such as `is string`"]
        }
        LevelForm::Version => {
            ["version", "`ansible_version` is that of the level", "see that the branch is still right"]
        }
        LevelForm::FactBoolean => [
            "fact-boolean",
            "`set_fact` makes a boolean of the text yes, no, true or false only up to 2.18",
            "write it as YAML, without quotes",
        ],
        LevelForm::BareInclude => {
            ["bare-include", "`include:` fails from 2.16", "use `import_tasks` or `include_tasks`"]
        }
    }
}
