//! What gives a secret away when nobody has declared it: its name, or its place in a URL.

use std::ops::Range;

use fleetplay_value::Value;

const ENDINGS: [&str; 10] = [
    "secret_key_base",
    "-key-data",
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "credential",
    "credentials",
    "authorization",
];
/// Words that mean one only as the last of several.
const LAST_WORDS: [&str; 4] = ["pass", "pw", "pwd", "pin"];
const KINDS_OF_KEY: [&str; 12] = [
    "access",
    "api",
    "auth",
    "certificate",
    "encryption",
    "licence",
    "license",
    "master",
    "private",
    "secret",
    "shared",
    "signing",
];

/// Whether a flag or key of this name plainly holds a credential: `--token`, `PGPASSWORD`, `apiKey`, `db_pass`.
pub fn names_a_credential(name: &[u8]) -> bool {
    fn before<'a>(name: &'a [u8], end: &str) -> Option<&'a [u8]> {
        let (rest, found) = name.split_at_checked(name.len().checked_sub(end.len())?)?;
        found.eq_ignore_ascii_case(end.as_bytes()).then_some(rest)
    }
    fn without_joint(name: &[u8]) -> Option<&[u8]> {
        name.split_last().filter(|(last, _)| b"_-.".contains(last)).map(|(_, rest)| rest)
    }
    let is_kind = |rest| KINDS_OF_KEY.iter().any(|kind| before(without_joint(rest).unwrap_or(rest), kind).is_some());
    ENDINGS.iter().any(|end| before(name, end).is_some())
        || LAST_WORDS.iter().any(|word| before(name, word).and_then(without_joint).is_some())
        || before(name, "key").is_some_and(is_kind)
}

/// Last words by which a name tells about a secret, and is not that of one.
const ABOUT: &str = "name names namespace namespaces ttl method user username version file path dir list type length \
    url id policy enabled days";

/// Whether a variable of `-e` is masked. A wrong yes wrecks the output, and keeps results from a resume.
pub(super) fn names_a_secret(name: &Value) -> bool {
    let name = name.to_string().to_lowercase();
    let words: Vec<_> = name.split('_').collect();
    let tells = |word: &&str| names_a_credential(word.as_bytes()) || LAST_WORDS.contains(word);
    let is_about = ABOUT.split(' ').any(|word| words.last() == Some(&word))
        || ["update", "public"].iter().any(|word| words.contains(word));
    !is_about && (words.iter().any(tells) || words.last() == Some(&"key"))
}

/// Wider, for what is only kept off the disk and asked for again.
fn may_name_a_secret(name: &Value) -> bool {
    let name = name.to_string().to_lowercase();
    let is_place = ["_file", "_path", "_dir", "_list"].iter().any(|end| name.ends_with(end));
    let has_word = name.split('_').any(|word| ["pw", "pwd", "pin", "auth"].contains(&word) || word.ends_with("key"));
    !is_place && (has_word || ["pass", "secret", "token", "credential"].iter().any(|part| name.contains(part)))
}

/// Whether a variable of the command line or the environment may be or hold a secret.
pub fn looks_secret(name: &Value, value: &Value) -> bool {
    let is_flag = matches!(value, Value::Bool(_) | Value::Null) || value.to_bool().is_some();
    let has_password = |url: &str| url.find("://").is_some_and(|at| url_password(url.as_bytes(), at).is_some());
    let tells = &mut |part: &Value| match part {
        Value::Map(map) => map.iter().any(|(name, value)| looks_secret(name, value)),
        _ => part.as_str().is_some_and(has_password),
    };
    !is_flag && (may_name_a_secret(name) || value.any_part(tells))
}

/// `at` is the place of a URL's `://`.
pub fn url_password(text: &[u8], at: usize) -> Option<Range<usize>> {
    let start = at + "://".len();
    let authority = text[start..].split(|byte| b"/\"".contains(byte) || byte.is_ascii_whitespace()).next()?;
    let login = &authority[..authority.iter().rposition(|byte| *byte == b'@')?];
    Some(start + login.iter().position(|byte| *byte == b':')? + 1..start + login.len())
}
