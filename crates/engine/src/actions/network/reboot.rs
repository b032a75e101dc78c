//! Only a changed boot id proves a reboot: a host that answers may not have gone down yet.

use std::time::{Duration, Instant};

use fleetplay_modules::builtin;
use fleetplay_modules::builtin::network::reboot::MODULE;
use fleetplay_modules::module::Args;
use fleetplay_value::{Map, Value, map};

use super::probe::{Probe, checked, failure};
use crate::actions::{Call, Outcome};

use fleetplay_pycompat::shlex::join_words;

const PAUSE: Duration = Duration::from_secs(1);

pub async fn run(call: &Call) -> Outcome {
    let args = checked(&MODULE, call)?;
    let failed = |rebooted: bool, why: String| map! { "changed" => false, "failed" => true, "elapsed" => 0, "rebooted" => rebooted, "msg" => why };
    if call.target()?.is_this_machine() {
        return Ok(failed(false, "Running reboot with local connection would reboot the control node.".into()));
    }
    if call.check_mode {
        return Ok(map! { "changed" => true, "elapsed" => 0, "rebooted" => true });
    }
    let boot_id = shell(call, args.text("boot_time_command"));
    let old = call.send(call.request(boot_id.module, &boot_id.args)).await?;
    if let Some(why) = failure(&old) {
        return Ok(failed(false, format!("failed to get host boot time info: {why}")));
    }
    let (started, limit) = (Instant::now(), args.seconds("reboot_timeout"));
    let time_allowed =
        if args.has("connect_timeout") { args.seconds("connect_timeout") } else { Duration::from_secs(10) };
    // The host may go down before it answers, or the command may be killed with everything else.
    let order = shell(call, &reboot_command(&args));
    if let Ok(result) = call.wait("the reboot command", order.once(time_allowed)).await??
        && let Some(why) = failure(&result)
        && result.get("rc").and_then(Value::to_int).is_none_or(|rc| rc > 0 && !matches!(rc, 129 | 137 | 143))
    {
        return Ok(failed(false, format!("Reboot command failed. Error was: '{why}'")));
    }
    call.wait("the stated delay", tokio::time::sleep(args.seconds("post_reboot_delay"))).await?;

    let is_new = |result: &Map| match result.get("stdout") {
        id if id == old.get("stdout") => Some("the host answers, but has not rebooted"),
        id if !id.is_some_and(Value::is_truthy) => Some("boot_time_command printed nothing"),
        _ => None,
    };
    let booted =
        call.wait("the host to come back with a new boot", boot_id.until(limit, time_allowed, PAUSE, is_new)).await??;
    let mut proof = booted.map_err(|why| ("last boot time check", why));
    if proof.is_ok() {
        let test = shell(call, args.text("test_command"));
        let ready =
            call.wait("the test command to succeed", test.until(limit, time_allowed, PAUSE, |_| None)).await??;
        proof = ready.map_err(|why| ("post-reboot test command", why));
    }
    let mut result = match proof {
        Ok(()) => map! { "changed" => true, "rebooted" => true },
        Err((what, why)) => failed(true, format!("Timed out waiting for {what} (timeout={}): {why}", limit.as_secs())),
    };
    result.insert("elapsed", started.elapsed().as_secs());
    Ok(result)
}

fn shell<'a>(call: &'a Call, script: &str) -> Probe<'a> {
    Probe {
        call,
        module: &builtin::commands::command::MODULE,
        args: map! { "argv" => Value::from_iter(["/bin/sh", "-c", script]) },
    }
}

/// A script that finds the program in `search_paths`, and runs it.
fn reboot_command(args: &Args) -> String {
    let minutes = args.seconds("pre_reboot_delay").as_secs() / 60;
    let usual = format!("-r {minutes} {}", join_words([args.text("msg")]));
    let candidates = match args.str("reboot_command").map(str::trim) {
        Some(absolute) if absolute.starts_with('/') => return absolute.into(),
        Some(command) => vec![command.split_once(' ').unwrap_or((command, ""))],
        // BusyBox has no `shutdown`.
        None => vec![("shutdown", usual.as_str()), ("reboot", "")],
    };
    let folders = join_words(args.strings("search_paths"));
    let attempt = |(program, rest): &(&str, &str)| {
        let path = format!("\"$folder\"/{}", join_words([program]));
        format!("for folder in {folders}; do if [ -x {path} ]; then\n{path} {rest}\nexit; fi; done\n")
    };
    let complaint = join_words([format!("Unable to find command \"{}\" in search paths: {folders}", candidates[0].0)]);
    format!("{}echo {complaint} >&2; exit 127", candidates.iter().map(attempt).collect::<String>())
}
