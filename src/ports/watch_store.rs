//! Where watches and their events are kept. A store serves one Forgejo instance, and several processes may share it.

use async_trait::async_trait;

pub type StoreResult<T> = Result<T, StoreError>;
/// Milliseconds since 1970.
pub type Millis = i64;

/// Every method is atomic, and durable once it returns.
#[async_trait]
pub trait WatchStore: Send + Sync {
    /// Makes the store if need be, and writes to it.
    async fn prove_writable(&self) -> StoreResult<()>;

    /// Opens a watch that is due at once, and gives its id. `watch.id` is not read.
    /// Drops the events older than `keep_from`, so that the store does not grow for ever.
    async fn add(&self, watch: &Watch, keep_from: Millis) -> StoreResult<i64>;

    /// A user's open watches in the order of their ids, or only the one with `id`.
    async fn open(&self, user: i64, id: Option<i64>) -> StoreResult<Vec<Watch>>;

    async fn tally(&self, user: i64) -> StoreResult<Tally>;

    /// Each scope with a credential file and open watches, and when the first of them is due.
    async fn agenda(&self) -> StoreResult<Vec<(Scope, Millis)>>;

    /// Up to `limit` commits with a watch that is due, the longest overdue first.
    async fn due(&self, scope: &Scope, now: Millis, limit: usize) -> StoreResult<Vec<DueCommit>>;

    /// Puts off each commit's watches until the time given with it, and returns them.
    /// A commit that is no longer due, because another process has claimed it, is left out.
    async fn claim(
        &self,
        scope: &Scope,
        now: Millis,
        commits: &[(String, Millis)],
    ) -> StoreResult<Vec<Watch>>;

    /// Makes a watch due no later than `at`.
    async fn hasten(&self, id: i64, at: Millis) -> StoreResult<()>;

    /// Makes every watch of a commit due, and active since `now`.
    async fn wake(&self, sha: &str, now: Millis) -> StoreResult<()>;

    /// Ends an open watch with its one event. False if it had already ended.
    async fn end(&self, id: i64, event: &str, now: Millis) -> StoreResult<bool>;

    /// Up to `limit` events in the order of their ids, which is the order in which they became visible.
    async fn events(&self, user: i64, filter: EventFilter, limit: usize) -> StoreResult<Vec<StoredEvent>>;

    /// Marks events as handed out, and gives the ids of those that were not yet.
    async fn hand_out(&self, user: i64, ids: &[i64]) -> StoreResult<Vec<i64>>;

    /// Changes whenever any process adds, wakes or ends a watch.
    fn revision(&self) -> u64;

    /// Resolves once the revision is no longer `seen`.
    async fn changed(&self, seen: u64);
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Watch {
    pub id: i64,
    /// The owner's id on the instance.
    pub user: i64,
    /// Never the credential itself.
    pub credential_file: Option<String>,
    pub sha: String,
    /// What to wait for, in a form that only the domain reads.
    pub plan: String,
    /// When it was opened or last woken.
    pub active_since: Millis,
    pub deadline: Millis,
}

/// A user's open watches, or only those made with one credential file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scope {
    pub user: i64,
    pub credential_file: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DueCommit {
    pub sha: String,
    /// The latest among its watches.
    pub active_since: Millis,
    /// The earliest among its watches.
    pub deadline: Millis,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub open: i64,
    /// How many commits the open watches are on.
    pub commits: i64,
    pub next_due: Option<Millis>,
    /// The id of the newest event, or 0.
    pub last_event: i64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct EventFilter {
    pub watch: Option<i64>,
    pub after: i64,
    /// Leaves out those that have been handed out.
    pub only_new: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredEvent {
    pub id: i64,
    pub watch: i64,
    pub event: String,
}

/// The cause and the fix, with no secret in them.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct StoreError(pub String);
