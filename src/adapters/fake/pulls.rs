//! Pull requests: opening, editing, reading, and following their branches.

use std::sync::Arc;

use super::commits::totals;
use super::diff::{Change, changes, unified};
use super::git::Commit;
use super::issues::{Form, Issue};
use super::prelude::*;
use super::reply::TEXT;
use super::search::sort;
use super::workflows::Event;

pub const ROUTES: &[Route] = &[
    Route::new("GET ~/pulls", Scope::Repository, Need::Anyone, list),
    Route::new("POST ~/pulls", Scope::Repository, Need::SignedIn, create).locks(),
    Route::new("GET ~/pulls/:index.diff", Scope::Repository, Need::Anyone, diff),
    Route::new("GET ~/pulls/:index", Scope::Repository, Need::Anyone, get),
    Route::new("PATCH ~/pulls/:index", Scope::Repository, Need::SignedIn, edit),
    Route::new("GET ~/pulls/:index/files", Scope::Repository, Need::Anyone, files),
    Route::new("GET ~/pulls/:index/commits", Scope::Repository, Need::Anyone, commits),
    Route::new("GET ~/pulls/:base/*head", Scope::Repository, Need::Anyone, get_by_branches),
    Route::new("GET ~/commits/:sha/pull", Scope::Repository, Need::Anyone, get_by_merge),
];

#[derive(Clone)]
pub struct Pull {
    pub head_repo: Id,
    pub head: String,
    pub base: String,
    pub tip: Arc<Commit>,
    pub merge_base: Arc<Commit>,
    /// The merge commit's id, and who merged.
    pub merge: Option<(String, Id)>,
    conflicted: bool,
    /// The last request that finds the conflict check still running.
    checking_until: u64,
}

impl Pull {
    pub fn changes(&self) -> Vec<Change<'_>> {
        changes(&self.merge_base.tree, &self.tip.tree)
    }

    fn diff(&self) -> Vec<u8> {
        unified(&self.merge_base.tree, &self.tip.tree)
    }
}

impl Issue {
    pub fn is_merged(&self) -> bool {
        self.pull.as_ref().is_some_and(|pull| pull.merge.is_some())
    }

    pub fn is_draft(&self) -> bool {
        let title = self.title.to_uppercase();
        title.starts_with("WIP:") || title.starts_with("[WIP]")
    }
}

impl State {
    pub fn pull(&self, id: Id) -> Outcome<(&Issue, &Pull)> {
        let issue = self.issues.get(id)?;
        Ok((issue, issue.pull.as_ref().ok_or_else(Reply::not_found)?))
    }

    pub fn pull_mut(&mut self, id: Id) -> Outcome<&mut Pull> {
        self.issues.get_mut(id)?.pull.as_mut().ok_or_else(Reply::not_found)
    }

    pub fn pull_at(&self, call: &Call) -> Outcome<(&Issue, &Pull)> {
        self.pull(self.issue_at(call)?.id)
    }

    fn pulls(&self, wanted: impl Fn(&Issue, &Pull) -> bool) -> Vec<&Issue> {
        self.issues.select(|issue| issue.pull.as_ref().is_some_and(|pull| wanted(issue, pull)))
    }

    /// The open pull requests from or into a branch.
    pub fn open_pulls_on(&self, repo: Id, branch: &str) -> Vec<Id> {
        let pulls = self.pulls(|issue, pull| {
            issue.is_open()
                && (pull.head_repo == repo && pull.head == branch
                    || issue.repo == repo && pull.base == branch)
        });
        pulls.iter().map(|issue| issue.id).collect()
    }

    /// False for a conflict, and also while the check for one is running.
    pub fn merges_cleanly(&self, pull: &Pull) -> bool {
        !pull.conflicted && self.requests_served > pull.checking_until
    }

    /// Catches up with both branches, and checks for conflicts again.
    pub fn refresh_pull(&mut self, id: Id, doer: Id) -> Outcome<()> {
        let (issue, old) = self.pull(id)?;
        let (repo, mut pull) = (issue.repo, old.clone());
        let (Ok(tip), Ok(base)) =
            (self.git(old.head_repo)?.branch(&old.head), self.git(repo)?.branch(&old.base))
        else {
            return Ok(());
        };
        pull.tip = tip.clone();
        pull.merge_base = base.merge_base(tip).unwrap_or_else(|| base.clone());
        pull.conflicted = base.merged_tree(tip).is_none();
        if self.conflict_check_requests > 0 {
            pull.checking_until = self.requests_served.saturating_add(self.conflict_check_requests);
        }
        let moved = tip.sha != old.tip.sha;
        let rewritten = moved && pull.diff() != old.diff();
        self.repos.get_mut(repo)?.git.store(&pull.tip);
        *self.pull_mut(id)? = pull;
        if rewritten {
            self.outdate_reviews(id)?;
        }
        if moved {
            self.record(id, doer, "pull_push", Value::Null)?;
            self.trigger(&Event::pull_request(self.pull(id)?, doer));
        }
        Ok(())
    }

