//! What cards say, from REST.

use std::collections::{BTreeMap, BTreeSet};

use super::numbered::{FirstPage, inline, issues_numbered, several};
use super::require_distinct;
use crate::domain::failure::Failure;
use crate::domain::text::{escape_hidden, least_bytes};
use crate::domain::tools::comments::first_comments;
use crate::domain::tools::prelude::*;

/// Room for the envelope and its notes.
const ENVELOPE_BYTES: usize = 1536;

pub fn tools() -> Vec<Entry> {
    vec![Entry::read::<GetIssues>()]
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Bodies,
    Comments,
}

#[skip_serializing_none]
#[derive(Default, Serialize, JsonSchema)]
pub struct Content {
    number: u64,
    pub repo: Option<String>,
    title: Option<String>,
    state: Option<String>,
    is_pull_request: Option<bool>,
    labels: Option<Vec<String>>,
    assignees: Option<Vec<String>>,
    milestone: Option<String>,
    body: Option<String>,
    comments: Option<Window<Comment>>,
    error: Option<Problem>,
}

#[derive(Serialize, JsonSchema)]
struct Problem {
    reason: &'static str,
    message: String,
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        Self { reason: failure.reason.into(), message: failure.message }
    }
}

impl Content {
    async fn of(
        forge: Reader<'_>,
        repo: &Repo,
        number: u64,
        issue: Result<Issue>,
        include: &[Part],
    ) -> Result<Self> {
        let issue = match issue {
            Ok(issue) => issue,
            Err(failure) => return Ok(Self { number, error: Some(failure.into()), ..Self::default() }),
        };
        let index =
            Id::new(number).filter(|_| include.contains(&Part::Comments) && issue.comment_count != Some(0));
        let comments = OptionFuture::from(index.map(|index| first_comments(forge, repo, index))).await;
        let (comments, error) = match inline(comments.transpose())? {
            Ok(comments) => (comments, None),
            Err(failure) => (None, Some(failure.into())),
        };
        Ok(Self {
            number,
            repo: None,
            title: Some(issue.title),
            state: issue.state,
            is_pull_request: issue.is_pull_request.then_some(true),
            labels: Some(issue.labels.into_iter().map(|label| label.name).collect()),
            assignees: Some(issue.assignees.into_iter().map(|person| person.login).collect()),
            milestone: issue.milestone.map(|milestone| milestone.title),
            body: include.contains(&Part::Bodies).then(|| issue.body.unwrap_or_default()),
            comments,
            error,
        })
    }
}

/// The content of each card, in the order given. With `first_page`, they are all of its repository.
pub async fn contents(
    forge: Reader<'_>,
    cards: &[(&Repo, u64)],
    include: &[Part],
    mut first_page: Option<FirstPage>,
) -> Result<Vec<Content>> {
    let mut by_repo = BTreeMap::<_, (&Repo, BTreeSet<u64>)>::new();
    for (repo, number) in cards {
        by_repo.entry(repo.to_string()).or_insert((repo, BTreeSet::new())).1.insert(*number);
    }
    let reads =
        by_repo.values().map(|(repo, numbers)| issues_numbered(forge, repo, numbers, first_page.take()));
    let issues = several(reads.collect()).await?;
    let mut issues: BTreeMap<_, _> = by_repo.keys().zip(issues).collect();
    let reads = cards.iter().filter_map(|(repo, number)| {
        let issue = issues.get_mut(&repo.to_string())?.remove(number)?;
        Some(Content::of(forge, repo, *number, issue, include))
    });
    several(reads.collect()).await
}

/// Drops the last rows until the rest fit beside `frame`, once long texts are cut. At least one stays.
/// The engine would drop rows too, but could not say where to read on.
pub fn keep_what_fits(forge: Reader<'_>, frame: &impl Serialize, rows: &mut Vec<Content>) {
    let room = forge.config().max_result_bytes.saturating_sub(ENVELOPE_BYTES + least_bytes(frame));
    let fitting = |bytes_of: fn(&Content) -> usize| {
        let mut used = 0;
        let fits = |row: &&Content| {
            used += bytes_of(row) + 1;
            used <= room
        };
        rows.iter().take_while(fits).count()
    };
    // Rows mostly fit uncut, and that is learnt without copying them.
    if fitting(|row| escape_hidden(&serde_json::to_string(row).unwrap_or_default()).len()) < rows.len() {
        rows.truncate(fitting(least_bytes).max(1));
    }
}

pub fn count_errors(rows: &[Content]) -> usize {
    rows.iter().filter(|row| row.error.is_some()).count()
}

/// Get several issues or pull requests by number. One that fails has an error in its row.
#[derive(Deserialize, JsonSchema)]
struct GetIssues {
    #[serde(flatten)]
    repo: Repo,
    /// Up to 50 numbers
    #[schemars(length(max = MAX_LIMIT))]
    indexes: Vec<Id>,
    #[serde(default)]
    include: Vec<Part>,
}

#[derive(Serialize, JsonSchema)]
struct Issues {
    items: Vec<Content>,
    count: usize,
    error_count: usize,
    /// What did not fit.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    next_indexes: Vec<Id>,
}

impl ReadTool for GetIssues {
    const SPEC: Spec = Spec::new("get_issues", Toolset::Boards, &[READ_ISSUE]);
    type Output = Issues;

    fn route(&self) -> Route {
        self.repo.at("issues")
    }

    fn validate(&self) -> Result<()> {
        require_distinct("indexes", &self.indexes)
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Issues> {
        let cards: Vec<_> = self.indexes.iter().map(|index| (&self.repo, index.get())).collect();
        let mut items = contents(forge, &cards, &self.include, None).await?;
        if count_errors(&items) == items.len() {
            // A misspelt repository, or a server that is down, is the call's failure and not each row's.
            forge.page::<IgnoredAny>(self.route(), Paging::new(1, 1)).await?;
        }
        keep_what_fits(forge, &self.indexes, &mut items);
        let next_indexes: Vec<_> = self.indexes.iter().skip(items.len()).copied().collect();
        if !next_indexes.is_empty() {
            forge.note("Not every issue fits in one result: call again with `next_indexes`.");
        }
        Ok(Issues { count: items.len(), error_count: count_errors(&items), items, next_indexes })
    }
}
