//! Waiting for checks, within a call or across calls.

use std::time::{Duration, Instant};

use super::prelude::*;
use crate::domain::checks::{
    Assessment, Check, Demands, Expect, Head, MAY_GROW, Patience, Poll, PullOrRef, State, Subject,
};
use crate::domain::watches::{Event, Events, Kind, Order, READ_USER, Watches, await_events};
use crate::ports::watch_store::EventFilter;

const SCOPES: &[&str] = &[READ_REPOSITORY, READ_USER];

pub fn tools() -> Vec<Entry> {
    vec![
        Entry::read::<WaitForChecks>(),
        Entry::read::<WatchStart>(),
        Entry::read::<CicdEvents>(),
        Entry::read::<WatchList>(),
        Entry::read::<WatchCancel>(),
    ]
}

/// Wait until a commit's checks pass or one fails. Only state success is green; none means no check exists.
#[derive(Deserialize, JsonSchema)]
struct WaitForChecks {
    #[serde(flatten)]
    repo: Repo,
    #[serde(flatten)]
    about: PullOrRef,
    #[serde(flatten)]
    expect: Expect,
    /// 0 looks once. Default: as long as one call may take
    #[schemars(extend("x-keep-empty" = true))]
    wait_seconds: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
struct Checked {
    state: State,
    sha: String,
    checks: Vec<Check>,
    missing_required: Vec<String>,
    timed_out: bool,
}

/// One wait, as far as it has come.
struct Wait<'a> {
    forge: Reader<'a>,
    repo: &'a Repo,
    subject: Subject,
    expected: Vec<String>,
    head: Head,
    poll: Poll<'a>,
    /// When the latest observation was begun.
    looked: Instant,
}

impl Wait<'_> {
    /// A verdict counts only if the head is still the same after it. One that has moved is followed.
    async fn look(&mut self, since: Instant, is_last: bool) -> Result<(String, Assessment)> {
        loop {
            let (looked, observation) = self.poll.look(since).await?;
            self.looked = looked;
            let demands = Demands { required: &self.head.required, expected: &self.expected };
            let settle = self.forge.config().pace.settle;
            let unsettled = settle.saturating_sub(observation.time_since(self.head.opened_at));
            let judged = observation.judge(demands, settle).held_for(unsettled);
            let would_end = is_last || matches!(judged.state, State::Success | State::Failure);
            let again = self.subject.head_again(self.forge, self.repo, &self.head);
            let head = when(would_end && self.subject.can_move(), again).await?;
            let Some(head) = head.filter(|head| *head != self.head) else {
                return Ok((self.head.sha.clone(), judged));
            };
            if head.sha != self.head.sha {
                self.forge.note("The head moved during the wait. This result is for the new one, `sha`.");
                self.poll = Poll::join(self.forge, self.repo, &head.sha);
            }
            self.head = head;
        }
    }
}

impl ReadTool for WaitForChecks {
    const SPEC: Spec = Spec::new("wait_for_checks", Toolset::Ci, &[READ_REPOSITORY]);
    type Output = Checked;

    fn route(&self) -> Route {
        self.about.route(&self.repo)
    }

    fn validate(&self) -> Result<()> {
        self.about.subject().map(drop)
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Checked> {
        let (began, patience) = (forge.now(), Patience::new(forge, self.wait_seconds));
        let (repo, subject) = (&self.repo, self.about.subject()?);
        let first_look = |sha: String| async move {
            let poll = Poll::join(forge, repo, &sha);
            poll.look(began).await?;
            Ok(poll)
        };
        // The version is remembered, so the runs need not wait for it.
        let (found, _) = futures_util::join!(subject.head_and(forge, repo, first_look), forge.server());
        let (head, poll) = found?;
        let mut wait =
            Wait { forge, repo, subject, expected: self.expect.globs(), head, poll, looked: began };
        let (mut sha, mut judged) = wait.look(began, false).await?;
        let is_open = |judged: &Assessment| matches!(judged.state, State::Pending | State::None);
        while is_open(&judged) && !patience.left().is_zero() {
            let ended = judged.checks.iter().filter(|check| check.standing() != State::Pending).count();
            let all = judged.checks.len() + judged.missing_required.len();
            forge.progress(&format!("{ended} of {all} checks have ended")).await;
            let pause = forge.config().pace.pause_after(forge.now() - began);
            let pause = judged.settles_in.map_or(pause, |left| left.min(pause));
            forge
                .pause((wait.looked + pause).saturating_duration_since(forge.now()).min(patience.left()))
                .await?;
            let next = wait.look(wait.looked + Duration::from_nanos(1), patience.left().is_zero());
            match forge.sparing(Patience::spare(forge), next).await {
                Ok(looked) => (sha, judged) = looked?,
                Err(_) => break,
            }
        }
        let timed_out = is_open(&judged) && self.wait_seconds != Some(0);
        if timed_out {
            patience.explain();
        }
        if let Some(left) = judged.settles_in {
            forge.note(format!(
                "All have passed, but a later job may yet appear: ask again in {} s.",
                left.as_secs() + 1
            ));
        } else if judged.may_grow {
            forge.note(MAY_GROW);
        }
        let Assessment { state, checks, missing_required, .. } = judged;
        Ok(Checked { state, sha, checks, missing_required, timed_out })
    }
}

/// Watch a commit's checks and return at once. One event ends the watch: read it with cicd_events.
#[derive(Deserialize, JsonSchema)]
struct WatchStart {
    #[serde(flatten)]
    repo: Repo,
    #[serde(flatten)]
    about: PullOrRef,
    #[serde(flatten)]
    order: Order,
}

#[derive(Serialize, JsonSchema)]
struct Started {
    watch_id: i64,
    sha: String,
}

impl ReadTool for WatchStart {
    const SPEC: Spec = Spec::new("watch_start", Toolset::Ci, SCOPES);
    type Output = Started;

