//! One request and its answer, over a connection of their own: direct, through a proxy or to a Unix socket.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::os::unix::net::UnixStream;

use super::error::lacking;
use super::message::{Body, Head, Headers, read_head};
use super::{Request, Upload, Url, auth, resolve};

trait Stream: Read + Write {}
impl<T: Read + Write> Stream for T {}

pub type Answer = (Head, Box<dyn Read>);

pub fn exchange(request: &Request, url: &Url, mut headers: Headers) -> io::Result<Answer> {
    check_reach(url)?;
    let proxy = if request.use_proxy && request.unix_socket.is_none() { proxy_for(url) } else { None };
    let proxy = proxy.transpose().map_err(io::Error::other)?;
    let mut stream = connect(request, proxy.as_ref().unwrap_or(url))?;
    let mut target = format!("/{}", url.target.strip_prefix('/').unwrap_or(&url.target));
    match &proxy {
        Some(proxy) if url.scheme == "https" => tunnel(&mut stream, proxy, url)?,
        Some(proxy) => {
            // A tunnel is asked for in plain text, as Python does: many hosts name a plain proxy `https://`.
            if proxy.scheme == "https" {
                stream = Box::new(request.tls.connect(proxy.host(), stream)?);
            }
            headers.0.extend(proxy_login(proxy));
            target = format!("http://{}{target}", url.authority);
        }
        None => {}
    }
    if url.scheme == "https" {
        stream = Box::new(request.tls.connect(url.host(), stream)?);
    }
    let (length, mut body): (_, Box<dyn Read>) = match &request.body {
        Some(Upload::Bytes(bytes)) => (bytes.len() as u64, Box::new(&bytes[..])),
        Some(Upload::File(path)) => (path.metadata()?.len(), Box::new(File::open(path)?)),
        None => (0, Box::new(io::empty())),
    };
    if request.body.is_some() || matches!(request.method.as_str(), "POST" | "PUT" | "PATCH") {
        headers.set("Content-Length", length.to_string());
    }
    headers.set_default("Host", &url.authority);
    headers.set_default("Accept-Encoding", "identity");
    headers.set("Connection", "close");
    stream.write_all(headers.after(&format!("{} {target}", request.method))?.as_bytes())?;
    // A server may refuse a large body, and answer without reading it.
    let sent = io::copy(&mut body, &mut stream).and_then(|_| stream.flush());
    let mut stream = BufReader::with_capacity(1 << 16, stream);
    let head = read_head(&mut stream).map_err(|error| sent.err().unwrap_or(error))?;
    let body = Body::new(stream, &head, &request.method);
    Ok((head, Box::new(body)))
}

fn check_reach(url: &Url) -> io::Result<()> {
    match url.scheme.as_str() {
        "ftp" => Err(lacking("the native client speaks no FTP")),
        "http" | "https" if !url.authority.is_ascii() || url.authority.contains('%') => {
            Err(lacking("the native client takes no international domain name, and no address with a zone"))
        }
        "http" | "https" => Ok(()),
        other => Err(io::Error::other(format!("unknown url type: {other}"))),
    }
}

fn connect(request: &Request, to: &Url) -> io::Result<Box<dyn Stream>> {
    let Some(path) = &request.unix_socket else {
        return Ok(Box::new(resolve::connect(to.host(), to.port().map_err(io::Error::other)?, request.timeout)?));
    };
    let stream = UnixStream::connect(path)?;
    stream.set_read_timeout(Some(request.timeout))?;
    stream.set_write_timeout(Some(request.timeout))?;
    Ok(Box::new(stream))
}

fn proxy_for(url: &Url) -> Option<Result<Url, String>> {
    let variable = |name: &str| std::env::var(name).or_else(|_| std::env::var(name.to_uppercase())).ok();
    let proxy = variable(&format!("{}_proxy", url.scheme)).filter(|proxy| !proxy.is_empty())?;
    let exempt = |entry: &str| {
        let entry = entry.trim().trim_start_matches('.').to_lowercase();
        let names = [url.host(), &url.authority].map(str::to_lowercase);
        entry == "*" || names.iter().any(|name| *name == entry || name.ends_with(&format!(".{entry}")))
    };
    let proxy = if proxy.contains("://") { proxy } else { format!("http://{proxy}") };
    (!variable("no_proxy").unwrap_or_default().split(',').any(exempt)).then(|| Url::parse(&proxy))
}

fn proxy_login(proxy: &Url) -> Option<(String, String)> {
    proxy.login.as_ref().map(|login| ("Proxy-Authorization".into(), auth::basic(login)))
}

fn tunnel(stream: &mut Box<dyn Stream>, proxy: &Url, to: &Url) -> io::Result<()> {
    let endpoint = to.endpoint().map_err(io::Error::other)?;
    let headers = Headers([("Host".into(), endpoint.clone())].into_iter().chain(proxy_login(proxy)).collect());
    stream.write_all(headers.after(&format!("CONNECT {endpoint}"))?.as_bytes())?;
    // The server says nothing before we do, so the buffer takes nothing of the tunnel's.
    match read_head(&mut BufReader::new(stream))? {
        Head { status: 200, .. } => Ok(()),
        Head { status, reason, .. } => Err(io::Error::other(format!("Tunnel connection failed: {status} {reason}"))),
    }
}
