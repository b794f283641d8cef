//! Where the head and the branches point.

use super::process::{Run, text};
use super::sandbox::Sandbox;
use crate::ports::git::{GitResult, Head, Refs};

const LOCAL: &str = "refs/heads/";
pub const ORIGIN: &str = "refs/remotes/origin/";

/// A list takes one process for them all, and unlike a look-up it never takes a name for another kind of ref.
pub async fn read(sandbox: &Sandbox) -> GitResult<Refs> {
    let list = sandbox.git("for-each-ref --format=%(HEAD)%(objectname):%(refname)").args([LOCAL, ORIGIN]);
    let mut refs = Refs::default();
    for (marked, name) in text(&list.bytes().await?).lines().filter_map(|line| line.split_once(':')) {
        let sha = marked.trim_start_matches([' ', '*']).to_owned();
        if let Some(branch) = name.strip_prefix(LOCAL) {
            if marked.starts_with('*') {
                refs.head = Head { branch: Some(branch.to_owned()), sha: Some(sha.clone()) };
            }
            refs.local.0.insert(branch.to_owned(), sha);
        } else if let Some(branch) = name.strip_prefix(ORIGIN) {
            refs.origin.0.insert(branch.to_owned(), sha);
        }
    }
    if refs.head.branch.is_none() {
        refs.head = unlisted_head(sandbox).await?;
    }
    Ok(refs)
}

/// It is detached, or its branch has no commit yet.
async fn unlisted_head(sandbox: &Sandbox) -> GitResult<Head> {
    let name = sandbox.git("symbolic-ref --quiet HEAD").answer();
    let (name, sha) = tokio::try_join!(name, commit_named(sandbox.homeless(), "HEAD"))?;
    Ok(Head { branch: name.and_then(|name| Some(name.strip_prefix(LOCAL)?.to_owned())), sha })
}

pub async fn commit_named(git: Run, revision: &str) -> GitResult<Option<String>> {
    git.words("rev-parse --quiet --verify --end-of-options")
        .args([format!("{revision}^{{commit}}")])
        .answer()
        .await
}
