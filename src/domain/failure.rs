//! Why a call did not succeed. The engine, not the tool, turns this into an outcome.

use serde::Serialize;
use serde_json::Value;

use crate::ports::credentials::{CredentialError, CredentialProblem};
use crate::ports::forgejo::NetworkFault;
use crate::ports::transport::JsonObject;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Reason {
    ValidationFailed,
    ServerNotConfigured,
    WriteGateDisabled,
    ConfirmationRequired,
    ConfirmationMismatch,
    CredentialMissing,
    CredentialNotAbsolute,
    CredentialUnreadable,
    CredentialUnsafe,
    CredentialMalformed,
    CredentialKeyMissing,
    CredentialRejected,
    PermissionDenied,
    NotFound,
    Conflict,
    RateLimited,
    UpstreamError,
    NetworkError,
    Timeout,
    ResponseTooLarge,
    UnexpectedResponse,
    VerificationFailed,
    IndeterminateWrite,
    UnsupportedOperation,
}

impl Reason {
    pub fn because(self, message: impl Into<String>) -> Failure {
        Failure { reason: self, message: message.into(), evidence: Box::default() }
    }

    /// Fails with `message` unless `holds`.
    pub fn unless<M: Into<String>>(self, holds: bool, message: impl FnOnce() -> M) -> Result<()> {
        if holds { Ok(()) } else { Err(self.because(message())) }
    }
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub reason: Reason,
    /// The cause and the next step, in our own words.
    pub message: String,
    pub evidence: Box<JsonObject>,
}

impl Failure {
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.evidence.insert(key.to_owned(), value.into());
        self
    }

    /// Replaces the message when the reason is `reason`, for a tool that knows the cause better.
    pub fn reworded(mut self, reason: Reason, message: impl Into<String>) -> Self {
        // Evidence, such as a repository's new name, means that the cause is already known.
        if self.reason == reason && self.evidence.is_empty() {
            self.message = message.into();
        }
        self
    }
}

impl From<CredentialError> for Failure {
    fn from(error: CredentialError) -> Self {
        let reason = match error.problem {
            CredentialProblem::Missing => Reason::CredentialMissing,
            CredentialProblem::NotAbsolute => Reason::CredentialNotAbsolute,
            CredentialProblem::Unreadable => Reason::CredentialUnreadable,
            CredentialProblem::Unsafe => Reason::CredentialUnsafe,
            CredentialProblem::Malformed => Reason::CredentialMalformed,
            CredentialProblem::KeyMissing => Reason::CredentialKeyMissing,
        };
        reason.because(error.message)
    }
}

impl From<NetworkFault> for Failure {
    fn from(fault: NetworkFault) -> Self {
        let fix = match fault {
            NetworkFault::Unreachable => {
                "Check VBCDX_FORGEJO_URL, the proxy settings and that the server is up."
            }
            NetworkFault::UntrustedCertificate => "Name its authority's PEM file in VBCDX_FORGEJO_CA_FILE.",
            NetworkFault::Tls => "Check the scheme and port in VBCDX_FORGEJO_URL.",
            NetworkFault::Broken => "The server or a proxy may be restarting.",
        };
        Reason::NetworkError.because(format!("No reply from Forgejo: {fault}. {fix}"))
    }
}
