//! An in-memory Forgejo.

use async_trait::async_trait;

use crate::ports::credentials::{Auth, Credential};
use crate::ports::forgejo::{ForgejoApi, NetworkFault, Request, Response, SendError};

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JobId(pub i64);

#[derive(Clone)]
pub struct Fake;

impl Fake {
    pub fn new(_version: Version) -> Self {
        Self
    }
    pub fn demo() -> (Self, Credential) {
        (Self, Credential { first: Auth::Anonymous, fallback: None })
    }
    pub fn add_user(&self, _login: &str, _password: &str, _admin: bool) {}
    pub fn add_token(&self, _login: &str, _scopes: &[&str]) -> String {
        String::new()
    }
    pub fn add_repo_token(&self, _login: &str, _scopes: &[&str], _repos: &[&str]) -> String {
        String::new()
    }
    pub fn set_max_page_size(&self, _size: usize) {}
    pub fn set_root_url(&self, _url: &str) {}
    pub fn router(&self) -> axum::Router {
        axum::Router::new()
    }
    pub fn start_next_job(&self, _repo: &str) -> Option<JobId> {
        None
    }
    pub fn finish_job(&self, _job: JobId, _result: &str, _log: &str) {}
}

#[async_trait]
impl ForgejoApi for Fake {
    async fn send(&self, _request: Request, _auth: &Auth) -> Result<Response, SendError> {
        Err(SendError::NotSent(NetworkFault::Unreachable))
    }
}
