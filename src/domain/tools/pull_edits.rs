//! Opening and changing pull requests.

use super::candidates::{Candidates, includes};
use super::code::refs::require_workable;
use super::issue_edits::Filing;
use super::issue_fields::*;
use super::prelude::*;
use super::pulls::{comes_from, read_pull};

pub fn tools() -> Vec<Entry> {
    vec![Entry::write::<CreatePullRequest>(), Entry::write::<UpdatePullRequest>()]
}

/// Open a pull request. A title that starts with "WIP:" makes a draft.
#[derive(Deserialize, JsonSchema)]
struct CreatePullRequest {
    #[serde(flatten)]
    repo: Repo,
    /// Source branch, or owner:branch
    head: Head,
    /// Target branch
    base: BranchName,
    title: Title,
    body: Option<Body>,
    assignees: Option<Vec<Login>>,
    #[serde(flatten)]
    filing: Filing,
    #[serde(default)]
    reviewers: Vec<Login>,
}

impl WriteTool for CreatePullRequest {
    const SPEC: Spec = Spec::new("create_pull_request", Toolset::Core, &[WRITE_REPOSITORY]);
    type Output = Pull;

    fn route(&self) -> Route {
        self.repo.at("pulls").post()
    }

    fn validate(&self) -> Result<()> {
        require_workable("base", &self.base)
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Pull>> {
        let (title, body, assignees) = (Some(&*self.title), self.body.as_deref(), self.assignees.as_deref());
        let wanted = Wanted {
            title,
            body,
            assignees,
            base: Some(&self.base),
            head: Some(&self.head),
            ..Wanted::default()
        };
        let (wanted, reviewers) = try_join!(
            self.filing.complete(*forge, &self.repo, wanted),
            Candidates::reviewers(*forge, &self.repo, !self.reviewers.is_empty()),
        )?;
        reviewers.require(*forge, &self.repo, &self.reviewers, &[]).await?;

        forge.plan(given([("reviewers", !self.reviewers.is_empty())]));
        let read_back = async |ack: Option<Pull>| {
            let seen = match ack {
                Some(created) => Some(forge.get(self.repo.pull(created.number)).await?),
                None => {
                    let is_ours =
                        |pull: &Pull| comes_from(pull, &self.head) && pull.base.reference == *self.base;
                    let newest = forge.page::<Pull>(self.repo.at("pulls"), Paging::default()).await?.items;
                    newest.into_iter().find(|pull| is_ours(pull) && forge.is_new(pull.created_at.as_deref()))
                }
            };
            Ok(wanted.verdict(seen).check("head", |seen| comes_from(seen, &self.head)))
        };
        let mutation = Mutation::create(self.route()).json(&wanted).covering(&["pull_request"]);
        let no_branch =
            "The repository, the `head` branch or the `base` branch does not exist. Push the branch first.";
        let pull = forge.apply(mutation, read_back).await.map_err(|failure| {
            if failure.evidence.is_empty() { failure.reworded(Reason::NotFound, no_branch) } else { failure }
        })?;
        Ok(request_reviews(forge, self.repo.pull(pull.number), &self.reviewers, &pull).await?.unwrap_or(pull))
    }
}

fn awaited(pull: &Pull) -> &[Person] {
    pull.requested_reviewers.as_deref().unwrap_or_default()
}

async fn request_reviews(
    forge: Writer<'_>,
    route: Route,
    logins: &[Login],
    before: &Pull,
) -> Result<Option<Verified<Pull>>> {
    let mutation =
        Mutation::change(route.clone().at("requested_reviewers").post()).json(json!({"reviewers": logins}));
    let read_back = async |_: Option<IgnoredAny>| {
        Ok(Verdict::of(read_pull(*forge, route).await?)
            .check("reviewers", |seen| logins.iter().all(|login| includes(awaited(seen), login)))
            .touched(|seen| awaited(seen) != awaited(before)))
    };
    when(!logins.is_empty(), forge.apply(mutation.half_applies().covering(&["reviewers"]), read_back)).await
}

/// Edit, label, assign, retarget, close or reopen a pull request, or request reviews. Only what is given changes.
#[derive(Deserialize, JsonSchema)]
struct UpdatePullRequest {
    #[serde(flatten)]
    repo: Repo,
    /// Pull request number
    index: Id,
    /// The whole head.sha
    expected_head_sha: Sha,
    title: Option<Title>,
    body: Option<Body>,
    state: Option<State>,
    base: Option<BranchName>,
    /// Replaces all
    assignees: Option<Vec<Login>>,
    /// Ids; replaces all
    labels: Option<Vec<Id>>,
    #[serde(flatten)]
    label_names: LabelNames,
    /// Added to those already asked
    #[serde(default)]
    reviewers: Vec<Login>,
    /// Fields to erase
    #[serde(default)]
    clear: Vec<PullField>,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum PullField {
    Body,
    Assignees,
    Labels,
}

impl UpdatePullRequest {
    fn wanted(&self) -> Result<Wanted<'_>> {
        let cleared = |field| self.clear.contains(&field);
        let labels = self.labels.as_ref().map(|ids| ids.iter().map(|id| id.get()).collect());
        Ok(Wanted {
            title: self.title.as_deref(),
            body: or_cleared("body", self.body.as_deref(), cleared(PullField::Body), "")?,
            state: self.state,
            base: self.base.as_deref(),
            assignees: or_cleared(
                "assignees",
                self.assignees.as_deref(),
                cleared(PullField::Assignees),
                &[],
            )?,
            labels: or_cleared("labels", labels, cleared(PullField::Labels), Vec::new())?,
            ..Wanted::default()
        })
    }

