//! `pprint`. Under Ansible it breaks only a long string; a list or a mapping stays on one line, in its own order.

use fleetplay_value::{Result, Value};

use super::{Arguments, Table, strings};

pub const FILTERS: Table = &[("pprint", pprint)];

const WIDTH: usize = 80;

fn pprint(input: &Value, args: &Arguments) -> Result<Value> {
    args.none()?;
    let flat = input.repr().to_string();
    Ok(match input.as_str() {
        Some(text) if flat.chars().count() > WIDTH => long_string(text).into(),
        _ => flat.into(),
    })
}

/// Adjacent literals, broken after line ends and spaces, in parentheses.
fn long_string(text: &str) -> String {
    let quoted = |text: &str| Value::from(text).repr().to_string();
    let lines = strings::lines(text, true);
    let mut pieces = Vec::new();
    for (number, line) in lines.iter().enumerate() {
        let starts_word =
            |at: &usize| line[..*at].ends_with(strings::is_space) && !line[*at..].starts_with(strings::is_space);
        let (mut start, mut fitted) = (0, 0);
        for end in line.char_indices().map(|(at, _)| at).filter(starts_word).chain([line.len()]) {
            let closing = usize::from(number + 1 == lines.len() && end == line.len());
            if fitted > start && 1 + quoted(&line[start..end]).chars().count() + closing > WIDTH {
                pieces.push(quoted(&line[start..fitted]));
                start = fitted;
            }
            fitted = end;
        }
        pieces.push(quoted(&line[start..]));
    }
    let joined = pieces.join("\n ");
    if pieces.len() > 1 { format!("({joined})") } else { joined }
}
