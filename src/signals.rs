//! Ctrl-C and TERM. The first asks the run to stop; the second leaves at once.

use std::time::Duration;

use fleetplay_context::{Event, INTERRUPTED, RunContext};
use fleetplay_value::Error;
use nix::libc;
use tokio::signal::unix::{SignalKind, signal};

const ECHO: Duration = Duration::from_millis(30);

/// Listens on a thread of its own, so that a signal is heard however busy the run is.
/// `first_word` is emitted at the first.
pub fn listen(context: &RunContext, first_word: Option<Event>) {
    if let Err(error) = start(context.clone(), first_word) {
        context.warn(Error::new(format!("an interrupt will end the run without a recap: {error}")));
    }
}

fn start(context: RunContext, first_word: Option<Event>) -> std::io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (mut interrupt, mut terminate) = {
        let _inside = runtime.enter();
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    let mut next = async move || tokio::select! { _ = interrupt.recv() => (), _ = terminate.recv() => () };
    std::thread::Builder::new().name("signals".into()).spawn(move || {
        runtime.block_on(next());
        // `timeout` and its like signal the process and then its group, which is one request and not two.
        let echoes = async {
            loop {
                next().await;
            }
        };
        let _ = runtime.block_on(async { tokio::time::timeout(ECHO, echoes).await });
        if let Some(event) = first_word {
            context.emit(event);
        }
        context.cancel.cancel();
        runtime.block_on(next());
        fleetplay_report::abandon_status();
        std::process::exit(INTERRUPTED.into());
    })?;
    Ok(())
}

/// As under `nohup`, whose user wants the run to go on.
#[allow(unsafe_code)]
pub fn ignores_hang_up() -> bool {
    // SAFETY: a `sigaction` of zeros is valid, and without a new action the call only writes the old one to it.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &raw mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
