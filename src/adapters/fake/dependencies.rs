//! Issues that block one another.

use super::issues::Issue;
use super::prelude::*;

pub const ROUTES: &[Route] = &[
    Route::new("GET ~/issues/:index/dependencies", Scope::Issue, Need::Anyone, list),
    Route::new("POST ~/issues/:index/dependencies", Scope::Issue, Need::SignedIn, change).locks(),
    Route::new("DELETE ~/issues/:index/dependencies", Scope::Issue, Need::SignedIn, change).locks(),
    Route::new("GET ~/issues/:index/blocks", Scope::Issue, Need::Anyone, list),
    Route::new("POST ~/issues/:index/blocks", Scope::Issue, Need::SignedIn, change),
    Route::new("DELETE ~/issues/:index/blocks", Scope::Issue, Need::SignedIn, change),
];

impl State {
    pub fn is_blocked(&self, issue: &Issue) -> bool {
        issue.blocked_by.iter().any(|id| self.issues.get(*id).is_ok_and(Issue::is_open))
    }
}

/// Orders the issue in the path and another as blocked and blocker.
fn roles<'a>(call: &Call, this: &'a Issue, other: &'a Issue) -> (&'a Issue, &'a Issue) {
    if call.request.path().ends_with("/blocks") { (other, this) } else { (this, other) }
}

/// Paged, with no header that says so.
fn list(state: &mut State, call: &Call) -> Outcome {
    let this = state.issue_at(call)?;
    let related = state.issues.select(|other| {
        let (blocked, blocker) = roles(call, this, other);
        blocked.blocked_by.contains(&blocker.id) && state.caller_access(call, other.repo) > Access::None
    });
    Ok(Reply::ok(
        Page::of(state, call, related)
            .rows
            .into_iter()
            .map(|issue| state.issue_json(issue))
            .collect::<Value>(),
    ))
}

/// A removal answers 201 too, and a duplicate, a cycle or a missing link is a 500.
fn change(state: &mut State, call: &Call) -> Outcome {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Form {
        owner: String,
        repo: String,
        index: Id,
    }
    let Form { owner, repo, index } = call.form()?;
    let other = state.issue_numbered(state.repo_named(&format!("{owner}/{repo}"))?.id, index)?;
    let (blocked, blocker) = roles(call, state.issue_at(call)?, other);
    if state.caller_access(call, blocked.repo) < Access::Write
        || state.caller_access(call, blocker.repo) == Access::None
    {
        return Err(Reply::not_found());
    }
    let adding = call.request.method == http::Method::POST;
    let problem = match (adding, blocked.blocked_by.contains(&blocker.id)) {
        (true, true) => Some("issue dependency does already exist"),
        (false, false) => Some("issue dependency does not exist"),
        (true, _) if blocker.blocked_by.contains(&blocked.id) => Some("circular dependencies exists"),
        _ => None,
    };
    if let Some(problem) = problem {
        return Err(Reply::error(500, problem));
    }
    let (details, blocked, blocker) =
        (json!({"dependent_issue": state.issue_json(blocker)}), blocked.id, blocker.id);
    let links = &mut state.issues.get_mut(blocked)?.blocked_by;
    links.retain(|id| *id != blocker);
    links.extend(adding.then_some(blocker));
    state.record(blocked, call.doer, if adding { "add_dependency" } else { "remove_dependency" }, details)?;
    Ok(Reply::created(state.issue_json(state.issue_at(call)?)))
}
