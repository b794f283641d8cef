//! The git commands behind each operation on a working copy.
//!
//! None of them looks inside a submodule: git would run there with that repository's configuration.

use std::sync::Arc;

use async_trait::async_trait;
use tokio::io::{AsyncReadExt, copy, sink};

use super::instance::Instance;
use super::process::{Run, records, text};
use super::sandbox::Sandbox;
use super::{commits, faults, refs, search};
use crate::ports::forgejo::Departure;
use crate::ports::git::{
    Change, ChangeKind, Distance, Draft, Drafted, Facts, Finding, GitFault, GitResult, GitWrite, Inspect,
    Refs, Remote, Sought, WorkingCopy,
};

pub struct LocalCopy {
    sandbox: Sandbox,
    instance: Arc<Instance>,
    facts: Facts,
}

impl LocalCopy {
    pub fn new(sandbox: Sandbox, instance: Arc<Instance>) -> Self {
        Self { facts: sandbox.facts(), sandbox, instance }
    }

    fn exchange(&self, words: &'static str, remote: Remote<'_>, refspec: String) -> Run {
        let run = self.sandbox.homeless().words(words).words("--no-recurse-submodules --");
        run.args([self.instance.url(remote), refspec])
    }

    async fn switch(&self, branch: &str, create: bool, at: Option<&str>, detached: bool) -> GitResult<()> {
        let orphans = self.sandbox.git("rev-list -1 --ignore-missing HEAD --not --branches --remotes --tags");
        let stays_here = create && at.is_none();
        if detached && !stays_here && !orphans.args(at).words("--").bytes().await?.is_empty() {
            return Err(GitFault::WouldOrphan.into());
        }
        let run = self.sandbox.git("switch --quiet --no-guess --no-overwrite-ignore");
        let run = if create { run.words("--no-track --create") } else { run.words("--") };
        run.args([branch]).args(at).bytes().await.map(drop)
    }

    async fn advance(&self, branch: &str, sha: &str, checked_out: bool) -> GitResult<()> {
        let run = match checked_out {
            true => self.sandbox.git("merge --quiet --ff-only --no-stat --no-overwrite-ignore"),
            // Unlike `update-ref`, this refuses a branch that another worktree has checked out.
            false => self.sandbox.git("branch --quiet --force --no-track --").args([branch]),
        };
        run.args([sha]).bytes().await?;
        self.sandbox.follow_origin(branch).await;
        Ok(())
    }

    async fn push(&self, branch: &str, sha: &str, remote: Remote<'_>) -> GitResult<()> {
        // A bare SHA would push the branch of that name, if there were one.
        let run = self.exchange("push --porcelain", remote, format!("{sha}^0:refs/heads/{branch}"));
        let ended = self.instance.connect(run, remote, self.sandbox.scratch())?.ended().await?;
        if ended.code != Some(0) {
            return Err(faults::of_push(&text(&ended.stdout), &ended.stderr));
        }
        self.sandbox.follow_origin(branch).await;
        Ok(())
    }
}

#[async_trait]
impl WorkingCopy for LocalCopy {
    async fn write(&self, write: &GitWrite<'_>, remote: Remote<'_>, departure: &Departure) -> GitResult<()> {
        departure.mark();
        match *write {
            GitWrite::Switch { branch, create, at, detached } => {
                self.switch(branch, create, at, detached).await
            }
            GitWrite::Commit { branch, parent, sha, changes } => {
                commits::land(&self.sandbox, branch, parent, sha, changes).await
            }
            GitWrite::Advance { branch, sha, checked_out } => self.advance(branch, sha, checked_out).await,
            GitWrite::Push { branch, sha } => self.push(branch, sha, remote).await,
        }
    }
}

#[async_trait]
impl Inspect for LocalCopy {
    fn facts(&self) -> &Facts {
        &self.facts
    }

    async fn refs(&self) -> GitResult<Refs> {
        refs::read(&self.sandbox).await
    }

