mod body;

use std::path::Path;
use std::time::Instant;

use fleetplay_http::{Redirects, Response, Upload};
use fleetplay_pycompat::encoding::Encoding;
use fleetplay_wire::{Json, Object};

use super::http;
use crate::builtin::files::atomic::{Options, Staged};
use crate::builtin::files::attributes::{self, describe, text};
use crate::builtin::files::scratch;
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.uri"],
    summary: "Makes an HTTP request from the host.",
    params: &[
        http::PARAMS,
        &[
            Param::new("method", ParamType::Str).default("GET"),
            Param::new("body", ParamType::Raw),
            Param::new("body_format", ParamType::Str).default("raw").choices(&[
                "form-urlencoded",
                "json",
                "raw",
                "form-multipart",
            ]),
            Param::new("src", ParamType::Path),
            Param::new("remote_src", ParamType::Bool).default("no"),
            Param::new("dest", ParamType::Path),
            Param::new("return_content", ParamType::Bool).default("no"),
            Param::new("status_code", ParamType::Strings).default("200"),
            Param::new("follow_redirects", ParamType::Str)
                .default("safe")
                .choices(&["all", "no", "none", "safe", "urllib2", "yes"]),
            Param::new("timeout", ParamType::Int).default("30"),
            Param::new("creates", ParamType::Path),
            Param::new("removes", ParamType::Path),
            Param::new("url_username", ParamType::Str).aliases(&["user"]),
            Param::new("unix_socket", ParamType::Path),
            Param::new("ca_path", ParamType::Path),
        ],
        attributes::PARAMS,
    ],
    lacks: http::LACKS,
    check_mode: false,
    traits: Traits::NONE,
};

/// Stands beside `json` if that may hold an integer beyond 64 bits, which only the controller can read exactly.
pub const JSON_TEXT: &str = "_json_text";

/// Result fields that no header may stand in for, since they steer the run or tell the outcome.
const OWN_FIELDS: &[&str] = &[
    "changed",
    "failed",
    "skipped",
    "unreachable",
    "rc",
    "warnings",
    "deprecations",
    "diff",
    "results",
    "json",
    "content",
    "add_host",
    "add_group",
    "exception",
    JSON_TEXT,
];

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    args.at_most_one_of(&["body", "src"])?;
    let wanted = args
        .strings("status_code")
        .iter()
        .map(|code| code.trim().parse())
        .collect::<std::result::Result<Vec<i32>, _>>();
    let wanted = wanted.map_err(|_| Failure::new("status_code must be a list of numbers"))?;
    for (name, skips_if, why) in [("creates", true, "exists"), ("removes", false, "does not exist")] {
        if let Some(path) = args.str(name).filter(|path| Path::new(path).exists() == skips_if) {
            return Ok(Outcome::unchanged().with("stdout", format!("skipped, since '{path}' {why}")));
        }
    }
    let (started, mut request) = (Instant::now(), http::request(args.text("url"), args));
    request.method = args.text("method").to_uppercase();
    if request.method.is_empty() || !request.method.chars().all(|c| c.is_ascii_uppercase()) {
        return Err(Failure::new("Parameter 'method' needs to be a single word in uppercase, like GET or POST."));
    }
    request.redirects = Redirects::named(args.text("follow_redirects"));
    http::unless_current(&mut request, args.path("dest"), args.flag("force"));
    let received =
        if context.attachment(0).is_some() && args.has("src") { Some(scratch::received(context)?) } else { None };
    request.body = match received.as_deref().or(args.str("src").map(Path::new)) {
        Some(path) if !path.is_file() => {
            return Err(Failure::new(format!("Unable to open source file {}", path.display())));
        }
        Some(path) => Some(Upload::File(path.into())),
        None => body::encode(context, args, &mut request.headers)?.map(Upload::Bytes),
    };
    if request.body.is_some() {
        request.headers.set_default("Content-Type", "application/x-www-form-urlencoded");
    }
    let (mut is_for_python, mut is_missing) = (false, false);
    let (outcome, status, message) = match http::send(context, request) {
        Ok(mut response) => {
            let status = i32::from(response.status);
            (read(context, args, &mut response, wanted.contains(&status))?, status, response.message())
        }
        Err(failure) => {
            (is_for_python, is_missing) = (failure.is_for_python(), failure.is_missing());
            let outcome =
                Outcome::unchanged().with("redirected", false).with("url", fleetplay_http::masked(args.text("url")));
            (outcome.with_some("content", args.flag("return_content").then_some("")), -1, failure.message().into())
        }
    };
    let outcome = outcome.with("status", status).with("elapsed", started.elapsed().as_secs());
    if wanted.contains(&status) && !is_for_python {
        return Ok(outcome.with("msg", message));
    }
    let failure = outcome.fail(format!("Status code was {status} and not {wanted:?}: {message}"));
    Err(failure.if_missing(is_missing || status == 404).for_python(is_for_python))
}

