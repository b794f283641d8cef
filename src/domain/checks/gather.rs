//! Reading what the verdict is made from.

use super::Observation;
use crate::domain::arguments::Repo;
use crate::domain::engine::Reader;
use crate::domain::failure::{Reason, Result};
use crate::domain::forgejo::actions::{RUNS_FROM, Run};

/// Every page of a commit's statuses and, unless those already rule out a success, its runs.
/// `sha` must be a whole SHA that exists: any other looks like a commit with no checks.
pub async fn gather(forge: Reader<'_>, repo: &Repo, sha: &str) -> Result<Observation> {
    let statuses = forge.all(repo.combined_status(sha)).await?;
    let at = forge.server_time().unwrap_or_else(|| forge.wall_time());
    let mut observation = Observation { statuses, runs: None, at };
    // Runs are read second, so that a job planned between the two reads shows in them.
    if observation.statuses_pass() {
        observation.runs = runs_of_commit(forge, repo, sha).await?;
    }
    Ok(observation)
}

/// `None` where the server does not list runs for this user, or the repository has Actions off.
pub async fn runs_of_commit(forge: Reader<'_>, repo: &Repo, sha: &str) -> Result<Option<Vec<Run>>> {
    let server = forge.server().await?;
    if !server.is_gitea() && !server.is_forgejo_from(RUNS_FROM) {
        return Ok(None);
    }
    match forge.all(repo.at("actions/runs").query("head_sha", sha)).await {
        Err(failure) if matches!(failure.reason, Reason::PermissionDenied | Reason::NotFound) => Ok(None),
        runs => runs.map(Some),
    }
}