    async fn changes(&self) -> GitResult<Vec<Change>> {
        let run = self
            .sandbox
            .git("status --porcelain -z --no-renames --untracked-files=all --ignore-submodules=dirty");
        Ok(records(&run.bytes().await?).filter_map(change).collect())
    }

    async fn resolve(&self, reference: &str) -> GitResult<Option<String>> {
        refs::commit_named(self.sandbox.homeless(), reference).await
    }

    async fn distance(&self, ours: &str, theirs: &str) -> GitResult<Distance> {
        if ours == theirs {
            return Ok(Distance { ahead: 0, behind: 0 });
        }
        let run = self.sandbox.git("rev-list --left-right --count").args([format!("{ours}...{theirs}")]);
        let counts = run.words("--").line().await?;
        let parsed =
            counts.split_once('\t').and_then(|(ahead, behind)| ahead.parse().ok().zip(behind.parse().ok()));
        let (ahead, behind) = parsed.ok_or(GitFault::Local("it gave no count of commits".into()))?;
        Ok(Distance { ahead, behind })
    }

    async fn diff(&self, staged: bool, paths: &[&str], from: u64, length: u64) -> GitResult<(u64, Vec<u8>)> {
        let run = self.sandbox.git("diff --ignore-submodules=dirty").set("core.quotePath", "false");
        let run = run.args(staged.then_some("--cached")).words("--").args(paths);
        let read = async move |mut diff: tokio::io::BufReader<_>| {
            let (start, mut bytes) = (copy(&mut (&mut diff).take(from), &mut sink()).await?, Vec::new());
            diff.take(length).read_to_end(&mut bytes).await?;
            Ok((start, bytes))
        };
        let ended = run.stream(read).await?;
        if ended.stdout.1.len() as u64 == length { Ok(ended.stdout) } else { ended.success() }
    }

    async fn filtered(&self, changes: &[Change]) -> GitResult<Option<String>> {
        commits::filtered(&self.sandbox, changes).await
    }

    async fn draft(&self, draft: &Draft<'_>) -> GitResult<Option<Drafted>> {
        commits::draft(&self.sandbox, draft).await
    }

    async fn search(&self, tip: &str, base: Option<&str>, sought: &Sought<'_>) -> GitResult<Option<Finding>> {
        search::find(&self.sandbox, tip, base, sought).await
    }

    async fn remote_tip(&self, branch: &str, remote: Remote<'_>) -> GitResult<Option<String>> {
        self.instance.tip(branch, remote).await
    }

    async fn fetch(&self, branch: &str, remote: Remote<'_>) -> GitResult<()> {
        let refspec = format!("+refs/heads/{branch}:{}{branch}", refs::ORIGIN);
        let run = self.exchange("fetch --no-tags --no-write-fetch-head", remote, refspec);
        match self.instance.read(run, remote, self.sandbox.scratch()).await {
            Err(error) if error.fault == GitFault::NoSuchRef => self.track(branch, None).await,
            fetched => fetched,
        }
    }

    async fn track(&self, branch: &str, sha: Option<&str>) -> GitResult<()> {
        // `origin/HEAD` leads to another branch, which must stay as it is.
        let run = self.sandbox.git("update-ref --no-deref").args(sha.is_none().then_some("-d"));
        run.args([format!("{}{branch}", refs::ORIGIN)]).args(sha).bytes().await.map(drop)
    }
}

/// Reads one record of `status --porcelain`.
fn change(record: &[u8]) -> Option<Change> {
    let [staged, unstaged, b' ', path @ ..] = record else { return None };
    let kind = |letter| match letter {
        b' ' => None,
        b'A' => Some(ChangeKind::Added),
        b'D' => Some(ChangeKind::Deleted),
        _ => Some(ChangeKind::Modified),
    };
    let (staged, unstaged) = match (*staged, *unstaged) {
        (b'?', _) => (None, Some(ChangeKind::Untracked)),
        (b'U', _) | (_, b'U') | (b'A', b'A') | (b'D', b'D') => (None, Some(ChangeKind::Conflicted)),
        (staged, unstaged) => (kind(staged), kind(unstaged)),
    };
    Some(Change { path: path.to_vec(), staged, unstaged })
}
