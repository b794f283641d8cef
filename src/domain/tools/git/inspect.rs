//! What a working copy holds that is not committed or not pushed.

use super::{Dir, Position};
use crate::domain::text::Excerpter;
use crate::domain::tools::diffs::{Diff, NOTE_BYTES};
use crate::domain::tools::prelude::*;

/// Show a working copy's branch and uncommitted changes. ahead and behind are as of the last pull or push.
#[derive(Deserialize, JsonSchema)]
pub(super) struct GitStatus {
    /// Working copy
    dir: Dir,
    #[serde(flatten)]
    window: Windowing,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub(super) struct WorkingStatus {
    #[serde(flatten)]
    head: Position,
    ahead: Option<u64>,
    behind: Option<u64>,
    in_progress: Option<&'static str>,
    changes: Window<ChangedFile>,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
struct ChangedFile {
    path: String,
    staged: Option<&'static str>,
    unstaged: Option<&'static str>,
}

impl ReadTool for GitStatus {
    const SPEC: Spec = Spec::new("git_status", Toolset::Git, &[]);
    type Output = WorkingStatus;

    fn route(&self) -> Route {
        Route::git("status")
    }

    async fn run(&self, forge: Reader<'_>) -> Result<WorkingStatus> {
        let copy = forge.checkout(&self.dir).await?;
        let (refs, changes) = try_join!(copy.refs(), copy.look(|copy| copy.changes()))?;
        let (head, mut distance) = (Position::of_head(&refs), None);
        if let Position { branch: Some(branch), sha: Some(ours) } = &head {
            match refs.origin.get(branch) {
                Some(theirs) => distance = Some(copy.look(|copy| copy.distance(ours, theirs)).await?),
                None => forge.note("This branch is not known to be on Forgejo."),
            }
        }
        let changes = changes.into_iter().map(|change| ChangedFile {
            path: String::from_utf8_lossy(&change.path).into_owned(),
            staged: change.staged.map(Into::into),
            unstaged: change.unstaged.map(Into::into),
        });
        Ok(WorkingStatus {
            head,
            ahead: distance.map(|distance| distance.ahead),
            behind: distance.map(|distance| distance.behind),
            in_progress: copy.facts().unfinished,
            changes: self.window.slice(changes.collect()),
        })
    }
}

/// Read a working copy's unstaged or staged diff. Untracked files are in git_status only.
#[derive(Deserialize, JsonSchema)]
pub(super) struct GitDiff {
    /// Working copy
    dir: Dir,
    #[serde(default)]
    staged: bool,
    /// Only these files or folders
    #[serde(default)]
    paths: Vec<FilePath>,
    /// next_offset of the previous part
    offset: Option<u64>,
}

impl ReadTool for GitDiff {
    const SPEC: Spec = Spec::new("git_diff", Toolset::Git, &[]);
    type Output = Diff;

    fn route(&self) -> Route {
        Route::git("diff")
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Diff> {
        let copy = forge.checkout(&self.dir).await?;
        let paths: Vec<&str> = self.paths.iter().map(|path| &**path).collect();
        // A margin on each side, so that a secret across either end is masked whole.
        let margin = forge.secrets().longest() as u64;
        let from = self.offset.unwrap_or(0).saturating_sub(margin);
        let length = forge.config().max_result_bytes as u64 + 2 * margin;
        let (start, mut bytes) = copy.look(|copy| copy.diff(self.staged, &paths, from, length)).await?;
        forge.secrets().mask_bytes(&mut bytes);
        let mut excerpter = Excerpter::new(forge, self.offset, NOTE_BYTES);
        excerpter.skip(start);
        excerpter.push(&bytes);
        Diff::of(forge, excerpter)
    }
}
