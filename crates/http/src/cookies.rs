//! The cookies of one request and its redirects, after RFC 6265.

use indexmap::IndexMap;

use super::{Headers, Url};

#[derive(Default)]
pub struct Jar(Vec<Cookie>);

struct Cookie {
    name: String,
    value: String,
    domain: String,
    /// The server stated the domain, which then takes in the names below it.
    is_shared: bool,
    path: String,
    is_secure: bool,
}

impl Jar {
    pub fn take_from(&mut self, headers: &Headers, url: &Url) {
        for (new, has_expired) in headers.all("set-cookie").filter_map(|header| Cookie::parse(header, url)) {
            self.0.retain(|old| (&old.name, &old.domain, &old.path) != (&new.name, &new.domain, &new.path));
            self.0.extend((!has_expired).then_some(new));
        }
    }

    /// The `Cookie` header, with the longest paths first.
    pub fn header_for(&self, url: &Url) -> Option<String> {
        let mut due: Vec<_> = self.0.iter().filter(|cookie| cookie.goes_to(url)).collect();
        due.sort_by_key(|cookie| std::cmp::Reverse(cookie.path.len()));
        (!due.is_empty()).then(|| text(due.iter().map(|cookie| (&cookie.name, &cookie.value))))
    }

    pub fn into_values(self) -> IndexMap<String, String> {
        self.0.into_iter().map(|cookie| (cookie.name, cookie.value)).collect()
    }
}

pub fn text<'a>(cookies: impl IntoIterator<Item = (&'a String, &'a String)>) -> String {
    cookies.into_iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join("; ")
}

impl Cookie {
    /// With whether it has expired. `None` if it is not this host's to set.
    fn parse(header: &str, url: &Url) -> Option<(Self, bool)> {
        let (name, value) = header.split(';').next()?.split_once('=').filter(|(name, _)| !name.trim().is_empty())?;
        let attribute = |wanted: &str| {
            let mut pairs = header.split(';').skip(1).map(|part| part.split_once('=').unwrap_or((part, "")));
            pairs.find(|pair| pair.0.trim().eq_ignore_ascii_case(wanted)).map(|pair| pair.1.trim())
        };
        let host = url.host().to_lowercase();
        let stated = attribute("domain").map(|name| name.trim_start_matches('.').to_lowercase());
        let stated = stated.filter(|name| !name.is_empty());
        if stated.as_ref().is_some_and(|domain| *domain != host && !(domain.contains('.') && is_below(&host, domain))) {
            return None;
        }
        let folder = url.path().rsplit_once('/').map(|(folder, _)| folder).filter(|folder| !folder.is_empty());
        let cookie = Self {
            name: name.trim().into(),
            value: value.trim().into(),
            is_shared: stated.is_some(),
            domain: stated.unwrap_or(host),
            path: attribute("path").filter(|path| path.starts_with('/')).or(folder).unwrap_or("/").into(),
            is_secure: attribute("secure").is_some(),
        };
        let by_age = attribute("max-age").and_then(|age| age.parse().ok()).map(|age: i64| age <= 0);
        Some((cookie, by_age.or_else(|| is_past(attribute("expires")?)).unwrap_or(false)))
    }

    fn goes_to(&self, url: &Url) -> bool {
        let (host, path) = (url.host().to_lowercase(), format!("/{}/", url.path().trim_start_matches('/')));
        (host == self.domain || self.is_shared && is_below(&host, &self.domain))
            && path.strip_prefix(&self.path).is_some_and(|rest| self.path.ends_with('/') || rest.starts_with('/'))
            && (url.scheme == "https" || !self.is_secure)
    }
}

fn is_below(host: &str, domain: &str) -> bool {
    host.strip_suffix(domain).is_some_and(|start| start.ends_with('.'))
}

/// Cookies write the date of RFC 2822, often with dashes.
fn is_past(date: &str) -> Option<bool> {
    let date = date.trim_matches('"').rsplit(',').next()?.replacen('-', " ", 2).replace("UTC", "GMT");
    Some(jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date.trim()).ok()? <= jiff::Timestamp::now())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stated_domain_takes_in_the_names_below_it() {
        let url = |host| Url::parse(&format!("https://{host}/a/b")).unwrap();
        let set = ["own=1", "wide=1; Domain=.shop.test", "top=1; Domain=test", "gone=1", "gone=; Max-Age=0"];
        let mut jar = Jar::default();
        jar.take_from(&Headers(set.map(|cookie| ("Set-Cookie".into(), cookie.into())).into()), &url("www.shop.test"));
        assert_eq!(jar.header_for(&url("WWW.shop.test")).as_deref(), Some("own=1; wide=1"));
        assert_eq!(jar.header_for(&url("a.www.shop.test")).as_deref(), Some("wide=1"));
        assert_eq!(jar.header_for(&url("myshop.test")), None);
    }
}
