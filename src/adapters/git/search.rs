//! Searches new commits for what must not be pushed, in bounded memory.

use std::io;
use std::path::Path;

use memchr::memmem;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

use super::process::{Ended, text};
use super::sandbox::Sandbox;
use crate::adapters::credentials::is_file_of;
use crate::ports::git::{Finding, GitResult, Sought};

/// A credential file fits in one piece.
const PIECE_BYTES: u64 = 256 * 1024;
const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/v1\noid sha256:";

pub async fn find(
    sandbox: &Sandbox,
    tip: &str,
    base: Option<&str>,
    sought: &Sought<'_>,
) -> GitResult<Option<Finding>> {
    let list =
        sandbox.git("rev-list --objects").args([tip, "--not", base.unwrap_or("--remotes=origin"), "--"]);
    let read =
        sandbox.git("cat-file --buffer").args(["--batch=%(objectsize) %(rest)"]).input(list.bytes().await?);
    let lfs_store = sandbox.lfs_store();
    match read.stream(|objects| search(objects, sought, &lfs_store)).await? {
        Ended { stdout: found @ Some(_), .. } => Ok(found),
        ended => ended.success(),
    }
}

/// Each object is a line with its size and path, its bytes, and a line break.
async fn search(
    mut objects: impl AsyncBufRead + Unpin,
    sought: &Sought<'_>,
    lfs_store: &Path,
) -> io::Result<Option<Finding>> {
    let overlap = sought.texts.iter().map(|text| text.len()).max().unwrap_or(0);
    let (mut header, mut window) = (Vec::new(), Vec::new());
    while objects.read_until(b'\n', &mut header).await? > 0 {
        let line = text(&std::mem::take(&mut header));
        let parsed = line
            .trim_end_matches('\n')
            .split_once(' ')
            .and_then(|(size, path)| Some((size.parse::<u64>().ok()?, path)));
        let (size, path) =
            parsed.ok_or_else(|| io::Error::other("an object of the repository is missing"))?;
        let mut object = (&mut objects).take(size + 1);
        window.clear();
        while (&mut object).take(PIECE_BYTES).read_to_end(&mut window).await? > 0 {
            if sought.texts.iter().any(|text| memmem::find(&window, text.as_bytes()).is_some())
                || (size < PIECE_BYTES && is_file_of(sought.credential, &window))
            {
                return Ok(Some(Finding::Secret(path.to_owned())));
            }
            if points_into(lfs_store, &window) {
                return Ok(Some(Finding::LfsPointer(path.to_owned())));
            }
            window.drain(..window.len().saturating_sub(overlap));
        }
    }
    Ok(None)
}

fn points_into(lfs_store: &Path, object: &[u8]) -> bool {
    let place = || {
        let id = str::from_utf8(object.strip_prefix(LFS_POINTER)?).ok()?.lines().next()?;
        Some(lfs_store.join(id.get(..2)?).join(id.get(2..4)?).join(id))
    };
    place().is_some_and(|place| place.is_file())
}
