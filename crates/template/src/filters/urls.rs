//! Filters on URLs.

use std::fmt::Write;

use fleetplay_value::{Error, Map, Result, Value, map};

use super::{Arguments, Table, items, strings};

pub const FILTERS: Table = &[("urlencode", urlencode), ("urldecode", urldecode), ("urlsplit", urlsplit)];

fn quoted(value: &Value, in_query: bool) -> String {
    let mut text = String::new();
    for byte in strings::to_bytes(&strings::of(value)).iter().copied() {
        match byte {
            b' ' if in_query => text.push('+'),
            b'/' if !in_query => text.push('/'),
            _ if byte.is_ascii_alphanumeric() || b"_.-~".contains(&byte) => text.push(byte.into()),
            _ => drop(write!(text, "%{byte:02X}")),
        }
    }
    text
}

fn urlencode(input: &Value, args: &Arguments) -> Result<Value> {
    args.none()?;
    let field = |name: &Value, value: &Value| format!("{}={}", quoted(name, true), quoted(value, true));
    let from_pair = |pair: &Value| match &*items::iterate(pair)? {
        [name, value] => Ok(field(name, value)),
        _ => Err(Error::new("each item of the list must be a pair of a name and a value")),
    };
    let fields: Vec<String> = match input {
        Value::Map(map) => map.iter().map(|(name, value)| field(name, value)).collect(),
        Value::List(pairs) => pairs.iter().map(from_pair).collect::<Result<_>>()?,
        single => vec![quoted(single, false)],
    };
    Ok(fields.join("&").into())
}

fn urldecode(input: &Value, args: &Arguments) -> Result<Value> {
    args.none()?;
    let text = strings::required(input)?.replace('+', " ");
    let mut pieces = text.split('%');
    let mut data = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        match piece.get(..2).and_then(|digits| hex::decode(digits).ok()) {
            Some(byte) => data.extend(byte.into_iter().chain(piece[2..].bytes())),
            None => data.extend(b"%".iter().chain(piece.as_bytes())),
        }
    }
    Ok(String::from_utf8_lossy(&data).as_ref().into())
}

fn urlsplit(input: &Value, args: &Arguments) -> Result<Value> {
    let [query, _] = args.bind(["query", "alias"])?;
    let parts = parts(strings::required(input)?)?;
    match query.str_or("")? {
        "" => Ok(parts.into()),
        name => parts.get(name).cloned().ok_or_else(|| {
            Error::new(format!("unknown URL component: {name}"))
                .suggesting(name, parts.keys().filter_map(Value::as_str))
        }),
    }
}

/// Python's `urllib.parse.urlsplit`.
fn parts(url: &str) -> Result<Map> {
    let url = url.trim_start_matches(|letter| letter <= ' ').replace(['\t', '\r', '\n'], "");
    let is_scheme = |scheme: &str| {
        scheme.starts_with(|first: char| first.is_ascii_alphabetic())
            && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
    };
    let (scheme, rest) = url.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", &url));
    let (rest, fragment) = rest.split_once('#').unwrap_or((rest, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (netloc, path) =
        rest.strip_prefix("//").map_or(("", rest), |rest| rest.split_at(rest.find('/').unwrap_or(rest.len())));
    if netloc.contains('[') != netloc.contains(']') {
        return Err(Error::new("Invalid IPv6 URL"));
    }

    let (login, place) = netloc.rsplit_once('@').map_or((None, netloc), |(login, place)| (Some(login), place));
    let (host, port) = match place.split_once('[').and_then(|(_, bracketed)| bracketed.split_once(']')) {
        Some((host, after)) => (host, after.split_once(':').map_or("", |(_, port)| port)),
        None => place.split_once(':').unwrap_or((place, "")),
    };
    let number = if port.starts_with('+') { None } else { port.parse::<u16>().ok().map(u32::from) };
    if number.is_none() && !port.is_empty() {
        return Err(Error::new(format!("the port `{port}` is not a number from 0 to 65535")));
    }
    let (name, zone) = host.split_at(host.find('%').unwrap_or(host.len()));
    Ok(map! {
        "fragment" => fragment,
        "hostname" => (!host.is_empty()).then(|| name.to_lowercase() + zone),
        "netloc" => netloc,
        "password" => login.and_then(|login| login.split_once(':')).map(|(_, password)| password),
        "path" => path,
        "port" => number,
        "query" => query,
        "scheme" => scheme.to_lowercase(),
        "username" => login.and_then(|login| login.split(':').next()),
    })
}
