//! Making one commit out of changes to several files.

use std::collections::HashMap;

use super::branches::{find_branch, require_no_branch};
use super::changes::{FileChange, Planned};
use super::history::{CommitRef, RawCommit, contains};
use super::tree::{entries_towards, is_inside};
use crate::domain::tools::comments::require_text;
use crate::domain::tools::prelude::*;

/// Edited and moved files pass through memory, and back to the server in one request.
const MAX_BYTES_REWRITTEN: u64 = 16 * 1024 * 1024;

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
        require_text("message", &self.message)?;
        let mut files = self.files.iter().enumerate();
        files.try_for_each(|(at, file)| file.validate(&format!("files[{at}]")))?;
        let paths = self.paths();
        let clashes =
            |path: &&&str| paths.iter().filter(|other| other == path || is_inside(other, path)).count() > 1;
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
        let (start, _) = try_join!(
            self.start(*forge),
            when(is_new, require_no_branch(*forge, &self.repo, self.destination())),
        )?;
        let (parent, paths) = (start.as_deref().unwrap_or_default(), self.paths());
        let tree = when(start.is_some(), entries_towards(*forge, &self.repo, parent, &paths)).await?;
        let tree = tree.unwrap_or_else(HashMap::new);

        let located: Vec<_> =
            self.files.iter().map(|file| Ok((file, file.locate(&tree)?))).collect::<Result<_>>()?;
        let rewritten = located.iter().filter(|(file, _)| file.needs_old_bytes());
        let rewritten = rewritten.filter_map(|(_, entry)| entry.as_ref()?.size).fold(0, u64::saturating_add);
        Reason::ResponseTooLarge.unless(
            rewritten <= MAX_BYTES_REWRITTEN,
            || "The files to edit or move are over 16 MiB together. Split the commit, or use git.",
        )?;
        let plans = located.into_iter().map(|(file, entry)| file.plan(*forge, &self.repo, parent, entry));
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
            let advice = "If the branch or a file is protected, use `new_branch` and a pull request.";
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

    async fn read_back(
        &self,
        forge: Reader<'_>,
        made: Option<String>,
        parent: &str,
        plans: &[Planned<'_>],
    ) -> Result<Verdict<Committed>> {
        let branch = find_branch(forge, &self.repo, self.destination()).await?;
        let Some(head) = branch.and_then(|branch| branch.commit_sha).filter(|head| head != parent) else {
            return Ok(Verdict::found(None).check("branch", |_| false));
        };
        let (sha, paths) = (made.as_ref().unwrap_or(&head), self.paths());
        let (commit, tree, is_on_branch) = try_join!(
            forge.get::<RawCommit>(self.repo.commit(sha)),
            entries_towards(forge, &self.repo, sha, &paths),
            contains(forge, &self.repo, &head, sha),
        )?;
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
