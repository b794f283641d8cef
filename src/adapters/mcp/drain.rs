//! Stopping without losing the outcome of a write.

use std::pin::pin;
use std::time::Duration;

use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

/// What interrupted calls get to say how they ended.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// The calls that are running, also those whose caller has gone.
#[derive(Clone, Default)]
pub struct Drain {
    calls: TaskTracker,
    interrupt: CancellationToken,
}

impl Drain {
    /// Counts a call as running for as long as the token lives.
    pub fn enter(&self) -> TaskTrackerToken {
        self.calls.token()
    }

    pub fn is_idle(&self) -> bool {
        self.calls.is_empty()
    }

    pub async fn interrupted(&self) {
        self.interrupt.cancelled().await;
    }

    /// Waits for the transport to deliver its replies and for every call to end. Calls that are
    /// still running after `grace` are interrupted.
    pub async fn finish(&self, grace: Duration, delivered: impl Future<Output = ()>) {
        self.calls.close();
        let mut finished = pin!(async {
            delivered.await;
            self.calls.wait().await;
        });
        if timeout(grace, &mut finished).await.is_ok() {
            return;
        }
        tracing::info!(calls = self.calls.len(), "interrupting the calls that are still running");
        self.interrupt.cancel();
        if timeout(LAST_WORDS, finished).await.is_err() {
            tracing::warn!("stopping before every reply was taken");
        }
    }
}
