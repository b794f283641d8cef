//! The sources of a call's credential.

mod file;
mod grammar;
mod header;
mod private_file;
mod save;

pub use file::CredentialFile;
pub use header::AuthorizationHeader;
pub use save::Destination;

use crate::ports::credentials::{Credential, CredentialError, CredentialSource, Presented};

/// The same credential for every call, as the demo needs.
pub struct Fixed(pub Credential);

impl CredentialSource for Fixed {
    fn resolve(&self, _presented: &Presented) -> Result<Credential, CredentialError> {
        Ok(self.0.clone())
    }

    fn asks_for_file(&self) -> bool {
        false
    }
}

/// Whether the text can follow `token ` in a header.
fn is_token(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic())
}
