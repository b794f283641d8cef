//! Caps on the requests to an instance. A request that is dropped while it queues was never sent.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::{StreamExt, stream};
use tokio::sync::{Mutex, Semaphore};
use tokio::time::{Instant, sleep_until};

use crate::ports::credentials::Auth;
use crate::ports::forgejo::{ForgejoApi, NetworkFault, Request, Response, SendError};

pub struct Throttled<Api> {
    inner: Api,
    slots: Arc<Semaphore>,
    pace: Option<Pace>,
}

struct Pace {
    gap: Duration,
    /// When the next request may leave. The lock is a fair queue, and one who gives up uses no turn.
    next: Mutex<Option<Instant>>,
}

impl<Api> Throttled<Api> {
    /// At most `concurrency` open requests, which start at least `gap` apart.
    pub fn new(inner: Api, concurrency: NonZeroUsize, gap: Option<Duration>) -> Self {
        let slots = Arc::new(Semaphore::new(concurrency.get().min(Semaphore::MAX_PERMITS)));
        Self { inner, slots, pace: gap.map(|gap| Pace { gap, next: Mutex::new(None) }) }
    }
}

impl Pace {
    async fn turn(&self) {
        let mut next = self.next.lock().await;
        let now = Instant::now();
        let due = next.map_or(now, |next| next.max(now));
        if due > now {
            sleep_until(due).await;
        }
        *next = Some(due + self.gap);
    }
}

#[async_trait]
impl<Api: ForgejoApi> ForgejoApi for Throttled<Api> {
    async fn send(&self, request: Request, auth: &Auth) -> Result<Response, SendError> {
        let slot = Arc::clone(&self.slots).acquire_owned().await;
        let mut slot = Some(slot.map_err(|_| SendError::NotSent(NetworkFault::Unreachable))?);
        if let Some(pace) = &self.pace {
            pace.turn().await;
        }
        let response = self.inner.send(request, auth).await?;
        // The slot is free again once the body has ended or is dropped.
        let release = stream::poll_fn(move |_| {
            drop(slot.take());
            Poll::Ready(None)
        });
        Ok(Response { body: response.body.chain(release).boxed(), ..response })
    }
}

#[cfg(test)]
mod tests {
    use http::{HeaderMap, Method, StatusCode};
    use tokio::time::timeout;

    use super::*;

    struct Instantly;

    #[async_trait]
    impl ForgejoApi for Instantly {
        async fn send(&self, request: Request, _auth: &Auth) -> Result<Response, SendError> {
            request.departure.mark();
            Ok(Response { status: StatusCode::OK, headers: HeaderMap::new(), body: stream::empty().boxed() })
        }
    }

    fn request() -> Request {
        Request::new(Method::POST, "/")
    }

    #[tokio::test(start_paused = true)]
    async fn a_request_waits_unsent_until_an_open_body_is_dropped() {
        let api = Throttled::new(Instantly, NonZeroUsize::MIN, None);
        let open = api.send(request(), &Auth::Anonymous).await.unwrap();
        let queued = request();
        assert!(timeout(Duration::from_secs(1), api.send(queued.clone(), &Auth::Anonymous)).await.is_err());
        assert!(!queued.departure.happened());
        drop(open);
        assert!(api.send(queued, &Auth::Anonymous).await.is_ok());
    }

    #[tokio::test(start_paused = true)]
    async fn requests_keep_their_distance_and_one_that_gives_up_uses_no_turn() {
        let api = Throttled::new(Instantly, NonZeroUsize::MAX, Some(Duration::from_secs(10)));
        let start = Instant::now();
        api.send(request(), &Auth::Anonymous).await.unwrap();
        assert!(timeout(Duration::from_secs(1), api.send(request(), &Auth::Anonymous)).await.is_err());
        api.send(request(), &Auth::Anonymous).await.unwrap();
        assert_eq!(start.elapsed().as_secs(), 10);
    }
}
