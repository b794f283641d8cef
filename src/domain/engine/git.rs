//! Git's part of a call. Its writes are gated, raced, read back and judged as those over REST are.

use futures_util::future::BoxFuture;
use http::StatusCode;
use serde::Serialize;

use super::classify::{Miss, classify_status};
use super::turns::Turn;
use super::{Engine, Mutation, Reader, Verdict, Verified, Writer};
use crate::domain::arguments::Repo;
use crate::domain::failure::{Reason, Result};
use crate::domain::forgejo::Route;
use crate::domain::git;
use crate::ports::credentials::Auth;
use crate::ports::forgejo::Departure;
use crate::ports::git::{
    Facts, Finding, Git, GitError, GitFault, GitResult, GitWrite, Inspect, Refs, Remote, Sought, Start,
    WorkingCopy,
};

/// A working copy that can only be looked at.
pub struct Checkout<'a> {
    forge: Reader<'a>,
    copy: Box<dyn WorkingCopy>,
}

/// A working copy whose `origin` is a repository of the instance that may be written to.
pub struct WritableCheckout<'a> {
    forge: Writer<'a>,
    pub local: Checkout<'a>,
    pub origin: Repo,
    repository: String,
    /// A commit must not run beside a switch of branches.
    _turn: Turn,
}

impl Engine {
    pub(super) fn git(&self) -> Result<&dyn Git> {
        self.git.as_deref().ok_or_else(|| {
            Reason::ServerNotConfigured.because(
                "VBCDX_FORGEJO_WORKSPACE is not set. The operator names there the one folder that git may work in.",
            )
        })
    }
}

impl<'a> Reader<'a> {
    pub async fn checkout(self, dir: &str) -> Result<Checkout<'a>> {
        let context = self.context;
        let copy = context.until(context.deadline, context.engine.git()?.open(dir)).await??;
        Ok(Checkout { forge: self, copy })
    }

    async fn look_with_git<T>(self, work: impl Future<Output = GitResult<T>>) -> Result<T> {
        self.context.ledger().record_git_read();
        Ok(self.context.until(self.context.deadline, work).await??)
    }

    /// As over REST, only a 401 brings the fallback, which then lasts for this call.
    async fn authorised<T>(self, work: impl Fn(&'a Auth) -> BoxFuture<'a, GitResult<T>>) -> GitResult<T> {
        let tried = self.context.auth();
        match work(tried).await {
            // A request beside this one may have changed to it already.
            Err(GitError { fault: GitFault::Status(StatusCode::UNAUTHORIZED), .. })
                if !std::ptr::eq(tried, self.context.fall_back()) =>
            {
                work(self.context.auth()).await
            }
            done => done,
        }
    }
}

impl Checkout<'_> {
    pub fn facts(&self) -> &Facts {
        self.copy.facts()
    }

    pub async fn look<'s, T>(
        &'s self,
        at: impl FnOnce(&'s dyn Inspect) -> BoxFuture<'s, GitResult<T>>,
    ) -> Result<T> {
        self.forge.look_with_git(at(self.copy.as_ref())).await
    }

    pub async fn refs(&self) -> Result<Refs> {
        self.look(|copy| copy.refs()).await
    }

    /// Refuses commits that must not be pushed: those from `base` to `tip`, or all that are not pushed yet.
    /// `remedy` says what to do about a secret.
    pub async fn require_publishable(&self, tip: &str, base: Option<&str>, remedy: &str) -> Result<()> {
        let credential = &self.forge.context.admitted.credential;
        let sought = Sought { texts: self.forge.secrets().refused().collect(), credential };
        let message = match self.look(|copy| copy.search(tip, base, &sought)).await? {
            None => return Ok(()),
            Some(Finding::Secret(path)) => {
                let place = if path.is_empty() { "A commit".to_owned() } else { format!("{path:?}") };
                format!("{place} holds your own token or password. {remedy}")
            }
            Some(Finding::LfsPointer(path)) => {
                format!(
                    "{path:?} is an LFS file, whose content would not be uploaded. Push it with git itself."
                )
            }
        };
        Err(Reason::ValidationFailed.because(message))
    }
}

