//! Questions to the user while hosts connect, one at a time.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use fleetplay_context::{Prompts, neutralise};
use tokio::sync::{Mutex, MutexGuard, oneshot};
use tokio::time::timeout;

use super::route::Route;

/// After this long without an answer, nobody is taken to be there.
const ANSWER_TIME: Duration = Duration::from_secs(300);

/// A process has one terminal, whichever run asks.
static TERMINAL: Mutex<()> = Mutex::const_new(());
/// Set while a thread is reading the terminal, also for a question that was given up.
static READING: AtomicBool = AtomicBool::new(false);

/// The sole right to ask, until it is dropped.
pub struct HeldTerminal {
    prompts: Arc<dyn Prompts>,
    _held: MutexGuard<'static, ()>,
}

pub fn can_ask(route: &Route) -> bool {
    route.options.flag("batchmode") != Some(true) && route.context.prompts.has_terminal()
}

pub fn is_asking() -> bool {
    TERMINAL.try_lock().is_err()
}

pub async fn hold_terminal(route: &Route) -> HeldTerminal {
    HeldTerminal { prompts: route.context.prompts.clone(), _held: TERMINAL.lock().await }
}

impl HeldTerminal {
    pub async fn ask(&self, question: String, hidden: bool) -> Option<String> {
        if READING.swap(true, Ordering::SeqCst) {
            return None;
        }
        let prompts = self.prompts.clone();
        let (sender, answer) = oneshot::channel();
        // Not one of the runtime's threads, for which the end of the run would wait.
        std::thread::spawn(move || {
            let answer = prompts.ask(&neutralise(&question), hidden);
            READING.store(false, Ordering::SeqCst);
            sender.send(answer.ok())
        });
        timeout(ANSWER_TIME, answer).await.ok()?.ok()?
    }
}