fn read(context: &Context, args: &Args, response: &mut Response, is_wanted: bool) -> Result<Outcome> {
    let mut outcome = header_fields(response);
    let content_type = response.headers.get("content-type").unwrap_or_default().to_lowercase();
    let subtype = content_type.split([';', ',']).next().unwrap_or_default().rsplit(['/', '+']).next();
    let may_be_json = matches!(subtype.map(str::trim), Some("json" | "javascript"));
    let is_read = may_be_json || args.flag("return_content");
    let mut content = Vec::new();
    if is_read {
        http::save(context, response, &mut content)?;
    }
    if let Some(dest) = args.str("dest").map(Path::new)
        && is_wanted
    {
        let dest = if dest.is_dir() { dest.join(response.file_name()) } else { dest.into() };
        let options = Options::from_args(args)?;
        if response.status == 304 {
            outcome.set("changed", options.attributes.apply(context, &dest)?);
        } else {
            let mut staged = Staged::new(&dest, &options)?;
            if is_read {
                response.body = Box::new(std::io::Cursor::new(content.clone()));
            }
            http::save(context, response, &mut staged.file)?;
            staged.commit(context)?;
            outcome.set("changed", true);
        }
        outcome = describe(outcome.with("path", text(&dest)), &dest);
    }
    let encoding = fleetplay_http::parameter(&content_type, "charset").and_then(|name| Encoding::named(name).ok());
    let content = encoding
        .and_then(|encoding| encoding.decode(&content))
        .unwrap_or_else(|| String::from_utf8_lossy(&content).into());
    let json = may_be_json.then(|| serde_json::from_str::<Json>(&content).ok()).flatten();
    let has_long_number = || content.split(|c: char| !c.is_ascii_digit()).any(|digits| digits.len() > 18);
    let outcome = outcome.with_some(JSON_TEXT, (json.is_some() && has_long_number()).then_some(content.as_str()));
    Ok(outcome.with_some("json", json).with_some("content", args.flag("return_content").then_some(content)))
}

fn header_fields(response: &Response) -> Outcome {
    let mut outcome = Outcome::unchanged();
    for (name, _) in &response.headers.0 {
        let field = name.to_lowercase().replace('-', "_");
        if !OWN_FIELDS.contains(&field.as_str()) && !field.trim_start_matches('_').starts_with("ansible_") {
            outcome.set(&field, response.headers.all(name).collect::<Vec<_>>().join(", "));
        }
    }
    let location = response.headers.get("location").and_then(|location| response.url.join(location).ok());
    if response.status < 300 {
        let cookies: Object =
            response.cookies.iter().map(|(name, value)| (name.clone(), value.as_str().into())).collect();
        outcome =
            outcome.with("cookies", cookies).with("cookies_string", fleetplay_http::cookie_text(&response.cookies));
    }
    let outcome = outcome.with("redirected", response.redirected).with("url", response.url.to_string());
    outcome.with_some("location", location.map(|location| location.to_string()))
}
