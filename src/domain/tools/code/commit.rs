//! Making one commit out of changes to several files.

use std::collections::HashMap;

use futures_util::future::join_all;

use super::branches::find_branch;
use super::changes::{FileChange, Planned};
use super::entries::{TreeEntry, Trees};
use super::history::{CommitRef, RawCommit, contains};
use super::refs::{note_likely_protection, require_room_for_branch, require_workable, whole_branch_name};
use crate::domain::forgejo::diff::is_within;
use crate::domain::tools::comments::{require_no_nul, require_text};
use crate::domain::tools::prelude::*;

/// Edited and moved files pass through memory, and back to the server in one request.
const MAX_BYTES_REWRITTEN: u64 = 16 * 1024 * 1024;
/// Gitea, and Forgejo before this, answer 500 to a path that starts with `-`.
const DASHED_PATHS_FROM: [u32; 3] = [15, 0, 1];

/// Create, edit, move or delete files in one commit, with no checkout. All of it happens, or none.
#[derive(Deserialize, JsonSchema)]
pub struct CommitFiles {
    #[serde(flatten)]
    repo: Repo,
    /// Where to commit, or where new_branch starts
    branch: BranchName,
    /// Commit to this new branch instead
    new_branch: Option<BranchName>,
    message: Body,
    /// Up to 100, each with one of content, edits, delete and from_path
    #[schemars(length(max = 100))]
    files: Vec<FileChange>,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Committed {
    commit_sha: String,
    branch: String,
    files: Vec<CommittedFile>,
}

/// A deleted file has no `sha`.
#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
struct CommittedFile {
    path: String,
    sha: Option<String>,
}

#[derive(Deserialize)]
struct Acknowledged {
    commit: CommitRef,
}

impl WriteTool for CommitFiles {
    const SPEC: Spec = Spec::new("commit_files", Toolset::Code, &[WRITE_REPOSITORY]);
    type Output = Committed;

    fn route(&self) -> Route {
        self.repo.at("contents").post()
    }

    fn validate(&self) -> Result<()> {
        require_workable("branch", &self.branch)?;
        require_text("message", &self.message)?;
        require_no_nul("message", &self.message)?;
        let mut files = self.files.iter().enumerate();
        files.try_for_each(|(at, file)| file.validate(&format!("files[{at}]")))?;
        let paths = self.paths();
        let clashes = |path: &&&str| paths.iter().filter(|other| is_within(other, path)).count() > 1;
        match paths.iter().find(clashes) {
            Some(path) => {
                Err(invalid("files", &format!("uses {path:?} twice. Put a file's edits in one entry")))
            }
            None if paths.is_empty() => Err(invalid("files", "must hold at least one change")),
            None => Ok(()),
        }
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Committed>> {
        for file in &self.files {
            forge.secrets().refuse_in_bytes(&file.given_bytes()?.unwrap_or_default())?;
        }
        let is_new = self.destination() != &*self.branch;
        let (revision, paths) = (whole_branch_name(&self.branch), self.paths());
        let (start, _, (), trees, early) = try_join!(
            self.start(*forge),
            when(is_new, require_room_for_branch(*forge, &self.repo, self.destination())),
            self.require_writable_paths(*forge),
            async { Ok(Trees::read_towards(*forge, &self.repo, &revision, &paths).await) },
            async { Ok(self.read_files_ahead(*forge, &revision).await) },
        )?;
        let parent = start.as_deref().unwrap_or_default();
        let tree = when(start.is_some(), trees.entries_towards(parent, &paths)).await?.unwrap_or_default();

        let located: Vec<_> =
            self.files.iter().map(|file| Ok((file, file.locate(&tree)?))).collect::<Result<_>>()?;
        let rewritten = located.iter().filter(|(file, _)| file.needs_old_bytes());
        let rewritten = rewritten.filter_map(|(_, entry)| entry.as_ref()?.size).fold(0, u64::saturating_add);
        Reason::ResponseTooLarge.unless(
            rewritten <= MAX_BYTES_REWRITTEN,
            || "The files to edit or move are over 16 MiB together. Split the commit, or use git.",
        )?;
        let plans = located.into_iter().zip(early);
        let plans = plans.map(|((file, entry), early)| file.plan(*forge, &self.repo, parent, entry, early));
        let plans = try_join_all(plans).await?;
        Reason::Conflict.unless(
            !plans.iter().all(|plan| plan.is_done_in(&tree)),
            || "The files already hold exactly this, so there is nothing to commit.",
        )?;

        let files: Vec<_> = plans.iter().map(Planned::to_json).collect();
        let body = json!({"branch": self.branch, "new_branch": self.destination(), "message": self.message, "files": files});
        let read_back = async |ack: Option<Acknowledged>| {
            let made = ack.map(|ack| ack.commit.sha);
            made.iter().for_each(|sha| forge.identify("commit_sha", &**sha));
            self.read_back(*forge, made, parent, &plans).await
        };
        forge.apply(Mutation::create(self.route()).json(body), read_back).await.map_err(|failure| {
            let advice = if is_new {
                note_likely_protection(*forge, &failure);
                "If a protection rule covers `new_branch`, use another name."
            } else {
                "If the branch or a file is protected, use `new_branch` and a pull request."
            };
            let message = format!("{failure} {advice}");
            failure.reworded(Reason::PermissionDenied, message)
        })
    }
}

impl CommitFiles {
    fn destination(&self) -> &str {
        self.new_branch.as_ref().unwrap_or(&self.branch)
    }

