//! A small blocking HTTP client that behaves as Ansible's does. Every step is bounded by the request's timeout.
//!
//! This crate is internal to fleetplay, and offers no Rust item to users.

mod auth;
mod cookies;
mod error;
mod exchange;
mod gzip;
mod message;
mod netrc;
pub mod resolve;
mod tls;
mod url;

use std::io::{self, Read};
use std::path::PathBuf;
use std::time::Duration;

use fleetplay_pycompat::path::HomeLookup;
use indexmap::IndexMap;

pub use auth::random_bytes;
use cookies::Jar;
pub use cookies::text as cookie_text;
pub use error::Error;
use exchange::Answer;
use gzip::Gunzip;
use message::Head;
pub use message::{Headers, parameter};
pub use tls::Tls;
pub use url::{Url, encode, masked};

const MOST_REDIRECTS: usize = 10;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub url: String,
    pub headers: Headers,
    pub body: Option<Upload>,
    /// For connecting, and for each read and write.
    pub timeout: Duration,
    pub redirects: Redirects,
    /// Headers that only the first request gets.
    pub unredirected: Vec<String>,
    /// User and password. Unless they are forced, they go only to the URL's own host.
    pub login: Option<(String, String)>,
    /// Sends the login before the server asks for it.
    pub force_basic_auth: bool,
    pub use_netrc: bool,
    /// Finds ~/.netrc where HOME is not set.
    pub home_of: HomeLookup,
    pub use_proxy: bool,
    pub unix_socket: Option<PathBuf>,
    pub decompress: bool,
    pub tls: Tls,
}

#[derive(Clone, Debug)]
pub enum Upload {
    Bytes(Vec<u8>),
    File(PathBuf),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Redirects {
    None,
    /// Of GET and HEAD.
    Safe,
    /// Also those that turn a POST into a GET.
    Urllib,
    All,
}

impl Redirects {
    /// By the values of `follow_redirects`.
    pub fn named(name: &str) -> Self {
        match name {
            "all" | "yes" | "True" => Self::All,
            "safe" => Self::Safe,
            "urllib2" | "urllib" => Self::Urllib,
            _ => Self::None,
        }
    }

    fn follow(self, method: &str, status: u16) -> bool {
        let is_safe = matches!(method, "GET" | "HEAD");
        matches!(status, 301..=303 | 307 | 308)
            && match self {
                Self::None => false,
                Self::Safe => is_safe,
                Self::Urllib => is_safe || method == "POST" && status <= 303,
                Self::All => true,
            }
    }
}

pub struct Response {
    pub status: u16,
    pub reason: String,
    pub headers: Headers,
    /// Where the redirects ended.
    pub url: Url,
    pub redirected: bool,
    /// Those that were set on the way.
    pub cookies: IndexMap<String, String>,
    pub body: Box<dyn Read>,
}

impl Request {
    pub fn get(url: &str) -> Self {
        Self {
            method: "GET".into(),
            url: url.into(),
            headers: Headers(vec![("User-Agent".into(), "ansible-httpget".into())]),
            body: None,
            timeout: Duration::from_secs(10),
            redirects: Redirects::Urllib,
            unredirected: Vec::new(),
            login: None,
            force_basic_auth: false,
            use_netrc: true,
            home_of: |_| None,
            use_proxy: true,
            unix_socket: None,
            decompress: true,
            tls: Tls::default(),
        }
    }

