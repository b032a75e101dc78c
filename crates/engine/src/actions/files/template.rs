use fleetplay_modules::builtin::files::copy::{Content, Source};
use fleetplay_modules::builtin::files::paths::name_of;
use fleetplay_modules::builtin::files::template::RENDERING;
use fleetplay_pycompat::encoding::Encoding;
use fleetplay_template::filters::strings::to_bytes;
use fleetplay_template::{FileOptions, find_file};
use fleetplay_transport::Payload;
use fleetplay_value::{Error, Result, Value, source};

use super::copy::send_file;
use super::sources::mode_of;
use crate::actions::{Arguments, Call, Outcome};

pub async fn run(call: &Call) -> Outcome {
    let args = Arguments(&call.args);
    if args.get("state").is_some() {
        return Err(Error::new("'state' cannot be specified on a template").into());
    }
    let (Some(src), Some(_)) = (args.get("src"), args.get("dest")) else {
        return Err(Error::new("src and dest are required").into());
    };
    let path = find_file(&call.scope, "templates", &src.to_string()).map_err(|error| error.at(src.origin()))?;
    let text = call.scope.render_file(&path, &options(&args)?)?;
    let name = args.get("output_encoding").filter(|name| name.is_truthy()).map_or("utf-8".into(), Value::to_string);
    let encoded = match Encoding::named(&name).map_err(Error::new)? {
        Encoding::Utf8 { marked: false } => Some(to_bytes(&text).into_owned()),
        other => other.encode(&text),
    };
    let encoded = encoded.ok_or_else(|| Error::new(format!("the rendered text cannot be written as {name}")))?;
    let mut rest = call.args.clone();
    rest.retain(|name, _| {
        name.as_str() != Some("remote_src") && RENDERING.iter().all(|param| name.as_str() != Some(param.name))
    });
    let source = Source {
        content: Content::Attachment(0),
        secret: source::is_vault(&path),
        ..Source::of_file(&path, mode_of(&path)?)
    };
    send_file(call, &rest, Some(name_of(&path)), source, Payload::Bytes(encoded.into())).await
}

fn options(args: &Arguments) -> Result<FileOptions> {
    let text = |name| args.get(name).map(Value::to_string);
    let newline = text("newline_sequence").map(|text| text.replace(r"\n", "\n").replace(r"\r", "\r"));
    if !matches!(newline.as_deref(), None | Some("\n" | "\r" | "\r\n")) {
        return Err(Error::new(r"newline_sequence needs to be one of: \n, \r or \r\n"));
    }
    Ok(FileOptions {
        may_be_data: false,
        block_start_string: text("block_start_string"),
        block_end_string: text("block_end_string"),
        variable_start_string: text("variable_start_string"),
        variable_end_string: text("variable_end_string"),
        comment_start_string: text("comment_start_string"),
        comment_end_string: text("comment_end_string"),
        trim_blocks: args.converted("trim_blocks", "a boolean", Value::to_bool)?,
        lstrip_blocks: args.converted("lstrip_blocks", "a boolean", Value::to_bool)?,
        newline_sequence: newline,
        given_name: text("src"),
        destination: text("dest"),
    })
}
