//! The sources of a call's credential.

mod file;
pub mod grammar;
mod header;
mod private_file;
mod save;

pub use file::CredentialFile;
pub use header::AuthorizationHeader;
pub use save::Destination;

use secrecy::ExposeSecret;

use crate::ports::credentials::{Auth, Credential, CredentialError, CredentialSource, Presented};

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

/// Whether `content` is a credential file that shares its token or its password with `credential`.
pub fn is_file_of(credential: &Credential, content: &[u8]) -> bool {
    let headers = |credential: &Credential| -> Vec<_> {
        credential.fallback.iter().chain([&credential.first]).filter_map(Auth::header_value).collect()
    };
    grammar::parse(content).is_ok_and(|found| {
        let ours = headers(credential);
        headers(&found)
            .iter()
            .any(|theirs| ours.iter().any(|ours| ours.expose_secret() == theirs.expose_secret()))
    })
}

/// Whether the text can follow `token ` in a header.
fn is_token(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic())
}
