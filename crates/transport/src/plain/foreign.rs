//! Other people's modules, and the errands of their action plugins.

use std::io::Read;

use fleetplay_modules::builtin::foreign::{DISCOVERED, Interpreter, Order, Style, answer};
use fleetplay_modules::module::{Failure, Outcome, Output, Result};
use serde_json::json;
use sha1::{Digest, Sha1};

use super::script::{Script, feeding};
use super::{Plan, Ran};
use crate::link::{Payload, Request};
use crate::shell::{quote, quote_all};

pub fn host_op(request: &Request) -> Result<Plan> {
    let subject = |name| request.job.args.get(name).and_then(|subject| subject.as_str()).map(quote);
    let mut script = Script { job: ":".into(), ..Script::default() };
    match (subject("put"), subject("fetch"), request.payloads.first()) {
        (Some(path), _, Some(file)) => {
            let upload = script.offer(file.clone())?;
            script.prepare.push(format!("fp_save {upload} {path}"));
        }
        (_, Some(path), _) => script.job = format!("exec cat <{path}"),
        (.., input) => {
            let input = if let Some(Payload::Bytes(input)) = input { feeding(input) } else { String::new() };
            script = Script::live(format!("{input}exec /bin/sh -c {}", subject("run").unwrap_or_default()));
        }
    }
    let is_command = script.is_live;
    script.is_live &= request.job.args.get("quiet") != Some(&json!(true));
    let conclude = move |Ran { rc, stdout, stderr, .. }| match (is_command, rc) {
        (true, _) => Ok(Outcome::unchanged().with("rc", rc).with("stdout", stdout).with("stderr", stderr)),
        (false, 0) => Ok(Outcome::unchanged()),
        (false, _) => Err(Failure::new(stderr)),
    };
    Ok(Plan { script, conclude: Box::new(conclude) })
}

pub fn module(request: &Request) -> Result<Plan> {
    let order = serde_json::from_value::<Order>(request.job.args.get("order").cloned().unwrap_or_default());
    let order = order.map_err(Failure::during("reading the order"))?;
    let bundles = request.payloads.iter().filter_map(|payload| match payload {
        Payload::Bytes(bytes) => Some(bytes),
        _ => None,
    });
    let bundles: Vec<_> = bundles.collect();
    let own = bundles.first().ok_or_else(|| Failure::new("the job came without a module"))?;
    let mut script = Script::default();
    let interpreter = find_interpreter(&order.interpreter, &mut script);
    let start = format!("exec {interpreter} {}", quote_all(&order.interpreter_args));
    let in_store = |bundle: &[u8]| format!("\"$fp_store\"/{}", hex::encode(Sha1::digest(bundle)));
    script.job = match &order.style {
        Style::Python(name) => {
            script.prepare.push("fp_find_store".into());
            script.prepare.push(format!("fp_unpack={}", quote(include_str!("unpack.py"))));
            for &bundle in &bundles {
                let (folder, upload) = (in_store(bundle), script.offer(Payload::Bytes(bundle.clone()))?);
                let add = format!("fp_receive {upload} | {interpreter} -Es -c \"$fp_unpack\" {folder}");
                script.prepare.push(format!("if [ -d {folder} ]; then touch {folder}; else {add}; fi"));
            }
            let input = feeding(order.input.as_bytes());
            format!("{input}{start} {}/{} {}", in_store(own), quote(&order.file), quote(name))
        }
        Style::ArgumentFile => {
            let program = script.place(&order.file, only_file(own)?)?;
            format!("{}{start} {program} /dev/stdin", feeding(order.input.as_bytes()))
        }
        Style::Inlined => format!("{}{start} /dev/stdin", feeding(order.input.as_bytes())),
        Style::StoreOnly => ":".into(),
    };
    let conclude = move |ran: Ran| {
        let found = ran.findings.iter().find_map(|finding| finding.strip_prefix("interpreter ")).map(String::from);
        let mut result = match order.style {
            Style::StoreOnly => return Ok(Outcome::unchanged()),
            _ => answer::read(&Output { rc: ran.rc, stdout: ran.stdout, stderr: ran.stderr, ..Output::default() }),
        };
        if let Interpreter::Discover { report: true, .. } = order.interpreter
            && let Some(facts) = result.entry("ansible_facts").or_insert(json!({})).as_object_mut()
        {
            facts.insert(DISCOVERED.into(), found.into());
        }
        Ok(result.into_iter().fold(Outcome::unchanged(), |outcome, (field, value)| outcome.with(&field, value)))
    };
    Ok(Plan { script, conclude: Box::new(conclude) })
}

/// Gives the words that start it.
fn find_interpreter(wanted: &Interpreter, script: &mut Script) -> String {
    let (candidates, arguments) = match wanted {
        Interpreter::None => return String::new(),
        Interpreter::Stated(words) => words.split_at(words.len().min(1)),
        Interpreter::Discover { candidates, .. } => (&candidates[..], &[][..]),
    };
    let lacking =
        format!("with no agent there, it needs an interpreter, and the host has none of {}", candidates.join(", "));
    script.prepare.push(format!(
        "for fp_name in {}; do fp_interpreter=$(command -v \"$fp_name\") && break; done || {{ echo {}; false; }}",
        quote_all(candidates),
        quote(&lacking),
    ));
    script.prepare.push(r#"fp_say "interpreter $fp_interpreter""#.into());
    format!("\"$fp_interpreter\" {}", quote_all(arguments))
}

/// The content of a bundle that has one file.
fn only_file(bundle: &[u8]) -> Result<Vec<u8>> {
    let mut unpacked = Vec::new();
    flate2::read::GzDecoder::new(bundle).read_to_end(&mut unpacked).map_err(Failure::during("reading the module"))?;
    Ok(unpacked.splitn(2, |byte| *byte == 0).nth(1).unwrap_or_default().into())
}
