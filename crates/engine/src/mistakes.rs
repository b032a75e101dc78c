//! Everyday slips in a task, and what to say of each. Nothing here decides how a task ends.

use fleetplay_context::HINT;
use fleetplay_model::is_task_keyword;
use fleetplay_value::{Error, Map, Value, closest};
use fleetplay_wire::Param;

use crate::actions::{Call, Resolved};
use crate::result::TaskResult;

/// What a shell would act on, and `command` passes to its program.
const SHELL_WORDS: [&str; 9] = ["|", "||", "&&", ">", ">>", "<", "2>", "2>&1", "&>"];

/// How systems and their tools tell that they wanted root, in lower case.
const REFUSALS: [&str; 10] = [
    "permission denied",
    "operation not permitted",
    "not writable",
    "are you root",
    "be root",
    "only root",
    "superuser",
    "root privileges",
    "interactive authentication required",
    "access denied",
];

/// Arguments that the module takes, but not as their author meant them. They may be rendered, or as they were written.
pub fn in_arguments(module: &Resolved, args: &Map) -> Vec<Error> {
    let mut found = Vec::new();
    let name = module.full_name().rsplit('.').next().unwrap_or_default();
    for (key, value) in args {
        let mistake = match (name, key.as_str().unwrap_or_default()) {
            ("set_fact" | "add_host", keyword @ ("when" | "loop" | "with_items" | "register" | "delegate_to")) => {
                Some(Error::new(format!("this sets a variable named `{keyword}`")).with_hint(outdent(keyword)))
            }
            ("set_fact" | "add_host", _) => None,
            (_, "mode" | "directory_mode") if args.contains("path") || args.contains("dest") => decimal_mode(value),
            ("command", "_raw_params" | "cmd") if !args.contains("_uses_shell") => value.as_str().and_then(shell_word),
            _ => None,
        };
        found.extend(mistake.map(|mistake| mistake.at(key.origin()).at(value.origin())));
    }
    found
}

/// `0644` and `420` are one number, so only the sense of the permissions tells which was meant.
fn decimal_mode(mode: &Value) -> Option<Error> {
    let is_sensible = |bits: i64| {
        let [owner, group, other] = [bits >> 6 & 7, bits >> 3 & 7, bits & 7];
        let is_blind = |class: i64| class & 6 == 2;
        owner & 4 != 0 && group & !owner == 0 && other & !group == 0 && !is_blind(group) && !is_blind(other)
    };
    let Value::Int(written) = *mode else { return None };
    let meant = i64::from_str_radix(&written.to_string(), 8).ok().filter(|meant| (0..=0o7777).contains(meant))?;
    (is_sensible(meant) && !is_sensible(written)).then(|| {
        Error::new(format!("`mode: {written}` is a decimal number, which makes the permissions 0{written:o}"))
            .with_hint(format!("write it as octal text: mode: \"{meant:04o}\""))
    })
}

fn shell_word(line: &str) -> Option<Error> {
    // What is quoted, escaped or inside a template is nobody's operator.
    let (mut bare, mut closer, mut letters) = (String::new(), None, line.chars().peekable());
    while let Some(letter) = letters.next() {
        match (closer, letter) {
            (None | Some('"'), '\\') => drop(letters.next()),
            (None, '\'' | '"') => closer = Some(letter),
            (None, '{') if matches!(letters.peek(), Some('{' | '%')) => closer = Some('{'),
            (None, _) => {
                bare.push(letter);
                continue;
            }
            (Some('{'), '}' | '%') if letters.next_if_eq(&'}').is_some() => closer = None,
            (Some(quote @ ('\'' | '"')), _) if quote == letter => closer = None,
            _ => {}
        }
        bare.push('_');
    }
    let word = bare.split_whitespace().find_map(|word| SHELL_WORDS.into_iter().find(|known| *known == word))?;
    let what = if word == "|" { "is no pipe" } else { "means nothing special" };
    let mistake =
        Error::new(format!("`command` runs no shell, so `{word}` {what}: the program gets it as an argument"));
    Some(mistake.with_hint("use the module `shell`, or put it in quotes if it is meant as an argument"))
}

