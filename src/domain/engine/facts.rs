//! What is the same for every caller, and so may outlive a call.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde::Deserialize;

use super::Reader;
use crate::domain::failure::Result;
use crate::domain::forgejo::{Route, Server};

/// Long enough to save the requests, short enough to notice an upgrade.
const FACTS_LAST: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct ServerFacts {
    server: Fact<Server>,
    max_page_size: Fact<usize>,
}

struct Fact<T>(Mutex<Option<(T, Instant)>>);

impl<T> Default for Fact<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T: Clone> Fact<T> {
    async fn get_or_learn(&self, now: Instant, learn: impl Future<Output = Result<T>>) -> Result<T> {
        let slot = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = slot().clone().filter(|(_, learnt)| now.saturating_duration_since(*learnt) < FACTS_LAST);
        if let Some((fact, _)) = known {
            return Ok(fact);
        }
        let fact = learn.await?;
        *slot() = Some((fact.clone(), now));
        Ok(fact)
    }
}

impl Reader<'_> {
    pub async fn server(self) -> Result<Server> {
        // An answer from memory counts as a request, so that an outcome does not depend on earlier calls.
        self.context.ledger().reached_out = true;
        let engine = self.context.engine;
        engine.facts.server.get_or_learn(engine.clock.now(), self.get(Route::api("version"))).await
    }

    pub(super) async fn max_page_size(self) -> Result<usize> {
        #[derive(Deserialize)]
        struct Limits {
            max_response_items: usize,
        }
        let engine = self.context.engine;
        let learn = async { Ok(self.get::<Limits>(Route::api("settings/api")).await?.max_response_items) };
        engine.facts.max_page_size.get_or_learn(engine.clock.now(), learn).await
    }
}
