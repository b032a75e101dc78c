//! What is plainly a credential, though nobody has said so: the value of a flag or key with a secret's name, the
//! password of a URL, and a private key.

use std::ops::Range;
use std::sync::Arc;

use fleetplay_context::secrets::{masked, merged, names_a_credential, replace, url_password};
use fleetplay_value::{Map, Value, map};

const KEY_BEGINS: [&str; 2] = ["PRIVATE KEY-----", "PRIVATE KEY BLOCK-----"];
/// What stands between the first two `$` of a password hash.
const CRYPT_IDS: [&str; 11] = ["1", "2a", "2b", "2x", "2y", "5", "6", "7", "y", "gy", "apr1"];
const LONGEST_NAME: usize = 64;
/// Twice what is shown of a line.
const LONGEST_LINE: usize = 4096;
const LONGEST_LOGIN: usize = 512;
const NO_VALUES: [&str; 6] = ["true", "false", "null", "none", "yes", "no"];

/// In order.
pub fn find(text: &[u8]) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for (at, byte) in text.iter().enumerate() {
        let range = match byte {
            b':' if text[at..].starts_with(b"://") => url_password(text, at),
            b':' | b'=' => after_key(text, at),
            b'-' if at == 0 || b" \t'\"".contains(&text[at - 1]) => after_flag(text, at),
            b'Y' => key_body(text, at),
            _ => continue,
        };
        found.extend(range.filter(|range| !range.is_empty()));
    }
    merged(found)
}

fn is_in_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-.".contains(byte)
}

/// The first place from `start` at which `ends` holds, or the line ends.
fn until(text: &[u8], start: usize, ends: impl Fn(u8) -> bool) -> usize {
    start + text[start..].iter().take_while(|byte| !ends(**byte) && !b"\r\n".contains(byte)).count()
}

/// Colours count as blanks: they are dropped later, and would hide nothing from a reader.
fn after_blanks(text: &[u8], mut at: usize) -> usize {
    loop {
        at = until(text, at, |byte| !b" \t".contains(&byte));
        if !text[at..].starts_with(b"\x1b[") {
            return at;
        }
        at = text.len().min(until(text, at, |byte| byte.is_ascii_alphabetic()) + 1);
    }
}

fn without_colour_at_end(text: &[u8]) -> &[u8] {
    let Some(rest) = text.strip_suffix(b"m") else { return text };
    let numbers = rest.iter().rev().take_while(|byte| byte.is_ascii_digit() || **byte == b';').count();
    rest[..rest.len() - numbers].strip_suffix(b"\x1b[").unwrap_or(text)
}

/// One word, or what stands between quotes. Also says whether it does.
fn value_from(text: &[u8], start: usize) -> (Range<usize>, bool) {
    let start = after_blanks(text, start);
    let (start, quote) = match text[start..] {
        [quote @ (b'"' | b'\''), ..] => (start + 1, quote),
        [b'\\', b'"', ..] => (start + 2, b'"'),
        _ => return (start..until(text, start, |byte| byte.is_ascii_whitespace()), false),
    };
    let mut end = until(text, start, |byte| byte == quote);
    // An escaped quote is part of it, unless it began with one.
    while text.get(end) == Some(&quote) && text[end - 1] == b'\\' && (start < 2 || text[start - 2] != b'\\') {
        end = until(text, end + 1, |byte| byte == quote);
    }
    (start..end, true)
}

/// `--token VALUE`. With `=` it is a key.
fn after_flag(text: &[u8], at: usize) -> Option<Range<usize>> {
    let end = at + text[at..].iter().take(LONGEST_NAME).take_while(|byte| is_in_name(byte)).count();
    let flag = &text[at..end];
    let is_switch = flag.starts_with(b"--no-") || flag.starts_with(b"--ask-");
    if text.get(end) != Some(&b' ') || is_switch || !names_a_credential(flag) {
        return None;
    }
    let (value, is_quoted) = value_from(text, end);
    (is_quoted || text.get(value.start) != Some(&b'-')).then_some(value)
}

