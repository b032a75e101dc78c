use fleetplay_http::masked;
use fleetplay_modules::builtin::files::unarchive::MODULE;
use fleetplay_transport::Payload;
use fleetplay_value::Error;

use super::sources::{find_source, payload};
use crate::actions::{Arguments, Call, Outcome};

pub async fn run(call: &Call) -> Outcome {
    let args = Arguments(&call.args);
    args.at_most_one_of(["copy", "remote_src"])?;
    let (Some(src), Some(_)) = (args.get("src"), args.get("dest")) else {
        return Err(Error::new("src (or content) and dest are required").into());
    };
    if args.flag("remote_src", !args.flag("copy", true)?)? {
        return call.module(MODULE.spec.names[0], &call.args).await;
    }
    if src.to_string().contains("://") {
        let shown = masked(&src.to_string());
        return Err(Error::new(format!(
            "Unsupported option, an URI src ({shown}) is only supported when remote_src is True"
        ))
        .into());
    }
    let mut request = call.request(&MODULE, &call.args);
    match find_source(call, src).and_then(|path| payload(call, &path)) {
        Ok(archive) => {
            let is_vault = matches!(archive, Payload::Bytes(_));
            request.job.args.insert("_secret".into(), (is_vault || call.no_log).into());
            request.payloads.push(archive);
        }
        // Only the host knows whether the archive is needed at all.
        Err(error) if args.get("creates").is_some() => {
            drop(request.job.args.insert("_missing".into(), error.message().into()))
        }
        Err(error) => return Err(error.into()),
    }
    call.send(request).await
}
