//! The `git` toolset: working copies in the operator's workspace.

mod branches;
mod commits;
mod delivery;
mod inspect;
mod sync;

use super::prelude::*;
use crate::domain::engine::Checkout;
use crate::ports::git::Head as GitHead;

const MAX_DIR_BYTES: usize = 4096;

pub fn tools() -> Vec<Entry> {
    vec![
        Entry::write::<sync::GitClone>(),
        Entry::read::<inspect::GitStatus>(),
        Entry::read::<inspect::GitDiff>(),
        Entry::write::<branches::GitBranch>(),
        Entry::write::<commits::GitCommit>(),
        Entry::write::<sync::GitPull>(),
        Entry::write::<sync::GitPush>(),
        Entry::write::<delivery::CicdStart>(),
    ]
}

text_argument!(Dir, |dir| {
    let is_plain = !dir.trim().is_empty() && !dir.starts_with('~') && !dir.contains(char::is_control);
    (is_plain && dir.len() <= MAX_DIR_BYTES)
        .then_some(dir)
        .ok_or("must be a folder's path, absolute or relative to the workspace; `~` is not expanded")
});
text_argument!(
    /// Cannot pass for an option, or for another kind of ref.
    BranchName,
    |name| {
        let name = RefName::try_from(name)?;
        let name = name.strip_prefix("refs/heads/").unwrap_or(&name);
        let is_special = matches!(name, "HEAD" | "@") || name.starts_with('-') || name.starts_with("refs/");
        if is_special || name.ends_with('.') || name.split('/').any(|part| part.ends_with(".lock")) {
            return Err("must be a branch's name: not HEAD, with no `-` first and no `.` or `.lock` last");
        }
        Ok(name.to_owned())
    }
);

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
struct Position {
    branch: Option<String>,
    sha: Option<String>,
}

impl Position {
    async fn of_head(copy: &Checkout<'_>) -> Result<Self> {
        let GitHead { branch, sha } = copy.look(|copy| copy.head()).await?;
        Ok(Self { branch, sha })
    }

    async fn of_branch(copy: &Checkout<'_>, branch: &str) -> Result<Self> {
        let sha = resolve(copy, "heads", branch).await?;
        Ok(Self { branch: Some(branch.to_owned()), sha })
    }

    fn require_branch(&self) -> Result<&str> {
        let detached = "No branch is checked out. Make one here: git_branch with `create`.";
        self.branch.as_deref().ok_or_else(|| Reason::Conflict.because(detached))
    }
}

/// `kind` is `heads` or `remotes/origin`.
async fn resolve(copy: &Checkout<'_>, kind: &str, branch: &str) -> Result<Option<String>> {
    let name = format!("refs/{kind}/{branch}");
    copy.look(|copy| copy.resolve(&name)).await
}

fn require_nothing_unfinished(copy: &Checkout<'_>) -> Result<()> {
    copy.facts().unfinished.map_or(Ok(()), |what| {
        Err(Reason::Conflict
            .because(format!("A {what} is in progress here. Finish or abort it with git first.")))
    })
}
