//! Where a call's credential comes from.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use secrecy::{ExposeSecret, SecretString};

pub trait CredentialSource: Send + Sync {
    /// Finds the credential of one call. Nothing is kept from one call to the next.
    fn resolve(&self, presented: &Presented) -> Result<Credential, CredentialError>;

    /// Whether tools take a `credential_file` argument.
    fn asks_for_file(&self) -> bool;

    /// The file from which the same credential can be read again later, if there is one.
    fn file_of(&self, _presented: &Presented) -> Option<String> {
        None
    }
}

/// What came with a call.
#[derive(Clone, Debug, Default)]
pub struct Presented {
    /// The `credential_file` argument.
    pub file: Option<String>,
    /// The `Authorization` header.
    pub authorization: Option<SecretString>,
}

#[derive(Clone, Debug)]
pub struct Credential {
    pub first: Auth,
    /// Tried only after `first` gets a 401.
    pub fallback: Option<Auth>,
}

impl Credential {
    /// The part that can sign in to the web interface.
    pub fn password(&self) -> Option<&Auth> {
        [&self.first].into_iter().chain(&self.fallback).find(|auth| matches!(auth, Auth::Basic { .. }))
    }
}

#[derive(Clone, Debug)]
pub enum Auth {
    Anonymous,
    Token(SecretString),
    Basic { user: String, password: SecretString },
}

impl Auth {
    /// The value of the `Authorization` header that Forgejo expects.
    pub fn header_value(&self) -> Option<SecretString> {
        match self {
            Self::Anonymous => None,
            Self::Token(token) => Some(format!("token {}", token.expose_secret()).into()),
            Self::Basic { user, password } => {
                let pair = SecretString::from(format!("{user}:{}", password.expose_secret()));
                Some(format!("Basic {}", STANDARD.encode(pair.expose_secret())).into())
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct CredentialError {
    pub problem: CredentialProblem,
    /// The cause and the fix. Never holds any of the credential's content.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CredentialProblem {
    Missing,
    NotAbsolute,
    Unreadable,
    Unsafe,
    Malformed,
    KeyMissing,
}

impl CredentialProblem {
    pub fn because(self, message: impl Into<String>) -> CredentialError {
        CredentialError { problem: self, message: message.into() }
    }
}
