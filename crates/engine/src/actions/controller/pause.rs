//! `pause`.

use std::time::{Duration, Instant};

use fleetplay_context::neutralise;
use fleetplay_value::{Error, Value, map};

use fleetplay_wire::Limit;

use super::arguments::Arguments;
use crate::actions::{Call, NoResult, Outcome};

pub async fn run(call: &Call) -> Outcome {
    let args = Arguments::of(call)?;
    args.at_most_one_of(["minutes", "seconds"])?;
    let whole =
        |name: &str| args.converted(name, "a whole number", |value| value.to_float().map(|number| number as i64));
    let (minutes, seconds, echo) = (whole("minutes")?, whole("seconds")?, args.flag("echo", true)?);
    let prompt = args.get("prompt").map(Value::to_string);
    let now = || jiff::ZonedDateTime::now().strftime("%Y-%m-%d %H:%M:%S%.6f").to_string();
    let (start, started) = (now(), Instant::now());

    let mut answer = String::new();
    if let Some(seconds) = seconds.or(minutes.map(|minutes| minutes.saturating_mul(60))).map(|seconds| seconds.max(1)) {
        call.say(format!("Pausing for {seconds} seconds"));
        if let Some(prompt) = prompt {
            call.say(prompt);
        }
        call.wait(
            &format!("the end of its {seconds} seconds"),
            tokio::time::sleep(Duration::from_secs(seconds.unsigned_abs())),
        )
        .await?;
    } else if call.context().prompts.is_in_foreground() {
        let hidden = if echo { "" } else { " (output is hidden)" };
        let question = format!(
            "[{}]\n{}{hidden}:\n",
            call.who.task.name,
            prompt.as_deref().unwrap_or("Press enter to continue, Ctrl+C to interrupt")
        );
        let question = neutralise(&question).into_owned();
        answer = match call.wait("an answer at the terminal", call.context().ask(question, !echo)).await? {
            Err(_) if !call.context().prompts.is_in_foreground() => return Err(unanswered(call)),
            answer => answer?,
        };
        if !echo {
            call.context().secrets.remember(&answer);
        }
    } else if call.settings().detach {
        if call.task.keywords.has("register") {
            let error = Error::new("the run is detached, so `pause` cannot take an answer");
            return Err(error.with_hint("`fleetplay resume` in a terminal asks for it").into());
        }
        call.say(prompt.unwrap_or("Pausing".into()));
        if !call.wait("`fleetplay steer continue`", call.services.steering.consent()).await? {
            return Err(unanswered(call));
        }
    } else {
        call.context().warn(Error::new("there is no terminal to ask at, so `pause` goes on without an answer"));
    }

    let elapsed = started.elapsed().as_secs_f64();
    let (amount, unit) = if seconds.is_some() { (elapsed, "seconds") } else { (elapsed / 60.0, "minutes") };
    Ok(map! {
        "changed" => false, "rc" => 0, "start" => start, "stop" => now(), "delta" => elapsed as i64, "echo" => echo, "user_input" => answer,
        "stdout" => format!("Paused for {} {unit}", Value::from((amount * 100.0).round() / 100.0)), "stderr" => "",
    })
}

/// The terminal has hung up, or the operator has said `stop`. That is no verdict on the task, so a resume asks again.
fn unanswered(call: &Call) -> NoResult {
    call.context().stop();
    call.cut(Limit::Cancelled)
}
