//! Writes a credential file that the reader accepts.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{self, Path, PathBuf};

use nix::unistd::geteuid;
use secrecy::zeroize::Zeroizing;
use secrecy::{ExposeSecret, SecretString};
use tempfile::NamedTempFile;

use super::grammar;
use crate::adapters::assignments::line;

/// A place that has been checked before any secret is asked for.
pub struct Destination {
    folder: PathBuf,
    /// Reached through no symbolic link.
    pub path: PathBuf,
    replace: bool,
}

impl Destination {
    /// Makes a missing folder. One that exists is never changed, since other things may live in it.
    pub fn prepare(path: &Path, replace: bool) -> io::Result<Self> {
        let path = path::absolute(path)?;
        let (Some(folder), Some(name), false) = (path.parent(), path.file_name(), path.is_dir()) else {
            return Err(io::Error::other("it is a folder; name a file in it"));
        };
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let folder = folder.canonicalize()?;
        let status = fs::metadata(&folder)?;
        if status.mode() & 0o777 != 0o700 || status.uid() != geteuid().as_raw() {
            return Err(io::Error::other(
                "its folder must be yours, with mode 0700; run chmod 700 on it, or name a new folder",
            ));
        }
        let path = folder.join(name);
        if !replace && path.symlink_metadata().is_ok() {
            return Err(io::Error::other(
                "it exists; pass --replace to write over it, or --file to keep both",
            ));
        }
        Ok(Self { folder, path, replace })
    }

    /// The file appears whole or not at all, and is never readable by others.
    pub fn write(&self, user: &str, token: &SecretString, password: Option<&SecretString>) -> io::Result<()> {
        let content = Zeroizing::new(
            line("VBCDX_AGENTS_USER", user)
                + &line("VBCDX_AGENTS_TOKEN", token.expose_secret())
                + &line("VBCDX_AGENTS_PASSWORD", password.map_or("", ExposeSecret::expose_secret)),
        );
        grammar::parse(content.as_bytes()).map_err(io::Error::other)?;
        let mut file = NamedTempFile::new_in(&self.folder)?;
        file.as_file().set_permissions(Permissions::from_mode(0o600))?;
        file.write_all(content.as_bytes())?;
        file.as_file().sync_all()?;
        if self.replace { file.persist(&self.path) } else { file.persist_noclobber(&self.path) }?;
        Ok(())
    }
}
