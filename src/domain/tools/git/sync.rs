//! Moving commits between a working copy and the instance, forward only.

use super::{BranchName, Dir, Position, require_nothing_unfinished};
use crate::domain::engine::WritableCheckout;
use crate::domain::policy::Target;
use crate::domain::tools::prelude::*;
use crate::ports::git::{Distance, GitFault, GitWrite, Start};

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
        let start = self.r#ref.as_deref().map(|name| match is_sha(name) {
            true => Start::Commit(name),
            false => Start::BranchOrTag(
                name.strip_prefix("refs/heads/").or(name.strip_prefix("refs/tags/")).unwrap_or(name),
            ),
        });
        let read_back = async {
            let copy = forge.checkout(&self.dir).await?;
            let (head, changes) = try_join!(Position::of_head(&copy), copy.look(|copy| copy.changes()))?;
            let wanted = match start {
                Some(Start::BranchOrTag(name) | Start::Commit(name)) => {
                    Some(copy.look(|copy| copy.resolve(name)).await?)
                }
                None => None,
            };
            let is_started = |seen: &Cloned, sha| {
                seen.head.sha == sha
                    || matches!(start, Some(Start::BranchOrTag(name)) if is(&seen.head.branch, name))
            };
            let is_whole = changes.iter().all(|change| change.staged.is_none());
            let verdict = Verdict::of(Cloned { dir: copy.facts().dir.clone(), head });
            Ok(verdict.check("dir", |_| is_whole).check_given("ref", wanted, is_started))
        };
        forge.clone_into(&self.repo, &self.dir, start, read_back).await
    }
}

// The arguments of a pull and of a push.
#[derive(Deserialize, JsonSchema)]
struct BranchOfCopy {
    /// Working copy
    dir: Dir,
    /// Default: the current one
    branch: Option<BranchName>,
}

impl BranchOfCopy {
    fn name<'a>(&'a self, head: &'a Position) -> Result<&'a str> {
        self.branch.as_deref().map_or_else(|| head.require_branch(), Ok)
    }
}

/// Fast-forward a branch from its namesake on Forgejo, without switching to it.
#[derive(Deserialize, JsonSchema)]
pub(super) struct GitPull {
    #[serde(flatten)]
    what: BranchOfCopy,
}

impl WriteTool for GitPull {
    const SPEC: Spec = Spec::new("git_pull", Toolset::Git, &[READ_REPOSITORY]);
    type Output = Position;

    fn route(&self) -> Route {
        Route::git("pull")
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Position>> {
        let copy = forge.writable_checkout(&self.what.dir).await?;
        let head = Position::of_head(&copy.local).await?;
        require_nothing_unfinished(&copy.local)?;
        let branch = self.what.name(&head)?;
        let sha = copy.fetch(branch).await?.ok_or(GitFault::NoSuchRef)?;
        let before = Position::of_branch(&copy.local, branch).await?;
        if let Some(ours) = &before.sha
            && linear_distance(&copy, ours, &sha).await?.behind == 0
        {
            return Ok(forge.already(before));
        }
        let read_back = async {
            Ok(Verdict::of(Position::of_branch(&copy.local, branch).await?)
                .check("sha", |seen| is(&seen.sha, &sha)))
        };
        copy.apply(GitWrite::Advance { branch, sha: &sha, checked_out: is(&head.branch, branch) }, read_back)
            .await
    }
}

/// Push a branch to its namesake on Forgejo. Never forces.
#[derive(Deserialize, JsonSchema)]
pub(super) struct GitPush {
    #[serde(flatten)]
    what: BranchOfCopy,
}

impl WriteTool for GitPush {
    const SPEC: Spec = Spec::new("git_push", Toolset::Git, &[WRITE_REPOSITORY]);
    type Output = Position;

    fn route(&self) -> Route {
        Route::git("push")
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Position>> {
        let copy = forge.writable_checkout(&self.what.dir).await?;
        let head = Position::of_head(&copy.local).await?;
        let branch = self.what.name(&head)?;
        let sha = Position::of_branch(&copy.local, branch).await?.sha.ok_or_else(|| {
            Reason::NotFound.because("The working copy has no such branch, or it has no commit yet.")
        })?;
        require_pushable(&copy, branch, Some(&sha)).await?;
        push(forge, &copy, branch, &sha).await
    }
}

/// Asks the instance, so it also keeps a push from creating a repository that is not there.
pub(super) async fn require_pushable(
    copy: &WritableCheckout<'_>,
    branch: &str,
    ours: Option<&str>,
) -> Result<()> {
    let is_behind = match (ours, copy.fetch(branch).await?) {
        (Some(ours), Some(theirs)) => linear_distance(copy, ours, &theirs).await?.behind > 0,
        (_, theirs) => theirs.is_some(),
    };
    Reason::Conflict
        .unless(!is_behind, || "The branch has newer commits on Forgejo. Get them first with git_pull.")
}

pub(super) async fn push(
    forge: Writer<'_>,
    copy: &WritableCheckout<'_>,
    branch: &str,
    sha: &str,
) -> Result<Verified<Position>> {
    forge.identify("branch", branch);
    forge.identify("sha", sha);
    let remedy = "Nothing was pushed. Take it out of every commit that is not pushed yet.";
    copy.local.require_publishable(sha, None, remedy).await?;
    let read_back = async {
        let arrived = match copy.fetch(branch).await? {
            Some(theirs) if theirs == sha => true,
            Some(theirs) if copy.local.look(|copy| copy.distance(sha, &theirs)).await?.ahead == 0 => {
                forge.note("Someone has pushed further commits on top of this one.");
                true
            }
            _ => false,
        };
        let pushed = Position { branch: Some(branch.to_owned()), sha: Some(sha.to_owned()) };
        Ok(Verdict::of(pushed).check("push", |_| arrived))
    };
    copy.apply(GitWrite::Push { branch, sha }, read_back).await
}

/// Fails unless one of the two commits descends from the other.
async fn linear_distance(copy: &WritableCheckout<'_>, ours: &str, theirs: &str) -> Result<Distance> {
    match copy.local.look(|copy| copy.distance(ours, theirs)).await? {
        Distance { ahead: 1.., behind: 1.. } => Err(GitFault::NotFastForward.into()),
        distance => Ok(distance),
    }
}
