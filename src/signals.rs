//! Ctrl-C and TERM. The first asks the run to stop; the second leaves at once.

use std::time::Duration;

use fleetplay_context::{Event, INTERRUPTED, RunContext};
use fleetplay_value::Error;
use tokio::signal::unix::{SignalKind, signal};

const ECHO: Duration = Duration::from_millis(30);

/// Listens on a thread of its own, so that a signal is heard however busy the run is.
pub fn listen(context: &RunContext) {
    if let Err(error) = start(context.clone()) {
        context.warn(Error::new(format!("an interrupt will end the run without a recap: {error}")));
    }
}

fn start(context: RunContext) -> std::io::Result<()> {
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
        context.emit(Event::Stopping);
        context.cancel.cancel();
        runtime.block_on(next());
        fleetplay_report::abandon_status();
        std::process::exit(INTERRUPTED.into());
    })?;
    Ok(())
}
