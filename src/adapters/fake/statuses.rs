//! Commit statuses.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::prelude::*;

pub const ROUTES: &[Route] = &[
    Route::new("GET ~/statuses/:ref", Scope::Repository, Need::Anyone, list),
    Route::new("POST ~/statuses/:ref", Scope::Repository, Need::Writer, create),
    Route::new("GET ~/commits/:ref/statuses", Scope::Repository, Need::Anyone, list),
    Route::new("GET ~/commits/:ref/status", Scope::Repository, Need::Anyone, combined),
];

const WORST_FIRST: [&str; 6] = ["error", "failure", "warning", "pending", "success", "skipped"];

/// What a check says. Any text is stored as its state.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Report {
    pub state: String,
    pub context: String,
    pub description: String,
    pub target_url: String,
}

pub struct Status {
    pub report: Report,
    sha: String,
    /// Counts per commit, and is served as the id.
    index: usize,
    creator: Id,
    created: Timestamp,
}

/// The worst of the known states, or nothing.
pub fn worst(statuses: &[&Status]) -> &'static str {
    WORST_FIRST
        .into_iter()
        .find(|state| statuses.iter().any(|status| status.report.state == *state))
        .unwrap_or_default()
}

impl State {
    fn statuses(&self, repo: Id, sha: &str) -> Vec<&Status> {
        self.repos
            .get(repo)
            .iter()
            .flat_map(|repo| &repo.statuses)
            .filter(|status| status.sha == sha)
            .collect()
    }

    /// The last status of each context, newest first.
    pub fn latest_statuses(&self, repo: Id, sha: &str) -> Vec<&Status> {
        let mut seen = HashSet::new();
        self.statuses(repo, sha)
            .into_iter()
            .rev()
            .filter(|status| seen.insert(&status.report.context))
            .collect()
    }

    pub fn add_status(&mut self, repo: Id, sha: &str, creator: Id, mut report: Report) -> Outcome<()> {
        for text in [&mut report.context, &mut report.description, &mut report.target_url] {
            *text = text.trim().to_owned();
        }
        let status = Status {
            report,
            sha: sha.to_owned(),
            index: self.statuses(repo, sha).len() + 1,
            creator,
            created: self.now,
        };
        self.repos.get_mut(repo)?.statuses.push(status);
        Ok(())
    }

    fn status_json(&self, repo: Id, status: &Status) -> Value {
        let Report { state, context, description, target_url } = &status.report;
        json!({
            "id": status.index, "status": state, "target_url": target_url, "description": description,
            "url": format!("{}/statuses/{}", self.api_url(repo), status.sha), "context": context,
            "creator": self.user_json(status.creator), "created_at": status.created, "updated_at": status.created,
        })
    }
}

/// A name that is no branch matches the first branch that it begins; anything else passes for a commit id.
fn commit_id(state: &State, call: &Call) -> Outcome<String> {
    let (git, name) = (state.git(call.repo)?, call.param("ref"));
    let by_prefix = || git.branches.iter().find(|(branch, _)| branch.starts_with(name)).map(|(_, tip)| tip);
    Ok(git.resolve(name).ok().or_else(by_prefix).map_or(name, |commit| &commit.sha).to_owned())
}

fn list(state: &mut State, call: &Call) -> Outcome {
    let mut statuses = state.statuses(call.repo, &commit_id(state, call)?);
    statuses.retain(|status| call.admits("state", &status.report.state));
    match call.query("sort") {
        Some("leastindex") => statuses.reverse(),
        Some("highestindex" | "oldest" | "leastupdate") => {}
        // By the second only, so statuses of one second stay oldest first.
        _ => statuses.sort_by_key(|status| Reverse(status.created)),
    }
    Ok(Page::if_asked(state, call, statuses).linked(|status| state.status_json(call.repo, status)))
}

/// `state` and `total_count` cover only the page returned.
fn combined(state: &mut State, call: &Call) -> Outcome {
    let sha = commit_id(state, call)?;
    let page = Page::if_asked(state, call, state.latest_statuses(call.repo, &sha));
    if page.rows.is_empty() {
        return Ok(Reply::ok(json!({
            "state": "", "sha": "", "total_count": 0, "statuses": null, "repository": null, "commit_url": "", "url": "",
        })));
    }
    let summary = json!({
        "state": worst(&page.rows).replace("error", "failure"), "sha": sha, "total_count": page.rows.len(),
        "repository": state.repo_json(call, call.repo), "commit_url": "", "url": "",
    });
    let reply = page.counted(|status| state.status_json(call.repo, status));
    Ok(reply.wrapped(|statuses| joined([summary, json!({"statuses": statuses})])))
}

fn create(state: &mut State, call: &Call) -> Outcome {
    let name = call.param("ref");
    let unknown = |_| {
        Reply::error(
            if state.version == Version::V11 { 500 } else { 404 },
            format!("object does not exist [id: {name}]"),
        )
    };
    let sha = state.git(call.repo)?.resolve(name).map_err(unknown)?.sha.clone();
    state.add_status(call.repo, &sha, call.doer, call.form()?)?;
    Ok(Reply::created(
        state.statuses(call.repo, &sha).pop().map(|status| state.status_json(call.repo, status)),
    ))
}
