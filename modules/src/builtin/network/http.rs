//! Requests as modules make them: from a task's arguments, saying what they wait for.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use fleetplay_http::{Request, Response, Tls, Url};
use fleetplay_pycompat::to_text;
use fleetplay_wire::Json;

use crate::module::{Args, Context, Failure, Param, ParamType, Result, home_of};

pub const PARAMS: &[Param] = &[
    Param::new("url", ParamType::Str).required(),
    Param::new("headers", ParamType::Dict),
    Param::new("force", ParamType::Bool).default("no"),
    Param::new("http_agent", ParamType::Str).default("ansible-httpget"),
    Param::new("url_password", ParamType::Str).aliases(&["password"]).secret(),
    Param::new("force_basic_auth", ParamType::Bool).default("no"),
    Param::new("use_netrc", ParamType::Bool).default("yes"),
    Param::new("use_proxy", ParamType::Bool).default("yes"),
    Param::new("validate_certs", ParamType::Bool).default("yes"),
    Param::new("client_cert", ParamType::Path),
    Param::new("client_key", ParamType::Path),
    Param::new("unredirected_headers", ParamType::Strings),
    Param::new("decompress", ParamType::Bool).default("yes"),
];

pub const LACKS: &[&str] = &["ciphers", "use_gssapi"];

/// A GET with those of the usual arguments that the module has.
pub fn request(url: &str, args: &Args) -> Request {
    let mut request = Request::get(url);
    let path = |name| args.given(name).map(PathBuf::from);
    if let Some(agent) = args.str("http_agent") {
        request.headers.set("User-Agent", agent);
    }
    for (name, value) in args.raw("headers").and_then(Json::as_object).into_iter().flatten() {
        request.headers.set(name, to_text(value));
    }
    let user = args.given("url_username");
    Request {
        home_of,
        timeout: Some(args.seconds("timeout")).filter(|timeout| !timeout.is_zero()).unwrap_or(request.timeout),
        unredirected: args.strings("unredirected_headers").into_iter().map(String::from).collect(),
        login: user.map(|user| (user.into(), args.text("url_password").into())),
        force_basic_auth: args.flag("force_basic_auth"),
        use_netrc: args.bool("use_netrc").unwrap_or(true),
        use_proxy: args.bool("use_proxy").unwrap_or(true),
        unix_socket: path("unix_socket"),
        decompress: args.bool("decompress").unwrap_or(true),
        tls: Tls {
            insecure: args.bool("validate_certs") == Some(false),
            ca_path: path("ca_path"),
            client_cert: path("client_cert"),
            client_key: path("client_key"),
        },
        ..request
    }
}

/// Asks for a fresh copy with `force`, and otherwise only for one that is newer than the file.
pub fn unless_current(request: &mut Request, file: &Path, force: bool) {
    let modified = file.metadata().ok().filter(|found| found.is_file()).and_then(|found| found.modified().ok());
    if force {
        request.headers.set_default("Cache-Control", "no-cache");
    } else if let Some(time) = modified.and_then(|time| jiff::Timestamp::try_from(time).ok()) {
        request.headers.set_default("If-Modified-Since", time.strftime("%a, %d %b %Y %H:%M:%S GMT").to_string());
    }
}

pub fn send(context: &Context, request: Request) -> Result<Response> {
    context.doing(format!("an answer from {}", shown(&Url::parse(&request.url).map_err(Failure::new)?)));
    request
        .send()
        .map_err(|error| Failure::new(error.message).if_missing(error.is_missing).for_python(error.is_for_python))
}

/// Streams the body, and tells how far it is.
pub fn save(context: &Context, response: &mut Response, to: &mut dyn Write) -> Result<()> {
    let url = shown(&response.url);
    let total = response.headers.get("content-length").map(|total| format!(" of {total}")).unwrap_or_default();
    let (mut buffer, mut done, mut told) = (vec![0; 1 << 16], 0, Instant::now());
    loop {
        context.go_on()?;
        let length = response.body.read(&mut buffer).map_err(Failure::during(format!("could not download {url}")))?;
        if length == 0 {
            context.doing("");
            return Ok(());
        }
        to.write_all(&buffer[..length]).map_err(Failure::during(format!("could not store {url}")))?;
        done += length;
        if done == length || told.elapsed() > Duration::from_secs(1) {
            context.doing(format!("the download of {url} ({done}{total} bytes)"));
            told = Instant::now();
        }
    }
}

/// The query may hold a token.
fn shown(url: &Url) -> String {
    format!("{}://{}{}", url.scheme, url.authority, url.path())
}

/// For a module that needs what a URL holds, and no more.
pub fn download(context: &Context, request: Request, to: &mut dyn Write) -> Result<()> {
    let doing = format!("Failure downloading {}", shown(&Url::parse(&request.url).map_err(Failure::new)?));
    let mut response = send(context, request).map_err(|failure| failure.after(&doing))?;
    if response.status != 200 {
        return Err(Failure::new(format!("{doing}, {}", response.message())).with("status_code", response.status));
    }
    save(context, &mut response, to)
}
