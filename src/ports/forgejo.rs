//! One request to a Forgejo instance, and its reply.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::stream::BoxStream;
use http::{HeaderMap, Method, StatusCode};

use super::credentials::Auth;

#[async_trait]
pub trait ForgejoApi: Send + Sync {
    /// Sends the request once: no retry, and no redirect is followed.
    async fn send(&self, request: Request, auth: &Auth) -> Result<Response, SendError>;
}

#[derive(Clone)]
pub struct Request {
    pub method: Method,
    /// Percent-encoded path and query from the instance's root, such as `/api/v1/user?page=1`.
    pub target: String,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub phase: Phase,
    pub departure: Departure,
}

impl Request {
    pub fn new(method: Method, target: impl Into<String>) -> Self {
        Self {
            method,
            target: target.into(),
            headers: HeaderMap::new(),
            body: Bytes::new(),
            phase: Phase::Read,
            departure: Departure::default(),
        }
    }

    /// The target without its query.
    pub fn path(&self) -> &str {
        self.target.split_once('?').map_or(&self.target, |(path, _)| path)
    }
}

/// The part of a call that a request belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Phase {
    Read,
    Preflight,
    Write,
    ReadBack,
}

/// Marked by the adapter just before the request can leave, so that a caller who stops
/// waiting still knows whether it may have arrived.
#[derive(Clone, Default)]
pub struct Departure(Arc<AtomicBool>);

impl Departure {
    pub fn mark(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    pub fn happened(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }
}

pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: BoxStream<'static, Result<Bytes, NetworkFault>>,
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SendError {
    /// No byte of the request reached the server.
    #[error("not sent: {0}")]
    NotSent(NetworkFault),
    #[error("maybe sent: {0}")]
    MaybeSent(NetworkFault),
}

/// A closed set, so that no text from the network can reach a result or a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NetworkFault {
    #[error("the host could not be reached")]
    Unreachable,
    #[error("the server's certificate is not trusted")]
    UntrustedCertificate,
    #[error("the TLS handshake failed")]
    Tls,
    #[error("the connection broke")]
    Broken,
}
