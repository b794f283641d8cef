//! Commit statuses.

use super::descriptions::{Described, Rows};
use super::prelude::*;

pub fn tools() -> Vec<Entry> {
    vec![Entry::read::<ListCommitStatuses>(), Entry::write::<SetCommitStatus>()]
}

/// The server's default order is by second, which shuffles statuses that come quickly.
fn newest_first(repo: &Repo, sha: &Sha) -> Route {
    repo.at("statuses").segment(sha).query("sort", "leastindex")
}

/// To Forgejo, an unknown commit looks like one with no statuses, and a status for it can be a 500.
async fn require_commit(forge: Reader<'_>, repo: &Repo, sha: &Sha) -> Result<()> {
    forge.get::<IgnoredAny>(repo.commit(sha)).await.map(drop)
}

/// List every status posted on a commit, newest first. Only the newest of each context counts.
#[derive(Deserialize, JsonSchema)]
struct ListCommitStatuses {
    #[serde(flatten)]
    repo: Repo,
    /// Whole commit SHA
    sha: Sha,
    #[serde(flatten)]
    rows: Rows,
}

impl ReadTool for ListCommitStatuses {
    const SPEC: Spec = Spec::new("list_commit_statuses", Toolset::Core, &[READ_REPOSITORY]);
    type Output = Page<Described<Status>>;

    fn route(&self) -> Route {
        newest_first(&self.repo, &self.sha)
    }

    fn validate(&self) -> Result<()> {
        self.rows.validate()
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Self::Output> {
        let page = self.rows.read(forge, self.route()).await?;
        when(page.items.is_empty(), require_commit(forge, &self.repo, &self.sha)).await?;
        Ok(page)
    }
}

/// Post a status on a commit.
#[derive(Deserialize, JsonSchema)]
struct SetCommitStatus {
    #[serde(flatten)]
    repo: Repo,
    /// Whole commit SHA
    sha: Sha,
    state: StatusState,
    /// The check's name
    context: Title,
    description: Option<Body>,
    target_url: Option<WebUrl>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum StatusState {
    Pending,
    Success,
    Error,
    Failure,
    Warning,
}

impl WriteTool for SetCommitStatus {
    const SPEC: Spec = Spec::new("set_commit_status", Toolset::Core, &[WRITE_REPOSITORY]);
    type Output = Status;

    fn route(&self) -> Route {
        self.repo.at("statuses").segment(&self.sha).post()
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Status>> {
        require_commit(*forge, &self.repo, &self.sha).await?;
        let state: &str = self.state.into();
        // Forgejo trims these.
        let description = self.description.as_deref().unwrap_or_default().trim();
        let target_url = self.target_url.as_deref().unwrap_or_default();
        let body = json!({"state": state, "context": self.context, "description": description, "target_url": target_url});
        let read_back = async |ack: Option<Status>| {
            let is_ours = |status: &Status| match &ack {
                Some(posted) => status.id == posted.id,
                None => {
                    status.context == *self.context
                        && status.state == state
                        && forge.is_new(status.created_at.as_deref())
                }
            };
            let newest = forge.page(newest_first(&self.repo, &self.sha), Paging::new(1, MAX_LIMIT)).await?;
            Ok(Verdict::found(newest.items.into_iter().find(is_ours))
                .check("state", |seen| seen.state == state)
                .check("context", |seen| seen.context == *self.context)
                .check("description", |seen| is(&seen.description, description))
                .check("target_url", |seen| is(&seen.target_url, target_url)))
        };
        forge.apply(Mutation::create(self.route()).json(body), read_back).await
    }
}
