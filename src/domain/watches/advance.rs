//! Looking at the watches that are due. A process may die at any point: a claim only puts a watch off for a while.

use std::time::{Duration, Instant};

use futures_util::future::try_join_all;

use super::{Ending, MINUTE, Plan, Watches, decode, millis, span};
use crate::domain::checks::{Demands, Pace, Poll, State};
use crate::domain::failure::{Reason, Result};
use crate::ports::watch_store::{DueCommit, Millis, Watch};

const COMMITS_AT_ONCE: usize = 16;
/// However many watches a user has, they are spread out to about this many commits in each `POLL_MS`.
const COMMITS_PER_POLL: u32 = 60;
/// How long past its deadline a watch waits for a server that is down, rather than expire unseen.
const OUTAGE: Millis = 5 * MINUTE;

impl Watches<'_> {
    /// Looks once at every watch that is due now.
    pub(super) async fn advance(&self) -> Result<()> {
        let (pace, began) = (self.forge.config().pace, self.now());
        let next_due = || self.ask(self.store.due(&self.scope, began, COMMITS_AT_ONCE));
        let mut due = next_due().await?;
        if due.is_empty() {
            return Ok(());
        }
        let commits = self.ask(self.store.tally(self.scope.user)).await?.commits;
        while !due.is_empty() {
            let now = self.now().max(began);
            let put_off: Vec<_> =
                due.iter().map(|due| (due.sha.clone(), next_look(pace, due, commits, now))).collect();
            let claimed = self.ask(self.store.claim(&self.scope, began, &put_off)).await?;
            let since = self.forge.now();
            let of_commit = |sha| claimed.iter().filter(move |watch| watch.sha == sha).collect();
            try_join_all(due.iter().map(|due| self.look_at_commit(of_commit(due.sha.as_str()), since)))
                .await?;
            due = if due.len() == COMMITS_AT_ONCE { next_due().await? } else { Vec::new() };
        }
        Ok(())
    }

    async fn look_at_commit(&self, watches: Vec<&Watch>, since: Instant) -> Result<()> {
        // Kept to the end, so that the watches share one observation.
        let mut polls = Vec::new();
        for watch in watches {
            let plan: Plan = decode(&watch.plan)?;
            let poll = Poll::join(self.forge, &plan.repo()?, &watch.sha);
            // Taken before the look, so that a last look is one that began after the deadline.
            let overdue = self.now() - millis(self.forge.now() - since) - watch.deadline;
            let ending = self.look(watch, &plan, &poll, since, overdue >= 0).await.unwrap_or_else(|cause| {
                let is_lasting = matches!(cause.reason, Reason::NotFound | Reason::PermissionDenied);
                self.forge.note(format!("The checks of a watch in {} could not be read. {cause}", plan.repo));
                (overdue >= if is_lasting { 0 } else { OUTAGE })
                    .then(|| Ending::unreadable(watch, &plan, &cause))
            });
            if let Some(ending) = ending {
                self.end(watch, ending).await?;
            }
            polls.push(poll);
        }
        Ok(())
    }

    async fn look(
        &self,
        watch: &Watch,
        plan: &Plan,
        poll: &Poll<'_>,
        since: Instant,
        is_last: bool,
    ) -> Result<Option<Ending>> {
        let (_, observation) = poll.look(since).await?;
        let settle = self.forge.config().pace.settle;
        // A commit that passed on another branch looks green until this push has its own runs.
        let unsettled = if is_last {
            Duration::ZERO
        } else {
            settle.saturating_sub(span(watch.active_since, self.now()))
        };
        let judge = |required| {
            observation.judge(Demands { required, expected: &plan.expect }, settle).held_for(unsettled)
        };
        let so_far = judge(&[]);
        if let Some(left) = so_far.settles_in.filter(|_| !is_last) {
            self.ask(self.store.hasten(watch.id, self.now() + millis(left))).await?;
        }
        // Required contexts can only hold a verdict back, so the head is read only when there may be one.
        if matches!(so_far.state, State::Pending | State::None) && !is_last {
            return Ok(None);
        }
        let head = match plan.subject.head(self.forge, &plan.repo()?).await {
            // A branch is often deleted once it is merged.
            Err(failure) if failure.reason == Reason::NotFound => None,
            head => Some(head?),
        };
        let moved_to = head.as_ref().map(|head| head.sha.as_str()).filter(|sha| *sha != watch.sha);
        let mut judged = judge(head.as_ref().map_or(&plan.required, |head| &head.required));
        // Masked before anything can cut through a secret.
        let descriptions = judged.checks.iter_mut().filter_map(|check| check.description.as_mut());
        descriptions.for_each(|description| self.forge.secrets().mask(description));
        Ok(Ending::of(watch, plan, judged, moved_to, is_last))
    }
}

/// Always later than `now`, and on a grid, so that watches fall due together and share a transaction.
fn next_look(pace: Pace, due: &DueCommit, commits: i64, now: Millis) -> Millis {
    let crowded = pace.poll.saturating_mul(commits.try_into().unwrap_or(u32::MAX)) / COMMITS_PER_POLL;
    let pause: Duration = pace.pause_after(span(due.active_since, now)).max(crowded);
    let (next, grid) = (now.saturating_add(millis(pause)), millis(pace.poll / 4).max(1));
    let next = next.saturating_add((-next).rem_euclid(grid));
    if due.deadline > now { next.min(due.deadline) } else { next }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn looks_thin_out_with_age_and_with_numbers_but_never_pass_the_deadline() {
        let now = 3_000_000;
        let pause = |age, commits, deadline| {
            let due = DueCommit { sha: String::new(), active_since: now - age, deadline: now + deadline };
            next_look(Pace::default(), &due, commits, now) - now
        };
        assert_eq!(pause(0, 1, MINUTE), 3000);
        assert_eq!(pause(2 * MINUTE, 1, MINUTE), 12_000);
        assert_eq!(pause(20 * MINUTE, 1, MINUTE), 30_000);
        assert_eq!(pause(0, 1000, MINUTE), 50_250);
        assert_eq!(pause(20 * MINUTE, 1, 500), 500);
        assert_eq!(pause(0, 1, -500), 3000);
    }
}
