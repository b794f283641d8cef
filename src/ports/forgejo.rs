//! One request to a Forgejo instance, and its reply.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::stream::BoxStream;
use http::{HeaderMap, Method, StatusCode};
use jiff::fmt::rfc2822::DateTimeParser;

use super::credentials::Auth;

/// A GET of this only makes sure of a web session, and costs no request while there is one.
pub const SIGN_IN: &str = "/user/login";

#[async_trait]
pub trait ForgejoApi: Send + Sync {
    /// Sends a REST request once, and applies any write at most once. No redirect is followed.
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
    /// When the caller stops waiting.
    pub deadline: Option<Instant>,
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
            deadline: None,
        }
    }

    /// The target without its query.
    pub fn path(&self) -> &str {
        self.target.split_once('?').map_or(&self.target, |(path, _)| path)
    }

    /// Whether this is for the web interface, which knows sessions and ignores tokens.
    pub fn is_web(&self) -> bool {
        !self.target.starts_with("/api/")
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

    /// How long the server asks to be left alone, whether it gives seconds or a date.
    pub fn retry_after(&self) -> Option<Duration> {
        let time = |name| DateTimeParser::new().parse_timestamp(self.header(name)?).ok();
        let until_date = || time("retry-after")?.duration_since(time("date")?).try_into().ok();
        self.header("retry-after")?.trim().parse().ok().map(Duration::from_secs).or_else(until_date)
    }

    /// The path that a redirect points to, without its query.
    pub fn redirect(&self) -> Option<&str> {
        self.header("location").filter(|_| self.status.is_redirection())?.split('?').next()
    }

    /// What stands in the way, if this sends the user to a sign-in or account page instead of an answer.
    pub fn detour(&self) -> Option<SignInProblem> {
        match self.redirect()?.rsplit_once("/user/")?.1 {
            "login" => Some(SignInProblem::SignedOut),
            "two_factor" | "webauthn" => Some(SignInProblem::TwoFactor),
            "settings/change_password" | "settings/security" => Some(SignInProblem::ActionDue),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SendError {
    /// No byte of the request reached the server.
    #[error("not sent: {0}")]
    NotSent(NetworkFault),
    #[error("maybe sent: {0}")]
    MaybeSent(NetworkFault),
    /// The request needs a web session and none could be had, so it did nothing.
    #[error("not signed in: {0:?}")]
    NotSignedIn(SignInProblem),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SignInProblem {
    WrongPassword,
    TwoFactor,
    Captcha,
    PasswordsOff,
    /// The account must first change its password or enrol a second factor.
    ActionDue,
    /// The server wants a session, and got none or did not keep it.
    SignedOut,
    /// A reply with this status that is no part of signing in.
    Unexpected(StatusCode),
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
