//! What tools that wait need from the engine: time, shared polls, the watch store, and calls that nobody made.

use std::sync::Arc;
use std::time::{Duration, Instant};

use secrecy::ExposeSecret;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::admission::{Admitted, Report};
use super::{Context, Engine, Reader};
use crate::domain::checks::SharedPolls;
use crate::domain::config::Config;
use crate::domain::failure::{Reason, Result};
use crate::domain::text::Secrets;
use crate::domain::tool::Invocation;
use crate::ports::clock::Clock;
use crate::ports::credentials::Presented;
use crate::ports::transport::{Call, Effect, JsonObject};
use crate::ports::watch_store::WatchStore;

/// Tells credentials apart without holding one. It is never stored.
pub type Fingerprint = [u8; 32];

impl Engine {
    pub fn with_watch_store(self, store: Option<Arc<dyn WatchStore>>) -> Self {
        Self { watch_store: store, ..self }
    }

    pub fn watch_store(&self) -> Option<&Arc<dyn WatchStore>> {
        self.watch_store.as_ref()
    }

    pub fn background(&self) -> Option<(&dyn WatchStore, &dyn Clock, &Config)> {
        Some((self.watch_store.as_deref()?, self.clock.as_ref(), &self.config))
    }

    /// Runs reads with the credential that `file` holds now, under the deadline of a call.
    pub async fn run_unattended(&self, file: &str, tool: Box<dyn Invocation>) -> Result<Value> {
        let credential_file = Some(file.to_owned());
        let credential =
            self.credentials.resolve(&Presented { file: credential_file.clone(), authorization: None })?;
        let report = Report { secrets: Secrets::of(&credential), ..Report::new(Effect::Read) };
        let admitted = Admitted { tool, arguments: Value::Null, credential, credential_file };
        let caller = Call::unattended("", JsonObject::new()).caller;
        let context = Context::new(self, &admitted, caller.as_ref(), self.clock.now(), &report);
        admitted.tool.run(&context).await
    }
}

impl<'a> Reader<'a> {
    pub fn now(self) -> Instant {
        self.context.engine.clock.now()
    }

    /// Gives up on `work` with `timeout` when the call is stopped, or only `spare` of its time is left.
    pub async fn sparing<T>(self, spare: Duration, work: impl Future<Output = T>) -> Result<T> {
        self.context.until(self.context.deadline - spare, work).await
    }

    /// Makes the call's outcome `accepted`, because what it started goes on.
    pub fn goes_on(self) {
        self.context.ledger().pending = true;
    }

    pub fn watch_store(self) -> Result<&'a dyn WatchStore> {
        let store = self.context.engine.watch_store.as_deref();
        store.ok_or_else(|| Reason::ServerNotConfigured.because("This server keeps no watches."))
    }

    pub fn shared_polls(self) -> &'a SharedPolls {
        &self.context.engine.polls
    }

    /// The file that this call's credential was read from.
    pub fn credential_file(self) -> Option<&'a str> {
        self.context.admitted.credential_file.as_deref()
    }

    pub fn fingerprint(self) -> Fingerprint {
        let credential = &self.context.admitted.credential;
        let headers = [&credential.first].into_iter().chain(&credential.fallback);
        let headers = headers.filter_map(|auth| auth.header_value());
        let digest = headers
            .fold(Sha256::new(), |sum, header| sum.chain_update(header.expose_secret()).chain_update("\n"));
        digest.finalize().into()
    }
}
