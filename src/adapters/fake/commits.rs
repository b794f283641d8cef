//! Commits, history and comparisons.

use std::sync::Arc;

use super::diff::{Change, changes, unified};
use super::git::{Commit, tree_id};
use super::prelude::*;
use super::refs::check_ref_name;
use super::reply::TEXT;

pub const ROUTES: &[Route] = &[
    Route::new("GET ~/commits", Scope::Repository, Need::Anyone, list),
    Route::new("GET ~/git/commits/:ref.diff", Scope::Repository, Need::Anyone, diff),
    Route::new("GET ~/git/commits/:ref", Scope::Repository, Need::Anyone, get),
    Route::new("GET ~/compare/*range", Scope::Repository, Need::Anyone, compare),
];

pub fn unsigned() -> Value {
    json!({"verified": false, "reason": "gpg.error.not_signed_commit", "signature": "", "signer": null, "payload": ""})
}

/// Lines added and deleted over all the files.
pub fn totals(changes: &[Change]) -> (usize, usize) {
    changes.iter().map(Change::counts).fold((0, 0), |sum, file| (sum.0 + file.0, sum.1 + file.1))
}

/// A commit's files, where a rename is a removal and an addition.
fn affected_files(commit: &Commit) -> Vec<Value> {
    let file = |path: &str, status: &str| json!({"filename": path, "status": status});
    let rows = |change: Change| match (change.old, change.new) {
        (Some((old, _)), Some((new, _))) if old == new => vec![file(new, "modified")],
        (old, new) => new
            .map(|(path, _)| file(path, "added"))
            .into_iter()
            .chain(old.map(|(path, _)| file(path, "removed")))
            .collect(),
    };
    changes(commit.parent_tree(), &commit.tree).into_iter().flat_map(rows).collect()
}

impl State {
    pub fn commit_link_json(&self, repo: Id, commit: &Commit) -> Value {
        json!({"url": format!("{}/git/commits/{}", self.api_url(repo), commit.sha), "sha": commit.sha, "created": commit.time})
    }

    /// Where the commit is, and where it comes from.
    pub fn commit_place_json(&self, repo: Id, commit: &Commit) -> Value {
        let parents: Value =
            commit.parents.iter().map(|parent| self.commit_link_json(repo, parent)).collect();
        let html_url = format!("{}/commit/{}", self.web_url(repo), commit.sha);
        joined([self.commit_link_json(repo, commit), json!({"html_url": html_url, "parents": parents})])
    }

    /// What git itself records.
    pub fn commit_record_json(&self, repo: Id, commit: &Commit) -> Value {
        let person = json!({"name": self.login(commit.author), "email": self.email(commit.author), "date": commit.time});
        let (api, tree) = (self.api_url(repo), tree_id(&commit.tree, ""));
        json!({
            "url": format!("{api}/git/commits/{}", commit.sha), "author": person, "committer": person,
            "message": commit.message, "tree": {"url": format!("{api}/git/trees/{tree}"), "sha": tree, "created": commit.time},
        })
    }

    pub fn commit_json(&self, call: &Call, commit: &Commit) -> Value {
        let wants = |part| call.flag(part).unwrap_or(true);
        let stats = wants("stat").then(|| {
            let (additions, deletions) = totals(&changes(commit.parent_tree(), &commit.tree));
            json!({"total": additions + deletions, "additions": additions, "deletions": deletions})
        });
        let verification = json!({"verification": wants("verification").then(unsigned)});
        let details = json!({
            "commit": joined([self.commit_record_json(call.repo, commit), verification]),
            "author": self.user_json(commit.author), "committer": self.user_json(commit.author),
            "files": wants("files").then(|| affected_files(commit)), "stats": stats,
        });
        joined([self.commit_place_json(call.repo, commit), details])
    }

    /// Reads `branch` or `owner:branch`: the repository it is in, its name, and its commit.
    pub fn find_head<'a>(&self, call: &Call, head: &'a str) -> Outcome<(Id, &'a str, Arc<Commit>)> {
        let base = self.repos.get(call.repo)?;
        let (owner, name) = match head.split_once(':') {
            Some((owner, name)) => (self.account_named(owner)?.id, name),
            None => (base.owner, head),
        };
        let related =
            |repo: &super::repos::Repo| repo.parent == Some(base.id) || base.parent == Some(repo.id);
        let repo = if owner == base.owner {
            base
        } else {
            self.repos.find(|repo| repo.owner == owner && related(repo))?
        };
        if self.caller_access(call, repo.id) == Access::None {
            return Err(Reply::not_found());
        }
        Ok((repo.id, name, self.find_end(repo.id, "head", name)?))
    }

    /// One end of a comparison.
    pub fn find_end(&self, repo: Id, end: &str, name: &str) -> Outcome<Arc<Commit>> {
        self.git(repo)?.resolve(name).cloned().map_err(|missing| {
            let cause = format!(
                "could not find '{name}' to be a commit, branch or tag in the {end} repository {}",
                self.full_name(repo)
            );
            missing.wrapped(|body| joined([body, json!({"errors": [cause]})]))
        })
    }
}

fn list(state: &mut State, call: &Call) -> Outcome {
    if state.git(call.repo)?.is_empty() {
        return Err(Reply::error(409, "Git Repository is empty."));
    }
    let tip = state.commit_at(call.repo, call.query("sha"))?;
    let mut commits = match call.query("not") {
        Some(base) => tip.ahead_of(state.git(call.repo)?.resolve(base)?),
        None => tip.history(),
    };
    if let Some(path) = call.query("path") {
        commits.retain(|commit| commit.touches(path.trim_matches('/')));
        if commits.is_empty() {
            return Err(Reply::not_found());
        }
    }
    Ok(Page::of(state, call, commits).linked(|commit| state.commit_json(call, commit)))
}

fn get(state: &mut State, call: &Call) -> Outcome {
    let name = call.param("ref");
    check_ref_name("sha", name).map_err(|_| Reply::error(422, format!("no valid ref or sha: {name}")))?;
    Ok(Reply::ok(state.commit_json(call, state.commit_at(call.repo, Some(name))?)))
}

fn diff(state: &mut State, call: &Call) -> Outcome {
    let commit = state.commit_at(call.repo, Some(call.param("ref")))?;
    // A first commit is given as `git show` prints it.
    let heading = commit.parents.is_empty().then(|| {
        let message: String = commit.message.lines().map(|line| format!("    {line}\n")).collect();
        format!("commit {}\nAuthor: {}\n\n{message}\n", commit.sha, state.login(commit.author))
    });
    let changes = unified(commit.parent_tree(), &commit.tree);
    Ok(Reply::raw(200, TEXT, [heading.unwrap_or_default().as_bytes(), changes.as_ref()].concat()))
}

fn compare(state: &mut State, call: &Call) -> Outcome {
    let (range, default) = (call.param("range"), &state.repos.get(call.repo)?.default_branch);
    let (base, head) = range.split_once("...").or_else(|| range.split_once("..")).unwrap_or((default, range));
    let (base, (_, _, head)) = (state.find_end(call.repo, "base", base)?, state.find_head(call, head)?);
    let commits = head.ahead_of(&base);
    let listed = commits.iter().filter(|_| call.flag("files").unwrap_or(true));
    Ok(Reply::ok(json!({
        "total_commits": commits.len(),
        "commits": commits.iter().map(|commit| state.commit_json(call, commit)).collect::<Value>(),
        "files": listed.flat_map(|commit| affected_files(commit)).collect::<Value>(),
    })))
}
