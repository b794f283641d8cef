//! Making and deleting branches.

use super::history::resolve;
use super::refs::{note_likely_protection, require_room_for_branch};
use crate::domain::tools::prelude::*;

pub async fn find_branch(forge: Reader<'_>, repo: &Repo, name: &str) -> Result<Option<Branch>> {
    forge.find(repo.branch(name)).await
}

/// Create a branch with no new commit. To change files on a new branch, commit_files does both.
#[derive(Deserialize, JsonSchema)]
pub struct CreateBranch {
    #[serde(flatten)]
    repo: Repo,
    name: BranchName,
    /// Branch, tag or commit; default branch if absent
    from: Option<RefName>,
}

impl WriteTool for CreateBranch {
    const SPEC: Spec = Spec::new("create_branch", Toolset::Code, &[WRITE_REPOSITORY]);
    type Output = Branch;

    fn route(&self) -> Route {
        self.repo.at("branches").post()
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Branch>> {
        let (sha, ()) = try_join!(
            resolve(*forge, &self.repo, self.from.as_deref()),
            require_room_for_branch(*forge, &self.repo, &self.name),
        )?;
        let read_back = async |_: Option<IgnoredAny>| {
            let branch = find_branch(*forge, &self.repo, &self.name).await?;
            Ok(Verdict::found(branch).check("from", |seen| is(&seen.commit_sha, &sha)))
        };
        let body = json!({"new_branch_name": self.name, "old_ref_name": sha});
        let made = forge.apply(Mutation::create(self.route()).json(body), read_back).await;
        made.inspect_err(|failure| note_likely_protection(*forge, failure))
    }
}

/// Delete a branch if its head is still expected_sha. This closes its open pull requests.
#[derive(Deserialize, JsonSchema)]
pub struct DeleteBranch {
    #[serde(flatten)]
    repo: Repo,
    name: RefName,
    /// The whole SHA of its head
    expected_sha: Sha,
}

#[derive(Serialize, JsonSchema)]
pub struct DeletedBranch {
    name: String,
    deleted: bool,
}

impl WriteTool for DeleteBranch {
    const SPEC: Spec = Spec::new("delete_branch", Toolset::Code, &[WRITE_REPOSITORY])
        .destructive("delete branch {owner}/{repo} {name}");
    type Output = DeletedBranch;

    fn route(&self) -> Route {
        self.repo.branch(&self.name).delete()
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<DeletedBranch>> {
        let branch: Branch = forge.get(self.route()).await?;
        if !is(&branch.commit_sha, &self.expected_sha) {
            let message = "The branch's head is not `expected_sha`. See what is new with list_commits.";
            return Err(Reason::Conflict.because(message).with("commit_sha", branch.commit_sha));
        }
        Reason::PermissionDenied
            .unless(branch.protected != Some(true), || "The branch is protected, so it cannot be deleted.")?;
        let read_back = async |_: Option<()>| {
            let deleted = find_branch(*forge, &self.repo, &self.name).await?.is_none();
            let seen = DeletedBranch { name: self.name.to_string(), deleted };
            Ok(Verdict::of(seen).check("deleted", |seen| seen.deleted))
        };
        forge.apply(Mutation::change(self.route()), read_back).await
    }
}
