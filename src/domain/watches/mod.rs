//! Watches: a commit that is looked at until its checks end, and the one event that says how.

mod advance;
mod ending;
mod events;
mod poller;

use std::num::NonZeroU64;
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::ending::{Ending, EventKind};
pub use self::events::{Event, Events, await_events};
pub use self::poller::poll_in_background;
use super::arguments::{Repo, invalid};
use super::checks::{Expect, Subject};
use super::engine::Reader;
use super::failure::{Failure, Reason, Result};
use super::forgejo::Route;
use super::forgejo::model::User;
use crate::ports::watch_store::{Millis, Scope, StoreError, StoreResult, Watch, WatchStore};

pub const READ_USER: &str = "read:user";
const MINUTE: Millis = 60_000;
const EVENTS_STAY: Millis = 7 * 24 * 60 * MINUTE;
const DEFAULT_MINUTES: Millis = 30;
const MOST_OPEN: i64 = 2000;
const DEPLOY_CHECKS: &str = "*deploy*";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Ci,
    Deploy,
}

// The `kind`, `expect` and `deadline_minutes` arguments, for `#[serde(flatten)]`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct Order {
    /// Default ci. deploy expects *deploy* unless `expect` is given
    kind: Option<Kind>,
    #[serde(flatten)]
    expect: Expect,
    /// 1-1440, default 30
    #[schemars(range(max = 1440))]
    deadline_minutes: Option<NonZeroU64>,
}

/// What a watch waits for. It is stored as JSON, so a change here is a change of the store's format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub repo: String,
    pub subject: Subject,
    pub kind: Kind,
    pub expect: Vec<String>,
    /// The required checks at the start, for when the branch can no longer be asked.
    pub required: Vec<String>,
}

impl Plan {
    fn repo(&self) -> Result<Repo> {
        self.repo.split_once('/').and_then(|(owner, name)| Repo::new(owner, name).ok()).ok_or_else(damaged)
    }
}

/// One user's view of the store. Nothing here can reach another's watches.
#[derive(Clone)]
pub struct Watches<'a> {
    forge: Reader<'a>,
    store: &'a dyn WatchStore,
    scope: Scope,
}

/// Permission to open a watch, from [`Watches::admit`].
pub struct Admission<'a> {
    watches: Watches<'a>,
    order: &'a Order,
}

impl<'a> Watches<'a> {
    /// Asks Forgejo who is calling, so a revoked credential reaches nothing.
    pub async fn of_caller(forge: Reader<'a>) -> Result<Self> {
        let store = forge.watch_store()?;
        let user: User = forge.get(Route::api("user")).await?;
        Ok(Self { forge, store, scope: Scope { user: user.id, credential_file: None } })
    }

    /// Checks that this caller may open such a watch.
    pub async fn admit(forge: Reader<'a>, order: &'a Order) -> Result<Admission<'a>> {
        let holds_secret = |glob: &String| {
            let mut masked = glob.clone();
            forge.secrets().mask(&mut masked);
            masked != *glob
        };
        if order.expect.globs().iter().any(holds_secret) {
            return Err(invalid("expect", "holds your own token or password, which is never stored"));
        }
        let watches = Self::of_caller(forge).await?;
        let open = watches.ask(watches.store.tally(watches.scope.user)).await?.open;
        Reason::Conflict.unless(open < MOST_OPEN, || {
            format!("This user has {MOST_OPEN} open watches. End some with cicd_events or watch_cancel.")
        })?;
        Ok(Admission { watches, order })
    }

    pub async fn open(&self, id: Option<i64>) -> Result<Vec<(Watch, Plan)>> {
        let open = self.ask(self.store.open(self.scope.user, id)).await?;
        open.into_iter().map(|watch| decode(&watch.plan).map(|plan| (watch, plan))).collect()
    }

    /// Gives the watch's one event, which is an earlier one if it had already ended.
    pub async fn cancel(&self, id: i64) -> Result<Event> {
        for (watch, plan) in self.open(Some(id)).await? {
            self.end(&watch, Ending::cancelled(&watch, &plan)).await?;
        }
        self.event_of(id).await?.ok_or_else(|| unknown_watch(id))
    }

    async fn end(&self, watch: &Watch, ending: Ending) -> Result<()> {
        let mut event = serde_json::to_value(ending).map_err(|_| damaged())?;
        self.forge.secrets().mask_value(&mut event);
        self.ask(self.store.end(watch.id, &event.to_string(), self.now())).await.map(drop)
    }

    async fn ask<T>(&self, work: impl Future<Output = StoreResult<T>>) -> Result<T> {
        let answer = self.forge.sparing(Duration::ZERO, work).await.map_err(|stopped| {
            stopped
                .reworded(Reason::Timeout, "The call ended before the watch store answered. See watch_list.")
        });
        Ok(answer??)
    }

    fn now(&self) -> Millis {
        self.forge.wall_time().as_millisecond()
    }
}