    /// Any status is an answer.
    pub fn send(mut self) -> Result<Response, Error> {
        let first = Url::parse(&self.url)?;
        if first.scheme == "file" {
            return Ok(open_file(first)?);
        }
        let stated = self.login.clone().or(first.login.clone());
        let kept = (stated.is_none() && self.use_netrc).then(|| netrc::login_for(first.host(), self.home_of)).flatten();
        let is_repeatable = matches!(self.method.as_str(), "GET" | "HEAD");
        let (mut url, mut jar) = (first.clone(), Jar::default());
        for hop in 0..=MOST_REDIRECTS {
            let is_as_safe = url.scheme == "https" || first.scheme == "http";
            let is_home = is_as_safe && url.host().eq_ignore_ascii_case(first.host());
            let is_withheld = hop > 0 && self.unredirected.iter().any(|it| it.eq_ignore_ascii_case("Authorization"));
            let (forced, when_asked) =
                (self.force_basic_auth && is_as_safe, if is_home { stated.as_ref() } else { None });
            let unasked = match (&stated, &kept) {
                _ if is_withheld => None,
                (Some(login), _) if forced => Some(login),
                (_, Some(login)) if is_home => Some(login),
                _ => None,
            };
            let mut headers = self.headers.clone();
            if let Some(login) = unasked {
                headers.set_default("Authorization", auth::basic(login));
            }
            let asked = self.ask(&url, headers, when_asked, &mut jar).map_err(Error::from);
            let (head, body) = asked.map_err(|error| Error {
                is_for_python: error.is_for_python && (hop == 0 || is_repeatable),
                ..error
            })?;
            let follows = self.redirects.follow(&self.method, head.status);
            let (Some(location), true) = (head.headers.get("location"), follows) else {
                let Head { status, reason, headers } = head;
                let is_packed = headers.get("content-encoding").is_some_and(|it| it.eq_ignore_ascii_case("gzip"));
                let body = if is_packed && self.decompress { Box::new(Gunzip::new(body)) } else { body };
                let cookies = jar.into_values();
                return Ok(Response { status, reason, headers, url, redirected: hop > 0, cookies, body });
            };
            url = url.join(location)?;
            self.redirect(head.status);
        }
        Err(format!("Request failed: more than {MOST_REDIRECTS} redirects").into())
    }

    /// Asks again with the login if the server wants one.
    fn ask(&self, url: &Url, mut headers: Headers, login: Option<&auth::Login>, jar: &mut Jar) -> io::Result<Answer> {
        let mut exchange = |mut headers: Headers| {
            if let Some(cookies) = jar.header_for(url) {
                headers.set_default("Cookie", cookies);
            }
            exchange::exchange(self, url, headers).inspect(|(head, _)| jar.take_from(&head.headers, url))
        };
        let (head, body) = exchange(headers.clone())?;
        let target = if url.target.is_empty() { "/" } else { &url.target };
        if head.status != 401 || self.force_basic_auth {
            return Ok((head, body));
        }
        let Some(answer) = login.and_then(|login| auth::answer(&head.headers, login, &self.method, target)) else {
            return Ok((head, body));
        };
        drop(body);
        headers.set("Authorization", answer);
        exchange(headers)
    }

    fn redirect(&mut self, status: u16) {
        for name in &self.unredirected {
            self.headers.remove(name);
        }
        if status > 303 {
            return;
        }
        self.body = None;
        for name in ["content-type", "content-length", "transfer-encoding"] {
            self.headers.remove(name);
        }
        if self.method == "POST" || status != 301 && self.method != "HEAD" {
            self.method = "GET".into();
        }
    }
}

impl Response {
    /// Ansible's `msg` for this answer.
    pub fn message(&self) -> String {
        match self.status {
            200..300 => format!("OK ({} bytes)", self.headers.get("content-length").unwrap_or("unknown")),
            status => format!("HTTP Error {status}: {}", self.reason),
        }
    }

    /// The name that the server suggests, or else the URL's. Never a path.
    pub fn file_name(&self) -> String {
        let suggested = self.headers.get("content-disposition").and_then(message::file_name).unwrap_or_default();
        let name = suggested.rsplit('/').next().filter(|name| !matches!(*name, "" | "." | ".."));
        name.unwrap_or_else(|| self.url.file_name()).into()
    }
}

fn open_file(url: Url) -> io::Result<Response> {
    let file = std::fs::File::open(url::decode(url.path()))?;
    let headers = Headers(vec![("Content-Length".into(), file.metadata()?.len().to_string())]);
    let (reason, cookies) = ("OK".into(), IndexMap::new());
    Ok(Response { status: 200, reason, headers, url, redirected: false, cookies, body: Box::new(file) })
}
