//! As much of URLs as a client needs.

use std::fmt;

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
        let (scheme, rest) = text.trim().split_once("://").ok_or(format!("unknown url type: '{text}'"))?;
        let rest = rest.split('#').next().unwrap_or_default();
        let (authority, target) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let (login, authority) =
            authority.rsplit_once('@').map_or((None, authority), |(login, host)| (Some(login), host));
        let login = login.map(|login| login.split_once(':').unwrap_or((login, "")));
        if authority.chars().any(|c| !c.is_ascii_graphic()) {
            return Err(format!("{authority:?} is not a host name"));
        }
        Ok(Self {
            scheme: scheme.to_lowercase(),
            login: login.map(|(user, password)| (decode(user), decode(password))),
            authority: authority.into(),
            target: encode(target, |byte| byte.is_ascii_graphic()),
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
        let Self { scheme, authority, .. } = self;
        let has_scheme = reference.split_once("://").is_some_and(|(scheme, _)| !scheme.contains(['/', '?']));
        let mut url = Self::parse(&match reference.as_bytes() {
            _ if has_scheme => reference.into(),
            [b'/', b'/', ..] => format!("{scheme}:{reference}"),
            [b'/', ..] => format!("{scheme}://{authority}{reference}"),
            [] | [b'?' | b'#', ..] => format!("{scheme}://{authority}{}{reference}", self.path()),
            _ => format!("{scheme}://{authority}{}/{reference}", self.path().rsplit_once('/').unwrap_or_default().0),
        })?;
        let mut parts = Vec::new();
        for part in url.path().split('/') {
            match part {
                ".." if parts.len() > 1 => drop(parts.pop()),
                "." | ".." => {}
                _ => parts.push(part),
            }
        }
        url.target = parts.join("/") + &url.target[url.path().len()..];
        Ok(url)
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
        ] {
            assert_eq!(base.join(reference).unwrap().to_string(), expected);
        }
    }
}
