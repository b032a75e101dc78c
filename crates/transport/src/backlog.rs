//! How much input an SSH server has received and not yet handed to its command.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::timeout;

const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// Learns it from the window that the server grants.
#[derive(Default)]
pub struct Gauge {
    widest_window: u32,
    unread: watch::Sender<usize>,
}

impl Gauge {
    pub fn backlog(&self) -> Backlog {
        Backlog(self.unread.subscribe())
    }

    pub fn is_read(&self) -> bool {
        !self.unread.is_closed()
    }

    pub fn note_window(&mut self, size: u32) {
        self.widest_window = self.widest_window.max(size);
        self.unread.send_replace((self.widest_window - size) as usize);
    }
}

#[derive(Clone)]
pub struct Backlog(watch::Receiver<usize>);

impl Backlog {
    /// What the server has told so far says nothing of data that is sent from now on.
    pub fn forget(&mut self) {
        self.0.mark_unchanged();
    }

    /// Waits a while for it to fall to `size`. Says whether the server has told anything: some tell only when half of
    /// their window is used, and are not worth waiting for.
    pub async fn drain_to(&mut self, size: usize) -> bool {
        let mut has_told = false;
        let is_drained = async {
            while self.0.changed().await.is_ok() {
                has_told = true;
                if *self.0.borrow() <= size {
                    break;
                }
            }
        };
        let _ = timeout(LONGEST_PAUSE, is_drained).await;
        has_told
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn the_wait_ends_with_the_last_of_many_reports_and_no_sooner() {
        let mut gauge = Gauge::default();
        let mut backlog = gauge.backlog();
        gauge.note_window(1000);
        backlog.forget();
        let mut wait = std::pin::pin!(backlog.drain_to(100));
        assert_eq!(wait.as_mut().now_or_never(), None);
        (500..900).for_each(|size| gauge.note_window(size));
        assert_eq!(wait.as_mut().now_or_never(), None);
        gauge.note_window(900);
        assert_eq!(wait.now_or_never(), Some(true));
    }

    #[tokio::test]
    async fn a_server_that_tells_nothing_is_given_up() {
        let gauge = Gauge::default();
        assert!(!gauge.backlog().drain_to(100).await);
    }
}