fn outdent(keyword: &str) -> String {
    format!("`{keyword}` is a keyword of the task: indent it as far as the module's name, not under it")
}

/// What to try for an argument that is not among the `known`.
pub fn for_unknown_argument<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    if is_task_keyword(name) && name != "name" {
        return Some(outdent(name));
    }
    closest(name, known).map(|meant| format!("`{name}` is no argument of this module; did you mean `{meant}`?"))
}

/// Adds a hint to a failure whose cause is one of the usual ones.
pub(crate) fn explain(call: &Call, result: &mut TaskResult) {
    let said = |field| result.fields.get(field).and_then(Value::as_str).unwrap_or_default();
    let hint = unknown_argument(call, said("msg")).or_else(|| {
        let words = ["msg", "stderr", "exception", "module_stderr"].map(|field| said(field).to_lowercase());
        // `ssh` and `git` say so when a key is refused.
        let is_refusal = |text: &String| !text.contains("publickey") && REFUSALS.iter().any(|sign| text.contains(sign));
        (result.error.is_none() && words.iter().any(is_refusal) && is_unprivileged(call))
            .then(|| "the task ran without `become`; if it needs root, add `become: true`, or run with -b".into())
    });
    match (hint, result.error.take()) {
        (Some(hint), Some(error)) => result.error = Some(error.with_hint(hint)),
        (Some(hint), None) => drop(result.fields.insert(HINT, hint)),
        (None, error) => result.error = error,
    }
}

fn unknown_argument(call: &Call, message: &str) -> Option<String> {
    let own = call.resolved.spec().filter(|_| !call.resolved.is(|action| action.stands_in || action.ignores_others));
    let known: Vec<&str> = match own {
        Some(spec) => spec.params().flat_map(Param::names).chain(spec.lacks.iter().copied()).collect(),
        // Any other module tells its arguments only here.
        None => message.split_once("Supported parameters include:")?.1.split([' ', ',', '.', '(', ')']).collect(),
    };
    let given = call.args.keys().filter_map(Value::as_str);
    let mut unknown = given.filter(|name| !name.starts_with('_') && !known.contains(name));
    unknown.find_map(|name| for_unknown_argument(name, known.iter().copied()))
}

fn is_unprivileged(call: &Call) -> bool {
    let as_login = |connection: crate::Connection| -> Option<bool> {
        let gathered = call.host_variable("ansible_facts").ok()?.and_then(|facts| facts.get("user_id").cloned());
        let user = connection.user().ok()?.or(gathered.map(|user| user.to_string()));
        Some(!connection.becomes().ok()? && user.as_deref() != Some("root"))
    };
    call.resolved.local_action().is_none() && call.connection().ok().and_then(as_login) == Some(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decimal_mode_is_told_from_an_octal_one() {
        for slip in [644, 600, 640, 755, 777, 400, 440, 700, 1777, 2775] {
            assert!(decimal_mode(&slip.into()).is_some(), "{slip}");
        }
        for meant in [0o644, 0o600, 0o640, 0o755, 0o777, 0o400, 0o440, 0o700, 0o1777, 0o2775, 0o711, 0o1733, 0] {
            assert!(decimal_mode(&meant.into()).is_none(), "{meant:o}");
        }
    }

    #[test]
    fn only_a_bare_operator_is_taken_for_the_shells() {
        for slip in ["ps ax | grep x", "echo {{ a | b }} > f", "a 'b' && c"] {
            assert!(shell_word(slip).is_some(), "{slip}");
        }
        for meant in ["grep '|' f", "sh -c \"a | b\"", "echo {{ {'a': 1} | b }}", r"expr 1 \> 2", "grep a|b f"] {
            assert!(shell_word(meant).is_none(), "{meant}");
        }
    }
}
