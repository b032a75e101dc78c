//! Finds the script and attaches it. The host decides whether it runs, so that all takes one round trip.

use fleetplay_modules::builtin;
use fleetplay_pycompat::shlex::split_words;
use fleetplay_template::find_file;

use crate::actions::Call;
use crate::actions::call::NoResult;
use crate::actions::files::payload;
use crate::result::{Answer, fields};

pub async fn run(call: &Call) -> Result<Answer, NoResult> {
    let line = ["_raw_params", "cmd"].iter().find_map(|name| call.args.get(name).filter(|line| !line.is_null()));
    let source = line.and_then(|line| split_words(&line.to_string()).ok()?.into_iter().next());
    let mut request = call.request(&builtin::commands::script::MODULE, &call.args);
    match source.map(|source| find_file(&call.scope, "files", &source).and_then(|path| payload(call, &path))) {
        Some(Ok(script)) => request.payloads.push(script),
        Some(Err(error)) => drop(request.job.args.insert("_missing".into(), error.message().into())),
        None => {}
    }
    let mut answer = Answer::from(call.send(request).await?);
    // Ansible skips a script before it adds this.
    if fields::says(&answer.fields, "skipped") {
        answer.fields.remove("failed");
    }
    Ok(answer)
}
