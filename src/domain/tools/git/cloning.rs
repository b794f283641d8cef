//! Making a working copy.

use super::{Dir, Position};
use crate::domain::policy::Target;
use crate::domain::tools::prelude::*;
use crate::ports::git::Start;

const TAGS: &str = "refs/tags/";

/// Clone a repository into the workspace.
#[derive(Deserialize, JsonSchema)]
pub(super) struct GitClone {
    #[serde(flatten)]
    repo: Repo,
    /// A new or empty folder, absolute or relative to the workspace
    dir: Dir,
    /// Branch, tag or whole SHA
    r#ref: Option<RefName>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Cloned {
    dir: String,
    #[serde(flatten)]
    head: Position,
}

impl WriteTool for GitClone {
    const SPEC: Spec = Spec::new("git_clone", Toolset::Git, &[READ_REPOSITORY]);
    type Output = Cloned;

    fn route(&self) -> Route {
        Route::git("clone")
    }

    fn target(&self) -> Target {
        self.repo.route().target()
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Cloned>> {
        let start = self.r#ref.as_deref().map(|name| match name.strip_prefix("refs/heads/") {
            Some(branch) => Start::Branch(branch),
            None if is_sha(name) || name.starts_with(TAGS) => Start::Detached(name),
            None => Start::BranchOrTag(name),
        });
        let read_back = async {
            let copy = forge.checkout(&self.dir).await?;
            let (refs, changes) = try_join!(copy.refs(), copy.look(|copy| copy.changes()))?;
            let head = Position::of_head(&refs);
            let is_at = async |revision: String| {
                let commit = copy.look(|copy| copy.resolve(&revision)).await?;
                Result::<_>::Ok(commit.is_some() && commit == head.sha)
            };
            let is_started = match start {
                None => true,
                Some(Start::Branch(name)) => is(&head.branch, name),
                Some(Start::BranchOrTag(name)) => {
                    is(&head.branch, name) || is_at(format!("{TAGS}{name}")).await?
                }
                Some(Start::Detached(revision)) => is_at(revision.to_owned()).await?,
            };
            let is_whole = changes.iter().all(|change| change.staged.is_none());
            let verdict = Verdict::of(Cloned { dir: copy.facts().dir.clone(), head });
            Ok(verdict.check("dir", |_| is_whole).check("ref", |_| is_started))
        };
        forge.clone_into(&self.repo, &self.dir, start, read_back).await
    }
}
