//! The body of a request, in each `body_format`.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use fleetplay_http::Headers;
use fleetplay_pycompat::{json, to_text};
use fleetplay_wire::{Json, Object};

use crate::builtin::files::paths::name_of;
use crate::module::{Args, Context, Failure, Result};

const MEDIA_TYPES: &[(&str, &str)] = &[
    ("txt", "text/plain"),
    ("html", "text/html"),
    ("csv", "text/csv"),
    ("xml", "text/xml"),
    ("json", "application/json"),
    ("pdf", "application/pdf"),
    ("zip", "application/zip"),
    ("tar", "application/x-tar"),
    ("png", "image/png"),
    ("jpg", "image/jpeg"),
];

pub fn encode(context: &Context, args: &Args, headers: &mut Headers) -> Result<Option<Vec<u8>>> {
    let body = match (args.text("body_format"), args.raw("body")) {
        ("form-multipart", Some(Json::Object(fields))) => return multipart(context, fields, headers).map(Some),
        ("form-multipart", _) => return Err(Failure::new("body must be a mapping when body_format is form-multipart")),
        ("json", body) => {
            headers.set_default("Content-Type", "application/json");
            body.map(|body| body.as_str().map_or_else(|| json::dumps(body), String::from))
        }
        ("form-urlencoded", Some(body)) if !body.is_string() => Some(form(body)?),
        (_, Some(Json::Array(_) | Json::Object(_))) => {
            return Err(Failure::new("body is a list or a mapping: set body_format to json or form-urlencoded"));
        }
        (_, body) => body.map(to_text),
    };
    Ok(body.map(String::into_bytes))
}

fn form(body: &Json) -> Result<String> {
    let pairs: Option<Vec<(String, &Json)>> = match body {
        Json::Object(fields) => Some(fields.iter().map(|(name, value)| (name.clone(), value)).collect()),
        Json::Array(pairs) => pairs.iter().map(|pair| Some((to_text(pair.get(0)?), pair.get(1)?))).collect(),
        _ => None,
    };
    let malformed = || Failure::new("failed to parse body as form_urlencoded: give a mapping or a list of pairs");
    let quote = |text: &str| {
        fleetplay_http::encode(text, |byte| byte.is_ascii_alphanumeric() || b"_.-~ ".contains(&byte)).replace(' ', "+")
    };
    let mut fields = Vec::new();
    for (name, value) in pairs.ok_or_else(malformed)? {
        let values =
            value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter(|value| !value.is_null());
        fields.extend(values.map(|value| format!("{}={}", quote(&name), quote(&to_text(value)))));
    }
    Ok(fields.join("&"))
}

fn multipart(context: &Context, fields: &Object, headers: &mut Headers) -> Result<Vec<u8>> {
    let boundary = hex::encode(fleetplay_http::random_bytes::<16>());
    headers.set("Content-Type", format!("multipart/form-data; boundary={boundary}"));
    let mut fields: Vec<_> = fields.iter().collect();
    fields.sort_by_key(|(name, _)| *name);
    let mut body = Vec::new();
    for (name, field) in fields {
        body.extend(format!("--{boundary}\r\n").bytes());
        body.extend(part(context, name, field)?);
        body.extend(b"\r\n");
    }
    body.extend(format!("--{boundary}--\r\n").bytes());
    Ok(body)
}

fn part(context: &Context, name: &str, field: &Json) -> Result<Vec<u8>> {
    let quoted = |text: &str| text.replace('"', "%22").replace(['\r', '\n'], " ");
    let file = field["filename"].as_str().map(Path::new);
    let extension = file.and_then(|file| file.extension()?.to_str());
    let guessed =
        MEDIA_TYPES.iter().find(|known| Some(known.0) == extension).map_or("application/octet-stream", |known| known.1);
    let media_type = field["mime_type"].as_str().unwrap_or(if field.is_object() { guessed } else { "text/plain" });
    let mut head =
        format!("Content-Type: {}\r\nContent-Disposition: form-data; name=\"{}\"", quoted(media_type), quoted(name));
    head.extend(file.map(|file| format!("; filename=\"{}\"", quoted(&name_of(file)))));
    let content = match (if field.is_object() { &field["content"] } else { field }, file) {
        (Json::Null, Some(file)) => {
            let mut content = Vec::new();
            match field["_attachment"].as_u64() {
                Some(index) => context.receive(index as usize, &mut content)?,
                None => content = std::fs::read(file).map_err(Failure::during(file.display()))?,
            }
            if field["multipart_encoding"] != "7or8bit" {
                head += "\r\nContent-Transfer-Encoding: base64";
                content =
                    content.chunks(57).flat_map(|line| (BASE64_STANDARD.encode(line) + "\r\n").into_bytes()).collect();
            }
            content
        }
        (Json::Null, None) => return Err(Failure::new(format!("the field {name} needs a filename or content"))),
        (content, _) => to_text(content).into_bytes(),
    };
    Ok([head.as_bytes(), b"\r\n\r\n", &content].concat())
}
