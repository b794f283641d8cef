//! Merging a pull request.

use std::time::Duration;

use super::lookup::if_shown;
use super::planning::dependencies::{Linked, blocked_by};
use super::prelude::*;
use super::review::behind::{EarlyComparison, is_behind};
use super::review::blockers::open_dependencies;
use super::review::readiness::with_blockers;

/// A push starts a conflict check, and until it ends the server refuses to merge. About three seconds in all,
/// since an idle server looks at its queue every two.
const CONFLICT_CHECK_WAITS_MS: [u64; 5] = [100, 200, 400, 800, 1600];

pub fn tools() -> Vec<Entry> {
    vec![Entry::write::<MergePullRequest>()]
}

/// Merge a pull request if its head is still expected_head_sha. Never forces, and keeps the branch.
#[derive(Deserialize, JsonSchema)]
struct MergePullRequest {
    #[serde(flatten)]
    repo: Repo,
    /// Pull request number
    index: Id,
    /// The whole head.sha
    expected_head_sha: Sha,
    method: MergeMethod,
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum MergeMethod {
    Merge,
    Rebase,
    RebaseMerge,
    Squash,
    FastForwardOnly,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
struct Merged {
    number: u64,
    merged: bool,
    merge_commit_sha: Option<String>,
}

/// Reads a pull request, waiting briefly if its conflict check may still be running.
pub async fn checked_pull(forge: Reader<'_>, route: Route) -> Result<Pull> {
    let mut pull: Pull = forge.get(route.clone()).await?;
    for wait in CONFLICT_CHECK_WAITS_MS.map(Duration::from_millis) {
        let is_settled = pull.mergeable != Some(false) || !pull.is_open() || pull.draft == Some(true);
        if is_settled || wait * 4 > forge.time_left() {
            break;
        }
        forge.pause(wait).await?;
        pull = forge.get(route.clone()).await?;
    }
    Ok(pull)
}

impl WriteTool for MergePullRequest {
    const SPEC: Spec = Spec::new("merge_pull_request", Toolset::Core, &[WRITE_REPOSITORY])
        .destructive("merge pull request {owner}/{repo}#{index} at {expected_head_sha}");
    type Output = Merged;

    fn route(&self) -> Route {
        self.repo.pull(self.index).at("merge").post()
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Merged>> {
        let early = EarlyComparison::read(*forge, &self.repo, &self.expected_head_sha);
        let (pull, dependencies, early) = futures_util::join!(
            checked_pull(*forge, self.repo.pull(self.index)),
            if_shown(blocked_by(*forge, &self.repo, self.index)),
            OptionFuture::from(self.fast_forwards().then_some(early)),
        );
        let (pull, dependencies) = (pull?, dependencies?.unwrap_or_default());
        if pull.is_open() {
            pull.require_head(&self.expected_head_sha)?;
        }
        match self.merge(forge, &pull, &dependencies, early.flatten()).await {
            Err(refusal) => Err(with_blockers(*forge, &self.repo, self.index, &pull, refusal).await),
            merged => merged,
        }
    }
}

impl MergePullRequest {
    fn fast_forwards(&self) -> bool {
        matches!(self.method, MergeMethod::FastForwardOnly)
    }

    async fn merge(
        &self,
        forge: Writer<'_>,
        pull: &Pull,
        dependencies: &[Linked],
        early: Option<EarlyComparison>,
    ) -> Result<Verified<Merged>> {
        if pull.is_merged() {
            let failure = Reason::Conflict.because("The pull request is already merged.");
            return Err(failure.with("merge_commit_sha", pull.merge_commit_sha.clone()));
        }
        Reason::Conflict.unless(pull.is_open(), || "The pull request is closed. Reopen it first.")?;
        // The server would refuse these two with a 500, which leaves the outcome in doubt.
        if let Some(open) = open_dependencies(dependencies) {
            return Err(Reason::Conflict.because(format!("It has open dependencies. {open}")));
        }
        Reason::Conflict.unless(
            !self.fast_forwards() || is_behind(*forge, &self.repo, pull, early).await? != Some(true),
            || "The base has commits that the head lacks, so it cannot be fast-forwarded. Use another method.",
        )?;

        // Left out, `delete_branch_after_merge` would follow the repository's default.
        let body = json!({"Do": self.method, "head_commit_id": self.expected_head_sha, "delete_branch_after_merge": false});
        let read_back = async |ack: Option<()>| {
            Ok(Verdict::of(forge.get::<Pull>(self.repo.pull(self.index)).await?)
                .check("merged", Pull::is_merged)
                // With no reply, the merge that reads back could be someone else's, of a newer head.
                .check("expected_head_sha", |seen| ack.is_some() || seen.head.sha == *self.expected_head_sha)
                .map(|pull| Merged {
                    number: pull.number,
                    merged: pull.is_merged(),
                    merge_commit_sha: pull.merge_commit_sha,
                }))
        };
        forge.apply(Mutation::change(self.route()).json(body), read_back).await
    }
}
