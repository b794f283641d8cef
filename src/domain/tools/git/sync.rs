//! Moving commits between a working copy and the instance, forward only.

use futures_util::future::join;

use super::{BranchName, Dir, Position, current_branch, require_nothing_unfinished, require_room_for};
use crate::domain::engine::WritableCheckout;
use crate::domain::tools::code::refs::in_the_way_of;
use crate::domain::tools::prelude::*;
use crate::ports::git::{Distance, GitFault, GitWrite, Refs};

// The arguments of a pull and of a push.
#[derive(Deserialize, JsonSchema)]
struct BranchOfCopy {
    /// Working copy
    dir: Dir,
    /// Default: the current one
    branch: Option<BranchName>,
}

impl BranchOfCopy {
    fn name<'a>(&'a self, refs: &'a Refs) -> Result<&'a str> {
        self.branch.as_deref().map_or_else(|| current_branch(refs), Ok)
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
        let known = copy.local.refs().await?;
        require_nothing_unfinished(&copy.local)?;
        let branch = self.what.name(&known)?;
        let refs = fetch(&copy, &known, branch).await?;
        let sha = refs.origin.get(branch).ok_or(GitFault::NoSuchRef)?;
        if let Some(ours) = refs.local.get(branch)
            && linear_distance(&copy, ours, sha).await?.behind == 0
        {
            return Ok(forge.already(Position::of_branch(&refs, branch)));
        }
        require_room_for(&refs, branch)?;
        let read_back = async {
            let verdict = Verdict::of(Position::of_branch(&copy.local.refs().await?, branch));
            Ok(verdict.check("sha", |seen| is(&seen.sha, sha)))
        };
        copy.apply(GitWrite::Advance { branch, sha, checked_out: is(&refs.head.branch, branch) }, read_back)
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
        let refs = copy.local.refs().await?;
        let branch = self.what.name(&refs)?;
        let sha = refs.local.get(branch).ok_or_else(|| {
            Reason::NotFound.because("The working copy has no such branch, or it has no commit yet.")
        })?;
        let push = Push::check(forge, &copy, &refs, branch).await?;
        let remedy = "Nothing was pushed. Take it out of every commit that is not pushed yet.";
        copy.local.require_publishable(sha, None, remedy).await?;
        Ok(push.send(sha, async {}).await?.map(|(pushed, ())| pushed))
    }
}

/// The push of a branch that is not behind the instance's.
pub(super) struct Push<'a> {
    forge: Writer<'a>,
    copy: &'a WritableCheckout<'a>,
    refs: &'a Refs,
    branch: &'a str,
    /// The branch's commit on the instance.
    theirs: Option<String>,
}

impl<'a> Push<'a> {
    /// Asks the instance, so it also keeps a push from creating a repository that is not there.
    pub async fn check(
        forge: Writer<'a>,
        copy: &'a WritableCheckout<'a>,
        refs: &'a Refs,
        branch: &'a str,
    ) -> Result<Self> {
        let theirs = match copy.remote_tip(branch).await? {
            known if known.as_deref() == refs.origin.get(branch) => known,
            Some(_) => fetch(copy, refs, branch).await?.origin.0.remove(branch),
            None => copy.local.look(|copy| copy.track(branch, None)).await.map(|()| None)?,
        };
        let is_behind = match (refs.local.get(branch), &theirs) {
            (Some(ours), Some(theirs)) => linear_distance(copy, ours, theirs).await?.behind > 0,
            (_, theirs) => theirs.is_some(),
        };
        Reason::Conflict.unless(
            !is_behind,
            || "The branch has newer commits on Forgejo. Get them first with git_pull.",
        )?;
        Ok(Self { forge, copy, refs, branch, theirs })
    }

    /// `sha` must have been searched for secrets. `afterwards` runs beside the read-back.
    pub async fn send<T: Serialize>(
        self,
        sha: &str,
        afterwards: impl Future<Output = T>,
    ) -> Result<Verified<(Position, T)>> {
        let Self { forge, copy, branch, .. } = self;
        let pushed = Position { branch: Some(branch.to_owned()), sha: Some(sha.to_owned()) };
        if is(&self.theirs, sha) {
            return Ok(forge.already((pushed, afterwards.await)));
        }
        forge.identify("branch", branch);
        forge.identify("sha", sha);
        let read_back = async {
            let (arrived, afterwards) = join(self.has_arrived(sha), afterwards).await;
            let arrived = arrived?;
            Ok(Verdict::of((pushed, afterwards)).check("push", |_| arrived))
        };
        copy.apply(GitWrite::Push { branch, sha }, read_back).await
    }

    async fn has_arrived(&self, sha: &str) -> Result<bool> {
        let Self { forge, copy, refs, branch, .. } = *self;
        let tip = copy.remote_tip(branch).await?;
        if is(&tip, sha) {
            // The push has arrived even if this cannot be noted, and the next one puts that right.
            let _ = copy.local.look(|copy| copy.track(branch, Some(sha))).await;
            return Ok(true);
        }
        if tip.is_none() || tip == self.theirs {
            return Ok(false);
        }
        let Some(theirs) = fetch(copy, refs, branch).await?.origin.0.remove(branch) else { return Ok(false) };
        let Distance { ahead, behind } = copy.local.look(|copy| copy.distance(sha, &theirs)).await?;
        if ahead == 0 && behind > 0 {
            forge.note("Someone has pushed further commits on top of this one.");
        }
        Ok(ahead == 0)
    }
}

/// Gives the refs as they are afterwards, since a download can take long.
async fn fetch(copy: &WritableCheckout<'_>, known: &Refs, branch: &str) -> Result<Refs> {
    // If the instance has `fix/a`, its `fix` is gone, and our note of that one would fail every fetch.
    let stale: Vec<_> = in_the_way_of(branch, known.origin.names()).collect();
    if !stale.is_empty() {
        copy.remote_tip(branch).await?.ok_or(GitFault::NoSuchRef)?;
    }
    for name in stale {
        copy.local.look(|copy| copy.track(name, None)).await?;
    }
    copy.fetch(branch).await?;
    copy.local.refs().await
}

/// Fails unless one of the two commits descends from the other.
async fn linear_distance(copy: &WritableCheckout<'_>, ours: &str, theirs: &str) -> Result<Distance> {
    match copy.local.look(|copy| copy.distance(ours, theirs)).await? {
        Distance { ahead: 1.., behind: 1.. } => Err(GitFault::NotFastForward.into()),
        distance => Ok(distance),
    }
}
