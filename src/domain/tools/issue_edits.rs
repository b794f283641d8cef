//! Creating and changing issues.

use super::comments::{post_comment, require_text};
use super::issue_fields::*;
use super::prelude::*;

pub fn tools() -> Vec<Entry> {
    vec![Entry::write::<CreateIssue>(), Entry::write::<UpdateIssue>()]
}

/// Open an issue.
#[derive(Deserialize, JsonSchema)]
struct CreateIssue {
    #[serde(flatten)]
    repo: Repo,
    title: Title,
    body: Option<Body>,
    assignees: Option<Vec<Login>>,
    #[serde(flatten)]
    filing: Filing,
}

// The labels and milestone of a new issue or pull request, for `#[serde(flatten)]`.
#[derive(Deserialize, JsonSchema)]
pub struct Filing {
    /// Ids
    #[serde(default)]
    labels: Vec<Id>,
    /// Label names
    #[serde(default)]
    add_labels: Vec<String>,
    /// Id
    milestone: Option<Id>,
}

impl Filing {
    /// Adds the labels and the milestone to `wanted`, once everything that it names is known to exist.
    pub async fn complete<'a>(
        &self,
        forge: Reader<'_>,
        repo: &Repo,
        wanted: Wanted<'a>,
    ) -> Result<Wanted<'a>> {
        let wanted = Wanted { milestone: self.milestone.map(u64::from), ..wanted };
        let uses_labels = !self.labels.is_empty() || !self.add_labels.is_empty();
        let (known, assignees) = wanted.look_up(forge, repo, uses_labels).await?;
        assignees.require(forge, repo, wanted.assignees.unwrap_or_default(), &[]).await?;
        let labels = label_set(&known, &self.labels, &self.add_labels)?;
        Ok(Wanted { labels: uses_labels.then_some(labels), ..wanted })
    }
}

impl WriteTool for CreateIssue {
    const SPEC: Spec = Spec::new("create_issue", Toolset::Core, &[WRITE_ISSUE]);
    type Output = Issue;

    fn route(&self) -> Route {
        self.repo.at("issues").post()
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Issue>> {
        let (title, body, assignees) = (Some(&*self.title), self.body.as_deref(), self.assignees.as_deref());
        let wanted = Wanted { title, body, assignees, ..Wanted::default() };
        let wanted = self.filing.complete(*forge, &self.repo, wanted).await?;
        let read_back = async |ack: Option<Issue>| {
            Ok(wanted.verdict(match ack {
                Some(created) => Some(forge.get(self.repo.issue(created.number)).await?),
                None => {
                    let newest =
                        self.repo.at("issues").query("type", "issues").query("state", StateFilter::All);
                    let newest = forge.page::<Issue>(newest, Paging::default()).await?.items;
                    newest
                        .into_iter()
                        .find(|issue| wanted.describes(issue) && forge.is_new(issue.created_at.as_deref()))
                }
            }))
        };
        forge.apply(Mutation::create(self.route()).json(&wanted), read_back).await
    }
}

/// Edit, label, assign, comment on, close or reopen an issue, all in one call. Only what is given changes.
#[derive(Deserialize, JsonSchema)]
struct UpdateIssue {
    #[serde(flatten)]
    repo: Repo,
    /// Issue number
    index: Id,
    title: Option<Title>,
    body: Option<Body>,
    state: Option<State>,
    /// Replaces all
    assignees: Option<Vec<Login>>,
    /// Id
    milestone: Option<Id>,
    #[serde(flatten)]
    labels: LabelNames,
    /// Posted last
    comment: Option<Body>,
    /// Fields to erase
    #[serde(default)]
    clear: Vec<IssueField>,
    /// Fail if updated_at differs
    expected_updated_at: Option<Moment>,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum IssueField {
    Body,
    Assignees,
    Milestone,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
struct UpdatedIssue {
    #[serde(flatten)]
    issue: Issue,
    comment_id: Option<u64>,
}

impl UpdateIssue {
    fn wanted(&self) -> Result<Wanted<'_>> {
        let cleared = |field| self.clear.contains(&field);
        Ok(Wanted {
            title: self.title.as_deref(),
            body: or_cleared("body", self.body.as_deref(), cleared(IssueField::Body), "")?,
            state: self.state,
            assignees: or_cleared(
                "assignees",
                self.assignees.as_deref(),
                cleared(IssueField::Assignees),
                &[],
            )?,
            milestone: or_cleared(
                "milestone",
                self.milestone.map(u64::from),
                cleared(IssueField::Milestone),
                0,
            )?,
            ..Wanted::default()
        })
    }

    fn plan(&self) -> Result<Vec<&'static str>> {
        Ok([self.wanted()?.names(), self.labels.names(), given([("comment", self.comment.is_some())])]
            .concat())
    }
}

impl WriteTool for UpdateIssue {
    const SPEC: Spec = Spec::new("update_issue", Toolset::Core, &[WRITE_ISSUE]);
    type Output = UpdatedIssue;

    fn route(&self) -> Route {
        self.repo.issue(self.index).patch()
    }

    fn validate(&self) -> Result<()> {
        self.comment.iter().try_for_each(|comment| require_text("comment", comment))?;
        if self.plan()?.is_empty() { Err(nothing_to_change()) } else { Ok(()) }
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<UpdatedIssue>> {
        let (wanted, route) = (self.wanted()?, self.repo.issue(self.index));
        let look_up = wanted.look_up(*forge, &self.repo, !self.labels.names().is_empty());
        let read = || forge.get::<Issue>(route.clone());
        let (before, (known, assignees)) = try_join!(read(), look_up)?;
        if let Some(expected) = &self.expected_updated_at
            && !before.updated_at.as_ref().is_some_and(|time| expected.is(time))
        {
            let message = "The issue has changed since `expected_updated_at`. Read it again.";
            return Err(Reason::Conflict.because(message).with("updated_at", before.updated_at));
        }
        assignees
            .require(*forge, &self.repo, wanted.assignees.unwrap_or_default(), &before.assignees)
            .await?;
        let labels = self.labels.resolve(&known, &before.labels)?;

        forge.plan(self.plan()?);
        let patched =
            when(!wanted.names().is_empty(), wanted.patch(forge, route.clone(), &before, read())).await?;
        let labelled = labels.apply(forge, route.clone(), read()).await?;
        // Last, because it is the one step that would be doubled if the call were repeated.
        if let Some(comment) = &self.comment {
            let posted = post_comment(forge, &self.repo, self.index, comment, read()).await?;
            return Ok(posted
                .map(|posted| UpdatedIssue { issue: posted.beside, comment_id: Some(posted.comment.id) }));
        }
        let issue = labelled.or(patched).ok_or_else(nothing_to_change)?;
        Ok(issue.map(|issue| UpdatedIssue { issue, comment_id: None }))
    }
}
