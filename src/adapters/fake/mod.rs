//! An in-memory Forgejo behind [`ForgejoApi`], for `--demo` and for tests.
//!
//! It keeps real state and the quirks of each supported version, and shares no types with the
//! domain, so the two cannot agree on a mistake. Each area holds its rows, routes and JSON.

mod accounts;
mod actions;
mod call;
mod comments;
mod commits;
mod contents;
mod demo;
mod dependencies;
mod diff;
mod edits;
mod git;
mod issues;
mod labels;
mod merge;
mod milestones;
mod mount;
mod notifications;
mod protection;
mod pulls;
mod refs;
mod releases;
mod reply;
mod repos;
mod reviews;
mod routes;
mod runner;
mod search;
mod state;
mod statuses;
#[cfg(test)]
mod tests;
mod trees;
mod web;
mod workflows;

/// What every area needs.
mod prelude {
    pub use jiff::Timestamp;
    pub use serde::Deserialize;
    pub use serde_json::{Value, json};

    pub use super::Version;
    pub use super::accounts::{Access, NOBODY};
    pub use super::call::{Call, Page, required};
    pub use super::reply::{Outcome, Reply, escape, joined};
    pub use super::routes::{Need, Route, Scope};
    pub use super::state::{Id, State};
}

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;

use self::git::Mode;
use self::state::State;
use crate::ports::credentials::{Auth, Credential};
use crate::ports::forgejo::{ForgejoApi, Request, Response, SendError};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Version {
    V11,
    V15,
    V16,
    V17,
}

impl Version {
    pub const ALL: [Self; 4] = [Self::V11, Self::V15, Self::V16, Self::V17];

    pub fn major(self) -> u8 {
        match self {
            Self::V11 => 11,
            Self::V15 => 15,
            Self::V16 => 16,
            Self::V17 => 17,
        }
    }
}

/// The id by which the Actions routes know a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JobId(pub i64);

/// A handle on one instance; clones share it.
#[derive(Clone)]
pub struct Fake(Arc<Mutex<State>>);

impl Fake {
    /// An instance with no users and no repositories.
    pub fn new(version: Version) -> Self {
        Self(Arc::new(Mutex::new(State::new(version))))
    }

    /// Forgejo 16 with the sample `acme/rocket`, and the credential of its maintainer alice.
    pub fn demo() -> (Self, Credential) {
        let fake = Self::new(Version::V16);
        let credential = demo::seed(&mut fake.state());
        (fake, credential)
    }

    pub fn add_user(&self, login: &str, password: &str, admin: bool) {
        self.state().add_user(login, password, admin);
    }

    /// Makes a token with scopes such as `all`, `write:issue` or `read:repository`.
    pub fn add_token(&self, login: &str, scopes: &[&str]) -> String {
        self.state().add_token(login, scopes, None)
    }

    /// Makes a token that, outside `repos` (each `owner/name`), can only read what is public.
    pub fn add_repo_token(&self, login: &str, scopes: &[&str], repos: &[&str]) -> String {
        self.state().add_token(login, scopes, Some(repos))
    }

    /// Commits a symbolic link to the default branch, which no REST route can. False if there is no such branch.
    pub fn add_symlink(&self, repo: &str, path: &str, target: &str) -> bool {
        self.state().commit_link(repo, path, Mode::Symlink, target).is_ok()
    }

    /// As [`Self::add_symlink`], for a submodule.
    pub fn add_submodule(&self, repo: &str, path: &str, url: &str) -> bool {
        self.state().commit_link(repo, path, Mode::Submodule, url).is_ok()
    }

    pub fn set_max_page_size(&self, size: usize) {
        self.state().max_page_size = size.max(1);
    }

    /// Sets the origin that links in replies start with.
    pub fn set_root_url(&self, url: &str) {
        self.state().root = url.trim_end_matches('/').to_owned();
    }

    /// Keeps each later conflict check running for this many requests after the one that began it.
    pub fn set_conflict_check_requests(&self, requests: u64) {
        self.state().conflict_check_requests = requests;
    }

    /// Moves the instance's clock forward.
    pub fn advance(&self, by: Duration) {
        let mut state = self.state();
        state.clock_lead = state.clock_lead.saturating_add(by);
    }

    /// Plays a runner: picks up the oldest waiting job of `owner/name`.
    pub fn start_next_job(&self, repo: &str) -> Option<JobId> {
        self.state().start_next_job(repo).map(JobId)
    }

    /// Ends a job as `success`, `cancelled` or `skipped`; any other result is a failure.
    pub fn finish_job(&self, job: JobId, result: &str, log: &str) {
        self.state().finish_job(job.0, result, log);
    }

    fn state(&self) -> MutexGuard<'_, State> {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        state.read_clock();
        state
    }

    fn answer(&self, request: &Request, auth: &Auth) -> http::Response<bytes::Bytes> {
        let mut state = self.state();
        state.serve(request, auth).into_http(state.now)
    }
}

#[async_trait]
impl ForgejoApi for Fake {
    async fn send(&self, request: Request, auth: &Auth) -> Result<Response, SendError> {
        request.departure.mark();
        let (head, body) = self.answer(&request, auth).into_parts();
        Ok(Response { status: head.status, headers: head.headers, body: reply::in_chunks(body) })
    }
}
