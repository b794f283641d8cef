//! Reading issues.

use super::comments::first_comments;
use super::lookup::{Labels, milestone_named};
use super::prelude::*;

pub fn tools() -> Vec<Entry> {
    vec![Entry::read::<ListIssues>(), Entry::read::<GetIssue>()]
}

/// List issues, newest first, without pull requests or bodies. Filters combine.
#[derive(Deserialize, JsonSchema)]
struct ListIssues {
    #[serde(flatten)]
    repo: Repo,
    /// Default open
    #[serde(default)]
    state: StateFilter,
    /// Names; all must match
    #[serde(default)]
    labels: Vec<String>,
    /// Search text
    q: Option<String>,
    assignee: Option<Login>,
    author: Option<Login>,
    /// Title or id
    milestone: Option<String>,
    /// Updated since, RFC 3339
    since: Option<Moment>,
    #[serde(flatten)]
    paging: Paging,
}

impl ReadTool for ListIssues {
    const SPEC: Spec = Spec::new("list_issues", Toolset::Core, &[READ_ISSUE]);
    type Output = Page<Issue>;

    fn route(&self) -> Route {
        let route = self.repo.at("issues").query("type", "issues").query("state", self.state);
        let route = route.query_given("q", self.q.as_ref()).query_given("since", self.since.as_ref());
        route
            .query_given("assigned_by", self.assignee.as_ref())
            .query_given("created_by", self.author.as_ref())
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Page<Issue>> {
        let by_milestone =
            OptionFuture::from(self.milestone.as_ref().map(|name| milestone_named(forge, &self.repo, name)));
        let (known, milestone) =
            try_join!(when(!self.labels.is_empty(), Labels::read(forge, &self.repo)), async {
                by_milestone.await.transpose()
            })?;
        let known = known.unwrap_or_default();
        let names: Vec<_> =
            self.labels.iter().map(|name| Ok(&*known.named(name)?.name)).collect::<Result<_>>()?;

        // The server finds only a label that is the repository's own, named once, with no comma.
        let server_finds = |name: &&str| {
            let bearers = known.iter().filter(|label| label.name == *name).count();
            bearers == 1 && !name.contains(',') && known.own.iter().any(|label| label.name == *name)
        };
        let (theirs, ours): (Vec<&str>, Vec<&str>) = names.into_iter().partition(server_finds);
        let route =
            self.route().query_given("labels", Some(theirs.join(",")).filter(|names| !names.is_empty()));
        let route =
            route.query_given("milestones", milestone.as_ref().and_then(|found| found.filter.as_ref()));
        let milestone = milestone.filter(|found| found.filter.is_none());

        let page = if ours.is_empty() && milestone.is_none() {
            forge.page(route, self.paging).await?
        } else {
            let passes = |issue: &Issue| {
                ours.iter().all(|name| issue.labels.iter().any(|label| label.name == *name))
                    && milestone
                        .as_ref()
                        .is_none_or(|wanted| issue.milestone.as_ref().is_some_and(|its| its.id == wanted.id))
            };
            forge.filtered_page(route, self.paging, passes).await?
        };
        Ok(page.map(Issue::summary))
    }
}

/// Get an issue with its body, and optionally its comments.
#[derive(Deserialize, JsonSchema)]
struct GetIssue {
    #[serde(flatten)]
    repo: Repo,
    /// Issue number
    index: Id,
    #[serde(default)]
    include: Vec<IssuePart>,
    /// body_next_offset of a cut body
    body_offset: Option<usize>,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum IssuePart {
    Comments,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
struct IssueDetail {
    #[serde(flatten)]
    issue: Partial<Issue>,
    comments: Option<Window<Comment>>,
}

impl ReadTool for GetIssue {
    const SPEC: Spec = Spec::new("get_issue", Toolset::Core, &[READ_ISSUE]);
    type Output = IssueDetail;

    fn route(&self) -> Route {
        self.repo.issue(self.index)
    }

    async fn run(&self, forge: Reader<'_>) -> Result<IssueDetail> {
        let comments =
            when(self.include.contains(&IssuePart::Comments), first_comments(forge, &self.repo, self.index));
        let (issue, comments) = futures_util::join!(forge.get::<Issue>(self.route()), comments);
        let issue = Partial::from_offset(
            forge,
            issue?,
            |issue| issue.body.get_or_insert_default(),
            self.body_offset,
        )?;
        Ok(IssueDetail { issue, comments: comments? })
    }
}
