//! What cards say, from REST, in as few requests as their numbers allow.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{StreamExt, TryStreamExt, stream};

use super::require_distinct;
use crate::domain::failure::Failure;
use crate::domain::text::least_bytes;
use crate::domain::tools::comments::first_comments;
use crate::domain::tools::prelude::*;

const REQUESTS_AT_ONCE: usize = 8;
/// Room for the envelope and its notes.
const ENVELOPE_BYTES: usize = 1536;

pub fn tools() -> Vec<Entry> {
    vec![Entry::read::<GetIssues>()]
}

/// Runs reads a few at a time, and keeps their order.
pub async fn several<T>(reads: Vec<impl Future<Output = Result<T>>>) -> Result<Vec<T>> {
    stream::iter(reads).buffered(REQUESTS_AT_ONCE).try_collect().await
}

/// Keeps a failure that is about one item, and gives up on one that the next request would meet too.
fn inline<T>(read: Result<T>) -> Result<Result<T>> {
    use Reason::{CredentialRejected, RateLimited, Timeout};
    match read {
        Err(failure) if matches!(failure.reason, CredentialRejected | RateLimited | Timeout) => Err(failure),
        read => Ok(read),
    }
}

/// Issues and pull requests by number: from the list's pages where a page holds several, else one by one.
pub async fn issues_numbered(
    forge: Reader<'_>,
    repo: &Repo,
    numbers: &BTreeSet<u64>,
) -> Result<BTreeMap<u64, Result<Issue>>> {
    let listed = match inline(when(worth_listing(numbers), from_list(forge, repo, numbers)).await)? {
        Err(failure) if matches!(failure.reason, Reason::NotFound | Reason::PermissionDenied) => {
            return Ok(numbers.iter().map(|number| (*number, Err(failure.clone()))).collect());
        }
        listed => listed.ok().flatten().unwrap_or_default(),
    };
    let mut found: BTreeMap<_, _> = listed.into_iter().map(|issue| (issue.number, Ok(issue))).collect();
    let missing = numbers.iter().copied().filter(|number| !found.contains_key(number));
    let reads =
        missing.map(|number| async move { Ok((number, inline(forge.get(repo.issue(number)).await)?)) });
    let singles = several(reads.collect()).await?;
    found.extend(singles);
    Ok(found)
}

/// The first page must be read to learn where the others are, so it counts as one more request.
fn worth_listing(numbers: &BTreeSet<u64>) -> bool {
    let pages: BTreeSet<_> = numbers.iter().map(|number| number / MAX_LIMIT as u64).collect();
    pages.len() + 1 < numbers.len()
}

async fn from_list(forge: Reader<'_>, repo: &Repo, numbers: &BTreeSet<u64>) -> Result<Vec<Issue>> {
    let read = |page| {
        forge.page::<Issue>(repo.at("issues").query("state", StateFilter::All), Paging::new(page, MAX_LIMIT))
    };
    let wanted = |page: Page<Issue>| {
        page.items.into_iter().filter(|issue| numbers.contains(&issue.number)).collect::<Vec<_>>()
    };
    let first = read(1).await?;
    let newest = first.items.iter().map(|issue| issue.number).max().unwrap_or(0);
    let pages = likely_pages(numbers, newest, first.total.unwrap_or(0) as u64, first.items.len() as u64);
    let mut found = wanted(first);
    let later = several(pages.into_iter().map(|page| async move { read(page).await.map(wanted) }).collect());
    found.extend(later.await?.into_iter().flatten());
    Ok(found)
}

/// The later pages that should each hold two or more of `numbers`. The list is newest first, with gaps for deletions.
fn likely_pages(numbers: &BTreeSet<u64>, newest: u64, total: u64, page_size: u64) -> Vec<usize> {
    let page_of = |number: &u64| {
        let rows_before = newest.checked_sub(*number)?.checked_mul(total)?.checked_div(newest)?;
        usize::try_from(rows_before.checked_div(page_size)?).ok()?.checked_add(1)
    };
    let pages: Vec<_> = numbers.iter().filter_map(page_of).filter(|page| *page > 1).collect();
    pages.chunk_by(PartialEq::eq).filter_map(|same| same.get(1).copied()).collect()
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

/// The content of each card, in the order given.
pub async fn contents(forge: Reader<'_>, cards: &[(&Repo, u64)], include: &[Part]) -> Result<Vec<Content>> {
    let mut by_repo = BTreeMap::<_, (&Repo, BTreeSet<u64>)>::new();
    for (repo, number) in cards {
        by_repo.entry(repo.to_string()).or_insert((repo, BTreeSet::new())).1.insert(*number);
    }
    let reads = by_repo.values().map(|(repo, numbers)| issues_numbered(forge, repo, numbers));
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
    let mut used = ENVELOPE_BYTES + least_bytes(frame);
    let fitting = rows.iter().take_while(|row| {
        used += least_bytes(row) + 1;
        used <= forge.config().max_result_bytes
    });
    rows.truncate(fitting.count().max(1));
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
        let mut items = contents(forge, &cards, &self.include).await?;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_pages_that_save_a_request_are_read() {
        let numbers = [3, 4, 5, 420, 700, 701, 990, 991, 2000].into();
        assert_eq!(likely_pages(&numbers, 1000, 1000, 50), [20]);
        assert_eq!(likely_pages(&[699, 700].into(), 1000, 1000, 50), [7]);
        assert_eq!(likely_pages(&[699, 700].into(), 1000, 500, 50), [4]);
        assert!(likely_pages(&numbers, 0, 0, 0).is_empty());
    }

    #[test]
    fn scattered_numbers_are_read_singly() {
        assert!(!worth_listing(&[1, 2].into()));
        assert!(!worth_listing(&[1, 200, 400, 600].into()));
        assert!(worth_listing(&[1, 2, 3].into()));
    }
}
