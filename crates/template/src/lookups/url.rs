//! What a web server answers.

use std::io::Read;
use std::path::PathBuf;
use std::time::Duration;

use fleetplay_context::activity;
use fleetplay_http::{Redirects, Request, Tls};
use fleetplay_value::{Error, Result, Value};

use super::options::{Options, text_of};
use crate::filters::{limits, strings};
use crate::jinja::{PluginKind, Scope};

/// The options that can also be set for a whole run, each with the end of its variable's name.
const SETTABLE: &[(&str, &str)] = &[
    ("ca_path", "ca_path"),
    ("ciphers", "ciphers"),
    ("follow_redirects", "follow_redirects"),
    ("force", "force"),
    ("force_basic_auth", "force_basic_auth"),
    ("http_agent", "agent"),
    ("timeout", "timeout"),
    ("unix_socket", "unix_socket"),
    ("unredirected_headers", "unredir_headers"),
    ("use_gssapi", "use_gssapi"),
    ("use_netrc", "use_netrc"),
];

pub fn run(terms: &[Value], options: &Options, scope: &Scope) -> Result<Vec<Value>> {
    let options = completed(options, scope)?;
    if options.get("ciphers").is_some() || options.flag("use_gssapi", false) {
        let found = scope.call_plugin(PluginKind::Lookup, "ansible.builtin.url", terms, options.all())?;
        return found
            .map(|found| found.as_items().to_vec())
            .ok_or_else(|| Error::new("`ciphers` and `use_gssapi` need ansible-core to be installed"));
    }
    activity::begin_effect()?;
    scope.context().secrets.remember(&options.text_or("password", ""));
    let mut found = Vec::new();
    for term in terms {
        let request = request(text_of(term)?, &options)?;
        let place = without_secrets(&request.url);
        let body = scope
            .wait(format!("an answer from {place}"))?
            .on_thread(move || fetch(request).map_err(|error| error.during(place)))?;
        match options.flag("split_lines", true) {
            true => found.extend(body.replace("\r\n", "\n").split_terminator(['\n', '\r']).map(Value::from)),
            false => found.push(body.into()),
        }
    }
    Ok(found)
}

fn completed(options: &Options, scope: &Scope) -> Result<Options> {
    let mut all = options.all().clone();
    for (option, suffix) in SETTABLE.iter().filter(|(option, _)| options.get(option).is_none()) {
        let configured = || scope.context().config().lookup(&format!("LOOKUP_URL_{}", suffix.to_uppercase()));
        let value = scope.get(&format!("ansible_lookup_url_{suffix}"))?.or_else(configured).filter(|x| !x.is_null());
        all.extend(value.map(|value| (*option, value)));
    }
    Ok(all.into())
}

fn request(url: &str, options: &Options) -> Result<Request> {
    let mut request = Request::get(url);
    if let Some(agent) = options.text("http_agent") {
        request.headers.set("User-Agent", agent);
    }
    if options.flag("force", false) {
        request.headers.set("Cache-Control", "no-cache".to_owned());
    }
    if let Some(headers) = options.get("headers") {
        for (name, value) in headers.as_map().ok_or_else(|| Error::new("`headers` must be a dictionary"))? {
            request.headers.set(&name.to_string(), value.to_string());
        }
    }
    if let Some(timeout) = options.get("timeout") {
        let seconds = timeout.to_float().filter(|seconds| *seconds > 0.0);
        let timeout = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        request.timeout = timeout.ok_or_else(|| Error::new("`timeout` must be a number of seconds above 0"))?;
    }
    let password = options.text_or("password", "");

    let unredirected =
        options.get("unredirected_headers").map_or(&[][..], Value::as_items).iter().map(Value::to_string);
    Ok(Request {
        redirects: Redirects::named(&options.text_or("follow_redirects", "urllib2")),
        unredirected: unredirected
            .flat_map(|x| x.split(',').map(|x| x.trim().to_owned()).collect::<Vec<_>>())
            .collect(),
        login: options.text("username").map(|user| (user, password)),
        force_basic_auth: options.flag("force_basic_auth", false),
        use_netrc: options.flag("use_netrc", true),
        use_proxy: options.flag("use_proxy", true),
        unix_socket: options.text("unix_socket").map(PathBuf::from),
        tls: Tls {
            insecure: !options.flag("validate_certs", true),
            ca_path: options.text("ca_path").map(PathBuf::from),
            ..Tls::default()
        },
        ..request
    })
}

fn fetch(request: Request) -> Result<String> {
    let response = request.send().map_err(|error| Error::new(error.message))?;
    if response.status >= 300 {
        return Err(Error::new(response.message()));
    }
    let mut body = Vec::new();
    let mut source = response.body.take(limits::MOST_BYTES as u64 + 1);
    source.read_to_end(&mut body).map_err(|error| Error::new(format!("the answer broke off: {error}")))?;
    limits::bytes(body.len())?;
    Ok(strings::from_bytes(&body))
}

/// A URL may carry a login, or a token in its query.
fn without_secrets(url: &str) -> String {
    let url = url.split(['?', '#']).next().unwrap_or_default();
    let (scheme, rest) = url.split_at(url.find("://").map_or(0, |at| at + 3));
    let login = rest.split('/').next().and_then(|place| place.rfind('@')).map_or(0, |at| at + 1);
    format!("{scheme}{}", &rest[login..])
}
