//! As much of URLs as a client needs.

use std::fmt;

use fluent_uri::{Uri, UriRef};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Url {
    pub scheme: String,
    pub login: Option<(String, String)>,
    /// The host, and the port if one was written.
    pub authority: String,
    /// The path and the query.
    pub target: String,
}

impl Url {
    pub fn parse(text: &str) -> Result<Self, String> {
        let unknown = |_| format!("unknown url type: '{text}'");
        Self::from_shielded(&Uri::parse(shielded(text)).map_err(unknown)?)
    }

    fn from_shielded(uri: &Uri<String>) -> Result<Self, String> {
        let authority = decode(uri.authority().map_or("", |authority| authority.as_str()));
        let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
        let target = decode(&format!("{}{query}", uri.path()));
        let (login, authority) =
            authority.rsplit_once('@').map_or((None, &authority[..]), |(login, host)| (Some(login), host));
        let login = login.map(|login| login.split_once(':').unwrap_or((login, "")));
        if authority.chars().any(|c| c.is_whitespace() || c.is_control()) {
            return Err(format!("{authority:?} is not a host name"));
        }
        Ok(Self {
            scheme: uri.scheme().as_str().to_lowercase(),
            login: login.map(|(user, password)| (decode(user), decode(password))),
            authority: authority.into(),
            target: encode(&target, |byte| byte.is_ascii_graphic()),
        })
    }

    fn split_authority(&self) -> (&str, &str) {
        self.authority.rsplit_once(':').filter(|(_, port)| !port.contains(']')).unwrap_or((&self.authority, ""))
    }

    pub fn host(&self) -> &str {
        self.split_authority().0.trim_matches(['[', ']'])
    }

    pub fn port(&self) -> Result<u16, String> {
        match self.split_authority().1 {
            "" => Ok(if self.scheme == "https" { 443 } else { 80 }),
            port => port.parse().map_err(|_| format!("nonnumeric port: '{port}'")),
        }
    }

    /// The host and the port, also where that is the usual one.
    pub fn endpoint(&self) -> Result<String, String> {
        Ok(format!("{}:{}", self.split_authority().0, self.port()?))
    }

    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap_or_default()
    }

    pub fn file_name(&self) -> &str {
        self.path().rsplit('/').next().filter(|name| !matches!(*name, "" | "." | "..")).unwrap_or("index.html")
    }

    /// Where a reference such as a `Location` leads from here.
    pub fn join(&self, reference: &str) -> Result<Self, String> {
        let unusable = || format!("cannot follow a redirect to '{}'", masked(reference));
        let base = Uri::parse(shielded(&self.to_string())).map_err(|_| unusable())?;
        let parsed = UriRef::parse(shielded(reference)).map_err(|_| unusable())?;
        Self::from_shielded(&parsed.resolve_against(&base).map_err(|_| unusable())?)
    }
}

/// The text as a reference that RFC 3986 allows, from whose parts `decode` gives back what was written.
///
/// Playbooks count on what Python lets through: `{}`, `|` or a lone `%` in a query, and `@` in a password.
fn shielded(text: &str) -> String {
    let shield = |text| encode(text, |byte| byte.is_ascii_alphanumeric() || b"/?+-.".contains(&byte));
    let text = text.trim().split('#').next().unwrap_or_default();
    match text.split_once("://") {
        Some((scheme, rest)) if !scheme.contains(['/', '?']) => format!("{scheme}://{}", shield(rest)),
        _ => shield(text),
    }
}

/// Without the login, so that it can be shown.
impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}{}", self.scheme, self.authority, self.target)
    }
}

/// With stars for the login, if the text is a URL that has one.
pub fn masked(text: &str) -> String {
    let Some((scheme, rest)) = text.split_once("://") else { return text.into() };
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let Some((login, _)) = authority.rsplit_once('@') else { return text.into() };
    format!("{scheme}://{}{}", if login.contains(':') { "****:****" } else { "****" }, &rest[login.len()..])
}

pub fn encode(text: &str, keep: impl Fn(u8) -> bool) -> String {
    text.bytes().map(|byte| if keep(byte) { char::from(byte).into() } else { format!("%{byte:02X}") }).collect()
}

pub fn decode(text: &str) -> String {
    let mut parts = text.split('%');
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        match part.get(..2).and_then(|code| hex::decode(code).ok()) {
            Some(byte) => bytes.extend(byte.into_iter().chain(part[2..].bytes())),
            None => bytes.extend(format!("%{part}").bytes()),
        }
    }
    String::from_utf8_lossy(&bytes).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_resolve() {
        let base = Url::parse("HTTP://a%40b:p@ss@[::1]:81/x/y?q#f").unwrap();
        assert_eq!((base.host(), base.port(), &base.login), ("::1", Ok(81), &Some(("a@b".into(), "p@ss".into()))));
        for (reference, expected) in [
            ("z z", "http://[::1]:81/x/z%20z"),
            ("../../z?a=../b", "http://[::1]:81/z?a=../b"),
            ("?r", "http://[::1]:81/x/y?r"),
            ("/go?to=https://c", "http://[::1]:81/go?to=https://c"),
            ("//c/d", "http://c/d"),
            ("https://c", "https://c"),
            ("z/..", "http://[::1]:81/x/"),
            ("#g", "http://[::1]:81/x/y?q"),
            ("a:b%2Fc|d", "http://[::1]:81/x/a:b%2Fc|d"),
        ] {
            assert_eq!(base.join(reference).unwrap().to_string(), expected);
        }
    }

    #[test]
    fn what_the_standard_forbids_is_sent_as_it_was_written() {
        for text in [
            r#"http://my_host:80/a/../b|c?q={"a":[1]}&p=100%&e=%2f+%zz?"#,
            "http://[fe80::1%eth0]/",
            "http://host?",
            "file:///tmp/a^b",
        ] {
            assert_eq!(Url::parse(text).unwrap().to_string(), text);
        }
        assert_eq!(Url::parse(" http://h/é x#a#b ").unwrap().target, "/%C3%A9%20x");
        assert_eq!(Url::parse("h/?to=http://c"), Err("unknown url type: 'h/?to=http://c'".into()));
    }
}
