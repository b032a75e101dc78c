//! HTTP/1.1 on the wire.

use std::io::{self, BufRead, Read};

const MOST_HEAD_BYTES: u64 = 256 << 10;

/// In order, and found without regard to case.
#[derive(Clone, Debug, Default)]
pub struct Headers(pub Vec<(String, String)>);

impl Headers {
    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |header| header.0.eq_ignore_ascii_case(name)).map(|header| header.1.as_str())
    }

    pub fn get<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        self.all(name).next()
    }

    pub fn remove(&mut self, name: &str) {
        self.0.retain(|header| !header.0.eq_ignore_ascii_case(name));
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.remove(name);
        self.0.push((name.into(), value.into()));
    }

    pub fn set_default(&mut self, name: &str, value: impl Into<String>) {
        if self.get(name).is_none() {
            self.set(name, value);
        }
    }

    /// The head of a request.
    pub fn after(&self, request_line: &str) -> io::Result<String> {
        let mut head = format!("{request_line} HTTP/1.1\r\n");
        for (name, value) in &self.0 {
            if name.contains([':', '\r', '\n']) || value.contains(['\r', '\n']) {
                return Err(io::Error::other(format!("the header {name:?} holds a line break or has a bad name")));
            }
            head += &format!("{name}: {value}\r\n");
        }
        Ok(head + "\r\n")
    }
}

/// The value of `name=` in a header such as `text/html; charset="utf-8"` or `Digest realm="x", qop=auth`.
pub fn parameter<'a>(header: &'a str, name: &str) -> Option<&'a str> {
    let mut rest = header;
    loop {
        let (before, after) = rest.split_once('=')?;
        let value;
        (value, rest) = match after.trim_start().strip_prefix('"') {
            Some(quoted) => quoted.split_once('"')?,
            None => after.split_once([';', ',']).unwrap_or((after, "")),
        };
        if before.trim_end().rsplit([' ', ';', ',']).next()?.eq_ignore_ascii_case(name) {
            return Some(value.trim());
        }
    }
}

/// From a `Content-Disposition`, where a comma separates nothing and a backslash escapes between quotes.
pub fn file_name(header: &str) -> Option<String> {
    let (mut parts, mut is_quoted, mut chars) = (vec![String::new()], false, header.chars());
    while let Some(c) = chars.next() {
        match c {
            '"' => is_quoted = !is_quoted,
            '\\' if is_quoted => parts.last_mut()?.extend(chars.next()),
            ';' if !is_quoted => parts.push(String::new()),
            _ => parts.last_mut()?.push(c),
        }
    }
    let mut pairs = parts.iter().filter_map(|part| part.split_once('='));
    pairs.find(|pair| pair.0.trim().eq_ignore_ascii_case("filename")).map(|pair| pair.1.trim().into())
}

pub struct Head {
    pub status: u16,
    pub reason: String,
    pub headers: Headers,
}

/// Skips interim answers, such as `100 Continue`.
pub fn read_head(from: &mut dyn BufRead) -> io::Result<Head> {
    let mut from = from.take(MOST_HEAD_BYTES);
    let mut text = Vec::new();
    loop {
        if from.read_until(b'\n', &mut text)? == 0 {
            return Err(io::Error::other("Remote end closed connection without response"));
        }
        let mut headers = [httparse::EMPTY_HEADER; 256];
        let mut response = httparse::Response::new(&mut headers);
        let mut parser = httparse::ParserConfig::default();
        parser.allow_obsolete_multiline_headers_in_responses(true).ignore_invalid_headers_in_responses(true);
        let parsed = parser.parse_response(&mut response, &text);
        match (parsed.map_err(|error| io::Error::other(format!("the answer is not HTTP: {error}")))?, response.code) {
            (httparse::Status::Complete(_), Some(100 | 102 | 103)) => text = Vec::new(),
            (httparse::Status::Complete(_), Some(status)) => {
                let pair =
                    |header: &httparse::Header| (header.name.into(), String::from_utf8_lossy(header.value).into());
                let headers = Headers(response.headers.iter().map(pair).collect());
                return Ok(Head { status, reason: response.reason.unwrap_or_default().into(), headers });
            }
            _ => {}
        }
    }
}

/// The body of an answer. One that is cut off is an error, not an end.
pub struct Body<R> {
    from: R,
    /// Of the body or the chunk. `None` if the body ends with the connection.
    left: Option<u64>,
    more_chunks: bool,
}

impl<R: BufRead> Body<R> {
    pub fn new(from: R, head: &Head, method: &str) -> Self {
        let is_empty = method == "HEAD" || matches!(head.status, 101 | 204 | 304);
        let chunked =
            head.headers.get("transfer-encoding").is_some_and(|coding| coding.to_lowercase().contains("chunked"));
        let stated = head.headers.get("content-length").and_then(|length| length.trim().parse().ok());
        Self { from, left: if is_empty || chunked { Some(0) } else { stated }, more_chunks: chunked && !is_empty }
    }

    fn next_chunk(&mut self) -> io::Result<u64> {
        let mut line = String::new();
        let mut from = (&mut self.from).take(4096);
        while line.trim().is_empty() && from.read_line(&mut line)? > 0 {}
        u64::from_str_radix(line.split(';').next().unwrap_or_default().trim(), 16).map_err(|_| cut_off())
    }
}

impl<R: BufRead> Read for Body<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.left == Some(0) && self.more_chunks {
            self.left = Some(self.next_chunk()?);
            self.more_chunks = self.left != Some(0);
        }
        match (self.left, (&mut self.from).take(self.left.unwrap_or(u64::MAX)).read(buffer)) {
            // Many servers close a TLS connection without saying so first.
            (None, Err(error)) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(0),
            (Some(1..), Ok(0)) if !buffer.is_empty() => Err(cut_off()),
            (left, Ok(length)) => {
                self.left = left.map(|left| left - length as u64);
                Ok(length)
            }
            (_, Err(error)) if error.kind() == io::ErrorKind::WouldBlock => Err(io::ErrorKind::TimedOut.into()),
            (_, Err(error)) => Err(error),
        }
    }
}

fn cut_off() -> io::Error {
    io::Error::other("the connection ended before the whole answer had come")
}
