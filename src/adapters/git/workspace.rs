//! The one folder that git may work in.

use std::path::{Component, Path, PathBuf};

use crate::ports::git::{GitFault, GitResult};

/// With links resolved.
pub struct Workspace(PathBuf);

impl Workspace {
    pub fn at(path: &Path) -> GitResult<Self> {
        Ok(Self(path.canonicalize().ok().filter(|root| root.is_dir()).ok_or(GitFault::NoWorkspace)?))
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    /// Resolves a path whose last parts may not exist yet, and refuses it unless it is inside.
    pub fn locate(&self, path: impl AsRef<Path>) -> GitResult<PathBuf> {
        let path = self.0.join(path);
        let located = existing_part(&path).and_then(|existing| {
            let rest = path.strip_prefix(existing).ok()?;
            let mut located = existing.canonicalize().ok()?;
            located.extend(rest.components());
            rest.components().all(|part| matches!(part, Component::Normal(_))).then_some(located)
        });
        Ok(located.filter(|located| located.starts_with(&self.0)).ok_or(GitFault::OutsideWorkspace)?)
    }

    /// Like `locate`, for a folder that is missing or empty, and is no part of a repository's own files.
    pub fn vacancy(&self, dir: &str) -> GitResult<PathBuf> {
        let place = self.locate(dir)?;
        let is_free = match place.read_dir() {
            Ok(mut entries) => entries.next().is_none(),
            Err(error) => error.kind() == std::io::ErrorKind::NotFound,
        };
        let in_git_folder = place.components().any(|part| part.as_os_str().eq_ignore_ascii_case(".git"));
        if is_free && !in_git_folder { Ok(place) } else { Err(GitFault::Occupied.into()) }
    }
}

/// The longest start of a path that exists, if only as a dangling link.
pub fn existing_part(path: &Path) -> Option<&Path> {
    path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok())
}