/// `TOKEN=VALUE`, `token: VALUE` and `"token": "VALUE"`. `at` is the place of the sign.
fn after_key(text: &[u8], at: usize) -> Option<Range<usize>> {
    let sign = without_colour_at_end(&text[..at]).len();
    let end = sign - text[..sign].iter().rev().take(8).take_while(|byte| b" \"'\\".contains(byte)).count();
    let start = end - text[..end].iter().rev().take(LONGEST_NAME).take_while(|byte| is_in_name(byte)).count();
    let is_file = text[at] == b':' && text[..start].ends_with(b"/");
    if is_file || !text[start..end].last()?.is_ascii_alphabetic() || !names_a_credential(&text[start..end]) {
        return None;
    }
    let (value, is_quoted) = value_from(text, at + 1);
    let word = text[value.clone()].split(|byte| b",}".contains(byte)).next().unwrap_or_default();
    if NO_VALUES.iter().any(|plain| word.eq_ignore_ascii_case(plain.as_bytes())) {
        return None;
    }
    if !is_quoted && text[start..end].to_ascii_lowercase().ends_with(b"authorization") {
        return Some(value.start..until(text, value.start, |byte| b"'\"".contains(&byte)));
    }
    // A colon also ends a clause, as in "cannot get a token: connection refused".
    let is_key_quoted = text[end..sign].iter().any(|byte| *byte != b' ');
    let is_last = until(text, value.end, |byte| byte != b' ') == until(text, value.end, |_| false);
    let follows_words = text[..start].iter().rev().take_while(|byte| **byte != b'\n').any(u8::is_ascii_alphabetic);
    let is_word = word.iter().skip(1).all(|byte| byte.is_ascii_lowercase() || b".:;".contains(byte));
    let is_prose = is_word && (!is_last || follows_words && word.first().is_some_and(u8::is_ascii_lowercase));
    (text[at] == b'=' || is_quoted || is_key_quoted || !is_prose).then_some(value)
}

/// `at` may be the place of the last letter of `BEGIN ... PRIVATE KEY`.
fn key_body(text: &[u8], at: usize) -> Option<Range<usize>> {
    let from = at.checked_sub("PRIVATE KE".len())?;
    let start = from + KEY_BEGINS.iter().find(|begins| text[from..].starts_with(begins.as_bytes()))?.len();
    let header = &text[..start];
    header[header.len().saturating_sub(LONGEST_NAME)..].windows(6).find(|word| word == b"BEGIN ")?;
    let is_body = |at: &usize| {
        let byte = text[*at];
        byte.is_ascii_alphanumeric()
            || b"+/=:,.()\\ \t\r\n".contains(&byte)
            || byte == b'-' && !text[*at..].starts_with(b"--")
    };
    Some(start..start + (start..text.len()).take_while(is_body).count())
}

/// Where the end of `text` may be a URL whose `@` is still to come.
pub fn unfinished(text: &[u8]) -> usize {
    let word = text.iter().rev().take(LONGEST_LOGIN).take_while(|byte| !byte.is_ascii_whitespace()).count();
    let last_slash = (text.len() - word..text.len()).rfind(|at| text[*at] == b'/');
    last_slash.filter(|at| text[..=*at].ends_with(b"://")).map_or(text.len(), |at| at + 1)
}

/// Masks a stream that comes cut anywhere.
#[derive(Default)]
pub struct Stream {
    /// What has been let go, as far as it bears on what follows.
    before: Vec<u8>,
}

impl Stream {
    pub fn mask(&mut self, chunk: &[u8]) -> Vec<u8> {
        let (known, mut text) = (self.before.len(), std::mem::take(&mut self.before));
        text.extend_from_slice(chunk);
        let found = find(&text);
        let is_in_key = |range: &Range<usize>| {
            range.end == text.len() && KEY_BEGINS.iter().any(|begins| text[..range.start].ends_with(begins.as_bytes()))
        };
        self.before = match found.last() {
            Some(range) if is_in_key(range) => format!("BEGIN {}", KEY_BEGINS[0]).into(),
            _ => {
                let line = text.iter().rev().take(LONGEST_LINE).take_while(|byte| !b"\r\n".contains(byte)).count();
                text[text.len() - line..].to_vec()
            }
        };
        // The breaks around a key stay, so that its header is a line of its own.
        let in_chunk = |range: &Range<usize>| {
            let range = range.start.saturating_sub(known)..range.end.saturating_sub(known);
            let part = &chunk[range.clone()];
            let start = range.end - part.trim_ascii_start().len();
            Some(start..start + part.trim_ascii().len()).filter(|range| !range.is_empty())
        };
        replace(chunk, &found.iter().filter_map(in_chunk).collect::<Vec<_>>())
    }
}

/// In the fields that are fleetplay's own evidence.
pub fn mask_evidence(result: &mut Arc<Map>) {
    for field in ["stuck_on", "survivors", "diagnostics"] {
        if let Some(hidden) = result.get(field).map(in_value) {
            Arc::make_mut(result).insert(field, hidden);
        }
    }
}

