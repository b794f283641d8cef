//! The fake on loopback, with a delay that makes round trips countable.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use vbcdx_forgejo::ports::credentials::Auth;
use vbcdx_forgejo::ports::forgejo::{ForgejoApi, Request, Response, SendError};

pub struct Upstream {
    server: Arc<dyn ForgejoApi>,
    delay: Duration,
    /// When each request came and when it was answered.
    spans: Mutex<Vec<(Instant, Instant)>>,
}

impl Upstream {
    pub fn new(server: Arc<dyn ForgejoApi>, delay: Duration) -> Arc<Self> {
        Arc::new(Self { server, delay, spans: Mutex::default() })
    }

    /// The requests since the last time, and the most of them that came each after the one before had ended.
    pub fn take(&self) -> (usize, usize) {
        let mut spans = std::mem::take(&mut *self.spans.lock().unwrap());
        spans.sort_by_key(|(_, end)| *end);
        let mut free = None;
        let in_sequence = spans.iter().filter(|(start, end)| {
            let follows = free.is_none_or(|free| *start >= free);
            free = if follows { Some(*end) } else { free };
            follows
        });
        (spans.len(), in_sequence.count())
    }
}

#[async_trait]
impl ForgejoApi for Upstream {
    async fn send(&self, request: Request, auth: &Auth) -> Result<Response, SendError> {
        let start = Instant::now();
        if !self.delay.is_zero() {
            tokio::time::sleep(self.delay).await;
        }
        let response = self.server.send(request, auth).await;
        self.spans.lock().unwrap().push((start, Instant::now()));
        response
    }
}
