//! Clearing a pull request's blockers: bringing its branch up to date, and dismissing a review.

use jiff::SignedDuration;

use super::behind::{EarlyComparison, is_behind};
use crate::domain::tools::code::history::RawCommit;
use crate::domain::tools::code::refs::whole_branch_name;
use crate::domain::tools::comments::require_text;
use crate::domain::tools::prelude::*;

/// Merge the base branch into a pull request's head, to bring it up to date. Never rebases.
#[derive(Deserialize, JsonSchema)]
pub struct UpdatePullRequestBranch {
    #[serde(flatten)]
    repo: Repo,
    /// Pull request number
    index: Id,
    /// The whole head.sha
    expected_head_sha: Sha,
}

#[derive(Serialize, JsonSchema)]
pub struct NewHead {
    head_sha: String,
}

impl WriteTool for UpdatePullRequestBranch {
    const SPEC: Spec = Spec::new("update_pull_request_branch", Toolset::Review, &[WRITE_REPOSITORY]);
    type Output = NewHead;

    fn route(&self) -> Route {
        self.repo.pull(self.index).at("update").query("style", "merge").post()
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<NewHead>> {
        let (pull, early) = futures_util::join!(
            forge.get::<Pull>(self.repo.pull(self.index)),
            EarlyComparison::read(*forge, &self.repo, &self.expected_head_sha),
        );
        let pull = pull?;
        Reason::Conflict.unless(pull.is_open(), || "The pull request is closed.")?;
        pull.require_head(&self.expected_head_sha)?;
        let source = pull.head.repo.as_ref().and_then(RepoRef::parse);
        let source = source.filter(|_| !pull.head.reference.starts_with("refs/pull/"));
        let source =
            source.ok_or_else(|| Reason::Conflict.because("The pull request has no branch to update."))?;
        // The server answers 500 when there is nothing to merge.
        if is_behind(*forge, &self.repo, &pull, early).await? == Some(false) {
            return Ok(forge.already(NewHead { head_sha: pull.head.sha }));
        }
        let read_back = async |_: Option<()>| {
            let head: RawCommit = forge.get(source.commit(&whole_branch_name(&pull.head.reference))).await?;
            let is_the_merge = matches!(&*head.parents, [first, _] if first.sha == pull.head.sha);
            Ok(Verdict::of(NewHead { head_sha: head.sha }).check("head_sha", |_| is_the_merge))
        };
        // The commit lands in the head's repository, which may be a fork.
        forge.apply(Mutation::change(self.route()).aimed_at(source.route().target()), read_back).await
    }
}

/// Dismiss an approval or a request for changes, so that it no longer counts. Needs a repository administrator.
#[derive(Deserialize, JsonSchema)]
pub struct DismissReview {
    #[serde(flatten)]
    repo: Repo,
    /// Pull request number
    index: Id,
    /// From list_reviews
    id: Id,
    /// Why; shown on the pull request
    message: Body,
}

#[derive(Deserialize)]
struct TimelineEvent {
    #[serde(rename = "type")]
    kind: Option<String>,
    review_id: Option<u64>,
    body: Option<String>,
}

impl DismissReview {
    fn review(&self) -> Route {
        self.repo.reviews(self.index).segment(self.id)
    }

    /// The message is kept only as an event on the timeline.
    fn is_dismissal(&self, event: &TimelineEvent) -> bool {
        is(&event.kind, "dismiss_review")
            && event.review_id == Some(self.id.get())
            && is(&event.body, &self.message)
    }
}

impl WriteTool for DismissReview {
    const SPEC: Spec = Spec::new("dismiss_review", Toolset::Review, &[WRITE_REPOSITORY, READ_ISSUE])
        .destructive("dismiss review {owner}/{repo}#{id}");
    type Output = Review;

    fn route(&self) -> Route {
        self.review().at("dismissals").post()
    }

    fn validate(&self) -> Result<()> {
        require_text("message", &self.message)
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Review>> {
        let (review, pull) =
            try_join!(forge.get::<Review>(self.review()), forge.get::<Pull>(self.repo.pull(self.index)))?;
        Reason::Conflict.unless(pull.is_open(), || "The pull request is closed.")?;
        Reason::Conflict.unless(review.dismissed != Some(true), || "The review is already dismissed.")?;
        Reason::Conflict.unless(
            matches!(&*review.state, "APPROVED" | "REQUEST_CHANGES"),
            || "Only an approval or a request for changes can be dismissed.",
        )?;
        let since = forge.server_time().and_then(|now| now.checked_sub(SignedDuration::from_secs(5)).ok());
        let timeline = self.repo.issue(self.index).at("timeline").query_given("since", since);
        let read_back = async |_: Option<IgnoredAny>| {
            let (review, events) = try_join!(forge.get::<Review>(self.review()), forge.all(timeline))?;
            Ok(Verdict::of(review)
                .check("dismissed", |seen| seen.dismissed == Some(true))
                .check("message", |_| events.iter().any(|event| self.is_dismissal(event))))
        };
        forge.apply(Mutation::change(self.route()).json(json!({"message": self.message})), read_back).await
    }
}
