//! Jinja's filters for HTML and XML.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::net::IpAddr;

use fleetplay_value::{Error, Result, Value};

use super::{Arguments, Table, items, strings, text};

pub const FILTERS: Table = &[
    ("escape", escape),
    ("e", escape),
    ("forceescape", escape),
    ("safe", text::string),
    ("striptags", striptags),
    ("xmlattr", xmlattr),
    ("urlize", urlize),
];

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&#34;").replace('\'', "&#39;")
}

fn escape(input: &Value, args: &Arguments) -> Result<Value> {
    args.none().map(|()| escaped(&strings::of(input)).into())
}

fn striptags(input: &Value, args: &Arguments) -> Result<Value> {
    args.none()?;
    let bare = without(&without(&strings::of(input), "<!--", "-->"), "<", ">");
    Ok(htmlize::unescape(strings::split(&bare, None, -1)?.join(" ")).as_ref().into())
}

fn without(text: &str, open: &str, close: &str) -> String {
    let (mut kept, mut rest) = (String::new(), text);
    while let Some(start) = rest.find(open)
        && let Some((_, after)) = rest[start..].split_once(close)
    {
        kept.push_str(&rest[..start]);
        rest = after;
    }
    kept + rest
}

fn xmlattr(input: &Value, args: &Arguments) -> Result<Value> {
    let [leading_space] = args.bind(["autospace"])?;
    let mut attributes = String::new();
    for (name, value) in items::mapping(input)?.iter().filter(|(_, value)| !value.is_null()) {
        let name = strings::required(name)?;
        if name.contains(|letter: char| letter.is_ascii_whitespace() || "/>=".contains(letter)) {
            return Err(Error::new(format!("`{name}` cannot be the name of an attribute")));
        }
        let _ = write!(attributes, " {}=\"{}\"", escaped(name), escaped(&strings::of(value)));
    }
    Ok(if leading_space.truth_or(true) { &attributes } else { attributes.trim_start() }.into())
}

fn urlize(input: &Value, args: &Arguments) -> Result<Value> {
    let [limit, nofollow, target, rel, schemes] =
        args.bind(["trim_url_limit", "nofollow", "target", "rel", "extra_schemes"])?;
    let limit = limit.int()?.map_or(usize::MAX, |limit| limit.max(0) as usize);
    let schemes =
        schemes.value().map_or(&[][..], Value::as_items).iter().map(strings::required).collect::<Result<Vec<_>>>()?;
    let mut relations: BTreeSet<&str> = rel.str_or("")?.split_whitespace().chain(["noopener"]).collect();
    relations.extend(nofollow.truth_or(false).then_some("nofollow"));
    let mut attributes = format!(" rel=\"{}\"", escaped(&Vec::from_iter(relations).join(" ")));
    if let Some(target) = target.str()?.filter(|target| !target.is_empty()) {
        let _ = write!(attributes, " target=\"{}\"", escaped(target));
    }

    let link = |word: &str| {
        let address = word.strip_prefix("mailto:").unwrap_or(word);
        if is_web_address(word) {
            let scheme = if word.starts_with("http://") || word.starts_with("https://") { "" } else { "https://" };
            let shown = strings::head(word, limit);
            format!("<a href=\"{scheme}{word}\"{attributes}>{shown}{}</a>", if shown == word { "" } else { "..." })
        } else if is_mail_address(address) && (address != word || !word.starts_with("www.") && !word.contains(':')) {
            format!("<a href=\"mailto:{address}\">{address}</a>")
        } else if schemes.iter().any(|scheme| word != *scheme && word.starts_with(scheme)) {
            format!("<a href=\"{word}\"{attributes}>{word}</a>")
        } else {
            word.to_owned()
        }
    };
    let mut linked = String::new();
    for piece in escaped(&strings::of(input)).split_inclusive(strings::is_space) {
        let (start, end) = without_punctuation(piece.trim_end_matches(strings::is_space));
        linked.extend([&piece[..start], &link(&piece[start..end]), &piece[end..]]);
    }
    Ok(linked.into())
}

/// Where a word starts and ends inside its punctuation. A bracket that it opens, it may also close.
fn without_punctuation(word: &str) -> (usize, usize) {
    let mut core = word;
    while let Some(rest) = ["(", "&lt;"].iter().find_map(|mark| core.strip_prefix(mark)) {
        core = rest;
    }
    let start = word.len() - core.len();
    while let Some(rest) = [")", ".", ",", "&gt;"].iter().find_map(|mark| core.strip_suffix(mark)) {
        core = rest;
    }
    let mut end = start + core.len();
    for (open, close) in [("(", ")"), ("&lt;", "&gt;")] {
        let (opened, closed) = (word[start..end].matches(open).count(), word[start..end].matches(close).count());
        if opened > closed {
            end += word[end..].match_indices(close).take(opened).last().map_or(0, |(at, _)| at + close.len());
        }
    }
    (start, end)
}

fn is_label(label: &str) -> bool {
    !label.is_empty() && label.chars().all(|letter| letter.is_alphanumeric() || "_%-".contains(letter))
}

fn is_web_address(word: &str) -> bool {
    let word = word.to_lowercase();
    let after_scheme = word.strip_prefix("http://").or(word.strip_prefix("https://"));
    let place = after_scheme.unwrap_or(&word).split(['/', '?', '#']).next().unwrap_or_default();
    let is_port = |port: &str| (1..=5).contains(&port.len()) && port.bytes().all(|byte| byte.is_ascii_digit());
    let host = place.rsplit_once(':').filter(|(_, port)| is_port(port)).map_or(place, |(host, _)| host);
    if after_scheme.is_some() && host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok() {
        return true;
    }
    let labels: Vec<&str> = host.split('.').collect();
    let [lower @ .., top] = &labels[..] else { return false };
    let fits = if after_scheme.is_some() || host.starts_with("www.") {
        top.len() > 1 && top.bytes().all(|byte| byte.is_ascii_lowercase()) || top.starts_with("xn--")
    } else {
        let is_common = ["com", "net", "int", "edu", "gov", "org", "info", "mil"].contains(top);
        is_common && !lower.is_empty() && lower.iter().all(|label| label.len() > 1)
    };
    fits && labels.into_iter().all(is_label)
}

fn is_mail_address(word: &str) -> bool {
    word.rsplit_once('@').is_some_and(|(user, domain)| {
        !user.is_empty() && !user.starts_with('@') && domain.contains('.') && domain.split('.').all(is_label)
    })
}
