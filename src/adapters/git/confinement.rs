//! Git follows links among its own files and borrows objects from other stores. Neither may lead out of the workspace.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::process::local;
use super::workspace::Workspace;
use crate::ports::git::{GitFault, GitResult};

/// Git never opens these for us, and people do link them to other places.
const UNUSED: &[&str] = &["hooks", "lfs", "modules"];

pub fn confine(workspace: &Workspace, git_dir: &Path, common_dir: &Path) -> GitResult<()> {
    let own = [git_dir, common_dir];
    let mut pending: Vec<PathBuf> = object_stores(workspace, &common_dir.join("objects"))?;
    pending.extend(own.map(Path::to_owned));
    let mut seen = HashSet::new();
    while let Some(folder) = pending.pop() {
        if !folder.is_dir() || !seen.insert(folder.clone()) {
            continue;
        }
        let is_top = own.contains(&folder.as_path());
        for entry in entries(&folder)? {
            if is_top && UNUSED.iter().any(|name| entry.file_name() == *name) {
                continue;
            }
            match entry.file_type() {
                Ok(kind) if kind.is_symlink() => pending.push(workspace.locate(entry.path())?),
                Ok(kind) if kind.is_dir() => pending.push(entry.path()),
                _ => {}
            }
        }
    }
    Ok(())
}

/// Another git may remove a folder while we look.
fn entries(folder: &Path) -> GitResult<Vec<fs::DirEntry>> {
    match fs::read_dir(folder).and_then(Iterator::collect) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(Vec::new()),
        entries => entries.map_err(local),
    }
}

/// A store, those that it borrows from, and theirs.
fn object_stores(workspace: &Workspace, first: &Path) -> GitResult<Vec<PathBuf>> {
    let (mut stores, mut pending) = (Vec::new(), vec![workspace.locate(first)?]);
    while let Some(store) = pending.pop() {
        if stores.contains(&store) {
            continue;
        }
        let lenders = fs::read(workspace.locate(store.join("info/alternates"))?).unwrap_or_default();
        for line in lenders.split(|byte| *byte == b'\n') {
            match line.first() {
                None | Some(b'#') => {}
                // Git would unquote it, to a path that we have not checked.
                Some(b'"') => return Err(GitFault::OutsideWorkspace.into()),
                Some(_) => pending.push(workspace.locate(store.join(OsStr::from_bytes(line)))?),
            }
        }
        stores.push(store);
    }
    Ok(stores)
}
