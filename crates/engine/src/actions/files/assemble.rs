use fleetplay_modules::builtin::files::copy::{Content, Source};
use fleetplay_modules::builtin::files::paths::name_of;
use fleetplay_modules::builtin::files::{fragments, join_fragments};
use fleetplay_transport::Payload;
use fleetplay_value::{Error, Result, Value, source};

use super::copy::send_file;
use super::sources::{find_source, payload};
use crate::actions::{Arguments, Call, Outcome};

pub async fn run(call: &Call) -> Outcome {
    let args = Arguments(&call.args);
    let (Some(src), Some(_)) = (args.get("src"), args.get("dest")) else {
        return Err(Error::new("src and dest are required").into());
    };
    if args.flag("remote_src", true)? {
        return call.module("ansible.builtin.assemble", &call.args).await;
    }
    let (folder, text) = (find_source(call, src)?, |name| args.get(name).map(Value::to_string));
    let files =
        fragments(&folder, text("regexp").as_deref(), args.flag("ignore_hidden", false)?).map_err(Error::new)?;
    let contents = files.iter().map(|file| match payload(call, file)? {
        Payload::Bytes(plain) => Ok(plain.to_vec()),
        Payload::File(path) | Payload::Pinned(path, _) => call.context().read_stored(&path),
    });
    let (contents, mut joined) = (contents.collect::<Result<Vec<_>>>()?, Vec::new());
    join_fragments(
        contents.iter().map(|content| Ok(&content[..])),
        &text("delimiter").unwrap_or_default(),
        &mut joined,
    )
    .map_err(|error| source::unreadable(&folder, &error))?;
    let mut rest = call.args.clone();
    rest.retain(|name, _| !matches!(name.as_str(), Some("remote_src" | "regexp" | "delimiter" | "ignore_hidden")));
    let secret = files.iter().any(|file| source::is_vault(file));
    let source = Source { content: Content::Attachment(0), secret, ..Source::of_file(&folder, 0o600) };
    let mut result = send_file(call, &rest, Some(name_of(&folder)), source, Payload::Bytes(joined.into())).await?;
    // Where `copy` gives a list of diffs, `assemble` gives one.
    if let Some(diff) = result.get("diff").and_then(|diffs| diffs.as_list()?.first().cloned()) {
        result.insert("diff", diff);
    }
    Ok(result)
}
