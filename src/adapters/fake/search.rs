//! Lists of issues, in one repository or across all, with their filters.

use std::cmp::Reverse;

use super::issues::Issue;
use super::labels::{Home, Label};
use super::prelude::*;
use super::reviews::Verdict;

pub const ROUTES: &[Route] = &[
    Route::new("GET /repos/issues/search", Scope::Issue, Need::Anyone, search),
    Route::new("GET ~/issues", Scope::Issue, Need::Anyone, list),
];

/// Orders by `sort`: newest first unless it says otherwise.
pub fn sort(call: &Call, issues: &mut [&Issue]) {
    match call.query("sort") {
        Some("oldest") => issues.sort_by_key(|issue| issue.id),
        Some("recentupdate") => issues.sort_by_key(|issue| Reverse((issue.updated, issue.id))),
        Some("leastupdate") => issues.sort_by_key(|issue| (issue.updated, issue.id)),
        _ => issues.sort_by_key(|issue| Reverse(issue.id)),
    }
}

fn names<'a>(call: &'a Call, filter: &str) -> Vec<&'a str> {
    call.query(filter).map(|list| list.split(',').collect()).unwrap_or_default()
}

impl State {
    fn texts<'a>(&'a self, issue: &'a Issue) -> impl Iterator<Item = &'a str> {
        let comments = self.discussion(issue.id).into_iter().map(|comment| comment.body.as_str());
        [issue.title.as_str(), &issue.body].into_iter().chain(comments)
    }

    pub fn mentions(&self, issue: &Issue, user: Id) -> bool {
        let words = self
            .texts(issue)
            .flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && !"@-_.".contains(c)));
        let mut logins = words.filter_map(|word| word.strip_prefix('@'));
        logins.any(|login| login.trim_end_matches('.').eq_ignore_ascii_case(self.login(user)))
    }

    /// Any word is enough before 17; from then on, all must occur.
    fn has_words(&self, issue: &Issue, query: &str) -> bool {
        let text = self.texts(issue).collect::<Vec<_>>().join("\n").to_lowercase();
        let mut found = query.split_whitespace().map(|word| text.contains(&word.to_lowercase()));
        if self.version >= Version::V17 { found.all(|found| found) } else { found.any(|found| found) }
    }

    /// Applies the filters that both lists have.
    fn list_issues(&self, call: &Call, wanted: impl Fn(&Issue) -> bool) -> Outcome {
        let (period, query) = (call.period()?, call.query("q").filter(|query| !query.trim().is_empty()));
        let unwanted_kind = |issue: &Issue| if issue.pull.is_some() { "issues" } else { "pulls" };
        let mut issues = self.issues.select(|issue| {
            wanted(issue)
                && call.admits_state(!issue.is_open())
                && call.query("type") != Some(unwanted_kind(issue))
                && period.contains(&issue.updated)
                && query.is_none_or(|query| self.has_words(issue, query))
        });
        sort(call, &mut issues);
        Ok(Page::of(self, call, issues).linked(|issue| self.issue_json(issue)))
    }
}

/// Names that match no label or milestone are dropped, so a misspelt filter returns everything.
fn list(state: &mut State, call: &Call) -> Outcome {
    let resolves = |label: &&Label| state.version >= Version::V15 || label.home == Home::Repo(call.repo);
    let (mut labels, label_names) = (state.usable_labels(call.repo), names(call, "labels"));
    labels.retain(|label| resolves(label) && label_names.contains(&label.name.as_str()));
    let milestone = |name: &str| {
        let by_id = |_| state.milestone(call.repo, name.parse().unwrap_or(0));
        Some(state.milestone_titled(call.repo, name).or_else(by_id).ok()?.id)
    };
    let milestones: Vec<_> = names(call, "milestones").into_iter().filter_map(milestone).collect();
    let user = |filter| call.query(filter).map(|login| Ok(state.account_named(login)?.id)).transpose();
    let (author, assignee, mentioned) = (user("created_by")?, user("assigned_by")?, user("mentioned_by")?);
    state.list_issues(call, |issue| {
        issue.repo == call.repo
            && labels.iter().all(|label| issue.labels.contains(&label.id))
            && (milestones.is_empty() || milestones.contains(&issue.milestone))
            && author.is_none_or(|user| issue.author == user)
            && assignee.is_none_or(|user| issue.assignees.contains(&user))
            && mentioned.is_none_or(|user| state.mentions(issue, user))
    })
}

/// Here one of the labels is enough.
fn search(state: &mut State, call: &Call) -> Outcome {
    let owner = call.query("owner").map(|login| state.user_ids(&[login.to_owned()], 400)).transpose()?;
    let (label_names, titles) = (names(call, "labels"), names(call, "milestones"));
    let labels = state.labels.select(|label| label_names.contains(&label.name.as_str()));
    let milestones = state.milestones.select(|milestone| titles.contains(&milestone.title.as_str()));
    let skips = |filter| call.doer == NOBODY || call.flag(filter) != Some(true);
    state.list_issues(call, |issue| {
        let has_review = |wanted: fn(Verdict) -> bool| {
            state
                .reviews_of(issue.id)
                .iter()
                .any(|review| review.author == call.doer && wanted(review.verdict))
        };
        state.caller_access(call, issue.repo) > Access::None
            && owner
                .as_ref()
                .is_none_or(|owner| state.repos.get(issue.repo).is_ok_and(|repo| owner.contains(&repo.owner)))
            && (labels.is_empty() || labels.iter().any(|label| issue.labels.contains(&label.id)))
            && (milestones.is_empty() || milestones.iter().any(|milestone| milestone.id == issue.milestone))
            && (skips("created") || issue.author == call.doer)
            && (skips("assigned") || issue.assignees.contains(&call.doer))
            && (skips("mentioned") || state.mentions(issue, call.doer))
            && (skips("review_requested") || has_review(|verdict| verdict == Verdict::RequestReview))
            && (skips("reviewed")
                || has_review(|verdict| !matches!(verdict, Verdict::RequestReview | Verdict::Pending)))
    })
}
