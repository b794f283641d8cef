//! A commit is built aside, so that it can be examined and refused with the index and the branch untouched.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use super::process::{Run, local, records, text};
use super::sandbox::Sandbox;
use crate::ports::git::{Change, Draft, Drafted, GitResult};

/// `git add` would also run inside each submodule.
const STAGE: &str = "update-index --add --remove --replace -z --stdin";

pub async fn filtered(sandbox: &Sandbox, changes: &[Change]) -> GitResult<Option<String>> {
    let ask = |words| sandbox.git(words).words("-z --stdin filter").input(listed(changes.iter())).bytes();
    // The index too: the same commit may take the attribute away while the file is still unfiltered.
    let (files, index) = tokio::try_join!(ask("check-attr"), ask("check-attr --cached"))?;
    let answers: Vec<_> = records(&files).chain(records(&index)).collect();
    let is_set = |value: &[u8]| value != b"unspecified" && value != b"unset";
    Ok(answers.as_chunks().0.iter().find(|[_, _, value]| is_set(value)).map(|[path, _, _]| text(path)))
}

pub async fn draft(sandbox: &Sandbox, draft: &Draft<'_>) -> GitResult<Option<Drafted>> {
    let index = sandbox.scratch().join("draft-index");
    copy_index(&sandbox.index(), &index).map_err(local)?;
    let aside = |words| sandbox.git(words).env("GIT_INDEX_FILE", &index);
    let staged_elsewhere = listed(draft.left_out.iter().filter(|change| change.staged.is_some()));
    if !staged_elsewhere.is_empty() {
        aside("reset --quiet --pathspec-from-file=- --pathspec-file-nul")
            .input(staged_elsewhere)
            .bytes()
            .await?;
    }
    stage(aside(STAGE), draft.included).await?;
    let tree = aside("write-tree").line().await?;

    let mut commit = sandbox.git("commit-tree").args(draft.parent.iter().flat_map(|parent| ["-p", parent]));
    for role in ["AUTHOR", "COMMITTER"] {
        commit = commit.env(&format!("GIT_{role}_NAME"), &draft.author.name);
        commit = commit.env(&format!("GIT_{role}_EMAIL"), &draft.author.email);
    }
    let sha = commit.args([tree]).input(draft.message).line().await?;
    let compare = sandbox.git("diff-tree -r -z --root --name-only --no-commit-id --ignore-submodules=none");
    let files: Vec<_> = records(&compare.args([&sha, "--"]).bytes().await?).map(text).collect();
    Ok((!files.is_empty()).then_some(Drafted { sha, files }))
}

/// The branch moves last, and only from `parent`, so a commit that someone made meanwhile is never dropped.
pub async fn land(
    sandbox: &Sandbox,
    branch: &str,
    parent: Option<&str>,
    sha: &str,
    changes: &[Change],
) -> GitResult<()> {
    stage(sandbox.git(STAGE), changes).await?;
    let update = sandbox.git("update-ref -m commit").args([&format!("refs/heads/{branch}"), sha]);
    update.args([parent.unwrap_or_default()]).bytes().await.map(drop)
}

/// A change that is only staged stays as it is: the file of a `git rm --cached` must not come back.
async fn stage(run: Run, changes: &[Change]) -> GitResult<()> {
    run.input(listed(changes.iter().filter(|change| change.unstaged.is_some()))).bytes().await.map(drop)
}

fn listed<'a>(changes: impl Iterator<Item = &'a Change>) -> Vec<u8> {
    changes.flat_map(|change| change.path.iter().copied().chain([0])).collect()
}

/// Keeps the index's time, by which git knows the files that may have changed within the same instant.
fn copy_index(from: &Path, to: &Path) -> io::Result<()> {
    if !from.exists() {
        return Ok(());
    }
    let written = from.metadata()?.modified()?;
    fs::copy(from, to)?;
    File::options().write(true).open(to)?.set_modified(written)
}