    fn refuse_duplicate(&self, repo: Id, head_repo: Id, head: &str, base: &str) -> Outcome<()> {
        let same = |issue: &Issue, pull: &Pull| {
            issue.is_open()
                && (issue.repo, pull.head_repo, &*pull.head, &*pull.base) == (repo, head_repo, head, base)
        };
        let Some(issue) = self.pulls(same).pop() else { return Ok(()) };
        Err(Reply::error(
            409,
            format!(
                "pull request already exists for these targets [id: {}, issue_id: {}, head_repo_id: {head_repo}, \
             base_repo_id: {repo}, head_branch: {head}, base_branch: {base}]",
                issue.id, issue.number
            ),
        ))
    }

    fn retarget(&mut self, call: &Call, id: Id, base: &str) -> Outcome<()> {
        let (issue, pull) = self.pull(id)?;
        if base.is_empty() || base == pull.base || issue.is_merged() {
            return Ok(());
        }
        self.git(call.repo)?
            .branch(base)
            .map_err(|_| Reply::error(404, format!("new base '{base}' not exist")))?;
        if !issue.is_open() {
            return Err(Reply::error(422, format!("issue is closed [id: {id}, index: {}]", issue.number)));
        }
        if pull.head_repo == call.repo && pull.head == base {
            return Err(Reply::error(500, format!("branches are equal [head: {base}, base: {base}]")));
        }
        self.refuse_duplicate(call.repo, pull.head_repo, &pull.head, base)?;
        let old = std::mem::replace(&mut self.pull_mut(id)?.base, base.to_owned());
        self.record(id, call.doer, "change_target_branch", json!({"old_ref": old, "new_ref": base}))?;
        self.refresh_pull(id, call.doer)
    }

    fn pull_json(&self, call: &Call, issue: &Issue) -> Value {
        let Some(pull) = &issue.pull else { return Value::Null };
        let tip_of = |repo, branch| self.git(repo).and_then(|git| git.branch(branch)).ok();
        let end = |repo, label: &str, name: &str, sha: &str| json!({"label": label, "ref": name, "sha": sha, "repo_id": repo, "repo": self.repo_json(call, repo)});
        let head_ref = match tip_of(pull.head_repo, &pull.head) {
            Some(_) => pull.head.clone(),
            None => format!("refs/pull/{}/head", issue.number),
        };
        let base_sha = tip_of(issue.repo, &pull.base).map_or("", |tip| &tip.sha);
        let (url, files) = (self.issue_url(issue), pull.changes());
        let (additions, deletions) = totals(&files);
        // Those who have already given a verdict stay on this list.
        let reviewers: Vec<_> = self.standing_reviews(issue.id).iter().map(|review| review.author).collect();
        let own = json!({
            "url": url, "diff_url": format!("{url}.diff"), "patch_url": format!("{url}.patch"),
            "requested_reviewers": self.users_json(&reviewers), "requested_reviewers_teams": [],
            "draft": issue.is_draft(), "mergeable": self.merges_cleanly(pull) && !issue.is_draft(),
            "review_comments": self.reviews_of(issue.id).iter().map(|review| self.inline_comments(review.id).len()).sum::<usize>(),
            "additions": additions, "deletions": deletions, "changed_files": files.len(),
            "merged": issue.is_merged(), "merged_at": pull.merge.as_ref().and(issue.closed),
            "merge_commit_sha": pull.merge.as_ref().map(|(sha, _)| sha),
            "merged_by": pull.merge.as_ref().map(|(_, user)| self.user_json(*user)),
            "base": end(issue.repo, &pull.base, &pull.base, base_sha),
            "head": end(pull.head_repo, &pull.head, &head_ref, &pull.tip.sha),
            "merge_base": pull.merge_base.sha, "allow_maintainer_edit": false, "flow": 0,
        });
        joined([self.shared_json(issue), own])
    }

    fn one_pull(&self, call: &Call, wanted: impl Fn(&Pull) -> bool) -> Outcome {
        let found = self.pulls(|issue, pull| issue.repo == call.repo && wanted(pull));
        Ok(Reply::ok(self.pull_json(call, found.first().ok_or_else(Reply::not_found)?)))
    }
}