    fn paths(&self) -> Vec<&str> {
        self.files
            .iter()
            .flat_map(|file| file.from_path.iter().chain([&file.path]))
            .map(|path| &**path)
            .collect()
    }

    /// The commit to build on. An empty repository has none.
    async fn start(&self, forge: Reader<'_>) -> Result<Option<String>> {
        if let Some(branch) = find_branch(forge, &self.repo, &self.branch).await? {
            return Ok(branch.commit_sha);
        }
        Reason::NotFound
            .unless(forge.get::<Repository>(self.repo.route()).await?.empty == Some(true), || {
                format!("No branch is named {:?}. To make it, give it as `new_branch`.", &*self.branch)
            })?;
        Ok(None)
    }

    async fn require_writable_paths(&self, forge: Reader<'_>) -> Result<()> {
        let Some(file) = self.files.iter().find(|file| file.writes_dashed_path()) else { return Ok(()) };
        let server = forge.server().await?;
        Reason::UnsupportedOperation.unless(server.is_forgejo_from_release(DASHED_PATHS_FROM), || {
            format!(
                "{server} cannot write {:?}, since it starts with `-`. Use another path, or git.",
                &*file.path
            )
        })
    }

    /// Their sizes are not known yet, so each file gets an equal share of the limit.
    async fn read_files_ahead(&self, forge: Reader<'_>, revision: &str) -> Vec<Vec<u8>> {
        let count = self.files.iter().filter(|file| file.needs_old_bytes()).count().max(1);
        let share = MAX_BYTES_REWRITTEN / count as u64;
        join_all(self.files.iter().map(|file| file.read_ahead(forge, &self.repo, revision, share))).await
    }

    /// A commit, and what it has in the folders of this call's files.
    async fn read_commit(
        &self,
        forge: Reader<'_>,
        sha: &str,
    ) -> Result<(RawCommit, HashMap<String, TreeEntry>)> {
        let paths = self.paths();
        let tree = async {
            Trees::read_towards(forge, &self.repo, sha, &paths).await.entries_towards(sha, &paths).await
        };
        try_join!(forge.get(self.repo.commit(sha)), tree)
    }

    async fn read_back(
        &self,
        forge: Reader<'_>,
        made: Option<String>,
        parent: &str,
        plans: &[Planned<'_>],
    ) -> Result<Verdict<Committed>> {
        let (branch, acknowledged) = futures_util::join!(
            find_branch(forge, &self.repo, self.destination()),
            OptionFuture::from(made.as_deref().map(|sha| self.read_commit(forge, sha))),
        );
        let Some(head) = branch?.and_then(|branch| branch.commit_sha).filter(|head| head != parent) else {
            return Ok(Verdict::found(None).check("branch", |_| false));
        };
        let (commit, tree) = match acknowledged {
            Some(read) => read?,
            None => self.read_commit(forge, &head).await?,
        };
        let is_on_branch = contains(forge, &self.repo, &head, &commit.sha).await?;
        let has_message = commit.commit.message.trim() == self.message.trim();
        let has_files = plans.iter().all(|plan| plan.is_done_in(&tree));
        let files = self.files.iter().map(|file| CommittedFile {
            path: file.path.to_string(),
            sha: tree.get(&*file.path).map(|entry| entry.sha.clone()),
        });
        let seen =
            Committed { commit_sha: commit.sha, branch: self.destination().into(), files: files.collect() };
        Ok(Verdict::found((made.is_some() || has_files).then_some(seen))
            .check("branch", |_| is_on_branch)
            .check("message", |_| has_message)
            .check("files", |_| has_files))
    }
}