/// Those of files that nobody should read in a log or a plan.
pub fn hide_diffs(result: &mut Arc<Map>) {
    let Some(diffs) = result.get("diff").map(Value::as_items) else { return };
    let file = ["dest", "path"].iter().find_map(|field| result.get(field));
    if diffs.iter().any(|diff| is_of_credentials(diff, file)) {
        let note = || map! { "prepared" => "diff skipped: the file holds password hashes or a private key" }.into();
        let hidden = diffs.iter().map(|diff| if is_of_credentials(diff, file) { note() } else { diff.clone() });
        let hidden: Value = hidden.collect();
        Arc::make_mut(result).insert("diff", hidden);
    }
}

pub fn in_value(value: &Value) -> Value {
    match value {
        Value::Str(text) => masked(text, &find(text.as_bytes())).as_ref().into(),
        Value::List(items) => items.iter().map(in_value).collect(),
        Value::Map(map) => map.iter().map(|(key, value)| (key, in_value(value))).collect::<Map>().into(),
        other => other.clone(),
    }
}

fn is_of_credentials(diff: &Value, file: Option<&Value>) -> bool {
    let texts = || ["before", "after", "prepared"].into_iter().filter_map(|side| diff.get(side)?.as_str());
    let is_shadow = |name: &str| {
        let name = name.trim_end_matches(" (content)").trim_end_matches('-');
        ["/etc/shadow", "/etc/gshadow", "/etc/security/opasswd"].iter().any(|shadow| name.ends_with(shadow))
    };
    let mut names = ["before_header", "after_header"].iter().filter_map(|header| diff.get(header)).chain(file);
    // A copy of /etc/shadow, or a file of htpasswd.
    let has_hash = |line: &str| {
        let hash = line.split(':').nth(1).map(|hash| hash.trim_start_matches('!'));
        let id = hash.and_then(|hash| hash.strip_prefix('$')?.split_once('$'));
        id.is_some_and(|(id, rest)| CRYPT_IDS.contains(&id) && rest.contains('$'))
    };
    texts().any(|text| !text.is_empty()) && names.any(|name| name.as_str().is_some_and(is_shadow))
        || texts().any(|text| KEY_BEGINS.iter().any(|begins| text.contains(begins)) || text.lines().any(has_hash))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each with what is to be masked between `<` and `>`.
    const LINES: &[&str] = &[
        "kubeadm join --token <abc.def> --certificate-key <0f0f> --node-name web1",
        "PGPASSWORD=<hunter2> psql --password-file /etc/pw --no-password host",
        r#"{"apiKey": "<k 1\"2>", "user": "ann", "pin": 4, "db_pass": <1234,> "token": null}"#,
        "  password: <plain>",
        "Your admin password: <Xk9-abc>",
        "curl -H 'Authorization: <Bearer abc>' https://ann:<p@ss>@host:8080/a:b@c",
        "cannot get a token: connection refused",
        "cannot get a token: timeout",
        "passwd: password updated successfully",
        "--- PASS: TestKey, PWD=/root, sort_key=name, --token --verbose",
        "Password: ",
        "password:\t<tabbed>",
        "\x1b[1mpassword:\x1b[0m <Xk9> and \x1b[32mtoken\x1b[0m=<abc>",
        "user=a token: <Xk9> expires: 3",
        "SECRET_KEY_BASE=<abc> client-key-data: <LS0t>",
        "/etc/passwd:root:x:0",
        "-----BEGIN PGP PRIVATE KEY BLOCK-----\n<Version: 2.0\n\nlQ==>\n-----END PGP PRIVATE KEY BLOCK-----",
        "-----BEGIN RSA PRIVATE KEY-----\n<Proc-Type: 4,ENCRYPTED\n\nMIIE+/x=>\n-----END RSA PRIVATE KEY-----\nnext",
    ];

    #[test]
    fn only_what_is_plainly_a_credential_is_masked() {
        for line in LINES {
            let expected: String = line
                .split(['<', '>'])
                .enumerate()
                .map(|(at, part)| if at % 2 == 0 { part } else { "********" })
                .collect();
            assert_eq!(Stream::default().mask(line.replace(['<', '>'], "").as_bytes()), expected.as_bytes(), "{line}");
        }
    }

    #[test]
    fn a_stream_may_be_cut_anywhere() {
        let text =
            b"a --token 111 b\nx://u:222@h/\nsecret: \"333\"\n-----BEGIN PRIVATE KEY-----\n444\n555\n-----END\nlast.";
        for cut in 0..text.len() {
            let (first, rest) = text.split_at(unfinished(&text[..cut]));
            let mut stream = Stream::default();
            let shown = String::from_utf8([stream.mask(first), stream.mask(rest)].concat()).unwrap();
            assert!(!shown.contains(char::is_numeric) && shown.ends_with("last."), "at {cut}: {shown}");
        }
    }
}
