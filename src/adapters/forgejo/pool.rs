//! Which open connections a request may use. No request is repeated, so one that meets a closing connection is lost.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use http::{HeaderMap, Method};
use reqwest::Client;
use rustls::ClientConfig;
use rustls::pki_types::CertificateDer;
use tokio::runtime::{self, Handle};
use tokio::time::Instant;

use crate::adapters::tls;

/// Longer than a model's usual pause between calls, and below the 60 s after which load balancers close.
const IDLE_FOR_READS: Duration = Duration::from_secs(50);
/// Below the shortest common keep-alive of a proxy (Apache's 5 s). A lost write is indeterminate, which
/// costs far more than a handshake.
const IDLE_FOR_WRITES: Duration = Duration::from_secs(4);

pub struct Pool {
    is_https: bool,
    extra_roots: Vec<CertificateDer<'static>>,
    connect_timeout: Duration,
    /// Built on first use: loading the system's roots would double the start-up time.
    tls: OnceLock<Option<ClientConfig>>,
    /// Each runtime has its own, since a connection on another thread would cost two wake-ups a request.
    open: Mutex<HashMap<runtime::Id, Connections>>,
}

struct Connections {
    client: Client,
    /// The client takes the connection that was used last, so this is how long that one has been idle.
    last_heard: Instant,
    lifetime: Duration,
}

impl Pool {
    pub fn new(is_https: bool, extra_roots: Vec<CertificateDer<'static>>, connect_timeout: Duration) -> Self {
        Self { is_https, extra_roots, connect_timeout, tls: OnceLock::new(), open: Mutex::default() }
    }

    /// A client whose connections are fresh enough for `method`. `None` if TLS cannot be set up.
    pub fn client_for(&self, method: &Method) -> Option<Client> {
        let tls = self.tls.get_or_init(|| tls::client_config(self.is_https, &self.extra_roots)).as_ref()?;
        let allowed = if method.is_safe() { IDLE_FOR_READS } else { IDLE_FOR_WRITES };
        let mut open = self.open();
        if let Some(open) = open
            .get(&Handle::current().id())
            .filter(|open| open.last_heard.elapsed() < allowed.min(open.lifetime))
        {
            return Some(open.client.clone());
        }
        let builder = tls::sending_once(tls.clone()).connect_timeout(self.connect_timeout);
        let client = builder.pool_idle_timeout(IDLE_FOR_READS).build().ok()?;
        let fresh =
            Connections { client: client.clone(), last_heard: Instant::now(), lifetime: Duration::MAX };
        open.insert(Handle::current().id(), fresh);
        Some(client)
    }

    pub fn heard(&self, reply: &HeaderMap) {
        if let Some(open) = self.open().get_mut(&Handle::current().id()) {
            (open.last_heard, open.lifetime) =
                (Instant::now(), announced_lifetime(reply).unwrap_or(Duration::MAX));
        }
    }

    fn open(&self) -> MutexGuard<'_, HashMap<runtime::Id, Connections>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// From `Keep-Alive: timeout=5, max=100`, less a second for the way there and back.
fn announced_lifetime(reply: &HeaderMap) -> Option<Duration> {
    let mut parameters = reply.get("keep-alive")?.to_str().ok()?.split(',');
    let seconds: u64 =
        parameters.find_map(|parameter| parameter.trim().strip_prefix("timeout="))?.parse().ok()?;
    Some(Duration::from_secs(seconds.saturating_sub(1)))
}
