//! The forms of `-e`.

use fleetplay_context::RunContext;
use fleetplay_value::{Error, ErrorKind, Map, Origin, Result, Text, Value, key_value, path, yaml};

/// Gives all the variables, and each argument that is not a file with its own.
pub fn read(context: &RunContext, arguments: &[String]) -> Result<(Map, Vec<(String, Map)>)> {
    let (mut vars, mut inline) = (Map::new(), Vec::new());
    for argument in arguments {
        let own = parse(context, argument)?;
        vars.merge(&own, context.settings.hash_behaviour);
        if !argument.starts_with('@') {
            inline.push((argument.clone(), own));
        }
    }
    for (name, value) in &vars {
        context.note_variable(name, value);
        context.note_vaults(value);
        context.secrets.remember_by_name(name, value);
    }
    Ok((vars, inline))
}

pub fn parse(context: &RunContext, argument: &str) -> Result<Map> {
    let origin = Origin::named("<CLI option '-e'>");
    let wrong = |problem: String| Error::of(ErrorKind::Options, problem);
    let value = match argument.as_bytes() {
        [b'@', ..] => context.load_yaml(&path::absolute(&path::expand(&argument[1..])))?,
        [b'/' | b'.', ..] => {
            return Err(wrong(format!("-e takes a file only after an `@`: write `-e @{argument}`")));
        }
        [b'[' | b'{', ..] => yaml::parse_authored(argument, origin.file, context)?,
        _ => key_value::parse(&Text::authored(argument, origin), false)?.into(),
    };
    match value {
        Value::Map(vars) => Ok(Map::clone(&vars)),
        // The text is not repeated, since it may be a secret.
        other => Err(wrong(format!("Invalid extra vars option: -e needs a mapping, not a {}", other.type_name()))
            .at(other.origin())),
    }
}
