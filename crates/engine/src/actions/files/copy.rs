//! Offers the source to the host, which asks only for what it lacks.

use std::path::Path;

use fleetplay_modules::builtin;
use fleetplay_modules::builtin::files::copy::{Content, Item, Offer, Source, top_name, walk};
use fleetplay_modules::builtin::files::paths::name_of;
use fleetplay_template::filters::strings::to_bytes;
use fleetplay_transport::Payload;
use fleetplay_value::{Error, Map, Result, Value};

use super::sources::{find_source, mode_of, payload};
use crate::actions::{Arguments, Call, Outcome};

pub async fn run(call: &Call) -> Outcome {
    let args = Arguments(&call.args);
    let stated = |name| args.get(name).filter(|value| value.as_str() != Some(""));
    let refuse = |why: &str| Err(Error::new(why).into());
    match (stated("src"), args.get("content"), stated("dest")) {
        (None, None, _) => refuse("src (or content) is required"),
        (_, _, None) => refuse("dest is required"),
        (Some(_), Some(_), _) => refuse("src and content are mutually exclusive"),
        (_, Some(content), Some(dest)) => {
            let is_data = matches!(content, Value::Map(_) | Value::List(_));
            let text = if is_data { fleetplay_pycompat::json::dumps(&content.to_json()) } else { content.to_string() };
            let mut rest = call.args.clone();
            rest.retain(|name, _| !matches!(name.as_str(), Some("content" | "remote_src")));
            let source =
                Source { content: Content::Attachment(0), label: dest.to_string(), mode: 0o600, secret: false };
            send_file(call, &rest, None, source, Payload::Bytes(to_bytes(&text).into())).await
        }
        _ if args.flag("remote_src", false)? => {
            call.module("ansible.builtin.copy", &noting_register(call, &call.args)).await
        }
        (Some(src), ..) => match find_source(call, src)? {
            folder if folder.is_dir() => send_tree(call, &folder, top_name(&src.to_string()).is_empty()).await,
            file => {
                let mut source = Source::of_file(&file, mode_of(&file)?);
                let payload = attach(call, &mut source, 0)?;
                send_file(call, &call.args, Some(name_of(&file)), source, payload).await
            }
        },
    }
}

/// `source` must stand for attachment 0.
pub async fn send_file(call: &Call, args: &Map, name: Option<String>, source: Source, payload: Payload) -> Outcome {
    send(call, args, &Offer::File { name, source }, vec![payload]).await
}

async fn send_tree(call: &Call, folder: &Path, only_content: bool) -> Outcome {
    let top = if only_content { String::new() } else { name_of(folder) };
    let follow = Arguments(&call.args).flag("local_follow", true)?;
    let mut entries = walk(folder, top.as_ref(), follow).map_err(|error| Error::new(format!("cannot copy {error}")))?;
    let mut payloads = Vec::new();
    for entry in &mut entries {
        if let Item::File(source) = &mut entry.item {
            payloads.push(attach(call, source, payloads.len())?);
        }
    }
    let mut args = call.args.clone();
    args.insert("src", if only_content { folder.join("") } else { folder.components().collect() }.as_path());
    send(call, &args, &Offer::Tree(entries), payloads).await
}

/// Turns a source that names a file here into one that names an attachment.
fn attach(call: &Call, source: &mut Source, index: usize) -> Result<Payload> {
    let Content::File(path) = std::mem::replace(&mut source.content, Content::Attachment(index)) else {
        return Err(Error::new(format!("{} is attached twice", source.label)));
    };
    let payload = payload(call, &path)?;
    source.secret = matches!(payload, Payload::Bytes(_)) && path.is_file();
    Ok(payload)
}

async fn send(call: &Call, args: &Map, offer: &Offer, payloads: Vec<Payload>) -> Outcome {
    let mut request = call.request(&builtin::files::copy::MODULE, &noting_register(call, args));
    let offer = serde_json::to_value(offer).map_err(|_| Error::new("a file to copy has a name that is not UTF-8"))?;
    request.job.args.insert("_offer".into(), offer);
    request.payloads = payloads;
    call.send(request).await
}

fn noting_register(call: &Call, args: &Map) -> Map {
    let mut args = args.clone();
    args.insert("_unregistered", !call.task.keywords.has("register"));
    args
}