impl<'a> Writer<'a> {
    /// Opens a working copy, and checks its `origin` against the instance and `WRITE_REPOS`.
    pub async fn writable_checkout(self, dir: &str) -> Result<WritableCheckout<'a>> {
        let git = self.context.engine.git()?;
        let turn = self.take_turn(&Route::git("in").segments(&git.locate(dir)?)).await?;
        let local = self.checkout(dir).await?;
        let origin = git::origin(git.instance(), local.facts())?;
        self.context.ledger().late_target = Some(origin.to_string());
        self.permit(&origin.route().target())?;
        Ok(WritableCheckout { forge: self, local, repository: origin.to_string(), origin, _turn: turn })
    }

    pub async fn clone_into<T: Serialize>(
        self,
        repo: &Repo,
        dir: &str,
        start: Option<Start<'_>>,
        read_back: impl Future<Output = Result<Verdict<T>>>,
    ) -> Result<Verified<T>> {
        self.permit(&repo.route().target())?;
        let (git, repository, departure) =
            (self.context.engine.git()?, &repo.to_string(), &Departure::default());
        git.vacancy(dir)?;
        let work = self.authorised(|auth| git.clone_into(dir, start, Remote { repository, auth }, departure));
        self.apply_with_git(Mutation::change(Route::git("clone")), departure, work, read_back).await
    }

    async fn apply_with_git<T: Serialize>(
        self,
        mutation: Mutation,
        departure: &Departure,
        work: impl Future<Output = GitResult<()>>,
        read_back: impl Future<Output = Result<Verdict<T>>>,
    ) -> Result<Verified<T>> {
        self.require_no_doubt()?;
        let mut began = false;
        let work = async {
            began = true;
            work.await
        };
        let delivery = match self.context.until(self.write_deadline(), work).await {
            Ok(done) => done.map_err(miss),
            Err(stopped) if departure.happened() => Err(Miss::Lost(stopped)),
            Err(stopped) => Err(Miss::Rejected(stopped)),
        };
        self.context.ledger().record_write(&mutation.route, began, None);
        self.conclude(&mutation, delivery, |_| read_back).await
    }
}

impl WritableCheckout<'_> {
    /// The commit that the branch has on the instance now.
    pub async fn remote_tip(&self, branch: &str) -> Result<Option<String>> {
        let (forge, copy, repository) = (self.forge, &self.local.copy, &self.repository);
        forge
            .look_with_git(forge.authorised(|auth| copy.remote_tip(branch, Remote { repository, auth })))
            .await
    }

    /// Brings `origin/<branch>` up to date, with its commits.
    pub async fn fetch(&self, branch: &str) -> Result<()> {
        let (forge, copy, repository) = (self.forge, &self.local.copy, &self.repository);
        forge.look_with_git(forge.authorised(|auth| copy.fetch(branch, Remote { repository, auth }))).await
    }

    /// Makes the write once, and then awaits `read_back`. In a [`plan`](Writer::plan) a step is named by its verb.
    pub async fn apply<T: Serialize>(
        &self,
        write: GitWrite<'_>,
        read_back: impl Future<Output = Result<Verdict<T>>>,
    ) -> Result<Verified<T>> {
        let verb = match write {
            GitWrite::Switch { .. } => "switch",
            GitWrite::Commit { .. } => "commit",
            GitWrite::Advance { .. } => "pull",
            GitWrite::Push { .. } => "push",
        };
        let (forge, copy, repository, departure) =
            (self.forge, &self.local.copy, &self.repository, &Departure::default());
        let work = forge.authorised(|auth| copy.write(&write, Remote { repository, auth }, departure));
        forge
            .apply_with_git(Mutation::change(Route::git(verb)).covering(&[verb]), departure, work, read_back)
            .await
    }
}

fn miss(error: GitError) -> Miss {
    match (error.may_have_applied, &error.fault) {
        (false, _) => Miss::Rejected(error.into()),
        (true, GitFault::Status(status)) => classify_status(*status, false, error.into()),
        (true, _) => Miss::Lost(error.into()),
    }
}