impl Admission<'_> {
    /// For a tool that writes elsewhere first, and so must know by then that the store will take the watch.
    pub async fn proven(self) -> Result<Self> {
        self.watches.ask(self.watches.store.prove_writable()).await?;
        Ok(self)
    }

    /// Opens a watch on `sha`, the commit that `subject` stands for now, and makes the call's outcome `accepted`.
    pub async fn start(self, repo: &Repo, subject: Subject, sha: &str, required: Vec<String>) -> Result<i64> {
        let Self { watches, order } = self;
        let (kind, mut expect) = (order.kind.unwrap_or_default(), order.expect.globs());
        if kind == Kind::Deploy && expect.is_empty() {
            expect.push(DEPLOY_CHECKS.into());
        }
        let plan = Plan { repo: repo.to_string(), subject, kind, expect, required };
        let minutes = order.deadline_minutes.map_or(DEFAULT_MINUTES, |minutes| minutes.get().cast_signed());
        let watch = Watch {
            id: 0,
            user: watches.scope.user,
            credential_file: watches.forge.credential_file().map(str::to_owned),
            sha: sha.to_owned(),
            plan: serde_json::to_string(&plan).map_err(|_| damaged())?,
            active_since: watches.now(),
            deadline: watches.now().saturating_add(minutes.saturating_mul(MINUTE)),
        };
        let id = watches.ask(watches.store.add(&watch, watches.now() - EVENTS_STAY)).await?;
        watches.forge.goes_on();
        Ok(id)
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Reason::UpstreamError.because(error.0)
    }
}

fn decode<T: DeserializeOwned>(stored: &str) -> Result<T> {
    serde_json::from_str(stored).map_err(|_| damaged())
}

fn damaged() -> Failure {
    StoreError("The watch store holds a damaged row. Restore it from a backup, or move it away.".into())
        .into()
}

fn unknown_watch(id: i64) -> Failure {
    Reason::NotFound
        .because(format!("This user has no watch {id}, or it ended over 7 days ago. See watch_list."))
}

fn millis(duration: Duration) -> Millis {
    duration.as_millis().try_into().unwrap_or(Millis::MAX)
}

/// The time from `from` to `to`, or none if that is in the past.
fn span(from: Millis, to: Millis) -> Duration {
    Duration::from_millis(to.saturating_sub(from).try_into().unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use serde::de::DeserializeOwned;

    use super::*;

    fn reopened<T: Serialize + DeserializeOwned>(stored: &str) -> String {
        serde_json::to_string(&serde_json::from_str::<T>(stored).unwrap()).unwrap()
    }

    /// Users have these rows. Never edit them: migrate the store.
    #[test]
    fn what_format_1_stored_opens_whole() {
        for plan in [
            r#"{"repo":"acme/rocket","subject":{"pull":7},"kind":"ci","expect":[],"required":["test"]}"#,
            r#"{"repo":"acme/rocket","subject":{"ref":"main"},"kind":"deploy","expect":["a*"],"required":[]}"#,
        ] {
            assert_eq!(reopened::<Plan>(plan), plan);
        }
        let check =
            r#"{"context":"test","state":"failure","description":"d","target_url":"/u","required":true}"#;
        for kind in
            ["ci_run_failed", "ci_run_succeeded", "deploy_finished", "watch_expired", "watch_cancelled"]
        {
            let event = format!(
                r#"{{"kind":"{kind}","repo":"acme/rocket","sha":"a1","summary":"s","checks":[{check}]}}"#
            );
            assert_eq!(reopened::<Ending>(&event), event);
        }
    }
}