fn list(state: &mut State, call: &Call) -> Outcome {
    let labels: Vec<Id> = call.queries("labels").iter().filter_map(|id| id.parse().ok()).collect();
    let poster = call.query("poster").map(|login| state.user_ids(&[login.to_owned()], 400)).transpose()?;
    let mut pulls = state.pulls(|issue, pull| {
        issue.repo == call.repo
            && call.admits_state(!issue.is_open())
            && call.admits("milestone", &issue.milestone.to_string())
            && (labels.is_empty() || labels.iter().any(|label| issue.labels.contains(label)))
            && poster.as_ref().is_none_or(|poster| poster.contains(&issue.author))
            && (state.version < Version::V16
                || call.admits("base", &pull.base) && call.admits("head", &pull.head))
    });
    sort(call, &mut pulls);
    Ok(Page::of(state, call, pulls).linked(|issue| state.pull_json(call, issue)))
}

fn get(state: &mut State, call: &Call) -> Outcome {
    Ok(Reply::ok(state.pull_json(call, state.pull_at(call)?.0)))
}

fn get_by_branches(state: &mut State, call: &Call) -> Outcome {
    let (repo, head, _) = state.find_head(call, call.param("head"))?;
    state
        .one_pull(call, |pull| pull.head_repo == repo && pull.head == head && pull.base == call.param("base"))
}

fn get_by_merge(state: &mut State, call: &Call) -> Outcome {
    state.one_pull(call, |pull| pull.merge.as_ref().is_some_and(|(sha, _)| sha == call.param("sha")))
}

/// Unlike on an issue, a reader's labels and assignees are kept.
fn create(state: &mut State, call: &Call) -> Outcome {
    let form: Form = call.form()?;
    required("Head", &form.head)?;
    required("Base", &form.base)?;
    required("Title", form.title.trim())?;
    if form.head == form.base {
        return Err(Reply::error(
            422,
            "Invalid PullRequest: There are no changes between the head and the base",
        ));
    }
    let merge_base = state.find_end(call.repo, "base", &form.base)?;
    let (head_repo, head, tip) = state.find_head(call, &form.head)?;
    state.git(call.repo)?.branch(&form.base)?;
    state.git(head_repo)?.branch(head)?;
    state.refuse_duplicate(call.repo, head_repo, head, &form.base)?;
    if let Some(milestone) = form.milestone.filter(|id| *id > 0) {
        state.milestone(call.repo, milestone)?;
    }
    let (head, base) = (head.to_owned(), form.base.clone());
    let pull =
        Pull { head_repo, head, base, tip, merge_base, merge: None, conflicted: false, checking_until: 0 };
    let id = state.open_issue(call, &form, Some(pull))?;
    state.refresh_pull(id, call.doer)?;
    state.trigger(&Event::pull_request(state.pull(id)?, call.doer));
    Ok(Reply::created(state.pull_json(call, state.issues.get(id)?)))
}

fn edit(state: &mut State, call: &Call) -> Outcome {
    let (id, form) = (state.pull_at(call)?.0.id, call.form::<Form>()?);
    let form = Form { milestone: form.milestone.filter(|id| *id != 0), updated_at: None, ..form };
    state.edit_issue(call, id, &form, 422)?;
    state.retarget(call, id, &form.base)?;
    Ok(Reply::created(state.pull_json(call, state.issues.get(id)?)))
}

fn diff(state: &mut State, call: &Call) -> Outcome {
    Ok(Reply::raw(200, TEXT, state.pull_at(call)?.1.diff()))
}

fn commits(state: &mut State, call: &Call) -> Outcome {
    let pull = state.pull_at(call)?.1;
    Ok(Page::of(state, call, pull.tip.ahead_of(&pull.merge_base))
        .linked(|commit| state.commit_json(call, commit)))
}

fn files(state: &mut State, call: &Call) -> Outcome {
    let pull = state.pull_at(call)?.1;
    let (web, api, sha) = (state.web_url(call.repo), state.api_url(call.repo), &pull.tip.sha);
    Ok(Page::of(state, call, pull.changes()).linked(|change| {
        let ((additions, deletions), link) = (change.counts(), escape(change.path()));
        let status = match (change.old, change.new) {
            (None, _) => "added",
            (_, None) => "deleted",
            _ if change.renamed_from().is_some() => "renamed",
            _ if additions + deletions == 0 => "unchanged",
            _ => "changed",
        };
        let file = json!({
            "filename": change.path(), "status": status, "additions": additions, "deletions": deletions,
            "changes": additions + deletions, "html_url": format!("{web}/src/commit/{sha}/{link}"),
            "contents_url": format!("{api}/contents/{link}?ref={sha}"), "raw_url": format!("{web}/raw/commit/{sha}/{link}"),
        });
        joined([file, change.renamed_from().map(|path| json!({"previous_filename": path})).unwrap_or_default()])
    }))
}
