//! Host names as inventories write them: `db:2222`, `[::1]:22`, `web[01:20]`.

use std::net::Ipv6Addr;

use fleetplay_value::{Error, Result};

const MAX_RANGE: usize = 100_000;
const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// Text that is no address keeps whatever looks like a port.
pub fn split_port(text: &str) -> (&str, Option<i64>) {
    let split = || {
        let (host, port) = text.rsplit_once(':').filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()))?;
        let bracketed = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).filter(|host| is_host(host));
        let host = bracketed.or_else(|| is_name(&without_ranges(host)?).then_some(host))?;
        Some((host, Some(port.parse().ok()?)))
    };
    split().unwrap_or((text, None))
}

/// Whether the text is one host, perhaps with ranges and a port.
pub fn is_address(text: &str) -> bool {
    is_host(split_port(text).0)
}

fn is_host(text: &str) -> bool {
    without_ranges(text).is_some_and(|plain| is_name(&plain) || plain.parse::<Ipv6Addr>().is_ok())
}

fn is_name(text: &str) -> bool {
    text.split('.').all(|label| {
        label.ends_with(char::is_alphanumeric)
            && !label.starts_with('-')
            && label.chars().all(|letter| letter.is_alphanumeric() || matches!(letter, '_' | '-'))
    })
}

/// The text with a digit in place of each range; `None` if brackets hold something else.
fn without_ranges(text: &str) -> Option<String> {
    let mut plain = String::new();
    let mut rest = text;
    while let Some((head, range, tail)) = first_range(rest) {
        let is_bound = |bound: &str| !bound.is_empty() && bound.bytes().all(|byte| byte.is_ascii_alphanumeric());
        if !(2..=3).contains(&range.split(':').count()) || !range.split(':').all(is_bound) {
            return None;
        }
        plain.extend([head, "1"]);
        rest = tail;
    }
    Some(plain + rest)
}

fn first_range(text: &str) -> Option<(&str, &str, &str)> {
    let (head, rest) = text.split_once('[')?;
    let (range, tail) = rest.split_once(']')?;
    Some((head, range, tail))
}

/// The names that a host of an inventory stands for, and their port.
pub fn expand(text: &str) -> Result<(Vec<String>, Option<i64>)> {
    let (mut rest, port) = split_port(text);
    let wrong = |problem: String| {
        Error::parse(format!("the host range in '{text}' {problem}"))
            .with_hint("write it as in web[01:20], db[a:f] or node[0:100:10]")
    };
    let mut names = vec![String::new()];
    while rest.contains('[') {
        let (head, range, tail) = first_range(rest).ok_or_else(|| wrong("lacks its `]`".into()))?;
        let steps = steps(range).map_err(|problem| wrong(problem.into()))?;
        if names.len() * steps.len() > MAX_RANGE {
            return Err(wrong(format!("gives more than the limit of {MAX_RANGE} hosts")));
        }
        names = names.iter().flat_map(|name| steps.iter().map(move |step| format!("{name}{head}{step}"))).collect();
        rest = tail;
    }
    for name in &mut names {
        name.push_str(rest);
    }
    Ok((names, port))
}

/// Gives at most one more than the limit.
fn steps(range: &str) -> Result<Vec<String>, &'static str> {
    let (first, last, stride) = match range.split(':').collect::<Vec<_>>()[..] {
        [_, ""] | [_, "", _] => return Err("has no end"),
        [first, last] => (first, last, "1"),
        [first, last, stride] => (first, last, stride),
        _ => return Err("must be begin:end or begin:end:step"),
    };
    let stride = stride.parse().ok().filter(|stride| *stride > 0).ok_or("needs a step of 1 or more")?;
    let letter = |bound: &str| if bound.len() == 1 { LETTERS.find(bound) } else { None };
    if let (Some(first), Some(last)) = (letter(first), letter(last)) {
        let letters = LETTERS.get(first..=last).filter(|letters| !letters.is_empty()).ok_or("ends before it begins")?;
        return Ok(letters.chars().step_by(stride).map(String::from).collect());
    }
    let width = if first.len() > 1 && first.starts_with('0') { first.len() } else { 0 };
    if width > 0 && width != last.len() {
        return Err("has leading zeros, so its begin and end must be equally long");
    }
    let number = |bound: &str| if bound.is_empty() { Ok(0) } else { bound.parse::<u64>() };
    let (Ok(first), Ok(last)) = (number(first), number(last)) else {
        return Err("must be between two numbers or two letters");
    };
    Ok((first..=last).step_by(stride).take(MAX_RANGE + 1).map(|number| format!("{number:0width$}")).collect())
}
