//! Jobs on a host where no agent can run. Each becomes a script for `sh`, on a channel of its own.

mod commands;
mod foreign;
mod script;
mod transcript;

use std::convert::Infallible;
use std::time::Duration;

use fleetplay_context::{TaskLimits, Wait, activity};
use fleetplay_modules::builtin::commands::{command, ping, raw, script as script_module, shell as shell_module};
use fleetplay_modules::builtin::foreign::{host_op, launch};
use fleetplay_modules::module::{Failure, Module, Outcome};
use fleetplay_wire::{End, Evidence, Fate, Limit, Limits};
use tokio::io::AsyncReadExt;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use crate::bootstrap::Starter;
use crate::link::{Cause, Payload, Progress, Request, Unreachable, Watch};
use crate::shell::Shell;
use script::Script;
use transcript::Transcript;

/// Longer than run.sh takes to end a tree.
const ENDING: Duration = Duration::from_secs(8);

/// A job as a script, and the way from what that said to the job's result.
struct Plan {
    script: Script,
    conclude: Box<dyn FnOnce(Ran) -> Result<Outcome, Failure> + Send>,
}

struct Ran {
    rc: i32,
    stdout: String,
    stderr: String,
    /// What the script found, in its own words.
    findings: Vec<String>,
}

impl Ran {
    fn found(&self, finding: &str) -> bool {
        self.findings.iter().any(|found| found == finding)
    }
}

/// `Cause::NoAgent` says that the module has no such form, and that nothing was sent.
pub async fn run(
    starter: &Starter,
    request: Request,
    watch: Watch<'_>,
    cancel: &CancellationToken,
) -> Result<End, Unreachable> {
    let (job, host) = (&request.job, starter.line.name());
    let is = |module: &Module| module.spec.is_named(&job.module);
    let plan = if job.background.is_some() {
        Err(Failure::new(format!("`async` with `poll: 0` needs the agent, which cannot run on {host}")))
    } else if is(&ping::MODULE) {
        commands::ping(job)
    } else if is(&raw::MODULE) {
        commands::raw(job)
    } else if is(&command::MODULE) || is(&shell_module::MODULE) {
        commands::command(job, is(&shell_module::MODULE))
    } else if is(&script_module::MODULE) {
        commands::script(&request)
    } else if is(&host_op::MODULE) {
        foreign::host_op(&request)
    } else if is(&launch::MODULE) {
        foreign::module(&request)
    } else {
        let message = format!("the native {} needs the agent, which cannot run on {host}", job.module.short());
        return Err(Unreachable::of(Cause::NoAgent, message));
    };
    let Plan { script, conclude } = match plan {
        Ok(plan) => plan,
        Err(failure) => return Ok(failure.into()),
    };
    let mut transcript = Transcript::new(&request, script.is_live);
    let text = script.text(&request.job, transcript.mark());
    let (began, limits) = (Instant::now(), &request.job.limits);
    let overdue = overdue(limits, cancel, watch);
    tokio::pin!(overdue);
    let mut opening = std::pin::pin!(starter.shell(&text));
    // The script may be on its way already, so it is stopped like any other.
    let (mut shell, passed) = tokio::select! {
        shell = &mut opening => (shell?, None),
        limit = &mut overdue => (timeout(ENDING, opening).await.map_err(|_| unconfirmed())??, Some(limit)),
    };
    let followed = tokio::select! {
        biased;
        limit = async { if let Some(limit) = passed { limit } else { overdue.await } } => Err(limit),
        followed = follow(&mut shell, &script.uploads, &mut transcript, watch) => Ok(followed),
    };
    let followed = match followed {
        Ok(followed) => followed,
        Err(limit) => {
            return stop(&mut shell, &mut transcript, watch).await.map(|()| cut_short(limit, began, transcript));
        }
    };
    let truncations = transcript.truncations();
    let result = match (followed, transcript.has_started(), transcript.rc()) {
        (Err(error), ..) => Err(Failure::new(format!("on the controller: {error}"))),
        (_, _, Some(rc)) => conclude(transcript.into_ran(rc)),
        (_, false, _) if shell.exit.is_some_and(|code| code != 255) => Err(Failure::new(transcript.complaint())),
        _ => return Err(unknown(&format!("the connection to {host} ended before the task did"))),
    };
    let mut end = result.map_or_else(End::from, End::from);
    for truncation in truncations {
        watch(Progress::Truncated(truncation));
        end.add_warnings([truncation.to_string()]);
    }
    Ok(end)
}

/// Until the script has ended, or its channel has.
async fn follow(
    shell: &mut Shell,
    uploads: &[Payload],
    transcript: &mut Transcript,
    watch: Watch<'_>,
) -> std::io::Result<()> {
    loop {
        transcript.take_in(shell, watch)?;
        match transcript.wanted.and_then(|index| uploads.get(index)) {
            Some(Payload::Bytes(bytes)) => _ = shell.send(bytes).await,
            Some(Payload::File(path) | Payload::Pinned(path, _)) => {
                let (mut file, mut piece) = (tokio::fs::File::open(path).await?, vec![0; 128 << 10]);
                while let length @ 1.. = file.read(&mut piece).await? {
                    shell.send(&piece[..length]).await;
                }
            }
            None if transcript.is_complete() || !shell.listen().await => return Ok(()),
            None => {}
        }
        transcript.wanted = None;
    }
}

async fn stop(shell: &mut Shell, transcript: &mut Transcript, watch: Watch<'_>) -> Result<(), Unreachable> {
    let stopped = async {
        let mut is_told = false;
        // A script that waits for a file ends with its input, and never starts its job.
        while transcript.take_in(shell, watch).is_ok() && transcript.wanted.is_none() && !transcript.has_stopped() {
            if transcript.has_started() && !std::mem::replace(&mut is_told, true) {
                shell.send(b"stop\n").await;
            } else if !shell.listen().await {
                break;
            }
        }
        transcript.has_stopped() || transcript.rc().is_some() || transcript.wanted.is_some()
    };
    timeout(ENDING, stopped).await.is_ok_and(|is_sure| is_sure).then_some(()).ok_or_else(unconfirmed)
}

fn unconfirmed() -> Unreachable {
    unknown("the host did not confirm that it has ended the task")
}

/// Nothing here sees a process's CPU or I/O, so silence is only mentioned, and never taken for a stall.
async fn overdue(limits: &Limits, cancel: &CancellationToken, watch: Watch<'_>) -> Limit {
    let limits = TaskLimits {
        timeout: limits.timeout,
        budget: limits.budget,
        extension: activity::extension().hereafter(),
        ..TaskLimits::only_notice(limits.notice)
    };
    let notice = |what: &str, elapsed| watch(Progress::Waiting { what: what.into(), elapsed });
    let mut wait = Wait::telling(cancel, "its command, on a host without an agent to say more", limits, notice);
    let Err(gave_up) = wait.on(std::future::pending::<Infallible>()).await;
    gave_up.limit
}

fn cut_short(limit: Limit, began: Instant, transcript: Transcript) -> End {
    let Ran { stdout, stderr, .. } = transcript.into_ran(0);
    let evidence = Evidence { elapsed: began.elapsed(), ..Evidence::default() };
    End::CutShort { limit, evidence, fate: Fate::Killed, stdout, stderr }
}

fn unknown(why: &str) -> Unreachable {
    Unreachable::of(Cause::OutcomeUnknown, format!("outcome unknown: {why}"))
        .with_hint("the task may have run, in whole or in part: look at the host before you repeat it")
}
