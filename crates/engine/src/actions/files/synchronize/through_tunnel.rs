//! rsync is a job on the controller. Its other half runs behind a tunnel, where a second job watches it.

use std::pin::pin;
use std::sync::OnceLock;
use std::time::Duration;

use fleetplay_context::Event;
use fleetplay_modules::builtin::files::synchronize::MODULE;
use fleetplay_modules::builtin::foreign::host_op;
use fleetplay_template::playbook_folder;
use fleetplay_transport::{JobHandle, Place, Progress, Target};
use fleetplay_value::{Map, Value, map};
use fleetplay_wire::{End, Fate, Limits, Steer};
use futures::future::{Either, join, select};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::actions::{Call, NoResult, Outcome};
use crate::result::fields::says;

/// How long the host's rsync may take to say why the transfer failed.
const LAST_WORDS: Duration = Duration::from_secs(2);
/// A quicker transfer is not watched. Also the time between two looks.
const LOOK: Duration = Duration::from_millis(500);

pub async fn run(call: &Call, target: &Target, mut args: Map) -> Outcome {
    let tunnel = call.wait("a connection", call.services.transport.tunnel(target)).await??;
    args.insert("_remote_shell", tunnel.remote_shell.iter().cloned().collect::<Value>());
    let place = Place::Local { folder: Some(playbook_folder(&call.scope)?) };
    let here = Target { place, becomes: None, shell: "/bin/sh".into(), timeout: target.timeout };
    let (pid, is_over, has_worked) = (tunnel.pid, CancellationToken::new(), Notify::new());
    let transfer = async {
        let _ends_the_watch = is_over.clone().drop_guard();
        let (rsync, serving) =
            (pin!(call.send_to(&here, call.request(&MODULE, &args))), pin!(tunnel.serve(&has_worked)));
        match select(rsync, serving).await {
            Either::Left((Ok(result), serving)) if says(&result, "failed") => {
                (Ok(result), timeout(LAST_WORDS, serving).await.unwrap_or_default())
            }
            Either::Left((outcome, _)) => (outcome, String::new()),
            Either::Right((said, rsync)) => (rsync.await, said),
        }
    };
    let ((mut outcome, said_on_host), watched) = join(transfer, watch(call, target, pid, &has_worked, &is_over)).await;
    match (&mut outcome, watched) {
        (Ok(result), _) if says(result, "failed") => {
            result.insert(
                "msg",
                format!("{said_on_host}{}", result.get("msg").map(Value::to_string).unwrap_or_default()),
            );
        }
        (Err(NoResult::CutShort(cut)), Some(End::CutShort { fate: Fate::Survived(left), .. })) => {
            cut.fate = Fate::Survived(left);
        }
        _ => {}
    }
    outcome
}

/// Names what the host's side is stuck on, has its work count as progress, and ends it when the transfer `is_over`.
async fn watch(
    call: &Call,
    target: &Target,
    pid: u32,
    has_worked: &Notify,
    is_over: &CancellationToken,
) -> Option<End> {
    is_over.run_until_cancelled(sleep(LOOK)).await?;
    let mut request = call.request(&host_op::MODULE, &map! { "watch" => pid });
    request.job.limits = Limits { notice: request.job.limits.notice, ..Limits::default() };
    request.traits = request.traits.only_reads();
    let job = OnceLock::<JobHandle>::new();
    let listen = |progress| match progress {
        Progress::Following(handle) => drop(job.set(handle)),
        Progress::Notice(evidence) => call.context().emit(Event::Notice { who: call.who.clone(), evidence }),
        _ => {}
    };
    let looking = async {
        loop {
            sleep(LOOK).await;
            let Some(job) = job.get() else { continue };
            let seen = job.steer(Steer::default()).await.ok().and_then(|sighting| sighting.evidence);
            if seen.is_some_and(|evidence| evidence.idle < LOOK) {
                has_worked.notify_one();
            }
        }
    };
    tokio::select! {
        end = call.services.transport.run(target, request, &listen, is_over) => end.ok(),
        never = looking => never,
    }
}
