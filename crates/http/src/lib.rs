//! A small blocking HTTP client that behaves as Ansible's does. Every step is bounded by the request's timeout.
//!
//! This crate is internal to fleetplay, and offers no Rust item to users.

mod auth;
mod exchange;
mod message;
pub mod resolve;
mod tls;
mod url;

use std::io::{self, Read};
use std::path::PathBuf;
use std::time::Duration;

use fleetplay_pycompat::path::HomeLookup;
use fleetplay_pycompat::strerror;
use indexmap::IndexMap;

pub use auth::random_bytes;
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
    /// User and password. They go only to the URL's own host.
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

    /// Any status is an answer. The error is in the words that playbooks look for.
    pub fn send(mut self) -> Result<Response, String> {
        let first = Url::parse(&self.url)?;
        if first.scheme == "file" {
            return open_file(first).map_err(explain);
        }
        let stated = self.login.clone().or(first.login.clone());
        let unasked = match &stated {
            Some(login) => self.force_basic_auth.then(|| login.clone()),
            None => self.use_netrc.then(|| auth::from_netrc(first.host(), self.home_of)).flatten(),
        };
        let (mut url, mut cookies) = (first.clone(), IndexMap::new());
        for hop in 0..=MOST_REDIRECTS {
            if !matches!(url.scheme.as_str(), "http" | "https") {
                return Err(format!(
                    "Request failed: {} URLs are not supported, only http, https and file",
                    url.scheme
                ));
            }
            let is_home = url.host() == first.host() && (url.scheme == "https" || first.scheme == "http");
            let mut headers = self.headers.clone();
            let may_send =
                |name: &str| hop == 0 || is_home && !self.unredirected.iter().any(|own| own.eq_ignore_ascii_case(name));
            if let Some(login) = unasked.as_ref()
                && may_send("Authorization")
            {
                headers.set_default("Authorization", auth::basic(login));
            }
            if !cookies.is_empty() && may_send("Cookie") {
                headers.set_default("Cookie", cookie_text(&cookies));
            }
            let login = if is_home { stated.as_ref() } else { None };
            let (head, body) = self.ask(&url, headers, login).map_err(explain)?;
            let set = head.headers.all("set-cookie").filter_map(|cookie| cookie.split(';').next()?.split_once('='));
            cookies.extend(set.map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned())));
            let follows = self.redirects.follow(&self.method, head.status);
            let (Some(location), true) = (head.headers.get("location"), follows) else {
                let Head { status, reason, headers } = head;
                let is_packed = self.decompress && headers.get("content-encoding") == Some("gzip");
                let has_body = self.method != "HEAD" && !matches!(status, 204 | 304);
                let body = if is_packed && has_body { Box::new(flate2::read::MultiGzDecoder::new(body)) } else { body };
                return Ok(Response { status, reason, headers, url, redirected: hop > 0, cookies, body });
            };
            url = url.join(location)?;
            self.redirect(head.status);
        }
        Err(format!("Request failed: more than {MOST_REDIRECTS} redirects"))
    }

    /// Asks again with the login if the server wants one.
    fn ask(&self, url: &Url, mut headers: Headers, login: Option<&auth::Login>) -> io::Result<(Head, Box<dyn Read>)> {
        let (head, body) = exchange::exchange(self, url, headers.clone())?;
        let target = if url.target.is_empty() { "/" } else { &url.target };
        if head.status != 401 || self.force_basic_auth {
            return Ok((head, body));
        }
        let Some(answer) = login.and_then(|login| auth::answer(&head.headers, login, &self.method, target)) else {
            return Ok((head, body));
        };
        drop(body);
        headers.set("Authorization", answer);
        exchange::exchange(self, url, headers)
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
    pub fn file_name(&self) -> &str {
        let suggested = self.headers.get("content-disposition").and_then(|header| parameter(header, "filename"));
        let name = suggested.and_then(|name| name.rsplit('/').next()).filter(|name| !matches!(*name, "" | "." | ".."));
        name.unwrap_or_else(|| self.url.file_name())
    }
}

pub fn cookie_text(cookies: &IndexMap<String, String>) -> String {
    cookies.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join("; ")
}

fn open_file(url: Url) -> io::Result<Response> {
    let file = std::fs::File::open(url::decode(url.path()))?;
    let headers = Headers(vec![("Content-Length".into(), file.metadata()?.len().to_string())]);
    let (reason, cookies) = ("OK".into(), IndexMap::new());
    Ok(Response { status: 200, reason, headers, url, redirected: false, cookies, body: Box::new(file) })
}

fn explain(error: io::Error) -> String {
    let why = match (error.kind(), error.raw_os_error(), error.get_ref().and_then(|inner| inner.downcast_ref())) {
        (io::ErrorKind::WouldBlock, ..) => return "Connection failure: timed out".into(),
        (io::ErrorKind::TimedOut, ..) => "timed out".into(),
        (_, Some(number), _) => format!("[Errno {number}] {}", strerror(&error)),
        (.., Some(rustls::Error::InvalidCertificate(why))) => {
            format!("[SSL: CERTIFICATE_VERIFY_FAILED] certificate verify failed: {why}")
        }
        _ => error.to_string(),
    };
    format!("Request failed: <urlopen error {why}>")
}
