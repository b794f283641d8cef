//! Issues and pull requests of every repository that the caller can see.

use std::num::NonZeroUsize;

use crate::domain::failure::Failure;
use crate::domain::tools::lookup::unknown;
use crate::domain::tools::prelude::*;

/// The server's filter, the kind of item that it is limited to, and our name for it. Most pressing first.
const REASONS: [(&str, Option<ItemType>, &str); 4] = [
    ("review_requested", Some(ItemType::Pulls), "review_requested"),
    ("assigned", None, "assigned"),
    ("mentioned", None, "mentioned"),
    ("created", Some(ItemType::Pulls), "my_pull"),
];

#[derive(Clone, Copy, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum ItemType {
    Issues,
    Pulls,
}

fn search(owner: Option<&Login>) -> Route {
    Route::api("repos/issues/search").query_given("owner", owner)
}

/// An unknown owner is the one argument that the server refuses.
fn explain(failure: Failure, owner: Option<&Login>) -> Failure {
    match owner.filter(|_| failure.reason == Reason::ValidationFailed) {
        Some(owner) => Reason::NotFound.because(format!("No user or organisation is named {owner}.")),
        None => failure,
    }
}

/// List the open issues and pull requests that wait for the caller, in all repositories: review requests,
/// assignments, mentions and own pull requests.
#[derive(Deserialize, JsonSchema)]
pub struct ListMyWork {
    /// Only this owner's repositories
    owner: Option<Login>,
    /// Updated since, RFC 3339
    since: Option<Moment>,
    /// 1-200, default 50
    #[schemars(range(max = 200))]
    limit: Option<NonZeroUsize>,
}

#[derive(Serialize, JsonSchema)]
pub struct MyWork {
    items: Vec<WorkItem>,
    truncated: bool,
}

#[derive(Serialize, JsonSchema)]
struct WorkItem {
    repo: String,
    number: u64,
    title: String,
    is_pull_request: bool,
    reasons: Vec<&'static str>,
}

impl ReadTool for ListMyWork {
    const SPEC: Spec = Spec::new("list_my_work", Toolset::Inbox, &[READ_ISSUE]);
    type Output = MyWork;

    fn route(&self) -> Route {
        search(self.owner.as_ref())
            .query("state", StateFilter::Open)
            .query_given("since", self.since.as_ref())
    }

    async fn run(&self, forge: Reader<'_>) -> Result<MyWork> {
        let limit = self.limit.map_or(MAX_LIMIT, usize::from);
        let pages = try_join_all(REASONS.map(|(filter, only, _)| {
            let route = self.route().query(filter, true).query_given("type", only);
            forge.page::<RepoIssue>(route, Paging::new(1, limit.min(MAX_LIMIT)))
        }));
        let pages = pages.await.map_err(|failure| explain(failure, self.owner.as_ref()))?;
        let (mut items, mut truncated) = (Vec::<WorkItem>::new(), false);
        for (page, (_, _, reason)) in pages.into_iter().zip(REASONS) {
            truncated |= page.has_more == Some(true);
            for RepoIssue { repo, issue } in page.items {
                let Issue { number, title, is_pull_request, .. } = issue;
                match items.iter_mut().find(|item| item.repo == repo && item.number == number) {
                    Some(item) => item.reasons.push(reason),
                    None => {
                        items.push(WorkItem { repo, number, title, is_pull_request, reasons: vec![reason] })
                    }
                }
            }
        }
        truncated |= items.len() > limit;
        items.truncate(limit);
        if truncated {
            forge.note(
                "There is more than `limit`, or than 50 for one reason. Narrow with `owner` or `since`.",
            );
        }
        Ok(MyWork { items, truncated })
    }
}

/// Search issues and pull requests across repositories, newest first. Within one, use list_issues.
#[derive(Deserialize, JsonSchema)]
pub struct SearchIssues {
    /// Search text
    q: Option<String>,
    /// Only this owner's repositories
    owner: Option<Login>,
    /// Default both
    #[serde(rename = "type")]
    only: Option<ItemType>,
    /// Default open
    #[serde(default)]
    state: StateFilter,
    /// Names; all must match
    #[serde(default)]
    #[schemars(length(max = 10))]
    labels: Vec<String>,
    #[serde(flatten)]
    paging: Paging,
}

fn label_of<'a>(found: &'a RepoIssue, name: &str) -> Option<&'a str> {
    let mut names = found.issue.labels.iter().map(|label| &*label.name);
    names.find(|label| label.to_lowercase() == name.trim().to_lowercase())
}

impl SearchIssues {
    /// The server drops a label that it does not know, and then lists everything.
    async fn require_label(&self, forge: Reader<'_>, name: &str) -> Result<()> {
        let route = search(self.owner.as_ref()).query("state", StateFilter::All).query("labels", name);
        let sample = forge.page::<RepoIssue>(route, Paging::default()).await?.items;
        if sample.is_empty() || sample.iter().any(|found| label_of(found, name).is_some()) {
            return Ok(());
        }
        let seen = sample.iter().flat_map(|found| &found.issue.labels).map(|label| &*label.name);
        Err(unknown("label", name, seen.collect::<std::collections::BTreeSet<_>>()))
    }

    async fn find(&self, forge: Reader<'_>) -> Result<Page<RepoIssue>> {
        if self.labels.is_empty() {
            return forge.page(self.route(), self.paging).await;
        }
        // The server takes several labels as "any of", and cannot be told of one with a comma.
        let mut sendable = self.labels.iter().filter(|name| !name.contains(','));
        let known = try_join_all(sendable.clone().map(|name| self.require_label(forge, name)));
        let route = self.route().query_given("labels", sendable.next());
        let has_all = |found: &RepoIssue| self.labels.iter().all(|name| label_of(found, name).is_some());
        // An unknown label ends the scan, and is the error whichever reply comes first.
        let page = async { Ok(forge.filtered_page(route, self.paging, has_all).await) };
        try_join!(known, page)?.1
    }
}

impl ReadTool for SearchIssues {
    const SPEC: Spec = Spec::new("search_issues", Toolset::Inbox, &[READ_ISSUE]);
    type Output = Page<RepoIssue>;

    fn route(&self) -> Route {
        let route = search(self.owner.as_ref()).query("state", self.state);
        route.query_given("q", self.q.as_ref()).query_given("type", self.only)
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Page<RepoIssue>> {
        let page = self.find(forge).await.map_err(|failure| explain(failure, self.owner.as_ref()))?;
        Ok(page.map(|found| RepoIssue { issue: found.issue.summary(), ..found }))
    }
}
