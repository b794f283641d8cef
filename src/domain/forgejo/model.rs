//! The parts of Forgejo's replies that we show. Only what identifies an item is required, and states are open sets.

use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize};
use serde_with::skip_serializing_none;

use super::or_default;
use crate::domain::arguments::Repo;
use crate::domain::failure::{Reason, Result};

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct User {
    pub id: i64,
    pub login: String,
    pub full_name: Option<String>,
    pub html_url: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Person {
    #[serde(default, deserialize_with = "or_default")]
    pub login: String,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Repository {
    pub id: u64,
    pub full_name: String,
    pub description: Option<String>,
    pub private: Option<bool>,
    pub archived: Option<bool>,
    pub default_branch: Option<String>,
    pub html_url: Option<String>,
    #[serde(skip_serializing)]
    pub empty: Option<bool>,
    #[serde(skip_serializing)]
    pub created_at: Option<String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Branch {
    pub name: String,
    pub protected: Option<bool>,
    #[serde(rename(deserialize = "commit"), default, deserialize_with = "commit_id")]
    pub commit_sha: Option<String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Label {
    pub id: u64,
    pub name: String,
    pub color: Option<String>,
    pub description: Option<String>,
    #[serde(skip_serializing)]
    pub exclusive: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct LabelRef {
    pub id: u64,
    pub name: String,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Milestone {
    pub id: u64,
    pub title: String,
    pub state: Option<String>,
    pub description: Option<String>,
    pub due_on: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct MilestoneRef {
    pub id: u64,
    pub title: String,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Issue {
    pub id: u64,
    pub number: u64,
    #[serde(default, deserialize_with = "or_default")]
    pub title: String,
    pub state: Option<String>,
    pub html_url: Option<String>,
    pub updated_at: Option<String>,
    pub user: Option<Person>,
    #[serde(default, deserialize_with = "present_items")]
    pub assignees: Vec<Person>,
    #[serde(default, deserialize_with = "present_items")]
    pub labels: Vec<LabelRef>,
    pub milestone: Option<MilestoneRef>,
    #[serde(rename(deserialize = "pull_request"), default, deserialize_with = "is_present")]
    pub is_pull_request: bool,
    #[serde(rename(deserialize = "comments"), skip_serializing)]
    pub comment_count: Option<u64>,
    pub body: Option<String>,
    #[serde(skip_serializing)]
    pub created_at: Option<String>,
}

impl Issue {
    /// As lists show it.
    pub fn summary(self) -> Self {
        Self { body: None, ..self }
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Comment {
    pub id: u64,
    #[serde(default, deserialize_with = "or_default")]
    pub body: String,
    pub html_url: Option<String>,
    pub updated_at: Option<String>,
    pub user: Option<Person>,
    #[serde(skip_deserializing)]
    pub body_sha256: Option<String>,
    #[serde(skip_serializing)]
    pub created_at: Option<String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct PullSide {
    #[serde(rename = "ref", default, deserialize_with = "or_default")]
    pub reference: String,
    #[serde(default, deserialize_with = "or_default")]
    pub sha: String,
    /// The branch's name even after it is deleted, when `ref` becomes `refs/pull/N/head`.
    #[serde(skip_serializing)]
    pub label: Option<String>,
    #[serde(skip_serializing)]
    pub repo: Option<RepoRef>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct RepoRef {
    #[serde(default, deserialize_with = "or_default")]
    pub full_name: String,
}

impl RepoRef {
    pub fn parse(&self) -> Option<Repo> {
        let (owner, name) = self.full_name.split_once('/')?;
        Repo::new(owner, name).ok()
    }
}

/// An issue or pull request in a list that spans repositories.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct RepoIssue {
    #[serde(rename(deserialize = "repository"), default, deserialize_with = "full_name")]
    pub repo: String,
    #[serde(flatten)]
    pub issue: Issue,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Pull {
    pub id: u64,
    pub number: u64,
    #[serde(default, deserialize_with = "or_default")]
    pub title: String,
    pub state: Option<String>,
    pub draft: Option<bool>,
    pub html_url: Option<String>,
    pub updated_at: Option<String>,
    pub user: Option<Person>,
    #[serde(default, deserialize_with = "or_default")]
    pub base: PullSide,
    #[serde(default, deserialize_with = "or_default")]
    pub head: PullSide,
    pub mergeable: Option<bool>,
    pub merged: Option<bool>,
    pub merge_commit_sha: Option<String>,
    pub changed_files: Option<u64>,
    pub additions: Option<u64>,
    pub deletions: Option<u64>,
    #[serde(default, deserialize_with = "detail_items")]
    pub labels: Option<Vec<LabelRef>>,
    #[serde(default, deserialize_with = "detail_items")]
    pub assignees: Option<Vec<Person>>,
    #[serde(default, deserialize_with = "detail_items")]
    pub requested_reviewers: Option<Vec<Person>>,
    pub body: Option<String>,
    #[serde(skip_serializing)]
    pub milestone: Option<MilestoneRef>,
    #[serde(skip_serializing)]
    pub merge_base: Option<String>,
    #[serde(skip_serializing)]
    pub created_at: Option<String>,
}

impl Pull {
    /// As lists show it.
    pub fn summary(self) -> Self {
        let (changed_files, additions, deletions) = (None, None, None);
        let (labels, assignees, requested_reviewers) = (None, None, None);
        Self {
            changed_files,
            additions,
            deletions,
            labels,
            assignees,
            requested_reviewers,
            body: None,
            ..self
        }
    }

    pub fn is_open(&self) -> bool {
        self.state.as_deref() == Some("open")
    }

    pub fn is_merged(&self) -> bool {
        self.merged == Some(true)
    }

    pub fn require_head(&self, expected: &str) -> Result<()> {
        if self.head.sha == expected {
            return Ok(());
        }
        let message =
            "The head is not `expected_head_sha`. Read the pull request again and review what is new.";
        Err(Reason::Conflict.because(message).with("head_sha", self.head.sha.as_str()))
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ChangedFile {
    pub filename: String,
    pub previous_filename: Option<String>,
    pub status: Option<String>,
    pub additions: Option<u64>,
    pub deletions: Option<u64>,
    pub changes: Option<u64>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Review {
    pub id: u64,
    #[serde(default, deserialize_with = "or_default")]
    pub state: String,
    #[serde(default, deserialize_with = "or_default")]
    pub body: String,
    pub commit_id: Option<String>,
    pub user: Option<Person>,
    pub submitted_at: Option<String>,
    pub stale: Option<bool>,
    pub dismissed: Option<bool>,
    pub html_url: Option<String>,
    /// Whether branch protection counts it.
    #[serde(skip_serializing)]
    pub official: Option<bool>,
    #[serde(skip_serializing)]
    pub comments_count: Option<u64>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Status {
    pub id: u64,
    #[serde(default, deserialize_with = "or_default")]
    pub context: String,
    #[serde(rename(deserialize = "status"), default, deserialize_with = "or_default")]
    pub state: String,
    pub description: Option<String>,
    pub target_url: Option<String>,
    pub created_at: Option<String>,
}

fn commit_id<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    #[derive(Deserialize)]
    struct Commit {
        id: Option<String>,
    }
    Ok(Option::<Commit>::deserialize(from)?.and_then(|commit| commit.id))
}

fn full_name<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    Ok(Option::<RepoRef>::deserialize(from)?.map(|repo| repo.full_name).unwrap_or_default())
}

fn is_present<'de, D: Deserializer<'de>>(from: D) -> Result<bool, D::Error> {
    Ok(Option::<IgnoredAny>::deserialize(from)?.is_some())
}

/// A list may be `null`, and may hold a `null` for a deleted user or a team.
pub fn present_items<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Vec<T>, D::Error> {
    Ok(super::Listing::deserialize(from)?.rows)
}

fn detail_items<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Option<Vec<T>>, D::Error> {
    present_items(from).map(Some)
}