    fn plan(&self) -> Result<Vec<&'static str>> {
        let reviewers = given([("reviewers", !self.reviewers.is_empty())]);
        Ok([self.wanted()?.names(), self.label_names.names(), reviewers].concat())
    }
}

impl WriteTool for UpdatePullRequest {
    const SPEC: Spec = Spec::new("update_pull_request", Toolset::Core, &[WRITE_REPOSITORY]);
    type Output = Pull;

    fn route(&self) -> Route {
        self.repo.pull(self.index).patch()
    }

    fn validate(&self) -> Result<()> {
        self.base.iter().try_for_each(|base| require_workable("base", base))?;
        if self.plan()?.is_empty() { Err(nothing_to_change()) } else { Ok(()) }
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Pull>> {
        let (wanted, route) = (self.wanted()?, self.repo.pull(self.index));
        let uses_labels = self.labels.is_some() || !self.label_names.names().is_empty();
        let read = || read_pull(*forge, route.clone());
        let (before, (known, assignees), reviewers, _) = try_join!(
            read(),
            wanted.look_up(*forge, &self.repo, uses_labels),
            Candidates::reviewers(*forge, &self.repo, !self.reviewers.is_empty()),
            when(
                wanted.base.is_some(),
                forge.get::<Branch>(self.repo.branch(wanted.base.unwrap_or_default()))
            ),
        )?;
        before.require_head(&self.expected_head_sha)?;
        Reason::Conflict.unless(
            !before.is_merged() || (self.state.is_none() && self.base.is_none()),
            || "The pull request is merged, so its state and base can no longer change.",
        )?;
        // The server writes the other fields and the state first, and only then refuses the base.
        let ends_open = self.state.map_or(before.is_open(), |state| state == State::Open);
        Reason::Conflict.unless(
            ends_open || wanted.base.is_none_or(|base| base == before.base.reference),
            || "A closed pull request's base cannot change. Change `base` while it is open.",
        )?;
        try_join!(
            assignees.require(
                *forge,
                &self.repo,
                wanted.assignees.unwrap_or_default(),
                before.fields().assignees
            ),
            reviewers.require(*forge, &self.repo, &self.reviewers, awaited(&before)),
        )?;
        label_set(&known, self.labels.as_deref().unwrap_or_default(), &[])?;
        let labels = self.label_names.resolve(&known, before.fields().labels)?;

        forge.plan(self.plan()?);
        let patched =
            when(!wanted.names().is_empty(), wanted.patch(forge, route.clone(), &before, read())).await?;
        let labelled = labels.apply(forge, self.repo.issue(self.index), read()).await?;
        let asked = request_reviews(forge, route, &self.reviewers, &before).await?;
        asked.or(labelled).or(patched).ok_or_else(nothing_to_change)
    }
}
