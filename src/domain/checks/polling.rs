//! Waiting: how long a call may, and one poll for all who wait on a commit with the same credential.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use futures_util::lock::Mutex as Turn;

use super::{Observation, gather};
use crate::domain::arguments::Repo;
use crate::domain::engine::{Fingerprint, Reader};
use crate::domain::failure::Result;

const MOST_SPARE_TIME: Duration = Duration::from_secs(4);

/// An observation, and when its first request was made.
type Latest = Turn<Option<(Instant, Arc<Observation>)>>;

/// Holds nothing once the last waiter has gone.
#[derive(Default)]
pub struct SharedPolls(Mutex<HashMap<(Fingerprint, String, String), Weak<Latest>>>);

/// One waiter's part in the polling of a commit.
pub struct Poll<'a> {
    forge: Reader<'a>,
    repo: Repo,
    sha: String,
    latest: Arc<Latest>,
}

impl<'a> Poll<'a> {
    pub fn join(forge: Reader<'a>, repo: &Repo, sha: &str) -> Self {
        let mut poll = Self { forge, repo: repo.clone(), sha: sha.to_owned(), latest: Arc::default() };
        let mut polls = forge.shared_polls().0.lock().unwrap_or_else(PoisonError::into_inner);
        let shared = polls.entry(poll.key()).or_default();
        match shared.upgrade() {
            Some(latest) => poll.latest = latest,
            None => *shared = Arc::downgrade(&poll.latest),
        }
        poll
    }

    fn key(&self) -> (Fingerprint, String, String) {
        (self.forge.fingerprint(), self.repo.to_string().to_lowercase(), self.sha.clone())
    }

    /// An observation that was begun at `since` or later, whoever made it, and when it was begun.
    pub async fn look(&self, since: Instant) -> Result<(Instant, Arc<Observation>)> {
        let mut latest = self.forge.sparing(Duration::ZERO, self.latest.lock()).await?;
        if let Some(fresh) = latest.clone().filter(|(begun, _)| *begun >= since) {
            return Ok(fresh);
        }
        let begun = self.forge.now();
        let observation = Arc::new(gather(self.forge, &self.repo, &self.sha).await?);
        Ok(latest.insert((begun, observation)).clone())
    }
}

impl Drop for Poll<'_> {
    fn drop(&mut self) {
        let mut polls = self.forge.shared_polls().0.lock().unwrap_or_else(PoisonError::into_inner);
        if Arc::strong_count(&std::mem::take(&mut self.latest)) == 1 {
            polls.remove(&self.key());
        }
    }
}

/// The time that a call spends waiting, which ends early enough for it to answer.
#[derive(Clone, Copy)]
pub struct Patience<'a> {
    forge: Reader<'a>,
    until: Instant,
    is_cut: bool,
}

impl<'a> Patience<'a> {
    /// `None` waits as long as the deadline allows.
    pub fn new(forge: Reader<'a>, seconds: Option<u64>) -> Self {
        let most = forge.time_left().saturating_sub(2 * Self::spare(forge));
        let asked = seconds.map_or(most, Duration::from_secs);
        Self { forge, until: forge.now() + asked.min(most), is_cut: asked > most }
    }

    /// What is kept back for the last look, and again for the answer.
    pub fn spare(forge: Reader<'_>) -> Duration {
        (forge.config().timeout / 12).min(MOST_SPARE_TIME)
    }

    pub fn left(self) -> Duration {
        self.until.saturating_duration_since(self.forge.now())
    }

    /// Says so if the wait that has just run out was shorter than the caller asked.
    pub fn explain(self) {
        if self.is_cut {
            self.forge.note(
                "The wait ended early, to answer within VBCDX_FORGEJO_TIMEOUT_MS. Call again to go on.",
            );
        }
    }
}
