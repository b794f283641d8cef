//! The `git` toolset: working copies in the operator's workspace.

mod branches;
mod cloning;
mod commits;
mod delivery;
mod inspect;
mod sync;

use super::code::refs::in_the_way_of;
use super::prelude::*;
use crate::domain::arguments;
use crate::domain::engine::Checkout;
use crate::ports::git::Refs;

const MAX_DIR_BYTES: usize = 4096;

pub fn tools() -> Vec<Entry> {
    vec![
        Entry::write::<cloning::GitClone>(),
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
        let name = arguments::BranchName::try_from(name)?;
        if matches!(&*name, "HEAD" | "@") || name.starts_with('-') || name.starts_with("refs/") {
            return Err("must be a branch's name: not HEAD, and with no `-` or `refs/` first");
        }
        Ok(name.to_string())
    }
);

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
struct Position {
    branch: Option<String>,
    sha: Option<String>,
}

impl Position {
    fn of_head(refs: &Refs) -> Self {
        Self { branch: refs.head.branch.clone(), sha: refs.head.sha.clone() }
    }

    fn of_branch(refs: &Refs, branch: &str) -> Self {
        Self { branch: Some(branch.to_owned()), sha: refs.local.get(branch).map(str::to_owned) }
    }
}

fn current_branch(refs: &Refs) -> Result<&str> {
    let detached = "No branch is checked out. Make one here: git_branch with `create`.";
    refs.head.branch.as_deref().ok_or_else(|| Reason::Conflict.because(detached))
}

/// Git would find this out only after it had changed the files.
fn require_room_for(refs: &Refs, branch: &str) -> Result<()> {
    in_the_way_of(branch, refs.local.names()).next().map_or(Ok(()), |other| {
        Err(Reason::Conflict.because(format!(
            "Git cannot have a branch {branch:?} beside {other:?}. Use another name, or rename that one with git."
        )))
    })
}

fn require_nothing_unfinished(copy: &Checkout<'_>) -> Result<()> {
    copy.facts().unfinished.map_or(Ok(()), |what| {
        Err(Reason::Conflict
            .because(format!("A {what} is in progress here. Finish or abort it with git first.")))
    })
}