    fn route(&self) -> Route {
        self.about.route(&self.repo)
    }

    fn validate(&self) -> Result<()> {
        self.about.subject().map(drop)
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Started> {
        let subject = self.about.subject()?;
        let (admission, head) =
            try_join!(Watches::admit(forge, &self.order), subject.head(forge, &self.repo))?;
        Ok(Started {
            watch_id: admission.start(&self.repo, subject, &head.sha, head.required).await?,
            sha: head.sha,
        })
    }
}

/// Get the events that ended your watches. With neither watch_id nor after: those not yet handed out.
#[derive(Deserialize, JsonSchema)]
struct CicdEvents {
    watch_id: Option<Id>,
    /// A cursor; 0 reads the last 7 days again
    #[schemars(extend("x-keep-empty" = true))]
    after: Option<u64>,
    /// Wait this long for one, default 0
    #[schemars(extend("x-keep-empty" = true))]
    wait_seconds: Option<u64>,
}

impl ReadTool for CicdEvents {
    const SPEC: Spec = Spec::new("cicd_events", Toolset::Ci, SCOPES);
    type Output = Events;

    fn route(&self) -> Route {
        Route::api("user")
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Events> {
        let patience = Patience::new(forge, self.wait_seconds.or(Some(0)));
        let filter = EventFilter {
            watch: self.watch_id.map(stored_id),
            after: self.after.map_or(0, stored_id),
            only_new: self.watch_id.is_none() && self.after.is_none(),
        };
        await_events(&Watches::of_caller(forge).await?, filter, patience).await
    }
}

fn stored_id(id: impl Into<u64>) -> i64 {
    id.into().try_into().unwrap_or(i64::MAX)
}

/// List your open watches.
#[derive(Deserialize, JsonSchema)]
struct WatchList {
    #[serde(flatten)]
    paging: Paging,
}

#[derive(Serialize, JsonSchema)]
struct OpenWatch {
    watch_id: i64,
    kind: Kind,
    repo: String,
    subject: String,
    sha: String,
    expect: Vec<String>,
    deadline: String,
}

impl ReadTool for WatchList {
    const SPEC: Spec = Spec::new("watch_list", Toolset::Ci, SCOPES);
    type Output = Page<OpenWatch>;

    fn route(&self) -> Route {
        Route::api("user")
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Page<OpenWatch>> {
        let watches = Watches::of_caller(forge).await?;
        watches.advance_in_time().await?;
        Ok(self.paging.slice(watches.open(None).await?).map(|(watch, plan)| OpenWatch {
            watch_id: watch.id,
            kind: plan.kind,
            repo: plan.repo,
            subject: plan.subject.to_string(),
            sha: watch.sha,
            expect: plan.expect,
            deadline: jiff::Timestamp::from_second(watch.deadline / 1000).unwrap_or_default().to_string(),
        }))
    }
}

/// Stop a watch, not its CI. Gives the event that ended it, which may be an earlier one.
#[derive(Deserialize, JsonSchema)]
struct WatchCancel {
    watch_id: Id,
}

impl ReadTool for WatchCancel {
    const SPEC: Spec = Spec::new("watch_cancel", Toolset::Ci, &[READ_USER]);
    type Output = Event;

    fn route(&self) -> Route {
        Route::api("user")
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Event> {
        Watches::of_caller(forge).await?.cancel(stored_id(self.watch_id)).await
    }
}
