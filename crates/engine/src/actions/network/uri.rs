//! Attaches the files that a request is to upload.

use fleetplay_modules::builtin::network::uri::{JSON_TEXT, MODULE};
use fleetplay_template::filters::json;
use fleetplay_value::{Map, Value, map};
use serde_json::Value as Json;

use crate::actions::files::{find_source, payload};
use crate::actions::{Arguments, Call, Outcome};

pub async fn run(call: &Call) -> Outcome {
    let mut result = ask(call).await?;
    if let Some(Ok(exact)) = result.remove(JSON_TEXT).map(|text| json::parse(&text.to_string(), true)) {
        result.insert("json", exact);
    }
    Ok(result)
}

async fn ask(call: &Call) -> Outcome {
    let args = Arguments(&call.args);
    if call.check_mode {
        return Ok(
            map! { "changed" => false, "skipped" => true, "msg" => "This action (uri) does not support check mode." },
        );
    }
    let is_multipart = args.get("body_format").and_then(Value::as_str) == Some("form-multipart");
    if args.flag("remote_src", false)? || args.get("src").is_none() && !is_multipart {
        return call.module(MODULE.spec.names[0], &call.args).await;
    }
    let mut request = call.request(&MODULE, &call.args);
    if let Some(src) = args.get("src") {
        request.payloads.push(payload(call, &find_source(call, src)?)?);
    } else if let Some(Json::Object(fields)) = request.job.args.get_mut("body") {
        for field in fields.values_mut().filter(|field| field["content"].is_null()) {
            let Some(name) = field["filename"].as_str().map(Value::from) else { continue };
            field["_attachment"] = request.payloads.len().into();
            request.payloads.push(payload(call, &find_source(call, &name)?)?);
        }
    }
    call.send(request).await
}

pub fn only_reads(args: &Map) -> bool {
    args.get("method").is_none_or(|method| method.to_string().eq_ignore_ascii_case("get")) && !args.contains("dest")
}
