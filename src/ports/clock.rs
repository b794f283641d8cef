//! Time, so that the domain needs no runtime.

use std::time::{Duration, Instant, SystemTime};

use async_trait::async_trait;

#[async_trait]
pub trait Clock: Send + Sync {
    fn now(&self) -> Instant;

    /// The calendar time, for what outlives the process.
    fn wall(&self) -> SystemTime;

    async fn sleep(&self, duration: Duration);
}
