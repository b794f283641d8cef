//! Switching and making branches.

use super::{BranchName, Dir, Position, require_nothing_unfinished, require_room_for};
use crate::domain::tools::prelude::*;
use crate::ports::git::GitWrite;

/// Switch a working copy to a branch. Uncommitted changes come along, and are never discarded.
#[derive(Deserialize, JsonSchema)]
pub(super) struct GitBranch {
    /// Working copy
    dir: Dir,
    name: BranchName,
    /// Make it, at the current commit
    #[serde(default)]
    create: bool,
}

impl WriteTool for GitBranch {
    const SPEC: Spec = Spec::new("git_branch", Toolset::Git, &[]);
    type Output = Position;

    fn route(&self) -> Route {
        Route::git("switch")
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Position>> {
        let copy = forge.writable_checkout(&self.dir).await?;
        let (local, branch) = (&copy.local, &*self.name);
        let refs = local.refs().await?;
        if is(&refs.head.branch, branch) {
            return Ok(forge.already(Position::of_head(&refs)));
        }
        require_nothing_unfinished(local)?;
        let (ours, theirs) = (refs.local.get(branch), refs.origin.get(branch));
        let (create, at, sha) = match (self.create, ours, theirs) {
            (true, None, None) => (true, None, refs.head.sha.as_deref()),
            (true, ..) => {
                return Err(
                    Reason::Conflict.because("That branch exists. Leave `create` out to switch to it.")
                );
            }
            (false, Some(_), _) => (false, None, ours),
            (false, None, Some(_)) => (true, theirs, theirs),
            (false, None, None) => {
                return Err(Reason::NotFound.because(
                    "The working copy has no such branch. Pass `create` to make it, or get it first with git_pull.",
                ));
            }
        };
        require_room_for(&refs, branch)?;
        let read_back = async {
            let verdict = Verdict::of(Position::of_head(&local.refs().await?));
            Ok(verdict
                .check("name", |seen| is(&seen.branch, branch))
                .check("sha", |seen| seen.sha.as_deref() == sha))
        };
        copy.apply(GitWrite::Switch { branch, create, at, detached: refs.head.branch.is_none() }, read_back)
            .await
    }
}
