//! The runtime's clock.

use std::time::{Duration, Instant, SystemTime};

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

    fn wall(&self) -> SystemTime {
        SystemTime::now() + self.now().saturating_duration_since(Instant::now())
    }

    async fn sleep(&self, duration: Duration) {
        tokio::time::sleep(duration).await;
    }
}
