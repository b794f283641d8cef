//! Bounds the time from a request's first byte to the end of its headers. hyper's own timer starts
//! when the reply before it ends, so it cannot tell a slow client from an idle one.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Poll;
use std::time::Duration;

use tokio::time::{Instant, sleep};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Idle,
    HeadDue(Instant),
    Answering,
}

pub struct HeadTimer {
    allowed: Duration,
    stage: Mutex<Stage>,
}

/// Until this is dropped, what arrives is a body or waits its turn, and is not timed.
pub struct Answering(Arc<HeadTimer>);

impl HeadTimer {
    /// A new connection is not idle: its first request is due.
    pub fn start(allowed: Duration) -> Arc<Self> {
        Arc::new(Self { allowed, stage: Mutex::new(Stage::HeadDue(Instant::now() + allowed)) })
    }

    pub fn heard(&self, bytes: &[u8]) {
        let mut stage = self.stage();
        // Some clients send a line end after a body, which starts no request.
        if *stage == Stage::Idle && !bytes.trim_ascii_start().is_empty() {
            *stage = Stage::HeadDue(Instant::now() + self.allowed);
        }
    }

    pub fn head_arrived(self: &Arc<Self>) -> Answering {
        *self.stage() = Stage::Answering;
        Answering(Arc::clone(self))
    }

    /// Nothing wakes this when the stage changes, so poll it after the connection, in the same task.
    pub async fn overdue(&self) {
        let mut alarm = pin!(sleep(self.allowed));
        poll_fn(|context| {
            let Stage::HeadDue(due) = *self.stage() else { return Poll::Pending };
            if alarm.deadline() != due {
                alarm.as_mut().reset(due);
            }
            alarm.as_mut().poll(context)
        })
        .await;
    }

    fn stage(&self) -> MutexGuard<'_, Stage> {
        self.stage.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Answering {
    fn drop(&mut self) {
        *self.0.stage() = Stage::Idle;
    }
}
