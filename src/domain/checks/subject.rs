//! What a caller asks about: a pull request or a ref, and the commit that it stands for now.

use std::fmt;

use futures_util::future::{OptionFuture, join};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::domain::arguments::{Repo, is_sha};
use crate::domain::engine::Reader;
use crate::domain::failure::{Reason, Result};
use crate::domain::forgejo::model::Pull;
use crate::domain::forgejo::or_default;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Pull(u64),
    /// A branch, a tag or a commit.
    Ref(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Head {
    pub sha: String,
    /// The globs that branch protection requires.
    pub required: Vec<String>,
    /// When the pull request was opened, which sets off runs of its own.
    pub opened_at: Option<Timestamp>,
    /// The branch that a pull request goes into.
    base: Option<String>,
}

impl Head {
    fn of_pull(pull: Pull, required: Vec<String>) -> Self {
        let opened_at = pull.created_at.and_then(|time| time.parse().ok());
        Self { sha: pull.head.sha, required, opened_at, base: Some(pull.base.reference) }
    }
}

/// Unlike the protection rule itself, this is shown to every reader.
#[derive(Deserialize)]
struct GuardedBranch {
    commit: Tip,
    #[serde(default, deserialize_with = "or_default")]
    enable_status_check: bool,
    #[serde(default, deserialize_with = "or_default")]
    status_check_contexts: Vec<String>,
}

#[derive(Deserialize)]
struct Tip {
    #[serde(alias = "sha")]
    id: String,
}

impl GuardedBranch {
    fn into_head(self) -> Head {
        let required = if self.enable_status_check { self.status_check_contexts } else { Vec::new() };
        Head { sha: self.commit.id, required, opened_at: None, base: None }
    }
}

/// The contexts that a pull request into `branch` must pass.
async fn required_contexts(forge: Reader<'_>, repo: &Repo, branch: &str) -> Result<Vec<String>> {
    let branch = forge.find::<GuardedBranch>(repo.branch(branch)).await?;
    Ok(branch.map(|branch| branch.into_head().required).unwrap_or_default())
}

impl Subject {
    pub async fn head(&self, forge: Reader<'_>, repo: &Repo) -> Result<Head> {
        Ok(self.head_and(forge, repo, |_| async { Ok(()) }).await?.0)
    }

    /// Also runs `read` on the commit, which need not wait for what a pull request's base requires.
    pub async fn head_and<T, F: Future<Output = Result<T>>>(
        &self,
        forge: Reader<'_>,
        repo: &Repo,
        read: impl FnOnce(String) -> F,
    ) -> Result<(Head, T)> {
        match self {
            Self::Pull(index) => {
                let pull = pull_with_head(forge, repo, *index).await?;
                let required = required_contexts(forge, repo, &pull.base.reference);
                let (required, read) = join(required, read(pull.head.sha.clone())).await;
                Ok((Head::of_pull(pull, required?), read?))
            }
            Self::Ref(name) => {
                let head = head_of_ref(forge, repo, name).await?;
                let read = read(head.sha.clone()).await?;
                Ok((head, read))
            }
        }
    }

    /// As [`Self::head`], but a pull request is read together with the base that it had at `last`.
    pub async fn head_again(&self, forge: Reader<'_>, repo: &Repo, last: &Head) -> Result<Head> {
        let Self::Pull(index) = self else { return self.head(forge, repo).await };
        let of_last_base = last.base.as_ref().map(|base| required_contexts(forge, repo, base));
        let (pull, required) =
            join(pull_with_head(forge, repo, *index), OptionFuture::from(of_last_base)).await;
        let pull = pull?;
        let required = match required.filter(|_| last.base.as_ref() == Some(&pull.base.reference)) {
            Some(required) => required?,
            None => required_contexts(forge, repo, &pull.base.reference).await?,
        };
        Ok(Head::of_pull(pull, required))
    }

    /// The commit alone, which for a pull request takes one request less.
    pub async fn sha(&self, forge: Reader<'_>, repo: &Repo) -> Result<String> {
        match self {
            Self::Pull(index) => Ok(pull_with_head(forge, repo, *index).await?.head.sha),
            Self::Ref(name) => Ok(head_of_ref(forge, repo, name).await?.sha),
        }
    }

    /// False for a commit named by its SHA.
    pub fn can_move(&self) -> bool {
        !matches!(self, Self::Ref(name) if is_sha(name))
    }
}

async fn pull_with_head(forge: Reader<'_>, repo: &Repo, index: u64) -> Result<Pull> {
    let pull: Pull = forge.get(repo.pull(index)).await?;
    Reason::NotFound.unless(is_sha(&pull.head.sha), || "The pull request has no head commit.")?;
    Ok(pull)
}

async fn head_of_ref(forge: Reader<'_>, repo: &Repo, name: &str) -> Result<Head> {
    let branch = name.strip_prefix("refs/heads/").unwrap_or(name);
    if !is_sha(name)
        && !name.starts_with("refs/tags/")
        && let Some(branch) = forge.find::<GuardedBranch>(repo.branch(branch)).await?
    {
        let mut head = branch.into_head();
        // A push never posts these, so waiting for them could only time out.
        head.required
            .retain(|glob| !glob.ends_with("(pull_request)") && !glob.ends_with("(pull_request_target)"));
        return Ok(head);
    }
    let commit = forge.get::<Tip>(repo.commit(name)).await.map_err(|failure| {
        let message = format!("{repo} has no branch, tag or commit {name:?}, or this user cannot see it.");
        failure.reworded(Reason::NotFound, message)
    })?;
    Ok(Head { sha: commit.id, required: Vec::new(), opened_at: None, base: None })
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pull(index) => write!(f, "#{index}"),
            Self::Ref(name) => f.write_str(name),
        }
    }
}
