//! A credential file, read again for every call so that a rotated token takes effect at once.

use std::path::{Path, PathBuf};

use super::{grammar, private_file};
use crate::ports::credentials::{
    Credential, CredentialError, CredentialProblem, CredentialSource, Presented,
};

const TEMPLATE: &str = "VBCDX_AGENTS_ROLE=\nVBCDX_AGENTS_USER=\nVBCDX_AGENTS_TOKEN=\nVBCDX_AGENTS_PASSWORD=";

pub struct CredentialFile {
    pinned: Option<PathBuf>,
}

impl CredentialFile {
    /// Each call names its file in the `credential_file` argument.
    pub fn per_call() -> Self {
        Self { pinned: None }
    }

    /// Every call uses this file, and may name no other.
    pub fn pinned(path: impl Into<PathBuf>) -> Self {
        Self { pinned: Some(path.into()) }
    }

    /// The error is the bare cause.
    pub fn read(path: &Path) -> Result<Credential, CredentialError> {
        grammar::parse(&private_file::read(path)?)
    }

    fn path<'a>(&'a self, presented: &'a Presented) -> Result<&'a Path, CredentialError> {
        let named = presented.file.as_deref().filter(|file| !file.trim().is_empty()).map(Path::new);
        let path = match (self.pinned.as_deref(), named) {
            (Some(pinned), Some(named)) if pinned != named => Err(CredentialProblem::Unsafe.because(
                "VBCDX_FORGEJO_CREDENTIAL_FILE pins this server to one file. Leave credential_file out.",
            )),
            (Some(path), _) | (None, Some(path)) => Ok(path),
            (None, None) => Err(CredentialProblem::Missing.because(format!(
                "Pass credential_file: the full path of a 0600 file in a 0700 folder, with a user and a \
                 token or password:\n{TEMPLATE}"
            ))),
        }?;
        // Not echoed: what stands in place of a path may be the token itself.
        if !path.is_absolute() {
            return Err(CredentialProblem::NotAbsolute.because(
                "credential_file must be a full path that starts with /. Neither ~ nor a variable is expanded.",
            ));
        }
        Ok(path)
    }
}

impl CredentialSource for CredentialFile {
    fn resolve(&self, presented: &Presented) -> Result<Credential, CredentialError> {
        let path = self.path(presented)?;
        Self::read(path).map_err(|error| {
            error.problem.because(format!(
                "Credential file {}: {error}. It needs a user and a token or password:\n{TEMPLATE}",
                path.display().to_string().escape_debug()
            ))
        })
    }

    fn asks_for_file(&self) -> bool {
        self.pinned.is_none()
    }

    fn file_of(&self, presented: &Presented) -> Option<String> {
        self.path(presented).ok()?.to_str().map(str::to_owned)
    }
}
