//! The runtime's clock.

use std::time::{Duration, Instant};

use async_trait::async_trait;

use crate::ports::clock::Clock;

/// Follows tokio's time, so a test that pauses it moves deadlines too.
#[derive(Clone, Copy, Debug, Default)]
pub struct TokioClock;

#[async_trait]
impl Clock for TokioClock {
    fn now(&self) -> Instant {
        tokio::time::Instant::now().into_std()
    }

    async fn sleep(&self, duration: Duration) {
        tokio::time::sleep(duration).await;
    }
}
